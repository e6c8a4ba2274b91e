"""The records that repair one item. They depend on its records alone, so every device makes the same ones."""

from itertools import pairwise
from typing import Any

from memsync.formats.front_matter import HEAD
from memsync.kinds import Layout, kind_of
from memsync.model import choices
from memsync.model.changes import REPLACES, Add, Write
from memsync.model.content import DATA, Content, short_hash
from memsync.model.graph import Base
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.line_edits import line_changes
from memsync.model.outline import outline
from memsync.model.records import Origin, Record
from memsync.store.store import OURSELVES
from memsync.sync.repairs import nested, whole
from memsync.sync.repairs.lines import Meant
from memsync.sync.repairs.order import changed, merged_apart


def repairs(history: History, key: Key) -> list[Record]:
    """Join the sides one by one, oldest first, and repair each merge that needs it."""
    live = sorted(_sides(history), key=lambda each: (each.at, each.id))
    made: list[Record] = []
    joined: Base = tuple(head.id for head in live[:1])
    for earlier, head in pairwise(live):
        records = _Repair(history, key, joined, (earlier, head)).records()
        made += records
        joined = (records[-1].id,) if records else (*joined, head.id)
    return made


def _sides(history: History) -> list[Record]:
    """The live heads. Where an edit survives a delete, what was deleted is in the merge too."""
    graph = history.records
    if all(graph[head].deleted for head in history.heads):
        return []
    found = [graph[head] for head in graph.surely(lambda: graph.counted(history.heads))]
    for record in found:
        if record.deleted:
            found += [graph[parent] for parent in record.parents if graph[parent] not in found]
    live = {record.id for record in found if not record.deleted}
    return [graph[each] for each in live if each in history.heads or not graph.descends(live - {each}, each)]


def ours(origin: Origin) -> Origin:
    """A repair is in the name of the device whose edit it places, whichever device makes it."""
    return Origin(origin.device, OURSELVES)


