"""Which masked values leave as shares, and which values a share replaces when it arrives."""

from collections.abc import Callable, Collection, Iterator

from memsync.kinds import Trust, kind_of
from memsync.model.keys import Key
from memsync.redact.placeholders import names_in
from memsync.redact.purged import MARK
from memsync.reports import APPROVE, REJECT, Answers, Pending, Report
from memsync.store.marks import ASKED, CARRIED, FOUND, REPLACED, ROTATED, TYPED, Mark
from memsync.store.notices import CARRY, SHARE, TRUST, Notice
from memsync.store.renamed import former_keys
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.store.texts import first_masked_on, secrets_in
from memsync.trust import shares
from memsync.trust.purge import PurgeFilter
from memsync.trust.remote import Remote
from memsync.trust.shares import Share

# In the state.
_SINGLY = "shared singly"  # the items and names that `secrets share` has named
_SENT_TO = "shares sent to"  # the setting and the readers, when every item was last looked at
_SEEN, _TAKEN = "shares seen", "shares taken"


def ask_for(remote: Remote, key: Key, name: str, value: str) -> None:
    """Send this value with the next publish, and its rotations from then on."""
    store = remote.store
    _notice_changes(remote)
    store.state.set(_SINGLY, sorted({*store.state.get(_SINGLY, ()), f"{key}/{name}"}))
    store.slots.marks.set(key, name, value, Mark(ASKED, store.now))


def _sends(remote: Remote, key: Key, name: str) -> bool:
    return bool(remote.carries) or f"{key}/{name}" in remote.store.state.get(_SINGLY, ())


def _rotates(remote: Remote, key: Key, name: str) -> bool:
    """A value that is carried already stays so, unless a person has turned carrying off here."""
    return remote.carries is None or _sends(remote, key, name)


def _notice_changes(remote: Remote) -> None:
    """A new reader needs every value. Turning carrying off also ends what was shared singly."""
    store, now = remote.store, [remote.carries, shares.readers(remote)]
    before = store.state.get(_SENT_TO, [None, []])
    if now != before:
        if remote.carries is False and before[0] is not False:
            store.state.unset(_SINGLY)
        store.slots.marks.make_due(store.slots.keys_with_values())
        store.state.set(_SENT_TO, now)


def _due(remote: Remote) -> dict[Key, bool]:
    """Nothing is due on a device that sends no values, or has nobody to send them to."""
    state, graph = remote.store.state, remote.graph
    if not (remote.carries or state.get(_SINGLY) or (remote.carries is None and state.get(_TAKEN))):
        return {}
    _notice_changes(remote)
    is_trusted = graph.vouched_for and not remote.receive_only and (graph.roots or not remote.has_others)
    return remote.store.slots.marks.due() if is_trusted and len(shares.readers(remote)) > 1 else {}


def ask_for_scans(remote: Remote) -> None:
    """A value leaves only from a file that this pass has found still to sync."""
    slots = remote.store.slots
    for key, is_parked in _due(remote).items():
        if not is_parked and key.travels:
            slots.owing.update(slot.place for slot in slots.holding(key))
        elif _synced(remote.store, key):
            slots.marks.make_due([key])


def outgoing(remote: Remote, stays: Callable[[Key], bool], leaving: Collection[str] = ()) -> list[Share]:
    """The shares that may leave now, beside the records that are `leaving`."""
    store, marks = remote.store, remote.store.slots.marks
    ready = []
    for key in _due(remote):
        holding = store.slots.holding(key)
        if not (key.travels and store.is_live(key) and holding):
            marks.settle(key)
        elif not _synced(store, key):
            if store.slots.owing.issuperset(slot.place for slot in holding):
                marks.park(key)
        elif not stays(key) and all(each in leaving or store.holder(each) for each in store.items[key].heads):
            ready.append(key)
    if not ready:
        return []
    readers = set(shares.readers(remote))
    current, purged, due = shares.current(remote), PurgeFilter(store), []
    for key in ready:
        found = [
            share
            for name, values in _held(store, key).items()
            if _rotates(remote, key, name)
            for share in _to_send(remote, key, name, values, current.get(key, {}).get(name, []))
            if not readers <= share.readers and not share.is_purged(purged)
        ]
        if not found:
            marks.settle(key)
        due += found
    return due


def _synced(store: Store, key: Key) -> list[Slot]:
    return [slot for slot in store.slots.holding(key) if store.slots.is_synced(slot)]


def _held(store: Store, key: Key) -> dict[str, list[str]]:
    """The values that stand for the item's placeholders in its files now, the latest first."""
    names, latest = secrets_in(store, store.content(key)), store.slots.values(key)
    slots = _synced(store, key)
    # What is left of a purged value is a placeholder.
    held = {n: {v for slot in slots if (v := slot.value(n)) and not names_in(v)} for n in names}
    return {n: sorted(held[n], key=lambda value: (value != latest.get(n), value)) for n in names if held[n]}


def _to_send(remote: Remote, key: Key, name: str, values: list[str], current: list[Share]) -> list[Share]:
    store = remote.store
    marks = {value: store.slots.marks.of(key, name, value) for value in values}
    for value, mark in marks.items():
        if mark.is_unsent and any(each.value == value for each in current):
            store.slots.marks.set(key, name, value, Mark(CARRIED))
        elif mark.is_unsent and not any(_overtakes(each, value, mark) for each in current):
            old = [e for e in current if mark.how == ASKED or mark.replaces in {e.digest, *e.replaces}]
            replaces = {mark.replaces}.union(*({each.digest, *each.replaces} for each in old)) - {""}
            at = max([mark.at, *(each.at + 1 for each in old)])
            return [Share(key, name, value, at, frozenset(replaces))]
    if not _sends(remote, key, name):
        return []
    if not any(value == each.value or each.has_replaced(value) for each in current for value in values):
        for value, mark in marks.items():
            if _is_offered(remote, key, name, value, mark, current):
                return [*current, Share(key, name, value, max([store.now, *(e.at + 1 for e in current)]))]
    return current


