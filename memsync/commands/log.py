"""The records, newest first, as a person would count them."""

from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.model.keys import Key
from memsync.reports.naming import is_named
from memsync.reports.report import ADDED, CHANGED, DELETED
from memsync.sync.run import Run


class Entry(NamedTuple):
    version: str
    at: int
    device: str
    provider: str
    action: str
    key: Key


def keys_named(run: Run, word: str) -> set[Key]:
    paths: dict[Key, list[str]] = {}
    for slot in run.slots.all():
        paths.setdefault(slot.key, []).append(slot.path)
    return {key for key in run.store.items if is_named(word, key, paths.get(key, ()))}


def entries(run: Run, item: str, limit: int) -> list[Entry]:
    keys = keys_named(run, item) if item else None
    if keys is not None and not keys:
        raise MemsyncError(f"no item is called `{item}`; `memsync log` lists them")
    found: dict[tuple[Key, int, str], Entry] = {}
    for record in run.store.newest_first(keys):
        key = Key.parse(record.key)
        action = DELETED if record.deleted else CHANGED if record.parents else ADDED
        entry = Entry(
            record.id, record.at, run.device_name(record.origin.device), record.origin.provider, action, key
        )
        unit = key._replace(name=key.unit)
        change = (unit, record.at, record.origin.device)
        if change in found:  # the files of a skill that changed together are one line
            entry = found[change]._replace(
                key=unit, action=action if action == found[change].action else CHANGED
            )
        elif len(found) == limit:
            break
        found[change] = entry
    return list(found.values())
