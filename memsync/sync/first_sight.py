"""Files and entries that no slot holds yet: a new item, a known version, or a copy of unknown descent."""

import contextlib
import os
from typing import NamedTuple

from memsync.errors import UnwritableError
from memsync.model.content import Content, is_hint, same
from memsync.model.keys import Key
from memsync.places.base import Place, Raw
from memsync.places.bind import bind
from memsync.places.files import WholeFiles
from memsync.places.skills import SKILL_FILE
from memsync.places.work_tree import is_of_checkout
from memsync.reports.report import ADDED, CHANGED, Pending
from memsync.store.slots import Slot
from memsync.sync import instructions, scan
from memsync.sync.record import (
    decode,
    is_edited_copy,
    is_old_copy,
    report_masks,
    report_skipped,
    seen_if_other,
)
from memsync.sync.run import Run
from memsync.sync.texts import difference, report_edit, text_of

MINE, THEIRS, BOTH = "mine", "theirs", "both"
_VERSIONS_TRANSLATED = 20
_NOTHING = Content({})


class Newcomer(NamedTuple):
    slot: Slot  # with no base yet
    content: Content
    raw: Raw


def record_newcomers(run: Run, places: list[Place]) -> None:
    keys = instructions.first_keys(run, places)
    listed = {place.id: place.entries for place in places}
    run.unseen -= {(place, name) for place, name in run.unseen if name not in listed.get(place, [name])}
    new = [(place, _new_units(place)) for place in places]
    total, done = sum(len(units) for _, units in new), 0
    for place, units in new:
        for unit, names in units.items():
            done += 1
            run.options.progress("Reading", done, total)
            found = [(name, keys.get((place.id, name), bind(place, name).key)) for name in names]
            newcomers = [
                newcomer for name, key in found if key and (newcomer := _read(run, place, name, key))
            ]
            _admit(run, place, unit, newcomers)


def _new_units(place: Place) -> dict[str, list[str]]:
    units: dict[str, list[str]] = {}
    slots = place.slots
    for name in place.entries:
        if name not in slots and not place.is_blocked(name):
            units.setdefault(place.unit(name), []).append(name)
    return units


def _read(run: Run, place: Place, name: str, key: Key) -> Newcomer | None:
    if key.travels and run.finder.find(f"{key.scope} {key.name}"):
        place.blocked.add(name)
        run.report.note(f"Something in {place.show()} is skipped: its name looks like a secret. Rename it")
        return None
    before = run.store.history(key).view().content if key in run.store.items else _NOTHING
    raw = scan.read(place, name)
    reading = raw and decode(place, name, raw, None, before)
    if not raw or not reading:
        return None
    slot = Slot(place.id, name, key, (), raw.stamp, raw.digest, reading.content.fields, reading.values)
    slot.tracked = bool(place.tree and place.tree.is_tracked(place.file(name)))
    if slot.values:
        run.slots.remember(key, slot.values | run.slots.values(key))
        report_masks(run, place, slot, {})
    return Newcomer(slot, reading.content, raw)


def _admit(run: Run, place: Place, unit: str, newcomers: list[Newcomer]) -> None:
    bases = [_known_base(run, place, newcomer) for newcomer in newcomers]
    revived = _revive_if_edited(run, place, newcomers, bases)
    rivals = [
        newcomer
        for newcomer, base in zip(newcomers, bases, strict=True)
        if not base
        and not revived
        and run.store.is_live(newcomer.slot.key)
        and _clashes(run, place, newcomer)
    ]
    choice = _ask(run, place, unit, rivals) if rivals else BOTH
    if choice is None:
        place.blocked.add(unit)
        run.unseen.update((place.id, each.slot.name) for each in newcomers if place.fresh)
        run.to_back_up += [(place, rival.slot, rival.raw) for rival in rivals]
        return
    run.unseen -= {(place.id, each.slot.name) for each in newcomers}
    for newcomer, base in zip(newcomers, bases, strict=True):
        slot, content = newcomer.slot, newcomer.content
        is_rival = any(newcomer is rival for rival in rivals)
        if base and not (choice == MINE and run.store.items[slot.key].heads != base):
            _keep(run, slot, base)
        elif choice == THEIRS and place.row.read_only:
            _keep(run, slot, run.store.items[slot.key].heads)
        elif choice == THEIRS:
            place.stale[slot.name] = slot
        elif (
            base
            or not run.store.is_live(slot.key)
            or (is_rival and choice == MINE)
            or slot.key in run.branched
            or place.is_generated
        ):
            action = CHANGED if run.store.is_live(slot.key) else ADDED
            slot.base, slot.seen = (run.put(slot.key, content, place.provider).id,), None
            run.slots.save(slot)
            run.branched.discard(slot.key)
            report_edit(run, place, slot, action, None, content)
        else:
            _join(run, place, newcomer)


def _starts_over(run: Run, place: Place, newcomer: Newcomer) -> bool:
    return place.fresh or (place.id, newcomer.slot.name) in run.unseen


def _revive_if_edited(
    run: Run, place: Place, newcomers: list[Newcomer], bases: list[tuple[str, ...] | None]
) -> bool:
    """An old copy of something deleted brings it back only if it was edited, and then as it last was."""
    store = run.store
    deleted = [
        (each, base)
        for each, base in zip(newcomers, bases, strict=True)
        if each.slot.key in store.items
        and not store.is_live(each.slot.key)
        and _starts_over(run, place, each)
    ]
    old = [
        each.slot.key
        for each, base in deleted
        if base or is_edited_copy(store.history(each.slot.key), each.content)
    ]
    whole = place.kind != "skill" or any(each.slot.name.endswith("/" + SKILL_FILE) for each, _ in deleted)
    if all(bases) or not whole or not old:
        return False
    for key in old:
        run.put(key, store.history(key).view().content, place.provider)
    return True