def _is_offered(remote: Remote, key: Key, name: str, value: str, mark: Mark, current: list[Share]) -> bool:
    """Whether a value that replaces none is sent. A stand-in must not take the place of a working one."""
    from memsync.redact.hide import NO_CREDENTIAL, grade, is_no_secret  # loads re2

    if mark.how not in ((FOUND,) if current else (FOUND, CARRIED, "")) or is_no_secret(value):
        return False
    is_better = grade(value) > max((grade(each.value) for each in current), default=NO_CREDENTIAL)
    return bool(mark.how and is_better) or _was_masked_here(remote, key, name)


def _overtakes(share: Share, value: str, mark: Mark) -> bool:
    """Of two rotations of one value, the later wins. A return to an earlier value is no rotation."""
    is_rival = mark.replaces in share.replaces and mark.replaces != share.digest and share.at >= mark.at
    return mark.how == ROTATED and (is_rival or share.has_replaced(value))


def _was_masked_here(remote: Remote, key: Key, name: str) -> bool:
    """Whether this device, under any of its ids, made the placeholder. Any other has typed its value."""
    vouched = [(n.by, each, n.body["at"]) for n in remote.notices.accepted(TRUST) for each in n.devices]
    ids = [remote.device.id]
    for mine in ids:  # an old id and the next vouch for each other in the same instant
        ids += [old for by, old, at in vouched if by == mine and (old, by, at) in vouched and old not in ids]
    return first_masked_on(remote.store, key, name) in ids


def sent(remote: Remote, notices: list[Notice]) -> None:
    """A share is stored only once it has been pushed, so none waits with readers who have since retired."""
    for notice in notices:
        remote.notices.add(notice)
        remote.notices.accept(notice)


def arrivals(remote: Remote) -> list[str]:
    """Changes whenever there may be another share to open."""
    ids = remote.notices.accepted_ids(CARRY, SHARE)
    return [str(len(ids)), ids[-1], *sorted(remote.device.recovery_keys)] if ids else []


def take(remote: Remote, answers: Answers) -> Report:
    """Give new shares to their items. Edits are recorded first, so a value of this device's own is known."""
    report, store = Report(), remote.store
    changed, seen = store.slots.marks.pop_changed(), store.state.get(_SEEN, [])
    if arrivals(remote) == seen and not (changed and seen):
        return report
    taken = set(store.state.get(_TAKEN, ()))
    now: set[str] = set()
    for share in _newest_first(remote):
        is_due = not share.notices <= taken or f"{share.key}/{share.name}" in changed
        if not is_due or _take(remote, share, answers, report):
            now |= share.notices
    store.state.set(_TAKEN, sorted(now))
    store.state.set(_SEEN, [] if report.pending else arrivals(remote))
    return report


def _newest_first(remote: Remote) -> Iterator[Share]:
    for names in shares.current(remote).values():
        for rivals in names.values():
            yield from reversed(rivals)


def _take(remote: Remote, share: Share, answers: Answers, report: Report) -> bool:
    """False while it waits for a person."""
    slots, key, name = remote.store.slots, share.key, share.name
    holding, latest = slots.holding(key), slots.values(key).get(name)
    held = {slot.value(name) for slot in holding}
    old = {value for value in {latest, *held} - {share.value} if _gives_way(remote, share, value)}
    former = [slot.value(name) for each in former_keys(remote.store, key) for slot in slots.holding(each)]
    if latest and not any(held) and latest not in former and slots.marks.of(key, name, latest).how != TYPED:
        old |= {latest} - {share.value}  # left over from an item that was deleted
    if old and remote.approve_all and kind_of(key.kind).trust is Trust.RUNNABLE and share.value not in held:
        summary = f"A value for {name} of {key.label} was shared, and waits for your approval"
        options = {APPROVE: "used here", REJECT: "not used"}
        answer = report.ask(Pending("held", key, summary, options, (name, share.at)), answers)
        if answer != APPROVE:
            return answer is not None
    if latest in old:
        slots.remember(key, {name: share.value})
    for slot in holding:
        if slot.value(name) in old:
            slot.owed[name] = share.value
            slots.save(slot)
    if any(old & held):
        _tell(remote, share, report)
    for value in filter(None, old):
        slots.marks.set(key, name, value, Mark(REPLACED))
    slots.marks.set(key, name, share.value, Mark(CARRIED, by=share.by))
    return True


def _tell(remote: Remote, share: Share, report: Report) -> None:
    store, what = remote.store, f"{share.name} of {share.key.label}"
    if store.slots.marks.of(share.key, share.name, share.value).how == CARRIED:
        advice = "to go back to it, use `memsync secrets set` and then `memsync secrets share`"
        report.news(f"A file had an earlier value for {what}, which has been rotated since; {advice}")
    else:
        report.news(f"{what} was rotated on {store.device_name(share.by)}")


def _gives_way(remote: Remote, share: Share, value: str | None) -> bool:
    if value is None:
        return True
    marks, key, name = remote.store.slots.marks, share.key, share.name
    mark = marks.of(key, name, value)
    if mark.how == REPLACED or (mark.how == CARRIED and MARK in value):  # a purged one has no known digest
        return True
    if mark.how != ASKED and share.has_replaced(value):
        return True
    if not mark.is_unsent:
        return False
    if _rotates(remote, key, name):
        return _overtakes(share, value, mark)
    if mark.replaces in share.replaces:
        marks.set(key, name, value, Mark(TYPED))  # the others have moved on, so it is this device's own
    return False
