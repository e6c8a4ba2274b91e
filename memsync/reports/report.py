"""What a run did or would do, and what waits for a person."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.model.keys import Key
from memsync.reports.naming import is_named

IN, OUT, HERE, MIRROR = DIRECTIONS = "in", "out", "here", "mirror"
ADDED, CHANGED, DELETED = "added", "changed", "deleted"
APPROVE, REJECT = "approve", "reject"
CONFLICTS = ("conflict", "clash", "apart")


class Change(NamedTuple):
    direction: str  # an edit that goes OUT or stays HERE; a write that came IN, or that MIRRORs another agent
    action: str
    key: Key
    device: str  # the name of the device where the edit was made
    provider: str  # and the agent in whose file
    path: str
    agents: tuple[str, ...]  # whose file that is
    texts: tuple[str, str] | None = None  # before and after, when asked for


class Note(NamedTuple):
    text: str
    command: str = ""  # that settles it
    standing: bool = False  # a lasting state of things: a sync mentions it once, `status` always


@dataclass(eq=False, repr=False)
class Pending:
    kind: str
    key: Key | None
    summary: str
    options: dict[str, str]  # what a person may choose, and what each choice does
    basis: object  # exactly what is being decided: a choice never applies to anything else
    detail: Callable[[], str] = str
    aliases: dict[str, str] = field(default_factory=dict)
    latest: str = ""  # the choice of `--strategy lww`
    path: str = ""  # a file in which a person can settle it by hand

    @property
    def id(self) -> str:
        return hashlib.sha256(ascii((self.kind, self.key, self.basis)).encode()).hexdigest()[:6]

    @property
    def subject(self) -> str:
        return self.key.label if self.key else self.summary

    def is_named(self, word: str) -> bool:
        return word == self.id or bool(
            self.key and is_named(word, self.key, [self.path] if self.path else [])
        )

    @property
    def command(self) -> str:
        if APPROVE not in self.options:
            return f"memsync resolve {self.id} --keep {'|'.join(self.options)}"
        others = [f"memsync resolve {self.id} --keep {o}" for o in self.options if o not in (APPROVE, REJECT)]
        return " or ".join([f"memsync approve {self.id}", f"memsync reject {self.id}", *others])


class Project(NamedTuple):
    id: str
    path: str
    kept: bool


@dataclass(eq=False, repr=False)
class Report:
    device: str = ""
    device_id: str = ""
    remote: str = ""
    providers: list[str] = field(default_factory=list)
    projects: list[Project] = field(default_factory=list)
    waiting_projects: list[str] = field(default_factory=list)  # have records, but are not on this device
    changes: list[Change] = field(default_factory=list)
    pending: dict[str, Pending] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # of what is pending, when asked for
    settled: list[str] = field(default_factory=list)
    notes: dict[Note, bool] = field(default_factory=dict)  # and whether each is news
    masked: dict[str, list[str]] = field(default_factory=dict)  # where, and the names of new secrets
    stopped: int = 0  # by how many differences, under `--strategy fail`
    failure: MemsyncError | None = None  # of the remote; the local work was done all the same
    published: int = 0
    unpublished: int = 0
    items: int | None = None  # counted for `status` alone
    lines: dict[str, str] = field(default_factory=dict)  # for the head of `status`: a label and its text
    more: dict[str, object] = field(default_factory=dict)  # for the JSON
    backup: str = ""
    dry_run: bool = False
    shown: bool = False  # its changes were shown as a plan already

    def note(self, text: str, command: str = "", *, standing: bool = False) -> None:
        self.notes[Note(text, command, standing)] = True

    def take_in(self, later: "Report") -> None:
        """Continue with the outcome of a run that followed this one."""
        earlier = dict(vars(self))
        vars(self).update(vars(later))
        self.changes, self.settled = earlier["changes"] + later.changes, earlier["settled"] + later.settled
        self.notes, self.backup = earlier["notes"] | later.notes, earlier["backup"] or later.backup

    @property
    def conflicts(self) -> list[Pending]:
        return [pending for pending in self.pending.values() if pending.kind in CONFLICTS]
