"""Adding our hooks to the agents' settings, and removing them. Other hooks stay as and where they are."""

import glob
import os
import re
from functools import partial
from typing import Any

from memsync.agents.installed import Agents
from memsync.agents.lookup import expand, read_key
from memsync.automate import launcher
from memsync.automate.hook_files import HOOK_FILES, PLUGIN_MARK, HookFile, plugin
from memsync.automate.steps import Editor, Step
from memsync.errors import UnreadableError, UnwritableError
from memsync.formats import documents
from memsync.system.config import Config
from memsync.system.paths import Paths

APPROVAL = "Codex runs a hook only once you have approved it: start `codex`, and review them under /hooks"
OPENCODE = (
    "OpenCode gets no hook unasked, since any plugin can stall its start offline: "
    "memsync hooks install --agent opencode"
)
_COMMAND_KEYS = ("command", "bash", "powershell")


class Hooks:
    def __init__(self, paths: Paths, config: Config, only: list[str] | None = None) -> None:
        self._paths = paths
        self._agents = Agents(config, paths.home, os.environ)
        self._agents.check(only or [])
        self._only = only
        self._each_turn = bool(config.get("hooks.publish_each_turn"))
        self.chosen = only or [provider.id for provider in self._agents.enabled]
        self.without = [name for name in self.chosen if all(file.agent != name for file in HOOK_FILES)]
        self.spares_opencode = not only and "opencode" in self.chosen and not self._has_opencode_plugins()
        if self.spares_opencode:
            self.chosen.remove("opencode")

    def _has_opencode_plugins(self) -> bool:
        """With any plugin, OpenCode's start waits for an npm install in each of its config folders."""
        root = self._agents.roots["opencode"]["root"]
        if any(glob.glob(f"plugin{s}/*.[jt]s", root_dir=root) for s in ("", "s")):
            return True
        settings = (os.path.join(root, name) for name in ("opencode.json", "opencode.jsonc"))
        try:
            return any(read_key(path, "jsonc", "plugin", list) for path in settings)
        except UnreadableError:
            return False

    def advice(self) -> list[str]:
        """For the agents that get no hooks."""
        lines = [OPENCODE] if self.spares_opencode else []
        if self.without:
            lines.append(f"No hooks exist for {', '.join(self.without)}: memsync schedule install")
        return lines

    def _files(self, agents: list[str]) -> list[tuple[str, HookFile]]:
        found = []
        for file in (each for each in HOOK_FILES if each.agent in agents):
            roots = self._agents.roots[file.agent]
            # Of an agent with several editions, only those that are here.
            folder = expand(file.path.partition("/")[0], roots)
            if folder == roots["root"] or os.path.isdir(folder):
                found.append((expand(file.path, roots), file))
        return found

    def texts(self) -> dict[str, str]:
        """What each file would hold, were it new."""
        return {path: self._with_ours(file, None).decode() for path, file in self._files(self.chosen)}

    def install(self, *, dry_run: bool = False) -> list[Step]:
        if not dry_run:
            launcher.link(self._paths)
        editor = Editor(self._paths, dry_run=dry_run)
        files = self._files(self.chosen)
        return [editor.edit(path, (file.agent,), partial(self._with_ours, file)) for path, file in files]

    def uninstall(self, *, dry_run: bool = False) -> list[Step]:
        """From every agent, since one that had hooks may have been disabled since."""
        editor = Editor(self._paths, dry_run=dry_run)
        files = self._files(self._only or list(self._agents.known))
        steps = [editor.edit(path, (file.agent,), partial(without_ours, file)) for path, file in files]
        return [step for step in steps if step.changed or step.error]

    def awaits_approval(self) -> bool:
        """Whether Codex has a hook of ours that nobody has approved. Approving is the user's act."""
        for path, file in self._files(["codex"] if "codex" in self.chosen else []):
            try:
                events = read_key(path, "json", file.table, dict)
                settings = os.path.join(os.path.dirname(path), "config.toml")
                states = read_key(settings, "toml", "hooks", dict).get("state", {})
            except UnreadableError:
                return False  # installing and syncing each report their own file
            for name, groups in events.items():
                event = re.sub("(?<=.)([A-Z])", r"_\1", name).lower()
                for index, group in enumerate(groups if isinstance(groups, list) else ()):
                    for inner, hook in enumerate(_hooks_in(group)):
                        if _is_ours(hook) and f"{path}:{event}:{index}:{inner}" not in states:
                            return True
        return False

    def _with_ours(self, file: HookFile, old: bytes | None) -> bytes:
        if file.is_plugin:
            if old and not old.startswith(PLUGIN_MARK.encode()):
                raise UnwritableError("it is not memsync's; rename it")
            return plugin(self._each_turn)
        wanted = {file.events[event]: file.entry(event) for event in file.wanted(self._each_turn)}
        changes = changes_for(file, {} if old is None else documents.parse(old, "jsonc"), wanted)
        return documents.edit(old, "jsonc", changes)


