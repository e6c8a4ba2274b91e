"""Merging a text with no known base: its new lines are added, none is removed, and deleted ones stay so."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from memsync.model.changes import REPLACES, START, Add, Run
from memsync.model.content import short_hash, split_lines
from memsync.model.marked import marked_blocks
from memsync.model.outline import Line, first_ids, outline
from memsync.model.weave import Weave


def join_lines(weave: Weave, text: str) -> tuple[tuple[Run, ...], list[str]]:
    """The runs to add, and the lines that were left out because they had been deleted."""
    # Each line keeps the id that it has in the copy, so that joining the same copy again finds it.
    shape = outline(split_lines(text))
    copy = _Copy(weave, [line._replace(seed=i) for line, i in zip(shape, first_ids(shape), strict=True)])
    name = weave.namer()
    runs = []
    for index, lines in copy.inserts().items():
        anchor = weave.live[index - 1].id if index else START
        first, *rest = (Add(name(line.seed), line.text) for line in lines)
        runs.append((first._replace(anchor=anchor, rank=weave.next_rank(anchor)), *rest))
    return tuple(runs), copy.skipped()


class _Copy:
    """A *spot* is an index into all the weave's lines, and an *index* one into its live lines."""

    def __init__(self, weave: Weave, lines: list[Line]) -> None:
        self.weave, self.lines = weave, lines
        self.view = outline([line.text for line in weave.live])
        spot_of = {line.id: spot for spot, line in enumerate(weave.all)}
        self.live_spots = [spot_of[line.id] for line in weave.live]
        self.index_of = {spot: index for index, spot in enumerate(self.live_spots)}
        self.headings = [self.live_spots[i] for i, line in enumerate(self.view) if line.kind == "heading"]
        self.marked, self.marked_in_view = marked_blocks(lines), marked_blocks(self.view)
        self.by_text: dict[str, list[int]] = {}
        self.dead_by_text: dict[str, list[int]] = {}
        # A line is known by the id that it would get where it stands now, or by the one that it got.
        self.spots = self._recognise(spot_of | dict(zip(first_ids(self.view), self.live_spots, strict=True)))
        self._follow_moved_sections()
        self.shared = {self.index_of[spot] for spot in self.spots.values() if spot in self.index_of}
        self.strays = self._strays()
        self.returning = self._needed_headings()
        self.spots = {j: spot for j, spot in self.spots.items() if j not in self.returning}

    def skipped(self) -> list[str]:
        removed = {j for j, spot in self.spots.items() if spot not in self.index_of}
        return [self.lines[j].text[:-1] for j in sorted(removed | self.strays)]

    def _strays(self) -> set[int]:
        """Deleted lines that the copy has moved. In a text that is mostly unknown, they are its own."""
        ever, live = ({line.text for line in lines} for lines in (self.weave.all, self.weave.live))
        known = [line.text in ever for line in self.lines if line.kind != "blank"]
        if 2 * sum(known) <= len(known):
            return set()
        parents = {line.parent for line in self.lines if line.kind != "blank"}
        return {
            j
            for j, line in enumerate(self.lines)
            if line.kind == "prose" and line.text not in live and self.dead_by_text.get(line.text)
            if not (j in self.spots or j in self.marked or j in parents)
        }

    def _recognise(self, by_id: dict[str, int]) -> dict[int, int]:
        """The spot of each line of the copy that the weave has, live or removed. Blank lines have none."""
        ids = [line.seed for line in self.lines]
        # Each line of the weave can match only once, so those that match by id are not searched by text.
        claimed = {by_id.get(line_id) for line_id in ids}
        for spot, placed in enumerate(self.weave.all):
            if spot not in claimed:
                self.by_text.setdefault(placed.text, []).append(spot)
                if spot not in self.index_of:
                    self.dead_by_text.setdefault(placed.text, []).append(spot)
        spots: dict[int, int] = {}
        outdated: set[int] = set()  # lines that are removed, or stand under one that is
        cursor, previous = -1, -1
        for unit in self._units():
            line = self.lines[unit.start]
            found = [by_id[ids[j]] for j in unit if ids[j] in by_id]
            leader = previous if line.kind == "mark" else line.parent
            if unit.start in self.marked:
                found = self._find_marked(unit, found)
            elif len(found) < len(unit):
                # Rewording its context changes its id, so search by text. A line under a new one is new.
                anywhere = line.parent in outdated or line.kind == "mark" or line.fence is not None
                found = self._search(unit, cursor, anywhere) if leader < 0 or leader in spots else []
            if found:
                spots.update(zip(unit, found, strict=True))
                cursor = found[-1]
                if cursor not in self.index_of or line.parent in outdated:
                    outdated.add(unit.start)
            previous = unit.start
        return spots

    def _follow_moved_sections(self) -> None:
        """A move is a removal and an addition. A heading has moved if some of its lines went with it."""
        removed = [j for j, spot in sorted(self.spots.items()) if spot not in self.index_of]
        if not any(self.lines[j].kind == "heading" for j in removed):
            return
        known = set(self.spots.values())
        unknown = [(i, line) for i, line in enumerate(self.view) if self.live_spots[i] not in known]
        headings = {line.text: i for i, line in unknown if line.kind == "heading"}
        under = {(line.parent, line.text): i for i, line in unknown if line.kind in ("heading", "prose")}
        moved: dict[int, int] = {}
        for j in removed:
            if (parent := self.lines[j].parent) in self.spots and self.spots[parent] not in self.index_of:
                index = moved.get(parent, headings.get(self.lines[parent].text))
                if index is not None and (line := (index, self.lines[j].text)) in under:
                    moved |= {parent: index, j: under[line]}
        self.spots |= {j: self.live_spots[index] for j, index in moved.items()}

    def _needed_headings(self) -> set[int]:
        """A new line needs its heading, unless that was merely taken away from above lines that stayed."""
        new, stayed, needed = set(), set(), set()
        titles = {line.text for line in self.view if line.kind == "heading"}
        for j in reversed(range(len(self.lines))):
            line = self.lines[j]
            is_live = j in self.spots and self._reworded(self.spots[j]) in self.index_of
            if is_live or (j in stayed and line.text not in titles):
                stayed.add(line.parent)
            elif j in new or (j not in self.spots and j not in self.strays and line.kind == "prose"):
                new.add(line.parent)
                if line.kind == "heading" and j in self.spots:
                    needed.add(j)
        return needed

    def _units(self) -> Iterator[range]:
        """Each marked block and each fence as a whole, and each other line that is not blank."""
        for j, line in enumerate(self.lines):
            if j in self.marked:
                yield from [self.marked[j]] if self.marked[j].start == j else []
            elif line.kind == "open" or not (line.fence or line.kind == "blank"):
                yield line.fence or range(j, j + 1)

    def _find_marked(self, unit: range, by_id: list[int]) -> list[int]:
        """Another tool's block is known if an equal one is here, or if all of it once was."""
        texts = [self.lines[j].text for j in unit]
        for block in dict.fromkeys(self.marked_in_view.values()):
            if [self.view[index].text for index in block] == texts:
                return [self.live_spots[index] for index in block]
        return by_id if len(by_id) == len(unit) else []

    def _search(self, unit: range, cursor: int, live_too: bool) -> list[int]:
        """The unit's lines by their text, in order, in the cursor's section. A heading may be in any."""
        section = bisect_right(self.headings, self._reworded(cursor))
        start = self.headings[section - 1] if section else 0
        stop = self.headings[section] if section < len(self.headings) else len(self.weave.all)
        if self.lines[unit.start].kind == "heading":
            stop = len(self.weave.all)
        pool = self.by_text if live_too else self.dead_by_text
        found = []
        for j in unit:
            spots = pool.get(self.lines[j].text, [])
            nearest = bisect_left(spots, start)
            if nearest == len(spots) or spots[nearest] >= stop:
                return []
            found.append(spots[nearest])
            start = spots[nearest] + 1
        for j, spot in zip(unit, found, strict=True):
            for unclaimed in (self.by_text, self.dead_by_text):
                spots = unclaimed.get(self.lines[j].text, [])
                del spots[bisect_left(spots, spot) : bisect_right(spots, spot)]
        return found

    def _blocks(self) -> Iterator[tuple[int, range]]:
        """Each stretch of new lines, cut at headings, with the spot of the last known line before it."""
        cursor = -1
        block = None
        for unit in self._units():
            is_new = unit.start not in self.spots and unit.start not in self.strays
            if block and (not is_new or self.lines[unit.start].kind == "heading"):
                yield cursor, block
                block = None
            if unit.start in self.spots:
                if self._is_in_place(unit, cursor):
                    cursor = self.spots[unit[-1]]
            elif is_new:
                block = range(block.start if block else unit.start, unit.stop)
        if block:
            yield cursor, block

    def _is_in_place(self, unit: range, cursor: int) -> bool:
        """Whether new lines may follow a known one. If removed, it may lie where its section once was."""
        spot = self.spots[unit[-1]]
        if self.lines[unit.start].parent in self.returning:
            return False
        is_near = bisect_right(self.headings, spot) == bisect_right(self.headings, cursor)
        return is_near or self._reworded(spot) in self.index_of

    def inserts(self) -> dict[int, list[Line]]:
        """The new lines, by the index of the live line that they go before."""
        inserts: dict[int, list[Line]] = {}
        ends: dict[int, int] = {}
        passed = range(0)
        for cursor, block in self._blocks():
            index = self._behind(cursor)
            stop = self._stop(passed[-1] if index in passed else index, block.start)
            if self.lines[block[-1]].kind in ("open", "code"):
                stop = len(self.view)  # an unclosed fence would swallow whatever came after it
            passed = range(index, stop + 1)
            while stop > index and self.view[stop - 1].kind == "blank":
                stop -= 1
            lines = inserts.setdefault(stop, [])
            above = lines[-1] if lines else self.view[stop - 1] if stop else None
            lines += [*self._spacing(above, block.start), *self.lines[block.start : block.stop]]
            ends[stop] = block.stop
        for index, end in ends.items():
            if _kind(self.lines, end) == "blank" and _kind(self.view, index) not in ("blank", None):
                inserts[index].append(self.lines[end])
        return inserts

    def _reworded(self, spot: int) -> int:
        """The spot of the line that has taken this one's place, if any has."""
        lines = self.weave.all
        while spot + 1 < len(lines) and spot not in self.index_of and lines[spot + 1].rank == REPLACES:
            spot += 1
        return spot

    def _behind(self, cursor: int) -> int:
        """The index just past this spot and any fence or marked block that it is in."""
        index = bisect_right(self.live_spots, self._reworded(cursor))
        return self._past(index - 1) if index else 0

    def _past(self, index: int) -> int:
        whole = self.marked_in_view.get(index) or self.view[index].fence
        return whole.stop if whole else index + 1

    def _stop(self, index: int, j: int) -> int:
        """Where the block at `j` goes: after lines that the copy lacks, but in its own section or list."""
        new = self.lines[j]
        # A table row or a bullet stays with its table or list.
        attached = _kind(self.lines, j - 1) in ("prose", "mark")
        while index < len(self.view):
            line = self.view[index]
            if new.kind == "heading":
                closes_parent = new.parent >= 0 and line.level <= self.lines[new.parent].level
                is_shared_peer = index in self.shared and line.level <= new.level
                stops = line.kind == "heading" and (closes_parent or is_shared_peer)
            elif line.kind == "blank":
                stops = attached
            else:
                stops = line.kind == "heading" or index in self.shared or line.level < new.level
            if stops:
                break
            index = self._past(index)
        return index

    def _spacing(self, above: Line | None, j: int) -> list[Line]:
        """The blank line, if any, that sets the block at `j` off from what will be above it."""
        first = self.lines[j]
        if above is None or above.kind == "blank":
            return []
        loose_list = j >= 2 and _is_bullet(self.lines[j - 2])
        if _is_bullet(above) and _is_bullet(first) and not loose_list:
            return []
        if j == 0:
            return [Line("\n", "blank", short_hash(first.seed), -1, 0)]
        return [self.lines[j - 1]] if self.lines[j - 1].kind == "blank" else []


def _kind(lines: Sequence[Line], index: int) -> str | None:
    return lines[index].kind if 0 <= index < len(lines) else None


def _is_bullet(line: Line) -> bool:
    return line.text.lstrip().startswith(("- ", "* ", "+ "))
