"""A handoff's side ref. Its name is all that a sync sees, and tells when it has to go."""

import re
from typing import NamedTuple

from memsync.store.notices import KEY, PURGE
from memsync.system.crypto import derived
from memsync.system.durations import DAY
from memsync.trust.remote import Remote

DAYS = 14
_LIFETIME = DAYS * DAY * 1000
_NAME = r"handoff-([1-9][0-9]{0,13})-(0|[1-9][0-9]{0,8})-([0-9a-f]{20})-([0-9a-f]{8})-([0-9a-f]{12})"


class Name(NamedTuple):
    at: int
    era: int
    device: str
    id: str  # what a person types. A device's later handoff with the same id replaces this one
    tag: str  # stands for the project

    def __str__(self) -> str:
        return "-".join(["handoff", *map(str, self)])

    @classmethod
    def parse(cls, text: str) -> "Name | None":
        found = re.fullmatch(_NAME, text)
        return cls(int(found[1]), int(found[2]), found[3], found[4], found[5]) if found else None

    @property
    def ends(self) -> int:
        return self.at + _LIFETIME

    def is_over(self, remote: Remote) -> bool:
        is_old = abs(remote.store.now - self.at) >= _LIFETIME
        return is_old or self.era < era(remote) or self.device in remote.graph.retired

    def waits(self, remote: Remote) -> bool:
        """Whether it is worth fetching. Only the signature inside proves whose it is."""
        return self.device in remote.graph.members and not self.is_over(remote)

    def is_for(self, remote: Remote, project: str) -> bool:
        return self.tag == tag(remote, self.id, project)


def era(remote: Remote) -> int:
    """It rises with each purge and each new key. No device can read all handoffs, so the earlier ones go."""
    keys = (int(each.body["number"]) for each in remote.notices.accepted(KEY))
    return len(remote.notices.accepted_ids(PURGE)) + max(keys, default=0)


def tag(remote: Remote, handoff: str, project: str) -> str:
    key = bytes.fromhex(remote.device.data_keys.get(remote.graph.key, ""))
    return derived(key, f"handoff {handoff} {project}").hex()[:12]
