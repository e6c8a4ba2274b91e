"""The records, newest first, as a person would count them."""

from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.fast.index import JOURNAL, SESSION
from memsync.model.keys import GLOBAL, Key, Scope, is_main_or_nested
from memsync.model.records import NO_VERSION, Record
from memsync.reports import ADDED, CHANGED, DELETED, Name
from memsync.store.naming import keys_named, no_such_item, suggestion
from memsync.store.store import MARK, OURSELVES, Store

JOINED = "joined"


class Entry(NamedTuple):
    version: str
    at: int
    device: str
    provider: str
    action: str
    key: Key
    gone: bool  # the body of a binary file, so that this version cannot be restored


class Wanted(NamedTuple):
    """An empty value means any."""

    item: Name
    since: int = 0
    device: str = ""
    project: str = ""


def entries(store: Store, wanted: Wanted, limit: int) -> list[Entry]:
    found: dict[tuple[Key, int, str], Entry] = {}
    for record in store.newest_first(_keys(store, wanted)):
        if record.at < wanted.since:
            break
        if record.digest == NO_VERSION or MARK in record.writes:
            continue
        if not _is_from(store, record.origin.device, wanted.device):
            continue
        if _is_of_sessions(record) and not wanted.item:
            continue
        entry = _entry(store, record)
        change = (entry.key.whole, record.at, record.origin.device)
        if first := found.get(change):
            entry = _together(first, entry)
        elif len(found) == limit:
            break
        found[change] = entry
    known = (store.device.id, *store.folders)
    if not found and not any(_is_from(store, each, wanted.device) for each in known):
        ending = suggestion(wanted.device, map(store.device_name, known)) or "; see `memsync devices`"
        raise MemsyncError(f"no device is called `{wanted.device}`{ending}")
    return list(found.values())


def _keys(store: Store, wanted: Wanted) -> set[Key] | None:
    keys = keys_named(store, wanted.item) if wanted.item else None
    if keys is not None and not keys:
        raise no_such_item(store, wanted.item)
    if not wanted.project:
        return keys
    scopes = (scope for scope in store.scopes() if not Key(scope, "", "").is_of_checkout)
    of_project = {scope for scope in scopes if (Scope.parse(scope).project or GLOBAL) == wanted.project}
    return {key for key in keys or store.items if key.scope in of_project}


def _is_from(store: Store, device: str, word: str) -> bool:
    return word in ("", device, device[:8], store.device_name(device))


def _is_of_sessions(record: Record) -> bool:
    """Their summaries, starts and ends. Every other event in the journal names its task."""
    kind = Key.parse(record.key).kind
    return kind == SESSION or (kind == JOURNAL and not any(" task=" in each for each in record.texts()))


def _entry(store: Store, record: Record) -> Entry:
    key, (device, provider) = Key.parse(record.key), record.origin
    action = DELETED if record.deleted else CHANGED if record.parents else ADDED
    if record.deleted and provider == OURSELVES and (shared := _joined_into(store, key)):
        key, action = shared, JOINED
    gone = bool(record.blob) and not store.has_blob(record.blob)
    return Entry(record.id, record.at, store.device_name(device), provider, action, key, gone)


def _joined_into(store: Store, own: Key) -> Key | None:
    """A join deletes each agent's own instructions, and leaves the shared ones."""
    scope = Scope.parse(own.scope)
    shared = own._replace(scope=GLOBAL if scope.tier == "agent" else str(scope._replace(place="")))
    return (
        shared if is_main_or_nested(own.kind, own.name) and shared != own and shared in store.items else None
    )


def _together(later: Entry, earlier: Entry) -> Entry:
    """One line for the files of a skill that changed together, and for the steps of a join."""
    if later.action == JOINED:
        is_settled = later.provider != OURSELVES  # it has the version that the join left
        return later if is_settled or earlier.action == JOINED else earlier._replace(action=JOINED)
    action = later.action if later.action == earlier.action else CHANGED
    return later._replace(key=later.key.whole, action=action, gone=later.gone or earlier.gone)
