"""Keep what this release stores, for every later one to open: python -m tests.released.make

It makes the archives of format versions that have none yet. The keys in them guard nothing else.
"""

import json
import os
import shutil
import tarfile
import time
from pathlib import Path

from memsync.handoff import content
from memsync.trust import manifest
from tests.handoff.helpers import Chat
from tests.world import World, fake_token

HERE = Path(__file__).parent
ROOT = Path("/tmp/memsync-released")
URL = "https://git.example.invalid/memory.git"
RULES = ".claude/CLAUDE.md"


def point_at_remote(device):
    """The config's URL stays the same wherever the archive is unpacked."""
    device.write(".gitconfig", f'[url "{device.world.remote.as_posix()}"]\n\tinsteadOf = {URL}\n')


def join(device, *arguments, **options):
    point_at_remote(device)
    device.project()
    plain = ("--providers", "claude-code,codex", "--no-hooks", "--no-skill", "--yes")
    return device.run("setup", URL, "--name", device.name, *plain, *arguments, **options)


def live(world, encrypted):
    a, b = world.devices("ab")
    a.write(RULES, "# Rules\n\n- one\n- two\n<private>a's own</private>\n")
    a.write(f"{a.project()}/MEMORY.md", "- a fact\n")
    a.write(f"{a.skill('deploy')}/run.sh", "#!/bin/sh\n", 0o755)
    a.write(".claude/skills/deploy/logo.png", bytes(range(256)))
    a.skill("old")
    a.set_servers(s={"command": "s", "args": ["x"], "env": {"API_KEY": fake_token()[4:16]}})
    join(a, *["--encrypt"] * encrypted)
    key = a.run("key", "show").strip() if encrypted else ""
    join(b, env={"MEMSYNC_KEY": key})
    a.run("devices", "trust", "b")
    a.run("save", "--type", "decision", "--topic", "storage", "We chose SQLite.")
    a.run("journal", "append", "--task", "migrate", "--phase", "fail", "The index is missing.")
    a.configure('[keep]\n"server/xcode" = { devices = ["a"] }')
    a.remove(".claude/skills/old")
    a.replace(RULES, "- two", "- deux")
    b.replace(RULES, "- two", "- zwei")
    for device in (a, b, a):
        device.sync()
    a.append(f"{a.memory()}/MEMORY.md", "- not yet published\n")
    a.run("pull")
    (world.root / "facts.json").write_text(json.dumps({"key": key}))


def hand_off(world):
    """To `a`, whose home is kept."""
    a, b = world.devices("ab")
    join(a, "--encrypt")
    join(b, env={"MEMSYNC_KEY": a.run("key", "show").strip()})
    a.sync()
    chat = Chat(b).turn(f"Teach the walrus, with {fake_token()}", "It has learnt to wave.")
    chat.call({"command": f"cat {b.path('code/api')}/tricks.txt"}, "wave, roll").turn("Now the seal")
    b.run("handoff", cwd="code/api")
    (world.root / "facts.json").write_text(json.dumps({"at": time.time_ns()}))


ARCHIVES = {
    f"format-{manifest.FORMAT}-plain": lambda world: live(world, encrypted=False),
    f"format-{manifest.FORMAT}-encrypted": lambda world: live(world, encrypted=True),
    f"handoff-{content.FORMAT}": hand_off,
}


def main():
    kept = {"PATH": os.environ["PATH"], "MEMSYNC_BACKGROUND": "0", "MEMSYNC_NEW_PROJECTS": "publish"}
    os.environ.clear()
    os.environ.update(kept)
    for name, fill in ARCHIVES.items():
        if (path := HERE / f"{name}.tar.gz").exists():
            continue
        ROOT.mkdir()
        try:
            fill(World(ROOT, installed=True))
            with tarfile.open(path, "x:gz") as archive:
                for part in ("remote.git", "a", "facts.json"):
                    archive.add(
                        ROOT / part,
                        part,
                        filter=lambda each: None if each.name.endswith((".cache", "hooks")) else each,
                    )
        finally:
            shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
