"""A sync pays only for what has changed. The modules that it loads show what it has looked at."""

import subprocess
import sys
from collections import Counter

from memsync.cli.home import load_home
from memsync.sources import SOURCES
from memsync.store import histories
from memsync.sync import cover, pipeline
from memsync.sync.options import Options

NOT_FOR_A_NOTE = {
    "typer",
    "rich",
    "yaml",
    "tomlkit",
    "platformdirs",
    "memsync.places.restrictions.skills",
    "memsync.places.restrictions.servers",
    "memsync.places.settings.keeper",
    "memsync.sync.looser.tighten",
    "memsync.sync.repairs",
}
FOR_INSTRUCTIONS = "memsync.sync.inlining"


def loaded_by_sync(device):
    command = [sys.executable, "-X", "importtime", "-m", "memsync"]
    done = subprocess.run(
        command, cwd=device.home, env=device.environment, capture_output=True, text=True, check=True
    )
    return {line.split()[-1] for line in done.stderr.splitlines()}


def furnished(world):
    """A device whose skill has a file that stays here, as many have."""
    (a,) = world.devices("a")
    a.project()
    a.write(f"{a.memory()}/note.md", "- one\n")
    a.write(".claude/CLAUDE.md", "- for one agent\n")
    a.write(".claude/settings.json", '{"model": "opus"}')
    a.set_servers(db={"command": "db"})
    a.skill("deploy")
    a.write(".claude/skills/deploy/.gitignore", "out.txt\n")
    a.write(".claude/skills/deploy/out.txt", "built\n")
    return a


def loaded_by_an_edit_of_a_note(a):
    a.sync()
    a.append(f"{a.memory()}/note.md", "- two\n")
    loaded = loaded_by_sync(a)
    assert "memsync.redact.mask" in loaded
    return loaded


def test_an_edit_of_a_note_looks_at_no_other_kind(world):
    a = furnished(world)
    a.setup()
    assert loaded_by_an_edit_of_a_note(a) & {*NOT_FOR_A_NOTE, FOR_INSTRUCTIONS} == set()


def test_instructions_that_are_kept_apart_hold_no_other_place(world):
    a = furnished(world)
    a.write(".codex/AGENTS.md", "- for the other\n")
    a.setup(providers="claude-code,codex")
    assert loaded_by_an_edit_of_a_note(a) & NOT_FOR_A_NOTE == set()
    assert [each["kind"] for each in a.json("sync")["pending"]] == ["apart"]


def test_a_setting_that_waits_holds_no_other_kind(world):
    a, (b,) = furnished(world), world.devices("b")
    a.setup()
    b.setup()
    b.write(".claude/settings.json", '{"model": "opus", "permissions": {"allow": ["Bash(node *)"]}}')
    b.sync()
    loaded = loaded_by_an_edit_of_a_note(a)
    assert loaded & {"memsync.sync.looser.tighten", FOR_INSTRUCTIONS} == set()
    (waiting,) = a.json("sync")["pending"]
    assert "permissions.allow" in waiting["key"]


def test_an_edit_of_an_added_file_loads_no_other_added_file(world, monkeypatch):
    a = furnished(world)
    a.setup()
    calls = Counter()

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.update([name]) or real(*given))

    def calls_for_an_edit():
        a.sync()
        a.append("alone.md", "- more\n")
        calls.clear()
        pipeline.sync(load_home(), Options(sources=SOURCES))
        return calls["load"], calls["_spread"]

    for name in ("alone.md", "notes/first.md"):
        a.write(name, "- one\n")
    a.run("add", str(a.path("alone.md")), str(a.path("notes")))
    monkeypatch.setenv("HOME", str(a.home))
    count(histories, "load")
    count(cover._Cover, "_spread")
    before = calls_for_an_edit()
    for number in range(20):
        a.write(f"notes/{number}.md", "- one\n")
    assert calls_for_an_edit() == before and before[0]
