"""Which detached process serves the requests. The others end without having loaded the engine."""

import os
from collections.abc import Iterator

from memsync.fast.queue import CAPTURE, HANDOFF, SYNC, Request, waiting
from memsync.fast.snapshot import known_paths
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
                    yield paths, job, waiting(paths, job)
            except BusyError:
                break
