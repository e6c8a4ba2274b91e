"""Files and entries that no slot holds yet: a new item, a known version, or a copy of unknown descent."""

import contextlib
from typing import Any, NamedTuple

from memsync import causes
from memsync.errors import UnwritableError
from memsync.kinds import KINDS, Meeting
from memsync.model.content import DATA, Content, is_hint, same
from memsync.model.keys import Key
from memsync.places.base import Place, Raw
from memsync.places.bind import bind
from memsync.places.files import WholeFiles
from memsync.places.skills import SKILL_FILE
from memsync.places.versions import is_edited_copy, is_old_copy, seen_if_other
from memsync.reports import ADDED, BOTH, CHANGED, MINE, THEIRS, Answers, Note, Pending, Progress, Report
from memsync.store.slots import BY_USER, Slot
from memsync.store.store import OURSELVES, Store
from memsync.store.texts import difference, text_of
from memsync.sync import instructions
from memsync.sync.changes import report_edit, report_masks, report_skipped
from memsync.sync.conflicts import is_rival_release
from memsync.sync.decide import Back, Do, New, decide
from memsync.sync.edits import Edit
from memsync.sync.old_copies.by_git import Trees, wait_for_merge

_VERSIONS_TRANSLATED = 20
_NOTHING = Content({})


class Newcomer(NamedTuple):
    place: Place
    slot: Slot  # with no base yet
    content: Content
    raw: Raw
    cautious: bool  # it is seen as at a first scan, so it may be an old copy
    switched: bool  # git has put it in place of its item
    base: tuple[str, ...] = ()  # the known version that it equals


def record_newcomers(
    store: Store, trees: Trees, places: list[Place], switched: set[Key], answers: Answers, progress: Progress
) -> tuple[Report, list[Edit]]:
    """Also returns the copies that clash with an item, and wait for an answer."""
    keys, switched = instructions.first_keys(store, places, switched)
    by_id = {place.id: place for place in places}
    unseen = {(at, name) for at, name in store.slots.unseen if at not in by_id or name in by_id[at].entries}
    new = [(place, unit, names) for place in places for unit, names in _new_units(place).items()]
    report, waiting = Report(), []
    for done, (place, unit, names) in enumerate(new, 1):
        progress("Reading", done, len(new))
        newcomers = []
        for name in names:
            key = keys.get((place.id, name), bind(place, name).key)
            cautious = place.fresh or (place.id, name) in unseen
            if key and (newcomer := _read(store, trees, place, name, key, cautious, key in switched)):
                report_masks(report, place, newcomer.slot, {})
                newcomers.append(newcomer._replace(base=known_base(store, newcomer, merges=True)))
        revived = _revive_if_edited(store, newcomers)
        rivals = [each for each in newcomers if not revived and _clashes(store, each)]
        if rivals and is_rival_release(store, place, unit):
            newcomers, rivals = [_beside(store, each) if each in rivals else each for each in newcomers], []
        answer = report.ask(_question(store, by_id, unit, rivals), answers) if rivals else None
        for each in newcomers:
            step = decide(_facts(store, each, rivals, answer or ""))
            _take_in(store, each, step, report)
            if step is not Do.ASK:
                unseen.discard((place.id, each.slot.name))
            elif place.fresh:
                unseen.add((place.id, each.slot.name))
            if step is Do.RECORD:
                switched.discard(each.slot.key)
        if not answer:
            waiting += [Edit(place, each.slot, each.raw) for each in rivals]
    store.slots.set_unseen(frozenset(unseen))
    return report, waiting


def _beside(store: Store, new: Newcomer) -> Newcomer:
    """Record it as a first version of its own. One question is then asked about the whole skill."""
    key, origin = new.slot.key, store.origin(new.place.provider)
    store.add(record := store.history(key).edit(str(key), (), new.content, origin, store.now))
    return new._replace(base=(record.id,))


def _new_units(place: Place) -> dict[str, list[str]]:
    units: dict[str, list[str]] = {}
    slots = place.slots
    for name in place.entries:
        if name not in slots and not place.is_blocked(name):
            units.setdefault(place.unit(name), []).append(name)
    return units


