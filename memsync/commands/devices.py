"""Listing, trusting, inviting and retiring devices."""

import base64
import re
from typing import Any

import orjson

from memsync.errors import USAGE, MemsyncError
from memsync.sync.run import Run
from memsync.system import durations
from memsync.system.crypto import DeviceKey
from memsync.trust import membership
from memsync.trust.graph import TrustGraph
from memsync.trust.notices import INVITE, TRUST

_TOKEN = "memsync-invite-"
_LONGEST_INVITE = 366 * 86400
_SHORTEST_ID = 8


def listing(run: Run, *, latest: bool = False) -> list[dict[str, Any]]:
    """This device first, then whoever published last."""
    circle, me = TrustGraph.load(run.state), run.device.id
    rows = []
    for device in {me, *run.folders, *(each for each, about in circle.retired.items() if about["name"])}:
        if device in circle.invites:
            continue
        folder, retired = run.folders.get(device, {}), circle.retired.get(device)
        if retired:
            trust = "retired"
        elif circle.standing if device == me else device in circle.members:
            trust = "trusted"
        else:
            trust = "invited" if circle.is_open(folder.get("invite", ""), run.now) else "untrusted"
        row = {"id": device, "name": retired["name"] if retired else run.device_name(device), "trust": trust}
        row |= {"this": device == me, "published_at": folder.get("at"), "problem": folder.get("problem", "")}
        rows.append(row | ({"latest": run.store.latest_from(device)} if latest else {}))
    return sorted(rows, key=lambda row: (not row["this"], -(row["published_at"] or 0), row["id"]))


def invites(run: Run) -> list[dict[str, Any]]:
    circle = TrustGraph.load(run.state)
    return [{"id": each, **about} for each, about in circle.invites.items() if circle.is_open(each, run.now)]


def _one(word: str, rows: list[dict[str, Any]], what: str = "device") -> dict[str, Any]:
    """Anyone can take a name, even another's id. So ids come first, and a shared name fails."""
    found = [row for row in rows if len(word) >= _SHORTEST_ID and row["id"].startswith(word)]
    if not found and not re.fullmatch("[0-9a-f]{20}", word):
        found = [row for row in rows if row["name"] == word]
    if not found:
        raise MemsyncError(f"no {what} is called `{word}`; see `memsync devices`")
    if len(found) > 1:
        ids = ", ".join(row["id"] for row in found)
        raise MemsyncError(f"more than one {what} is called `{word}`; give one of their ids: {ids}", USAGE)
    return found[0]


def _other(run: Run, word: str, action: str) -> dict[str, Any]:
    rows = listing(run)
    live = [row for row in rows if row["trust"] != "retired"]
    is_live = any(word == row["name"] for row in live)
    row = _one(word, live if is_live else rows)
    if row["this"]:
        raise MemsyncError(f"that is this device; run `memsync devices {action} {row['id']}` on another one")
    return row


def trust(run: Run, word: str) -> dict[str, Any]:
    row = _other(run, word, "trust")
    if row["trust"] == "retired":
        raise MemsyncError(f"{row['name']} has been retired; `memsync setup` there joins it as a new device")
    if row["trust"] != "trusted":
        membership.issue(run, TRUST, devices=[row["id"]])
    return row | {"trust": "trusted", "everywhere": TrustGraph.load(run.state).standing}


def retire(run: Run, word: str) -> dict[str, Any]:
    membership.require_standing(run, "retire a device")
    row, circle = _other(run, word, "retire"), TrustGraph.load(run.state)
    if row["trust"] != "retired":
        # It knows the recovery key, with which it could vouch for itself under a new id.
        key = {circle.key: ""} if circle.key and circle.key not in circle.retired else {}
        membership.retire(run, {row["id"]: row["name"]} | key)
    invite = run.folders.get(row["id"], {}).get("invite", "")
    has_invite = circle.is_open(invite, run.now)
    return row | {"trust": "retired", "encrypted": bool(circle.key), "invite": invite if has_invite else None}


def seconds(duration: str) -> int:
    lasts = durations.seconds(duration)
    if not lasts or lasts > _LONGEST_INVITE:
        raise MemsyncError(f"`{duration}` is not a time such as {durations.EXAMPLES}, of up to 366d", USAGE)
    return lasts


def invite(run: Run, name: str, lasts: int) -> dict[str, Any]:
    membership.require_standing(run, "invite others")
    require_harmless(run, name)
    circle, key = TrustGraph.load(run.state), DeviceKey()
    expires = run.now + 1000 * lasts
    membership.issue(run, INVITE, devices=[key.id], name=name, expires=expires)
    keys = {circle.key: run.device.data_keys[circle.key]} if circle.key else {}
    body = {"seed": key.seed.hex(), "roots": sorted({*circle.roots, run.device.id}), "keys": keys}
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
        raise MemsyncError(
            "MEMSYNC_INVITE does not hold a whole token from `memsync devices invite`"
        ) from None


def revoke(run: Run, word: str) -> dict[str, Any]:
    membership.require_standing(run, "revoke an invite")
    row = _one(word, invites(run), "open invite")
    membership.retire(run, {row["id"]: ""})
    return row | {"encrypted": bool(TrustGraph.load(run.state).key)}


def require_harmless(run: Run, name: str) -> None:
    if not name.strip() or not name.isprintable() or len(name) > 64:
        raise MemsyncError("a name is one line of up to 64 characters", USAGE)
    if run.finder.find(name):
        raise MemsyncError("that name looks like a secret; choose another", USAGE)
