"""Recording what changed in the slots that this device already knows."""

from collections import Counter
from dataclasses import replace
from typing import Any

from memsync.errors import UnreadableError
from memsync.formats.imports import is_pointer
from memsync.git import checkout as git
from memsync.model.content import Content, is_hint, same
from memsync.model.history import History
from memsync.places.base import STYLE, Place, Raw, Reading
from memsync.places.bind import bind
from memsync.places.bodies import DATA, lacks
from memsync.places.entries import EntriesPlace
from memsync.places.work_tree import is_of_checkout
from memsync.reports.report import ADDED, APPROVE, CHANGED, REJECT, Pending
from memsync.store.slots import Slot
from memsync.sync import scan
from memsync.sync.deletes import record_deletes
from memsync.sync.run import Run
from memsync.sync.texts import difference, report_edit, text_of
from memsync.wording import count

_LONG_FILE_LINES = 20
_SHRUNK_TO = 0.2

Edit = tuple[Place, Slot, Raw]


def record_edits(run: Run, places: list[Place]) -> None:
    edits: list[Edit] = []
    vanished = [(place, _compare(run, place, edits)) for place in places]
    for place, slot, raw in _without_branch_switches(run, edits):
        _record(run, place, slot, raw)
    for place, gone in vanished:
        if gone:
            record_deletes(run, place, gone)


def start_over(run: Run, slot: Slot) -> None:
    run.slots.drop(slot.place, slot.name)
    run.unseen.add((slot.place, slot.name))


def _compare(run: Run, place: Place, edits: list[Edit]) -> list[Slot]:
    """Add a place's changed slots to `edits`, and return those that are gone."""
    gone = []
    for name, slot in list(place.slots.items()):
        if place.is_blocked(name) or (place.tree and _is_gits_doing(run, place, slot)):
            continue
        binding = bind(place, name)
        stamp = place.entries.get(name)
        if binding.key is None or not place.accepts(name):
            place.blocked.add(name)
        elif slot.key not in binding and binding.shared and binding.shared.travels:
            start_over(run, slot)
        elif slot.key not in binding:
            run.slots.drop(place.id, name)  # whatever that scope saw deleted long ago, this file is current
        elif stamp is None:
            gone.append(slot)
        elif (not stamp or stamp != slot.stamp or slot.held) and (raw := scan.read(place, name)):
            if raw.digest != slot.digest:
                edits.append((place, slot, raw))
            elif raw.stamp != slot.stamp or slot.held:
                slot.stamp, slot.held = raw.stamp, False
                run.slots.save(slot)
    return gone


def _is_gits_doing(run: Run, place: Place, slot: Slot) -> bool:
    """Whether git has taken this slot away. It then rests: neither deleted nor made again."""
    assert place.tree
    state = place.tree.state(place.file(slot.name))
    if slot.name in place.entries:
        tracked = state in (git.TRACKED, git.MODIFIED) or (
            state == git.LOOSE and not is_of_checkout(slot.key)
        )
        tracked &= place.tree.in_git(place, slot.name)
        if tracked != slot.tracked:
            slot.tracked = tracked
            run.slots.save(slot)
        return False
    by_git = slot.tracked and state not in (git.MODIFIED, git.LOOSE)
    if by_git and slot.digest:
        run.slots.save(replace(slot, stamp="", digest=""))
    return by_git or not slot.digest


def _is_committed(place: Place, slot: Slot) -> bool:
    return bool(place.tree and place.tree.state(place.file(slot.name)) == git.TRACKED)


def _without_branch_switches(run: Run, edits: list[Edit]) -> list[Edit]:
    """Two mirrors that git changed at once are not two edits to merge: they are compared afresh."""
    committed = [slot for place, slot, _ in edits if _is_committed(place, slot)]
    changed = Counter(slot.key for slot in committed)
    switched = {id(slot): slot for slot in committed if changed[slot.key] > 1}
    for key in {slot.key for slot in switched.values()}:
        mirrors = [slot for slot in run.slots.holding(key) if id(slot) not in switched]
        if not any(slot is mirror for _, slot, _ in edits for mirror in mirrors):
            run.branched.add(key)
    for slot in switched.values():
        start_over(run, slot)
    return [edit for edit in edits if id(edit[1]) not in switched]


def decode(place: Place, name: str, raw: Raw, slot: Slot | None, before: Content) -> Reading | None:
    try:
        return place.decode(name, raw, slot.values if slot else {}, before)
    except UnreadableError as error:
        scan.skip(place, name, error)
        return None


def _known_share(history: History, content: Content) -> float:
    """How many of a text's lines have been in the item at some time."""
    texts = (text for record in history.records.values() for text in record.texts())
    known = {line for text in texts for line in text.split("\n")}
    lines = [line for line in content.text.split("\n") if line.strip()]
    return sum(line in known for line in lines) / len(lines) if lines else 0


def is_edited_copy(history: History, content: Content) -> bool:
    return _known_share(history, content) > 0.5


def is_old_copy(history: History, content: Content) -> bool:
    """Whether it has nothing that the item never had, as with a merge that is no version itself."""
    written = [
        (name, write.value) for record in history.records.values() for name, write in record.writes.items()
    ]
    fields_known = all(is_hint(field[0]) or field in written for field in content.fields.items())
    return fields_known and _known_share(history, content) == 1


