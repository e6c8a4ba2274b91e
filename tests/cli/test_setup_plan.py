"""`setup` on a terminal: one plan, at most three questions, and nothing that the plan did not name."""

import json
import os
import re
import shlex
import subprocess

import pytest

from memsync.automate import update
from memsync.cli.setup.changing import picked
from memsync.commands.setup import next_device
from memsync.commands.setup.next_device import install_command
from memsync.errors import UsageError
from memsync.fast.snapshot import known_paths
from memsync.home import Home
from memsync.system.environment import Environment
from tests.terminal import converse
from tests.world import PROGRAM

CARRY, GO, CHANGE = ("trusted devices?", ""), ("Go ahead?", ""), ("Go ahead?", "c")
PICK = "Pick, or Enter"


def setup(device, *answers, more=(), agents="claude-code,codex"):
    """A question that has no answer here would leave it waiting, and so fail."""
    arguments = ["setup", device.world.remote, "--name", device.name, "--providers", agents, *more]
    code, shown = converse(device, arguments, answers, {"COLUMNS": "80"})
    assert code == 0, shown
    return shown


def flat(shown):
    return " ".join(shown.split())


def skills(device, folder):
    return sorted(set(os.listdir(device.path(folder))) - {"memsync"})


def test_the_plan_has_counts_and_a_pick_holds_until_it_is_undone(world):
    (a,) = world.devices("a")
    for name in ("git-log", "git-pr", "deploy", "lint"):
        a.skill(name)
    a.write(".agents/skills/own/SKILL.md", "---\nname: own\ndescription: Own.\n---\nOwn\n")
    picks = [("Change which?", "codex"), (PICK, "nope"), (PICK, "git-* 4")]
    shown = flat(setup(a, CARRY, CHANGE, *picks, GO))
    assert "Codex gets 4 skills (has 1) from Claude Code" in shown and "`nope` is not in the list" in shown
    assert "Codex gets 3 skills (has 1) from Claude Code" in shown
    a.sync()
    assert skills(a, ".agents/skills") == ["git-log", "git-pr", "lint", "own"]
    assert "skill/deploy  all but codex" in a.run("keep")
    a.run("keep", "deploy", "--undo")
    assert "deploy" in skills(a, ".agents/skills")


def test_a_second_copy_in_a_shared_folder_is_no_news_for_an_agent(world):
    (a,) = world.devices("a")
    a.skill("deploy")
    assert "OpenCode has 1 skill; gets nothing new Sends" in flat(
        a.setup(providers="claude-code,codex,opencode")
    )


def test_a_command_can_be_kept_from_an_agent(world):
    (a,) = world.devices("a")
    for name in ("one", "two"):
        a.write(f".claude/commands/{name}.md", f"Do {name}.\n")
    setup(
        a, CARRY, CHANGE, ("Change which?", "gemini-cli"), (PICK, "-one"), GO, agents="claude-code,gemini-cli"
    )
    a.sync()
    assert os.listdir(a.path(".gemini/commands")) == ["two.toml"]


def test_declining_another_devices_skill_changes_nothing_there(world):
    a, b = world.devices("ab")
    folder = a.skill("deploy")
    a.skill("lint")
    a.setup(providers="claude-code,codex")
    setup(b, CARRY, CHANGE, ("Change which?", "claude-code"), (PICK, "lint"), GO, agents="claude-code")
    a.run("devices", "trust", b.id)
    a.append(f"{folder}/SKILL.md", "More.\n")
    a.sync()
    b.sync()
    assert skills(b, ".claude/skills") == ["lint"] and "More." in a.read(".agents/skills/deploy/SKILL.md")
    b.run("keep", "deploy", "--undo")
    assert "More." in b.read(".claude/skills/deploy/SKILL.md")


def test_a_pick_on_a_later_device_takes_nothing_from_an_agent_elsewhere(world):
    a, b = world.devices("ab")
    folder = a.skill("deploy")
    a.skill("lint")
    a.write(".claude/commands/one.md", "Do it.\n")
    a.write(".codex/config.toml", '[mcp_servers.db]\ncommand = "db"\n')
    a.setup(providers="claude-code,codex")
    before = a.files()
    picks = [(PICK, each) for each in ("-lint", "none", "none", "-deploy", "none", "")]
    setup(b, CARRY, CHANGE, ("Change which?", "claude-code codex"), *picks, GO)
    a.run("devices", "trust", b.id)
    a.sync()
    assert a.files() == before
    a.append(f"{folder}/SKILL.md", "More.\n")
    world.sync()
    assert "More." in a.read(".agents/skills/deploy/SKILL.md")
    assert skills(b, ".claude/skills") == ["deploy"] and skills(b, ".agents/skills") == ["lint"]
    assert not b.has(".claude/commands/one.md") and not b.has(".claude.json")
    assert "mcp_servers.db" in b.read(".codex/config.toml")
    assert "skill/deploy  not for codex on this device" in b.run("keep")
    for item in ("deploy", "command/one.md"):
        b.run("keep", item, "--undo")
    assert "More." in b.read(".agents/skills/deploy/SKILL.md") and b.has(".claude/commands/one.md")


