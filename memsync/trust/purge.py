"""Keeping what has been purged out of this device's records, and out of all that it publishes.

A rule knows a secret or an item only by a salted hash, so it can be published and stored.
"""

import hashlib
import os
import re
from collections.abc import Callable
from typing import Any

import orjson

from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.store import backups
from memsync.store.records import to_line
from memsync.store.store import Store
from memsync.system.writes import read_if_there, replace_file

Rule = dict[str, Any]

STALE_CACHE = "stale cache"  # in the state: the git cache may hold what has been purged
STALE_COPIES = "stale copies"  # likewise for what the sources derive from the store
_RULES, _REWRITTEN = "purge rules", "purge rewrote"
# A rule reveals its value's first and last byte modulo this, so that few candidates need hashing.
_CLASSES = 8


def _hash(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode() + data).hexdigest()


def rule_for_value(value: str) -> Rule:
    data, salt = value.encode(), os.urandom(16).hex()
    ends = [data[0] % _CLASSES, data[-1] % _CLASSES]
    return {"salt": salt, "value": _hash(salt, data), "size": len(data), "ends": ends}


def rule_for_item(key: Key) -> Rule:
    salt = os.urandom(16).hex()
    return {"salt": salt, "item": _hash(salt, str(key).encode())}


def rule_for_notice(notice_id: str) -> Rule:
    return {"salt": os.urandom(16).hex(), "notice": notice_id}


def rules_of(store: Store) -> list[Rule]:
    rules = store.state.get(_RULES, [])
    return [*rules, *(rule for rule in _lasting(store) if rule not in rules)]


def _lasting_path(store: Store) -> str:
    return os.path.join(store.paths.data, "purged.json")


def _lasting(store: Store) -> list[Rule]:
    """The rules for secrets are kept beside the key too, so they outlast both the state and the remote."""
    return list(orjson.loads(read_if_there(_lasting_path(store)) or b"[]"))


def rewritten(store: Store) -> list[Key]:
    """The items from whose versions a value has been purged."""
    return list(map(Key.parse, store.state.get(_REWRITTEN, ())))


def covers(rule: Rule, key: Key) -> bool:
    spellings = {str(key), str(key._replace(name=key.unit))}
    return "item" in rule and any(_hash(rule["salt"], each.encode()) == rule["item"] for each in spellings)


def with_masked_blob(store: Store, record: Record, data: bytes, mask: Callable[[str], str]) -> Record:
    """Only text can be masked. A binary's record goes on without a body, so that later versions still fit."""
    is_text = b"\0" not in data and data.decode(errors="ignore").encode() == data
    old, new = record.blob, store.put_blob(mask(data.decode()).encode()) if is_text else ""
    return record.rewritten(lambda text: new if text == old else text)


class PurgeFilter:
    def __init__(self, store: Store, rules: list[Rule] | None = None) -> None:
        self._store = store
        self._rules = rules_of(store) if rules is None else rules
        self.notices = {rule["notice"] for rule in self._rules if "notice" in rule}  # of shared secrets
        self.values: dict[str, str] = {}  # the purged values met so far, by their placeholder's name

    def __bool__(self) -> bool:
        return bool(self._rules)

    def values_in(self, data: bytes) -> dict[str, str]:
        found: dict[str, str] = {}
        for rule in self._rules:
            if "value" not in rule:
                continue
            name = f"PURGED_{rule['salt'][:6].upper()}"
            if name in self.values or self._search(rule, name, data):
                found |= {name: self.values[name]} if self.values[name].encode() in data else {}
        return found

    def _search(self, rule: Rule, name: str, data: bytes) -> bool:
        size = rule["size"]
        first, last = (re.escape(bytes(range(end, 256, _CLASSES))) for end in rule["ends"])
        for match in re.finditer(rb"(?s)[%s](?=.{%d}[%s])" % (first, size - 2, last), data):
            candidate = data[match.start() : match.start() + size]
            if _hash(rule["salt"], candidate) == rule["value"]:
                self.values[name] = candidate.decode()
                return True
        return False

    def bans(self, key: Key) -> bool:
        return any(covers(rule, key) for rule in self._rules) or bool(self.values_in(str(key).encode()))

    def masked(self, text: str) -> str:
        # The longer first, in case one is inside another.
        for name, value in sorted(self.values.items(), key=lambda each: -len(each[1])):
            text = text.replace(value, f"{{{{secret:{name}}}}}")
        return text

    def unmasked(self, copy: bytes, file: bytes) -> bytes | None:
        """A scrubbed backup with the values that its file still holds. None if it needs another."""
        for value in self.values_in(file).values():
            copy = copy.replace(self.masked(value).encode(), value.encode())
        return copy if all(name in file for name in re.findall(rb"\{\{secret:PURGED_\w+", copy)) else None

    def sift(self, record: Record) -> Record | None:
        """The record without what has been purged. None if its whole item has to go."""
        store = self._store
        if not self._rules:
            return record
        if self.bans(Key.parse(record.key)):
            return None
        blob = record.blob
        if blob and store.has_blob(blob) and self.values_in(data := store.blob(blob)):
            record = with_masked_blob(store, record, data, self.masked)
        return record.rewritten(self.masked) if self.values_in("\n".join(record.texts()).encode()) else record


