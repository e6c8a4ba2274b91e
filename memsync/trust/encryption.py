"""The keys of an encrypted repository.

A recovery key gives three others: one that signs, so that its holder can vouch for a device; the data key,
which seals records; and the vault key, which seals shared secrets. An invite carries the data key alone.
"""

import base64
import os
from collections.abc import Iterable
from typing import Any

from memsync.errors import ERROR, MemsyncError
from memsync.git.failures import RemoteError
from memsync.store.notices import KEY, TRUST, Notice
from memsync.system.crypto import DeviceKey, derived, wrap
from memsync.trust.manifest import MANIFEST
from memsync.trust.notices import signed
from memsync.trust.remote import CONVERTING, Remote
from memsync.trust.sealing import Seal

OFF, ON, NEW, WAITING = "off", "on", "new", "waiting"  # NEW: with a key that nobody has seen yet
_PREFIX = "memsync-key-"
_WITH_KEY = "`memsync setup` with the key from `memsync key show`, typed in or in MEMSYNC_KEY"
_WITHOUT_KEY = f"Run {_WITH_KEY}; if it is plain, `memsync setup` with --encrypt or --plain"


class LockedError(RemoteError):
    """Nothing comes or goes without the key. The agents on this device still sync."""

    def __init__(self, reason: str, advice: str = f"Run {_WITH_KEY}") -> None:
        super().__init__(f"{reason}. {advice}.")
        self.exit_code = ERROR


def spelt(recovery: str) -> str:
    return _PREFIX + base64.b32encode(bytes.fromhex(recovery)).decode().rstrip("=").lower()


def parsed(text: str) -> str:
    """Also as it comes from a note or a chat: in quotes, after a label, or broken across lines."""
    letters = filter(str.isalnum, "".join(text.split()).lower().rpartition(_PREFIX)[2])
    try:
        secret = base64.b32decode("".join(letters) + "====", casefold=True)
    except ValueError:
        secret = b""
    if len(secret) != 32:
        raise MemsyncError("that is not a recovery key; `memsync key show` prints it on a device that has it")
    return secret.hex()


def signer_of(recovery: str) -> DeviceKey:
    return DeviceKey(derived(bytes.fromhex(recovery), "sign"))


def learn(remote: Remote, recovery: str) -> DeviceKey:
    signer = signer_of(recovery)
    remote.device.recovery_keys[signer.id] = recovery
    remote.device.data_keys[signer.id] = derived(bytes.fromhex(recovery), "data").hex()
    return signer


def seal_of(remote: Remote) -> Seal:
    """Raises LockedError rather than let anything leave, or come in, as plain text."""
    key, known = remote.graph.key, remote.device.data_keys
    if key and key not in known:
        reason = "The repository's key has been changed" if known else "The repository is encrypted"
        if remote.can_be_approved and (remote.is_joined or remote.waits_at == remote.url):
            approve = f"Run `memsync devices trust {remote.device.id}` on a device that has the key"
            raise LockedError(reason, f"{approve}, or here {_WITH_KEY}")
        raise LockedError(reason)
    if not key and (known or remote.encrypted):
        reason = "This device is set up for encryption, and the repository has no key that it trusts"
        raise LockedError(reason, f"Run {_WITH_KEY}" if known else _WITHOUT_KEY)
    return Seal(known, key, accepts_plain=remote.rewrite == CONVERTING)


def standing(remote: Remote, known: set[str]) -> str:
    """How `setup` leaves this device. `known` are the recovery keys that it had, or was given."""
    key, device = remote.graph.key, remote.device
    if not key:
        return OFF
    if key not in device.data_keys:
        return WAITING if remote.can_be_approved else ON
    is_made_here = any(
        each.type == KEY and key in each.devices
        for each in remote.notices.unpublished()
        if each.by == device.id
    )
    return NEW if is_made_here and device.recovery_keys[key] not in known else ON


def unsealed(remote: Remote, notices: list[Notice]) -> list[Any]:
    """All that these notices list in the part that is sealed in an encrypted repository."""
    seal = Seal(remote.device.data_keys, "")
    return [each for notice in notices for each in seal.open_value(notice.body["content"])]


def vault_of(remote: Remote, key: str) -> Seal:
    keys = remote.device.recovery_keys.items()
    return Seal({each: derived(bytes.fromhex(secret), "vault").hex() for each, secret in keys}, key)


def unlock(remote: Remote, notices: list[Notice]) -> None:
    """Take the keys that were sent to this device, and through each the ones before it."""
    device = remote.device
    for notice in sorted(notices, key=lambda notice: -notice.body["number"]):
        (key,) = notice.devices
        wrapped = notice.body["wraps"].get(device.id)
        if key not in device.recovery_keys and wrapped and (secret := device.key.unwrap(wrapped)):
            learn(remote, secret.hex())
        if key in device.data_keys:
            device.data_keys |= Seal(device.data_keys, key).open_value(notice.body["data_keys"])
        if key in device.recovery_keys:
            device.recovery_keys |= vault_of(remote, key).open_value(notice.body["recovery_keys"])


def _key_notice(remote: Remote, key: str, number: int, devices: Iterable[str]) -> Notice:
    device = remote.device
    boxes = {
        each: device.key.box if each == device.id else remote.folders.of(each).get("box") for each in devices
    }
    recovery = bytes.fromhex(device.recovery_keys[key])
    body: dict[str, Any] = {
        "type": KEY,
        "at": remote.store.now,
        "devices": [key],
        "number": number,
        "wraps": {each: wrap(recovery, box) for each, box in boxes.items() if box},
        "data_keys": Seal(device.data_keys, key).value(device.data_keys),
        "recovery_keys": vault_of(remote, key).value(device.recovery_keys),
    }
    return signed(device.key, body)


def new_key(remote: Remote, recovery: str = "") -> list[Notice]:
    """The notices that bring in a recovery key, and send it to every trusted device."""
    device, graph = remote.device, remote.graph
    signer = learn(remote, recovery or os.urandom(32).hex())
    # A device that joins with the key takes it as its root of trust, so it has to vouch for every member.
    everyone = sorted({device.id, *graph.roots, *graph.members})
    trust = {"type": TRUST, "at": remote.store.now, "devices": everyone}
    return [
        _key_notice(remote, signer.id, remote.next_number(KEY), {device.id, *graph.members}),
        signed(signer, trust),
    ]


def _sendings(remote: Remote) -> list[dict[str, Any]]:
    return [each.body for each in remote.notices.accepted(KEY) if remote.graph.key in each.devices]


def waits(remote: Remote, device: str) -> bool:
    """Whether a device has published nothing but its name, and has not been sent the key."""
    if remote.folders.files(device).keys() != {MANIFEST}:
        return False
    sent = _sendings(remote)
    return bool(sent) and not any(device in each["wraps"] for each in sent)


def is_known_to_retired(remote: Remote) -> bool:
    return any(remote.graph.retired.keys() & each["wraps"].keys() for each in _sendings(remote))


def key_for(remote: Remote, device: str) -> list[Notice]:
    """The notice that sends the current key to one more device, unless one has.

    It repeats the key's number, so that it cannot undo a rotation that is made at the same time.
    """
    key, sent = remote.graph.key, _sendings(remote)
    if key not in remote.device.recovery_keys or any(device in each["wraps"] for each in sent):
        return []
    return [_key_notice(remote, key, max(each["number"] for each in sent), [device])]
