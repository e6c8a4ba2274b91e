"""Taking apart the instructions of several agents, once they have been joined."""

from collections.abc import Iterator
from typing import NamedTuple

from memsync.commands.undoing.versions import Merged, taken_back
from memsync.model.content import Content
from memsync.model.keys import Key, Scope
from memsync.model.records import Record
from memsync.places.base import Place
from memsync.redact.placeholders import placeholders_in
from memsync.store.choices import apart_key
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.sync.instructions import own_items, target


class Join(NamedTuple):
    shared: Key
    owns: list[Key]  # the agents' own items, which it ended
    at: int
    device: str


def joins_of(store: Store, shared: Key) -> list[Join]:
    """Those that still hold, oldest first."""
    found: dict[tuple[int, str], list[Key]] = {}
    scope = Scope.parse(shared.scope)
    if shared.kind == "instructions" and scope.tier != "agent" and not scope.place and store.is_live(shared):
        for own in own_items(store, shared):
            if end := _ended_by_command(store, own):
                found.setdefault((end.at, end.origin.device), []).append(own)
    return [Join(shared, owns, *when) for when, owns in sorted(found.items())]


def _ended_by_command(store: Store, own: Key) -> Record | None:
    if own not in store.items or store.is_live(own):
        return None
    end = max(map(store.record, store.items[own].heads), key=lambda record: record.at)
    return end if end.origin.provider == store.origin().provider else None


def take_apart(store: Store, places: list[Place], join: Join) -> Iterator[tuple[Key, Merged]]:
    """Give each item its own text again, with the edits that the joined one has had since."""
    history = store.history(join.shared)
    records = history.in_order()
    ids = [each.id for each in records if (each.at, each.origin.device) == (join.at, join.device)]
    # The shared text may have been chosen as it was.
    joined = history.view(ids or [each.id for each in records if each.at <= join.at]).content
    earlier, now = history.before(ids) if ids else joined, store.content(join.shared)
    texts: dict[Key, Content] = {own: store.content(own) for own in join.owns}
    for key, text in (texts | ({join.shared: earlier} if earlier else {})).items():
        merged = taken_back(text, joined, now)
        if key != join.shared:
            store.slots.remember(key, store.slots.values(join.shared) | store.slots.values(key))
            store.choose(apart_key(join.shared.scope, key.scope), True)
        if key != join.shared or merged.content != now:
            store.put(key, merged.content)
            yield key, merged
    if not earlier:
        store.delete(join.shared)
    _hand_values_back(store, places, join)


def _hand_values_back(store: Store, places: list[Place], join: Join) -> None:
    """A file keeps private text whose line goes. This may go, since the agent whose it was keeps it."""
    names: dict[Slot, set[str]] = {}
    for place in filter(lambda each: each.is_main_or_nested, places):
        if (slot := place.slots.get(place.row.name)) and slot.key == join.shared:
            key = target(store, place, slot) or slot.key
            text = store.content(key).text if store.is_live(key) else ""
            names[slot] = {name for _, _, name in placeholders_in(text)}
    held = {(name, slot.values.get(name)) for slot in names for name in names[slot]}
    for slot, own in names.items():
        slot.owed |= {name: None for name, value in slot.values.items() & held if name not in own}
        store.slots.save(slot)
