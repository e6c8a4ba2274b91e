"""Where each agent takes hooks, and in which shape."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from memsync.automate import launcher
from memsync.fast.queue import END, START, TURN

PLUGIN_MARK = "// Written by `memsync hooks install`."


class HookFile(NamedTuple):
    agent: str
    path: str  # a template, as in a provider's row
    events: Mapping[str, str]  # ours, and the agent's name for each
    table: str = "hooks"  # the key that holds the events
    grouped: bool = True  # each entry is a group with a list of hooks
    typed: bool = True  # a hook says that it is a command
    versioned: bool = False
    powershell: bool = False  # its shell on Windows

    @property
    def is_plugin(self) -> bool:
        return self.path.endswith(".js")

    def wanted(self, each_turn: bool) -> list[str]:
        """An agent that tells of no session's end publishes after each turn."""
        return [event for event in self.events if event != TURN or each_turn or END not in self.events]

    def entry(self, event: str) -> dict[str, Any]:
        command = launcher.shell_command(f"hook {event} --agent {self.agent}", powershell=self.powershell)
        key = "command" if self.agent != "copilot" else "powershell" if launcher.WINDOWS else "bash"
        hook = {"type": "command", key: command} if self.typed else {key: command}
        return {"hooks": [hook]} if self.grouped else hook


_SESSION = {START: "SessionStart", END: "SessionEnd", TURN: "Stop"}
_CAMEL = {START: "sessionStart", END: "sessionEnd"}

HOOK_FILES = (
    HookFile("claude-code", "{root}/settings.json", _SESSION),
    HookFile("codex", "{root}/hooks.json", _SESSION, powershell=True),
    HookFile("gemini-cli", "{root}/settings.json", _SESSION | {TURN: "AfterAgent"}, powershell=True),
    HookFile(
        "copilot",
        "{root}/hooks/memsync.json",
        _CAMEL | {TURN: "agentStop"},
        grouped=False,
        versioned=True,
        powershell=True,
    ),
    HookFile("opencode", "{root}/plugins/memsync.js", {START: "", END: "", TURN: ""}),
    HookFile(
        "cursor",
        "{root}/hooks.json",
        _CAMEL | {TURN: "stop"},
        grouped=False,
        typed=False,
        versioned=True,
        powershell=True,
    ),
    HookFile("windsurf", "{devin}/config.json", _SESSION),
    HookFile(
        "windsurf",
        "{cascade}/hooks.json",
        {TURN: "post_cascade_response"},
        grouped=False,
        typed=False,
        powershell=True,
    ),
    HookFile("antigravity", "{root}/config/hooks.json", {TURN: "Stop"}, "memsync", grouped=False),
)

_PLUGIN = """MARK Remove it with `memsync hooks uninstall`.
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
    event: async ({ event }) => {
      if (eachTurn && event.type === "session.idle") await hook("turn-end")
    },
    dispose: async () => {
      await hook("session-end")
    },
  }
}
"""


def plugin(each_turn: bool) -> bytes:
    """OpenCode has no hooks that are commands, only JavaScript."""
    link = f"homedir() + {json.dumps(launcher.LINK[1:])}"
    text = _PLUGIN.replace("MARK", PLUGIN_MARK).replace("EACH_TURN", json.dumps(each_turn))
    return text.replace("PROGRAM", json.dumps(launcher.program()) if launcher.WINDOWS else link).encode()
