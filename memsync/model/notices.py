"""Notices: what devices say about trust, keys and purges. Each is signed, so any folder may carry it."""

import hashlib
from typing import Any, NamedTuple

TRUST, RETIRE, INVITE, KEY, REJECT = "trust", "retire", "invite", "key", "reject"
PURGE, RELEASE, AMEND, SHARE = "purge", "release", "amend", "share"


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
