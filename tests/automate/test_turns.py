"""The hooks around each turn of an open session."""

import json
import subprocess

import pytest

from memsync.fast import news, turn
from memsync.fast.queue import SYNC, Request
from memsync.fast.snapshot import Snapshot
from memsync.system.environment import Environment
from memsync.system.lock import Lock
from memsync.system.stamps import wait_a_tick
from tests.automate.helpers import STATE, context, hook, make_stale, requests, settle, syncs
from tests.world import PROGRAM, fake_token

MAIN = ".claude/CLAUDE.md"


def rest(device, code=0):
    """Sync until the stamps are old enough to be trusted."""
    for _ in range(2):
        wait_a_tick()
        device.sync(code=code)


def asked(device, agent="claude-code", **more):
    """How many workers a turn starts."""
    with Lock(str(device.path(f"{STATE}/sync-worker.lock"))):
        for event in ("turn-start", "turn-end"):
            hook(device, event, agent, **more)
        left = requests(device)
        for path in left:
            path.unlink()
    return len(left)


def snapshot_of(device):
    return Snapshot.load(Environment({"HOME": str(device.home)} | device.environment, str(device.home)))


def age(device, seconds):
    snapshot = snapshot_of(device)
    snapshot.synced_at -= seconds
    snapshot.tried_at, snapshot.fetched = max(snapshot.tried_at - seconds, 0), False
    snapshot.save()


def told(device, agent="claude-code", **more):
    return context(hook(device, "turn-start", agent, **more))


def test_a_turn_publishes_its_edit_and_the_next_asks_for_nothing(a, world):
    rest(a)
    hook(a, "session-start")
    settle(a)
    a.write(".claude.json", json.dumps({"numStartups": 2}))
    a.write(".claude/projects/-elsewhere/s1.jsonl", "{}\n")
    rest(a)
    a.write(".claude.json", json.dumps({"numStartups": 3}))
    a.append(".claude/projects/-elsewhere/s1.jsonl", "{}\n")
    assert asked(a) == 0
    a.append(MAIN, "- in one turn\n")
    hook(a, "turn-end")
    settle(a)
    assert b"in one turn" in world.everything()
    assert asked(a) == 0


def test_what_only_a_pull_has_recorded_is_published(a, world):
    a.append(MAIN, "- recorded\n")
    wait_a_tick()
    a.run("pull")
    hook(a, "turn-end")
    settle(a)
    assert b"- recorded" in world.everything()


def test_a_turn_in_a_new_project_finds_it(a):
    a.project("code/new")
    rest(a)
    a.write("code/other/.git/HEAD", "ref: refs/heads/main\n")
    assert asked(a, cwd="code/other") == 1


@pytest.mark.parametrize("trouble", ["offline", "unreadable", "config"])
def test_a_lasting_trouble_is_tried_again_only_with_the_next_pull(a, world, trouble):
    a.append(MAIN, "- second\n")
    if trouble == "offline":
        world.remote.rename(world.remote.with_name("away"))
    else:
        a.write(
            *{"unreadable": (".claude.json", "{"), "config": (".config/memsync/config.toml", "[")}[trouble]
        )
    for _ in range(2):
        wait_a_tick()
        hook(a, "turn-end")
        settle(a)
    assert syncs(a) and asked(a) == 0
    age(a, turn.PULL_EVERY)
    assert asked(a) == 1


def test_an_open_session_pulls_in_the_background_and_is_told_once(a, b):
    for session in ("s1", "s2"):
        hook(b, "session-start", session_id=session)
    settle(b)
    token = fake_token()
    a.append(MAIN, f"- deploy with {token}\n")
    a.sync()
    assert told(b) == ""
    age(b, turn.PULL_EVERY)
    with Lock(str(b.path(f"{STATE}/lock"))):  # the hook does not wait for the pull
        assert hook(b, "turn-end") == told(b) == ""
    settle(b)
    text = told(b)
    assert "- deploy with " in text and token not in text and "- first" not in text
    assert told(b) == "" and told(b, session_id="s2") == text
    hook(b, "session-start", session_id="s3")
    assert told(b, session_id="s3") == ""


def test_what_any_sync_brings_is_told_in_order_and_only_to_its_readers(a, b):
    hook(b, "session-start")
    settle(b)
    for lines in (
        "- a longer line than the next\n",
        "<!-- memsync:only codex -->\n- for codex\n<!-- /memsync:only -->\n",
    ):
        a.write(MAIN, f"- first\n{lines}")
        a.sync()
        b.sync()
    assert "for codex" in b.read(".codex/AGENTS.md")
    text = told(b)
    assert text.index("New text:\n- a longer") < text.index("No longer there:\n- a longer")
    assert "- for codex" not in text


def test_nothing_leaves_before_the_turn_has_ended(a, world):
    rest(a)
    age(a, turn.PULL_EVERY)
    a.append(MAIN, "- my salary\n")
    hook(a, "turn-start", prompt="Mark that line as private")
    settle(a)
    a.replace(MAIN, "my salary", "<private>my salary</private> is kept here")
    hook(a, "turn-end")
    settle(a)
    assert b"is kept here" in world.everything() and b"my salary" not in world.everything()


@pytest.mark.parametrize("agent", ["claude-code", "gemini-cli"])
def test_a_session_hears_only_of_its_own_project(a, b, world, agent):
    projects = {"code/api": "quince", "code/api/inner": "medlar", "code/web": "sloe"}
    for folder, word in projects.items():
        for device in (a, b):
            device.project(folder, f"git@git.example.invalid:team/{word}.git")
    b.write("code/api/src/main.py", "")
    world.sync()
    sessions = projects | {"code/api/src": "quince", "": None}
    for folder in sessions:
        told(b, agent, cwd=folder, session_id=f"in {folder}")
    for folder, word in projects.items():
        a.write(f"{a.memory(folder)}/MEMORY.md", f"- about {word}\n")
    a.sync()
    b.sync()
    for folder, own in sessions.items():
        text = told(b, agent, cwd=folder, session_id=f"in {folder}")
        assert {word for word in projects.values() if word in text} == {own} - {None}


