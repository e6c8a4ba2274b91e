"""Notices: what devices say about trust, keys and purges. Each is signed, so any folder may carry it."""

import hashlib
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

if TYPE_CHECKING:
    from memsync.system.crypto import DeviceKey

TRUST, RETIRE, INVITE, KEY, REJECT = "trust", "retire", "invite", "key", "reject"
PURGE, RELEASE, AMEND, SHARE = "purge", "release", "amend", "share"

_CONTEXT = b"memsync notice\n"
_COMMON = {"type": str, "at": int, "devices": list, "public_key": str, "signature": str}
_MEMBERS: dict[str, dict[str, type]] = {
    RETIRE: {"keeps": list, "names": list},
    INVITE: {"expires": int, "name": str},
    KEY: {"number": int, "wraps": dict},
    AMEND: {"number": int, "folders": dict, "lines": list},
}


class Notice(NamedTuple):
    id: str
    by: str  # the signer's id
    body: dict[str, Any]
    line: bytes

    @property
    def type(self) -> str:
        return str(self.body["type"])

    @property
    def devices(self) -> list[str]:
        return list(self.body["devices"])


def notice_id(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()[:20]


def signed(key: "DeviceKey", body: dict[str, Any]) -> Notice:
    body = {"devices": [], **body, "public_key": key.public}
    body["signature"] = key.sign(_CONTEXT + signed_part(body))
    line = orjson.dumps(body, option=orjson.OPT_SORT_KEYS)
    return Notice(notice_id(line), key.id, body, line)


def verified(line: bytes) -> Notice:
    """Raises ValueError unless the line is a well-formed notice with a good signature."""
    from memsync.system.crypto import device_id, is_signed

    body = orjson.loads(line)
    try:
        spelling = orjson.dumps(body, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        raise ValueError("a notice is nested too deep") from None
    # In one spelling only, or a retired notice could come back under a new id.
    if not isinstance(body, dict) or spelling != line:
        raise ValueError("a notice is malformed")
    for name, kind in (_COMMON | _MEMBERS.get(str(body.get("type")), {})).items():
        value = body.get(name)
        if not isinstance(value, kind) or (isinstance(value, list) and set(map(type, value)) - {str}):
            raise ValueError(f"a notice has no proper `{name}`")
    if body["type"] in (KEY, INVITE) and len(body["devices"]) != 1:
        raise ValueError("a notice names no key")
    signature = body["signature"]
    is_canonical = bytes.fromhex(signature).hex() == signature
    if not is_canonical or not is_signed(body["public_key"], signature, _CONTEXT + signed_part(body)):
        raise ValueError("a notice's signature is wrong")
    return Notice(notice_id(line), device_id(body["public_key"]), body, line)


def signed_part(body: dict[str, Any]) -> bytes:
    return orjson.dumps({k: v for k, v in body.items() if k != "signature"}, option=orjson.OPT_SORT_KEYS)
