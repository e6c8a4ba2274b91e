"""Deletes stick, wipes do not spread, and a refile loses nothing."""

import shutil

import pytest

from tests.world import fake_token


def test_a_delete_reaches_every_device_and_an_old_copy_does_not_undo_it(world, pair):
    a, b = pair
    token = fake_token()
    a.observe("one", "two")
    a.observe("three", narrative=token)
    a.summarise("only")
    world.sync()
    old = a.path.read_bytes()
    b.delete("three")
    b.sql("DELETE FROM session_summaries")
    world.sync()
    assert (a.titles(), a.requests()) == (["one", "two"], [])
    (backup,) = a.device.path(".local/state/memsync/backups").rglob("*claude-mem-rows.jsonl")
    assert token in backup.read_text()
    a.remove_database()
    a.path.write_bytes(old)
    world.sync()
    assert a.titles() == b.titles() == ["one", "two"]


def test_a_delete_and_a_new_row_between_two_syncs_are_both_seen(world, pair):
    a, b = pair
    a.observe("one", "two", "three")
    world.sync()
    a.delete("one")
    a.observe("four")
    world.sync()
    assert b.titles() == ["four", "three", "two"]


@pytest.mark.parametrize(("answer", "left"), [("approve", "5"), ("reject", "12345")])
def test_a_mass_delete_is_held(world, pair, answer, left):
    a, b = pair
    a.observe(*"12345")
    a.observe(*"abcdefgh", project="web", session="s2")
    world.sync()
    a.sql("DELETE FROM observations WHERE title < '5'")
    # However many rows come with it or after it, it stays a mass delete.
    for titles in ("ijkl", "mnop"):
        a.observe(*titles)
        a.device.sync()
    b.device.sync()
    assert (len(a.titles()), len(b.titles())) == (17, 21)
    (pending,) = a.device.pending()
    assert pending["summary"] == "4 of 5 rows of api vanished from claude-mem"
    a.device.run(answer, pending["id"])
    world.sync()
    assert a.titles() == b.titles() == [*left, *"abcdefghijklmnop"]
    a.sql("DELETE FROM observations WHERE title > 'm'")
    assert a.device.json("sync")["pending"] == []


@pytest.mark.parametrize("how", ["reset", "older copy"])
def test_a_reset_or_replaced_database_is_refilled(world, pair, how):
    a, b = pair
    a.observe("1", "2", "3")
    shutil.copy(a.path, world.root / "copy")
    a.observe("4")
    b.observe("5")
    world.sync()
    titles = list("12345")
    # No new row, too few to reach the highest id that was seen, and enough to pass it.
    for new in ("", "t", "uvwxyz"):
        a.reset()
        if how == "older copy":
            shutil.copy(world.root / "copy", a.path)
        a.observe(*new)
        titles += new
        assert "reset or replaced" in a.device.sync()
        b.device.sync()
        assert a.titles() == b.titles() == titles
    assert a.device.pending() == []


def test_refile_moves_every_row_on_every_device(world, pair):
    a, b = pair
    a.observe("one", None, "three")
    a.observe("hush", type="sensitive")
    a.summarise("first", "second")
    a.observe("stays", session="s10", project="docs")
    world.sync()
    assert b.device.json("claude-mem", "refile", "s1", "web")["refiled"] == 5
    world.sync()
    assert a.device.json("claude-mem", "refile", "memory-s1", "web")["refiled"] == 1
    assert a.device.json("claude-mem", "refile", "s1", "api")["refiled"] == 6
    world.sync()
    for each, observations in ((a, 4), (b, 3)):
        assert each.column("project") == ["api"] * observations + ["docs"]
        assert each.requests() == ["first", "second"]
        assert each.device.pending() == []
    assert b"hush" not in world.everything()


