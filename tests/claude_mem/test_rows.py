"""Rows on their way between devices."""

import json

import pytest

from tests.world import fake_token

EVERYTHING = "title, subtitle, narrative, facts, type, prompt_number, project, created_at, created_at_epoch"


def test_rows_arrive_whole_and_are_never_published_again(world, pair):
    a, b = pair
    a.observe("Retry ✓", subtitle="s", narrative='one\n"two"', facts='["x","y"]', prompt_number=3)
    a.summarise("fix the retries")
    world.sync()
    commits = world.commits()
    world.sync()
    assert b.sql(f"SELECT {EVERYTHING} FROM observations") == a.sql(f"SELECT {EVERYTHING} FROM observations")
    assert b.requests() == ["fix the retries"]
    assert b.sql("SELECT content_session_id, status, user_prompt FROM sdk_sessions") == [
        ("s1", "completed", "")
    ]
    assert world.commits() == commits
    assert b.device.json("claude-mem", "status")["devices"] == {"a": {"observation": 1, "summary": 1}}
    assert "2 rows from a" in b.device.run("status")


@pytest.mark.parametrize("later", [False, True])
def test_rows_that_the_worker_would_skip_or_double_arrive_once(world, plugin, later):
    a, b = plugin("a"), plugin("b", later)
    a.summarise("first", "second", "third")
    a.observe(None, narrative="no title")
    for narrative in ("one", "two"):
        a.observe("twin", narrative=narrative, created_at_epoch=1_700_000_000_000)
    world.sync()
    b.device.run("claude-mem", "import", "--full")
    world.sync()
    for each in (a, b):
        assert each.requests() == ["first", "second", "third"]
        assert each.column("narrative") == ["no title", "one", "two"]
    assert len(set(b.column("memory_session_id", "session_summaries"))) == (1 if later else 3)


def test_sessions_with_other_ids_here_take_their_rows(world, pair):
    a, b = pair
    for session in ("renamed", "unnamed", "taken"):
        a.observe(session, session=session)
    b.observe("mine", session="renamed")
    b.observe("other", session="other")
    b.prompt("hello", session="unnamed")
    for session, memory_id in (("renamed", "new"), ("unnamed", None), ("other", "memory-taken")):
        b.sql(
            "UPDATE sdk_sessions SET memory_session_id = ? WHERE content_session_id = ?", memory_id, session
        )
    world.sync()
    assert a.titles() == b.titles() == ["mine", "other", "renamed", "taken", "unnamed"]


def test_what_is_not_this_devices_to_send_stays(world, pair):
    a, b = pair
    a.observe("plain")
    a.observe("customer-names", type="sensitive")
    a.observe("from-the-cloud", origin_device_id="other", origin_local_id="1")
    a.observe("from-a-file", metadata='{"source": "memory-file"}')
    a.prompt("a-raw-prompt")
    world.sync()
    assert b.titles() == ["plain"]
    for text in (b"customer-names", b"from-the-cloud", b"from-a-file", b"a-raw-prompt", b"first prompt"):
        assert text not in world.everything()
    a.device.configure("[claude_mem]\nprompts = true")
    world.sync()
    assert b.column("prompt_text", "user_prompts") == ["a-raw-prompt"]
    assert b.titles() == ["plain"]


def test_secrets_are_masked_and_the_original_stays_even_when_states_are_lost(world, pair):
    a, b = pair
    token, password = fake_token(), "x9" + fake_token()[-10:]
    facts = json.dumps([f"line\n{token}", "see <private>my diary", f'db_password = "{password}"'])
    a.observe(f"Use {password}", narrative="A <private>health</private> B", facts=facts)
    original = a.sql("SELECT * FROM observations")
    world.sync()
    ((narrative, arrived),) = b.sql("SELECT narrative, facts FROM observations")
    assert narrative.startswith("A <!-- kept:") and narrative.endswith(" B")
    assert json.loads(arrived)[0].startswith("line\n{{secret:")
    for each in (a, b):
        each.device.remove(".local/state/memsync")
    a.device.configure("[secrets]\npatterns = ['Use']")  # so that it would be masked differently now
    world.sync()
    assert a.sql("SELECT * FROM observations") == original
    assert len(b.titles()) == 1
    for text in (token, password, "diary", "health"):
        assert text.encode() not in world.everything()


def test_a_secret_is_masked_where_a_later_row_has_it_bare(world, plugin):
    a = plugin("a")
    password = "x9" + fake_token()[-10:]
    a.observe("Set up", narrative=f'db_password = "{password}"')
    a.device.sync()
    a.summarise(f"Use {password} there")
    assert a.device.json("sync")["published"] == 1
    assert password.encode() not in world.everything()


def test_sessions_whose_ids_look_random_stay_apart_and_raise_no_alarm(pair):
    a, b = pair
    for title in "12":
        a.observe(title, session="ses_4f2Kx9LmQp7ZrT3vWb8NcY1dH" + title)
    assert "Masked" not in a.device.sync()
    b.device.sync()
    assert len(set(b.column("memory_session_id"))) == 2


def test_devices_that_hold_the_same_rows_already_double_nothing(world, pair):
    a, b = pair
    token = fake_token()
    for each in (a, b):
        each.observe("shared", narrative=f"blue {token}", created_at_epoch=1_700_000_000_000)
        each.observe("plain", created_at_epoch=1_700_000_001_000)
    b.device.configure("[secrets]\npatterns = ['blue']")
    for each in (a, b):
        each.device.run("pull")
    world.sync()
    assert a.titles() == b.titles() == ["plain", "shared"]
    assert a.device.pending() == []
    a.delete("shared")
    world.sync()
    assert b.titles() == ["plain"]


