"""Joining the devices of a repository, and acting on their notices."""

from typing import Any

from memsync.errors import MemsyncError
from memsync.git.urls import is_network
from memsync.reports import Report
from memsync.store.notices import (
    AMEND,
    CARRY,
    CLAIM,
    INVITE,
    KEY,
    PLAIN,
    PURGE,
    REJECT,
    RELEASE,
    RETIRE,
    TRUST,
    Notice,
)
from memsync.system.crypto import DeviceKey
from memsync.trust import admission, encryption, new_keys, purge, shares
from memsync.trust.graph import agreed_roots
from memsync.trust.notices import signed
from memsync.trust.remote import CONVERTING, Joining, Remote


def issue(remote: Remote, kind: str, key: DeviceKey | None = None, **members: Any) -> None:
    """Sign a notice and act on it. It leaves with the next publish."""
    take(remote, [signed(key or remote.device.key, {"type": kind, "at": remote.store.now, **members})])


def take(remote: Remote, notices: list[Notice]) -> None:
    for notice in notices:
        remote.notices.add(notice)
    act_on_notices(remote)


def act_on_notices(remote: Remote) -> None:
    """Work out whom to trust, and act on each notice that counts from now on."""
    store, stored, graph = remote.store, remote.notices, remote.graph
    members, retired = set(graph.members), set(graph.retired)
    valid = remote.update_graph()
    for device in graph.retired.keys() - retired:
        store.mark_unpublished(device)  # what was accepted from it stays, in another folder
        store.held.drop_folder(device)
    encryption.unlock(remote, [notice for notice in valid if notice.type == KEY])
    if graph.key and graph.key not in remote.device.data_keys:
        return
    if again := new_keys.resealed(remote):
        take(remote, again)
        return
    done = {notice.id for notice in stored.accepted()}
    news = [notice for notice in valid if notice.id not in done]
    for notice in news:
        stored.accept(notice)
        if notice.type == REJECT:
            store.held.reject(notice.devices[0], encryption.unsealed(remote, [notice]))
    kinds = {notice.type for notice in news}
    if kinds & {PURGE, RELEASE}:
        released = set(encryption.unsealed(remote, stored.accepted(RELEASE)))
        rules = encryption.unsealed(remote, stored.accepted(PURGE))
        purge.adopt(store, [rule for rule in rules if rule["salt"] not in released], remote.url)
    if kinds & {CARRY, CLAIM}:
        shares.unlock(remote)  # now, since this device may be about to take a new key
    if kinds & {PURGE, CARRY}:
        _purge_shares(remote)
    if set(graph.members) - members:
        admission.release(remote)
    if kinds & {KEY, AMEND}:  # a folder that was set aside may make sense now
        remote.folders.try_again()


def _purge_shares(remote: Remote) -> None:
    """Whoever purged a value may have been unable to open its shares, so a device that can finishes that."""
    purged = purge.PurgeFilter(remote.store)
    left = set(shares.holding_purged(remote, purged)) - purged.notices
    if left and remote.graph.vouched_for and not remote.receive_only:
        rules = list(map(purge.rule_for_notice, sorted(left)))
        issue(remote, PURGE, content=encryption.seal_of(remote).value(rules))
        remote.rewrite = remote.rewrite or PURGE


def retire(remote: Remote, names: dict[str, str]) -> None:
    """End the trust in some keys. What they have said so far stands, except their invites."""
    keeps = [each.id for each in remote.notices.accepted() if each.by in names and each.type != INVITE]
    issue(remote, RETIRE, devices=list(names), names=list(names.values()), keeps=keeps)


def renew(remote: Remote) -> None:
    """Take a new id. The old key and the new vouch for each other, so trust carries over."""
    old = remote.device.key
    remote.device.renew()
    new, body = remote.device.key, {"type": TRUST, "at": remote.store.now}
    take(remote, [signed(old, body | {"devices": [new.id]}), signed(new, body | {"devices": [old.id]})])


