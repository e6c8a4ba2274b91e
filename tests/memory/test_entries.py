import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memsync.fast.queue import waiting
from memsync.home import Home
from memsync.memory import files, memctl, teaching
from memsync.store.backups import Backup, listed
from memsync.system.environment import Environment, Paths
from memsync.system.lock import Lock
from tests.memory.helpers import TOPICS, found, index_bytes, joined, journal, paths_of, save, texts
from tests.redact.cases import draw
from tests.world import fake_token

CODE = "Run it so:\n\n```sh\n## not a heading\nmake test\n```\n\n## Why\n\nIt is faster."


def test_an_entry_saved_on_one_device_is_found_on_another(world):
    a, b = joined(world)
    a.project()
    entry = save(a, CODE, "--agent", "codex", topic="Build Notes", cwd="code/api")
    assert found(a, "faster")  # before any sync
    world.sync()
    (row,) = b.json("read", "--topic", "Build Notes")
    assert row.pop("time").startswith(time.strftime("%Y-"))
    assert row == {
        "id": entry,
        "kind": "entry",
        "topic": "build-notes",
        "type": "lesson",
        "scope": "global",
        "agent": "codex",
        "device": "a",
        "project": "git.example.invalid/team/api",
        "text": CODE,
    }
    assert [row["id"] for row in b.json("search", "faster")] == [entry]
    commits = world.commits()
    world.sync()
    assert world.commits() == commits


def test_saves_on_two_devices_merge_into_whole_entries(world):
    a, b = joined(world)
    expected = []
    for turn in range(2):  # the topic is new to both, and then known to both
        for device in (a, b):
            expected.append(f"{CODE}\n\n---\n{device.name} {turn}")
            save(device, expected[-1])
        world.sync()
        assert texts(a) == texts(b) == expected
    assert a.read(f"{TOPICS}/notes.md") == b.read(f"{TOPICS}/notes.md")
    assert a.pending() == b.pending() == []


def test_both_devices_replace_the_same_entry(world):
    a, b = joined(world)
    old = save(a, "Use port 80\nsame line")
    world.sync()
    for device in (a, b):
        save(device, f"Use port {device.name}\nsame line")
        device.run("forget", old)
    world.sync()
    assert texts(a) == texts(b) == ["Use port a\nsame line", "Use port b\nsame line"]


def test_an_edited_entry_stays_whole_whatever_another_device_did_to_it(world):
    a, b = joined(world)
    names = ("forgotten", "moved", "edited", "retyped")
    save(a, "first")
    ids = {name: save(a, f"{name}\nold") for name in names}
    a.sync()
    b.sync()
    a.run("forget", ids["forgotten"])
    a.run("move", ids["moved"], "--to-topic", "other")
    a.run("edit", ids["edited"], "edited\nby a")
    a.run("edit", ids["retyped"], "--type", "fact")
    for name in names:
        b.run("edit", ids[name], f"{name}\nby b")
    world.sync()
    expected = ["first", "moved\nold", "edited\nby a", "retyped\nold", *(f"{name}\nby b" for name in names)]
    assert sorted(texts(a)) == sorted(texts(b)) == sorted(expected)


@pytest.mark.parametrize("command", [("forget", "--yes"), ("move", "--to-topic", "other")])
def test_emptying_a_topic_is_not_held_and_spares_a_concurrent_save(world, command):
    a, b = joined(world)
    save(a, "\n".join(f"line {number}" for number in range(40)))
    world.sync()
    a.run(*command, "--topic", "notes")
    save(b, "meanwhile")
    assert a.pending() == []
    world.sync()
    assert texts(a, "--topic", "notes") == texts(b, "--topic", "notes") == ["meanwhile"]
    assert len(found(b, "line")) == (command[0] == "move")


def test_a_wipe_after_a_forget_is_still_held(world):
    a, b = joined(world)
    long = "\n".join(f"line {number}" for number in range(40))
    entry = save(a, long)
    world.sync()
    a.run("forget", entry)
    a.sync()
    save(a, long)
    world.sync()
    a.write(f"{TOPICS}/notes.md", "# notes\n")
    world.sync()
    assert [each["kind"] for each in a.pending()] == ["shrink"]
    assert texts(b) == [long]


def test_a_forgotten_entry_can_be_restored_even_if_it_never_synced(world):
    (a,) = joined(world, "a")
    a.run("forget", save(a, "precious"))
    assert texts(a) == []
    a.run("restore", "--at", "latest")
    assert texts(a) == ["precious"]


