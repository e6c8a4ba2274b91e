import json
import os
import subprocess
import time

import pytest

from tests.world import PROGRAM, THREE_AGENTS

pytestmark = pytest.mark.installed

INDEX = "# Index\n\n- one\n- two\n"


def with_notes(world, names, notes, providers="claude-code"):
    devices = world.devices(names)
    for device in devices:
        device.notes = device.project(f"{device.name}-code/api")
    for name, text in notes.items():
        devices[0].write(f"{devices[0].notes}/{name}", text)
    for device in devices:
        device.setup(providers=providers)
    return devices


def test_a_stale_device_with_a_fast_clock_publishes_nothing(world):
    a, b = with_notes(world, "ab", {"MEMORY.md": INDEX})
    a.replace(f"{a.notes}/MEMORY.md", "- one", "- uno")
    a.sync()
    tomorrow = time.time() + 86400
    os.utime(b.path(f"{b.notes}/MEMORY.md"), (tomorrow, tomorrow))
    commits = world.commits()
    output = b.sync()
    assert b.read(f"{b.notes}/MEMORY.md") == "# Index\n\n- uno\n- two\n"
    assert "In from a" in output
    assert world.commits() == commits


def test_two_devices_push_at_once(world):
    a, b = with_notes(world, "ab", {})
    a.set_servers(one={"command": "one"})
    b.set_servers(two={"command": "two"})
    racers = [subprocess.Popen([PROGRAM, "-q"], env=each.environment, cwd=each.home) for each in (a, b)]
    assert [racer.wait() for racer in racers] == [0, 0]
    a.run("pull")
    b.run("pull")
    assert a.servers() == b.servers() == {"one": {"command": "one"}, "two": {"command": "two"}}


def test_three_appends_end_in_one_order(world):
    devices = with_notes(world, "abc", {"MEMORY.md": INDEX})
    for device in devices:
        device.append(f"{device.notes}/MEMORY.md", f"- from {device.name}\n")
    for number in (2, 0, 1, 0, 2):
        devices[number].sync()
    (text,) = {device.read(f"{device.notes}/MEMORY.md") for device in devices}
    assert text.startswith(INDEX)
    assert sorted(text.removeprefix(INDEX).splitlines()) == ["- from a", "- from b", "- from c"]


def test_the_same_edit_twice_is_one_edit(world):
    a, b = with_notes(world, "ab", {"MEMORY.md": INDEX})
    for device in (a, b):
        device.append(f"{device.notes}/MEMORY.md", "- three\n")
        device.sync()
    commits = world.commits()
    world.sync()
    assert a.read(f"{a.notes}/MEMORY.md") == b.read(f"{b.notes}/MEMORY.md") == INDEX + "- three\n"
    assert world.commits() == commits
    assert a.pending() == []


def test_deletes_hold_against_old_copies(world):
    a, b, c = world.devices("abc")
    for device in (a, c):
        device.write(f"{device.project()}/MEMORY.md", INDEX)
        device.skill("old")
        device.skill("kept")
    b.project()
    a.setup()
    b.setup()
    a.remove(".claude/skills/old")
    a.replace(f"{a.memory()}/MEMORY.md", "- one\n", "")
    a.sync()
    c.setup()
    world.sync()
    for device in (a, b, c):
        assert os.listdir(device.path(".claude/skills")) == ["kept"]
        assert device.read(f"{device.memory()}/MEMORY.md") == "# Index\n\n- two\n"


def test_a_server_removed_from_one_agent_goes_everywhere(world):
    a, b = world.devices("ab")
    a.set_servers(one={"command": "one"}, two={"command": "two"})
    a.setup(providers=THREE_AGENTS)
    b.setup()
    a.replace(".codex/config.toml", '[mcp_servers.one]\ncommand = "one"\n', "")
    output = a.sync()
    b.sync()
    assert "- server one  [claude-code, gemini-cli]" in output
    assert list(a.servers()) == list(a.servers("gemini-cli")) == list(b.servers()) == ["two"]


def test_an_edit_survives_a_delete(world):
    a, b = with_notes(world, "ab", {"MEMORY.md": INDEX, "fact.md": "A fact.\n"})
    a.remove(f"{a.notes}/fact.md")
    a.sync()
    b.append(f"{b.notes}/fact.md", "More.\n")
    b.write(f"{b.notes}/new.md", "New.\n")
    assert "so it stays" in b.sync()
    assert "so it stays" in a.sync()
    assert a.read(f"{a.notes}/fact.md") == "A fact.\nMore.\n"
    assert a.read(f"{a.notes}/new.md") == "New.\n"


@pytest.mark.parametrize("edited", ["SKILL.md", "notes.md", "new.md"])
def test_a_skill_survives_whole_when_one_file_was_edited(world, edited):
    a, b = world.devices("ab")
    a.skill("other")
    skill = a.skill("deploy")
    a.write(f"{skill}/notes.md", "Notes.\n")
    a.write(f"{skill}/run.sh", "#!/bin/sh\n", 0o755)
    a.setup()
    b.setup()
    a.remove(skill)
    a.sync()
    with b.path(f"{skill}/{edited}").open("a") as file:
        file.write("An edit.\n")
    b.sync()
    a.sync()
    for device in (a, b):
        assert set(os.listdir(device.path(skill))) == {"SKILL.md", "notes.md", "run.sh", edited}
        assert device.read(f"{skill}/{edited}").endswith("An edit.\n")
        assert os.access(device.path(f"{skill}/run.sh"), os.X_OK)
    a.remove(skill)
    a.sync()
    b.sync()
    assert not b.has(skill)


