"""Turning what the scan found into records: edits, deletes, and files that are new."""

from dataclasses import replace

from memsync.git import checkout as git
from memsync.kinds import RULES
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bind import bind, in_git
from memsync.places.private import read_again_after_upgrade
from memsync.places.work_tree import WorkTree
from memsync.reports import DELETED, Answers, Progress, Report
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.sync.changes import report_edit
from memsync.sync.decide import Do, Known, decide
from memsync.sync.deletes import record_deletes
from memsync.sync.edits import Edit, record_edits
from memsync.sync.first_sight import record_newcomers
from memsync.sync.old_copies.by_git import Trees
from memsync.sync.old_copies.generations import follow_generations
from memsync.sync.old_copies.pushed import follow_pulls, mark_pushed
from memsync.sync.old_copies.sort_out import Compared, sort_out
from memsync.sync.old_copies.switchers import hold_what_a_switch_lost
from memsync.sync.old_copies.times import note_time


def record(
    store: Store, places: list[Place], answers: Answers, progress: Progress
) -> tuple[Report, list[Edit]]:
    """Also returns the new copies that clash with an item, and wait for an answer."""
    read_again_after_upgrade(store)
    if not places:
        return Report(), []
    readable = [place for place in places if place.is_usable and not place.is_leaving]
    follow_generations(store, readable)
    trees = Trees(places[0].home)
    for place in readable:
        follow_pulls(trees, place)
    compared = {place: _compare(store, place) for place in readable}
    rules = {place: list(each.gone) for place, each in compared.items() if place.kind in RULES}
    report, approved = sort_out(store, trees, compared, answers)
    differing = {place: _differing(place, compared[place]) for place in readable}
    for place in rules:  # first, since a rule whose removal waits has lifted nothing
        report.add(_record_gone(store, place, compared[place].gone, answers, approved))
    if missing := [slot for gone in rules.values() for slot in gone if store.is_live(slot.key)]:
        _leave_restricted(compared, missing)
    changed = [edit for each in compared.values() for edit in each.edits]
    edited, switched = record_edits(store, changed, answers, approved)
    report.add(edited)
    for place in (each for each in compared if each not in rules):
        report.add(_record_gone(store, place, compared[place].gone, answers, approved))
    for place in readable:
        for slot in place.withdrawn():
            store.delete(slot.key, provider=place.provider)
            store.slots.drop(place.id, slot.name)
            report_edit(report, place, slot, DELETED, slot.base, None)
    new, clashes = record_newcomers(store, trees, readable, switched, answers, progress)
    for place, names in differing.items():
        mark_pushed(trees, place, names)
    for place in readable:
        place.after_recording()
    return report.add(new), clashes


def _record_gone(
    store: Store, place: Place, gone: list[Slot], answers: Answers, approved: set[Slot]
) -> Report:
    hold_what_a_switch_lost(store, place, gone)
    report = record_deletes(store, place, gone, answers, approved) if gone else Report()
    for name in [""] if place.row.pointer and place.entries else [slot.name for slot in gone]:
        note_time(place, name)
    return report


def _leave_restricted(compared: dict[Place, Compared], missing: list[Slot]) -> None:
    from memsync.places.restrictions.missing import loosened

    for place, (edits, _, _) in compared.items():
        if units := loosened(place, missing):
            place.blocked |= units
            place.lagging = True
            edits[:] = [edit for edit in edits if not place.is_blocked(edit.slot.name)]


def _differing(place: Place, compared: Compared) -> dict[str, Key | None]:
    names = [*(edit.slot.name for edit in compared.edits), *place.entries.keys() - place.slots.keys()]
    return dict.fromkeys(sorted(names)) | {slot.name: slot.key for slot in compared.gone}


def _compare(store: Store, place: Place) -> Compared:
    edits, gone, rewritten = found = Compared([], [], [])
    unlinked = []
    for name, slot in list(place.slots.items()):
        if place.is_blocked(name):
            continue
        binding, stamp = bind(place, name), place.entries.get(name)
        facts = Known(
            there=stamp is not None,
            touched=not stamp or stamp != slot.stamp or slot.held,
            taken_by_git=bool(place.tree and _follow_git(store, place, place.tree, slot)),
            wanted=binding.key is not None and place.accepts(name),
            rebound=slot.key not in binding,
            travels=bool(binding.shared and binding.shared.travels),
            unlinked=stamp is None and place.is_unlinked(slot),
        )
        match decide(facts):
            case Do.LEAVE:
                place.blocked.add(name)
            case Do.START_OVER:
                store.slots.start_over(slot)
            case Do.FORGET:
                store.slots.drop(place.id, name)
            case Do.SWITCH_OFF:
                unlinked.append(slot)
            case Do.MISS:
                gone.append(slot)
            case Do.READ if raw := place.try_read(name):
                if raw.digest != slot.digest:
                    edits.append(Edit(place, slot, place.unloaded(raw)))
                elif raw.stamp != slot.stamp or slot.held:
                    if slot.stamp and raw.stamp.split()[:1] != slot.stamp.split()[:1]:
                        rewritten.append(replace(slot))
                    slot.stamp, slot.held = raw.stamp, False
                    store.slots.save(slot)
    if unlinked:
        place.switch_off(unlinked)
    return found


def _follow_git(store: Store, place: Place, tree: WorkTree, slot: Slot) -> bool:
    """Note whether git tracks a slot. True if git has taken it away: it is neither deleted nor made again."""
    state = tree.state(place.file(slot.name))
    if slot.name in place.entries:
        on_its_way = state == git.LOOSE and not slot.key.is_of_checkout
        tracked = (on_its_way or state in (git.TRACKED, git.MODIFIED)) and in_git(place, tree, slot.name)
        if tracked != slot.tracked:
            slot.tracked = tracked
            store.slots.save(slot)
        return False
    by_git = slot.tracked and state not in (git.MODIFIED, git.LOOSE)
    if by_git and slot.digest:
        store.slots.save(replace(slot, stamp="", digest=""))
    return by_git or not slot.digest
