"""A sync with nobody there to answer it."""

from typing import Any

from memsync.errors import explained
from memsync.fast.snapshot import Snapshot
from memsync.git.tip import TipCheck
from memsync.home import Home
from memsync.reports.report import IN, Report
from memsync.sources import SOURCES
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.sync.source import MakeSource
from memsync.system.environment import Environment
from memsync.system.paths import Paths

# The sync before this one may sit at a prompt overnight. Of each kind of caller, only one waits.
_PATIENCE = float("inf")


def sync_unattended(
    environment: Environment,
    paths: Paths,
    *sources: MakeSource,
    last: Snapshot | None = None,
    check: TipCheck | None = None,
    **settings: Any,
) -> Report:
    try:
        home = Home.load(environment, paths)
    except Exception as error:
        # The sync that would have noted its own failure never began.
        snapshot = (Snapshot.load(environment) or Snapshot(paths, environment)).voided()
        snapshot.note_outcome(explained(error), offline=False, fetched=False)
        snapshot.save()
        raise
    return pipeline.sync(home, Options(wait=_PATIENCE, **settings), (*SOURCES, *sources), last, check)


def outcome(report: Report) -> str:
    arrived = sum(change.direction == IN for change in report.changes)
    text = f"{arrived} in, {report.published} out, {len(report.pending)} pending"
    return f"{text}. {report.failure}" if report.failure else text
