"""Deletes stick, wipes do not spread."""

from memsync.kinds import Layout, kind_of
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bind import bind
from memsync.places.skills import SKILL_FILE
from memsync.reports import APPROVE, DELETED, REJECT, STOP, Answers, Pending, Report
from memsync.store.choices import apart_key
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.sync.changes import report_edit
from memsync.sync.decide import MASS, Do, Gone, decide
from memsync.wording import count

Loss = tuple[list[Slot], Gone, str]  # slots that are decided together, the facts, and how to say it


def record_deletes(
    store: Store, place: Place, gone: list[Slot], answers: Answers, approved: set[Slot]
) -> Report:
    report = Report()
    deleted = [slot for slot in gone if not store.is_live(slot.key)]
    _settle(store, place, (deleted, Gone(live=False), ""), answers, report)
    # In a checkout these are collections of their own: `git clean` takes all of one, and spares the rest.
    for part in dict.fromkeys(map(_part, gone)):
        lost = [slot for slot in gone if _part(slot) == part and store.is_live(slot.key)]
        for slots, facts, summary in _losses(place, lost, part):
            answer = APPROVE if approved.issuperset(slots) else ""
            _settle(store, place, (slots, facts._replace(answer=answer), summary), answers, report)
    return report


def _part(slot: Slot) -> tuple[bool, bool]:
    return slot.key.travels, slot.tracked


def _losses(place: Place, gone: list[Slot], part: tuple[bool, bool]) -> list[Loss]:
    """The units that are gone whole are one loss, and so is each unit that has lost some of its files."""
    by_unit: dict[str, list[Slot]] = {}
    for slot in gone:
        by_unit.setdefault(place.unit(slot.name), []).append(slot)
    remaining = place.units_of((*place.entries, *place.blocked))
    renamed = _renamed(place, gone)

    whole = [slots for unit, slots in by_unit.items() if unit not in remaining]
    lost = sum(not any(slot.digest in renamed for slot in slots) for slots in whole)
    known = len({place.unit(s.name) for s in place.slots.values() if s.digest and _part(s) == part})
    slots = [slot for each in whole for slot in each]
    few_choices = place.layout in (Layout.TABLE, Layout.SETTINGS) and lost < MASS
    expendable = place.is_generated or place.row.name.endswith("override") or few_choices
    expendable |= len(slots) == 1 and _is_spent(place, slots[0])
    summary = f"{lost} of {count(known, place.kind)} vanished from {place.show()}"
    if len(slots) == 1:
        summary = f"{place.show(slots[0].name)} was deleted"
    if place.is_translation:
        summary += ". Approving deletes each original too, in every agent and on every device"
    losses = [(slots, Gone(lost, known, vital=place.is_translation, expendable=expendable), summary)]

    for unit, slots in by_unit.items():
        if unit in remaining:
            names = [slot.name for slot in slots if slot.digest not in renamed]
            total = sum(place.unit(name) == unit for name in place.slots)
            summary = f"{len(names)} of {count(total, 'file')} vanished from {place.show(unit)}"
            vital, pulled = f"{unit}/{SKILL_FILE}" in names, unit in place.clones
            losses.append((slots, Gone(len(names), total, vital=vital, expendable=pulled), summary))
    return losses


def _is_spent(place: Place, slot: Slot) -> bool:
    """A script that was synced for a hook goes unasked once that hook has."""
    if place.kind != "file":
        return False
    from memsync.places.settings.needs import is_spent

    return is_spent(place.home, place.store, place.file(slot.name))


def _renamed(place: Place, gone: list[Slot]) -> set[str]:
    """The digests of vanished slots that are here under another name."""
    new = [name for name in place.entries if name not in place.slots and not place.is_blocked(name)]
    found = {raw.digest for name in new if gone and (raw := place.try_read(name))}
    return found & {slot.digest for slot in gone}


def _settle(store: Store, place: Place, loss: Loss, answers: Answers, report: Report) -> None:
    slots, facts, summary = loss
    facts = facts._replace(held=any(slot.held for slot in slots))
    if decide(facts) is Do.ASK:
        facts = facts._replace(answer=report.ask(_question(place, slots, summary), answers) or "")
    step = decide(facts)
    if step is Do.DELETE:
        _delete(store, place, slots, report)
    for slot in slots:
        if step is Do.ASK:
            place.blocked.add(slot.name)
            store.slots.hold(slot)
        elif step is Do.REFILL:
            refill(store, place, slot)
        else:
            store.slots.drop(place.id, slot.name)
        if step is Do.STOP_MIRRORING:
            store.slots.remember(slot.key, slot.values)
            if apart := _apart_key(place, slot):
                store.choose(apart, True)


