"""A sync with nobody there to answer it."""

import os
from typing import Any

from memsync.errors import explained
from memsync.fast.log import log
from memsync.fast.snapshot import IdleCheck, Snapshot
from memsync.git.failures import MovedError, RemoteError
from memsync.home import Home
from memsync.reports import IN, Report
from memsync.sources import SOURCES
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system.environment import UNATTENDED, Environment, Paths
from memsync.system.lock import BusyError, Lock

# The sync before this one may sit at a prompt overnight. Of each kind of caller, only one waits.
_PATIENCE = float("inf")


def sync_unattended(
    environment: Environment, paths: Paths, idle: IdleCheck | None = None, **settings: Any
) -> Report:
    environment = environment.with_variables({UNATTENDED: "1"})
    try:
        home = Home.load(environment, paths)
    except Exception as error:
        # The sync that would have noted its own failure never began.
        snapshot = (Snapshot.load(environment) or Snapshot(paths, environment)).voided()
        snapshot.note_outcome(explained(error), offline=False, fetched=False)
        snapshot.save()
        raise
    settings.setdefault("sources", SOURCES)
    settings.setdefault("shown", False)
    return pipeline.sync(home, Options(wait=_PATIENCE, **settings), idle)


def outcome(report: Report) -> str:
    arrived = sum(change.direction == IN for change in report.changes)
    text = f"{arrived} in, {report.published} out, {len(report.needs_you)} pending"
    troubles = [report.failure, *(note.text for note in report.denied.values())]
    return ". ".join([text, *map(str, filter(None, troubles))])


def tick(idle: IdleCheck, paths: Paths) -> None:
    """What a scheduler runs. Raises only a failure that will not pass by itself."""
    try:
        with Lock(os.path.join(paths.state, "timer.lock"), 0):
            report = sync_unattended(idle.environment, paths, idle)
        if report.changes or report.failure or report.denied:
            log(paths, f"sync for the schedule: {outcome(report)}")
        if report.failure:
            raise report.failure
    except (BusyError, MovedError):
        pass  # the last tick is still waiting, or another device has just pushed
    except RemoteError as error:
        if not error.offline:
            raise
