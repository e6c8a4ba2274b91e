"""Recording the known slots whose bytes have changed."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from memsync.formats.imports import is_pointer
from memsync.git import checkout as git
from memsync.model.content import Content
from memsync.model.graph import Base
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.places.base import Place, Raw, Reading
from memsync.places.bodies import lacks
from memsync.places.instructions.files import imported_by
from memsync.places.versions import applied, has_shrunk, line_count, newly_ended, seen_if_other
from memsync.reports import ADDED, APPROVE, CHANGED, REJECT, Answers, Pending, Report
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.store.texts import difference, secrets_in, text_of
from memsync.sync.changes import report_edit, report_masks, report_skipped
from memsync.sync.decide import Do, Edited, decide


class Edit(NamedTuple):
    place: Place
    slot: Slot
    raw: Raw

    @property
    def is_committed(self) -> bool:
        tree = self.place.tree
        return bool(tree and tree.state(self.place.file(self.slot.name)) == git.TRACKED)


def loaded(edits: Iterable[Edit]) -> Iterator[Edit]:
    """One at a time, each with its bytes."""
    for place, slot, raw in edits:
        if again := place.loaded(slot.name, raw):
            yield Edit(place, slot, again)


def record_edits(
    store: Store, edits: list[Edit], answers: Answers, approved: set[Slot]
) -> tuple[Report, set[Key]]:
    """Also returns the items that git has replaced. The next file seen of each is taken as it is."""
    # Two mirrors that git changed at once are not two edits to merge: they are compared afresh.
    committed = [edit.slot for edit in edits if edit.is_committed]
    changed = Counter(slot.key for slot in committed)
    switched = {slot for slot in committed if changed[slot.key] > 1}
    by_hand = {edit.slot.key for edit in edits if edit.slot not in switched}
    report, times = Report(), _times(store.now, edits)
    for edit in loaded(edits):
        _record(store, edit, edit.slot in switched, edit.slot in approved, times[edit.slot], answers, report)
    return report, {slot.key for slot in switched} - by_hand


def _times(now: int, edits: list[Edit]) -> dict[Slot, int]:
    """Of different edits to one item, the one saved last must win, so the others are dated just before."""
    saved: dict[Key, dict[str, float]] = {}
    for place, slot, raw in edits:
        versions = saved.setdefault(slot.key, {})
        versions[raw.digest] = max(versions.get(raw.digest, 0), place.saved_at(slot.name))
    later = {s: sum(at > saved[s.key][raw.digest] for at in saved[s.key].values()) for _, s, raw in edits}
    return {slot: now - number for slot, number in later.items()}


def _record(
    store: Store, edit: Edit, switched: bool, approved: bool, at: int, answers: Answers, report: Report
) -> None:
    place, slot, raw = edit
    history = store.history(slot.key)
    base = history.view(slot.base).content
    reading = Reading(base, {}) if switched else place.try_decode(slot.name, raw, slot.values, base)
    if reading is None:
        return
    now = reading.content
    changed = applied(place, base, base.fields if slot.seen is None else slot.seen, now)
    changed = changed or newly_ended(slot, raw, base)
    content = changed or base
    emptied = not raw.data.strip() and line_count(base) > 0
    shrunk = emptied or has_shrunk(base, content, held=slot.held)
    known = (content.digest != base.digest and history.match(content.digest)) or ()
    facts = Edited(
        switched=switched or (place.kind == "instructions" and _points_anew(edit, base.text, now.text)),
        changes_item=changed is not None,
        shrunk=shrunk,
        meant=shrunk and (approved or edit.is_committed or place.may_shrink(slot.name, raw)),
        made_elsewhere=_is_made_elsewhere(history, known, slot.base, content),
    )
    if decide(facts) is Do.ASK:
        question = _question(store, edit, base, content, emptied)
        facts = facts._replace(answer=report.ask(question, answers) or "")
    match step := decide(facts):
        case Do.START_OVER:
            store.slots.start_over(slot)
        case Do.ASK:
            place.blocked.add(slot.name)
            store.slots.hold(slot)
        case Do.WRITE:
            place.stale[slot.name] = replace(slot, stamp=raw.stamp, digest=raw.digest)
        case _:
            new_base = known if step is Do.ADOPT else slot.base
            if step is Do.RECORD:
                new_base = record_on(store, place, slot, slot.base, content, at)
                report_edit(report, place, slot, CHANGED if slot.digest else ADDED, slot.base, new_base)
            if lines := _overruled(base, content, store.content(slot.key)):
                report_skipped(report, place.show(slot.name), lines)
            report_masks(report, place, _move_on(store, edit, reading, new_base), slot.values)


def _is_made_elsewhere(history: History, known: Base, base: Base, content: Content) -> bool:
    """Whether a file equals a known version because that version was copied over it."""
    if all(history.descends(base, each) for each in known):
        return False
    if all(history.descends(known, each) for each in base):
        return True
    # Taking back an edit gives an earlier text, which another device may have gone back to as well.
    alike = (record.id for record in history.in_order() if record.digest == content.digest)
    return not any(history.descends(base, each) for each in alike)


def _points_anew(edit: Edit, before: str, now: str) -> bool:
    """Whether a file became or ceased to be a pointer, or began to import a mirror, which would then loop."""
    place, slot, _ = edit
    new = imported_by(place, now).items() - imported_by(place, before).items()
    mirrors = (each.path for each in place.store.slots.holding(slot.key) if each.place != place.id)
    imports_a_mirror = bool(new) and not {os.path.realpath(path) for _, path in new}.isdisjoint(mirrors)
    return imports_a_mirror or is_pointer(now) != is_pointer(before)


def record_on(store: Store, place: Place, slot: Slot, base: Base, content: Content, at: int) -> Base:
    """Record what a slot holds as an edit of this version, and give the new one."""
    history = store.history(slot.key)
    for version in place.steps(history.view(base).content, place.dated(slot.name, content)):
        record = history.edit(str(slot.key), base, version, store.origin(place.provider), at)
        store.add(record)
        base = (record.id,)
    return base


def _move_on(store: Store, edit: Edit, reading: Reading, base: tuple[str, ...]) -> Slot:
    old, raw, values = edit.slot, edit.raw, reading.values
    slot = replace(old, base=base, stamp=raw.stamp, digest=raw.digest, values=values, held=False)
    slot.seen = seen_if_other(reading.content.fields, store.content(old.key, base))
    slot.notes = [note for note in old.notes if note not in map(lacks, values)]
    slot.owed = {name: value for name, value in old.owed.items() if values.get(name) == old.values.get(name)}
    store.slots.save(slot)
    before = secrets_in(store, store.content(old.key, old.base)) if values.keys() - old.values.keys() else []
    store.slots.pass_on(slot, old.values, before, store.now)
    return slot


def _overruled(base: Content, content: Content, merged: Content) -> int:
    """How many added lines the merge lacks. A line that two devices add is one, so either can delete it."""
    if content.text in (merged.text, base.text):
        return 0
    return len(set(content.text.split("\n")) - set(base.text.split("\n")) - set(merged.text.split("\n")))


def _question(store: Store, edit: Edit, base: Content, content: Content, emptied: bool) -> Pending:
    place, slot, key = edit.place, edit.slot, edit.slot.key
    what = "was emptied" if emptied else f"went from {line_count(base)} lines to {line_count(content)}"
    return Pending(
        "shrink",
        key,
        f"{place.show(slot.name)} {what}",
        {APPROVE: "shortened everywhere", REJECT: "brought back"},
        (place.id, slot.base, content.digest),
        lambda show: difference(text_of(store, key, base, show), text_of(store, key, content, show)),
    )