def test_edit_move_pin_and_filters(world):
    a, b = joined(world)
    first, second = save(a, "one"), save(a, "two", type="decision")
    a.run("edit", first[:6], "--type", "fact", "one, corrected")
    a.run("move", second, "--to-scope", "agent:codex", "--to-topic", "choices")
    a.run("pin", "notes")
    world.sync()
    listed = [(row["topic"], row["scope"], row["types"], row["pinned"]) for row in b.json("list")]
    assert listed == [("choices", "agent:codex", ["decision"], False), ("notes", "global", ["fact"], True)]
    assert texts(b, "--type", "fact") == texts(b, "--scope", "global") == ["one, corrected"]
    assert texts(b, "--since", "1h", "--reverse") == ["two", "one, corrected"]
    assert texts(b, "--before", "1h") == []
    assert texts(b, second) == texts(b, "--limit", 1) == ["two"]
    header, line = b.run("read", "--topic", "choices", "--format", "tsv").splitlines()
    row = dict(zip(header.split("\t"), line.split("\t"), strict=True))
    assert (row["ID"], row["TEXT"]) == (second, "two")
    b.run("pin", "notes", "--off")
    assert not any(row["pinned"] for row in b.json("list"))


def test_a_file_written_by_hand_keeps_its_style(world):
    a, b = joined(world)
    a.write(f"{TOPICS}/notes.md", "\ufeff# notes\r\n\r\nA loose line\r\n\r\n## My heading\r\nby hand")
    save(a, "by command")
    world.sync()
    assert sorted(texts(b)) == ["A loose line", "My heading\nby hand", "by command"]
    b.run("forget", b.json("search", "heading")[0]["id"])
    world.sync()
    assert sorted(texts(a)) == ["A loose line", "by command"]
    saved = a.read(f"{TOPICS}/notes.md")
    assert saved.startswith("\ufeff# notes\r\n") and saved.count("\n") == saved.count("\r\n")


def test_a_long_topic_goes_on_in_further_files(world):
    a, b = joined(world)
    for number in range(4):
        save(a, f"entry{number} " + "word " * 12_000)
    world.sync()
    assert sorted(os.listdir(b.path(TOPICS))) == ["notes.2.md", "notes.md"]
    assert b.path(f"{TOPICS}/notes.md").stat().st_size < 2 * files.PART_BYTES
    assert [(row["topic"], row["entries"]) for row in b.json("list")] == [("notes", 4)]


def test_secrets_and_private_text_stay_in_their_file(world):
    a, b = joined(world)
    token = fake_token()
    first = save(a, f"The deploy token is {token}")
    second = save(a, "Ask <private>my therapist")
    save(a, "public afterwards")
    a.run("move", first, "--to-topic", "deploy")
    shown = a.run("read") + a.run("context") + a.run("search", "deploy")
    world.sync()
    for hidden in (token, "therapist"):
        assert hidden not in shown
        assert hidden.encode() not in world.everything() + index_bytes(a)
    assert token in a.read(f"{TOPICS}/deploy.md")
    assert found(b, "afterwards") == ["public afterwards"]
    for entry in (first, second):
        assert "move it there" in b.run("move", entry, "--to-topic", "other", code=1)


@pytest.mark.parametrize(
    "span",
    ['<private why="x">therapist</private>', "<!-- memsync: local -->therapist<!-- /memsync: local -->"],
)
def test_every_spelling_of_a_private_span_is_hidden_or_refused(world, span):
    (a,) = joined(world, "a")
    a.project()
    save(a, f"Ask {span} today")
    assert texts(a) == ["Ask [private] today"]
    a.run("save", "--type", "fact", "--topic", "t", "--scope", "project", span, cwd="code/api", code=1)
    journal(a, span, "start", code=64)


def test_a_name_that_is_nothing_but_a_token_is_refused(world):
    (a,) = joined(world, "a")
    assert "cannot hold a secret" in a.run("save", "--topic", draw("<a32>", 1), "text", code=64)


def test_a_private_span_left_open_by_hand_hides_no_later_save(world):
    a, b = joined(world)
    first = save(a, "first")
    save(a, "my therapist")
    a.replace(f"{TOPICS}/notes.md", "first", "first <private>")
    save(a, "later")
    assert "private span" in a.run("forget", first, code=1)
    world.sync()
    assert texts(a) == ["first [private]", "later"]
    assert found(b, "later") and b"therapist" not in world.everything()


