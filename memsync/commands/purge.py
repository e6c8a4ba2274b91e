"""Looking for secrets in everything that the repository has ever held, and purging from it."""

import contextlib
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from memsync.errors import MemsyncError, UsageError
from memsync.exchange import refused
from memsync.exchange.connection import repository_of
from memsync.exchange.gate import secrets_in_name
from memsync.home import Home
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bind import bind
from memsync.redact.purged import MARK, Rule, rule_for_value
from memsync.reports import Name
from memsync.store.histories import from_line
from memsync.store.naming import short_names, suggestion
from memsync.store.notices import PURGE, RELEASE
from memsync.store.store import Store
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.trust import membership, purge, shares
from memsync.trust.encryption import seal_of
from memsync.trust.manifest import BLOBS, DEVICE_ID, MANIFEST, FolderError, Manifest, is_notices
from memsync.trust.remote import Remote
from memsync.trust.sealing import Seal

SHORTEST_VALUE = 6


class Piece(NamedTuple):
    commit: str
    where: str  # an item's key, a path, or "" for a commit message
    data: bytes


class Leak(NamedTuple):
    commit: str
    where: str
    rule: str
    value: str  # "" inside a binary


class Reach(NamedTuple):
    masked: list[str]  # items in whose versions a value becomes a placeholder
    removed: list[str]  # items that go whole, since a value is in their key
    unseen: int  # values that are in no version


def _pieces(home: Home, store: Store, interactive: bool, *, as_rewritten: bool = False) -> Iterator[Piece]:
    """Each distinct record, blob, foreign file and commit message, decrypted where this device can."""
    remote = Remote(home.config, store)
    seal_of(remote)  # what cannot be read must not pass for clean
    seal = Seal(remote.device.data_keys, "")
    seen: set[int] = set()
    with repository_of(remote, home.environment, interactive) as repository:
        for commit, path, data in repository.history(as_rewritten=as_rewritten):
            inner = path.split("/", 2)[-1] if re.match(f"devices/{DEVICE_ID}/", path) else ""
            if is_notices(inner):
                continue
            if inner == MANIFEST:
                with contextlib.suppress(FolderError):
                    yield Piece(commit, path, Manifest.verified(data, path.split("/")[1]).name.encode())
            elif inner.startswith(BLOBS):
                with contextlib.suppress(FolderError):
                    data = seal.open_blob(inner, data)
                yield Piece(commit, path, data)
            elif inner.endswith(".jsonl"):
                for line in data.splitlines():
                    if hash(line) not in seen:
                        seen.add(hash(line))
                        yield _piece_of(seal, commit, path, line)
            else:
                yield Piece(commit, path, data)


def _piece_of(seal: Seal, commit: str, path: str, line: bytes) -> Piece:
    try:
        record = from_line(seal.open_line(line)[0])
    except FolderError:
        return Piece(commit, path, b"")  # sealed with a key that is not here
    except ValueError:
        return Piece(commit, path, line)
    texts = [text for text in record.texts() if text != record.blob]
    return Piece(commit, record.key, "\n\n".join(texts).encode())


def scan(home: Home, interactive: bool) -> list[Leak]:
    leaks: dict[tuple[str, str], Leak] = {}
    with pipeline.locked(home, Options(dry_run=True)) as store:
        for commit, where, data in _pieces(home, store, interactive):
            if b"\0" in data:
                found = [("binary", "")] if store.finder.find_in_bytes(data) else []
            else:
                text = data.decode(errors="replace")
                findings = store.finder.find(text, is_piece=True)
                found = [(each.rule, text[each.start : each.end]) for each in findings]
            named, shown = secrets_in_name(store, where), where or "the commit message"
            for _, value in named:
                shown = shown.replace(value, "...")
            for rule, value in found + named:
                leaks.setdefault((where, value), Leak(commit, shown, rule, value))
    return list(leaks.values())


def remains(home: Home, interactive: bool, *, as_rewritten: bool) -> list[str]:
    """Where something purged still is: another branch, a tag, or a file that is not memsync's."""
    with pipeline.locked(home, Options(dry_run=True)) as store:
        purged = purge.PurgeFilter(store)
        found = {
            f"{purged.masked(where) or 'the message'} in commit {commit[:12]}"
            for commit, where, data in _pieces(home, store, interactive, as_rewritten=as_rewritten)
            if purged.values_in(data) or (where.count("/") > 1 and purged.bans(Key(*where.split("/", 2))))
        }
    return sorted(found)


