"""Shares: notices that each hold one masked value, sealed for the trusted devices."""

import base64
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from memsync.model.keys import Key
from memsync.redact.placeholders import is_kept
from memsync.redact.purged import MARK
from memsync.store.marks import digest
from memsync.store.notices import CARRY, CLAIM, SHARE, Notice
from memsync.store.renamed import former_keys, siblings
from memsync.store.store import Store
from memsync.system.crypto import cipher, decrypted, wrap
from memsync.trust import encryption
from memsync.trust.manifest import FolderError
from memsync.trust.notices import signed
from memsync.trust.purge import PurgeFilter
from memsync.trust.remote import Remote

_KEYS = "share keys"  # in the state, by the notice's id. They outlast a change of this device's key
_PADDING = 128  # hides a value's length
_CONTEXTS = {CARRY: b"share", CLAIM: b"claim"}  # the associated data of each type that is sealed this way


class Share(NamedTuple):
    key: Key
    name: str
    value: str
    at: int  # above that of every share that it replaces
    replaces: frozenset[str] = frozenset()  # the digests of all the values before it
    notices: frozenset[str] = frozenset()  # those that hold it: each new reader takes another
    readers: frozenset[str] = frozenset()
    by: str = ""  # the device that sent it first

    def __repr__(self) -> str:
        return f"Share({self.key}, {self.name})"

    @property
    def digest(self) -> str:
        return digest(self.key, self.name, self.value)

    def has_replaced(self, value: str) -> bool:
        return value != self.value and digest(self.key, self.name, value) in self.replaces

    def is_purged(self, purged: PurgeFilter) -> bool:
        return MARK in self.value or bool(purged.values_in(self.value.encode())) or purged.bans(self.key)


def readers(remote: Remote) -> list[str]:
    """Who gets a share: the trusted devices, and a recovery key that no retired device has been sent."""
    graph = remote.graph
    found = {remote.device.id, *(each for each in graph.members if remote.folders.of(each).get("box"))}
    is_usable = graph.key in remote.device.recovery_keys and graph.key not in graph.retired
    if is_usable and not encryption.is_known_to_retired(remote):
        found.add(graph.key)
    return sorted(found)


def _box(remote: Remote, reader: str) -> str:
    device = remote.device
    if reader in device.recovery_keys:
        return encryption.signer_of(device.recovery_keys[reader]).box
    return device.key.box if reader == device.id else str(remote.folders[reader]["box"])


def wrapped(remote: Remote, secret: bytes) -> dict[str, str]:
    """A key, for each of the readers."""
    return {reader: wrap(secret, _box(remote, reader)) for reader in readers(remote)}


def unwrapped(remote: Remote, wraps: dict[str, Any]) -> bytes | None:
    device = remote.device
    if not (mine := [each for each in (device.id, *device.recovery_keys) if each in wraps]):
        return None
    recovery = device.recovery_keys.get(mine[0])
    return (encryption.signer_of(recovery) if recovery else device.key).unwrap(str(wraps[mine[0]]))


def sealed(remote: Remote, shares: list[Share]) -> Iterator[Notice]:
    bodies = [
        {"key": str(share.key), "name": share.name, "value": share.value, "at": share.at}
        | {"replaces": sorted(share.replaces), "copies": sorted(share.notices)}
        for share in shares
    ]
    return sealed_bodies(remote, CARRY, bodies)


def sealed_bodies(remote: Remote, kind: str, bodies: list[dict[str, Any]]) -> Iterator[Notice]:
    for data in map(orjson.dumps, bodies):
        secret = os.urandom(32)
        content = cipher(secret).encrypt(data + b" " * (-len(data) % _PADDING), [_CONTEXTS[kind]])
        members = {"wraps": wrapped(remote, secret), "content": base64.b64encode(content).decode()}
        yield signed(remote.device.key, {"type": kind, "at": remote.store.now, **members})


def unlock(remote: Remote) -> dict[str, str]:
    """Keep the key of each share or claim that a trusted device has sent to this one."""
    state = remote.store.state
    had, keys = state.get(_KEYS, {}), {}
    for notice in (each for kind in _CONTEXTS for each in remote.notices.accepted(kind)):
        if notice.id in had:
            keys[notice.id] = had[notice.id]
        elif secret := unwrapped(remote, notice.body["wraps"]):
            keys[notice.id] = secret.hex()
    if keys != had:
        state.set(_KEYS, keys)
    return keys