class _Repair:
    def __init__(self, history: History, key: Key, joined: Base, heads: tuple[Record, Record]) -> None:
        self._history, self._key, self._heads = history, key, heads
        self._sides = joined, (heads[1].id,)
        self._tip: Base = (*joined, heads[1].id)
        self._made: list[Record] = []
        self._other: str | None = None  # the text in which the earlier side has its way

    def records(self) -> list[Record]:
        history = self._history
        if common := history.records.fork(*self._sides)[0]:
            base, first, second = (history.view(each).content for each in (common, *self._sides))
            self._lines(base.text, first.text, second.text, common)
            self._fields(base.fields, first.fields, second.fields)
        elif shared := self._shared_start():
            first, second = (history.view(each).content for each in self._sides)
            self._lines(shared, first.text, second.text, ())
        if self._other is not None:
            self._list_other(self._other)
        return self._made

    def _shared_start(self) -> str:
        """Stands in for a common version: the lines of the latest first version that both sides have had."""
        graph = self._history.records
        if len({self._history.view(each).content.text for each in (*self._sides, self._tip)}) == 1:
            return ""
        own = [graph.fork(one, other)[1] for one, other in (self._sides, self._sides[::-1])]
        roots = [(record, side) for side in (0, 1) for record in own[side] if not record.parents]
        root, side = max(roots, key=lambda each: (each[0].at, each[0].id))
        known = {line.id for line in self._history.fold(self._sides[1 - side]).weave.all}
        lines = self._history.fold((root.id,)).weave.live
        shared = "".join(line.text for line in lines if line.id in known or not line.text.strip())
        return shared if shared.strip() else ""

    def _record(self, side: int, **changes: Any) -> None:
        # No two have one time, or their ids would decide the order of their lines.
        origin, at = ours(self._heads[side].origin), self._heads[1].at + 1 + len(self._made)
        self._made.append(self._history.amend(str(self._key), self._tip, origin, at, **changes))
        self._tip = (self._made[-1].id,)

    def _without_undone(self, side: int, common: Base) -> str:
        """A side's text, less the new lines that the other side had too, and has deleted since."""
        own, other = (self._history.fold(self._sides[each]).weave for each in (side, 1 - side))
        texts = {line.text for line in (*other.live, *self._history.fold(common).weave.live)}
        had, shape = {line.id for line in other.all}, outline([line.text for line in own.live])
        parents = {line.parent for line in shape if line.kind != "blank"}
        return "".join(
            line.text
            for at, line in enumerate(own.live)
            if line.id not in had or line.text in texts or shape[at].kind != "prose" or at in parents
        )

    def _lines(self, base: str, first: str, second: str, common: Base) -> None:
        history, now = self._history, self._history.view(self._tip)
        if len({base, first, second}) < 3 and changed(base, first, second) == now.content.text:
            return
        if common:
            first, second = (self._without_undone(side, common) for side in (0, 1))
        meant = Meant(base, first, second)
        if not meant.has_moves and now.content.text == merged_apart(base, first, second):
            return
        if not meant.differs_from(now.content.text) and not (meant.disputed or self._false_rivals(meant)):
            return
        runs, removed = line_changes(history.fold(self._tip).weave, meant.text)
        if runs or removed:
            self._record(1, runs=runs, removed=removed)
        if kept := self._false_rivals(meant):
            self._record(1, kept=kept)
        # Two records that reword one line are a conflict that every release lists.
        lines = {number: history.fold(self._tip).weave.live[number].id for number in meant.rivals}
        for side in (0, 1) if lines else ():
            name = history.fold(self._tip).weave.namer()
            wordings = [(lines[number], both[side]) for number, both in meant.rivals.items()]
            adds = (Add(name(short_hash(line, text)), text, line, REPLACES) for line, text in wordings)
            self._record(side, runs=tuple((add,) for add in adds))
        if meant.disputed:
            self._other = Meant(base, first, second, favoured=0).whole_text

    def _false_rivals(self, meant: Meant) -> tuple[str, ...]:
        """Lines that conflict only because each took the place of one line that had moved."""
        if not meant.is_rearranged:
            return ()
        known = {name for side in self._sides for name in self._history.fold(side).rivals}
        return tuple(
            line.id
            for name, lines in self._history.fold(self._tip).rivals.items()
            for line in lines
            if name not in known and line.text not in meant.clashing
        )

    def _fields(self, *versions: dict[str, Any]) -> None:
        kind = kind_of(self._key.kind)
        for conflict in self._history.view(self._tip).conflicts:
            name = conflict.field or ""
            base, first, second = (each.get(name, "") for each in versions)
            standing = self._history.fold(self._tip).fields.standing(name)
            writers = [
                sorted(side.record_id for side in standing if side.value == v) for v in (first, second)
            ]
            is_text = all(isinstance(each, str) for each in (base, first, second))
            if not (is_text and all(writers) and len({base, first, second}) == 3):
                continue
            # A skill's files may be two releases of it, which are never blended.
            is_file = name == DATA and name in versions[0] and kind.any_file and kind.layout is Layout.FILES
            if is_file and (text := whole.merged(self._key.name, base, first, second)):
                self._record(1, writes={name: Write(text, tuple(sorted(writers[0] + writers[1])))})
            if not name.startswith(HEAD):
                continue
            (one, clash), (other, _) = nested.merged(base, first, second), nested.merged(base, second, first)
            if not clash:
                self._record(1, writes={name: Write(one, tuple(sorted(writers[0] + writers[1])))})
            elif (one, other) != (first, second):
                # The conflict stays, but either choice now has the edits that do not clash.
                self._record(0, writes={name: Write(one, tuple(writers[0]))})
                self._record(1, writes={name: Write(other, tuple(writers[1]), self._tip)})

    def _list_other(self, text: str) -> None:
        now = self._history.view(self._tip).content
        if text != now.text:
            other: choices.Files = {self._key.name: Content(now.fields, text)}
            at, lasting = self._heads[1].at + 1, choices.is_lasting(now)
            versions = choices.listed(now) if lasting else [choices.Version(self._heads[1].origin, at, {})]
            versions.append(choices.Version(self._heads[0].origin, at, other))
            fields = choices.listing(now, versions, lasting=lasting).fields
            self._record(1, writes=self._history.fold(self._tip).fields.edit(fields))
