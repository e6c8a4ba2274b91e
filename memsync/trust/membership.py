"""Joining the devices of a repository, and acting on their notices."""

from typing import Any

from memsync.errors import MemsyncError
from memsync.sync.run import Run
from memsync.system.crypto import DeviceKey
from memsync.trust import admission as trust
from memsync.trust import encryption, purge
from memsync.trust.graph import TrustGraph, agreed_roots
from memsync.trust.notices import (
    AMEND,
    INVITE,
    KEY,
    PURGE,
    REJECT,
    RELEASE,
    RETIRE,
    SHARE,
    TRUST,
    Notice,
    signed,
)

JOINING = "joining"  # what `setup` was given, in the config of that run alone


def issue(run: Run, kind: str, key: DeviceKey | None = None, **members: Any) -> Notice:
    """Sign a notice and act on it. It leaves with the next publish."""
    notice = signed(key or run.device.key, {"type": kind, "at": run.now, **members})
    take(run, [notice])
    return notice


def take(run: Run, notices: list[Notice]) -> None:
    for notice in notices:
        run.store.notices.add(notice)
    settle(run)


def settle(run: Run) -> None:
    """Work out whom to trust, and act on each notice that counts from now on."""
    stored = run.store.notices
    circle = TrustGraph.load(run.state)
    before = set(circle.members), set(circle.retired)
    valid = circle.update(run.device.id, stored.all())
    circle.save(run.state)
    for device in circle.retired.keys() - before[1]:
        run.store.mark_unpublished(device)  # what was accepted from it stays, in another folder
        run.store.held.drop_folder(device)
    encryption.unlock(run, [notice for notice in valid if notice.type == KEY])
    if circle.key and circle.key not in run.device.data_keys:
        return
    done = {notice.id for notice in stored.accepted()}
    news = [notice for notice in valid if notice.id not in done]
    for notice in news:
        stored.accept(notice)
        if notice.type == REJECT:
            run.store.held.reject(notice.devices[0], opened(run, notice))
    kinds = {notice.type for notice in news}
    if kinds & {PURGE, RELEASE}:
        released = {each for notice in stored.accepted(RELEASE) for each in opened(run, notice)}
        rules = [rule for notice in stored.accepted(PURGE) for rule in opened(run, notice)]
        purge.adopt(run, [rule for rule in rules if rule["salt"] not in released])
    if kinds & {SHARE, KEY} and circle.key in run.device.recovery_keys:
        _take_shares(run, circle.key, news)
    if set(circle.members) - before[0]:
        trust.release(run)
    if kinds & {KEY, AMEND}:  # a folder that was set aside may make sense now
        for folder in run.folders.values():
            folder.pop("tried", None)
        run.state.set("folders", run.folders)


def opened(run: Run, notice: Notice) -> Any:
    """The part of a notice that is sealed in an encrypted repository."""
    from memsync.trust.sealing import Seal

    return Seal(run.device.data_keys, "").open_value(notice.body["content"])


def shares(run: Run, key: str) -> list[tuple[Notice, dict[str, str]]]:
    """Each shared value with its item and name, oldest first."""
    vault, purged = encryption.vault_of(run, key), purge.PurgeFilter(run).notices
    notices = sorted(run.store.notices.accepted(SHARE), key=lambda notice: notice.body["at"])
    return [(each, vault.open_value(each.body["content"])) for each in notices if each.id not in purged]


def _take_shares(run: Run, key: str, news: list[Notice]) -> None:
    from memsync.model.keys import Key

    earlier: dict[tuple[str, str], set[str]] = {}
    for notice, share in shares(run, key):
        item, name = Key.parse(share["key"]), share["name"]
        replaceable = earlier.setdefault((share["key"], name), set())
        mine = run.slots.values(item).get(name)
        if mine is None or (mine in replaceable and notice in news):  # a value of this device's own stays
            run.slots.supply(item, {name: share["value"]})
        replaceable.add(share["value"])