def test_a_session_hears_of_no_other_spaces_project(a):
    memory = a.project("work/api")
    a.run("setup", "--space", "work", "--projects", "*/team/api", "--yes", "--no-hooks", "--no-skill")
    other = a.project("code/web", "git@git.example.invalid:team/web.git")
    rest(a)
    for folder in ("work/api", "code/web"):
        told(a, "gemini-cli", cwd=folder, session_id=folder)
    a.write(f"{memory}/MEMORY.md", "- quince\n")
    a.write(f"{other}/MEMORY.md", "- medlar\n")
    a.append(MAIN, "- sloe\n")
    a.sync()
    for folder, own in (("work/api", "quince"), ("code/web", "medlar")):
        text = told(a, "gemini-cli", cwd=folder, session_id=folder)
        assert {word for word in ("quince", "medlar", "sloe") if word in text} == {own, "sloe"}


def test_an_edit_that_stays_here_is_no_news_to_its_author(a):
    note = f"{a.project()}/MEMORY.md"
    a.configure('[projects]\nkeep_local = ["*/team/api"]')
    a.write(note, "- first\n")
    a.sync()
    told(a, cwd="code/api")
    a.append(note, "- second\n")
    a.sync()
    assert told(a, cwd="code/api") == ""


def test_a_deleted_block_is_not_told_as_a_deleted_file(a):
    for name in ("style", "tests"):
        a.write(f".claude/rules/{name}.md", f"- Mind the {name}.\n")
    a.sync()
    told(a, "gemini-cli")
    a.remove(".claude/rules/style.md")
    a.sync()
    assert "\nThe rule style in ~/.gemini/GEMINI.md was deleted" in told(a, "gemini-cli").replace("\\", "/")


def test_a_purged_secret_is_not_kept_for_a_session_that_has_yet_to_hear(a, b):
    told(b)
    a.append(MAIN, "- the word is zanzibar99\n")
    a.sync()
    b.sync()
    assert b"zanzibar99" in b.path(f"{STATE}/news").read_bytes()
    a.run("purge", "--secret", "--yes", stdin="zanzibar99\n")
    b.sync()
    assert "zanzibar99" not in told(b) + told(b, "gemini-cli") + str(news.News(snapshot_of(b).paths).arrivals)


def test_our_hooks_do_not_travel_with_the_settings(a, world):
    theirs = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo quince"}]}]}
    a.write(".claude/settings.json", json.dumps({"hooks": theirs}))
    a.run("hooks", "install")
    a.sync()
    assert b"quince" in world.everything() and b"memsync hook" not in world.everything()
    assert "turn-start" in a.read(".claude/settings.json")


def test_what_a_start_has_told_is_not_told_again(a, b):
    a.append(MAIN, "- second\n")
    a.sync()
    make_stale(b)
    assert "- second" in context(hook(b, "session-start", "gemini-cli"))
    assert told(b, "gemini-cli") == ""


def test_many_arrivals_stay_within_the_budget(a, b):
    hook(b, "session-start")
    settle(b)
    for number in range(60):
        a.write(f".claude/rules/r{number}.md", f"- {'é' * 150} {number}\n")
    a.sync()
    b.sync()
    text = told(b)
    assert 8000 < news.size(text) <= news.LONGEST and "more: `memsync log`" in text


def test_the_setting_turns_it_off_except_where_no_end_is_told(a):
    a.configure("[hooks]\npublish_each_turn = false")
    rest(a)
    a.append(MAIN, "- second\n")
    age(a, turn.PULL_EVERY)
    assert (asked(a), asked(a, "qwen-code")) == (0, 1)


def test_the_worker_compares_a_very_large_home_and_syncs_only_after_an_edit(a, world, monkeypatch):
    monkeypatch.setattr(turn, "MOST_PATHS", 1)
    rest(a)
    request, last = Request("", "turn-end", "codex"), snapshot_of(a)
    assert turn.is_due(last, request)
    request.leave(last.paths, SYNC)
    a.run("hook", "work")
    assert not syncs(a) and not requests(a)
    a.append(MAIN, "- second\n")
    request.leave(last.paths, SYNC)
    a.run("hook", "work")
    assert b"- second" in world.everything()


def loads_the_engine(device, *arguments):
    device.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    command = [PROGRAM, "hook", *arguments]
    done = subprocess.run(command, env=device.environment, cwd=device.home, input=b"", capture_output=True)
    del device.environment["PYTHONPROFILEIMPORTTIME"]
    settle(device)
    assert b"memsync.fast.snapshot" in done.stderr
    return b"memsync.store" in done.stderr


def test_a_journalled_session_leaves_the_next_start_and_the_timer_their_shortcuts(a):
    a.write(".claude.json", json.dumps({"numStartups": 2}))
    a.configure("[hooks]\nbudget = 90")
    rest(a)
    hook(a, "session-end")
    settle(a)
    before = syncs(a)
    a.write(".claude.json", json.dumps({"numStartups": 3}))
    hook(a, "session-start", session_id="s2")
    settle(a)
    assert syncs(a) == before
    rest(a)
    hook(a, "session-start", session_id="s3")
    settle(a)
    a.run("hook", "timer")  # which journals that start
    assert not loads_the_engine(a, "timer")
    assert not loads_the_engine(a, "session-start", "--agent", "claude-code")
