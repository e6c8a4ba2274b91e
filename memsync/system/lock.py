"""One sync at a time. The operating system drops the lock with the process, so none goes stale."""

import os
import sys
import time

from memsync.errors import MemsyncError

_POLL_SECONDS = 0.02


class BusyError(MemsyncError):
    def __init__(self) -> None:
        super().__init__("another memsync is still running on this device; try again when it ends")


class Lock:
    def __init__(self, path: str, wait: float = 120) -> None:
        self._path = path
        self._wait = wait

    def __enter__(self) -> None:
        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + self._wait
        while not _take(self._file):
            if time.monotonic() >= deadline:
                os.close(self._file)
                raise BusyError
            time.sleep(_POLL_SECONDS)

    def __exit__(self, *_: object) -> None:
        os.close(self._file)


def _take(file: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if isinstance(error, BlockingIOError | PermissionError) or not error.errno:  # Wine gives no reason
            return False
        raise
    return True