def join(
    remote: Remote, claims: dict[str, list[str]], arrived: list[Notice], report: Report, *, is_empty: bool
) -> None:
    """Settle where trust starts, from each folder's claim or the key or invite that `setup` was given."""
    graph, device = remote.graph, remote.device
    key, invite, encrypt = remote.joining or Joining()
    readable = claims.keys() | {each for each, folder in remote.folders.items() if folder["tree"]}
    others_began = bool(readable) and device.id not in readable
    new_keys.give_way(remote, arrived, others_began=others_began)
    if encrypt is False and new_keys.is_first(remote, unsent := new_keys.unsent(remote, arrived)):
        new_keys.give_up(remote, unsent)
        report.news("Encrypting is called off, and the recovery key that was made for it is void")
    began_alone = not remote.is_joined and remote.joined_before == remote.store.paths.local_remote
    if others_began and began_alone and not graph.key:
        graph.roots = [each for each in graph.roots if each != device.id]
    if graph.roots and graph.vouched_for:
        invite = None
    if key and not is_empty:
        _check_key(remote, key)
        roots = [encryption.learn(remote, key).id]
    elif invite:
        roots, device.invite = invite["roots"], invite["seed"]
        device.data_keys |= invite["keys"]
    elif graph.roots and (remote.is_joined or remote.waits_at == remote.url):
        roots = []
    else:
        named = {tuple(claim) for claim in claims.values() if claim}
        if not named and device.id in readable:  # the first release named none beside a foreign folder
            named = {(each,) for each in readable}
        roots = claims.get(device.id) or agreed_roots(named, remote.notices.all())
    graph.roots = sorted({*graph.roots, *roots})
    act_on_notices(remote)
    if remote.joining is not None and device.id in graph.retired:
        device.renew()
        report.news("This device had been retired, and joins again as a new one")
        act_on_notices(remote)
    if key and not is_empty:
        encryption.seal_of(remote)
        if not graph.vouched_for and roots[0] not in graph.retired:
            issue(remote, TRUST, encryption.signer_of(key), devices=[device.id])
    elif invite and not remote.is_open(DeviceKey(bytes.fromhex(invite["seed"])).id):
        raise MemsyncError(
            "this invite has expired, was revoked or is for another repository; "
            "make a new one with `memsync devices invite`"
        )
    if not graph.key:
        if not graph.roots and not is_empty and any(each.type == KEY for each in remote.notices.all()):
            raise encryption.LockedError("The repository may be encrypted")
        if not (is_empty or readable or remote.is_joined) and remote.is_undecided and encrypt is None:
            reason = "No device's folder in the repository can be read, so it may be encrypted"
            raise encryption.LockedError(reason, "Sync one of its devices first, or add --plain")
        _choose_encryption(remote, key, encrypt, is_empty)
    elif encrypt is False:
        raise MemsyncError(
            "this device's memory is encrypted, and cannot go back to plain; leave out --plain"
        )
    if remote.can_be_approved and not (key or invite or remote.is_joined):
        remote.mark_waiting()


def send_owed_keys(remote: Remote) -> None:
    """A device that waits may have been trusted by one that could not send it the key."""
    graph = remote.graph
    if graph.key and graph.vouched_for and not remote.receive_only:
        for device in [each for each in graph.members if encryption.waits(remote, each)]:
            take(remote, encryption.key_for(remote, device))


def stop_waiting(remote: Remote) -> None:
    """Forget what a repository that this device never got into has said."""
    accepted = {notice.id for notice in remote.notices.accepted()}
    for notice in remote.notices.all():
        if notice.id not in accepted:
            remote.notices.drop(notice)
    remote.graph.roots = []
    remote.update_graph()
    remote.store.state.unset("waiting")


def _check_key(remote: Remote, key: str) -> None:
    keys = {notice.devices[0] for notice in remote.notices.all() if notice.type == KEY}
    if not keys:
        raise MemsyncError(
            "a recovery key was given, but the repository is not encrypted; "
            "convert it with `memsync setup --encrypt` on a trusted device, or unset MEMSYNC_KEY"
        )
    if encryption.signer_of(key).id not in keys:
        raise MemsyncError("that is not this repository's recovery key; nothing was written or published")


def _choose_encryption(remote: Remote, key: str, asked: bool | None, is_empty: bool) -> None:
    """For a repository that has no key."""
    known = list(remote.device.recovery_keys.values())
    is_exposed = is_empty and is_network(remote.url) and not remote.receive_only
    is_unsettled = is_exposed and (remote.is_undecided or not remote.is_joined)
    if is_empty and (key or known):
        # A device that has lost both its state and the repository keeps to a key that it had.
        take(remote, encryption.new_key(remote, key or (known[0] if len(known) == 1 else "")))
    elif asked is False:
        if remote.is_undecided:
            issue(remote, PLAIN)
    elif remote.joining is None:
        if is_unsettled:  # only `setup` can show a new key to a person
            advice = "Run `memsync setup`, which encrypts it, or `memsync setup --plain`"
            raise encryption.LockedError("The repository has no device yet", advice)
    elif asked and not is_empty:
        convert(remote)
    elif asked or is_unsettled:
        take(remote, encryption.new_key(remote))


def convert(remote: Remote) -> None:
    """Encrypt a plain repository, with the next push."""
    require_trusted(remote, "encrypt the repository")
    take(remote, encryption.new_key(remote))
    remote.rewrite = CONVERTING


def require_trusted(remote: Remote, action: str) -> None:
    if remote.receive_only:
        raise MemsyncError(f"this device only receives, so it cannot {action}")
    graph = remote.graph
    if not graph.vouched_for or (not graph.roots and remote.has_others):
        raise MemsyncError(
            f"only a trusted device can {action}; "
            f"run `memsync devices trust {remote.device.id}` on one, or do it there"
        )
