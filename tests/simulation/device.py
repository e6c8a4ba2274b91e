"""A simulated device: real files, state and git, with the program's entry point called in this process."""

import contextlib
import io
import json
import os
import re
import shutil
import time
import tomllib
import types
from unittest import mock

from memsync import __main__ as entry
from memsync import terminal
from memsync.agents.builtin.claude_code import folder_key
from memsync.store import store
from tests.simulation.ledger import tokens

RULES = "rules"
SERVER = "server"
PERMISSIONS, HOOKS = "permissions", "hooks"  # Claude Code's deny rules, and hooks that each run a script
SETS = (SERVER, PERMISSIONS, HOOKS)  # their lines have no order
ADDED = "shared"  # the folder of the files that are added one by one
STATE = ".local/state/memsync"
_RULE_FILES = {
    "claude-code": ".claude/CLAUDE.md",
    "codex": ".codex/AGENTS.md",
    "gemini-cli": ".gemini/GEMINI.md",
}
_CONFIGS = {
    "claude-code": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini-cli": ".gemini/settings.json",
}


class Device:
    """Items are named `rules`, as in `SETS`, `file/NAME`, `note/NAME` and `skill/NAME/FILE`."""

    def __init__(self, root, name, agents, skew):
        self.name = name
        self.agents = agents
        self.skew = skew
        self.home = root / name
        self.project = self.home / f"{name}-code" / "api"
        for folder in ("objects", "refs"):
            (self.project / ".git" / folder).mkdir(parents=True)
        (self.project / ".git/HEAD").write_text("ref: refs/heads/main\n")
        (self.project / ".git/config").write_text(
            '[remote "origin"]\nurl = https://git.example.invalid/api\n'
        )
        notes = {
            "claude-code": self.home / ".claude/projects" / folder_key(str(self.project)) / "memory",
            "gemini-cli": self.home / ".gemini/tmp/api/memory",
        }
        skills = {".claude/skills" if agent == "claude-code" else ".agents/skills" for agent in agents}
        self.folders = {
            "note": [notes[agent] for agent in agents if agent in notes],
            "skill": [self.home / folder for folder in sorted(skills)],
            "file": [self.home / ADDED],
        }
        self.transcript = []

    def run(self, *arguments, stdin=""):
        """The exit code and the output."""
        clock = types.SimpleNamespace(time_ns=lambda: time.time_ns() + self.skew * 10**9)
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"], "MEMSYNC_BACKGROUND": "0"}
        environment["MEMSYNC_NEW_PROJECTS"] = "publish"
        output = io.StringIO()
        with (
            mock.patch.dict(os.environ, environment, clear=True),
            mock.patch.object(store, "time", clock),
            mock.patch.dict(vars(terminal.flags), clear=True),
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
            contextlib.chdir(self.project),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
        ):
            code = entry.run(list(map(str, arguments)))
        self.transcript.append(f"{self.name}$ memsync {' '.join(map(str, arguments))}\n{output.getvalue()}")
        return code, output.getvalue()

    def copies(self, item):
        """Where this device's agents would have an item."""
        kind, _, name = item.partition("/")
        if kind in self.folders:
            return [folder / name for folder in self.folders[kind]]
        if kind in (PERMISSIONS, HOOKS):
            return [self.home / ".claude/settings.json"] * ("claude-code" in self.agents)
        return [self.home / (_RULE_FILES if kind == RULES else _CONFIGS)[agent] for agent in self.agents]

    def items(self):
        found = {RULES, SERVER, *filter(self.tokens, (PERMISSIONS, HOOKS))}
        for kind, folders in self.folders.items():
            found |= {
                f"{kind}/{path.relative_to(folder).as_posix()}"
                for folder in folders
                for path in folder.glob("*/*.md" if kind == "skill" else "*.md")  # through links too
            }
        return sorted(item for item in found if any(path.exists() for path in self.copies(item)))

    def tokens(self, item):
        """Those in any of its copies."""
        return {token for path in self.copies(item) for token in tokens(read_lines(item, path))}

    def check_hooks(self):
        for token in self.tokens(HOOKS):
            script = _script(self.home / ".claude", token)
            assert os.access(script, os.X_OK) and token in script.read_text(), f"a hook lacks {script}"

    def forget_state(self):
        shutil.rmtree(self.home / STATE, ignore_errors=True)

    def files(self):
        paths = [path for item in self.items() for path in self.copies(item) if path.exists()]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def read_lines(item, path):
    """A server's lines are its variables. None if the copy is not there."""
    if not path.exists():
        return None
    if item not in SETS:
        return path.read_text().splitlines()
    if item != SERVER:
        members = json.loads(path.read_text()).get(item)
        return sorted(f"- {token}" for token in re.findall(r"[(/](t\d+)(?:\)|\.sh)", str(members))) or None
    server = _servers(path).get("s")
    return server and sorted(f"- {name}" for name in server.get("env", {}))


def write_lines(item, path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    if item not in SETS:
        path.write_text("".join(line + "\n" for line in lines))
    elif item == SERVER:
        _write_server(path, lines)
    else:
        _write_settings(item, path, tokens(lines))


def _write_settings(item, path, members):
    settings = json.loads(path.read_text()) if path.exists() else {}
    if item == PERMISSIONS:
        settings["permissions"] = {"deny": [f"Bash({token})" for token in members]}
    else:
        before = set(tokens(read_lines(item, path)))
        for token in before - set(members):
            _script(path.parent, token).unlink()
        for token in set(members) - before:
            script = _script(path.parent, token)
            script.parent.mkdir(exist_ok=True)
            script.write_text(f"#!/bin/sh\necho {token}\n")
            script.chmod(0o755)
        hooks = [{"type": "command", "command": f"~/.claude/hooks/{token}.sh"} for token in members]
        settings["hooks"] = {"Stop": [{"hooks": [hook]} for hook in hooks]}
    path.write_text(json.dumps(settings))


def _script(folder, token):
    return folder / f"hooks/{token}.sh"


def _write_server(path, lines):
    variables = dict.fromkeys((line.split()[1] for line in lines), "true")
    if path.suffix == ".toml":
        table = "".join(f'{name} = "true"\n' for name in variables)
        path.write_text(f'[mcp_servers.s]\ncommand = "s"\n\n[mcp_servers.s.env]\n{table}')
    else:
        settings = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(settings | {"mcpServers": {"s": {"command": "s", "env": variables}}}))


def _servers(path):
    if path.suffix == ".toml":
        return tomllib.loads(path.read_text()).get("mcp_servers", {})
    return json.loads(path.read_text()).get("mcpServers", {})
