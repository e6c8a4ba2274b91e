"""Which changes to a settings file wait for this device's user, and the order of the others."""

from collections.abc import Sequence
from typing import NamedTuple

from memsync.agents.settings.keys import Form
from memsync.errors import UnwritableError
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.settings.file import Entry
from memsync.places.settings.place import SettingsPlace
from memsync.reports import APPROVE, MINE, REJECT, THEIRS, Answers, Pending, Report
from memsync.store.texts import difference, text_of


class _Change(NamedTuple):
    name: str
    key: Key
    old: Entry | None
    new: Entry | None


def vet(
    place: SettingsPlace, steps: Sequence[tuple[str, Key | None]], answers: Answers
) -> tuple[list[str], Report]:
    """The names of the steps that may go ahead, in their order. A step with no key is a removal."""
    store, file, report = place.store, place.keeper.file, Report()
    changes, invalid = [], []
    for name, key in steps:
        try:
            new = file.entry(name, store.content(key).fields) if key else None
            changes.append(_Change(name, key or place.slots[name].key, file.entries.get(name), new))
        except UnwritableError:
            invalid.append(name)  # writing it tells why
    changes = [each for each in changes if not (each.new and place.keeper.is_anothers(each.new))]
    stuck = [
        each for each in changes if each.new and each.new.is_member and place.keeper.why_not_here(each.new)
    ]
    ahead = []
    for change in sorted(changes, key=_order):
        if not any(_is_replaced_by(place, change, each) for each in stuck) and _is_agreed(
            place, change, answers, report
        ):
            ahead.append(change.name)
    return ahead + invalid, report


def _order(change: _Change) -> tuple[int, int, tuple[int, ...]]:
    """A member goes before another takes its place. A table is there for as long as a key names it."""
    if not change.new:
        return (0 if change.old and change.old.is_member else 2), 0, ()
    return 1, -len(change.new.path) if not change.new.is_member else 0, change.new.at


def _is_replaced_by(place: SettingsPlace, removal: _Change, other: _Change) -> bool:
    """A hook stays until the one that one edit has put in its place can be written."""
    if removal.new or not (removal.old and other.new) or removal.old.setting.form is not Form.HOOKS:
        return False
    history = place.store.history(other.key)
    began = min(record.at for record in history.records.values())
    return removal.old.path == other.new.path and place.store.changed_at(removal.key) == began


def _is_agreed(place: SettingsPlace, change: _Change, answers: Answers, report: Report) -> bool:
    name, key, old, new = change
    is_due = not (new and place.keeper.why_too_new(new))  # or else it is asked about once it can be written
    why = "that lets the agent do more" if is_due and place.keeper.loosens(old, new) else ""
    return is_agreed(place, name, new and key, why, answers, report)


def is_agreed(place: Place, name: str, new: Key | None, why: str, answers: Answers, report: Report) -> bool:
    """Whether a slot may get an item, or with none may go. `why` says how that loosens, if it does."""
    store, slot = place.store, place.stale.get(name) or place.slots.get(name)
    key = new or place.slots[name].key
    if slot and not slot.base and not answers.latest_wins:
        return True  # the user has just chosen it, with both values in view
    if name in place.surplus:
        return True  # the user has just agreed to a plan that takes it out
    note = f"setting {place.id} {name}"
    heads, known = list(store.items[key].heads), store.state.get(note, {})
    # At first sight, a value that the item once had is this device's choice all the same.
    if slot and slot.base and place.fresh and name not in place.former and not store.recovering:
        store.state.set(note, known := {"own": slot.digest})
    is_own = bool(slot and known.get("own") == slot.digest)
    if known.get("refused") == heads:
        return False
    if not (is_own or why):
        return True
    choice = report.ask(_question(place, name, new, why, is_own), answers)
    if choice == REJECT:
        store.state.set(note, known | {"refused": heads})
    elif choice and known:
        store.state.unset(note)
    elif not choice:
        place.blocked.add("")  # so that it is looked at, and asked about, in each sync
    return choice == APPROVE


def _question(place: Place, name: str, new: Key | None, why: str, is_own: bool) -> Pending:
    store, key = place.store, new or place.slots[name].key
    history, slot = store.history(key), place.slots.get(name)
    head = max((history.records[each] for each in history.heads), key=lambda record: record.at)
    device, verb = (
        store.device_name(head.origin.device),
        "removed" if not new else "changed" if name in place.entries else "added",
    )
    why = "this device has its own value" if is_own else why

    def detail(show_secrets: bool) -> str:
        then = store.content(key, slot.base) if slot else Content({})
        now = store.content(key) if new else Content({})
        texts = (text_of(store, key, each, show_secrets) for each in (then, now))
        return difference(next(texts), next(texts), (place.show(name), device))

    return Pending(
        "clash" if is_own else "setting",
        key,
        f"{key.label} was {verb} on {device}, and waits here: {why}",
        {APPROVE: f"{verb} here too", REJECT: "left as it is on this device"},
        (place.id, history.heads),
        detail,
        aliases={THEIRS: APPROVE, MINE: REJECT} if is_own else {},
        path=place.file(name),
    )
