"""How an agent takes hooks, and the one way to put ours into its file, beside the others."""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from memsync.errors import UnreadableError, UnwritableError
from memsync.events import CHECKPOINT, END, PROMPT, START, TURN
from memsync.formats import documents
from memsync.system import launcher
from memsync.system.environment import Environment


class Shape(NamedTuple):
    """How a settings file spells a hook."""

    table: str = "hooks"  # the key that holds the events
    grouped: bool = True  # each entry is a group with a list of hooks
    typed: bool = True  # a hook says that it is a command
    versioned: bool = False
    keys: tuple[str, str] = ("command", "command")  # that hold the command: elsewhere, and on Windows
    powershell: bool = False  # its shell on Windows
    former_table: str = ""  # where an earlier release put ours


class HookFile(NamedTuple):
    path: str  # a template, as in a row; a project's file is relative to the project
    # A user's file has our session events, each with the agent's name for it.
    # A project's has the agent's events that take a checkpoint, each with the tools that it is limited to.
    events: Mapping[str, str] = {}
    shape: Shape = Shape()
    sign: str = ""  # for a project's file: what a project that uses the agent has
    # The whole file, for an agent whose hooks are JavaScript. Its first sentence marks the file as ours.
    plugin: str = ""
    each_turn: bool = False  # one of the apps that read the file has no end event

    @property
    def needs_turns(self) -> bool:
        """Without an end event, a turn's end is the only time to publish."""
        return self.each_turn or (TURN in self.events and END not in self.events)


class Reply(NamedTuple):
    """What a hook prints. The snapshot carries this, so it holds only plain values."""

    # JSON in which "{context}", "{warning}" and "{new_skills}" are filled in or left out. Empty: plain text.
    start: dict[str, Any] = {}  # noqa: RUF012
    other: str = ""  # from every other hook, and from a start with nothing to tell
    # As `start`, at a turn's start. None: the agent takes no text then, or it reads its files again.
    prompt: dict[str, Any] | None = None
    rereads: tuple[str, ...] = ()  # the kinds whose global files it reads again at each turn
    loads_later: bool = False  # the agent reads its files after the start hook, so it sees what arrived
    # For an app that runs other agents' hooks too: a field of its input, and a text in that, which tell it.
    sign: tuple[str, ...] = ()
    signed_start: dict[str, Any] = {}  # noqa: RUF012 - in place of `start`, for that app


class Hooks(NamedTuple):
    session: tuple[HookFile, ...] = ()
    project: HookFile | None = None
    reply: Reply = Reply()
    approval: str = ""  # what the user must do before the agent runs a new hook
    awaits_approval: Callable[[str], bool] = lambda path: False
    # Given the agent's roots: why it should get hooks only when it is named, or "".
    objection: Callable[[Mapping[str, str]], str] = lambda roots: ""
    is_heard: bool = True  # the model is handed the start hook's answer
    rewrites: tuple[str, ...] = ()  # the names of files that it saves all the time, with no memory changed

    @property
    def briefs(self) -> bool:
        return self.is_heard and bool(self.session)

    @property
    def tells_each_end(self) -> bool:
        return all(END in file.events and not file.each_turn for file in self.session if START in file.events)

    def for_snapshot(self) -> dict[str, Any]:
        tells_end = not any(file.needs_turns for file in self.session)
        return self.reply._asdict() | {"rewrites": self.rewrites, "tells_end": tells_end}


# Claude Code's events and reply, which several other agents accept too.
SESSION = {START: "SessionStart", END: "SessionEnd", TURN: "Stop"}
CONTEXT = {"hookEventName": "SessionStart", "additionalContext": "{context}"}
REPLY = Reply({"systemMessage": "{warning}", "hookSpecificOutput": CONTEXT})
ON_PROMPT = {PROMPT: "UserPromptSubmit"}


def told_on_prompt(events: Mapping[str, str] = ON_PROMPT) -> Reply:
    return REPLY._replace(prompt={"hookSpecificOutput": CONTEXT | {"hookEventName": events[PROMPT]}})


