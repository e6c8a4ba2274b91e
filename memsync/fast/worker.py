"""Which detached process serves the requests. The others end without having loaded the engine."""

import os
from collections.abc import Iterator

from memsync.events import TURNS
from memsync.fast.queue import CAPTURE, HANDOFF, SYNC, Request, waiting
from memsync.fast.snapshot import Snapshot, known_paths
from memsync.fast.turn import is_due
from memsync.system.environment import Environment, Paths
from memsync.system.lock import BusyError, Lock

_INHERITED = 256  # descriptors, any of which an agent may be waiting on


def rounds(environment: Environment) -> Iterator[tuple[Paths, str, list[Request]]]:
    """A job's waiting requests, with its lock held, until there are none."""
    os.closerange(3, _INHERITED)
    paths = known_paths(environment)
    os.chdir(paths.home)  # so that the session's folder can be removed or unmounted
    for job in (SYNC, HANDOFF, CAPTURE):
        # Whoever holds the lock looks again after letting go, so a request made meanwhile is never stranded.
        while waiting(paths, job):
            try:
                with Lock(os.path.join(paths.state, f"{job}-worker.lock"), 0):
                    if requests := _still_needed(environment, job, waiting(paths, job)):
                        yield paths, job, requests
            except BusyError:
                break


def _still_needed(environment: Environment, job: str, requests: list[Request]) -> list[Request]:
    """A turn's hook cannot tell while a sync is under way, and leaves a very large home's files to us."""
    if job == SYNC and any(each.event in TURNS for each in requests):
        snapshot = Snapshot.load(environment)
        for request in requests:
            if request.event in TURNS and not is_due(snapshot, request, is_awaited=False):
                request.close()
    return [each for each in requests if each.path]