def seen_if_other(fields: dict[str, Any], base: Content) -> dict[str, Any] | None:
    return None if {**fields, STYLE: ""} == {**base.fields, STYLE: ""} else fields


def _record(run: Run, place: Place, slot: Slot, raw: Raw) -> None:
    history = run.store.history(slot.key)
    base = history.view(slot.base).content
    reading = decode(place, slot.name, raw, slot, base)
    if reading is None:
        return
    now = reading.content
    if place.kind == "instructions" and is_pointer(now.text) != is_pointer(base.text):
        start_over(run, slot)
        return
    content = applied(place, base, base.fields if slot.seen is None else slot.seen, now)
    new_base = slot.base
    if content is not None:
        if not _may_shrink(run, place, slot, raw, base, content):
            return
        known = history.match(content.digest) if content.digest != base.digest else None
        if known and not all(history.descends(slot.base, each) for each in known):
            new_base = known  # the same edit was made elsewhere, or this folder is shared with another device
        else:
            for step in place.steps(base, content):
                record = history.edit(str(slot.key), new_base, step, run.origin(place.provider), run.now)
                run.store.add(record)
                new_base = (record.id,)
            report_edit(run, place, slot, CHANGED if slot.digest else ADDED, base, content)
        _report_overruled(run, place, slot, base, content)
    seen = seen_if_other(now.fields, history.view(new_base).content)
    settled = {lacks(name) for name in reading.values}
    edited = replace(
        slot, base=new_base, stamp=raw.stamp, digest=raw.digest, seen=seen, values=reading.values
    )
    edited.held = False
    edited.notes = [note for note in slot.notes if note not in settled]
    edited.owed = {n: v for n, v in slot.owed.items() if reading.values.get(n) == slot.values.get(n)}
    run.slots.save(edited)
    run.slots.pass_on(edited, slot.values)
    report_masks(run, place, edited, slot.values)


def _report_overruled(run: Run, place: Place, slot: Slot, base: Content, content: Content) -> None:
    """Two devices that add the same line add one line, so a delete of it elsewhere takes it here too."""
    merged = run.store.history(slot.key).view().content.text
    if merged != content.text:
        added = set(content.text.split("\n")) - set(base.text.split("\n"))
        if gone := added - set(merged.split("\n")):
            report_skipped(run, place.show(slot.name), len(gone))


def report_skipped(run: Run, file: str, lines: int) -> None:
    text = f"{file} had {count(lines, 'line')} that had been deleted elsewhere; the backup keeps them"
    run.report.note(text, "memsync restore --list")


def applied(place: Place, base: Content, seen: dict[str, Any], now: Content) -> Content | None:
    """The base with what changed in the slot. What its dialect cannot hold is neither seen nor lost."""
    fields = dict(base.fields)
    for name in seen.keys() | now.fields.keys():
        before, value = seen.get(name), now.fields.get(name)
        if name != STYLE and not same(before, value) and not place.keeps_local(base.fields.get(name), value):
            fields[name] = value
    fields = {name: value for name, value in fields.items() if value is not None}
    changed = [
        name
        for name in fields.keys() | base.fields.keys()
        if not same(fields.get(name), base.fields.get(name))
    ]
    # Agents respell the entries of their config files merely by running.
    respelt = isinstance(place, EntriesPlace) and all(map(is_hint, changed))
    if now.text == base.text and (respelt or not changed):
        return None
    fields.pop(STYLE, None)
    return Content(fields | ({STYLE: now.fields[STYLE]} if STYLE in now.fields else {}), now.text)


def _may_shrink(run: Run, place: Place, slot: Slot, raw: Raw, base: Content, content: Content) -> bool:
    before, after = _lines(base), _lines(content)
    emptied = not raw.data.strip() and before > 0
    shrunk = before >= _LONG_FILE_LINES and 0 <= after < before * _SHRUNK_TO
    if not (emptied or shrunk or (slot.held and _lines_kept(base, content) < before * _SHRUNK_TO)):
        return True
    if _is_committed(place, slot) or place.may_shrink(slot.name, raw):
        return True
    pending = Pending(
        "shrink",
        slot.key,
        f"{place.show(slot.name)} " + ("was emptied" if emptied else f"went from {before} lines to {after}"),
        {APPROVE: "shortened everywhere", REJECT: "brought back"},
        (place.id, slot.base, content.digest),
        lambda: difference(text_of(run, slot.key, base), text_of(run, slot.key, content)),
    )
    choice = run.ask(pending)
    if choice == REJECT:
        place.stale[slot.name] = replace(slot, stamp=raw.stamp, digest=raw.digest)
    elif choice is None:
        place.blocked.add(slot.name)
        run.slots.hold(slot)
    return choice == APPROVE


def _lines_kept(base: Content, content: Content) -> int:
    before, after = (Counter(str(each.fields.get(DATA, each.text)).splitlines()) for each in (base, content))
    return (before & after).total()


def _lines(content: Content) -> int:
    """-1 for a binary."""
    body = content.fields.get(DATA, content.text)
    return body.count("\n") if isinstance(body, str) else -1


def report_masks(run: Run, place: Place, slot: Slot, before: dict[str, str]) -> None:
    if not slot.values:
        return
    from memsync.redact.mask import is_kept

    run.finder.learn([value for name, value in slot.values.items() if not is_kept(name)])
    if names := [name for name in slot.values if name not in before and not is_kept(name)]:
        run.report.masked[place.show(slot.name)] = names