def retire(run: Run, names: dict[str, str]) -> None:
    """End the trust in some keys. What they have said so far stands, except their invites."""
    keeps = [each.id for each in run.store.notices.accepted() if each.by in names and each.type != INVITE]
    issue(run, RETIRE, devices=list(names), names=list(names.values()), keeps=keeps)


def renew(run: Run) -> None:
    """Take a new id. The old key and the new vouch for each other, so trust carries over."""
    old = run.device.key
    run.device.renew()
    pairs = (old, run.device.id), (run.device.key, old.id)
    take(run, [signed(key, {"type": TRUST, "at": run.now, "devices": [other]}) for key, other in pairs])


def join(run: Run, claims: dict[str, list[str]], *, is_empty: bool) -> None:
    """Settle where trust starts, from each folder's claim or the key or invite that `setup` was given."""
    given = run.config.get(JOINING)
    circle = TrustGraph.load(run.state)
    is_new = run.state.get("joined") != run.config.remote
    key = (given or {}).get("key", "")
    invite = None if circle.roots and circle.standing else (given or {}).get("invite")
    if key and not is_empty:
        _check_key(run, key)
        roots = [encryption.learn(run, key).id]
    elif invite:
        roots, run.device.invite = invite["roots"], invite["seed"]
        run.device.data_keys |= invite["keys"]
    elif circle.roots and not is_new:
        roots = []
    else:
        named = {tuple(claim) for claim in claims.values() if claim}
        roots = claims.get(run.device.id) or agreed_roots(named, run.store.notices.all())
    circle.roots = sorted({*circle.roots, *roots})
    circle.save(run.state)
    settle(run)
    circle = TrustGraph.load(run.state)
    if given is not None and run.device.id in circle.retired:
        run.device.renew()
        run.report.note("This device had been retired, and joins again as a new one")
        settle(run)
    if key and not is_empty:
        encryption.seal_of(run)
        if not TrustGraph.load(run.state).standing and roots[0] not in circle.retired:
            issue(run, TRUST, encryption.signer_of(key), devices=[run.device.id])
    elif invite and not circle.is_open(DeviceKey(bytes.fromhex(invite["seed"])).id, run.now):
        raise MemsyncError(
            "this invite has expired, was revoked or is for another repository; "
            "make a new one with `memsync devices invite`"
        )
    if not circle.key:
        if not circle.roots and not is_empty and any(each.type == KEY for each in run.store.notices.all()):
            raise encryption.LockedError("The repository may be encrypted")
        _start_encrypting(run, key, bool((given or {}).get("encrypt")), is_empty)


def _check_key(run: Run, key: str) -> None:
    keys = {notice.devices[0] for notice in run.store.notices.all() if notice.type == KEY}
    if not keys:
        raise MemsyncError(
            "a recovery key was given, but the repository is not encrypted; "
            "convert it with `memsync setup --encrypt` on a trusted device, or unset MEMSYNC_KEY"
        )
    if encryption.signer_of(key).id not in keys:
        raise MemsyncError("that is not this repository's recovery key; nothing was written or published")


def _start_encrypting(run: Run, key: str, asked: bool, is_empty: bool) -> None:
    if is_empty and (key or asked or run.device.recovery_keys):
        # A device that has lost both its state and the repository keeps to a key that it had.
        known = list(run.device.recovery_keys.values())
        take(run, encryption.new_key(run, key or (known[0] if len(known) == 1 else "")))
    elif asked:
        require_standing(run, "encrypt the repository")
        take(run, encryption.new_key(run))
        run.state.set(encryption.REWRITE, encryption.CONVERTING)


def require_standing(run: Run, action: str) -> None:
    if run.config.get("receive_only"):
        raise MemsyncError(f"this device only receives, so it cannot {action}")
    circle = TrustGraph.load(run.state)
    if not circle.standing or (not circle.roots and run.folders.keys() - {run.device.id}):
        raise MemsyncError(
            f"only a trusted device can {action}; "
            f"run `memsync devices trust {run.device.id}` on one, or do it there"
        )
