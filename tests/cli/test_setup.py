import json
import os

import pytest

RULES = ".claude/CLAUDE.md"


def test_before_setup(world):
    (a,) = world.devices("a")
    assert "memsync setup" in a.run(code=3)
    assert "--providers" in a.run("setup", "--yes", code=4)
    assert "unknown provider `nope`" in a.run("setup", "--providers", "nope", code=64)
    assert len(a.run("sync", "--nope", code=64).splitlines()) == 1


def test_a_dry_run_leaves_no_trace(world):
    (a,) = world.devices("a")
    a.write(f"{a.project()}/MEMORY.md", "- fact\n")
    before = sorted(a.home.rglob("*"))
    for remote in ([], [world.remote]):
        output = a.run("setup", *remote, "--dry-run")
        assert "git.example.invalid/team/api  ~/code/api  (1 item)" in output
    assert sorted(a.home.rglob("*")) == before
    assert world.commits() == 0


def test_without_a_terminal_setup_needs_yes(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    assert "--yes" in a.run("setup", world.remote, code=64)
    assert world.commits() == 0
    a.run(code=3)


def test_setup_twice_is_harmless(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.setup(providers="codex")
    before = a.files(), a.read(".config/memsync/config.toml"), world.commits()
    a.setup(providers="codex")
    a.run("setup", "--yes", "--no-hooks", "--no-skill")
    assert (a.files(), a.read(".config/memsync/config.toml"), world.commits()) == before


def test_a_local_start_moves_to_a_remote_and_brings_nothing_stale(world):
    a, b = world.devices("ab")
    for device in (a, b):
        device.skill("old")
        device.skill("kept")
    a.setup()
    a.remove(".claude/skills/old")
    a.sync()
    b.write(RULES, "- one\n")
    assert "stays on this machine" in b.run(
        "setup", "--yes", "--name", "b", "--providers", "codex", "--no-skill"
    )
    b.append(".codex/AGENTS.md", "- two\n")
    b.sync()
    b.setup()
    world.sync()
    assert a.read(RULES) == "- one\n- two\n"
    assert os.listdir(a.path(".claude/skills")) == os.listdir(b.path(".claude/skills")) == ["kept"]


@pytest.mark.parametrize("spelling", ["api", "~/code/api", "git@git.example.invalid:team/api.git"])
def test_an_excluded_project_never_leaves(world, spelling):
    (a,) = world.devices("a")
    a.write(f"{a.project()}/MEMORY.md", "- confidential\n")
    assert "no project here" in a.run("setup", world.remote, "--yes", "--exclude-project", "apo", code=64)
    assert "stay on this device" in a.setup("--exclude-project", spelling)
    assert b"confidential" not in world.everything()
    assert b"team" not in world.everything()


def test_a_receiving_device_publishes_nothing(world):
    a, b = world.devices("ab")
    a.write(RULES, "- one\n")
    a.setup()
    commits = world.commits()
    b.skill("mine")
    b.setup("--receive-only")
    b.append(RULES, "- two\n")
    b.sync()
    assert b.read(RULES) == "- one\n- two\n"
    assert world.commits() == commits


def test_a_bad_remote_gets_one_line_and_saves_nothing(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    assert len(a.run("setup", world.root / "missing.git", "--yes", code=5).splitlines()) == 1
    a.run(code=3)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("remot = 1", "remot"),
        ("receive_only = 'yes'", "receive_only"),
        ("= =", "line 1"),
        ("[skills]\nexclude = 'x'", "skills.exclude"),
    ],
)
def test_a_bad_config_gets_one_line(world, text, named):
    (a,) = world.devices("a")
    a.setup()
    a.configure(text)
    (line,) = a.run(code=1).splitlines()
    assert named in line and "config.toml" in line


def test_records_are_readable_and_signed(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.setup()
    folder = f"main:devices/{a.json('status')['device']['id']}"
    manifest = json.loads(world.git("show", f"{folder}/device.json"))
    record = json.loads(world.git("show", f"{folder}/memory/000001.jsonl"))
    assert manifest["name"] == "a" and manifest["signature"]
    assert (record["key"], record["text"], record["origin"]["provider"]) == (
        "global/instructions/main",
        "- one\n",
        "claude-code",
    )