def test_refile_removes_nothing_until_it_has_seen_every_copy(world, plugin):
    a = plugin("a")
    a.observe("one")
    a.summarise("first", "second")

    def refuse(row):
        if row.get("request") == "second":
            raise ValueError("no room")
        return row

    a.tidy = refuse
    assert "none was removed" in a.device.run("claude-mem", "refile", "s1", "web", code=1)
    for table, ids in (("observations", [1]), ("session_summaries", [1, 2])):
        assert a.sql(f"SELECT id, project FROM {table}") == [(each, "api") for each in ids]
    a.tidy = dict
    a.device.run("claude-mem", "refile", "s1", "web")
    assert (a.titles(), a.requests()) == (["one"], ["first", "second"])
    assert a.column("project", "session_summaries") == ["web", "web"]
    assert "no rows of a session" in a.device.run("claude-mem", "refile", "s%", "web", code=64)


def test_a_refile_on_another_device_keeps_the_originals_secrets_and_its_prompts(world, pair):
    a, b = pair
    a.device.configure("[claude_mem]\nprompts = true")
    narrative = f"use {fake_token()} here"
    session = "ses_" + fake_token()[-26:]
    a.observe("one", narrative=narrative, session=session)
    a.prompt("hello", session=session)
    world.sync()
    (masked,) = b.column("content_session_id", "sdk_sessions")
    for project in ("web", "docs"):
        b.device.run("claude-mem", "refile", masked, project)
    a.tidy = lambda row: row | {"type": None}
    assert "did not take" in a.device.sync()
    assert a.sql("SELECT project, narrative FROM observations") == [("api", narrative)]
    a.tidy = dict
    a.device.run("claude-mem", "import", "--full")
    assert a.sql("SELECT project, narrative FROM observations") == [("docs", narrative)]
    assert a.column("prompt_text", "user_prompts") == ["hello"]
    assert narrative.encode() not in world.everything()


def test_what_is_purged_is_neither_deleted_here_nor_sent_again(world, pair):
    a, b = pair
    a.observe("unwanted-row")
    key = a.device.json("sync")["changes"][0]["key"]
    a.observe("the word is hazelnutty")
    world.sync()
    a.device.run("purge", key, "--yes")
    a.device.run("purge", "--secret", "--yes", stdin="hazelnutty\n")
    a.observe("hazelnutty again")
    a.device.configure("[secrets]\npatterns = ['-row']")  # so that it would get another name now
    a.device.run("claude-mem", "import", "--full")
    b.device.remove(".local/state/memsync")
    world.sync()
    b.device.run("claude-mem", "refile", "s1", "web")
    a.device.sync()
    assert a.titles() == ["hazelnutty again", "the word is hazelnutty", "unwanted-row"]
    assert len(b.titles()) == 3
    reachable = world.git("log", "--all", "--patch")
    assert b" again" in reachable
    assert b"unwanted" not in reachable and b"hazelnutty" not in reachable


def test_a_purge_leaves_no_copy_of_a_secret_in_memsyncs_folders(world, pair):
    a, b = pair

    def quote(row):
        raise ValueError(f"cannot store {row['title']}")

    b.tidy = quote
    a.observe("the word is hazelnutty")
    a.device.sync()
    b.device.sync()
    assert "hazelnutty" in b.device.run("claude-mem", "status")
    b.tidy = dict
    assert "hazelnutty" in a.device.run("search", "word", "--all")
    a.device.run("purge", "--secret", "--yes", stdin="hazelnutty\n")
    b.device.sync()
    (title,) = b.titles()
    assert title.startswith("the word is {{secret:")
    for each in pair:
        assert title in each.device.run("search", "word", "--all")
        files = (path for path in each.device.home.rglob("*") if path.is_file())
        ours = [path for path in files if "memsync" in path.relative_to(each.device.home).parts]
        assert ours and not [path for path in ours if b"hazelnutty" in path.read_bytes()]


def test_removed_rows_are_listed_and_restored_as_a_file(world, pair):
    a, b = pair
    a.observe("one", "two", "three")
    world.sync()
    b.delete("three")
    world.sync()
    assert "claude-mem-rows.jsonl" in a.device.run("restore", "--list")
    a.device.run("restore", "--at", "latest")
    assert '"title":"three"' in a.device.read(".claude-mem/claude-mem-rows.jsonl")
