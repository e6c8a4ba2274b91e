"""All the records of one item: its views, and the new records that change it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from heapq import heapify, heappop, heappush
from typing import Any

from memsync.model.changes import REPLACES, Add, Conflict, Run, Side, Write
from memsync.model.content import Content, canonical, short_hash
from memsync.model.first_sight import join_lines
from memsync.model.line_edits import line_changes
from memsync.model.records import Origin, Record
from memsync.model.view import Fold, View
from memsync.model.wire import check_value

__all__ = ["Conflict", "History", "Side", "View"]

Base = tuple[str, ...]

CACHED_VIEWS = 8


class History:
    """The methods that make a record also add it."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.records: dict[str, Record] = {}
        self._heads: set[str] = set()
        self._depth: dict[str, int] = {}
        self._sources: dict[str, Base] = {}  # the parents whose content counts
        self._roots: dict[str, int] = {}  # a bit for each first version behind that content
        self._waiting: dict[str, list[Record]] = {}
        self._views: dict[Base, tuple[Fold, View]] = {}
        self._root_count = 0
        for record in records:
            self.add(record)

    @property
    def heads(self) -> Base:
        return tuple(sorted(self._heads))

    def add(self, record: Record) -> None:
        """A known id is ignored. A record stays out until its parents are in, so a cycle never gets in."""
        todo = [record]
        while todo:
            record = todo.pop()
            missing = [parent for parent in record.parents if parent not in self.records]
            if missing:
                self._waiting.setdefault(missing[0], []).append(record)
            elif record.id not in self.records:
                self._link(record)
                todo += self._waiting.pop(record.id, ())

    def _link(self, record: Record) -> None:
        self.records[record.id] = record
        self._heads.difference_update(record.parents)
        self._heads.add(record.id)
        self._depth[record.id] = self._depth_after(record.parents)
        self._sources[record.id] = sources = self._counted(record.parents)
        self._roots[record.id] = self._roots_of(sources) or 1 << self._root_count
        self._root_count += not sources

    def _depth_after(self, parents: Base) -> int:
        return 1 + max((self._depth[parent] for parent in parents), default=-1)

    def _roots_of(self, ids: Iterable[str]) -> int:
        roots = 0
        for record_id in ids:
            roots |= self._roots[record_id]
        return roots

    def _counted(self, base: Base) -> Base:
        """The base without tombstones of an unrelated item that had the same key."""
        if len(base) < 2 or len({self.records[i].deleted for i in base}) < 2:
            return base
        behind = self._ancestors(base, min(self._depth[i] for i in base))
        tips = tuple(i for i in base if i not in behind)
        live = self._roots_of(i for i in tips if not self.records[i].deleted)
        return tuple(i for i in tips if self._roots[i] & live) or tips

    def _ancestors(self, ids: Iterable[str], min_depth: int) -> set[str]:
        found: set[str] = set()
        todo = list(ids)
        while todo:
            for parent in self.records[todo.pop()].parents:
                if parent not in found and self._depth[parent] >= min_depth:
                    found.add(parent)
                    todo.append(parent)
        return found

    def descends(self, a_ids: Iterable[str], b_id: str) -> bool:
        """Whether `b_id` is one of `a_ids` or an ancestor of one."""
        ids = set(a_ids)
        return b_id in ids or (b_id in self.records and b_id in self._ancestors(ids, self._depth[b_id]))

    def in_order(self) -> list[Record]:
        """Parents before their children, and otherwise oldest first."""
        children: dict[str, list[Record]] = {}
        for record in self.records.values():
            for parent in record.parents:
                children.setdefault(parent, []).append(record)
        blockers = {record.id: len(record.parents) for record in self.records.values()}
        ready = [(record.at, record.id) for record in self.records.values() if not record.parents]
        heapify(ready)
        ordered = []
        while ready:
            _, record_id = heappop(ready)
            ordered.append(self.records[record_id])
            for child in children.get(record_id, ()):
                blockers[child.id] -= 1
                if not blockers[child.id]:
                    heappush(ready, (child.at, child.id))
        return ordered

    def view(self, base: Sequence[str] | None = None) -> View:
        return self._folded(self.heads if base is None else base)[1]

    def _folded(self, base: Sequence[str]) -> tuple[Fold, View]:
        ids = _normal(base)
        if ids not in self._views:
            tips = self._counted(ids)
            fold = Fold(self._behind(tips))
            tombstones = [self.records[i].deleted for i in tips]
            deleted = bool(tips) and all(tombstones)
            view = View(
                fold.content, deleted, () if deleted else fold.conflicts, any(tombstones) and not deleted
            )
            if len(self._views) >= CACHED_VIEWS:
                del self._views[next(iter(self._views))]
            self._views[ids] = fold, view
        return self._views[ids]

    def _behind(self, tips: Base) -> list[tuple[Record, int]]:
        """The records whose changes make up the content of these tips, each with its depth."""
        found = set(tips)
        todo = list(tips)
        for record_id in todo:
            for source in self._sources[record_id]:
                if source not in found:
                    found.add(source)
                    todo.append(source)
        return [(self.records[i], self._depth[i]) for i in todo]

    def match(self, digest: str) -> Base | None:
        """The base to adopt for a file with this digest, if it is a known version."""
        now = self.view()
        if self.records and not now.deleted and now.content.digest == digest:
            return self.heads
        known = [record.id for record in self.in_order() if digest and record.digest == digest][-1:]
        # A digest is only its writer's claim, and a wrong base would cost the file its lines.
        return tuple(known) if known and self.view(known).content.digest == digest else None

    def edit(self, key: str, base: Sequence[str], content: Content, origin: Origin, at: int) -> Record:
        """The record whose own view is exactly `content`. Raises ValueError if a field is not JSON."""
        check_value(content.fields)
        fold, view = self._folded(base)
        changes: dict[str, Any] = {"writes": fold.fields.edit(content.fields)}
        if not base:
            changes["text"] = content.text
        elif content.text != view.content.text:
            changes["runs"], changes["removed"] = line_changes(fold.weave, content.text)
        return self._make(key, base, origin, at, content.digest, **changes)

    def delete(self, key: str, base: Sequence[str], origin: Origin, at: int) -> Record:
        return self._make(key, base, origin, at, "", deleted=True)

    def first_sight(
        self, key: str, content: Content, origin: Origin, at: int
    ) -> tuple[Record | None, list[str]]:
        """Add what a copy of unknown descent has that is new. Also gives the deleted lines that it skipped.

        With no live head to join, this is an ordinary edit.
        """
        fold, view = self._folded(self.heads)
        if view.deleted or not self.records:
            return self.edit(key, self.heads, content, origin, at), []
        check_value(content.fields)
        writes = fold.fields.first_sight(content.fields)
        runs, skipped = (
            ((), []) if content.text == view.content.text else join_lines(fold.weave, content.text)
        )
        if not (writes or runs):
            return None, skipped
        return self._make(key, self.heads, origin, at, None, writes=writes, runs=runs), skipped

    def settle(self, key: str, choices: Mapping[str, int | None], origin: Origin, at: int) -> Record:
        """End conflicts by keeping the side with that index, or with None what is there now."""
        fold, view = self._folded(self.heads)
        conflicts = {conflict.id: conflict for conflict in view.conflicts}
        writes: dict[str, Write] = {}
        runs: list[Run] = []
        removed: list[str] = []
        kept: list[str] = []
        for conflict_id, choice in sorted(choices.items()):
            conflict = conflicts.get(conflict_id)
            if conflict is None or not 0 <= (choice or 0) < len(conflict.sides):
                raise ValueError(f"no conflict {conflict_id} with such a side")
            if conflict.field is not None:
                value = conflict.sides[choice or 0].value
                writes[conflict.field] = fold.fields.write(conflict.field, value, settles=True)
                continue
            lines = fold.rivals[conflict_id]
            if choice is None:
                kept += [line.id for line in lines[1:]]
                continue
            # The chosen line is added anew. Otherwise two devices that choose differently would remove both.
            chosen = lines[choice]
            runs.append((Add(fold.weave.namer()(short_hash(chosen.id)), chosen.text, chosen.id, REPLACES),))
            removed += [line.id for line in lines if line is not chosen] + fold.weave.twins(lines)
        changes = {"writes": writes, "runs": tuple(runs), "removed": tuple(removed), "kept": tuple(kept)}
        return self._make(key, self.heads, origin, at, None, deleted=view.deleted, **changes)

    def _make(
        self, key: str, base: Sequence[str], origin: Origin, at: int, digest: str | None, **changes: Any
    ) -> Record:
        """Give the changes an id and add them. With no digest given, it is worked out."""
        record = Record("", key, _normal(base), origin, max(at, 0), **changes)
        record = replace(record, id=short_hash(canonical(record.to_json())))
        if digest is None and not record.deleted:
            behind = self._behind(self._counted(record.parents))
            digest = Fold([*behind, (record, self._depth_after(record.parents))]).content.digest
        record = replace(record, digest=digest or "")
        self.add(record)
        return record


def _normal(base: Iterable[str]) -> Base:
    return tuple(sorted(set(base)))
