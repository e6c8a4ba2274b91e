"""`undo` takes back a run, and the result holds on every device."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.world import THREE_AGENTS, fake_token

CLAUDE, CODEX, GEMINI = MAINS = ".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"
TEXT = "# Rules\n\n- Use tabs.\n- Write tests.\n- Be brief.\n"
TWO = "claude-code,codex"


def contents(device):
    return {path: data for path, (data, _) in device.files().items()}


def assert_holds(world):
    """No later sync changes a file, asks, or warns of more than a secret that was never there."""
    before = contents(world.members[-1])
    world.sync()
    assert contents(world.members[-1]) == before
    for device in world.members:
        status = device.json("status")
        assert not status["changes"] and not status["pending"]
        warnings = [note for note in status["notes"] if note["level"] in ("warning", "urgent")]
        assert all("secrets set" in note["command"] for note in warnings)


@pytest.fixture
def pair(world):
    a, b = world.devices("ab")
    a.write(CLAUDE, TEXT)
    a.setup()
    b.setup(providers=TWO)
    world.sync()
    return a, b


@pytest.fixture
def joined(world):
    b, a = world.devices("ba")
    texts = {path: f"# Mine\n\n- Only in {path}.\n" for path in MAINS}
    texts[CODEX] += f"<private>codex's own</private>\nTOKEN={fake_token()}\n"
    texts[CLAUDE] += "<private>claude's own</private>\n"
    texts[GEMINI] = texts[GEMINI].replace("\n", "\r\n")
    for path, text in texts.items():
        a.write(path, text)
    b.setup(providers=THREE_AGENTS)
    a.setup(providers=THREE_AGENTS)
    a.run("resolve", "--all", "--keep", "both")
    world.sync()
    assert all(f"Only in {path}" in b.read(CLAUDE) for path in MAINS)
    return a, b, texts


@pytest.mark.parametrize(
    "command",
    [("undo", "--yes"), ("restore", "--yes"), ("restore", "instructions"), ("restore", f"~/{CODEX}")],
)
def test_joined_instructions_get_their_own_texts_back_and_stay_apart(world, joined, command):
    a, b, texts = joined
    a.run(*command)
    assert {path: a.read(path) for path in MAINS} == texts
    assert_holds(world)
    assert CLAUDE in b.read(CLAUDE) and CODEX not in b.read(CLAUDE) and CLAUDE not in b.read(CODEX)
    assert "own" not in b.read(CODEX)


def test_a_join_can_be_undone_where_it_arrived_and_later_edits_are_kept(world, joined):
    a, b, texts = joined
    (arrival, *_) = b.json("undo", "--list")
    a.append(CLAUDE, "- Later.\n")
    world.sync()
    b.run("undo", arrival["id"], "--yes")
    world.sync()
    for path in MAINS:
        assert set(a.read(path).splitlines()) >= {*texts[path].splitlines(), "- Later."}
        assert a.read(path).count("Only in") == b.read(path).count("Only in") == 1


def test_nothing_changes_without_a_yes(world, pair):
    a, b = pair
    a.append(CLAUDE, "- New.\n")
    world.sync()
    before, commits = b.files(), world.commits()
    assert "--yes" in b.run("undo", code=64)
    shown = b.run("undo", "--dry-run")
    assert "-- New." in shown and "On all your devices" in shown and "made on a" in shown
    plan = b.json("undo", "--dry-run")
    assert [each["key"] for each in plan["effects"]] == ["global/instructions/main"] and not plan["undone"]
    assert (b.files(), world.commits()) == (before, commits)
    assert b.json("undo", "--yes")["undone"]
    assert_holds(world)
    assert a.read(CLAUDE) == b.read(CODEX) == TEXT
    b.run("restore", "instructions")
    assert b.read(CODEX) == TEXT + "- New.\n"


def test_each_undo_goes_one_run_further_back(world, pair):
    a, b = pair
    for old, new in (("tabs", "spaces"), ("spaces", "two spaces")):
        a.replace(CLAUDE, old, new)
        world.sync()
    b.run("undo", "--yes")
    assert b.read(CODEX) == TEXT.replace("tabs", "spaces")
    b.sync()
    b.run("undo", "--yes")
    assert_holds(world)
    assert a.read(CLAUDE) == TEXT


def test_later_edits_are_kept_and_an_overlap_is_told(world, pair):
    a, b = pair
    a.write(CLAUDE, TEXT.replace("tabs", "spaces").replace("brief", "kind"))
    world.sync()
    b.write(CODEX, b.read(CODEX).replace("Be kind", "Be very kind") + "- Later.\n")
    assert "a later edit changed the same place" in b.run("undo", "--yes")
    assert_holds(world)
    assert a.read(CLAUDE) == TEXT.replace("brief", "very kind") + "- Later.\n"


def test_an_edit_made_here_outlasts_the_arrival_that_it_was_merged_with(world, pair):
    a, b = pair
    a.replace(CLAUDE, "tabs", "spaces")
    a.sync()
    b.append(CLAUDE, "- Mine.\n")
    b.sync()
    b.run("undo", "--yes")
    assert b.read(CLAUDE) == b.read(CODEX) == TEXT + "- Mine.\n"


def test_new_copies_go_only_here_and_come_back_with_restore(world, pair):
    a, b = pair
    before = contents(b)
    for name in ("one", "two", "three", "four"):
        a.write(f"{a.skill(name)}/run.sh", "true\n", 0o755)
    a.write(".claude/rules/style.md", "Use type hints.\n")
    world.sync()
    assert "type hints" in b.read(CODEX)
    originals = a.files()
    assert "The originals stay" in b.run("undo", "--yes")
    assert contents(b) == before and not b.has(".claude/skills/one")
    assert_holds(world)
    assert a.files() == originals
    assert "Undone" in b.run("status") and "that was undone" in b.run("ls", "one")
    b.run("restore", "one")
    b.run("restore", "rule/style")
    assert b.has(".claude/skills/one/run.sh") and not b.has(".claude/skills/two")
    assert "type hints" in b.read(CODEX)


def test_a_folder_of_skills_with_no_main_file_keeps_its_original(world, pair):
    _, b = pair
    b.write(".claude/skills/_lib/shared.py", "pass\n")
    before = contents(b)
    b.sync()
    assert contents(b) != before
    b.run("undo", "--yes")
    assert contents(b) == before


def test_restoring_a_later_backup_leaves_instructions_joined(world):
    (a,) = world.devices("a")
    a.write(CLAUDE, TEXT)
    a.write(CODEX, "Codex's.\n")
    a.setup(providers=TWO)
    a.run("resolve", "--all", "--keep", "claude-code")
    a.append(CODEX, "- New.\n")
    a.sync()
    a.run("restore", "--yes")
    assert a.read(CLAUDE) == a.read(CODEX) == TEXT


def test_a_run_in_another_space_is_pointed_to(world, pair):
    _, b = pair
    b.run("setup", "--space", "work", "--projects", "*/work/*", "--yes", "--no-hooks", "--no-skill")
    b.project("work/api", "git@git.example.invalid:work/api.git")
    b.run("save", "--type", "project", "--topic", "db", "Port 5433", cwd="work/api")
    b.run("sync", cwd="work/api")
    assert "memsync undo --space work" in b.run("undo", "--dry-run")
    b.run("undo", "--yes", cwd="work/api")
    assert "5433" not in b.run("list", cwd="work/api") and b.read(CODEX) == TEXT


def test_a_new_copy_that_has_been_edited_stays(world, pair):
    a, b = pair
    skill = a.skill("one")
    world.sync()
    b.write(f"{skill}/notes.md", "Mine.\n")
    assert "it has been edited here" in b.run("undo", "--yes")
    assert b.has(f"{skill}/SKILL.md") and b.has(f"{skill}/notes.md")


def test_a_skill_goes_back_whole(world, pair):
    a, b = pair
    skill = a.skill("one")
    a.write(f"{skill}/old.sh", "true\n", 0o755)
    a.write(f"{skill}/logo.png", b"\x89PNG\0one")
    world.sync()
    before = contents(a)
    a.skill("one", "Another way.\n")
    a.remove(f"{skill}/old.sh")
    a.write(f"{skill}/new.sh", "false\n")
    a.write(f"{skill}/logo.png", b"\x89PNG\0two")
    world.sync()
    assert "deletes the original too, on a" in b.run("undo", "--yes")
    assert_holds(world)
    assert contents(a) == before
    a.skill("two")
    world.sync()
    a.remove(skill)
    world.sync()
    b.run("undo", "--yes")
    assert_holds(world)
    assert before.items() <= contents(a).items()


def test_only_our_entries_of_a_config_go_back(world):
    (a,) = world.devices("a")
    token = fake_token()
    github = {"command": "gh-mcp", "env": {"GITHUB_TOKEN": token}}
    a.set_servers(github=github, docs={"command": "docs", "args": ["1"]}, other={"command": "other"})
    a.setup(providers=TWO)
    a.set_servers(github=None, docs={"command": "docs", "args": ["2"]}, new={"command": "new"})
    a.sync()
    a.write(".codex/config.toml", f"# mine\n{a.read('.codex/config.toml')}\n[notice]\nseen = true\n")
    a.write(".claude.json", json.dumps(a.claude_json() | {"numStartups": 7}))
    assert token not in a.run("undo", "--yes")
    assert_holds(world)
    servers = a.servers("codex")
    assert servers.keys() == {"github", "docs", "other"} and servers["docs"]["args"] == ["1"]
    assert servers["github"]["env"] == a.servers()["github"]["env"] == github["env"]
    assert "new" in a.servers() and a.claude_json()["numStartups"] == 7
    assert "# mine" in a.read(".codex/config.toml") and "seen = true" in a.read(".codex/config.toml")


def test_a_first_sync_is_undone_on_that_device_alone(world):
    a, b = world.devices("ab")
    a.write(CLAUDE, TEXT)
    a.skill("theirs")
    a.write(f"{a.project()}/MEMORY.md", "- From a.\n")
    a.setup()
    originals = contents(a)
    b.write(CLAUDE, "# Rules\r\n\r\n- From b.\r\n<private>b's own</private>\r\n")
    b.write(f"{b.project()}/MEMORY.md", "- From b.\n")
    before = contents(b)
    b.setup(providers=TWO)
    assert "Use tabs" in b.read(CLAUDE) and b.has(CODEX)
    b.run("undo", "--yes")
    assert contents(b) == before
    assert_holds(world)
    assert contents(a) == originals
    b.run("restore", "instructions")
    world.sync()
    assert all("From b" in each.read(CLAUDE) and "Use tabs" in each.read(CLAUDE) for each in (a, b))
    assert "b's own" in b.read(CLAUDE)


@pytest.mark.parametrize("choice", ["mine", "theirs", "both"])
def test_two_skills_of_one_name_get_their_own_texts_back(world, choice):
    a, b = world.devices("ab")
    a.skill("deploy", "From a.\n")
    b.skill("deploy", "From b.\n")
    before = contents(a), contents(b)
    a.setup()
    b.setup()
    b.run("resolve", "--all", "--keep", choice)
    world.sync()
    b.run("undo", "--yes")
    assert_holds(world)
    assert (contents(a), contents(b)) == before


def test_a_link_stays_a_link(world, pair):
    a, b = pair
    b.write("dotfiles/CLAUDE.md", TEXT)
    b.remove(CLAUDE)
    b.path(CLAUDE).symlink_to(b.path("dotfiles/CLAUDE.md"))
    b.sync()
    a.append(CLAUDE, "- New.\n")
    world.sync()
    b.run("undo", "--yes")
    assert b.path(CLAUDE).is_symlink() and b.read("dotfiles/CLAUDE.md") == TEXT


def test_a_forgotten_entry_comes_back_and_a_saved_one_goes(world, pair):
    _, b = pair
    saved = b.json("save", "--type", "lesson", "--topic", "db", "Staging is on port 5433")
    b.sync()
    b.run("save", "--type", "lesson", "--topic", "db", "Backups run at noon")
    b.run("undo", "--yes")
    assert "noon" not in b.run("read", "db") and "5433" in b.run("read", "db")
    b.run("forget", saved["id"], "--yes")
    b.run("undo", "--yes")
    assert "5433" in b.run("read", "db")


def test_a_choice_is_undone_with_the_files_that_it_removed(world, pair):
    a, b = pair
    a.skill("one")
    world.sync()
    before = contents(b)
    b.run("keep", "one", "--agents", "claude-code")
    assert contents(b) != before
    b.run("undo", "--yes")
    assert contents(b) == before
    assert_holds(world)


def test_nothing_from_before_a_purge_is_undone(world, pair):
    a, b = pair
    a.write(".claude/rules/oops.md", "The vault word is swordfish.\n")
    world.sync()
    a.run("purge", "rule/oops", "--yes")
    b.sync()
    assert "nothing to undo" in b.run("undo", "--yes", code=1)


@pytest.mark.parametrize("joins", [True, False])
def test_entries_that_arrived_are_not_deleted_where_they_were_saved(world, joins):
    a, b = world.devices("ab")
    a.setup()
    if joins:  # with entries of its own in the same topic
        b.run("setup", "--providers", "claude-code", "--yes", "--no-hooks", "--no-skill")
        b.run("save", "--topic", "db", "Backups run at noon")
    else:
        b.setup()
    a.skill("deploy")
    a.run("save", "--topic", "db", "Staging is on port 5433")
    a.run("save", "--topic", "ci", "The runner has two cores")
    a.sync()
    b.setup() if joins else b.sync()
    assert "all your devices" not in b.run("undo", "--yes")
    world.sync()
    assert "5433" in a.run("read", "db") and "two cores" in a.run("read", "ci")


def test_undoing_a_save_leaves_the_entry_that_arrived_with_it(world, pair):
    a, b = pair
    a.run("save", "Staging is on port 5433")
    world.sync()
    a.run("save", "Backups run at noon")
    a.sync()
    b.run("save", "A mistake")
    b.sync()
    b.run("undo", "--yes")
    world.sync()
    assert "noon" in (told := a.run("read", "general")) and "mistake" not in told


def test_a_note_that_goes_only_here_keeps_its_line_in_the_index(world, pair):
    a, b = pair
    here, there = b.project(), a.project()
    a.write(f"{there}/MEMORY.md", "# Notes\n")
    world.sync()
    a.write(f"{there}/ci.md", "CI needs TZ=UTC.\n")
    a.append(f"{there}/MEMORY.md", "- [CI](ci.md)\n")
    world.sync()
    b.run("undo", "--yes")
    world.sync()
    assert not b.has(f"{here}/ci.md") and "ci.md" in a.read(f"{there}/MEMORY.md")


def test_the_latest_run_is_undone_after_the_clock_has_been_set_back(world, pair):
    a, b = pair
    a.append(CLAUDE, "- While the clock was ahead.\n")
    world.sync()
    with closing(sqlite3.connect(b.path(".local/state/memsync/state.db"))) as db, db:
        ahead = "printf('run %015d', substr(name, 5) + 86400000)"
        assert db.execute(f"UPDATE meta SET name = {ahead} WHERE name LIKE 'run %'").rowcount
    a.write(CLAUDE, a.read(CLAUDE).replace("tabs", "spaces"))
    world.sync()
    b.run("gc")
    b.run("undo", "--yes")
    assert b.read(CLAUDE) == TEXT + "- While the clock was ahead.\n"
