"""What may leave is decided when it leaves."""

import contextlib
import json
import os
import shutil
import subprocess

import pytest

from memsync.model.content import split_lines
from memsync.model.outline import first_ids, outline
from memsync.sync import pipeline
from memsync.sync.options import Options
from tests.sync.test_stages import home_of

RULES, MIRROR = ".claude/CLAUDE.md", ".codex/AGENTS.md"
BEFORE = "# Rules\n\n- Be brief.\n"
LINE = "- The merger closes on Friday.\n"


@contextlib.contextmanager
def offline(world):
    away = world.remote.rename(world.root / "away")
    yield
    away.rename(world.remote)


def empty(world):
    shutil.rmtree(world.remote)
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", world.remote], check=True)


def pair(world, providers="claude-code", **options):
    a, b = world.devices("ab")
    a.write(RULES, BEFORE)
    for device in (a, b):
        device.project()
    for name in ("one", "two", "three"):
        a.write(f"{a.memory()}/{name}.md", f"# {name}\n\n- A fact.\n")
    a.setup(providers=providers)
    b.setup(**options)
    return a, b


def has_left(world):
    return b"merger" in world.everything()


@pytest.mark.parametrize(
    "new",
    [f"<private>{LINE[:-1]}</private>\n", "", "- It closes on Friday.\n"],
    ids=["private", "gone", "reworded"],
)
@pytest.mark.parametrize("synced", [True, False])
def test_a_line_that_is_taken_back_offline_never_leaves(world, new, synced):
    a, b = pair(world, "claude-code,codex")
    with offline(world):
        a.append(RULES, f"{LINE}- Test first.\n")
        a.sync(code=5)
        a.replace(RULES, LINE, new)
        if synced:
            a.sync(code=5)
    b.append(RULES, "- Ask.\n")
    b.sync()
    world.sync()
    assert not has_left(world)
    assert a.read(RULES) == a.read(MIRROR) == f"{BEFORE}{new}- Test first.\n- Ask.\n"
    assert b.read(RULES).endswith("- Test first.\n- Ask.\n")


def test_no_id_lets_a_guess_at_the_line_be_checked_and_an_untrusted_device_still_gets_through(world):
    a, b = pair(world, trusted=False)
    text = f"{BEFORE}\n## The merger\n\n- Tell nobody.\n"
    with offline(world):
        b.write(RULES, text)
        b.sync(code=5)
        first = b.json("log", "instructions/main")[0]["version"]
        b.replace(RULES, "The merger", "Plans")
    b.sync()
    a.sync()
    assert a.read(RULES) == b.read(RULES) == text.replace("The merger", "Plans")
    assert not a.pending()
    telling = {first, *first_ids(outline(split_lines(text)))} - {*first_ids(outline(split_lines(BEFORE)))}
    assert len(telling) == 5
    assert not [each for each in (*telling, "merger") if each.encode() in world.everything()]


def test_the_owner_can_restore_what_was_withdrawn_and_the_others_the_version_before(world):
    a, b = pair(world)
    script = f"{a.skill('deploy')}/run.sh"
    a.write(script, "echo one\n")
    world.sync()
    with offline(world):
        a.write(script, "echo merger\n")
        a.sync(code=5)
        a.write(script, "echo two\n")
    world.sync()
    assert not has_left(world) and b.read(script) == "echo two\n"
    assert len(b.json("log", "run.sh")) == 2
    b.remove(".local/state/memsync/backups")
    b.run("restore", b.path(script))
    assert b.read(script) == "echo one\n"
    a.run("restore", "--version", a.json("log", "run.sh")[1]["version"])
    assert a.read(script) == "echo merger\n"


