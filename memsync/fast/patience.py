"""Waiting for something for so long, and no longer."""

import _thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def wait_for(work: "Callable[[], object]", seconds: float) -> None:
    """Work that takes longer goes on in its thread, until the hook's process ends."""
    done = _thread.allocate_lock()

    def run() -> None:
        try:
            work()
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(run, ())
    done.acquire(timeout=seconds)