def _keep(run: Run, slot: Slot, base: tuple[str, ...]) -> None:
    slot.base = base
    slot.seen = seen_if_other(slot.seen or {}, run.store.history(slot.key).view(base).content)
    run.slots.save(slot)


def _known_base(run: Run, place: Place, newcomer: Newcomer) -> tuple[str, ...] | None:
    key, content = newcomer.slot.key, newcomer.content
    if key not in run.store.items or key in run.branched:
        return None
    if not run.store.is_live(key) and not _starts_over(run, place, newcomer):
        return None  # someone has made it again
    history = run.store.history(key)
    base = history.match(content.digest)
    if base and is_of_checkout(key) and base != history.heads and newcomer.slot.tracked:
        return None  # what is committed is no stale copy, even if it is an older one
    if not base and key.travels and not run.store.is_live(key) and is_old_copy(history, content):
        return history.records[history.heads[0]].parents or None
    if base or not place.row.dialect:
        return base
    older = [(record.id,) for record in reversed(history.in_order()) if not record.deleted]
    versions = [*([history.heads] if run.store.is_live(key) else []), *older[:_VERSIONS_TRANSLATED]]
    return next((each for each in versions if _reads_as(place, newcomer, history.view(each).content)), None)


def _reads_as(place: Place, newcomer: Newcomer, version: Content) -> bool:
    """Whether this is what the place's dialect makes of that version."""
    if newcomer.content.text != version.text:
        return False
    with contextlib.suppress(UnwritableError):
        expected, fields = place.as_read(newcomer.slot.name, version), newcomer.content.fields
        return all(
            is_hint(name)
            or same(expected.get(name), fields.get(name))
            or place.keeps_local(expected.get(name), fields.get(name))
            for name in expected.keys() | fields.keys()
        )
    return False


def _clashes(run: Run, place: Place, newcomer: Newcomer) -> bool:
    """Whether two things of one name may be different things, which a merge would only garble."""
    key = newcomer.slot.key
    if place.joins or key in run.branched or not newcomer.raw.data.strip():
        return False
    history = run.store.history(key)
    if key.travels and len(history.records) > 1 and is_old_copy(history, newcomer.content):
        return False
    if place.kind == "server":
        theirs = history.view().content.fields
        return any(
            not (is_hint(name) or same(value, theirs[name]) or _either_is_local(place, theirs[name], value))
            for name, value in newcomer.content.fields.items()
            if name in theirs
        )
    if place.kind == "rule":
        same_agent = any(record.origin.provider == place.provider for record in history.records.values())
        return is_of_checkout(key) or not same_agent or key.name != newcomer.slot.name
    return place.kind not in ("note", "instructions", "import") or is_of_checkout(key)


def _either_is_local(place: Place, theirs: object, mine: object) -> bool:
    return place.keeps_local(theirs, mine) or place.keeps_local(mine, theirs)


def _ask(run: Run, place: Place, unit: str, rivals: list[Newcomer]) -> str | None:
    first = rivals[0].slot
    history = run.store.history(first.key)
    head = max((history.records[each] for each in history.heads), key=lambda record: record.at)
    here = head.origin.device == run.device.id
    other = f"{head.origin.provider}'s" if here else f"the one from {run.device_name(head.origin.device)}"
    options = {MINE: "this one is used everywhere", THEIRS: f"{other} is used here too"}
    if isinstance(place, WholeFiles) and all(place.is_markdown(rival.slot.name) for rival in rivals):
        options[BOTH] = "the lines of both are kept"

    def detail() -> str:
        def compare(rival: Newcomer) -> str:
            key = rival.slot.key
            theirs = text_of(run, key, run.store.history(key).view().content)
            return difference(
                theirs, text_of(run, key, rival.content), (THEIRS, f"{MINE}: {place.show(rival.slot.name)}")
            )

        return "".join(map(compare, rivals))

    path = place.file(first.name)
    return run.ask(
        Pending(
            "clash",
            first.key._replace(name=first.key.unit),
            f"{place.show(unit)} differs from {other}, so both stay as they are",
            options,
            (place.id, [(rival.content.digest, run.store.items[rival.slot.key].heads) for rival in rivals]),
            detail,
            aliases={place.provider: MINE, run.device.name: MINE}
            | {head.origin.provider if here else run.device_name(head.origin.device): THEIRS},
            latest=MINE if os.stat(path).st_mtime * 1000 > _changed_at(run, first.key, head.at) else THEIRS,
            path=path,
        )
    )


def _changed_at(run: Run, key: Key, recorded: int) -> float:
    """When the other side was last changed: by its file, if it was only recorded just now."""
    path = run.edited.get(key, "")
    return os.stat(path).st_mtime * 1000 if os.path.exists(path) else recorded


def _join(run: Run, place: Place, newcomer: Newcomer) -> None:
    """Keep both sides. The slot gets its base only once the joined text is written to it."""
    slot, content = newcomer.slot, newcomer.content
    history = run.store.history(slot.key)
    before = history.view().content
    fields = {n: v for n, v in content.fields.items() if not _either_is_local(place, before.fields.get(n), v)}
    record, skipped = history.first_sight(
        str(slot.key), Content(fields, content.text), run.origin(place.provider), run.now
    )
    if record:
        run.store.add(record)
        report_edit(run, place, slot, CHANGED, before, history.view().content)
    if skipped := [line for line in skipped if line.strip()]:
        report_skipped(run, place.show(slot.name), len(skipped))
    place.stale[slot.name] = slot