def test_items_that_came_and_went_offline_leave_no_trace_until_they_are_restored(world):
    a, b = pair(world)
    a.skill("other")
    a.set_servers(other={"command": "other"})
    world.sync()
    note, commits = f"{a.memory()}/merger.md", world.commits()
    with offline(world):
        a.write(note, LINE)
        a.write(f"{a.skill('merger', LINE)}/chart.bin", b"\0merger")
        a.set_servers(merger={"command": "merger"})
        a.sync(code=5)
        a.remove(note)
        a.remove(".claude/skills/merger")
        a.set_servers(merger=None)
    world.sync()
    assert not has_left(world) and world.commits() == commits
    assert a.json("status")["unpublished"] == 0
    a.run("restore", "merger.md")
    b.sync()
    assert b.read(f"{b.memory()}/merger.md") == LINE


@pytest.mark.parametrize("other", ["nothing", "edits", "starts anew"])
def test_a_line_goes_with_its_deleted_file_whatever_another_device_does(world, other):
    a, b = pair(world)
    mine, theirs = (f"{device.memory()}/one.md" for device in (a, b))
    with offline(world):
        a.replace(mine, "- A fact.\n", LINE)
        a.sync(code=5)
        a.remove(mine)
        a.sync(code=5)
    if other == "edits":
        b.append(theirs, "- Another.\n")
        b.sync()
    world.sync()
    if other == "starts anew":
        b.write(theirs, "- New.\n")
        world.sync()
    assert not has_left(world)
    right = {"nothing": False, "edits": "# one\n\n- A fact.\n- Another.\n", "starts anew": "- New.\n"}[other]
    assert (a.has(mine) and a.read(mine)) == (b.has(theirs) and b.read(theirs)) == right
    if other == "nothing":
        a.run("restore", "one.md")
        assert a.read(mine) == f"# one\n\n{LINE}"


@pytest.mark.parametrize(
    "setting",
    [
        'exclude = ["CLAUDE.md"]',
        "[resources]\nmemory = false",
        "[providers]\nclaude-code = false\ncodex = true",
    ],
)
def test_a_file_that_no_longer_syncs_sends_nothing_until_it_does_again(world, setting):
    a, b = pair(world, "claude-code,codex")
    config = a.read(".config/memsync/config.toml")
    with offline(world):
        a.append(RULES, LINE)
        a.sync(code=5)
    if "providers" in setting:
        a.replace(".config/memsync/config.toml", "claude-code = true", "claude-code = false")
    else:
        a.configure(setting)
    a.skill("other", root=".agents/skills")
    world.sync()
    assert not has_left(world) and b.has(".claude/skills/other")
    assert len(a.pending()) == ("resources" not in setting)  # where a mirror still syncs
    a.write(".config/memsync/config.toml", config)
    world.sync()
    assert b.read(RULES) == BEFORE + LINE


@pytest.mark.parametrize("answer", ["approve", "reject", "delete the line"])
def test_a_mirror_does_not_send_the_lines_of_an_excluded_file_unasked(world, answer):
    a, b = pair(world, "claude-code,codex")
    with offline(world):
        a.append(RULES, LINE)
        a.sync(code=5)
    a.configure('exclude = ["CLAUDE.md"]')
    a.append(MIRROR, "- Test first.\n")
    a.sync()
    (pending,) = a.pending()
    assert not has_left(world)
    if answer == "delete the line":
        a.replace(MIRROR, LINE, "")
    else:
        a.run(answer, pending["id"])
    world.sync()
    assert b.read(RULES) == BEFORE + LINE * (answer == "approve") + "- Test first.\n" * (answer != "reject")
    assert a.read(MIRROR) == b.read(RULES)
    assert has_left(world) == (answer == "approve") and not a.pending()


def test_a_record_waits_while_its_file_may_have_taken_it_back(world):
    a, b = pair(world)
    with offline(world):
        a.append(RULES, LINE)
        a.write(f"{a.skill('merger', LINE)}/more.md", LINE)
        a.sync(code=5)
    a.write(RULES, BEFORE)
    a.remove(".claude/skills/merger")  # the last skill, so its delete is held
    a.run("sync", "--resources", "mcp")
    a.sync()
    a.run("approve", "--all")
    b.sync()
    assert not has_left(world) and b.read(RULES) == BEFORE


