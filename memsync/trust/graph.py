"""Whom this device trusts: a pure function of its roots and the notices that it has seen."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from memsync.store.notices import INVITE, KEY, RETIRE, TRUST, Notice
from memsync.store.state import State

_STORED, _FIELDS = "circle", {"standing": "vouched_for"}  # their names in the state

Retired = dict[str, dict[str, Any]]  # for each key: its name, and the notices of its that stay valid


@dataclass(eq=False, repr=False)
class TrustGraph:
    roots: list[str] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    vouched_for: bool = False  # the roots trust this device, and not only it them
    retired: Retired = field(default_factory=dict)
    invites: dict[str, dict[str, Any]] = field(default_factory=dict)  # their names and ends
    key: str = ""  # the id of the recovery key, if the repository is encrypted

    @classmethod
    def load(cls, state: State) -> "TrustGraph":
        return cls(**{_FIELDS.get(name, name): value for name, value in state.get(_STORED, {}).items()})

    def save(self, state: State) -> None:
        names = {field: name for name, field in _FIELDS.items()}
        state.set(_STORED, {names.get(field, field): value for field, value in vars(self).items()})

    def is_open(self, invite: str, now: int) -> bool:
        return invite in self.invites and invite not in self.retired and now < self.invites[invite]["expires"]

    def update(self, me: str, notices: list[Notice]) -> list[Notice]:
        """Take in the notices, and return those that count. A retirement, once accepted, is for good."""
        reached, valid, self.retired = _evaluate([*self.roots, me], notices, self.retired)
        self.members = sorted(reached - self.retired.keys())
        others, _ = _closure(self.roots or [me], notices, self.retired)
        self.vouched_for = me in others and me not in self.retired
        self.invites = {
            notice.devices[0]: {"name": notice.body["name"], "expires": notice.body["expires"]}
            for notice in valid
            if notice.type == INVITE
        }
        keys = [(notice.body["number"], notice.devices[0]) for notice in valid if notice.type == KEY]
        self.key = max(keys)[1] if keys else ""
        return valid


def agreed_roots(claims: Collection[tuple[str, ...]], notices: list[Notice]) -> list[str]:
    """The claimed roots that every claim leads to. A false claim can empty this list, but not get into it."""
    roots = {root for claim in claims for root in claim}
    for claim in claims:
        roots &= _evaluate(claim, notices, {})[0]
    return sorted(roots)


def _evaluate(
    roots: Collection[str], notices: list[Notice], retired: Retired
) -> tuple[set[str], list[Notice], Retired]:
    while True:
        reached, valid = _closure(roots, notices, retired)
        due = [each for each in valid if each.type == RETIRE and set(each.devices) - retired.keys()]
        if not due:
            return reached, valid, retired
        # Retirements can undercut one another, so those whose signer survives them all take effect first.
        # If there is none, all take effect.
        worst = _with_retired(retired, due)
        beyond_doubt = _closure(roots, notices, worst)[0] - (worst.keys() - retired.keys())
        firm = [each for each in due if each.by in beyond_doubt]
        retired = _with_retired(retired, firm) if firm else worst


def _with_retired(retired: Retired, notices: list[Notice]) -> Retired:
    """Of a key that several retire, only what all of them keep stays valid."""
    new: Retired = {}
    for notice in notices:
        names, keeps = dict(zip(notice.devices, notice.body["names"], strict=False)), notice.body["keeps"]
        for device in notice.devices:
            about = new.setdefault(device, {"name": names.get(device, ""), "keeps": keeps})
            about["keeps"] = sorted(set(about["keeps"]).intersection(keeps))
    return new | retired


def _closure(roots: Iterable[str], notices: list[Notice], retired: Retired) -> tuple[set[str], list[Notice]]:
    by_signer: dict[str, list[Notice]] = {}
    for notice in notices:
        if notice.by not in retired or notice.id in retired[notice.by]["keeps"]:
            by_signer.setdefault(notice.by, []).append(notice)
    reached = set(roots)
    todo = sorted(reached)
    valid: list[Notice] = []
    for signer in todo:
        for notice in by_signer.get(signer, ()):
            valid.append(notice)
            if notice.type in (TRUST, KEY):
                todo += sorted(set(notice.devices) - reached)
                reached.update(notice.devices)
    return reached, sorted(valid, key=lambda notice: (notice.body["at"], notice.id))
