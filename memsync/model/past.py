"""What code that starts from a checkpoint shares: its error, and its compact set of ids."""

from bisect import bisect_left
from collections.abc import Iterable

from memsync.model.changes import LINE_ID_LENGTH as WIDTH


class OlderError(Exception):
    """The answer depends on something that a checkpoint has dropped."""


class Ids:
    """A set of short ids in one sorted string, so that it can be searched without being unpacked."""

    def __init__(self, packed: str = "") -> None:
        self.packed = packed

    def __contains__(self, name: str) -> bool:
        name, packed = _padded(name), self.packed
        index = bisect_left(range(0, len(packed), WIDTH), name, key=lambda at: packed[at : at + WIDTH])
        return packed.startswith(name, index * WIDTH)

    def union(self, names: Iterable[str]) -> "Ids":
        old = [self.packed[at : at + WIDTH] for at in range(0, len(self.packed), WIDTH)]
        return Ids("".join(dict.fromkeys(sorted([*old, *map(_padded, names)]))))


def _padded(name: str) -> str:
    return name[:WIDTH].ljust(WIDTH)
