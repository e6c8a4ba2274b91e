"""Every option that takes a duration reads the same spellings."""

import os
import time
from datetime import UTC, datetime

import pytest

from tests.memory.capture.samples import claude_line, lines
from tests.memory.helpers import TOPICS, joined, texts

PRINT = ("schedule", "print", "--scheduler", "cron", "--every")


@pytest.mark.parametrize(
    ("spelling", "seconds", "cron"),
    [
        ("600s", 600, "*/10 * "),
        ("15m", 900, "*/15 * "),
        ("15min", 900, "*/15 * "),
        ("2 Hours", 7200, "0 */2 "),
        ("3d", 3 * 86400, ""),
        ("2w", 14 * 86400, ""),
    ],
)
def test_a_spelling_means_the_same_everywhere(world, spelling, seconds, cron):
    (a,) = joined(world, "a")
    now, topic = time.time(), ""
    for name, at in (("older", now - seconds - 120), ("newer", now - seconds + 120)):
        topic += f"## {datetime.fromtimestamp(int(at), UTC).isoformat()} [type=fact id={name}]\n\n{name}\n\n"
        said = [claude_line("user", name, a.home), claude_line("assistant", "Done")]
        os.utime(a.write(f".claude/projects/key/{name}.jsonl", lines(said)), (at, at))
    a.write(f"{TOPICS}/t.md", topic)
    a.sync()
    assert (texts(a, "--since", spelling), texts(a, "--before", spelling)) == (["newer"], ["older"])
    report = a.json("capture", "--idle", spelling, "--dry-run")
    assert (len(report["captured"]), report["running"]) == (1, 1)
    assert abs(a.json("devices", "invite", "--expires", spelling)["expires"] / 1000 - now - seconds) < 120
    if cron:
        assert a.json(*PRINT, spelling)["crontab"].startswith(cron)
    else:
        assert "from 1m to 24h" in a.run(*PRINT, spelling, code=64)


def test_what_is_no_duration_is_refused_everywhere(world):
    (a,) = joined(world, "a")
    for option in (("read", "--since"), ("capture", "--idle"), ("devices", "invite", "--expires"), PRINT):
        for wrong in ("soon", "1.5h", "-5m", "1h30m", "3mo"):
            assert f"`{wrong}`" in a.run(*option, wrong, code=64)
    assert a.json(*PRINT, "15") == a.json(*PRINT, "15min")
