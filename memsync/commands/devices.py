"""Listing, trusting, inviting and retiring devices."""

import base64
import re
from typing import Any

import orjson

from memsync.errors import MemsyncError, UsageError
from memsync.store.notices import INVITE, TRUST
from memsync.store.store import Store
from memsync.system import durations
from memsync.system.crypto import DeviceKey
from memsync.trust import encryption, membership
from memsync.trust.manifest import DEVICE_ID
from memsync.trust.remote import Remote

_TOKEN = "memsync-invite-"
_LONGEST_INVITE = 366 * 86400
_LONGEST_NAME = 64
_SHORTEST_ID = 8


def listing(remote: Remote, *, latest: bool = False) -> list[dict[str, Any]]:
    """This device first, then whoever published last."""
    graph, me = remote.graph, remote.device.id
    rows = []
    for device in {me, *remote.folders, *(each for each, about in graph.retired.items() if about["name"])}:
        if device in graph.invites:
            continue
        folder, retired = remote.folders.of(device), graph.retired.get(device)
        if retired:
            trust = "retired"
        elif graph.vouched_for if device == me else device in graph.members:
            trust = "trusted"
        else:
            trust = "invited" if remote.is_open(folder.get("invite", "")) else "untrusted"
        name = retired["name"] if retired else remote.store.device_name(device)
        row: dict[str, Any] = {"id": device, "name": name, "trust": trust}
        row |= {"this": device == me, "published_at": folder.get("at"), "problem": folder.get("problem", "")}
        row["waiting"] = (
            trust in ("trusted", "untrusted") and device != me and encryption.waits(remote, device)
        )
        rows.append(row | ({"latest": remote.store.latest_from(device)} if latest else {}))
    return sorted(rows, key=lambda row: (not row["this"], -(row["published_at"] or 0), row["id"]))


def invites(remote: Remote) -> list[dict[str, Any]]:
    return [{"id": each, **about} for each, about in remote.graph.invites.items() if remote.is_open(each)]


def _one(word: str, rows: list[dict[str, Any]], what: str = "device") -> dict[str, Any]:
    """Anyone can take a name, even another's id. So ids come first, and a shared name fails."""
    found = [row for row in rows if len(word) >= _SHORTEST_ID and row["id"].startswith(word)]
    if not found and not re.fullmatch(DEVICE_ID, word):
        found = [row for row in rows if row["name"] == word]
    if not found:
        raise MemsyncError(f"no {what} is called `{word}`; see `memsync devices`")
    if len(found) > 1:
        ids = ", ".join(row["id"] for row in found)
        raise UsageError(f"more than one {what} is called `{word}`; give one of their ids: {ids}")
    return found[0]


def _other(remote: Remote, word: str, action: str) -> dict[str, Any]:
    rows = listing(remote)
    live = [row for row in rows if row["trust"] != "retired"]
    is_live = any(word == row["name"] for row in live)
    row = _one(word, live if is_live else rows)
    if row["this"]:
        raise MemsyncError(f"that is this device; run `memsync devices {action} {row['id']}` on another one")
    return row


def trust(remote: Remote, word: str) -> dict[str, Any]:
    row = _other(remote, word, "trust")
    if row["trust"] == "retired":
        raise MemsyncError(f"{row['name']} has been retired; `memsync setup` there joins it as a new device")
    if row["trust"] != "trusted":
        membership.issue(remote, TRUST, devices=[row["id"]])
    sent = encryption.key_for(remote, row["id"]) if remote.graph.vouched_for else []
    membership.take(remote, sent)
    return row | {
        "trust": "trusted",
        "waiting": False,
        "everywhere": remote.graph.vouched_for,
        "key_sent": bool(sent),
    }


def retire(remote: Remote, word: str) -> dict[str, Any]:
    membership.require_trusted(remote, "retire a device")
    row, graph = _other(remote, word, "retire"), remote.graph
    if row["trust"] != "retired":
        # It knows the recovery key, with which it could vouch for itself under a new id.
        key = {graph.key: ""} if graph.key and graph.key not in graph.retired else {}
        membership.retire(remote, {row["id"]: row["name"]} | key)
    invite = remote.folders.of(row["id"]).get("invite", "")
    has_invite = remote.is_open(invite)
    return row | {"trust": "retired", "encrypted": bool(graph.key), "invite": invite if has_invite else None}


def seconds(duration: str) -> int:
    lasts = durations.seconds(duration)
    if not lasts or lasts > _LONGEST_INVITE:
        raise UsageError(f"`{duration}` is not a time such as {durations.EXAMPLES}, of up to 366d")
    return lasts


def invite(remote: Remote, name: str, lasts: int) -> dict[str, Any]:
    membership.require_trusted(remote, "invite others")
    require_harmless(remote.store, name)
    graph, key = remote.graph, DeviceKey()
    expires = remote.store.now + 1000 * lasts
    membership.issue(remote, INVITE, devices=[key.id], name=name, expires=expires)
    keys = {graph.key: remote.device.data_keys[graph.key]} if graph.key else {}
    body = {"seed": key.seed.hex(), "roots": sorted({*graph.roots, remote.device.id}), "keys": keys}
    token = _TOKEN + base64.urlsafe_b64encode(orjson.dumps(body)).decode().rstrip("=")
    return {"id": key.id, "name": name, "expires": expires, "token": token}


def read_token(token: str) -> dict[str, Any]:
    try:
        body = orjson.loads(base64.urlsafe_b64decode(token.strip().removeprefix(_TOKEN) + "=="))
        return {
            "seed": DeviceKey(bytes.fromhex(body["seed"])).seed.hex(),
            "roots": [bytes.fromhex(root).hex() for root in body["roots"]],
            "keys": {each: bytes.fromhex(key).hex() for each, key in body["keys"].items()},
        }
    except (ValueError, TypeError, KeyError, AttributeError):
        text = "MEMSYNC_INVITE does not hold a whole token from `memsync devices invite`"
        raise MemsyncError(text) from None


def revoke(remote: Remote, word: str) -> dict[str, Any]:
    membership.require_trusted(remote, "revoke an invite")
    row = _one(word, invites(remote), "open invite")
    membership.retire(remote, {row["id"]: ""})
    return row | {"encrypted": bool(remote.graph.key)}


def require_one_line(name: str) -> None:
    if not name.strip() or not name.isprintable() or len(name) > _LONGEST_NAME:
        raise UsageError(f"a name is one line of up to {_LONGEST_NAME} characters")


def require_harmless(store: Store, name: str) -> None:
    require_one_line(name)
    if store.finder.find(name):
        raise UsageError("that name looks like a secret; choose another")