@pytest.mark.parametrize("how", ["local", "receive-only", "emptied", "rolled back"])
def test_history_carries_nothing_withdrawn_however_it_came_to_be_unpublished(world, how):
    a, b = world.devices("ab")
    notes = a.project()
    a.write(RULES, BEFORE)
    for name in ("one", "two", "three"):
        a.write(f"{notes}/{name}.md", "- A fact.\n")
    if how == "local":
        a.run("setup", "--yes", "--no-hooks", "--no-skill", "--providers", "claude-code")
    else:
        a.setup(*["--receive-only"] * (how == "receive-only"))
    first = how == "rolled back" and world.git("rev-parse", "main").decode().strip()
    for name in (RULES, f"{notes}/one.md"):
        a.append(name, LINE)
    a.write(f"{notes}/merger.md", LINE)
    a.set_servers(db={"command": "db", "args": ["merger"]})
    a.sync()
    a.replace(RULES, LINE, f"<private>{LINE[:-1]}</private>\n- Test first.\n")
    a.remove(f"{notes}/one.md")
    a.remove(f"{notes}/merger.md")
    a.set_servers(db={"command": "db"})
    a.sync()
    if first:
        world.git("update-ref", "refs/heads/main", first)
        world.git("gc", "--prune=now")
    elif how == "emptied":
        empty(world)
    a.setup("--publish")
    b.project()
    b.setup()
    assert not has_left(world)
    assert b.read(RULES).endswith("- Test first.\n") and b.servers()["db"]["command"] == "db"
    assert sorted(path.name for path in b.path(b.memory()).iterdir()) == ["three.md", "two.md"]


@pytest.mark.parametrize("behind", [1, 2])
def test_a_device_that_is_behind_hears_of_a_delete_when_the_remote_was_emptied(world, behind):
    a, b = pair(world)
    note = f"{a.memory()}/one.md"
    a.append(note, "- More.\n")
    a.sync()
    if behind == 1:
        b.sync()
    a.remove(note)
    a.sync()
    empty(world)
    world.sync()
    world.sync()
    (c,) = world.devices("c")
    c.project()
    c.setup()
    assert [each.has(f"{each.memory()}/one.md") for each in (a, b, c)] == [False] * 3
    assert c.has(f"{c.memory()}/two.md")


def test_a_delete_arrives_though_other_devices_have_filled_the_remote_again(world):
    a, *others = world.devices("abc")
    for device in (a, *others):
        device.project()
    for name in ("one", "two", "three"):
        a.write(f"{a.memory()}/{name}.md", f"# {name}\n\n- A fact.\n")
    for device in (a, *others):
        device.setup()
    # Folders are read in the order of their ids, so the one that has lost the edit is read last.
    carrier, editor = sorted(
        others, key=lambda each: json.loads(each.run("status", "--json"))["device"]["id"]
    )
    editor.append(f"{editor.memory()}/one.md", "- More.\n")
    for device in (editor, carrier, a):
        device.sync()
    a.append(f"{a.memory()}/one.md", "- Last.\n")
    a.sync()
    a.remove(f"{a.memory()}/one.md")
    a.sync()
    empty(world)
    for device in (carrier, editor, a, carrier, editor, a):
        device.sync()
    assert [each.has(f"{each.memory()}/one.md") for each in (a, *others)] == [False] * 3


@pytest.mark.parametrize("save", [shutil.copytree, os.rename], ids=["copied", "a later one is lost"])
def test_an_old_copy_of_the_state_does_not_send_what_was_withdrawn_since(world, save):
    a, b = pair(world)
    with offline(world):
        a.append(RULES, f"{LINE}- Test first.\n")
        a.sync(code=5)
    save(a.path(".local/state/memsync"), world.root / "copy")
    a.replace(RULES, LINE, "")
    a.sync()
    a.remove(".local/state/memsync")
    shutil.copytree(world.root / "copy", a.path(".local/state/memsync"))
    world.sync()
    assert not has_left(world)
    assert a.read(RULES) == b.read(RULES) == f"{BEFORE}- Test first.\n"


