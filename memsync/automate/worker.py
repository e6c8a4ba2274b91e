"""The detached process that serves requests, until there are none."""

import os

from memsync.hooking.background import IN_WORKER, waiting
from memsync.local.lock import BusyError, Lock
from memsync.local.paths import Paths
from memsync.local.snapshot import known_paths

_INHERITED = 256  # descriptors, any of which an agent may be waiting on


def worker_lock(paths: Paths, wait: float = 0) -> Lock:
    return Lock(os.path.join(paths.state, "worker.lock"), wait)


def work() -> None:
    os.closerange(3, _INHERITED)
    os.environ[IN_WORKER] = "1"
    paths = known_paths()
    os.chdir(paths.home)  # so that the session's folder can be removed or unmounted
    # Whoever holds the lock looks again after letting go, so a request made meanwhile is never stranded.
    while waiting(paths):
        try:
            with worker_lock(paths):
                from memsync.automate.serving import serve

                serve(paths, waiting(paths))
        except BusyError:
            return
