"""The facts about slots that differ from what they held in the way that an old copy would."""

import os
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from memsync.kinds import KINDS, Layout
from memsync.model.content import Content, blob_of
from memsync.model.graph import Base
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.places.base import Place, Raw, Reading
from memsync.places.bind import bind
from memsync.places.versions import applied, is_edited_copy
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.sync.decide import Back
from memsync.sync.edits import Edit
from memsync.sync.first_sight import Newcomer, known_base
from memsync.sync.old_copies.by_git import Trees
from memsync.sync.old_copies.nearest import distance, dropped, nearest, texts_in, texts_of
from memsync.sync.old_copies.times import holder, is_dated


class Difference(NamedTuple):
    place: Place
    name: str
    key: Key
    facts: Back
    slot: Slot | None = None  # none if a deleted item has returned
    raw: Raw | None = None  # none if it is gone
    reading: Reading | None = None
    undoes: bool = False  # something that had arrived here
    source: Base = ()  # the earlier version of which it is an edit


def of_edit(store: Store, trees: Trees, edit: Edit, *, held: bool, alone: bool) -> Difference | None:
    place, slot, raw = edit
    path = place.file(slot.name)
    dated, in_git = is_dated(path, place, slot), not place.tree and bool(trees.around(path))
    if alone and not (dated or held or in_git):
        return None
    history = store.history(slot.key)
    base = history.view(slot.base).content
    if not (reading := place.try_decode(slot.name, raw, slot.values, base)):
        return None
    changed = applied(place, base, base.fields if slot.seen is None else slot.seen, reading.content)
    content = changed or base
    if content.digest == base.digest:
        values = {name: reading.values.get(name) for name in slot.values}
        if values == slot.values:
            return None
        is_old = any(store.slots.was_replaced(slot, name, value) for name, value in values.items())
        is_new = not is_old and any(value not in (None, slot.values[name]) for name, value in values.items())
        facts = Back(dated=dated, known=not is_new, loses=dated, held=held)
        return Difference(place, slot.name, slot.key, facts, slot, raw, reading, is_old)
    version = history.match(content.digest) or _version(store, place, slot, raw, reading)
    version = version or (store.merge_with(slot.key, content.digest) if dated else ())
    if not all(history.descends(slot.base, each) for each in version):
        return None  # it has gone forward
    reading, has_arrived = reading._replace(content=content), partial(_has_arrived, place)
    texts = texts_of(base) - texts_of(content)
    if not version:
        texts &= texts_in(filter(has_arrived, history.records.values())) - {blob_of(base.fields)}
    source = nearest(history, slot.base, content, has_arrived) if not version and (dated or texts) else ()
    older = history.view(source).content if source else base
    if source and older.text == content.text and not distance(older, content):
        version, source = source, ()
    elif source and in_git and not dated:  # only now, since the search costs a view of each merge
        merge = store.merge_with(slot.key, content.digest)
        if merge and all(history.descends(slot.base, each) for each in merge):
            version, source = merge, ()
    if not (version or dated or texts):
        return None
    undoes = bool(texts)
    if version:
        texts = texts_of(base) ^ texts_of(content)
        undoes = any(map(has_arrived, between(history, version, slot.base)))
    # A skill or a server that comes with an old time is one version, and never a blend.
    may_join = not KINDS[place.kind].any_file and not place.row.pointer
    is_closer = bool(source) and distance(older, content) <= distance(base, content)
    if not is_closer or (dated and not may_join) or not _was_made_from(trees, edit, source, content, dated):
        source = ()
    facts = Back(
        dated=dated,
        known=bool(version),
        joins=may_join and not dated and is_edited_copy(history, content),
        from_older=bool(source),
        loses=dated and _loses_later(history, edit, base, content),
        by_git=undoes and in_git and trees.took_back(place, slot, texts, is_known=bool(version)),
        held=held and (undoes or bool(version)),
    )
    undoes &= bool(version) or is_closer
    return Difference(place, slot.name, slot.key, facts, slot, raw, reading, undoes, source)


def _was_made_from(trees: Trees, edit: Edit, version: Base, content: Content, dated: bool) -> bool:
    """Not if it is older than that version, or lacks arrivals that it may never have had."""
    place, slot, _ = edit
    history = place.store.history(slot.key)
    if dated and any(history.records[each].at > place.saved_at(slot.name) for each in version):
        return False
    arrived = texts_in(each for each in history.records.values() if _has_arrived(place, each))
    lacking = dropped(history.view(version).content, content) & arrived
    return not lacking or trees.has_committed(place.file(slot.name), lacking)