def test_an_old_copy_of_the_state_keeps_the_records_that_the_remote_has_lost(world):
    a, b = pair(world)
    with offline(world):
        b.append(RULES, f"{LINE}- Test first.\n")
        b.sync(code=5)
    shutil.copytree(b.path(".local/state/memsync"), world.root / "copy")
    b.replace(RULES, LINE, "")
    empty(world)
    a.remove(".local/state/memsync")
    for device in (a, b, a):
        device.sync()
    b.remove(".local/state/memsync")
    shutil.copytree(world.root / "copy", b.path(".local/state/memsync"))
    b.sync()
    a.append(RULES, "- Later.\n")
    world.sync()
    assert a.read(RULES) == b.read(RULES) == f"{BEFORE}- Test first.\n- Later.\n"


@pytest.mark.parametrize("url", ["git@git.example.invalid:employer/hush.git", ""])
@pytest.mark.parametrize("gone", ["before", "after"])
def test_a_project_that_is_kept_by_its_path_stays_when_its_checkout_is_gone(world, url, gone):
    (a,) = world.devices("a")
    a.write(f"{a.project('code/hush', url)}/plan.md", LINE)
    a.run("setup", "--yes", "--no-hooks", "--no-skill", "--providers", "claude-code")
    if gone == "before":
        a.remove("code/hush")
    assert "stay on this device" in a.setup("--exclude-project", a.path("code/hush"))
    if gone == "after":
        a.remove("code/hush")
    a.write(RULES, BEFORE)
    a.sync()
    assert b"Be brief" in world.everything()
    assert not has_left(world) and b"hush" not in world.everything()


@pytest.mark.parametrize(
    "pattern",
    [
        "employer/*",
        "employer/hush",
        "git@git.example.invalid:employer/*",
        "work/*",
        "./work/*",
        "Employer/*/",
    ],
)
def test_a_pattern_matches_as_people_write_it(world, pattern):
    (a,) = world.devices("a")
    a.write(f"{a.project('work/hush', 'git@git.example.invalid:employer/hush.git')}/plan.md", LINE)
    a.write(f"{a.project()}/plan.md", "- Ship it.\n")
    assert "matches no project" not in a.setup("--exclude-project", pattern)
    assert not has_left(world) and b"Ship it" in world.everything()


def test_a_pattern_for_projects_to_come_says_so_and_the_name_of_the_home_matches_none(world):
    (a,) = world.devices("a")
    a.write(f"{a.project()}/plan.md", "- Ship it.\n")
    assert "`a/*` matches no project on this device yet" in a.setup("--exclude-project", "a/*")
    assert b"Ship it" in world.everything()


MEMORY = """# Task Group: Shop
scope: the shop
applies_to: cwd={api}; reuse_rule=always

## Reusable knowledge

- Ship it.

# Task Group: The merger
scope: merger work
applies_to: cwd={cwd}; reuse_rule=never

## Task 1: merger

```sh
# merger
```

## Reusable knowledge

- The merger closes on Friday.

# Task Group: Habits

- Test first.
"""


