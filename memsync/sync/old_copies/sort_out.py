"""Taking out of what a scan found all that nobody meant, before the rest is recorded."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from memsync.kinds import Layout
from memsync.model.content import Content
from memsync.places.base import Place
from memsync.reports import APPROVE, CHANGED, REJECT, Answers, Pending, Report
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.store.texts import difference, text_of
from memsync.sync.changes import report_edit, report_masks
from memsync.sync.decide import Back, Do, are_several, decide
from memsync.sync.deletes import refill
from memsync.sync.edits import Edit, loaded, record_on
from memsync.sync.first_sight import join
from memsync.sync.old_copies.by_git import Trees, wait_for_merge
from memsync.sync.old_copies.differences import Difference, of_edit, of_gone, of_returned, with_cleaned
from memsync.sync.old_copies.times import is_dated
from memsync.sync.withheld import doubt
from memsync.wording import count, first_few

_HELD = "undone"


class Compared(NamedTuple):
    """A place's known slots, against its files."""

    edits: list[Edit]
    gone: list[Slot]
    rewritten: list[Slot]  # with the same bytes; as they were before


def sort_out(
    store: Store, trees: Trees, compared: dict[Place, Compared], answers: Answers
) -> tuple[Report, set[Slot]]:
    """Leaves in `compared` what is to be recorded. Also returns the slots whose change has been approved."""
    report, approved = Report(), set[Slot]()
    before = [(at, name) for at, name in store.state.get(_HELD, ())]
    _wait_for_merges(store, trees, compared)
    found = _weighed(_differences(store, trees, compared, before), compared)
    asked = [each for each in found if decide(each.facts) is Do.ASK]
    if not any(each.raw or each.facts.held for each in asked):
        for each in asked:  # with nothing but deletes, it is asked about like a mass delete
            store.slots.hold(each.place.slots[each.name])
        found, asked = [each for each in found if decide(each.facts) is not Do.ASK], []
    answer = (asked and report.ask(_question(store, asked), answers)) or ""
    old, settled = [], set()
    for each in found:
        is_asked = decide(each.facts) is Do.ASK
        step = decide(each.facts._replace(answer=answer if is_asked else ""))
        if step is Do.NOTHING:
            approved.update([each.slot] if each.slot and is_asked else ())
            continue
        settled.add(each.slot)
        _follow(store, each, step, report)
        old += [] if is_asked or step is Do.MERGE else [each]
    for edits, gone, _ in compared.values():
        edits[:] = [edit for edit in edits if edit.slot not in settled]
        gone[:] = [slot for slot in gone if slot not in settled]
    if old:
        doubt(store, (each.key for each in old))
        text = f"An old copy was put back, and does not spread: {_names(old)}"
        report.news(f"{text}. What a sync replaces is backed up", "memsync restore --list")
    places = {place.id: place for place in compared}
    held = {(at, name) for at, name in before if at not in places or places[at].is_blocked(name)}
    held |= {(each.place.id, each.name) for each in asked if not answer}
    if held != set(before):
        store.state.set(_HELD, sorted(held))
    return report, approved


def _wait_for_merges(store: Store, trees: Trees, compared: dict[Place, Compared]) -> None:
    for place, (edits, gone, _) in compared.items():
        for slot, raw in chain((edit[1:] for edit in loaded(edits)), ((slot, None) for slot in gone)):
            unmerged = trees.is_unmerged(place, slot.name, raw, store.content(slot.key, slot.base))
            if decide(Back(unmerged=unmerged)) is Do.LEAVE:
                wait_for_merge(place, slot.name)
        edits[:] = [edit for edit in edits if edit.slot.name not in place.blocked]
        gone[:] = [slot for slot in gone if slot.name not in place.blocked]


def _differences(
    store: Store, trees: Trees, compared: dict[Place, Compared], before: list[tuple[str, str]]
) -> list[Difference]:
    found: list[Difference] = []
    # A first scan adopts old copies anyway, and what does not travel is git's to put back.
    places = [place for place in compared if not place.fresh and not place.row.read_only]
    held = {place: {name for at, name in before if at == place.id} for place in places}
    for place in places:
        if gone := [slot for slot in compared[place].gone if slot.key.travels]:
            found += of_gone(store, trees, place, gone, held[place])
        found += of_returned(store, place, held[place])
    found = with_cleaned(store, trees, found)
    edits = [edit for place in places for edit in compared[place].edits if edit.slot.key.travels]
    alone = len(edits) + len(found) == 1 and not any(each.rewritten for each in compared.values())
    for edit in loaded(edits):
        if each := of_edit(store, trees, edit, held=edit.slot.name in held[edit.place], alone=alone):
            found.append(each._replace(raw=edit.place.unloaded(edit.raw)))
    # A clone holds nothing that we wrote, and its commit tells whether it is old.
    return [each for each in found if each.place.unit(each.name) not in each.place.clones]


