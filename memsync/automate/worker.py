"""The detached process that serves requests, until there are none."""

import os

from memsync.fast.queue import CAPTURE, IN_WORKER, SYNC, waiting
from memsync.fast.snapshot import known_paths
from memsync.system.environment import Environment
from memsync.system.lock import BusyError, Lock
from memsync.system.paths import Paths

_INHERITED = 256  # descriptors, any of which an agent may be waiting on


def work() -> None:
    os.closerange(3, _INHERITED)
    os.environ[IN_WORKER] = "1"
    paths = known_paths(Environment.current())
    os.chdir(paths.home)  # so that the session's folder can be removed or unmounted
    for job in (SYNC, CAPTURE):
        _drain(paths, job)


def _drain(paths: Paths, job: str) -> None:
    # Whoever holds the lock looks again after letting go, so a request made meanwhile is never stranded.
    while waiting(paths, job):
        try:
            with Lock(os.path.join(paths.state, f"{job}-worker.lock"), 0):
                from memsync.automate.serving import capture, serve

                (serve if job == SYNC else capture)(paths, waiting(paths, job))
        except BusyError:
            return
