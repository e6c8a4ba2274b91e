"""An undo cannot always be told from an old copy. It spreads, and whoever loses a change by it is told."""

import shlex

from memsync.model.changes import REPLACES
from memsync.model.content import split_lines
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.outline import has_words
from memsync.model.records import Record
from memsync.places.skills import SKILL_FILE
from memsync.reports import IN, URGENT, Change, Note, Report
from memsync.store.renamed import is_replaced, siblings
from memsync.store.store import OURSELVES, Store
from memsync.sync.old_copies.differences import between
from memsync.sync.old_copies.nearest import distance, dropped, texts_of
from memsync.wording import first_few

_UNTOLD = "untold"
_WEEK = 7 * 86400 * 1000
_QUOTED = 60  # characters of a line


def tell_undone(store: Store, changes: list[Change], *, shown: bool) -> Report:
    """What a background sync finds is kept until someone sees it, for a week at most."""
    kept = store.state.get(_UNTOLD, [])
    found = {version: (key, at) for version, key, at in kept if store.now - at < _WEEK}
    for change in changes:
        if change.direction == IN and change.versions and change.versions[0] and change.key.travels:
            key, base = change.versions[0]
            if all(map(store.has, base)):  # publishing can give records new ids
                found |= {each.id: (str(key), store.now) for each in _undoing(store, key, base)}
    untold = [[version, key, at] for version, (key, at) in found.items()]
    if kept != untold or untold:
        store.state.set(_UNTOLD, untold)
    return Report(notes=dict.fromkeys(take_untold(store, shown=shown) if untold else (), True))


def take_untold(store: Store, *, shown: bool = True) -> list[Note]:
    # Only ids are kept, so that a purge leaves no text behind.
    records = [store.record(each) for each, _, _ in store.state.get(_UNTOLD, ()) if store.has(each)]
    if shown:
        store.state.unset(_UNTOLD)
    return [_note(store, record) for record in records]


def _undoing(store: Store, key: Key, base: tuple[str, ...]) -> list[Record]:
    """The records after `base` with which another device took back a change that was made here."""
    history, me = store.history(key), store.device.id
    news = [each for each in between(history, base, history.heads) if each.origin.device != me]
    mine = [each for each in history.records.recent() if each.origin.device == me] if news else []
    return [record for record in news if any(_undoes(store, history, record, each) for each in mine)]


def _undoes(store: Store, history: History, record: Record, mine: Record) -> bool:
    if record.origin.provider == OURSELVES or mine.deleted:
        return False  # a command is no old copy
    if record.deleted:
        key = Key.parse(record.key)
        is_told = key.kind in ("server", "rule", "command", "subagent") or _is_skill(key)
        is_new = not mine.parents and record.at - mine.at < _WEEK
        return is_told and is_new and mine.id in record.parents and not _is_renamed(store, key, record)
    if _is_edit_without(history, record, mine):
        return True
    if len(mine.parents) > 1 and mine.id in record.parents:
        # The view before a merge may need all of history, so it is the last thing to look at.
        was = history.view(mine.parents).content.digest if _takes_out(record, mine) else ""
    else:
        was = history.records[mine.parents[0]].digest if mine.parents else ""
    return bool(was) and was == record.digest != mine.digest and history.descends([record.id], mine.id)


def _takes_out(record: Record, mine: Record) -> bool:
    gone = {*record.removed, *(add.anchor for run in record.runs for add in run if add.rank == REPLACES)}
    return all(add.id in gone for run in mine.runs for add in run if has_words(add.text))


def _is_renamed(store: Store, key: Key, delete: Record) -> bool:
    if key.kind == "server":
        return is_replaced(store, key)
    heads = (store.record(head) for each in siblings(store, key) for head in store.items[each].heads)
    return any(not each.parents and (each.origin, each.at) == (delete.origin, delete.at) for each in heads)


def _is_skill(key: Key) -> bool:
    return key.kind == "skill" and key.name == f"{key.unit}/{SKILL_FILE}"


def _is_edit_without(history: History, record: Record, mine: Record) -> bool:
    """Whether it takes out what `mine` added, and is nearer to the version before that than to its base."""
    has_added = any(has_words(add.text) for run in mine.runs for add in run)
    if not (mine.parents and has_added and _takes_out(record, mine)):
        return False
    before, after, base, now = (
        history.view(each).content for each in (mine.parents, [mine.id], record.parents, [record.id])
    )
    new = texts_of(after) - texts_of(before)
    return bool(new & dropped(base, now)) and distance(before, now) < distance(base, now)


def _note(store: Store, record: Record) -> Note:
    key = Key.parse(record.key)
    then, now = (split_lines(store.content(key, base).text) for base in (record.parents, [record.id]))
    lost = [f"`{line.strip()[:_QUOTED]}`" for line in then if line.strip() and line not in now]
    what = f"{store.device_name(record.origin.device)} undid a change that was made here to {key.label}"
    version = max(record.parents, key=lambda each: store.record(each).at)
    text = f"{what}{f' ({first_few(lost)})' if lost else ''}. To get it back"
    if record.deleted and _is_skill(key):  # with all its files
        return Note(text, f"memsync restore {shlex.quote(f'skill/{key.unit}')}", level=URGENT)
    return Note(text, f"memsync restore --version {version[:12]}", level=URGENT)
