"""The parts of a record, and the conflicts that they can leave in a view."""

from typing import Any, NamedTuple

START = "start"  # the anchor before the first line
END = "end"  # the anchor of sections that are appended to the text
REPLACES = -1  # the rank of a line that takes its anchor's place
LINE_ID_LENGTH = 12


class Add(NamedTuple):
    """A new line. With no anchor, it follows the line before it in its run."""

    id: str
    text: str  # one line; after a purge it can be none, or several
    anchor: str | None = None
    rank: int = 0


Run = tuple[Add, ...]


class Write(NamedTuple):
    """A new value for one field. Other writes to that field are named by their record's id."""

    value: Any  # None removes the field
    replaces: tuple[str, ...] = ()
    outranks: tuple[str, ...] = ()  # writes that lose to this one, but stay listed as a conflict
    aside: bool = False  # True: listed as a side of a conflict, while the earlier value stays in use


class Side(NamedTuple):
    record_id: str
    value: Any


class Conflict(NamedTuple):
    id: str
    field: str | None  # None for lines
    sides: tuple[Side, ...]
