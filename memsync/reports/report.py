"""What a stage or a whole sync did or would do. Each stage returns a report, and the sync adds them up."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.model.keys import Key
from memsync.reports.pending import CONFLICTS, Answers, Pending

IN, OUT, HERE, MIRROR = DIRECTIONS = "in", "out", "here", "mirror"
ADDED, CHANGED, DELETED = "added", "changed", "deleted"

Progress = Callable[[str, int, int], None]  # a stage's name, how much is done, and of how much
Version = tuple[Key, tuple[str, ...]]  # an item, as these of its records leave it


class Change(NamedTuple):
    direction: str  # an edit that goes OUT or stays HERE; a write that came IN, or that MIRRORs another agent
    action: str
    key: Key
    device: str  # the name of the device where the edit was made
    provider: str  # and the agent in whose file
    path: str
    agents: tuple[str, ...]  # whose file that is
    texts: tuple[str, str] | None = None  # before and after, when asked for
    versions: tuple[Version | None, Version | None] | None = None  # from which those are made


class Note(NamedTuple):
    text: str
    command: str = ""  # that settles it
    standing: bool = False  # a lasting state of things: a sync mentions it once, `status` always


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
    settled: dict[str, None] = field(default_factory=dict)  # a line for each answer that was used
    to_edit: list[str] = field(default_factory=list)  # files in which a person will settle something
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

    def ask(self, pending: Pending, answers: Answers) -> str | None:
        """The answer that was given to a question. With none, the question is listed."""
        choice = answers.to(pending)
        if choice is None:
            self.pending[pending.id] = pending
        else:
            self.settled[f"{pending.subject}: {pending.options[choice]}"] = None
        return choice

    def add(self, *others: "Report") -> "Report":
        """Lists and counts add up. Of single values, the later one that is set stands."""
        for other in others:
            for name in _FIELDS:
                mine, theirs = getattr(self, name), getattr(other, name)
                if isinstance(theirs, dict):
                    mine.update(theirs)
                elif isinstance(theirs, list) or name == "published":
                    setattr(self, name, mine + theirs if theirs else mine)
                elif theirs:
                    setattr(self, name, theirs)
        return self

    def followed_by(self, later: "Report") -> "Report":
        """The outcome of a later sync, with what this one did."""
        later.changes, later.settled = self.changes + later.changes, self.settled | later.settled
        later.notes, later.backup = self.notes | later.notes, self.backup or later.backup
        return later

    @property
    def conflicts(self) -> list[Pending]:
        return [pending for pending in self.pending.values() if pending.kind in CONFLICTS]


_FIELDS = [each.name for each in fields(Report)]
