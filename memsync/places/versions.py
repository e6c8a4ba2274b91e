"""Comparing what a slot reads as with an item's versions. These functions read no file."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from memsync.agents import SERVER_DIALECTS
from memsync.kinds import Layout
from memsync.model.choices import VERSIONS, is_lasting
from memsync.model.content import DATA, Content, is_hint, same, short_hash
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.times import EDITED
from memsync.places.base import STYLE, Place, Raw
from memsync.places.bind import bind
from memsync.store.slots import Slot
from memsync.store.texts import first_masked_on

ENDED = "_ended"  # gets a new value whenever somebody adds the final newline, and nothing else

_LONG_FILE_LINES = 20
_SHRUNK_TO = 0.2


def applied(place: Place, base: Content, seen: dict[str, Any], now: Content) -> Content | None:
    """The base with what changed in the slot, or None if nothing did.

    A field that the slot's dialect cannot hold was not seen, so its absence now deletes nothing.
    """
    fields = dict(base.fields)
    for name in seen.keys() | now.fields.keys():
        before, value = seen.get(name), now.fields.get(name)
        if name in (STYLE, EDITED, ENDED, VERSIONS) or same(before, value):
            continue
        if not place.keeps_local(base.fields.get(name), value):
            fields[name] = value
    fields = {name: value for name, value in fields.items() if value is not None}
    if place.layout is Layout.SERVERS:
        from memsync.formats.servers.counterparts import carried_back

        fields = carried_back(
            SERVER_DIALECTS[place.row.dialect], SERVER_DIALECTS.values(), fields, seen, now.fields
        )
    names = fields.keys() | base.fields.keys()
    changed = [name for name in names if not same(fields.get(name), base.fields.get(name))]
    # Agents respell the entries of their config files merely by running.
    respelt = place.layout in (Layout.SERVERS, Layout.SETTINGS, Layout.TABLE) and all(map(is_hint, changed))
    if now.text == base.text and (respelt or not changed):
        return None
    fields.pop(STYLE, None)
    if not is_lasting(base):
        fields.pop(VERSIONS, None)  # whoever edits the order in use has chosen it
    return Content(fields | ({STYLE: now.fields[STYLE]} if STYLE in now.fields else {}), now.text)


def newly_ended(slot: Slot, raw: Raw, base: Content) -> Content | None:
    """The base as an edit, if the file has only gained its final newline.

    Taking it away never travels, so two editors that disagree about it cannot take turns.
    """
    before = raw._replace(data=raw.data.removesuffix(b"\n").removesuffix(b"\r"))
    if before.digest != slot.digest or before.data == raw.data:
        return None
    style = " ".join(word for word in str(base.fields.get(STYLE, "")).split() if word != "open")
    fields = base.fields | {STYLE: style, ENDED: short_hash(str(base.fields.get(ENDED)), base.digest)}
    return Content({name: value for name, value in fields.items() if name != STYLE or value}, base.text)


def key_of(place: Place, name: str) -> Key | None:
    return place.slots[name].key if name in place.slots else bind(place, name).key


def is_original(place: Place, key: Key) -> bool:
    """Whether all of an item was written in this very place."""
    origin = place.store.origin(place.provider)
    return all(record.origin == origin for record in place.store.history(key).records.values())


def is_linked(place: Place, slot: Slot) -> bool:
    """Another copy is this very file. Only a person makes links, and a change to one is to both."""
    others = (each for each in place.store.slots.holding(slot.key) if each.place != place.id)
    real = os.path.realpath(place.file(slot.name))
    return not place.row.pointer and any(os.path.realpath(each.path) == real for each in others)


def owner_test(place: Place, name: str, item: Key | None = None) -> Callable[[str], bool]:
    """Tells whether a placeholder in a slot's item came from this device, which then has its real value."""

    @cache
    def owns(secret: str) -> bool:
        key, store = item or key_of(place, name), place.store
        return not key or first_masked_on(store, key, secret) in ("", store.device.id)

    return owns


def seen_if_other(fields: dict[str, Any], base: Content) -> dict[str, Any] | None:
    unseen = {STYLE: "", EDITED: ""}
    return None if fields | unseen == base.fields | unseen else fields


def is_edited_copy(history: History, content: Content) -> bool:
    return _known_share(history, content) > 0.5


def is_old_copy(history: History, content: Content) -> bool:
    """Whether all of it has been in the item at some time. An old merge has, and yet equals no version."""
    return has_old_fields(history, content) and _known_share(history, content) == 1


def has_old_fields(history: History, content: Content) -> bool:
    records = history.records.values()
    written = [(name, write.value) for record in records for name, write in record.writes.items()]
    return all(is_hint(field[0]) or field in written for field in content.fields.items())


def _known_share(history: History, content: Content) -> float:
    texts = (text for record in history.records.values() for text in record.texts())
    known = {line for text in texts for line in text.split("\n")}
    lines = [line for line in content.text.split("\n") if line.strip()]
    return sum(line in known for line in lines) / len(lines) if lines else 0


def has_shrunk(base: Content, content: Content, *, held: bool) -> bool:
    """A loss that is held stays one, however many other lines are added around it."""
    before = line_count(base)
    if before >= _LONG_FILE_LINES and 0 <= line_count(content) < before * _SHRUNK_TO:
        return True
    if not held:
        return False
    then, now = (Counter(str(each.fields.get(DATA, each.text)).splitlines()) for each in (base, content))
    return (then & now).total() < before * _SHRUNK_TO


def line_count(content: Content) -> int:
    """-1 for a binary."""
    body = content.fields.get(DATA, content.text)
    return body.count("\n") if isinstance(body, str) else -1
