"""What a handoff holds, and how that is sealed for the trusted devices and signed."""

import hashlib
import re
import zlib
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import orjson

from memsync.agents.transcripts import ASSISTANT, TOOL, USER, Step
from memsync.errors import UnreadableError
from memsync.git.limits import MB
from memsync.handoff.names import Name
from memsync.system.crypto import cipher, decrypted, derived
from memsync.trust import notices, shares
from memsync.trust.remote import Remote

FORMAT = 1
_TYPE = "handoff"
_LARGEST = 16 * MB  # all of one, unpacked


@dataclass
class About:
    agent: str = ""
    session: str = ""
    project: str = ""
    folder: str = ""  # within the checkout, with slashes
    branch: str = ""
    commit: str = ""
    uncommitted: bool = False
    goal: str = ""
    files: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    is_cut: bool = False  # its oldest steps have given way
    earlier: list[str] = field(default_factory=list)  # a line for each of the last messages among those
    masked: int = 0
    skipped: int = 0  # records of its transcript
    is_auto: bool = False


@dataclass
class Handoff:
    name: Name
    about: About
    steps: list[Step]


def turns(steps: list[Step]) -> list[list[Step]]:
    found: list[list[Step]] = []
    for step in steps:
        if step.role == USER or not found:
            found.append([])
        found[-1].append(step)
    return found


def _hash(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in parts)).hexdigest()


def sealed(remote: Remote, handoff: Handoff) -> list[bytes]:
    """A signed head, `about`, and each turn. While the readers stay, equal turns seal to equal bytes."""
    name, key = handoff.name, remote.device.key
    readers = " ".join(shares.readers(remote))
    secret = derived(key.seed, f"handoff {name.id} {name.era} {handoff.about.session} {readers}")
    values = [asdict(handoff.about), *([list(step) for step in turn] for turn in turns(handoff.steps))]
    parts = [cipher(secret).encrypt(zlib.compress(orjson.dumps(each)), [b"handoff"]) for each in values]
    body = {"type": _TYPE, "format": FORMAT, "at": name.at, "name": str(name), "parts": _hash(parts)}
    head = notices.signed(key, body | {"wraps": shares.wrapped(remote, secret)})
    return [zlib.compress(head.line), *parts]  # as text, its keys would look like secrets to a host's scanner


def opened(remote: Remote, name: Name, blobs: list[bytes]) -> Handoff:
    """Raises UnreadableError unless all of it is what the device in its name has signed."""
    try:
        head, parts = notices.verified(_unpacked(blobs[0], MB)), blobs[1:]
        body = head.body
        if (body["type"], body["name"], head.by) != (_TYPE, str(name), name.device):
            raise UnreadableError("it is not signed by that device")
        if body["format"] > FORMAT:
            raise UnreadableError("a newer memsync wrote it; upgrade with `memsync update`")
        if body["parts"] != _hash(parts):
            raise UnreadableError("it is not what that device signed")
        if not (secret := shares.unwrapped(remote, body["wraps"])):
            raise UnreadableError("it was sealed before this device was trusted there; hand it off again")
        values, room = [], _LARGEST
        for part in parts:
            room -= len(data := _unpacked(_decrypted(secret, part), room))
            values.append(orjson.loads(data))
        return Handoff(name, _about(values[0]), [_step(*each) for turn in values[1:] for each in turn])
    except (ValueError, TypeError, LookupError, AttributeError, zlib.error):
        raise UnreadableError("it is damaged") from None


def _decrypted(secret: bytes, part: bytes) -> bytes:
    return decrypted(lambda: cipher(secret).decrypt(part, [b"handoff"])) or b""


def _unpacked(data: bytes, room: int) -> bytes:
    stream = zlib.decompressobj()
    whole = stream.decompress(data, max(room, 1))
    if not stream.eof:
        raise ValueError
    return whole


def _about(given: dict[str, Any]) -> About:
    about = About()
    for name in (each.name for each in fields(About) if each.name in given):
        value = given[name]
        if type(value) is not type(getattr(about, name)):
            raise TypeError
        setattr(about, name, list(map(str, value)) if isinstance(value, list) else value)
    return about


def _step(role: str, text: object, tool: str, given: object, failed: object, *_: object) -> Step:
    if role not in (USER, ASSISTANT, TOOL) or not isinstance(text, str) or not isinstance(given, dict | str):
        raise TypeError
    return Step(role, text, re.sub(r"[^\w./:-]", "_", tool, flags=re.ASCII), given, bool(failed))