def without_ours(file: HookFile, old: bytes | None) -> bytes | None:
    if old is None or b"memsync" not in old:
        return old
    if file.is_plugin:
        return None if old.startswith(PLUGIN_MARK.encode()) else old
    changes = changes_for(file, documents.parse(old, "jsonc"), {})
    new = documents.edit(old, "jsonc", changes)
    if changes and not documents.parse(new, "jsonc")[file.table]:
        new = documents.edit(new, "jsonc", {(file.table,): None})
    is_own = os.path.basename(file.path).startswith("memsync")
    return None if is_own and documents.parse(new, "jsonc").keys() <= {"version"} else new


def changes_for(
    file: HookFile, document: dict[str, Any], wanted: dict[str, Any]
) -> dict[tuple[str, ...], Any]:
    events = document.get(file.table, {})
    if not isinstance(events, dict):
        raise UnreadableError(f"`{file.table}` is not an object")
    changes: dict[tuple[str, ...], Any] = {}
    if wanted and file.versioned and "version" not in document:
        changes["version",] = 1
    for name in file.events.values():
        entries = events.get(name, [])
        if not isinstance(entries, list):
            raise UnreadableError(f"`{file.table}.{name}` is not a list")
        if (edited := _edited(entries, wanted.get(name))) != entries:
            changes[file.table, name] = edited or None
    return changes


def _edited(entries: list[Any], wanted: dict[str, Any] | None) -> list[Any]:
    """Ours keeps its place, or goes last: Codex's approvals go by position."""
    fresh = _hooks_in(wanted)[:1] if wanted else []
    result = []
    for entry in entries:
        hooks = []
        for hook in _hooks_in(entry):
            if not _is_ours(hook):
                hooks.append(hook)
            elif fresh:
                hooks.append(hook | fresh.pop())  # with whatever the user has added, such as a timeout
        if hooks == _hooks_in(entry):
            result.append(entry)
        elif hooks:
            result.append(entry | {"hooks": hooks} if "hooks" in entry else hooks[0])
    return [*result, wanted] if fresh else result


def _hooks_in(entry: Any) -> list[Any]:
    return entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else [entry]


def _is_ours(hook: Any) -> bool:
    """A command that runs a memsync hook and nothing else, however it names the program."""
    guard = re.escape(f"test ! -x {launcher.LINK} || exec ")
    program = r"""(?:[^\s;&|]*memsync(?:\.exe)?|"[^"]*memsync(?:\.exe)?"|(?:& )?'.*memsync(?:\.exe)?')"""
    pattern = rf"(?:{guard})?{program} hook [a-z-]+(?: --agent [\w-]+)?"
    commands = [hook.get(key) for key in _COMMAND_KEYS] if isinstance(hook, dict) else []
    return any(isinstance(each, str) and re.fullmatch(pattern, each) for each in commands)
