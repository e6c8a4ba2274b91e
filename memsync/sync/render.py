"""Turning a plan's steps into the bytes that each slot should hold. It reads files, and writes none."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from memsync import causes
from memsync.errors import LacksSecretError, UnreadableError, UnwritableError, cause
from memsync.git import checkout as git
from memsync.kinds import KINDS
from memsync.model.content import Content, same
from memsync.model.keys import Key
from memsync.model.times import edited_at
from memsync.places.base import Place, Raw
from memsync.places.entries import EntriesPlace
from memsync.places.files import CLOSED, NameTakenError
from memsync.places.instructions.files import comes_as_block
from memsync.places.versions import seen_if_other
from memsync.redact.placeholders import placeholder
from memsync.reports import ADDED, CHANGED, DELETED, NEWS, Change, Note, Report
from memsync.store.slots import BY_US, Slot, Values
from memsync.store.store import Store
from memsync.sync.changes import written
from memsync.sync.plan import Step
from memsync.system.environment import is_within
from memsync.system.writes import ChangedError

_NOTHING = Content({})
_LARGE_BYTES = 64 << 10
_BATCH_BYTES = 16 << 20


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
    private: bool = False  # `new` holds a secret or a private span
    step: Step | None = None  # of a large file, whose bytes are left out until `load` makes them again
    size: int = 0

    def __post_init__(self) -> None:
        """Now, while the item's history is still loaded."""
        store, is_dated = self.place.store, self.new and KINDS[self.place.kind].dated
        self.dated = min(edited_at(store.history(self.key)), store.now) if is_dated else 0  # as in `Write`


@dataclass(eq=False, repr=False)
class Rendered:
    actions: list[Action] = field(default_factory=list)
    moved: list[Slot] = field(default_factory=list)  # their files are right already, so only their base moves
    refused: set[tuple[Place, Key]] = field(default_factory=set)  # new copies that their place cannot hold
    outdated: bool = False  # a file has changed since it was recorded
    report: Report = field(default_factory=Report)


def render(store: Store, steps: list[Step]) -> Rendered:
    done, unwritten = Rendered(), dict[tuple[str, Note], list[str]]()
    for step in steps:
        place, name, key, slot = step
        try:
            _render(store, step, done)
        except (UnreadableError, UnwritableError, OSError) as error:
            if key and not slot:
                done.refused.add((place, key))
                place.unfinished |= isinstance(error, OSError | NameTakenError)
                if not comes_as_block(place, key):
                    unwritten.setdefault((key.label, _why_not(error)), []).append(place.show())
            else:
                place.unfinished |= not isinstance(error, UnwritableError)
                why = _why_not(error, is_update=True)
                done.report.notes[why._replace(text=f"{place.show(name)} is not updated: {why.text}")] = True
    for (label, why), files in unwritten.items():
        text = f"{label} is not written to {', '.join(files)}: {why.text}"
        done.report.notes[why._replace(text=text)] = True
    return done


def _why_not(error: Exception, *, is_update: bool = False) -> Note:
    """That an agent cannot hold an item needs nobody. A missing value or an outdated copy does."""
    if isinstance(error, LacksSecretError):
        return Note(f"{error}. To give it", error.command, standing=True, cause=causes.LACKING)
    if isinstance(error, OSError | NameTakenError | UnreadableError) or is_update:
        return Note(cause(error), standing=True, cause=causes.UNWRITTEN)
    return Note(cause(error), standing=True, level=NEWS, cause=causes.NOT_HELD)


def _render(store: Store, step: Step, done: Rendered) -> None:
    place, name, key, slot = step
    old, before = (place.read(name), (slot.key, slot.base)) if slot else (None, None)
    # What was written since another repository took the path is that one's, unless it may tell of a kept one.
    if old and slot and old.digest != slot.digest and not (place.is_leaving and not slot.key.travels):
        done.outdated |= not place.is_blocked(name)
    elif key:
        new, after = _holding(store, place, name, key, slot, old)
        if old and new.digest == old.digest:
            done.moved.append(replace(after, stamp=old.stamp))
        else:
            change = written(place, name, key, CHANGED if old else ADDED, before, (key, after.base))
            private = bool(after.values) or (not old and CLOSED in store.fields(key))
            done.actions.append(_light(Action(place, name, key, old, new, after, change, private), step))
    elif slot:
        if isinstance(place, EntriesPlace):
            place.set(name, None)
        change = written(place, name, slot.key, DELETED, before, None)
        done.actions.append(_light(Action(place, name, slot.key, old, None, None, change), step))


