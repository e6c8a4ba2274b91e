"""Merging by line: every line that was ever added, in one order, with the removed ones hidden."""

from collections.abc import Iterable
from typing import NamedTuple

from memsync.model.changes import END, REPLACES, START
from memsync.model.outline import BARS, Namer, has_words, heading_level
from memsync.model.records import Record


class Placed(NamedTuple):
    """A line as one record added it. Of two with one id, the lesser counts."""

    depth: int
    at: int
    record_id: str
    number: int  # among the lines of its record
    id: str
    text: str
    anchor: str
    rank: int


class Lines:
    """The line changes of some records. The order in which they are added makes no difference."""

    def __init__(self) -> None:
        self.placed: dict[str, Placed] = {}
        self.removed: set[str] = set()
        self.kept: set[str] = set()

    def add(self, record: Record, depth: int) -> None:
        self.removed.update(record.removed)
        self.kept.update(record.kept)
        previous = START
        for number, add in enumerate(add for run in record.added for add in run):
            # A true rank never exceeds the depth. Capping it leaves room for every later insert.
            anchor, rank = add.anchor or previous, min(add.rank, depth)
            line = Placed(depth, record.at, record.id, number, add.id, add.text, anchor, rank)
            if add.id not in self.placed or line < self.placed[add.id]:
                self.placed[add.id] = line
            if rank == REPLACES:
                self.removed.add(anchor)
            previous = add.id


class Weave:
    """Those lines, put in order."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._children = _children(lines.placed)
        self.all: list[Placed] = []
        self.live: list[Placed] = []
        self._twins: dict[str, list[str]] = {}
        stack = [*self._children.get(END, ()), *self._children.get(START, ())]
        taken: dict[tuple[str, int, str], str] = {}
        shown_as: dict[str, str] = {}
        while stack:
            line = stack.pop()
            self.all.append(line)
            stack += self._children.get(line.id, ())
            if line.id in lines.removed or not line.text:
                continue
            # The same change in the same place has two ids if one side also renamed the heading above it.
            # Equal ranks on one anchor mean that neither side had seen the other.
            anchor = line.anchor if line.rank else shown_as.get(line.anchor, line.anchor)
            shown = taken.setdefault((anchor, line.rank, line.text), line.id)
            if shown == line.id or not (line.rank == REPLACES or _stands_alone(line.text)):
                self.live.append(line)
            else:
                shown_as[line.id] = shown
                self._twins.setdefault(shown, []).append(line.id)

    def rivals(self) -> dict[str, list[Placed]]:
        """Live lines that are different rewordings of one line, by that line's id."""
        original: dict[str, str] = {}
        for line in self.all:
            if line.rank == REPLACES and line.id not in self._lines.kept:
                original[line.id] = original.get(line.anchor, line.anchor)
        groups: dict[str, list[Placed]] = {}
        for line in self.live:
            if line.id in original:
                groups.setdefault(original[line.id], []).append(line)
        return {first: group for first, group in groups.items() if len({line.text for line in group}) > 1}

    def namer(self) -> Namer:
        return Namer(self._lines.placed.keys() | self._lines.removed)

    def next_rank(self, anchor: str) -> int:
        return 1 + max([0, *(line.rank for line in self._children.get(anchor, ()))])

    def twins(self, lines: Iterable[Placed]) -> list[str]:
        """The hidden copies of these live lines, which must go when they go."""
        return [twin for line in lines for twin in self._twins.get(line.id, ())]


def _stands_alone(text: str) -> bool:
    """Blank lines and fence bars do not: each block needs its own."""
    return has_words(text) and not text.lstrip().startswith(BARS)


def _children(placed: dict[str, Placed]) -> dict[str, list[Placed]]:
    """The lines on each anchor, last first."""
    children: dict[str, list[Placed]] = {}
    for line in placed.values():
        # A true anchor is older than its line. Holding to that rules out cycles; strays go to the end.
        if line.anchor not in (START, END) and not placed.get(line.anchor, line) < line:
            line = line._replace(anchor=END, rank=0)
        children.setdefault(line.anchor, []).append(line)
    headed = _leading_to_headings(placed)

    def order(line: Placed) -> tuple[bool, int, bool, int, str, int]:
        rank = line.rank if line.anchor == END else -line.rank
        return line.rank != REPLACES, rank, line.id in headed, line.at, line.record_id, line.number

    for siblings in children.values():
        if len(siblings) > 1:
            siblings.sort(key=order, reverse=True)
    return children


def _leading_to_headings(placed: dict[str, Placed]) -> set[str]:
    """Lines that their own record follows with a heading, which would capture any block put behind them."""
    found: set[str] = set()
    for line in placed.values():
        if not (line.text.startswith("#") and heading_level(line.text)):
            continue
        while line.id not in found:
            found.add(line.id)
            before = placed.get(line.anchor)
            if before is None or before.record_id != line.record_id:
                break
            line = before
    return found