@pytest.mark.parametrize("later", [False, True])
def test_a_bad_row_does_not_block_the_rest(world, plugin, later):
    a, b = plugin("a"), plugin("b", later)

    def refuse(row):
        if row["title"] == "3":
            raise ValueError("a bad apple")
        return row

    b.tidy = refuse
    a.observe(*"1234567")
    a.device.sync()
    assert "did not take 1 change" in b.device.sync()
    assert b.titles() == list("124567")
    assert "a bad apple" in b.device.run("claude-mem", "import", "--full", code=1)
    b.tidy = dict
    b.device.run("claude-mem", "import", "--full")
    assert b.titles() == list("1234567")


def test_a_row_that_the_worker_tidies_up_or_changes_later_is_still_that_row(world, pair):
    a, b = pair
    b.tidy = lambda row: row | {"title": row["title"].strip()}
    a.observe(" spaced ", concepts='["gotcha: odd"]')
    world.sync()
    a.sql("UPDATE observations SET concepts = ?", '["gotcha"]')
    for each in pair:
        each.device.run("claude-mem", "import", "--full")
    world.sync()
    assert (a.titles(), b.titles()) == ([" spaced "], ["spaced"])


def test_imports_stay_under_the_workers_limit_and_a_huge_row_stays(world, pair):
    a, b = pair
    a.observe(*"12345678", narrative="word " * 160_000)
    a.observe("huge", narrative="word " * 300_000)
    assert "observation 9 stays on this device" in a.device.sync()
    b.device.sync()
    assert b.titles() == list("12345678")
    assert b.calls.count("POST /api/import") == 2


def test_with_the_worker_down_everything_else_syncs_and_rows_wait(world, pair):
    a, b = pair
    b.stop()
    a.observe("theirs")
    b.observe("mine")
    a.device.write(".claude/CLAUDE.md", "- a rule\n")
    a.device.sync()
    assert "is not running" in b.device.sync()
    assert "is not running" not in b.device.sync()
    a.device.sync()
    assert b.device.read(".claude/CLAUDE.md") == "- a rule\n"
    assert (a.titles(), b.titles()) == (["mine", "theirs"], ["mine"])
    assert b.device.json("claude-mem", "status")["waiting"] == 1
    b.start()
    b.device.sync()
    assert b.titles() == ["mine", "theirs"]


def test_another_databases_worker_gets_nothing(world, pair):
    a, b = pair
    a.observe("row")
    b.health["pid"] += 1
    a.device.sync()
    assert "uses another database" in b.device.sync()
    assert "POST /api/import" not in b.calls


def test_the_token_is_sent_and_a_proxy_is_not_used(world, pair):
    a, b = pair
    b.token = fake_token()
    a.observe("row")
    a.device.sync()
    assert "CLAUDE_MEM_LOCAL_API_TOKEN" in b.device.sync()
    b.device.write(".claude-mem/settings.json", json.dumps({"env": {"CLAUDE_MEM_LOCAL_API_TOKEN": b.token}}))
    a.calls.clear()
    b.device.sync(env={"http_proxy": f"http://127.0.0.1:{a.port}"})
    assert (b.titles(), a.calls) == (["row"], [])


def test_a_dry_run_push_and_filters_leave_the_database_alone(world, pair):
    a, b = pair
    a.observe("theirs")
    a.device.sync()
    b.observe("mine")
    files = b.device.files()
    changes = b.device.json("sync", "--dry-run")["changes"]
    assert sorted(change["direction"] for change in changes) == ["in", "out"]
    assert b.device.files() == files
    assert b.device.json("sync", "--resources", "skills")["published"] == 0
    assert b.device.json("push")["published"] == 1
    assert b.titles() == ["mine"]
    b.device.sync()
    assert b.titles() == ["mine", "theirs"]


def test_a_new_row_wakes_a_resting_device_and_so_does_a_new_installation(world, plugin):
    a, b = plugin("a"), plugin("b", join=False)
    b.remove_database()
    b.device.setup()
    world.sync()
    with a.db() as held_open:  # so that the row stays in the -wal file
        held_open.execute("SELECT * FROM observations").fetchall()
        a.device.sync()
        a.device.sync()
        a.observe("row")
        world.sync()
    b.reset()
    b.device.sync()
    assert b.titles() == ["row"]


def test_a_damaged_database_is_skipped_and_harms_nothing(world, pair):
    a, b = pair
    a.observe("row")
    world.sync()
    a.remove_database()
    a.path.write_bytes(b"not a database" * 500)
    output = a.device.sync()
    assert "claude-mem is skipped" in output and "state was damaged" not in output
    b.device.sync()
    assert b.titles() == ["row"]


def test_search_finds_rows_on_a_device_without_claude_mem(world, plugin):
    a, (plain,) = plugin("a"), world.devices("p")
    a.device.project()
    plain.project()
    a.observe("Kingfisher cache", facts='["evicts hourly"]')
    a.observe("Hush", narrative="evicts", type="sensitive")
    a.summarise("Tune what evicts")
    a.device.sync()
    plain.setup()

    def found():
        return sorted(each["topic"] for each in plain.json("search", "evicts", cwd="code/api"))

    assert found() == ["Kingfisher cache", "Tune what evicts"]
    (line,) = [each for each in plain.run("context", cwd="code/api").splitlines() if each.startswith("- ")]
    assert "Tune what evicts" in line and "Tune what evicts" in plain.run("read", line[2:].partition(":")[0])
    a.delete("Kingfisher cache")
    world.sync()
    assert found() == ["Tune what evicts"]


def test_a_worker_that_never_answers_holds_no_sync_up(world, pair):
    a, b = pair
    a.observe("row")
    a.device.sync()
    b.stop()
    b.reserved.listen()
    assert "did not answer" in b.device.sync()
