"""Merging by line: every line that was ever added, in one order, with the removed ones hidden."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memsync.model.changes import END, REPLACES, START
from memsync.model.markdown import BARS, heading_level
from memsync.model.outline import Namer, has_words
from memsync.model.past import Ids, OlderError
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


class OldLines(NamedTuple):
    """A weave in a checkpoint. Removed lines that can no longer affect a merge are dropped."""

    children: dict[str, list[Placed]]  # under a line that is not open, its nearest open descendants
    open: set[str]  # the lines that later ones may use as anchors
    removed: set[str]
    kept: set[str]
    headed: set[str]
    originals: dict[str, str]
    used: Ids  # every id so far, those of dropped lines included


NO_LINES = OldLines({}, set(), set(), set(), set(), {}, Ids())


class Lines:
    """The line changes of some records. The order in which they are added makes no difference."""

    def __init__(self, old: OldLines) -> None:
        self.old = old
        self.placed = {line.id: line for lines in old.children.values() for line in lines}
        self.new: dict[str, Placed] = {}
        self.removed = set(old.removed)
        self.kept = set(old.kept)

    def add(self, record: Record, depth: int) -> None:
        """Raises OlderError if the record's lines cannot be placed among the old ones."""
        old = self.old
        if any(self.is_closed(each) or each in old.removed for each in record.kept):
            raise OlderError
        self.removed.update(record.removed)
        self.kept.update(record.kept)
        previous = START
        for number, add in enumerate(add for run in record.added for add in run):
            # A valid rank never exceeds the depth. A forged one is capped, so later lines can outrank it.
            anchor, rank = add.anchor or previous, min(add.rank, depth)
            line = Placed(depth, record.at, record.id, number, add.id, add.text, anchor, rank)
            counts = add.id not in self.placed or line < self.placed[add.id]
            if old is not NO_LINES and counts and (add.id in old.used or self.is_closed(anchor)):
                raise OlderError
            if counts:
                self.placed[add.id] = self.new[add.id] = line
            if rank == REPLACES:
                self.removed.add(anchor)
            previous = add.id

    def is_closed(self, line_id: str) -> bool:
        return line_id not in self.old.open and line_id in self.old.used

    def is_used(self, line_id: str) -> bool:
        return line_id in self.placed or line_id in self.removed or line_id in self.old.used


class Weave:
    """The lines of some records, in the order of the text."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._headed = lines.old.headed | _leading_to_headings(lines.new)
        self._children = _children(lines, self._headed)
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

    def _originals(self) -> dict[str, str]:
        """For each rewording, the line that it goes back to."""
        original = dict(self._lines.old.originals)
        for line in self.all:
            if line.rank == REPLACES and line.id not in self._lines.kept:
                original[line.id] = original.get(line.anchor, line.anchor)
        return original

    def rivals(self) -> dict[str, list[Placed]]:
        """Live lines that are different rewordings of one line, by that line's id."""
        original = self._originals()
        groups: dict[str, list[Placed]] = {}
        for line in self.live:
            if line.id in original:
                groups.setdefault(original[line.id], []).append(line)
        return {first: group for first, group in groups.items() if len({line.text for line in group}) > 1}

    def namer(self) -> Namer:
        return Namer(self._lines.is_used)

    def next_rank(self, anchor: str) -> int:
        return 1 + max([0, *(line.rank for line in self._children.get(anchor, ()))])

    def twins(self, lines: Iterable[Placed]) -> list[str]:
        """The hidden copies of these live lines, which must go when they go."""
        return [twin for line in lines for twin in self._twins.get(line.id, ())]

    def pruned(self, later: Sequence[Record]) -> OldLines:
        """The lines for a checkpoint: those that are not removed, and those that these records name."""
        lines = self._lines
        if any(line != lines.placed[line.id] for line in self.all):
            raise OlderError  # a line's anchor is missing, and may still arrive
        adds = [add for record in later for run in record.added for add in run]
        named = {name for add in adds for name in (add.id, add.anchor) if name in lines.placed}
        named = {name for name in named if not lines.is_closed(name)}
        opened = {START, END, *named, *(lines.placed.keys() - lines.removed)}
        children: dict[str, list[Placed]] = {}
        for anchor in sorted(opened & self._children.keys()):
            # A removed line is kept if open lines are below it, or if `next_rank` needs its rank.
            highest = max(self._children[anchor], key=lambda line: line.rank)
            for line in self._children[anchor]:
                if line.id not in opened and (below := self._nearest(line, opened)):
                    children[line.id] = below
                if line.id in opened or line.id in children or line is highest:
                    shown = line._replace(text="") if line.id in lines.removed else line
                    children.setdefault(anchor, []).append(shown)
        left = {line.id: line.anchor for each in children.values() for line in each}
        used = lines.old.used.union(lines.new.keys() | lines.removed)
        original = self._originals()
        return OldLines(
            children,
            opened,
            lines.removed & left.keys(),
            {each for each in lines.kept if each in left or each not in used},
            self._headed & left.keys(),
            {anchor: original[anchor] for anchor in left.values() if anchor in original},
            used,
        )

    def _nearest(self, top: Placed, wanted: set[str]) -> list[Placed]:
        """The wanted lines below this one with no other wanted line between, last first."""
        found, stack = [], [top]
        while stack:
            line = stack.pop()
            if line.id in wanted:
                found.append(line)
            else:
                stack += self._children.get(line.id, ())
        return found[::-1]


def _stands_alone(text: str) -> bool:
    """Whether two copies of this line may show as one. Each block needs its own blanks and fence bars."""
    return has_words(text) and not text.lstrip().startswith(BARS)


def _children(lines: Lines, headed: set[str]) -> dict[str, list[Placed]]:
    """The lines on each anchor, last first."""
    children: dict[str, list[Placed]] = {}
    placed, old = lines.placed, lines.old.children
    for line in lines.new.values():
        # An anchor must be older than its line, which rules out cycles. Other lines go to the end.
        if line.anchor not in (START, END) and not placed.get(line.anchor, line) < line:
            line = line._replace(anchor=END, rank=0)
        children.setdefault(line.anchor, []).append(line)

    def order(line: Placed) -> tuple[bool, int, bool, int, str, int]:
        rank = line.rank if line.anchor == END else -line.rank
        return line.rank != REPLACES, rank, line.id in headed, line.at, line.record_id, line.number

    for anchor, siblings in children.items():
        siblings += old.get(anchor, ())
        if len(siblings) > 1:
            siblings.sort(key=order, reverse=True)
    return old | children


def _leading_to_headings(placed: dict[str, Placed]) -> set[str]:
    """Lines whose record goes on to a heading. They sort last, or other blocks would land under it."""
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
