"""From the items' views to the writes that bring every slot up to date. Nothing is written here."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.git import checkout as git
from memsync.model.content import Content, same
from memsync.model.keys import MAIN, Key
from memsync.places.base import Place, Raw
from memsync.places.bind import bind, is_wanted
from memsync.places.entries import EntriesPlace
from memsync.reports.report import ADDED, APPROVE, CHANGED, DELETED, IN, MIRROR, REJECT, Change, Pending
from memsync.store.slots import Slot, Values
from memsync.sync import instructions
from memsync.sync.record import seen_if_other
from memsync.sync.run import Run
from memsync.sync.texts import texts_if_asked

_NOTHING = Content({})


@dataclass(eq=False, repr=False)
class Action:
    """One slot going from `old` to `new`, where None is no slot."""

    place: Place
    name: str
    key: Key
    old: Raw | None
    new: Raw | None
    slot: Slot | None  # as it is afterwards
    change: Change


def updates(run: Run, place: Place) -> Iterator[Action]:
    """Bring up to date the slots that a place has."""
    is_main = place.kind == "instructions" and place.row.name == MAIN
    leaving = bool(place.checkout and place.checkout.leaving)
    items = run.store.items
    for scope in {slot.key.scope for slot in place.slots.values()}:
        items.shelf(scope, place.kind)  # one query, not one a slot
    due: list[tuple[Slot, Key | None]] = []
    for name, slot in {**place.slots, **place.stale}.items():
        if not slot.digest or name not in place.entries:
            continue
        if place.is_blocked(name) or leaving:
            if leaving or _is_unwanted_copy(run, place, slot):
                due.append((slot, None))
            continue
        key = instructions.target(run, place, slot) if is_main else slot.key
        item = items.get(key) if key else None
        if not item or item.heads != slot.base or slot.owed or name in place.stale:
            due.append((slot, key))
    held = _held_deletes(run, place, [slot for slot, key in due if key and not run.store.is_live(key)])
    for slot, key in due:
        if place.unit(slot.name) in held and not (key and run.store.is_live(key)):
            continue
        try:
            if action := _update(run, place, slot, key, leaving):
                yield action
        except (UnreadableError, UnwritableError, OSError) as error:
            place.unfinished |= not isinstance(error, UnwritableError)
            run.report.note(f"{place.show(slot.name)} is not updated: {cause(error)}", standing=True)


def _is_unwanted_copy(run: Run, place: Place, slot: Slot) -> bool:
    """A copy that we made of something that is now kept to other agents or devices."""
    if slot.tracked or is_wanted(place, slot.key.name):
        return False
    origin = run.origin(place.provider)
    return all(record.origin != origin for record in run.store.history(slot.key).records.values())


def _held_deletes(run: Run, place: Place, doomed: list[Slot]) -> set[str]:
    """A delete from another device waits if the file holds text that this device alone has."""
    held = set()
    for slot in doomed:
        history = run.store.history(slot.key)
        devices = {history.records[head].origin.device for head in history.heads} - {run.device.id}
        if not slot.values or not devices or isinstance(place, EntriesPlace) or run.store.is_live(slot.key):
            continue
        deleter = run.device_name(min(devices))
        summary = f"{slot.key.label} was deleted on {deleter}, but holds private text or a secret here"
        options = {APPROVE: "deleted here too", REJECT: "brought back everywhere"}
        choice = run.ask(Pending("incoming-delete", slot.key, summary, options, history.heads))
        if choice != APPROVE:
            held.add(place.unit(slot.name))
            place.unfinished = True
        if choice == REJECT:
            for other in doomed:
                if other.key.unit == slot.key.unit and not run.store.is_live(other.key):
                    run.put(other.key, run.store.history(other.key).view().content)
            run.again = True
    return held


def _update(run: Run, place: Place, slot: Slot, key: Key | None, leaving: bool) -> Action | None:
    old = place.read(slot.name)
    if old.digest != slot.digest and not leaving:
        run.again |= not place.is_blocked(slot.name)
        return None
    if key and run.store.is_live(key):
        return _written(run, place, slot.name, key, slot, old)
    if isinstance(place, EntriesPlace):
        place.set(slot.name, None)
    before = run.store.history(slot.key).view(slot.base).content
    change = _change(run, place, slot.name, slot.key, DELETED, before, None)
    return Action(place, slot.name, slot.key, old, None, None, change)


def creation(run: Run, place: Place, key: Key) -> Action | None:
    """Give a place an item that it lacks. Raises UnwritableError if it cannot hold it."""
    return _written(run, place, key.name, key, None, None)


def can_create(run: Run, place: Place, key: Key) -> bool:
    name = key.name
    if name in place.entries or name in place.slots or place.is_blocked(name) or not place.accepts(name):
        return False
    if (place.kind, name) == ("instructions", MAIN):
        return instructions.target(run, place, None) == key
    return bind(place, name).key == key


def _written(
    run: Run, place: Place, name: str, key: Key, slot: Slot | None, old: Raw | None
) -> Action | None:
    history = run.store.history(key)
    view = history.view()
    was, content = _NOTHING, view.content
    if slot:
        was = run.store.history(slot.key).view(slot.base).content
        if slot.seen is not None and isinstance(place, EntriesPlace):
            content = _as_spelt_here(place, slot, was, content)
    rendering = place.render(name, content, _values(run, place, name, key, slot, was), old, was)
    seen = seen_if_other(rendering.seen, view.content)
    new = rendering.raw
    after = Slot(
        place.id, name, key, history.heads, "", new.digest, seen, rendering.values, {}, rendering.notes
    )
    after.tracked = bool(slot and slot.tracked)
    if old and new.digest == old.digest:
        run.slots.save(replace(after, stamp=old.stamp))
        place.stale.pop(name, None)
        return None
    change = _change(run, place, name, key, CHANGED if old else ADDED, was if old else None, view.content)
    return Action(place, name, key, old, new, after, change)


def _as_spelt_here(place: Place, slot: Slot, was: Content, content: Content) -> Content:
    """A field that no edit touched stays as this slot has it: a command found here, a key for a reference."""
    seen, fields = slot.seen or {}, dict(content.fields)
    for name, value in content.fields.items():
        untouched = (
            same(was.fields.get(name), value) if slot.base else place.keeps_local(value, seen.get(name))
        )
        if name in seen and untouched:
            fields[name] = seen[name]
    return Content(fields)


def _values(run: Run, place: Place, name: str, key: Key, slot: Slot | None, was: Content) -> Values:
    """The slot's own values, and its mirrors' for placeholders that are new to it."""
    own = slot.values if slot else {}
    offered: dict[str, str | None] = dict(run.slots.values(key))
    if slot and offered:
        before = ascii(was.fields) + was.text
        offered = {n: v for n, v in offered.items() if n not in own and f":{n}" not in before}
    offered |= slot.owed if slot else {}
    if any(offered.values()) and _could_be_committed(place, name, key):
        offered = {n: v for n, v in offered.items() if v is None}
    return {n: v for n, v in (own | offered).items() if v is not None}


def _could_be_committed(place: Place, name: str, key: Key) -> bool:
    path = place.file(name)
    if place.tree and place.tree.git.git_dir and not os.path.lexists(path):
        return not will_be_ignored(key)
    return git.could_be_committed(os.path.realpath(path))


def will_be_ignored(key: Key) -> bool:
    """Whether a file that arrives in a checkout is listed in `.git/info/exclude`. A team's mirror is not."""
    return not key.scope.startswith("checkout:")


def _change(
    run: Run, place: Place, name: str, key: Key, action: str, before: Content | None, after: Content | None
) -> Change:
    history = run.store.history(key)
    slot = place.slots.get(name)
    news = [history.records[head] for head in history.heads if not slot or head not in slot.base]
    heads = news or [history.records[head] for head in history.heads]
    origin = max(heads, key=lambda record: (record.origin.device != run.device.id, record.at)).origin
    direction = MIRROR if origin.device == run.device.id else IN
    texts = texts_if_asked(run, key, before, after)
    return Change(
        direction,
        action,
        key,
        run.device_name(origin.device),
        origin.provider,
        place.file(name),
        (*place.agents,),
        texts,
    )
