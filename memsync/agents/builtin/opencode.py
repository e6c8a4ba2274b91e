"""OpenCode."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from functools import partial

from memsync.agents import rows, transcripts
from memsync.agents.hooks import HookFile, Hooks, Reply
from memsync.agents.lookup import read_key, relocated
from memsync.agents.rows import existing, main_file, servers, skills
from memsync.agents.table import Agent, Roots, Row
from memsync.agents.transcripts import (
    TOOL,
    USER,
    Destination,
    Listener,
    NewSession,
    Record,
    Step,
    Transcript,
    as_lines,
    at,
    cell,
    new_call,
    string,
)
from memsync.errors import UnreadableError
from memsync.formats import prompts
from memsync.formats.restrictions.guards import ANY, COMMANDS, GLOBAL, SWITCH, Guard, Guards
from memsync.formats.restrictions.switches import Overridden, Permitted
from memsync.formats.restrictions.tools import Ordered
from memsync.formats.servers import dialects
from memsync.formats.servers.text import NAME, References
from memsync.system.environment import upwards

ROWS = (
    main_file("global", "{root}/AGENTS.md", evidence="run"),
    rows.HOME_CLAUDE_MD._replace(unless=("{root}/AGENTS.md",)),
    rows.AGENTS_MD._replace(evidence="run"),
    rows.CLAUDE_MD._replace(unless=("{project}/AGENTS.md",)),
    rows.HOME_SKILLS._replace(evidence="run"),
    skills("global", "{root}/skills"),
    rows.HOME_CLAUDE_SKILLS,
    existing(skills("global", "{home}/.opencode/skills")),
    existing(skills("global", "{root}/skill")),
    existing(skills("global", "{home}/.opencode/skill")),
    rows.PROJECT_SKILLS._replace(evidence="run"),
    skills("project", "{project}/.opencode/skills"),
    rows.PROJECT_CLAUDE_SKILLS,
    existing(skills("project", "{project}/.opencode/skill")),
    # OpenCode merges the two files of a tier, so either reaches it.
    servers("global", "{root}/opencode.json", "opencode", "jsonc", "mcp", evidence="run"),
    existing(servers("global", "{root}/opencode.jsonc", "opencode", "jsonc", "mcp")),
    servers("project", "{project}/opencode.json", "opencode", "jsonc", "mcp", evidence="run"),
    existing(servers("project", "{project}/opencode.jsonc", "opencode", "jsonc", "mcp")),
    Row("subagent", "agent", "{root}/agents", evidence="run"),
    Row("command", "agent", "{root}/commands", evidence="run"),
    existing(Row("subagent", "agent", "{root}/agent")),
    existing(Row("subagent", "agent", "{home}/.opencode/agents")),
    existing(Row("subagent", "agent", "{home}/.opencode/agent")),
    existing(Row("command", "agent", "{root}/command")),
    existing(Row("command", "agent", "{home}/.opencode/commands")),
    existing(Row("command", "agent", "{home}/.opencode/command")),
    Row("subagent", "project", "{project}/.opencode/agents", evidence="run"),
    Row("subagent", "project", "{project}/.opencode/agent"),
    Row("command", "project", "{project}/.opencode/commands", evidence="run"),
    Row("command", "project", "{project}/.opencode/command"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    config = relocated(home, env, "XDG_CONFIG_HOME", ".config")
    return {"home": home, "root": os.path.join(config, "opencode")}


_SERVERS = dialects.Dialect(
    "opencode",
    References(rf"\{{env:(?P<name>{NAME})\}}|\{{(?P<own>file:[^}}]+)\}}", "{env:%s}", "{%s}"),
    types={"local": "stdio", "remote": "remote"},
    writes_type=dialects.TRANSPORTS,
    needs_type=True,
    env="environment",
    command_in_args=True,
    switch=("enabled", False),
    options={"timeout": dialects.TIMEOUT},
    counterparts={
        **dialects.OAUTH,
        "scopes": dialects.Counterpart("oauth.scope", spaced=True),
        "callback_port": dialects.Counterpart("oauth.callbackPort"),
        "cwd": dialects.Counterpart("cwd"),
    },
    refused={"stdio": ("url", "headers", "oauth"), "http": ("environment",), "sse": ("environment",)},
)


def _databases(roots: Roots, env: Mapping[str, str]) -> list[str]:
    data = relocated(roots["home"], env, "XDG_DATA_HOME", ".local", "share")
    return transcripts.files(data, "opencode/opencode*.db")


def _transcripts(roots: Roots, env: Mapping[str, str]) -> Iterator[Transcript]:
    for path in _databases(roots, env):
        with transcripts.database(path) as db:
            sessions = db.execute(
                "SELECT s.id, s.directory, max(s.time_updated, max(p.time_updated)), count(*)"
                " FROM session s JOIN part p ON p.session_id = s.id WHERE s.parent_id IS NULL GROUP BY s.id"
            ).fetchall()
        for name, folder, written, parts in sessions:
            found = string(name), path, transcripts.milliseconds(written), f"{written}:{parts}"
            yield Transcript(*found, _read_part, partial(string, folder), partial(_parts, path, string(name)))


def _parts(path: str, name: str) -> Iterator[Record]:
    """Each with the role and the time of its message."""
    messages = "SELECT id, time_created FROM message WHERE session_id = ? ORDER BY time_created, id"
    with transcripts.database(path) as db:
        for message, created in db.execute(messages, (name,)):
            role = cell(db, "SELECT data FROM message WHERE id = ?", message).get("role")
            for (key,) in db.execute("SELECT id FROM part WHERE message_id = ? ORDER BY id", (message,)):
                yield cell(db, "SELECT data FROM part WHERE id = ?", key) | {"role": role, "created": created}


def _read_part(session: Listener, record: Record) -> None:
    session.dated(record.get("created"))
    if record.get("type") == "text" and not record.get("synthetic"):
        text = string(record, "text")
        # `opencode run` puts quotes around an argument that has spaces.
        is_quoted = record.get("role") == "user" and text.startswith('"') and text.endswith('"')
        session.spoke(record.get("role"), text[1:-1].replace('\\"', '"') if is_quoted else text)
    elif record.get("type") == "tool":
        call, state = string(record, "callID"), record.get("state")
        failed = at(state, "status") != "completed" or bool(at(state, "metadata", "exit"))
        session.called(call, string(record, "tool"), at(state, "input"))
        session.returned(call, at(state, "output") or at(state, "error"), failed=failed)


_INJECTED = (
    "<system-reminder>.*?</system-reminder>",
    r"\A.*\nBase directory for this skill: [^\n]*\nRelative paths in this skill [^\n]*",  # run as a command
)


def _part(step: Step, time: int) -> Record:
    if step.role != TOOL:
        return {"type": "text", "text": step.text}
    state: Record = {"input": step.arguments, "time": {"start": time, "end": time}}
    done = {"status": "completed", "output": step.text, "title": "", "metadata": {}}
    state |= {"status": "error", "error": step.text} if step.failed else done
    return {"type": "tool", "tool": step.tool, "callID": new_call(), "state": state}


def _models(to: Destination) -> Iterator[str]:
    """Those that this device's settings name, and then the one that it last used."""
    yield string(transcripts.parse(to.environment.get("OPENCODE_CONFIG_CONTENT")), "model")
    for folder in (*upwards(to.folder), to.roots["root"]):
        for name in ("opencode.jsonc", "opencode.json"):
            with contextlib.suppress(UnreadableError):
                yield read_key(os.path.join(folder, name), "jsonc", "model", str)
    latest = "SELECT data FROM message WHERE data LIKE ? ORDER BY time_created DESC"
    for path in _databases(to.roots, to.environment.variables):
        with contextlib.suppress(UnreadableError), transcripts.database(path) as db:
            used = cell(db, latest, '%"role":"user"%').get("model")
            yield f"{string(used, 'providerID')}/{string(used, 'modelID')}"