def adopt(store: Store, rules: list[Rule]) -> None:
    """Keep to these rules from now on."""
    store.state.set(_RULES, rules)
    lasting = [rule for rule in rules_of(store) if "value" in rule]
    if lasting != _lasting(store) and not store.state.dry_run:
        path = _lasting_path(store)
        replace_file(path, read_if_there(path), orjson.dumps(lasting), private=True)
    store.state.set(STALE_CACHE, True)
    scrub(store)


def scrub(store: Store) -> None:
    """Remove what has been purged from all of memsync's copies. The agents' files stay as they are."""
    purged = PurgeFilter(store)
    dropped: set[Key] = set()
    blobs = set()
    for record in store.everything():
        key = Key.parse(record.key)
        clean = purged.sift(record)
        if clean is None:
            dropped.add(key)
            continue
        blobs.add(clean.blob)
        if clean is not record:
            replace(store, clean, purged)
    for device in store.held.holders():
        for row in store.held.of(device):
            if clean := purged.sift(row.record):
                store.held.put(clean, to_line(clean), device, row.segment, rejected=row.rejected)
                blobs.add(clean.blob)
            else:
                store.held.drop(row.id, device)
    for key in dropped:
        drop(store, key)
    for notice in store.notices.all():
        if notice.id in purged.notices:
            store.notices.drop(notice)
    store.keep_blobs(blobs)
    store.state.wipe()
    if store.state.dry_run:
        return
    for root in backups.roots(store.paths.backups):
        _scrub_backups(root, purged, {str(key) for key in dropped})
    store.state.set(STALE_COPIES, True)


def replace(store: Store, record: Record, purged: PurgeFilter) -> None:
    key = Key.parse(record.key)
    store.replace(record)
    store.state.set(_REWRITTEN, sorted({*store.state.get(_REWRITTEN, ()), record.key}))
    store.state.wipe()
    for slot in store.slots.holding(key):
        if slot.seen is not None:
            slot.seen = orjson.loads(_masked_bytes(purged, orjson.dumps(slot.seen)))
            store.slots.save(slot)


def drop(store: Store, key: Key) -> None:
    store.drop(key)
    store.slots.forget(key)
    store.state.wipe()


def _masked_bytes(purged: PurgeFilter, data: bytes) -> bytes:
    for value in purged.values.values():
        for spelling in (value.encode(), orjson.dumps(value)[1:-1]):
            data = data.replace(spelling, purged.masked(value).encode())
    return data


def _scrub_backups(root: str, purged: PurgeFilter, dropped: set[str]) -> None:
    for backup in backups.backup_ids(root):
        folder = os.path.join(root, backup)
        saved = backups.saved_in(root, backup)
        gone = {each.copy for each in saved if each.key in dropped}
        kept = [each for each in saved if each.copy not in gone]
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            old = read_if_there(path) or b""
            new = backups.as_index(kept) if name == backups.INDEX else old
            purged.values_in(new)
            if name in gone:
                os.remove(path)
            elif (new := _masked_bytes(purged, new)) != old:
                replace_file(path, old, new, private=True)
