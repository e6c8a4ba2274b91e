"""Questions for a person, and the answers that a sync is given."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from memsync.model.keys import Key
from memsync.reports.naming import Name

APPROVE, REJECT = "approve", "reject"
MINE, THEIRS, BOTH = "mine", "theirs", "both"
STOP = "stop"
EDIT = "edit"  # at a prompt: keep what can be kept of both, for the person to edit
CONFLICTS = ("conflict", "clash", "apart")


@dataclass(eq=False, repr=False)
class Pending:
    kind: str
    key: Key | None
    summary: str
    options: dict[str, str]  # what a person may choose, and what each choice does
    basis: object  # exactly what is being decided: a choice never applies to anything else
    detail: Callable[[bool], str] = lambda show_secrets: ""
    aliases: dict[str, str] = field(default_factory=dict)
    latest: str = ""  # the choice of `--strategy lww`
    path: str = ""  # a file in which a person can settle it by hand

    @property
    def id(self) -> str:
        return hashlib.sha256(ascii((self.kind, self.key, self.basis)).encode()).hexdigest()[:6]

    @property
    def subject(self) -> str:
        return self.key.label if self.key else self.summary

    def is_named(self, name: Name) -> bool:
        return name.word == self.id or bool(self.key and name.fits(self.key, filter(None, [self.path])))

    @property
    def command(self) -> str:
        if APPROVE not in self.options:
            return f"memsync resolve {self.id} --keep {'|'.join(self.options)}"
        others = [f"memsync resolve {self.id} --keep {o}" for o in self.options if o not in (APPROVE, REJECT)]
        return " or ".join([f"memsync approve {self.id}", f"memsync reject {self.id}", *others])


class Answers(NamedTuple):
    given: Mapping[str, str] = {}  # by the id of what is pending
    latest_wins: bool = False

    def to(self, pending: Pending) -> str | None:
        if word := self.given.get(pending.id):
            return pending.aliases.get(word, word)
        return pending.latest if self.latest_wins and pending.latest else None


NO_ANSWERS = Answers()
