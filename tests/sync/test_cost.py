"""A sync pays only for what has changed. The modules that it loads show what it has looked at."""

import subprocess
import sys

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
