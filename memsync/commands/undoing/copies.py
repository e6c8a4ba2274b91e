"""Which copies can be taken out of this device without losing anything."""

import os
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from memsync.kinds import KINDS, RULES, Layout
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.entries import ServersPlace
from memsync.places.instructions.files import INLINED, MainPlace
from memsync.places.restrictions.waiting import changes
from memsync.places.skills import SkillsPlace
from memsync.store.slots import BY_US, Slot
from memsync.store.store import Store
from memsync.store.texts import text_of

EDITED, ORIGINAL = "it has been edited here", "memsync did not put it there"
_NAMING = ("instructions", "import", "setting", "server")  # the kinds that may need a file


@dataclass(eq=False, repr=False)
class Copy:
    """A unit in one place. A block's place is the main file that holds it."""

    place: Place
    unit: Key
    slots: list[Slot] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return self.slots[0].is_block

    @property
    def name(self) -> str:
        """Of a slot in its place."""
        return self.place.row.name if self.is_block else self.slots[0].name

    @property
    def shown(self) -> str:
        return self.place.show(self.place.unit(self.name))

    def remove(self) -> None:
        """Have the sync's next write take it away, which deletes no item."""
        self.place.surplus.update(slot.name for slot in self.slots if not slot.is_block)


def copies_in(places: Iterable[Place]) -> list[Copy]:
    """In the agents' folders, and not in memsync's own."""
    found: dict[tuple[Place, Key], Copy] = {}
    for place in places:
        for slot in place.slots.values() if place.layout not in (Layout.OWN, Layout.TABLE) else ():
            if slot.name in place.entries:
                found.setdefault((place, slot.key.whole), Copy(place, slot.key.whole)).slots.append(slot)
    return list(found.values())


def blocks_in(store: Store, places: Iterable[Place]) -> list[Copy]:
    return [
        Copy(place, slot.key, [slot])
        for place in places
        if isinstance(place, MainPlace)
        for kind in INLINED
        for slot in store.slots.of(place.block_place(kind)).values()
    ]


def must_stay(
    store: Store, every: list[Copy], wanted: list[Copy], reverted: Container[Key] = ()
) -> dict[Copy, str]:
    """Those of the wanted copies that cannot go, each with the reason. Of two, the first is kept."""
    staying = {copy: why for copy in wanted if (why := _is_someones(store, copy))}
    going = dict.fromkeys(copy for copy in wanted if copy not in staying)
    others: dict[Key, list[Slot]] = {}
    for slot in (slot for copy in every if copy not in going for slot in copy.slots):
        others.setdefault(slot.key, []).append(slot)
    for copy in going:
        reasons = (_is_last(store, slot, others.get(slot.key, [])) for slot in copy.slots)
        if why := next(filter(None, reasons), ""):
            staying[copy] = why
            for slot in copy.slots:
                others.setdefault(slot.key, []).append(slot)
    rules = {slot: copy for copy in going if copy.unit.kind in RULES for slot in copy.slots}
    for copy in every if rules else ():
        if (copy not in going or copy in staying) and copy.unit not in reverted:
            for slot in _restricting(copy, list(rules)):
                staying[rules.pop(slot)] = f"it restricts {copy.unit.label}, which stays"
    # What a file that stays runs or imports must stay too, and so must what that one imports.
    naming = [key for key in others if key.kind in _NAMING]
    for key in naming:
        text = text_of(store, key, store.content(key))
        for copy in going:
            if copy not in staying and not copy.is_block and _is_named(copy, key, text):
                staying[copy] = f"{key.label} needs it"
                naming += [copy.unit] * (copy.unit.kind in _NAMING)
    return staying


def _restricting(copy: Copy, rules: list[Slot]) -> Iterator[Slot]:
    """Without such a rule, the next sync would take its restriction for lifted, on every device."""
    place = copy.place
    if isinstance(place, SkillsPlace):
        root, subject = place.guarded.root, place.guarded.subject(copy.unit)
    elif isinstance(place, ServersPlace):
        root, subject = place.guarded.root, place.guarded.subject(copy.name)
    else:
        return
    found = (each for each in changes(place, root, rules) if each.guard.rules.read(each.old, subject))
    yield from dict.fromkeys(each.slot for each in found)


def _is_named(copy: Copy, by: Key, text: str) -> bool:
    if copy.unit.kind == "skill":
        return by.kind in ("setting", "server") and f"skills/{copy.unit.name}/" in text
    is_file = copy.unit.kind == "import" or KINDS[copy.unit.kind].any_file
    return is_file and os.path.basename(copy.unit.name) in text


def _is_someones(store: Store, copy: Copy) -> str:
    place, slots, names = copy.place, copy.slots, {slot.name for slot in copy.slots}
    unit, mine = place.unit(copy.name), store.origin(place.provider)
    records = (record for slot in slots for record in store.history(slot.key).in_order())
    # The first record is the original's, which the same agent may read.
    is_edited = any(record.parents and record.origin == mine for record in records)
    if copy.is_block:
        return EDITED * is_edited
    if all(slot.made != BY_US for slot in slots):
        return ORIGINAL
    if not place.is_writable or any(map(place.is_blocked, names)):
        return "it cannot be read, or waits for your answer"
    if unit in place.clones or any(slot.tracked for slot in slots):
        return "git tracks it"
    beside = (*place.entries, *place.staying) if place.layout is Layout.FOLDERS else ()
    has_more = any(name.startswith(unit + "/") and name not in names for name in beside)
    return EDITED if has_more or is_edited or any(slot.made != BY_US for slot in slots) else ""


def _is_last(store: Store, slot: Slot, others: list[Slot]) -> str:
    for name, value in slot.values.items():
        was_sent_here = store.slots.marks.of(slot.key, name, value).by not in ("", store.device.id)
        if not was_sent_here and all(value not in other.values.values() for other in others):
            return "no other copy has its secret or private text"
    authors = {record.origin.device for record in store.history(slot.key).in_order()}
    return "" if others or authors - {store.device.id} else "it is the last copy"
