"""Deletes stick, wipes do not spread."""

from memsync.model.keys import MAIN, Key
from memsync.places.base import Place
from memsync.places.bind import bind
from memsync.places.skills import SKILL_FILE
from memsync.reports.report import APPROVE, DELETED, REJECT, Pending
from memsync.store.choices import TABLES, apart_key
from memsync.store.slots import Slot
from memsync.sync import scan
from memsync.sync.run import Run
from memsync.sync.texts import report_edit
from memsync.wording import count

_MASS = 3
_STOP = "stop"


def record_deletes(run: Run, place: Place, gone: list[Slot]) -> None:
    for slot in gone:
        if not run.store.is_live(slot.key):
            run.slots.drop(place.id, slot.name)
    # In a checkout these are collections of their own: `git clean` takes all of one, and spares the rest.
    for part in dict.fromkeys(map(_part, gone)):
        _record_part(
            run, place, [slot for slot in gone if _part(slot) == part and run.store.is_live(slot.key)], part
        )


def _part(slot: Slot) -> tuple[bool, bool]:
    return slot.key.travels, slot.tracked


def _record_part(run: Run, place: Place, gone: list[Slot], part: tuple[bool, bool]) -> None:
    by_unit: dict[str, list[Slot]] = {}
    for slot in gone:
        by_unit.setdefault(place.unit(slot.name), []).append(slot)
    remaining = {place.unit(name) for name in (*place.entries, *place.blocked)}
    known = {place.unit(name) for name, slot in place.slots.items() if slot.digest and _part(slot) == part}
    renamed = _renamed(place, gone)

    whole = {unit: slots for unit, slots in by_unit.items() if unit not in remaining}
    lost = [unit for unit, slots in whole.items() if not any(slot.digest in renamed for slot in slots)]
    slots = [slot for each in whole.values() for slot in each]
    harmless = (
        place.is_generated or place.row.name == "override" or (place.kind in TABLES and len(lost) < _MASS)
    )
    if (is_mass(len(lost), len(known)) and not harmless) or any(slot.held for slot in slots):
        what = f"{len(lost)} of {count(len(known), place.kind)} vanished from {place.show()}"
        _hold(run, place, slots, f"{place.show(slots[0].name)} was deleted" if len(slots) == 1 else what)
    else:
        _delete(run, place, slots)

    for unit, slots in by_unit.items():
        if unit not in whole:
            total = sum(place.unit(name) == unit for name in place.slots)
            lost = [slot.name for slot in slots if slot.digest not in renamed]
            if (
                is_mass(len(lost), total)
                or f"{unit}/{SKILL_FILE}" in lost
                or any(slot.held for slot in slots)
            ):
                _hold(
                    run,
                    place,
                    slots,
                    f"{len(lost)} of {count(total, 'file')} vanished from {place.show(unit)}",
                )
            else:
                _delete(run, place, slots)


def is_mass(lost: int, known: int) -> bool:
    return lost > 0 and (lost == known or (lost >= _MASS and 2 * lost > known))


def _renamed(place: Place, gone: list[Slot]) -> set[str]:
    """The digests of vanished slots that are here under another name."""
    new = [name for name in place.entries if name not in place.slots and not place.is_blocked(name)]
    found = {raw.digest for name in new if gone and (raw := scan.read(place, name))}
    return found & {slot.digest for slot in gone}


def _hold(run: Run, place: Place, slots: list[Slot], summary: str) -> None:
    first = slots[0]
    options = {APPROVE: "deleted everywhere", REJECT: "brought back"}
    shared, own = bind(place, first.name)
    if first.key == shared and own and first.key.name == MAIN:
        options[_STOP] = "no longer mirrored to that agent"
    names = sorted(slot.name for slot in slots)
    key = first.key if len(slots) == 1 else None
    choice = run.ask(
        Pending("delete", key, summary, options, (place.id, names), lambda: "\n".join(names) + "\n")
    )
    if choice == APPROVE:
        _delete(run, place, slots)
    elif choice is None:
        place.blocked.update(names)
        for slot in slots:
            run.slots.hold(slot)
    else:
        for slot in slots:
            run.slots.remember(slot.key, slot.values)
            run.slots.drop(place.id, slot.name)
        if choice == REJECT:
            place.refill.update(map(place.unit, names))
        elif shared and own:
            run.choose(apart_key(shared.scope, own.scope), True)


def _delete(run: Run, place: Place, slots: list[Slot]) -> None:
    for slot in slots:
        if run.store.is_live(slot.key):
            before = run.store.history(slot.key).view(slot.base).content
            run.delete(slot.key, slot.base, place.provider)
            report_edit(run, place, slot, DELETED, before, None)
        run.slots.drop(place.id, slot.name)
    if place.kind == "skill":
        # A tombstone on the folder's own name says that these tombstones removed a whole skill.
        remaining = {place.unit(name) for name in place.entries}
        for folder in {slot.key._replace(name=slot.key.unit) for slot in slots}:
            if folder.name not in remaining:
                run.delete(folder, provider=place.provider)


def revive_skills(run: Run) -> None:
    """An edit that survives the delete of its skill brings the skill's other files back."""
    store = run.store
    for folder in sorted({key._replace(name=key.unit) for key in store.touched if key.kind == "skill"}):
        if folder not in store.items:
            continue
        shelf = store.shelf(folder.scope, folder.kind)
        files = [folder._replace(name=name) for name in shelf if name.startswith(folder.name + "/")]
        live = [key for key in files if store.is_live(key)]
        for head in store.items[folder].heads if live else ():
            mark = store.history(folder).records[head]
            tombstones = {key: _tombstone(run, key, mark.origin.device, mark.at) for key in files}
            # A file that descends from the delete means that the skill was made again, or revived already.
            if any(_made_again(run, key, tombstones[key]) for key in live):
                continue
            for key in files:
                if not store.is_live(key) and tombstones[key] in store.items[key].heads:
                    run.put(key, store.history(key).view().content)
                    deleter = run.device_name(mark.origin.device)
                    run.report.note(
                        f"{folder.label} was deleted on {deleter} and edited elsewhere, so it stays"
                    )


def _tombstone(run: Run, key: Key, device: str, at: int) -> str:
    records = run.store.history(key).records.values()
    return next(
        (each.id for each in records if each.deleted and (each.origin.device, each.at) == (device, at)), ""
    )


def _made_again(run: Run, key: Key, tombstone: str) -> bool:
    history = run.store.history(key)
    live_heads = [head for head in history.heads if not history.records[head].deleted]
    return bool(tombstone) and history.descends(live_heads, tombstone)