def _read(
    store: Store, trees: Trees, place: Place, name: str, key: Key, cautious: bool, switched: bool
) -> Newcomer | None:
    if key.travels and store.finder.find(f"{key.scope} {key.name}"):
        place.blocked.add(name)
        text = f"Something in {place.show()} is skipped: its name looks like a secret. Rename it"
        place.problems.append(Note(text, cause=causes.SKIPPED))
        return None
    raw, before = place.try_read(name), store.content(key) if key in store.items else _NOTHING
    if raw and decide(Back(unmerged=trees.is_unmerged(place, name, raw, before))) is Do.LEAVE:
        wait_for_merge(place, name)
        return None
    reading = raw and place.try_decode(name, raw, {}, before)
    if not raw or not reading:
        return None
    slot = Slot(place.id, name, key, (), raw.stamp, raw.digest, reading.content.fields, reading.values)
    slot.tracked = bool(place.tree and place.tree.is_tracked(place.file(name)))
    slot.made = "" if store.recovering else BY_USER
    if former := place.former.get(name):
        slot.made = former.made
        # The folder was made anew from a backup, with values that have been replaced since.
        old = [each for each, value in slot.values.items() if store.slots.was_replaced(former, each, value)]
        slot.owed = {each: former.values[each] for each in old}
    if slot.values:
        store.slots.first_read(slot, store.now, is_new=not store.is_live(key), recovering=store.recovering)
    return Newcomer(place, slot, reading.content, place.unloaded(raw), cautious, switched)


def _facts(store: Store, new: Newcomer, rivals: list[Newcomer], answer: str) -> New:
    item = store.items[new.slot.key]
    return New(
        live=not item.deleted,
        known=bool(new.base),
        latest=new.base == item.heads,
        disputed=bool(rivals),
        clashes=any(new is rival for rival in rivals),
        replaces=new.switched or new.place.is_generated,
        read_only=new.place.row.read_only,
        answer=answer,
    )


def _take_in(store: Store, new: Newcomer, step: Do, report: Report) -> None:
    place, slot = new.place, new.slot
    if step is Do.ASK:
        place.blocked.add(place.unit(slot.name))
    elif step in (Do.JOIN, Do.WRITE):
        if step is Do.JOIN:
            join(store, place, slot, new.content, report)
        place.stale[slot.name] = slot  # it gets its base only once the item's text is written to it
    elif step is Do.RECORD:
        action = CHANGED if store.is_live(slot.key) else ADDED
        slot.base, slot.seen = (
            (store.put(slot.key, place.dated(slot.name, new.content), place.provider).id,),
            None,
        )
        store.slots.save(slot)
        report_edit(report, place, slot, action, None, slot.base)
    else:
        slot.base = new.base if step is Do.ADOPT else store.items[slot.key].heads
        slot.seen = seen_if_other(slot.seen or {}, store.content(slot.key, slot.base))
        store.slots.save(slot)


def join(store: Store, place: Place, slot: Slot, content: Content, report: Report) -> None:
    history = store.history(slot.key)
    before, theirs = history.heads, history.view().content.fields
    fields = {n: v for n, v in content.fields.items() if not _either_is_local(place, n, theirs.get(n), v)}
    if _are_rules(place, theirs, fields):
        from memsync.sync.repairs.whole import joined

        text = joined(slot.name, theirs[DATA], fields[DATA])
        if text != theirs[DATA]:
            store.put(slot.key, Content(theirs | {DATA: text}), place.provider)
            report_edit(report, place, slot, CHANGED, before, history.heads)
        return
    origin = store.origin(place.provider)
    record, skipped = history.first_sight(str(slot.key), Content(fields, content.text), origin, store.now)
    if record:
        store.add(record)
        report_edit(report, place, slot, CHANGED, before, history.heads)
    if skipped := [line for line in skipped if line.strip()]:
        report_skipped(report, place.show(slot.name), len(skipped))


def _are_rules(place: Place, *versions: dict[str, Any]) -> bool:
    return place.kind == "policy" and all(isinstance(fields.get(DATA), str) for fields in versions)


def _revive_if_edited(store: Store, unit: list[Newcomer]) -> bool:
    """An old copy of something deleted brings it back only if it was edited, and then as it last was."""
    known = [new for new in unit if new.cautious and new.slot.key in store.items]
    deleted = [new for new in known if not store.is_live(new.slot.key)]
    old = [new for new in deleted if new.base or is_edited_copy(store.history(new.slot.key), new.content)]
    keys = [new.slot.key for new in deleted]
    whole = any(key == key.whole or key.name.endswith("/" + SKILL_FILE) for key in keys)
    if all(each.base for each in unit) or not whole or not old:
        return False
    for each in old:
        store.revive(each.slot.key, each.place.provider)
    return True