def _new_session(to: Destination, steps: list[Step]) -> NewSession:
    """It names no agent or permission, so this device's apply. OpenCode writes its own database."""

    def new_name(kind: str, time: int) -> str:
        """They sort by time, and sessions backwards."""
        number = (~(time << 12) if kind == "ses" else time << 12) % 2**48
        return f"{kind}_{number:012x}{os.urandom(7).hex()}"

    name, asked, messages = new_name("ses", to.now), "", []
    provider, _, chosen = next((each for each in _models(to) if each.strip("/")), "").partition("/")
    model = {"providerID": provider, "modelID": chosen}  # a message must name one
    tokens = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
    for time, step in enumerate(steps, to.now - len(steps)):
        info: Record = {"id": new_name("msg", time), "sessionID": name, "agent": ""}
        if step.role == USER:
            asked = info["id"]
            info |= {"role": USER, "time": {"created": time}, "model": model}
        else:
            info |= {"role": "assistant", "time": {"created": time, "completed": time}, "parentID": asked}
            info |= model | {"mode": "", "path": {"cwd": to.folder, "root": to.folder}, "cost": 0}
            info |= {"tokens": tokens, "finish": "tool-calls" if step.role == TOOL else "stop"}
        link = {"id": new_name("prt", time), "sessionID": name, "messageID": info["id"]}
        messages.append({"info": info, "parts": [link | _part(step, time)]})
    about: Record = {"id": name, "slug": name, "projectID": "global", "directory": to.folder}
    about |= {"title": to.title, "version": "0.0.0", "time": {"created": to.now, "updated": to.now}}
    export = as_lines([{"info": about, "messages": messages}])
    return NewSession(name, {}, ["--session", name], (["import"], export))