def test_a_wrong_key_is_asked_for_again_and_one_in_quotes_will_do(world):
    a, b = world.devices("ab")
    a.skill("deploy")
    a.setup("--encrypt")
    key = a.run("key", "show").strip()
    typed = ("hello", "memsync-key-" + "a" * 52, f'MEMSYNC_KEY="{key[:30]} {key[30:].upper()}"')
    shown = flat(setup(b, *(("Recovery key (", each) for each in typed), CARRY, GO))
    assert "not a recovery key" in shown and "not this repository's recovery key" in shown
    assert b.has(".claude/skills/deploy")


def test_stopping_leaves_no_trace_even_after_changes(world):
    (a,) = world.devices("a")
    a.skill("deploy")
    before = sorted(a.home.rglob("*"))
    stop = ("Go ahead?", "no")
    setup(a, CARRY, CHANGE, ("Change which?", "codex encryption"), (PICK, "none"), stop)
    code, shown = converse(a, ["setup"], [("Go ahead?", "what"), stop])
    assert code == 0 and "gh repo create memory --private" in shown
    assert sorted(a.home.rglob("*")) == before and world.commits() == 0


def test_agents_projects_hooks_settings_and_encryption_can_be_changed(world):
    (a,) = world.devices("a")
    a.skill("deploy")
    a.write(f"{a.project()}/MEMORY.md", "- confidential\n")
    a.write(".claude/settings.json", settings := '{"model": "quince"}')
    what = ("Change which?", "agents projects hooks settings encryption")
    shown = setup(a, CARRY, CHANGE, what, (PICK, "-codex"), (PICK, "api"), GO)
    assert "that leave this device: git.example.invalid/team/api (1 item)" in flat(shown)
    assert "that stay on this device: git.example.invalid/team/api" in flat(shown)
    assert shown.count(a.run("key", "show").strip()) == 1
    assert a.read(".claude/settings.json") == settings and not a.has(".agents")
    (b,) = world.devices("b")
    b.project()
    b.setup(env={"MEMSYNC_KEY": a.run("key", "show").strip()})
    assert b.has(".claude/skills/deploy") and not b.has(".claude/settings.json")
    assert "confidential" not in str(b.files())


def test_a_change_that_is_refused_leaves_the_plan_as_it_was(world):
    a, b = world.devices("ab")
    a.setup()
    shown = setup(b, CARRY, CHANGE, ("Change which?", "encryption"), GO)
    assert "That cannot be changed" in shown and "not encrypted" in b.run("key", "show", code=1)


def test_a_project_that_turns_up_while_the_plan_is_shown_is_shown_before_it_leaves(world):
    (a,) = world.devices("a")

    def start_a_project():
        a.write(f"{a.project()}/MEMORY.md", "- confidential\n")
        return "y"

    shown = setup(a, CARRY, ("Go ahead?", start_a_project), ("Go ahead?", "n"))
    assert "team/api" in shown and world.commits() == 0
    a.run(code=3)


def test_a_second_device_asks_three_things_and_leaves_the_rest_in_one_line(world):
    a, b = world.devices("ab")
    allowed = [f"Bash({each} *)" for each in ("node", "python", "python3", "npx", "bash", "sh")]
    a.write(".claude/settings.json", json.dumps({"model": "opus", "permissions": {"allow": allowed}}))
    b.write(".claude/settings.json", '{"model": "haiku"}')
    for device in (a, b):
        device.skill("deploy", f"From {device.name}\n")
        device.write(".claude/CLAUDE.md", f"- {device.name}\n")
    a.write("bin/tool", "echo\n")
    a.setup("--encrypt")
    a.run("add", a.path("bin/tool"))
    key = a.run("key", "show").strip()
    shown = setup(b, ("Recovery key", key), CARRY, GO, agents="claude-code")
    assert key not in shown and len(shown.splitlines()) <= 24
    assert "9 things (6 that would let an agent do more, 2 with two versions, 1 added on" in flat(shown)
    assert "Bash" not in b.read(".claude/settings.json") and not b.has("bin/tool")
    assert converse(b, ["resolve"], [("Which?", "skip")] * 9)[0] == 0


