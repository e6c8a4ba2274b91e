import os
import sys
import time
from pathlib import Path

import pytest

from memsync.fast.queue import IN_WORKER
from memsync.memory.capture import excerpts, summary
from memsync.memory.capture.collect import after_session
from tests.memory.capture import samples
from tests.memory.capture.samples import GOAL, ID, OUTCOME, claude_line, lines, use
from tests.world import fake_token


def logs(desk):
    return "".join(path.read_text() for path in Path(desk.paths.data).rglob("*.md"))


def command(desk, code, *arguments):
    desk.config.change({("capture", "command"): [sys.executable, "-c", code, *map(str, arguments)]})


@pytest.mark.parametrize("limit", [300, 1000])
def test_a_secret_that_stands_where_the_text_is_cut(desk, limit):
    token = fake_token()
    desk.talk("。" * (limit - 12) + token + " and so on")
    assert "ghp" not in desk.summary()
    assert token[:8].encode() not in Path(desk.paths.state, "capture.db").read_bytes()


def test_a_secret_at_the_end_of_what_is_searched(desk):
    desk.talk("Use" + " " * (excerpts._WINDOW - 15) + fake_token())
    assert desk.summary() == "- Goal: Use…"


def test_a_secret_is_masked_in_every_field_and_wherever_it_is_repeated(desk):
    token, password = fake_token(), "Tulip-" + str(time.time_ns())[-6:]
    calls = use("1", "Write", file_path=f"{token}.txt") + use("2", "Bash", command=f"git commit -m '{token}'")
    desk.talk(f"Try {password}", calls, f"Set DB_PASSWORD={password}", f"I used {token}")
    text = desk.summary()
    assert text.count("{{secret:") == 5
    assert token not in text and password not in text


@pytest.mark.parametrize(
    "content",
    [
        "Pay <private>the ransom</private> today",
        "Pay <PRIVATE>the\n" + "ransom " * 9000 + "</private> today",
        "Pay today <private>the ransom",
        samples.text("Pay <private>the") + samples.text("ransom</private> today"),
    ],
    ids=["closed", "long", "unclosed", "across parts"],
)
def test_private_spans_are_dropped(desk, content):
    desk.talk(content, content)
    assert desk.summary() == "- Goal: Pay today\n- Outcome: Pay today"


def test_a_running_session_waits_and_an_old_one_is_left(desk):
    path = desk.talk(GOAL)
    report = desk.capture(idle=30)
    assert (report.captured, report.running) == ([], 1)
    os.utime(path, (time.time() - 3 * 86400,) * 2)
    assert desk.capture(idle=30, days=2).captured == []
    assert len(desk.capture(idle=30, days=4).captured) == 1


@pytest.mark.parametrize("ledger", ["kept", "damaged"])
def test_a_resumed_session_has_one_summary(desk, ledger):
    path = desk.talk(GOAL, OUTCOME)
    desk.capture()
    if ledger == "damaged":
        Path(desk.paths.state, "capture.db").write_text("no database " * 100)
    with path.open("a") as file:
        file.write(lines([claude_line("assistant", "And more.")]))
    desk.capture()
    assert [logs(desk).count(text) for text in (GOAL, OUTCOME, "And more.")] == [1, 0, 1]


def test_a_dry_run_saves_nothing_and_runs_no_command(desk):
    desk.talk(GOAL)
    command(desk, "print('By command')")
    assert [each.text for each in desk.capture(dry_run=True).captured] == [f"- Goal: {GOAL}"]
    assert logs(desk) == ""
    assert desk.summary() == "By command"


def test_the_end_hook_takes_the_session_that_ended_and_no_other(desk):
    path = desk.talk(GOAL)
    os.utime(path, (time.time() - 5,) * 2)
    for other in (path.with_name("newer.jsonl"), desk.home / "outside.jsonl"):
        other.write_text(lines([claude_line("user", other.name)]))

    def taken(*arguments):
        return [each.session for each in after_session(desk.loaded(), *arguments).captured]

    assert taken("claude-code", str(desk.home / "outside.jsonl")) == []
    assert taken("claude-code", None, "unknown") == taken("windsurf", None) == taken("", None) == []
    assert taken("claude-code", str(path)) == [ID]
    assert taken("claude-code", None) == ["newer"]


def test_the_command_gets_a_masked_bounded_digest_and_its_answer_is_masked(desk):
    token, given = fake_token(), desk.home / "a b; $HOME"
    desk.talk(f"{GOAL} with {token} <private>ransom</private>", *(f"{n} words " * 900 for n in range(40)))
    keep = "import os, sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read())"
    answer = f"print('Hooks off:', os.environ['{IN_WORKER}'], '\\n\\nUsed', sys.argv[2])"
    command(desk, f"{keep}; {answer}", given, fake_token())
    assert desk.summary().startswith("Hooks off: 1\nUsed {{secret:")
    digest = given.read_text("utf-8")
    assert GOAL in digest and "39 words" in digest
    assert token not in digest and "ransom" not in digest and len(digest) < 16_000

    # The command was an agent, and has left a transcript of its own.
    desk.talk(f"Summarise this\n<stdin>\n{digest}</stdin>", "A summary")
    assert desk.capture().captured == []


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("raise SystemExit(3)", "exit code 3"),
        ("pass", "printed nothing"),
        ("import time; time.sleep(600)", "did not end"),
        ("while True: print('more')", "exit code"),
        (None, "no such file"),
    ],
)
def test_a_command_that_fails_loses_no_summary(desk, monkeypatch, code, reason):
    if reason == "did not end":
        monkeypatch.setattr(summary, "DEADLINE", 0.2)
    command(desk, code) if code else desk.config.change({("capture", "command"): [str(desk.home / "absent")]})
    desk.talk(GOAL)
    report = desk.capture()
    assert [reason in warning for warning in report.warnings] == [True]
    assert GOAL in logs(desk)


def test_a_summary_reaches_another_device_and_a_kept_project_stays(world):
    a, b = world.devices("ab")
    a.project()
    a.project("work/payroll", "git@git.example.invalid:employer/payroll.git")
    a.setup("--exclude-project", "git.example.invalid/employer/*")
    b.setup()
    edit = use("1", "Edit", file_path=str(a.path("work/payroll/pay.py")))
    sessions = {
        "shared": ("code/api", "Paint the lighthouse", "Said on the way", "Done"),
        "kept": ("work/payroll", "Raise the salaries"),
        "strayed": ("code/api", "Check the bonuses", edit),
        "gone": ("work/removed", "Merge the companies"),
    }
    for name, (folder, goal, *answers) in sessions.items():
        said = [claude_line("user", goal, a.path(folder)), *(claude_line("assistant", x) for x in answers)]
        a.write(f".claude/projects/key/{name}.jsonl", lines(said))
    assert "4 sessions may still be running" in a.run("capture")
    output = a.run("capture", "--idle", "0")
    assert "Captured 3 sessions" in output and "gone.jsonl is skipped: its project is unknown" in output
    world.sync()
    assert "Paint the lighthouse" in str(b.json("search", "lighthouse")).replace("**", "")
    assert "salaries" in a.run("search", "salaries") and "bonuses" in a.run("search", "bonuses")
    everything = world.everything()
    assert b"lighthouse" in everything
    assert not any(word in everything for word in (b"salaries", b"bonuses", b"companies", b"on the way"))
    assert "--agent takes" in a.run("capture", "--agent", "nobody", code=64)