def body_of(remote: Remote, notice: Notice, secret: str) -> Any:
    content = notice.body["content"]
    if notice.type == SHARE:
        return encryption.vault_of(remote, remote.graph.key).open_value(content)
    opener, context = cipher(bytes.fromhex(secret)), _CONTEXTS[notice.type]
    return orjson.loads(decrypted(lambda: opener.decrypt(base64.b64decode(content), [context])) or b"")


def _opened(remote: Remote, notice: Notice, secret: str) -> Share | None:
    try:
        body = body_of(remote, notice, secret)
        share = Share(
            Key.parse(body["key"]),
            body["name"],
            body["value"],
            int(body.get("at", notice.body["at"])),
            frozenset(body.get("replaces", ())),
            frozenset([notice.id, *body.get("copies", ())]),
            frozenset(notice.body.get("wraps", ())),
            notice.by,
        )
        is_sound = isinstance(share.value, str) and share.key.travels and not is_kept(share.name)
    except (FolderError, ValueError, TypeError, KeyError, AttributeError):
        return None
    return share if is_sound else None


def opened(remote: Remote) -> list[Share]:
    """Every share that this device can read, oldest first."""
    keys = unlock(remote)
    found: list[Share] = []
    earlier: dict[tuple[Key, str], frozenset[str]] = {}
    vaulted = remote.notices.accepted(SHARE) if remote.graph.key in remote.device.recovery_keys else []
    for notice in sorted(vaulted, key=lambda each: each.body["at"]):
        # The first release sealed these with the vault key, and each replaces all before it.
        if share := _opened(remote, notice, ""):
            before = earlier.get(share[:2], frozenset())
            found.append(share._replace(replaces=before))
            earlier[share[:2]] = before | {share.digest}
    for notice in remote.notices.accepted(CARRY):
        if notice.id in keys and (share := _opened(remote, notice, keys[notice.id])):
            found.append(share)
    return _joined(found)


def _joined(shares: Iterable[Share]) -> list[Share]:
    """Each share once, with all its notices and readers, oldest first."""
    found: dict[tuple[int, str], Share] = {}
    for share in shares:
        copy = found.get((share.at, share.digest), share)
        found[share.at, share.digest] = min(copy, share, key=lambda each: len(each.notices))._replace(
            replaces=share.replaces | copy.replaces,
            notices=share.notices | copy.notices,
            readers=share.readers | copy.readers,
        )
    return [found[each] for each in sorted(found)]


def _renamed(store: Store, shares: list[Share]) -> Iterator[Share]:
    """The shares of each renamed server's former names, as its own that have yet to be sent."""
    servers = {share.key._replace(name="") for share in shares if share.key.kind == "server"}
    for key in (key for each in servers for key in siblings(store, each)):
        if not (former := former_keys(store, key)):
            continue
        own = [share for share in shares if share.key in (key, *former)]
        # A digest covers the item's key, so each value has one under every name.
        now = {digest(old, e.name, e.value): digest(key, e.name, e.value) for old in former for e in own}
        for share in (each for each in own if each.key != key):
            replaces = {share.digest, *share.replaces, *(now[each] for each in share.replaces if each in now)}
            yield share._replace(key=key, replaces=frozenset(replaces), readers=frozenset())


def current(remote: Remote) -> dict[Key, dict[str, list[Share]]]:
    """By item and name, the shares that are neither replaced nor purged, oldest first."""
    purged = PurgeFilter(remote.store)
    found: dict[Key, dict[str, list[Share]]] = {}
    shares = opened(remote)
    renamed = _renamed(remote.store, [each for each in shares if not purged.bans(each.key)])
    for share in _joined([*shares, *renamed]):
        rivals = found.setdefault(share.key, {}).setdefault(share.name, [])
        rivals[:] = [each for each in rivals if each.digest not in {share.digest, *share.replaces}]
        if not share.is_purged(purged):
            rivals.append(share)
    return found


def holding_purged(remote: Remote, purged: PurgeFilter) -> list[str]:
    """The notices that have to go with a purged value or item."""
    shares = opened(remote) if purged else []
    return sorted({each for share in shares if share.is_purged(purged) for each in share.notices})