def naming(home: Home, projects: list[str], interactive: bool) -> list[str]:
    """What still mentions these projects, such as a line in the global instructions."""
    name = re.compile(rb"(?:%s)(?![\w-])" % b"|".join(re.escape(each.encode()) for each in projects))
    with pipeline.locked(home, Options(dry_run=True)) as store:
        found = (each for each in _pieces(home, store, interactive) if name.search(each.data))
        return sorted({each.where or "a commit message" for each in found})


def item_named(store: Store, word: Name) -> Key:
    """A whole skill, unless one of its files is named."""
    held = (Key.parse(key) for _, key, _ in store.held.waiting())
    found = set()
    for key in {*store.items, *held}:
        if not key.travels:
            continue
        if word.fits(key.whole):
            found.add(key.whole)
        elif word.fits(key, [slot.path for slot in store.slots.holding(key) if not slot.is_block]):
            found.add(key)
    if not found:
        ending = suggestion(word, short_names(store.items)) or "; for a secret, run `memsync purge --secret`"
        raise MemsyncError(f"no item has that name{ending}")  # the word may be a secret
    if len(found) > 1:
        listed = ", ".join(sorted(map(str, found))[:10])
        raise UsageError(f"that names more than one item; give one of: {listed}")
    return found.pop()


def check_values(lines: list[str]) -> list[str]:
    values = [line.strip() for line in lines if line.strip()]
    if not values or min(map(len, values)) < SHORTEST_VALUE:
        raise UsageError(f"a secret to purge has at least {SHORTEST_VALUE} characters")
    if any(value in MARK for value in values):
        raise UsageError("that is a part of every placeholder, and cannot be purged")
    return sorted(set(values), key=len, reverse=True)  # the longer first, in case one is inside another


def reach(remote: Remote, values: list[str]) -> Reach:
    """What purging these values would do, since a typo or a common word does not show at a hidden prompt."""
    membership.require_trusted(remote, "purge")
    store, purged = remote.store, purge.PurgeFilter(remote.store, list(map(rule_for_value, values)))
    masked: set[str] = set()
    removed: set[str] = set()
    for record in chain(store.everything(), store.held_records()):
        if (clean := purged.sift(record)) is not record:
            (masked if clean else removed).add(purged.masked(Key.parse(record.key).label))
    for share in shares.opened(remote):
        purged.values_in(share.value.encode())
    return Reach(sorted(masked), sorted(removed), len(values) - len(purged.values))


def start(remote: Remote, values: list[str], key: Key | None) -> dict[str, Any]:
    issue(remote, [*map(rule_for_value, values), *([purge.rule_for_item(key)] if key else [])])
    return {"secrets": len(values), "item": str(key) if key else None}


def issue(remote: Remote, rules: list[Rule]) -> None:
    """Purge here, with the shares that go with it. The next push does it in the repository."""
    membership.require_trusted(remote, "purge")
    holding = shares.holding_purged(remote, purge.PurgeFilter(remote.store, rules))
    rules = [*rules, *map(purge.rule_for_notice, holding)]
    membership.issue(remote, PURGE, content=seal_of(remote).value(rules))
    remote.rewrite = remote.rewrite or PURGE


def keep_history(remote: Remote) -> dict[str, Any]:
    """Give up a forced push that the host refuses, on all devices."""
    membership.require_trusted(remote, "give up a forced push")
    if not refused.waiting(remote):
        raise MemsyncError("no forced push is waiting")
    refused.end(remote)
    return {"history_kept": True}


def release(remote: Remote, places: list[Place], word: Name) -> dict[str, Any]:
    """Let a purged item be published again, as a new one."""
    membership.require_trusted(remote, "undo a purge")
    rules = purge.rules_of(remote.store)
    salts = {
        rule["salt"]
        for place in places
        for name in place.blocked & place.entries.keys()
        for key in bind(place, name)
        if key and word.fits(key, [place.file(name)])
        for rule in rules
        if purge.covers(rule, key)
    }
    if not salts:
        raise MemsyncError("no purged item on this device has that name; see `memsync status`")
    membership.issue(remote, RELEASE, content=seal_of(remote).value(sorted(salts)))
    return {"released": str(word)}