@pytest.mark.parametrize("is_switched_on", [False, True])
def test_an_installer_runs_only_if_the_plan_says_so(world, is_switched_on):
    a, b = world.devices("ab")
    note = {"type": "git", "source": "https://git.example.invalid/x.git"}
    a.write(".gemini/extensions/good/.gemini-extension-install.json", json.dumps(note))
    a.setup(providers="gemini-cli")
    b.write("bin/gemini", '#!/bin/sh\necho >> "$HOME/ran"\n', 0o755)
    b.environment["PATH"] = f"{b.path('bin')}{os.pathsep}{os.environ['PATH']}"
    change = [CHANGE, ("Change which?", "plugins")] * is_switched_on
    shown = flat(setup(b, CARRY, *change, GO, agents="gemini-cli"))
    assert b.has("ran") == ("installer for good" in shown) == is_switched_on
    assert ("memsync plugins install" in shown) != is_switched_on


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ("", "b"),
        ("1, 3", "a c-d"),
        ("2-3", "b c-d"),
        ("all -b", "a c-d"),
        ("-b", ""),
        ("none", ""),
        ("c-*", "c-d"),
    ],
)
def test_picking(answer, found):
    assert picked(answer, ["a", "b", "c-d"], ["b"]) == found.split()


@pytest.mark.parametrize("answer", ["0", "4", "3-1", "-", "x"])
def test_picking_what_is_not_there(answer):
    with pytest.raises(UsageError):
        picked(answer, ["a", "b", "c-d"], [])


@pytest.mark.posix
def test_the_line_for_the_next_device_joins_a_space_in_a_real_shell(world):
    a, b = world.devices("ab")
    a.run("setup", "--yes", "--providers", "claude-code")
    assert "private repository" in a.run("devices", "add", code=1)
    (remote := world.root / "it's $HOME; work").mkdir()
    a.run(
        "setup", remote, "--yes", "--encrypt", "--space", "work", "--projects", "git.example.invalid/team/*"
    )
    a.write(f"{a.project()}/MEMORY.md", "- from a\n")
    a.run("sync", "--space", "work", cwd="code/api")
    key = a.run("key", "show", "--space", "work").strip()
    (line,) = a.run("devices", "add", "--space", "work").splitlines()
    assert key not in line
    notes = b.project()
    joining = re.sub(r"^(.* && )?memsync", shlex.quote(PROGRAM), line) + " --yes --providers claude-code"
    subprocess.run(["sh", "-c", joining], env=b.environment | {"MEMSYNC_KEY": key}, cwd=b.home, check=True)
    assert b.read(f"{notes}/MEMORY.md") == "- from a\n"


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ("git@git.example.invalid:me/memsync.git", "git+ssh://git@git.example.invalid/me/memsync.git"),
        ("https://me:pass@git.example.invalid/me/memsync", "git+https://git.example.invalid/me/memsync"),
        ("/srv/memsync.git", ""),
    ],
)
def test_a_clone_is_installed_elsewhere_from_its_origin(world, monkeypatch, origin, source):
    (a,) = world.devices("a")
    a.project("clone", origin)
    monkeypatch.setattr(update, "installed_by", lambda: ("pip", {"url": a.path("clone").as_uri()}))
    command = install_command(Environment.current())
    assert (update.show(command) if command else "") == (source and f"pipx install {source}")


def test_many_projects_are_counted_by_their_owners(world):
    (a,) = world.devices("a")
    for owner, name in [("me", "a"), *(("acme", each) for each in "bcde")]:
        a.write(f"{a.project(name, f'git@git.example.invalid:{owner}/{name}.git')}/MEMORY.md", "- fact\n")
    assert "leave this device: 4 of git.example.invalid/acme, 1 of git.example.invalid/me\n" in a.setup()


@pytest.mark.posix
def test_the_line_finds_what_it_has_installed_off_the_path(world, monkeypatch):
    a, b = world.devices("ab")
    a.skill("deploy")
    a.setup()
    link = ["ln", "-s", str(PROGRAM), str(b.path(".local/bin/memsync"))]
    monkeypatch.setattr(next_device, "install_command", lambda environment: link)
    environment = Environment(a.environment, str(a.home))
    line = next_device.prepare(Home.load(environment, known_paths(environment))).line
    b.path(".local/bin").mkdir(parents=True)
    bare = b.environment | {"PATH": os.defpath}
    subprocess.run(["sh", "-c", f"{line} --yes --providers claude-code"], env=bare, cwd=b.home, check=True)
    assert b.has(".claude/skills/deploy")