def with_ours(
    file: HookFile, agent: str, environment: Environment, each_turn: bool, old: bytes | None
) -> bytes:
    if file.plugin:
        if old and not _is_our_plugin(file, old):
            raise UnwritableError("it is not memsync's; rename it")
        text = file.plugin.replace("EACH_TURN", json.dumps(each_turn))
        program = f"homedir() + {json.dumps(launcher.LINK[1:])}"
        if launcher.WINDOWS and not file.sign:
            program = json.dumps(launcher.program(environment))
        new = text.replace("PROGRAM", program).encode()
        return old if old and old.replace(b"\r\n", b"\n") == new else new

    def entry(event: str) -> dict[str, Any]:
        shape, arguments = file.shape, f"hook {event} --agent {agent}"
        if launcher.WINDOWS and file.sign:
            command = f"memsync {arguments}"  # the file may be committed, so it names no path of this machine
        else:
            command = launcher.shell_command(arguments, environment, powershell=shape.powershell)
        hook = ({"type": "command"} if shape.typed else {}) | {shape.keys[launcher.WINDOWS]: command}
        return {"hooks": [hook]} if shape.grouped else hook

    old = _without_former(file, old)
    if file.sign:
        hook = entry(CHECKPOINT)
        wanted = {name: ({"matcher": tools} if tools else {}) | hook for name, tools in file.events.items()}
    else:
        is_wanted = {PROMPT: each_turn, TURN: each_turn or file.needs_turns}
        wanted = {name: entry(event) for event, name in file.events.items() if is_wanted.get(event, True)}
    return documents.edit(old, "jsonc", _changes(file, old, wanted))


def without_ours(file: HookFile, old: bytes | None) -> bytes | None:
    old = _without_former(file, old)
    if old is None or b"memsync" not in old:
        return old
    if file.plugin:
        return None if _is_our_plugin(file, old) else old
    changes = _changes(file, old, {})
    new = documents.edit(old, "jsonc", changes)
    if changes and not documents.parse(new, "jsonc")[file.shape.table]:
        new = documents.edit(new, "jsonc", {(file.shape.table,): None})
    is_our_file = os.path.basename(file.path).startswith("memsync")
    if is_our_file and documents.parse(new, "jsonc").keys() <= {"version"}:
        return None
    is_bare = file.sign and changes and b"".join(new.split()) in (b"{}", b'{"version":1}')
    return None if is_bare else new


def _without_former(file: HookFile, old: bytes | None) -> bytes | None:
    former = file.shape._replace(table=file.shape.former_table, former_table="")
    return without_ours(file._replace(shape=former), old) if former.table else old


def _is_our_plugin(file: HookFile, data: bytes) -> bool:
    return data.startswith(file.plugin[: file.plugin.index(".") + 1].encode())


def _changes(file: HookFile, old: bytes | None, wanted: dict[str, Any]) -> dict[tuple[str, ...], Any]:
    document, table = {} if old is None else documents.parse(old, "jsonc"), file.shape.table
    events = document.get(table, {})
    if not isinstance(events, dict):
        raise UnreadableError(f"`{table}` is not an object")
    changes: dict[tuple[str, ...], Any] = {}
    if wanted and file.shape.versioned and "version" not in document:
        changes["version",] = 1
    for name in file.events if file.sign else file.events.values():
        entries = events.get(name, [])
        if not isinstance(entries, list):
            raise UnreadableError(f"`{table}.{name}` is not a list")
        if (edited := _edited(entries, wanted.get(name))) != entries:
            changes[table, name] = edited or None
    return changes


def _edited(entries: list[Any], wanted: dict[str, Any] | None) -> list[Any]:
    """Ours keeps its place, or goes last: Codex's approvals go by position."""
    fresh = hooks_in(wanted)[:1] if wanted else []
    result = []
    for entry in entries:
        hooks = []
        for hook in hooks_in(entry):
            if not is_ours(hook):
                hooks.append(hook)
            elif fresh:
                hooks.append(hook | fresh.pop())  # with whatever the user has added, such as a timeout
        if hooks == hooks_in(entry):
            result.append(entry)
        elif hooks:
            result.append(entry | {"hooks": hooks} if "hooks" in entry else hooks[0])
    return [*result, wanted] if fresh else result


def hooks_in(entry: Any) -> list[Any]:
    return entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else [entry]


def is_ours(hook: Any) -> bool:
    """A command that runs a memsync hook and nothing else, however it names the program."""
    guard = re.escape(f"test ! -x {launcher.LINK} || exec ")
    program = r"""(?:[^\s;&|]*memsync(?:\.exe)?|"[^"]*memsync(?:\.exe)?"|(?:& )?'.*memsync(?:\.exe)?')"""
    pattern = rf"(?:{guard})?{program} hook [a-z-]+(?: --agent [\w-]+)?"
    commands = [hook.get(key) for key in ("command", "bash", "powershell")] if isinstance(hook, dict) else []
    return any(isinstance(each, str) and re.fullmatch(pattern, each) for each in commands)