def _light(action: Action, step: Step) -> Action:
    """So that a sync's memory does not grow with all that it writes."""
    place, size = action.place, sum(len(raw.data) for raw in (action.old, action.new) if raw)
    # A skill that is a link goes in one step, after which its files cannot be read again.
    if (
        size > _LARGE_BYTES
        and KINDS[place.kind].any_file
        and (action.new or is_within(_real(action), place.real))
    ):
        action.step, action.size = step, size
        unload(action)
    return action


def _real(action: Action) -> str:
    return os.path.realpath(action.place.file(action.name))


def unload(action: Action) -> None:
    if action.step:
        action.old, action.new = (raw and raw._replace(data=b"") for raw in (action.old, action.new))


def load(store: Store, action: Action) -> None:
    """Give a large file's action its bytes. Raises ChangedError unless they are what was planned."""
    if action.step:
        place, name, key, slot = action.step
        old = place.read(name) if slot else None
        new = _holding(store, place, name, key, slot, old)[0] if key else None
        if any(raw and held and raw.digest != held.digest for raw, held in ((old, slot), (new, action.slot))):
            raise ChangedError
        action.old, action.new = old, new


def batches(actions: list[Action]) -> Iterator[list[Action]]:
    """The small files, the large ones a few at a time, then the config entries, which may name any of them.

    Slots that share a file stay together.
    """
    yield [action for action in actions if not (action.step or isinstance(action.place, EntriesPlace))]
    files: dict[str, list[Action]] = {}
    for action in (each for each in actions if each.step):
        files.setdefault(_real(action), []).append(action)
    batch: list[Action] = []
    for sharing in files.values():
        if batch and sum(each.size for each in (*batch, *sharing)) > _BATCH_BYTES:
            yield batch
            batch = []
        batch += sharing
    yield batch
    yield [action for action in actions if isinstance(action.place, EntriesPlace)]


def _holding(
    store: Store, place: Place, name: str, key: Key, slot: Slot | None, old: Raw | None
) -> tuple[Raw, Slot]:
    """The bytes with which a slot holds an item as it is now, and the slot once they are written."""
    view = content = store.content(key)
    was = store.content(slot.key, slot.base) if slot else _NOTHING
    if slot and slot.seen is not None and isinstance(place, EntriesPlace):
        content = _as_spelt_here(place, slot, was, view)
    values = _values(store, place, name, key, slot, was)
    new, values, seen, notes = place.rendered(name, content, values, old, was)
    after = Slot(place.id, name, key, store.history(key).heads, "", new.digest, values=values, notes=notes)
    after.seen, after.tracked = seen_if_other(seen, view), bool(slot and slot.tracked)
    after.made = slot.made if slot else BY_US
    return new, after


def _as_spelt_here(place: Place, slot: Slot, was: Content, content: Content) -> Content:
    """A field that no edit touched stays as this slot has it: a command found here, a key for a reference."""
    seen, fields = slot.seen or {}, dict(content.fields)
    for name, value in content.fields.items():
        kept = same(was.fields.get(name), value) if slot.base else place.keeps_local(value, seen.get(name))
        if name in seen and kept:
            fields[name] = seen[name]
    return Content(fields)


def _values(store: Store, place: Place, name: str, key: Key, slot: Slot | None, was: Content) -> Values:
    """The slot's own values, and its mirrors' for placeholders that are new to it."""
    own = slot.values if slot else {}
    offered: dict[str, str | None] = dict(store.slots.values(key))
    if slot and offered:
        before = ascii(was.fields) + was.text
        offered = {n: v for n, v in offered.items() if n not in own and placeholder(n) not in before}
    offered |= slot.owed if slot else {}
    if any(offered.values()) and _could_be_committed(place, name, key):
        offered = {n: v for n, v in offered.items() if v is None}
    return {n: v for n, v in (own | offered).items() if v is not None}


def _could_be_committed(place: Place, name: str, key: Key) -> bool:
    path = place.file(name)
    if place.tree and place.tree.git.git_dir and not os.path.lexists(path):
        return key.is_the_teams
    return git.could_be_committed(os.path.realpath(path), place.home.environment)