def _loses_later(history: History, edit: Edit, base: Content, content: Content) -> bool:
    """Whether a file with an old time changes lines that were recorded after that time, or elsewhere."""
    place, slot, _ = edit
    saved, records = place.saved_at(slot.name), list(history.records.values())
    later = [each for each in records if each.at > saved or (each.parents and _has_arrived(place, each))]
    if place.layout is Layout.FOLDERS:  # a new release is often older than the day its forerunner came here
        later = [each for each in later if each.parents]
    then, now = texts_of(base), texts_of(content)
    return bool((then - now) & texts_in(later) or (later and (now - then) & texts_in(records)))


def of_gone(
    store: Store, trees: Trees, place: Place, gone: list[Slot], held: set[str]
) -> Iterator[Difference]:
    came = {slot: _came_at(store, place, slot) for slot in gone if store.is_live(slot.key)}
    # An old copy lacks the latest arrivals. Whoever tidies up picks among them all.
    staying = (slot for slot in place.slots.values() if slot.name in place.entries)
    latest = max((_came_at(store, place, slot) for slot in staying), default=0) if place.row.pointer else 0
    for slot, at in came.items():
        path, where = place.file(slot.name), holder(place, slot.name)
        if not place.row.pointer and os.path.lexists(path):
            continue  # it is only no longer listed
        by_git = bool(at) and not place.tree
        if by_git and place.row.pointer:
            by_git = trees.took_back(place, slot, [slot.name], is_known=False)
        elif by_git:
            by_git = trees.took_away(path, where)
        facts = Back(dated=is_dated(where, place, slot), known=True, by_git=by_git, held=slot.name in held)
        if facts.dated or facts.held or not slot.held:
            yield Difference(place, slot.name, slot.key, facts, slot, undoes=at > latest)


def with_cleaned(store: Store, trees: Trees, found: list[Difference]) -> list[Difference]:
    """`git clean` leaves no trace but that all untracked files are gone. One alone passes for a delete."""
    gone = {
        each.place.file(each.name): each.key.whole
        for each in found
        if each.slot and not (each.raw or each.place.tree or each.place.row.pointer or each.facts.dated)
        if _came_at(store, each.place, each.slot)
    }
    cleaned = trees.cleaned(list(gone)) if len(set(gone.values())) > 1 else set()
    if len({gone[path] for path in cleaned}) < 2:
        return found
    return [
        each._replace(facts=each.facts._replace(by_git=True))
        if each.place.file(each.name) in cleaned
        else each
        for each in found
    ]


def of_returned(store: Store, place: Place, held: set[str]) -> Iterator[Difference]:
    """Files and entries of items that have been deleted."""
    for name in sorted(place.entries.keys() - place.slots.keys()):
        key = None if place.is_blocked(name) else bind(place, name).key
        if not key or not key.travels or key not in store.items or store.is_live(key):
            continue
        raw = place.try_read(name)
        if raw and (reading := place.try_decode(name, raw, {}, store.content(key))):
            is_whole = not any(place.unit(each) == place.unit(name) for each in place.slots)
            # What is fetched from the bin has its old time too, but gives its folder a new one.
            where = holder(place, place.unit(name) if is_whole else name)
            known = bool(_version(store, place, Slot(place.id, name, key, ()), raw, reading))
            dated = is_dated(where, place) and is_dated(place.file(name), place)
            dated |= known and store.recovering  # it may have arrived after this state was saved
            facts = Back(dated=dated, known=known, held=name in held)
            yield Difference(place, name, key, facts, None, place.unloaded(raw), reading)


def between(history: History, older: tuple[str, ...], newer: tuple[str, ...]) -> list[Record]:
    """The records that lead from one version to a later one."""
    return history.records.fork(newer, older)[1]


def _version(store: Store, place: Place, slot: Slot, raw: Raw, reading: Reading) -> tuple[str, ...]:
    return known_base(store, Newcomer(place, slot, reading.content, raw, cautious=True, switched=False))


def _has_arrived(place: Place, record: Record) -> bool:
    return record.origin != place.store.origin(place.provider)


def _came_at(store: Store, place: Place, slot: Slot) -> int:
    """When the version that a slot holds was made, if that was elsewhere; else 0."""
    records = map(store.history(slot.key).records.__getitem__, slot.base)
    return max((each.at for each in records if _has_arrived(place, each)), default=0)