@pytest.mark.parametrize(
    "cwd", ["{kept}", "{kept}/a folder", "{api} and cwd={kept}", "~/.codex/worktrees/4e/hush"]
)
@pytest.mark.parametrize("late", [False, True])
def test_codex_memories_leave_without_the_sections_of_a_kept_project(world, cwd, late):
    (a,) = world.devices("a")
    a.project()
    a.project("my work/hush", "git@git.example.invalid:employer/hush.git")
    folders = {"api": a.path("code/api"), "kept": a.path("my work/hush")}
    text = MEMORY.format(cwd=cwd.format(**folders), **folders).replace("\n", "\r\n" if late else "\n")
    a.write(".codex/memories/MEMORY.md", text)
    a.write(".codex/memories/memory_summary.md", "## User Profile\n\nWorks on a merger.\n")
    threads = "".join(
        f"## Thread `{n}`\ncwd: {folders[n]}\n\n### Task\n{n == 'kept' and 'merger'}\n" for n in folders
    )
    a.write(".codex/memories/raw_memories.md", f"# Raw Memories\n\n{threads}")
    if late:
        a.setup("--receive-only", providers="claude-code,codex")
    a.setup("--publish", "--exclude-project", "employer/*", providers="claude-code,codex")
    assert "memory_summary.md stays on this device" in a.told()
    remote = world.everything()
    assert not has_left(world) and b"hush" not in remote
    assert all(each in remote for each in (b"Ship it", b"Test first", b"Thread `api`"))
    assert a.read(".codex/memories/MEMORY.md") == text
    a.write(".codex/memories/MEMORY.md", "- Ask.\n")
    a.remove(".codex/memories/raw_memories.md")
    a.sync()
    assert not has_left(world)  # the summary may tell of a section that is gone
    a.write(".codex/memories/MEMORY.md", text)
    a.replace(".config/memsync/config.toml", json.dumps("employer/*"), "")
    a.sync()
    assert b"closes on Friday" in world.everything()


def test_a_file_that_its_skill_has_come_to_ignore_stays(world):
    a, b = pair(world)
    a.write(f"{a.skill('deploy')}/cache/x", LINE)
    a.run("pull")
    a.write(".claude/skills/deploy/.gitignore", "cache/\n")
    world.sync()
    a.append(RULES, "- Test first.\n")
    a.sync()
    assert not has_left(world) and b.has(".claude/skills/deploy/SKILL.md")


@pytest.mark.parametrize("pattern", ["~/code/hush", "employer/*"])
@pytest.mark.parametrize("seen", [True, False])
def test_a_kept_section_stays_when_its_worktree_is_gone(world, pattern, seen):
    (a,) = world.devices("a")
    a.project()
    a.project("code/hush", "git@git.example.invalid:employer/hush.git")
    a.commit("code/hush")
    tree = a.path("code/fix" if seen else "code/hush-fix")
    a.write(".codex/memories/MEMORY.md", MEMORY.format(api=a.path("code/api"), cwd=tree))
    if seen:
        a.git("code/hush", "worktree", "add", tree)
    a.setup("--exclude-project", pattern, providers="claude-code,codex")
    if seen:
        a.git("code/hush", "worktree", "remove", tree)
    a.append(".codex/memories/MEMORY.md", "- Ask.\n")
    a.sync()
    assert not has_left(world) and b"Ask." in world.everything()


@pytest.mark.parametrize("answer", ["approve", "reject"])
@pytest.mark.parametrize("what", ["notes", "skills", "checkout"])
def test_what_went_with_its_folder_before_it_left_waits_for_an_answer(world, what, answer):
    a, _ = pair(world)
    folder = {"notes": a.memory(), "skills": ".claude/skills", "checkout": "code/api"}[what]
    with offline(world):
        a.write(f"{a.skill('new', LINE)}/more.md" if what == "skills" else f"{folder}/CLAUDE.local.md", LINE)
        a.sync(code=5)
    a.remove(folder)
    a.sync()
    a.append(RULES, "- Ask.\n")
    a.sync()
    (pending,) = a.pending()
    assert not has_left(world)
    a.run(answer, pending["id"])
    a.sync()
    assert has_left(world) == (answer == "approve") and not a.pending()
    assert a.has(f"{a.memory()}/one.md")


