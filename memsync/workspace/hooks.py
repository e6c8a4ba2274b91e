"""The checkpoint in a project's hook files, which may be committed and so name no path of this machine."""

import json
from functools import partial
from typing import Any, NamedTuple

from memsync.automate import hooks, launcher
from memsync.automate.hook_files import HOOK_FILES, HookFile
from memsync.automate.steps import Step
from memsync.errors import USAGE, MemsyncError, UnwritableError
from memsync.formats import documents
from memsync.workspace import pre_commit
from memsync.workspace.folder import Workspace
from memsync.workspace.hook import EVENT

GIT = "git"
_PLUGIN_MARK = "// Written by `memsync workspace hooks install`."


class Table(NamedTuple):
    name: str  # the file
    sign: str  # what a project that uses the agent has
    events: dict[str, str]  # the agent's events, each with the tools that it is limited to


_TABLES = {
    "claude-code": Table(
        ".claude/settings.json",
        ".claude",
        {"PostToolUse": "Write|Edit|MultiEdit|NotebookEdit|Bash", "Stop": "", "PreCompact": ""},
    ),
    "codex": Table(
        ".codex/hooks.json", ".codex", {"PostToolUse": "Bash|apply_patch", "Stop": "", "PreCompact": ""}
    ),
    "gemini-cli": Table(
        ".gemini/settings.json",
        ".gemini",
        {"AfterTool": "write_file|replace|run_shell_command", "AfterAgent": "", "PreCompress": ""},
    ),
    "copilot": Table(
        ".github/hooks/memsync-workspace.json",
        ".github/copilot-instructions.md",
        {"postToolUse": "bash|powershell|create|edit|write|apply_patch", "agentStop": "", "preCompact": ""},
    ),
    "cursor": Table(
        ".cursor/hooks.json", ".cursor", {"postToolUse": "Write|Shell", "stop": "", "preCompact": ""}
    ),
    # Its first plugin can stall its start offline, so it gets ours unasked only beside another.
    "opencode": Table(".opencode/plugins/memsync-workspace.js", ".opencode/plugins", {}),
    "windsurf": Table(
        ".windsurf/hooks.json", ".windsurf", {"post_write_code": "", "post_cascade_response": ""}
    ),
    "antigravity": Table(".agents/hooks.json", ".agents/rules", {"Stop": ""}),
}
TARGETS = (*_TABLES, GIT)

_PLUGIN = f"""{_PLUGIN_MARK}
import {{ execFile }} from "node:child_process"
import {{ homedir }} from "node:os"

const program = process.platform === "win32" ? "memsync" : homedir() + {json.dumps(launcher.LINK[1:])}
const writers = ["write", "edit", "patch", "apply_patch", "bash"]

export const MemsyncWorkspace = async ({{ directory }}) => {{
  const checkpoint = () =>
    new Promise((resolve) => {{
      const words = ["hook", "{EVENT}", "--agent", "opencode"]
      const child = execFile(program, words, {{ cwd: directory, windowsHide: true }}, () => resolve())
      child.stdin?.on("error", () => {{}}).end()
    }}).catch(() => {{}})
  return {{
    "tool.execute.after": async ({{ tool }}) => {{
      if (writers.includes(tool)) await checkpoint()
    }},
    "experimental.session.compacting": checkpoint,
    event: async ({{ event }}) => {{
      if (event.type === "session.idle") await checkpoint()
    }},
  }}
}}
"""


def usual_targets(workspace: Workspace) -> list[str]:
    """Git, and the agents whose folders the project has already."""
    found = [
        agent for agent, table in _TABLES.items() if workspace.has(table.sign) or workspace.has(table.name)
    ]
    return [*found, GIT] if workspace.tree.git_dir else found


def targets_for(workspace: Workspace, agents: list[str]) -> list[str]:
    """For `init`: git, and those of the named agents that have hooks."""
    usual = usual_targets(workspace)
    return [each for each in TARGETS if each in agents or (each in usual and (each == GIT or not agents))]


def notes_on(steps: list[Step]) -> list[str]:
    agents = {agent for step in steps for agent in step.agents}
    if agents <= {GIT}:
        return ["For an agent's hooks, name it: `memsync workspace hooks install AGENT`"]
    return [hooks.APPROVAL] if any(step.changed and "codex" in step.agents for step in steps) else []


def install(workspace: Workspace, targets: list[str]) -> list[Step]:
    workspace.require()
    _check(targets)
    launcher.link(workspace.paths)
    with workspace.locked():
        return [
            pre_commit.install(workspace)
            if target == GIT
            else workspace.edit(_TABLES[target].name, partial(_with_ours, target), (target,))
            for target in dict.fromkeys(targets or usual_targets(workspace))
        ]


def uninstall(workspace: Workspace, targets: list[str]) -> list[Step]:
    workspace.require_project()
    _check(targets)
    with workspace.locked():
        steps = [
            pre_commit.uninstall(workspace)
            if target == GIT
            else workspace.edit(_TABLES[target].name, partial(_without_ours, target), (target,))
            for target in dict.fromkeys(targets or usual_targets(workspace))
        ]
    return [step for step in steps if step.changed or step.error]


def _check(targets: list[str]) -> None:
    for target in targets:
        if target not in TARGETS:
            raise MemsyncError(f"there are no hooks for `{target}`; choose from {', '.join(TARGETS)}", USAGE)


def _shape(agent: str) -> HookFile:
    """A project's hooks are spelt as the user's are. Of Windsurf's two files, Cascade's is the last."""
    table = _TABLES[agent]
    file = [each for each in HOOK_FILES if each.agent == agent][-1]
    return file._replace(path=table.name, events={event: event for event in table.events})


def _entry(file: HookFile, tools: str) -> dict[str, Any]:
    entry = file.entry(EVENT)
    if launcher.WINDOWS:  # there the usual entry names the installed program
        hook = entry["hooks"][0] if file.grouped else entry
        hook.update({key: f"memsync hook {EVENT} --agent {file.agent}" for key in hook if key != "type"})
    return {"matcher": tools, **entry} if tools else entry


def _with_ours(agent: str, old: bytes | None) -> bytes:
    file = _shape(agent)
    if file.is_plugin:
        if old and not old.startswith(_PLUGIN_MARK.encode()):
            raise UnwritableError("it is not memsync's; rename it")
        return old if old and old.replace(b"\r\n", b"\n") == _PLUGIN.encode() else _PLUGIN.encode()
    wanted = {event: _entry(file, tools) for event, tools in _TABLES[agent].events.items()}
    document = {} if old is None else documents.parse(old, "jsonc")
    return documents.edit(old, "jsonc", hooks.changes_for(file, document, wanted))


def _without_ours(agent: str, old: bytes | None) -> bytes | None:
    file = _shape(agent)
    if file.is_plugin:
        return None if old and old.startswith(_PLUGIN_MARK.encode()) else old
    new = hooks.without_ours(file, old)
    is_bare = new and new != old and b"".join(new.split()) in (b"{}", b'{"version":1}')
    return None if is_bare else new
