import os
import subprocess
import sys
import time

from memsync.fast import sessions
from tests.memory.helpers import found, joined, journal, paths_of, save_summary
from tests.world import fake_token


def open_tasks(device):
    status = device.json("journal", "status")
    return {
        name: [(row["task"], row["device"]) for row in status[name]] for name in ("failures", "in_progress")
    }


def test_tasks_are_followed_across_devices(world):
    a, b = joined(world)
    journal(a, "login page", "start", "Began")
    journal(a, "login page", "fail", "Tests hang", "--status", "blocked")
    journal(b, "docs", "start")
    world.sync()
    assert open_tasks(b) == {"failures": [("login page", "a")], "in_progress": [("docs", "b")]}
    assert "login page fail [blocked]" in b.run("journal", "status")
    journal(b, "login page", "done", "Fixed")
    world.sync()
    assert open_tasks(a) == {"failures": [], "in_progress": [("docs", "b")]}
    events = a.json("journal", "read", "--task", "login page")
    assert [row["text"] for row in events] == ["Began", "Tests hang", "Fixed"]
    assert [row["text"] for row in a.json("journal", "tail", "-n", 1)] == ["Fixed"]


def test_an_event_follows_one_from_a_clock_that_was_ahead(world):
    (a,) = joined(world, "a")
    name = time.strftime(".local/share/memsync/memory/global/journal/%Y-%m.md", time.gmtime())
    a.write(
        name,
        "## 2099-01-01T00:00:00Z [phase=fail device=b id=abcd source=codex task=t]\n".join(["# log\n\n", ""]),
    )
    journal(a, "t", "done")
    assert open_tasks(a) == {"failures": [], "in_progress": []}


def test_sessions_start_end_and_die(world, monkeypatch):
    a, b = joined(world)
    a.project()
    paths, folder = paths_of(a, monkeypatch), str(a.path("code/api"))
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as agent:
        for _ in range(2):
            sessions.leave(paths, "start", "codex", "dies", folder, agent.pid)
            sessions.leave(paths, "done", "gemini-cli", "never began", folder)
        sessions.leave(paths, "start", "claude-code", "ends", folder, os.getpid())
        sessions.leave(paths, "done", "claude-code", "ends", folder)
        world.sync()
        events = [(row["agent"], row["phase"]) for row in b.json("journal", "tail")]
        assert sorted(events) == [
            ("claude-code", "done"),
            ("claude-code", "start"),
            ("codex", "start"),
            ("gemini-cli", "done"),
        ]
        assert [row["agent"] for row in b.json("journal", "status")["running_sessions"]] == ["codex"]
        agent.communicate(b"\n")
    assert "Unfinished sessions" in a.run("context", cwd="code/api")
    world.sync()
    status = b.json("journal", "status")
    assert (status["running_sessions"], [row["agent"] for row in status["unfinished_sessions"]]) == (
        [],
        ["codex"],
    )
    sessions.leave(paths, "done", "codex", "dies", folder)
    assert not any(a.json("journal", "status").values())


def test_one_sync_publishes_a_sessions_end(world, monkeypatch):
    (a,) = joined(world, "a")
    journal(a, "t", "start")
    a.sync()
    a.sync()
    sessions.leave(paths_of(a, monkeypatch), "done", "codex", "s1", str(a.home))
    a.sync()
    assert b"phase=done" in world.everything()


def test_a_summary_replaces_that_sessions_earlier_one(world, monkeypatch):
    a, b = joined(world)
    paths, day = paths_of(a, monkeypatch), 86_400_000
    save_summary(paths, "codex", "s1", str(a.home), 20_000 * day, "walrus one\n" * 30)
    world.sync()
    for _ in range(2):
        save_summary(paths, "codex", "s1", str(a.home), 20_002 * day, "walrus two")
    world.sync()
    assert found(b, "walrus") == ["walrus two"]
    assert a.pending() == []


def test_the_work_log_lists_events_and_commits(world):
    (a,) = joined(world, "a")
    a.project()
    token = fake_token()
    a.git("code/api", "commit", "--allow-empty", "-m", f"Add login with {token} <private>for Mum</private>")
    journal(a, "login", "done", "Shipped", cwd="code/api")
    a.configure('[journal]\nrepositories = ["~/code/api", "~/gone"]')
    log = a.run("journal", "log")
    assert log.startswith("# Work log\n\n## 20")
    assert "**login** done (cli on a): Shipped" in log
    assert "Add login with {{secret:" in log and token not in log and "Mum" not in log
    assert "~/gone are left out" in log