def test_the_names_of_fields_and_topics_that_came_and_went_stay(world):
    a, b = pair(world)
    a.set_servers(db={"command": "db"})
    a.sync()
    with offline(world):
        a.set_servers(db={"command": "db", "env": {"merger_host": "localhost"}})
        a.write(RULES, f"---\nmerger: 1\n---\n{BEFORE}")
        a.run("save", "--type", "fact", "--topic", "merger", "Friday")
        a.sync(code=5)
    a.set_servers(db={"command": "db", "args": ["new"]})
    a.write(RULES, BEFORE)
    a.run("forget", "--topic", "merger", "--yes")
    world.sync()
    assert not has_left(world) and b.servers()["db"]["args"] == ["new"]
    a.run("save", "--type", "fact", "--topic", "merger", "Monday")
    world.sync()
    assert [each["text"] for each in b.json("read")] == ["Monday"] and b"Friday" not in world.everything()


def test_an_entry_of_a_kept_project_stays_though_the_state_was_lost_in_between(world):
    (a,) = world.devices("a")
    a.project("code/hush", "git@git.example.invalid:employer/hush.git")
    a.run("setup", "--name", "a", "--yes", "--no-hooks", "--no-skill", "--providers", "claude-code")
    a.run("save", "--type", "fact", "--topic", "plans", LINE[2:], cwd="code/hush")
    a.sync()
    a.remove(".local/state/memsync")
    a.sync()
    a.setup("--exclude-project", "employer/*")
    assert not has_left(world) and b"hush" not in world.everything()


@pytest.mark.parametrize("edited", [True, False])
def test_a_moved_checkout_sends_what_its_files_still_hold(world, edited):
    a, _ = pair(world)
    with offline(world):
        a.write("code/api/CLAUDE.local.md", LINE)
        a.sync(code=5)
    if edited:
        a.write("code/api/CLAUDE.local.md", "- Ask.\n")
    a.path("code/api").rename(a.path("code/moved"))
    a.sync(cwd="code/moved")
    assert has_left(world) != edited and len(a.pending()) == edited


def test_what_was_linked_does_not_leave_once_the_link_is_removed(world):
    a, _ = pair(world)
    a.skill("other")
    a.path(".claude/skills/work").symlink_to(a.path(a.skill("work", LINE, root="work")))
    a.run("pull")
    a.remove(".claude/skills/work")
    a.sync()
    a.append(RULES, "- Ask.\n")
    a.sync()
    assert not has_left(world) and b"Ask." in world.everything() and not a.pending()


def test_a_line_that_an_old_copy_took_back_waits_for_an_answer(world):
    a, b = pair(world)
    with offline(world):
        a.append(RULES, LINE)
        a.sync(code=5)
    os.utime(a.write(RULES, BEFORE), (1e9, 1e9))
    a.sync()
    a.run("reject", *(each["id"] for each in a.pending()))
    b.sync()
    assert not has_left(world) and a.read(RULES) == b.read(RULES) == BEFORE


@pytest.mark.parametrize("setting", ['exclude = ["CLAUDE.md"]', '[secrets]\npatterns = ["merger"]'])
def test_a_config_that_changes_while_a_sync_waits_for_the_remote_counts(world, monkeypatch, setting):
    (a,) = world.devices("a")
    a.write(RULES, BEFORE)
    a.setup()
    a.append(RULES, LINE)
    with pipeline.changing(home_of(a, monkeypatch), Options()):
        a.configure(setting)
    a.sync()
    assert not has_left(world)


def test_a_line_is_taken_back_though_another_device_has_gone_back_to_the_same_text(world):
    a, b = pair(world)
    with offline(world):
        a.append(RULES, LINE)
        a.sync(code=5)
    for text in (BEFORE + "- Test first.\n", BEFORE):
        b.write(RULES, text)
        b.sync()
    a.write(RULES, BEFORE)
    for device in (a, b):
        device.sync()
        assert device.read(RULES) == BEFORE
    assert not has_left(world)