def test_differing_instructions_stay_apart_until_joined(world):
    a, b = world.devices("ab")
    a.write(".claude/CLAUDE.md", "# Rules\n\n- for Claude\n")
    a.write(".codex/AGENTS.md", "# Rules\n\n- for Codex\n")
    assert "memsync resolve" in a.setup(providers=THREE_AGENTS)
    b.setup(providers=THREE_AGENTS)
    for device in (a, b):
        assert device.read(".claude/CLAUDE.md") == "# Rules\n\n- for Claude\n"
        assert device.read(".codex/AGENTS.md") == "# Rules\n\n- for Codex\n"
    a.run("sync", "--strategy", "fail", code=2)
    b.run("resolve", "--keep", "both")
    a.sync()
    names = (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md")
    (text,) = {device.read(name) for device in (a, b) for name in names}
    assert sorted(text.splitlines()) == ["", "# Rules", "- for Claude", "- for Codex"]
    assert a.pending() == []


def test_a_skill_of_the_same_name_clashes(world):
    a, b = world.devices("ab")
    a.skill("deploy", "Deploy with make.\n")
    b.skill("deploy", "Deploy with ansible.\n")
    a.setup()
    b.setup()
    a.sync()
    assert "make" in a.read(".claude/skills/deploy/SKILL.md")
    assert "ansible" in b.read(".claude/skills/deploy/SKILL.md")
    (clash,) = b.pending()
    (backup,) = b.json("restore", "--list")
    assert "ansible" in b.read(backup["copy"])
    b.run("resolve", clash["id"], "--keep", "mine")
    a.sync()
    assert a.read(".claude/skills/deploy/SKILL.md") == b.read(".claude/skills/deploy/SKILL.md")
    assert "make" not in a.read(".claude/skills/deploy/SKILL.md")


def test_bytes_are_stable_after_the_first_round(world):
    a, b = with_notes(world, "ab", {"MEMORY.md": INDEX}, THREE_AGENTS)
    a.write(".claude/CLAUDE.md", "# Rules\r\n\r\n- be brief")
    a.set_servers(
        web={
            "type": "http",
            "url": "https://mcp.example.invalid",
            "headers": {"Authorization": "Bearer ${T}"},
        }
    )
    b.skill("review", root=".agents/skills")
    b.write(
        ".gemini/settings.json",
        json.dumps({"mcpServers": {"t": {"command": "t", "timeout": 5000, "trust": True}}}),
    )
    world.sync()
    before = a.files(), b.files(), world.commits()
    for _ in range(10):
        assert a.sync() == b.sync() == "Up to date.\n"
    assert (a.files(), b.files(), world.commits()) == before
    assert a.has(".claude/skills/review/SKILL.md") and b.has(".codex/AGENTS.md")


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_mass_deletes_are_held(world, answer):
    long = "".join(f"- line {number}\n" for number in range(200))
    a, b = with_notes(world, "ab", {"long.md": long} | {f"{n}.md": f"Note {n}.\n" for n in range(29)})
    a.set_servers(one={"command": "one"}, two={"command": "two"})
    a.sync()
    a.set_servers(one=None, two=None)
    a.write(f"{a.notes}/long.md", "stub\n")
    for number in range(23):
        a.remove(f"{a.notes}/{number}.md")
    output = a.sync()
    assert output.count("memsync approve") == 3
    assert "23 of 30 notes" in output

    def holdings(device):
        return (
            len(device.servers()),
            len(os.listdir(device.path(device.notes))),
            device.read(f"{device.notes}/long.md"),
        )

    b.sync()
    assert holdings(b) == (2, 30, long)
    a.run(answer, "--all")
    b.sync()
    assert holdings(a) == holdings(b) == ((0, 7, "stub\n") if answer == "approve" else (2, 30, long))


def test_a_wiped_agent_folder_is_refilled(world):
    a, b = with_notes(world, "ab", {"MEMORY.md": INDEX, "fact.md": "A fact.\n"})
    a.write(".claude/CLAUDE.md", "- be brief\n")
    a.skill("deploy")
    world.sync()
    before = b.files()
    a.remove(".claude")
    a.write(f"{a.notes}/MEMORY.md", "# Index\n")  # the agent has started again already
    a.sync()
    b.sync()
    assert b.files() == before
    assert a.read(f"{a.notes}/MEMORY.md") == INDEX
    assert (
        a.has(f"{a.notes}/fact.md") and a.has(".claude/CLAUDE.md") and a.has(".claude/skills/deploy/SKILL.md")
    )


def test_git_clean_costs_the_other_device_nothing(world):
    a, b = with_notes(world, "ab", {})
    a.write("a-code/api/.git/info/exclude", ".claude/\n")
    a.write("a-code/api/CLAUDE.local.md", "- mine\n")
    a.skill("local", root="a-code/api/.claude/skills")
    world.sync()
    before = b.files()
    a.git("a-code/api", "clean", "-fdx")
    world.sync()
    assert b.files() == before
    assert b.has("b-code/api/CLAUDE.local.md") and b.has("b-code/api/.claude/skills/local/SKILL.md")
