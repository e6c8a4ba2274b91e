"""Looking for secrets in everything that the repository has ever held, and purging from it."""

import contextlib
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from memsync.errors import USAGE, MemsyncError
from memsync.exchange.folder import BLOBS, MANIFEST, FolderError, Manifest, is_notices
from memsync.exchange.gate import secrets_in_name
from memsync.model.keys import Key
from memsync.reports.naming import is_named
from memsync.store.records import from_line
from memsync.sync import pipeline
from memsync.sync.run import Run
from memsync.trust import membership, purge
from memsync.trust.encryption import REWRITE, seal_of
from memsync.trust.graph import TrustGraph
from memsync.trust.notices import PURGE, RELEASE, Notice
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


def _pieces(run: Run) -> Iterator[Piece]:
    """Each distinct record, blob, foreign file and commit message, decrypted where this device can."""
    seal_of(run)  # what cannot be read must not pass for clean
    seal = Seal(run.device.data_keys, "")
    seen: set[int] = set()
    with pipeline.repository_of(run) as repository:
        for commit, path, data in repository.history():
            inner = path.split("/", 2)[-1] if path.startswith("devices/") else ""
            if is_notices(inner):
                continue
            if inner == MANIFEST:
                with contextlib.suppress(FolderError):
                    data = Manifest.verified(data, path.split("/")[1]).name.encode()
                    yield Piece(commit, path, data)
            elif inner.startswith(BLOBS):
                try:
                    yield Piece(commit, path, seal.open_blob(inner, data))
                except FolderError:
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
    texts = [text for text in record.texts() if text != purge.blob_in(record)]
    return Piece(commit, record.key, "\n\n".join(texts).encode())


def scan(run: Run) -> list[Leak]:
    leaks: dict[tuple[str, str], Leak] = {}
    for commit, where, data in _pieces(run):
        if b"\0" in data:
            found = [("binary", "")] if run.finder.find_in_bytes(data) else []
        else:
            text = data.decode(errors="replace")
            found = [(each.rule, text[each.start : each.end]) for each in run.finder.find(text)]
        named, shown = secrets_in_name(run, where), where or "the commit message"
        for _, value in named:
            shown = shown.replace(value, "...")
        for rule, value in found + named:
            leaks.setdefault((where, value), Leak(commit, shown, rule, value))
    return list(leaks.values())


def remains(run: Run) -> list[str]:
    """Where something purged still is: another branch, a tag, or a file that is not memsync's."""
    sieve = purge.PurgeFilter(run)
    found = {
        f"{sieve.masked(where) or 'the message'} in commit {commit[:12]}"
        for commit, where, data in _pieces(run)
        if sieve.values_in(data) or (where.count("/") > 1 and sieve.bans(Key(*where.split("/", 2))))
    }
    return sorted(found)


def item_named(run: Run, word: str) -> Key:
    """A whole skill, unless one of its files is named."""
    held = (Key.parse(key) for _, key, _ in run.store.held.waiting())
    found = set()
    for key in {*run.store.items, *held}:
        if not key.travels:
            continue
        unit = key._replace(name=key.unit)
        paths = [slot.path for slot in run.slots.holding(key)]
        if is_named(word, unit):
            found.add(unit)
        elif is_named(word, key, paths):
            found.add(key)
    if not found:
        raise MemsyncError("no item has that name; for a secret, run `memsync purge --secret`")
    if len(found) > 1:
        listed = ", ".join(sorted(map(str, found))[:10])
        raise MemsyncError(f"that names more than one item; give one of: {listed}", USAGE)
    return found.pop()


def check_values(lines: list[str]) -> list[str]:
    values = [line.strip() for line in lines if line.strip()]
    if not values or min(map(len, values)) < SHORTEST_VALUE:
        raise MemsyncError(f"a secret to purge has at least {SHORTEST_VALUE} characters", USAGE)
    return sorted(set(values), key=len, reverse=True)  # the longer first, in case one is inside another


def _rules(run: Run, values: list[str], key: Key | None) -> list[purge.Rule]:
    rules = [*map(purge.rule_for_value, values), *([purge.rule_for_item(key)] if key else [])]
    sieve = purge.PurgeFilter(run, rules)
    return rules + [
        purge.rule_for_notice(notice.id)
        for notice, share in _shares(run)
        if sieve.values_in(share["value"].encode()) or sieve.bans(Key.parse(share["key"]))
    ]


def _shares(run: Run) -> list[tuple[Notice, dict[str, str]]]:
    key = TrustGraph.load(run.state).key
    return membership.shares(run, key) if key in run.device.recovery_keys else []


def reach(run: Run, values: list[str]) -> Reach:
    """What purging these values would do, since a typo or a common word does not show at a hidden prompt."""
    membership.require_standing(run, "purge")
    store, sieve = run.store, purge.PurgeFilter(run, list(map(purge.rule_for_value, values)))
    held = (from_line(row.line) for device in store.held.holders() for row in store.held.of(device))
    masked: set[str] = set()
    removed: set[str] = set()
    for record in chain(store.everything(), held):
        if (clean := sieve.sift(record)) is not record:
            (masked if clean else removed).add(sieve.masked(Key.parse(record.key).label))
    for _, share in _shares(run):
        sieve.values_in(share["value"].encode())
    return Reach(sorted(masked), sorted(removed), len(values) - len(sieve.values))


def start(run: Run, values: list[str], key: Key | None) -> dict[str, Any]:
    """Purge here. The next push does it in the repository."""
    membership.require_standing(run, "purge")
    rules = _rules(run, values, key)
    membership.issue(run, PURGE, content=seal_of(run).value(rules))
    run.state.set(REWRITE, run.state.get(REWRITE) or PURGE)
    return {"secrets": len(values), "item": str(key) if key else None}


def release(run: Run, word: str) -> dict[str, Any]:
    """Let a purged item be published again, as a new one."""
    from memsync.places.bind import bind

    membership.require_standing(run, "undo a purge")
    rules = purge.rules_of(run)
    salts = {
        rule["salt"]
        for place in run.places
        for name in place.blocked & place.entries.keys()
        for key in bind(place, name)
        if key and is_named(word, key, [place.file(name)])
        for rule in rules
        if purge.covers(rule, key)
    }
    if not salts:
        raise MemsyncError("no purged item on this device has that name; see `memsync status`")
    membership.issue(run, RELEASE, content=seal_of(run).value(sorted(salts)))
    return {"released": word}