def _objection(roots: Roots) -> str:
    """With any plugin, OpenCode's start waits for an npm install in each of its config folders."""
    root = roots["root"]
    settings = (os.path.join(root, name) for name in ("opencode.json", "opencode.jsonc"))
    with contextlib.suppress(UnreadableError):
        has_files = transcripts.files(root, "plugin/*.[jt]s") or transcripts.files(root, "plugins/*.[jt]s")
        if has_files or any(read_key(path, "jsonc", "plugin", list) for path in settings):
            return ""
    return "OpenCode gets no hook unasked, since any plugin can stall its start offline"


_SESSION_PLUGIN = """// Written by `memsync hooks install`. Remove it with `memsync hooks uninstall`.
import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { homedir } from "node:os"

const program = PROGRAM
const eachTurn = EACH_TURN

export const Memsync = async ({ directory }) => {
  const input = JSON.stringify({ cwd: directory, session_id: randomUUID() })
  const hook = (event) =>
    new Promise((resolve) => {
      const words = ["hook", event, "--agent", "opencode"]
      const child = execFile(program, words, { windowsHide: true }, (_, output) => resolve(output ?? ""))
      child.stdin?.on("error", () => {}).end(input)
    }).catch(() => "")
  // OpenCode waits for this before it reads its instructions.
  const context = (await hook("session-start")).trim()
  return {
    "experimental.chat.system.transform": async (_, output) => {
      if (context) output.system.push(context)
    },
    "chat.message": async () => {
      if (eachTurn) await hook("turn-start")
    },
    event: async ({ event }) => {
      if (eachTurn && event.type === "session.idle") await hook("turn-end")
    },
    dispose: async () => {
      await hook("session-end")
    },
  }
}
"""
_PROJECT_PLUGIN = """// Written by `memsync workspace hooks install`.
import { execFile } from "node:child_process"
import { homedir } from "node:os"

const program = process.platform === "win32" ? "memsync" : PROGRAM
const writers = ["write", "edit", "patch", "apply_patch", "bash"]

export const MemsyncWorkspace = async ({ directory }) => {
  const checkpoint = () =>
    new Promise((resolve) => {
      const words = ["hook", "checkpoint", "--agent", "opencode"]
      const child = execFile(program, words, { cwd: directory, windowsHide: true }, () => resolve())
      child.stdin?.on("error", () => {}).end()
    }).catch(() => {})
  return {
    "tool.execute.after": async ({ tool }) => {
      if (writers.includes(tool)) await checkpoint()
    },
    "experimental.session.compacting": checkpoint,
    event: async ({ event }) => {
      if (event.type === "session.idle") await checkpoint()
    },
  }
}
"""
_HOOKS = Hooks(
    (HookFile("{root}/plugins/memsync.js", plugin=_SESSION_PLUGIN),),
    HookFile(".opencode/plugins/memsync-workspace.js", sign=".opencode/plugins", plugin=_PROJECT_PLUGIN),
    Reply(loads_later=True),
    objection=_objection,
)


