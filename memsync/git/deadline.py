"""A limit on waiting that holds for every kind of blocking call, name look-ups included."""

import threading
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

SLOWEST_RATE = 8 * 1024  # Bytes a second. A transfer that keeps this up may take as long as it needs.
DRAIN_FACTOR = 4  # Sent bytes sit in buffers, so silence after them may last this many timeouts.
TYPING_TIME = 120


class Deadline:
    """Only time spent in `wait` counts."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self.restart()

    def restart(self, extra: float = 0) -> None:
        self._paused = monotonic()
        self._end = self._paused + self._timeout + extra

    def received(self, data: bytes) -> bytes:
        return self._earn(data, self._timeout)

    def sent(self, data: bytes) -> bytes:
        return self._earn(data, self._timeout * DRAIN_FACTOR)

    def _earn(self, data: bytes, most: float) -> bytes:
        self._end = min(self._end + len(data) / SLOWEST_RATE, monotonic() + most)
        return data

    def left(self) -> float:
        return self._end - monotonic()

    def wait(self, call: Callable[[], T]) -> T:
        """Raises TimeoutError, and leaves `call` to end when its pipe or socket does."""
        results: list[T] = []
        errors: list[BaseException] = []

        def work() -> None:
            try:
                results.append(call())
            except BaseException as error:
                errors.append(error)

        self._end += monotonic() - self._paused
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        while worker.is_alive() and (left := self.left()) > 0:
            worker.join(left)
        self._paused = monotonic()
        if errors:
            raise errors[0]
        if not results:
            raise TimeoutError
        return results[0]
