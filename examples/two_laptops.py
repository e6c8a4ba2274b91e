"""Two laptops, three agents, one memory. Everything happens in a temporary folder.

Run it with the Python in which memsync is installed: python examples/two_laptops.py
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path


class Laptop:
    def __init__(self, folder, name):
        self.name = name
        self.home = folder / name
        self.home.mkdir()

    def memsync(self, *arguments):
        print(f"\n{self.name}$ memsync", *arguments, flush=True)
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        environment = kept | {"HOME": str(self.home), "USERPROFILE": str(self.home)}
        subprocess.run(
            [sys.executable, "-m", "memsync", *arguments], env=environment, cwd=self.home, check=True
        )

    def append(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)

    def cat(self, name):
        print(f"\n{self.name}$ cat ~/{name}\n{(self.home / name).read_text(encoding='utf-8')}", end="")


def story(folder):
    remote = folder / "memory.git"
    remote.mkdir()
    work, home = Laptop(folder, "work"), Laptop(folder, "home")

    print("# The work laptop has Claude Code, with instructions, a skill and a server that has a key.")
    work.append(".claude/CLAUDE.md", "# How I work\n\n- Run the tests before you commit.\n")
    work.append(
        ".claude/skills/release/SKILL.md", "---\nname: release\ndescription: Cut a release\n---\nTag it.\n"
    )
    tickets = {"command": "tickets-mcp", "env": {"TICKETS_API_KEY": secrets.token_hex(16)}}
    work.append(".claude.json", json.dumps({"mcpServers": {"tickets": tickets}}))
    unattended = ("--no-hooks", "--no-skill", "--yes")
    work.memsync("setup", str(remote), "--name", "work", *unattended)

    print("\n# The home laptop has Codex and Gemini CLI. It gets all of that, but not the key.")
    home.memsync("setup", str(remote), "--name", "home", "--providers", "codex,gemini-cli", *unattended)
    work.memsync("devices", "trust", "home", "--yes")
    home.cat(".codex/config.toml")

    print("\n# Both add a line before either syncs. Both lines stay.")
    work.append(".claude/CLAUDE.md", "- Keep commits small.\n")
    home.append(".gemini/GEMINI.md", "- Answer briefly.\n")
    for laptop in (work, home, work):
        laptop.memsync("sync")
    work.cat(".claude/CLAUDE.md")
    home.cat(".codex/AGENTS.md")
    home.memsync("log")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        story(Path(scratch))