def plugins(name: str) -> tuple[str, ...]:
    """For OpenCode and its forks."""
    files = (f"{name}.json", f"{name}.jsonc")
    roots = ("{root}", f"{{home}}/.{name}", f"{{project}}/.{name}")
    inside = (f"{root}/{each}" for root in roots for each in (*files, "plugin", "plugins", "tool", "tools"))
    return (*inside, *(f"{{project}}/{each}" for each in files))


def subagent_guards(name: str) -> tuple[Guard, ...]:
    """Likewise. The config's table for an agent is merged with its file."""
    own = Overridden("agent", keys={"disable": True} | dict.fromkeys(("permission", "tools", "steps")))
    files = (f"{{{root}}}/{name}.{end}" for root in ("root", "project") for end in ("json", "jsonc"))
    return tuple(Guard(file, rules) for file in files for rules in (own, Permitted("permission", "task")))


# A server's tools are called `server_tool`.
_TOOLS = prompts.Tools(
    prompts.named("read grep glob - - bash webfetch websearch task skill todowrite")
    | {
        "edit": "edit write",
        "list": "glob",
        "codesearch": "websearch",
        "lsp": prompts.OTHER,
        "*_*": prompts.OTHER,
    },
    variants={"write": "write", "patch": "edit"},
    switches=("permission", "tools"),
)
_PROMPTS = (
    prompts.Dialect(
        "subagent",
        named=True,
        reserved=("build", "plan", "general", "explore", "title", "summary", "compaction"),
        fixed={"mode": "subagent"},
        tools=_TOOLS,
        plugins=plugins("opencode"),
        guards=subagent_guards("opencode"),
        turns=("steps", "maxSteps"),
        manual=(("mode", "primary"),),
        restricts={"disable": "true", "permission": r"external_directory\W*+(?!allow|ask)"},
    ),
    prompts.Dialect(
        "command",
        nests=True,
        always_manual=True,
        restricts={"agent": "^(?!(build|general)$)."},
        arguments="$ARGUMENTS",
        first=1,
        inserts=((r"!`([^`]+)`", prompts.OUTPUT),),
        runs=r"!`[^`]+`",
        escapes=prompts.BACKTICKS,
    ),
)


def guards(name: str) -> Guards:
    """For OpenCode and its forks, whose config files have their own name."""
    user, project = (
        [f"{{{root}}}/{name}.{end}" for end in ("json", "jsonc")] for root in ("root", "project")
    )
    return Guards(
        servers=(Guard("", Ordered(), ANY), *(Guard(file, Ordered()) for file in (*user, *project))),
        skills=(
            *(Guard(file, Permitted("permission", "skill"), (GLOBAL,)) for file in user),
            *(Guard(file, Permitted("permission", "skill")) for file in project),
        ),
        manual=SWITCH,
        powers=(COMMANDS,),
    )


AGENT = Agent(
    "opencode",
    "OpenCode",
    ROWS,
    roots,
    variables=("XDG_CONFIG_HOME",),
    programs=("opencode",),
    finds_nested_skills=True,
    caller_variable="OPENCODE",
    server_dialects=(_SERVERS,),
    transcripts=_transcripts,
    new_session=_new_session,
    injected="|".join(_INJECTED),
    hooks=_HOOKS,
    prompt_dialects=_PROMPTS,
    guards=guards("opencode"),
)
