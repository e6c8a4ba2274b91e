"""A sync with nobody there to answer it."""

from typing import Any

from memsync.errors import explained
from memsync.fast.snapshot import Snapshot
from memsync.reports.report import IN, Report
from memsync.sources import sources
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.sync.source import Source
from memsync.system.config import Config
from memsync.system.environment import Environment
from memsync.system.paths import Paths

# The run before this one may sit at a prompt overnight. Of each kind of caller, only one waits.
_PATIENCE = float("inf")


def sync_unattended(paths: Paths, *last: Source, **settings: Any) -> Report:
    try:
        config = Config.load(paths.config)
    except Exception as error:
        # The run that would have noted its own failure never began.
        snapshot = (Snapshot.load(Environment.current()) or Snapshot(paths, Environment.current())).voided()
        snapshot.note_outcome(explained(error), offline=False, fetched=False)
        snapshot.save()
        raise
    return pipeline.sync(paths, config, Options(wait=_PATIENCE, sources=[*sources(), *last], **settings))


def outcome(report: Report) -> str:
    arrived = sum(change.direction == IN for change in report.changes)
    text = f"{arrived} in, {report.published} out, {len(report.pending)} pending"
    return f"{text}. {report.failure}" if report.failure else text