def _weighed(found: list[Difference], compared: dict[Place, Compared]) -> list[Difference]:
    """Add what the differences say about one another."""
    is_restore = any(e.facts.dated and (e.facts.known or decide(e.facts) is Do.ASK) and e.slot for e in found)
    is_restore |= any(is_dated(p.file(s.name), p, s) for p in compared for s in compared[p].rewritten)
    if is_restore:  # then all that goes back is from that backup, even if it has been edited since
        found = [
            each._replace(facts=each.facts._replace(loses=True))
            if each.undoes or (each.facts.dated if each.slot else each.facts.known)
            else each
            for each in found
        ]
    old = {(each.place, each.name) for each in found if each.facts.known}
    renewed = {  # skills of which another version has been installed
        (place, place.unit(name))
        for place in {each.place for each in found if each.place.layout is Layout.FOLDERS}
        for name in (*(edit.slot.name for edit in compared[place].edits), *place.entries.keys() - place.slots)
        if (place, name) not in old
    } - {
        (each.place, each.place.unit(each.name))
        for each in found
        if each.raw and decide(each.facts) is Do.ASK
    }
    weighed = []
    for each in found:
        dated = each.facts.dated
        if (each.place, each.place.unit(each.name)) in renewed and not (each.slot and each.raw):
            continue
        if is_restore and not each.slot:
            dated |= is_dated(each.place.file(each.name), each.place)
        weighed.append(each._replace(facts=each.facts._replace(dated=dated)))
    # Files are deleted one by one, and a note goes together with its line in the index.
    open_ = [each for each in weighed if each.facts.known and not each.facts.dated]
    signs = [
        each for each in open_ if not each.slot or (each.undoes and (each.raw or each.place.row.pointer))
    ]
    in_config = Counter(each.place for each in signs if each.place.layout is Layout.SERVERS)
    several = any(each.undoes for each in signs) and are_several(
        len({each.key.whole for each in signs}),
        in_one_config=max(in_config.values(), default=0),
        rewritten=any(each.rewritten for each in compared.values()),
    )
    return [each._replace(facts=each.facts._replace(several=several)) for each in weighed]


def _follow(store: Store, each: Difference, step: Do, report: Report) -> None:
    place, name, _, _, slot, raw, reading, _, source = each
    if step is Do.ASK:
        place.blocked.add(name)
    elif not slot:  # a first scan knows what to do with an old copy of something deleted
        store.slots.set_unseen(store.slots.unseen | {(place.id, name)})
    elif not raw or not reading:
        refill(store, place, slot)
    else:
        place.stale[name] = stale = replace(slot, stamp=raw.stamp, digest=raw.digest)
        if step is not Do.WRITE:
            stale.values = reading.values | slot.values
            report_masks(report, place, stale, slot.values)
        if step is Do.JOIN:
            join(store, place, slot, reading.content, report)
        elif step is Do.MERGE:
            made = record_on(store, place, slot, source, reading.content, store.now)
            report_edit(report, place, slot, CHANGED, source, made)


def _names(found: list[Difference]) -> str:
    return first_few(sorted({each.key.whole.label for each in found}))


def _question(store: Store, asked: list[Difference]) -> Pending:
    def compare(each: Difference, show: bool) -> str:
        then = store.content(each.key, each.slot.base) if each.slot else Content({})
        now = each.reading.content if each.reading else Content({})
        where = each.place.show(each.name)
        before, after = (text_of(store, each.key, one, show) for one in (then, now))
        return difference(before, after, (where, where))

    keys = {each.key.whole for each in asked}
    who = "git" if any(each.facts.by_git for each in asked) else "An old copy"
    return Pending(
        "undo",
        min(keys) if len(keys) == 1 else None,
        f"{who} has taken back changes to {count(len(keys), 'item')}: {_names(asked)}",
        {APPROVE: "taken back everywhere", REJECT: "brought up to date here"},
        sorted((each.place.id, each.name, each.raw.digest if each.raw else "") for each in asked),
        lambda show_secrets: "".join(compare(each, show_secrets) for each in asked),
        path=asked[0].place.file(asked[0].name),
    )