def refill(store: Store, place: Place, slot: Slot) -> None:
    store.slots.drop(place.id, slot.name)
    store.slots.remember(slot.key, slot.values)
    place.refill.add(place.unit(slot.name))


def _apart_key(place: Place, slot: Slot) -> Key | None:
    """For a mirrored main file: the choice that takes its agent out of the mirror."""
    shared, own = bind(place, slot.name)
    is_mirrored_main = slot.key == shared and place.is_main_or_nested
    return apart_key(slot.key.scope, own.scope) if own and is_mirrored_main else None


def _question(place: Place, slots: list[Slot], summary: str) -> Pending:
    options = {APPROVE: "deleted everywhere", REJECT: "brought back"}
    if _apart_key(place, slots[0]):
        options[STOP] = "no longer mirrored to that agent"
    names = sorted(slot.name for slot in slots)
    key = slots[0].key if len(slots) == 1 else None
    return Pending("delete", key, summary, options, (place.id, names), lambda _: "\n".join(names) + "\n")


def _delete(store: Store, place: Place, slots: list[Slot], report: Report) -> None:
    for slot in slots:
        if store.is_live(slot.key):
            store.delete(slot.key, _without_unshared(store, place, slot), place.provider)
            report_edit(report, place, slot, DELETED, slot.base, None)
    if place.layout is Layout.FOLDERS:
        # A tombstone on the folder's own name says that these tombstones removed a whole skill.
        remaining = {place.unit(name) for name in place.entries}
        for folder in {slot.key.whole for slot in slots}:
            if folder.name not in remaining:
                store.delete(folder, provider=place.provider)
                _delete_what_stays(store, place, folder)


def _delete_what_stays(store: Store, place: Place, folder: Key) -> None:
    """An earlier release published these. Left alive, they would pass for edits that bring the skill back."""
    for name in list(store.collection(folder.scope, folder.kind)):
        key = folder._replace(name=name)
        if key.whole == folder and store.is_live(key) and (place.is_blocked(name) or not place.accepts(name)):
            store.delete(key, provider=place.provider)


def _without_unshared(store: Store, place: Place, slot: Slot) -> tuple[str, ...]:
    """The base for a delete. An edit elsewhere may bring the item back, but not with text that never left."""
    key, history = slot.key, store.history(slot.key)
    unshared = store.unshared(key)
    if not unshared or slot.base != history.heads or not store.is_published(key):
        return slot.base
    step = history.take_back(str(key), unshared, store.origin(place.provider), store.now)
    store.add(step)
    return (step.id,)


def revive_skills(store: Store) -> Report:
    """An edit that survives the delete of its skill brings the skill's other files back."""
    report = Report()
    for folder in sorted({key.whole for key in store.touched if kind_of(key.kind).layout is Layout.FOLDERS}):
        if folder not in store.items:
            continue
        names = store.collection(folder.scope, folder.kind)
        files = [folder._replace(name=name) for name in names if name.startswith(folder.name + "/")]
        live = [key for key in files if store.is_live(key)]
        for head in store.items[folder].heads if live else ():
            mark = store.history(folder).records[head]
            tombstones = {key: _tombstone(store, key, mark.origin.device, mark.at) for key in files}
            # A file that descends from the delete means that the skill was made again, or revived already.
            if any(_made_again(store, key, tombstones[key]) for key in live):
                continue
            for key in files:
                if not store.is_live(key) and tombstones[key] in store.items[key].heads:
                    store.revive(key)
                    deleter = store.device_name(mark.origin.device)
                    report.news(f"{folder.label} was deleted on {deleter} and edited elsewhere, so it stays")
    return report


def _tombstone(store: Store, key: Key, device: str, at: int) -> str:
    tombstones = (each for each in store.history(key).records.values() if each.deleted)
    return next((each.id for each in tombstones if (each.origin.device, each.at) == (device, at)), "")


def _made_again(store: Store, key: Key, tombstone: str) -> bool:
    history = store.history(key)
    live_heads = [head for head in history.heads if not history.records[head].deleted]
    return bool(tombstone) and history.descends(live_heads, tombstone)