def test_nothing_of_a_project_that_is_kept_local_leaves(world):
    (a,) = joined(world, "a")
    a.project("code/hush", "git@git.example.invalid:corp/hush.git")
    a.configure('[projects]\nkeep_local = ["git.example.invalid/corp"]')
    save(a, "hush internals", cwd="code/hush")
    save(a, "a general lesson", "--scope", "global", cwd="code/hush")
    journal(a, "hush-launch", "start", cwd="code/hush")
    a.sync()
    assert b"a general lesson" in world.everything()
    assert b"hush" not in world.everything()
    assert texts(a, cwd="code/hush") == ["hush internals", "a general lesson"]


def test_an_entry_that_has_not_left_moves_to_its_project_once_that_is_kept_local(world):
    a, b = joined(world)
    a.project()
    a.project("code/hush", "git@git.example.invalid:corp/hush.git")
    save(a, "recorded", cwd="code/hush")
    save(a, "elsewhere", cwd="code/api")
    a.run("pull")
    save(a, "not recorded", cwd="code/hush")
    a.configure('[projects]\nkeep_local = ["~/code/hush"]')
    a.sync()
    save(a, "later")
    a.sync()
    b.sync()
    assert b"hush" not in world.everything() and b"recorded" not in world.everything()
    assert [(row["text"], row["project"]) for row in b.json("read")] == [
        ("elsewhere", "git.example.invalid/team/api"),
        ("later", ""),
    ]
    assert sorted(texts(a, cwd="code/hush")) == ["elsewhere", "later", "not recorded", "recorded"]
    assert a.read(f"{TOPICS}/notes.md") == b.read(f"{TOPICS}/notes.md")


def test_a_move_keeps_an_origin_but_shows_the_team_no_other_project(world):
    (a,) = joined(world, "a")
    a.project()
    a.project("code/side", "git@git.example.invalid:me/side.git")
    a.run("move", save(a, "one", cwd="code/side"), "--to-scope", "project", cwd="code/api")
    assert "me/side" not in a.read("code/api/.memsync/topics/notes.md")
    a.run("move", "--topic", "notes", "--to-scope", "global", cwd="code/api")
    assert [row["project"] for row in a.json("read")] == ["git.example.invalid/team/api"]


def test_the_project_scope_is_a_file_that_git_carries(world):
    (a,) = joined(world, "a")
    a.project()
    save(a, "We use tabs", "--scope", "project", cwd="code/api")
    arguments = ("save", "--type", "fact", "--topic", "notes", "--scope", "project")
    assert "project-local" in a.run(*arguments, f"token {fake_token()}", cwd="code/api", code=1)
    assert "in no project" in a.run(*arguments, "text", code=64)
    a.sync()
    assert a.git("code/api", "status", "--porcelain", "-uall") == "?? .memsync/topics/notes.md\n"
    assert b"We use tabs" not in world.everything()
    assert (texts(a, cwd="code/api"), texts(a)) == (["We use tabs"], [])


def test_links_in_a_checkout_are_not_followed(world):
    (a,) = joined(world, "a")
    a.project()
    diary = a.write("diary.md", "## Monday\nmy diary\n")
    a.path("code/api/.memsync/topics").mkdir(parents=True)
    a.path("code/api/.memsync/topics/notes.md").symlink_to(diary)
    save(a, "for the team", "--scope", "project", cwd="code/api")
    assert texts(a, cwd="code/api") == ["for the team"]
    assert a.read("diary.md") == "## Monday\nmy diary\n"


def test_bad_input_is_named_and_saves_nothing(world):
    (a,) = joined(world, "a")
    good = ("save", "--type", "fact", "--topic", "t")
    for arguments, stdin, message in [
        (("save", "--type", "idea", "--topic", "t", "x"), "", "a type is"),
        (("save", "--type", "fact", "--topic", "../t", "x"), "", "a topic is"),
        ((*good, "--scope", "agent:../x", "x"), "", "a scope is"),
        ((*good, "--scop", "project", "x"), "", "No such option"),
        ((*good, "use", "git", "push", "-q", "here"), "", "inside the text"),
        (("list", "--format", "tsv,json"), "", "--format takes"),
        (good, " \n", "no text"),
        (good, "x" * 70_000, "over the limit"),
        (("read", "--since", "soon"), "", "a time is"),
        (("forget",), "", "ids or --topic"),
    ]:
        assert message in a.run(*arguments, stdin=stdin, code=64)
    a.run(*good, "- a bullet with the letter h")
    assert texts(a, "--limit", 10**30) == ["- a bullet with the letter h"]