def known_base(store: Store, new: Newcomer, *, merges: bool = False) -> tuple[str, ...]:
    """Trying the earlier `merges` too costs a view of each."""
    key, content = new.slot.key, new.content
    if key not in store.items or new.switched:
        return ()
    live, history = store.is_live(key), store.history(key)
    if not live and not new.cautious:
        return ()  # someone has made it again
    base = history.match(content.digest) or (store.merge_with(key, content.digest) if merges else ())
    if base and key.is_of_checkout and base != history.heads and new.slot.tracked:
        return ()  # what is committed is no stale copy, even if it is an older one
    if not base and key.travels and not live and is_old_copy(history, content):
        return history.records[history.heads[0]].parents
    if base or not new.place.row.dialect:
        return base
    older = [(record.id,) for record in reversed(history.in_order()) if not record.deleted]
    versions = [*([history.heads] if live else []), *older[:_VERSIONS_TRANSLATED]]
    return next((each for each in versions if _reads_as(new, history.view(each).content)), ())


def _reads_as(new: Newcomer, version: Content) -> bool:
    """Whether this is what the place's dialect makes of that version."""
    if new.content.text != version.text:
        return False
    with contextlib.suppress(UnwritableError):
        expected, fields = new.place.as_read(new.slot.name, version), new.content.fields
        return all(
            is_hint(name)
            or same(expected.get(name), fields.get(name))
            or new.place.keeps_local(expected.get(name), fields.get(name))
            for name in expected.keys() | fields.keys()
        )
    return False


def _clashes(store: Store, new: Newcomer) -> bool:
    """Whether two things of one name may be different things, which a merge would only garble."""
    place, key = new.place, new.slot.key
    if new.base or new.switched or not store.is_live(key) or not (new.raw.data.strip() or new.raw.stands_for):
        return False
    history, meeting = store.history(key), KINDS[place.kind].meeting
    if meeting is Meeting.JOIN:
        return key.is_of_checkout
    if key.travels and len(history.records) > 1 and is_old_copy(history, new.content):
        return False
    if meeting is Meeting.JOIN_FIELDS:
        theirs = history.view().content.fields
        return any(
            not (
                is_hint(name)
                or same(value, theirs[name])
                or _either_is_local(place, name, theirs[name], value)
            )
            for name, value in new.content.fields.items()
            if name in theirs
        )
    is_own = any(record.origin.provider == place.provider for record in history.records.values())
    return meeting is Meeting.ASK or key.is_of_checkout or not is_own or key.name != new.slot.name


def _either_is_local(place: Place, field: str, theirs: object, mine: object) -> bool:
    is_value = place.keeps_local(theirs, mine) or place.keeps_local(mine, theirs)
    return is_value or place.has_path_here(field, theirs, mine)


def _question(store: Store, places: dict[str, Place], unit: str, rivals: list[Newcomer]) -> Pending:
    place, first = rivals[0][:2]
    history = store.history(first.key)
    head = max((history.records[each] for each in history.heads), key=lambda record: record.at)
    here = head.origin.device == store.device.id
    owner = head.origin.provider if here else store.device_name(head.origin.device)
    other = f"{owner}'s" if here else f"the one from {owner}"
    other = "the one that was synced" if owner == OURSELVES else other
    options = {MINE: "this one is used everywhere", THEIRS: f"{other} is used here too"}
    if isinstance(place, WholeFiles) and all(place.is_markdown(rival.slot.name) for rival in rivals):
        options[BOTH] = "the lines of both are kept"
    elif _are_rules(place, store.fields(first.key), rivals[0].content.fields):
        options[BOTH] = "the rules of both are kept"

    def compare(rival: Newcomer, show: bool) -> str:
        key, label = rival.slot.key, f"{MINE}: {place.show(rival.slot.name)}"
        theirs, mine = text_of(store, key, store.content(key), show), text_of(store, key, rival.content, show)
        return difference(theirs, mine, (THEIRS, label))

    # A version that was recorded here is as old as the file that it came from.
    slots = [s for s in store.slots.holding(first.key) if here and head.id in s.base and s.place in places]
    saved = [places[s.place].saved_at(s.name) for s in slots if places[s.place].provider == owner]
    return Pending(
        "clash",
        first.key.whole,
        f"{place.show(unit)} differs from {other}, so both stay as they are",
        options,
        (place.id, [(rival.content.digest, store.items[rival.slot.key].heads) for rival in rivals]),
        lambda show_secrets: "".join(compare(rival, show_secrets) for rival in rivals),
        aliases={place.provider: MINE, store.device.name: MINE} | {owner: THEIRS},
        latest=MINE if place.saved_at(first.name) > min([head.at, *saved]) else THEIRS,
        path=place.file(first.name),
    )
