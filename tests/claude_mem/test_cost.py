"""What a sync reads, as SQLite itself reports it."""

import sqlite3
import subprocess
import sys

import pytest

from memsync.claude_mem.source import ClaudeMemSource
from memsync.local.config import Config
from memsync.local.paths import Paths
from memsync.local.snapshot import Snapshot
from memsync.sync import pipeline
from memsync.sync.options import Options

ROW_TABLES = ("observations", "session_summaries", "user_prompts", "sdk_sessions")


class Observed:
    """One whole sync in this process: the columns that it read, and the steps that SQLite took."""

    def __init__(self, device):
        self.columns, self.steps = set(), 0
        connect = sqlite3.connect

        def observed(*arguments, **options):
            db = connect(*arguments, **options)
            db.set_authorizer(self._authorise)
            db.set_progress_handler(self._step, 1)
            return db

        with pytest.MonkeyPatch.context() as patch:
            for name in ("HOME", "USERPROFILE"):
                patch.setenv(name, str(device.home))
            patch.setattr(sqlite3, "connect", observed)
            paths = Paths.find()
            self.report = pipeline.sync(
                paths, Config.load(paths.config), Options(sources=[ClaudeMemSource()])
            )
            self.rests = Snapshot.load().unchanged()

    def _authorise(self, action, table, column, *_):
        if action == sqlite3.SQLITE_READ and table in ROW_TABLES and column:
            self.columns.add(column)
        return sqlite3.SQLITE_OK

    def _step(self):
        self.steps += 1


def test_a_sync_with_nothing_new_reads_no_row_bodies(world, pair):
    a, b = pair
    a.observe("one", "two", "three")
    a.summarise("first")
    a.prompt("hello")
    assert "title" in Observed(a.device).columns
    b.device.sync()
    for each in pair:
        observed = Observed(each.device)
        assert observed.columns == {"id", "created_at_epoch"}
    a.delete("one")
    observed = Observed(a.device)
    assert (observed.report.published, observed.columns) == (1, {"id", "created_at_epoch"})


def test_ten_new_rows_take_the_same_steps_whatever_is_there(world, pair):
    a, b = pair
    steps = []
    for number in (20, 600):
        a.observe(*(f"row {number} {each}" for each in range(number)))
        world.sync()
        world.sync()
        a.observe(*(f"new {number} {each}" for each in range(10)))
        steps.append([Observed(each.device).steps for each in pair])
    assert len(b.titles()) == 640
    for few, many in zip(*steps, strict=True):
        assert many < few + 300  # half a step for each row that was added


def test_a_device_rests_while_its_worker_runs_but_not_while_rows_wait(world, pair):
    a, b = pair
    with b.db() as held_open:
        held_open.execute("SELECT * FROM observations").fetchall()
        b.observe("mine")
        b.device.sync()
        b.device.sync()
        b.stop()
        a.observe("theirs")
        a.device.sync()
        assert not Observed(b.device).rests
        b.start()
        b.device.sync()
        assert Observed(b.device).rests


def test_a_device_without_claude_mem_loads_next_to_nothing(world):
    (device,) = world.devices("a")
    device.setup()
    command = [sys.executable, "-X", "importtime", "-m", "memsync", "sync", "--json"]
    done = subprocess.run(command, env=device.environment, capture_output=True, text=True, check=True)
    loaded = {line.split()[-1] for line in done.stderr.splitlines() if "memsync.claude_mem." in line}
    assert loaded == {"memsync.claude_mem.source", "memsync.claude_mem.installation"}