def test_a_topic_is_named_in_any_script_and_found_as_it_was_typed(world):
    (a,) = joined(world, "a")
    save(a, "a walrus", topic="हिन्दी Notes")
    assert found(a, "walrus", "--topic", "हिन्दी Notes") == ["a walrus"]


def test_saving_waits_for_no_sync_and_loses_nothing_to_other_saves(world, monkeypatch):
    (a,) = joined(world, "a")
    a.project()
    state = paths_of(a, monkeypatch).state
    database = sqlite3.connect(os.path.join(state, "state.db"))
    database.execute("BEGIN IMMEDIATE")
    with Lock(os.path.join(state, "lock")), ThreadPoolExecutor(6) as pool:
        journal(a, "task", "start", cwd="code/api")
        list(pool.map(lambda number: save(a, f"entry {number}", cwd="code/api"), range(12)))
        assert sorted(texts(a)) == sorted(f"entry {number}" for number in range(12))
    database.close()


@pytest.mark.installed
def test_a_save_is_published_in_the_background(world, monkeypatch):
    (a,) = joined(world, "a")
    save(a, "sent by itself", env={"MEMSYNC_BACKGROUND": ""})
    deadline = time.monotonic() + 60
    while waiting(paths_of(a, monkeypatch)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert b"sent by itself" in world.everything()


def test_a_memctl_store_is_imported_once(world, monkeypatch):
    a, b = joined(world)
    a.project()
    header = "## 2026-05-03T09:41 [type=lesson source=codex @ code/api]"
    for device in (a, b):
        device.write(".memctl/global/topics/tips.md", f"# tips\n\n\n{header}\nSame\n\n{header}\nSame\n")
    a.write(
        ".memctl/agents/claude/topics/aux.md", "## 2026-05-04T10:00 [type=user source=unknown @ -]\r\nHi\r\n"
    )
    a.write("code/api/.memctl/topics/team.md", f"{header}\nOurs\n")
    paths = paths_of(a, monkeypatch)
    home = Home.load(Environment.current(), paths)
    stores = [memctl.store_at(str(a.path(each))) for each in ("", ".memctl", "code")]
    assert stores == [str(a.path(".memctl"))] * 2 + [""]
    assert [memctl.import_store(home, str(a.home), dry) for dry in (True, False, False)] == [3, 3, 0]
    assert memctl.import_store(home, str(a.path("code/api/.memctl")), False) == 1
    assert texts(a, "--scope", "project", cwd="code/api") == ["Ours"]
    world.sync()
    rows = [(row["time"][:16], row["scope"], row["project"], row["text"]) for row in b.json("read")]
    same = ("2026-05-03T09:41", "global", "git.example.invalid/team/api", "Same")
    assert rows == [same, same, ("2026-05-04T10:00", "agent:claude", "", "Hi")]
    paths = paths_of(b, monkeypatch)
    assert memctl.import_store(Home.load(Environment.current(), paths), str(b.home), False) == 0


def test_the_teaching_block_goes_where_agents_read(tmp_path):
    agents = tmp_path.resolve() / "AGENTS.md"
    backup = Backup(Paths.find(), root=str(tmp_path / "backups"))
    assert teaching.add_block(str(tmp_path), backup) == [str(agents)]
    agents.write_bytes(b"# Ours\r\n")
    (tmp_path / "CLAUDE.md").write_text("@AGENTS.md\n")
    assert [teaching.add_block(str(tmp_path), backup) for _ in range(2)] == [[str(agents)], []]
    [saved] = listed(str(tmp_path / "backups"))
    assert (saved.path, Path(saved.copy).read_bytes()) == (str(agents), b"# Ours\r\n")
    assert agents.read_bytes().startswith(b"# Ours\r\n\r\n<!-- memsync:begin memory -->\r\n")


def test_a_closing_tag_hides_nothing_back_to_an_entry_that_mentions_the_opening_one(world):
    a, b = joined(world)
    said = ["Open it with `<private>`.", "between", "End it with </private>."]
    save(a, said[0])
    save(a, said[1])
    last = save(a, "last")
    assert "private span" in a.run("edit", last, said[2], code=1)
    save(a, said[2])
    world.sync()
    assert texts(a) == texts(b) == [*said[:2], "last", said[2]]
