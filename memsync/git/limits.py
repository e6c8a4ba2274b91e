"""How much a remote may hold. Each limit is far above real use."""

MB = 1024 * 1024

MAX_OBJECT = 100 * MB
MAX_FETCH = 2048 * MB  # Both as sent and as unpacked.
MAX_FETCH_OBJECTS = 1_000_000
MAX_FOLDER_ENTRIES = 200_000
MAX_NESTING = 32
MAX_CHATTER = 16 * MB  # All that a server says besides the pack: its refs, its hooks' output.


class LimitError(Exception):
    """A fetch went past a limit."""


def check_fetch(size: int) -> None:
    if size > MAX_FETCH:
        raise LimitError(f"over {MAX_FETCH // MB} MB")


class Allowance:
    """Counts the objects of one fetch."""

    def __init__(self) -> None:
        self._objects = self._bytes = 0

    def take(self, size: int) -> None:
        self._objects += 1
        self._bytes += size
        if size > MAX_OBJECT:
            raise LimitError(f"a file of over {MAX_OBJECT // MB} MB")
        check_fetch(self._bytes)
        if self._objects > MAX_FETCH_OBJECTS:
            raise LimitError(f"over {MAX_FETCH_OBJECTS} objects")
