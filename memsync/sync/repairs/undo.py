"""Taking back the edits that wrote over a value's line, and no others."""

from memsync.formats.front_matter import ORDER
from memsync.model.content import DATA, Content
from memsync.redact.placeholders import names_in
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.sync.repairs.whole import merged


def with_values_back(store: Store, slot: Slot, names: list[str]) -> Content:
    """The item as it is now, but for the fields in which the slot has these placeholders."""
    was, now = store.content(slot.key, slot.base).fields, store.content(slot.key)
    back = {field: value for field, value in was.items() if _held(names, value)}
    if DATA in was:
        back[DATA] = _undone(store, slot, names) or was[DATA]
    if ORDER in was:
        back[ORDER] = list(dict.fromkeys([*was[ORDER], *now.fields.get(ORDER, ())]))
    return Content(now.fields | back, now.text)


def _undone(store: Store, slot: Slot, names: list[str]) -> str | None:
    """An edit of a script goes whole, since its other lines may need the one that it wrote."""
    history, text = store.history(slot.key), store.fields(slot.key).get(DATA)
    for record in reversed(history.in_order()):
        if history.descends(slot.base, record.id):
            continue
        old, new = (store.content(slot.key, base).fields.get(DATA) for base in (record.parents, [record.id]))
        if _held(names, old) - _held(names, new):
            if not (isinstance(old, str) and isinstance(new, str) and isinstance(text, str)):
                return None
            text = merged(slot.key.name, new, text, old)
    return text if _held(names, text) == set(names) else None


def _held(names: list[str], value: object) -> set[str]:
    return set(names_in(str(value))).intersection(names)
