"""What a sync did or would do, and what it asks a person. Each stage returns a report, and they add up."""

import hashlib
import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.model.keys import Key
from memsync.system.environment import Environment, is_within
from memsync.system.real_paths import RealPaths

IN, OUT, HERE, MIRROR = DIRECTIONS = "in", "out", "here", "mirror"
ADDED, CHANGED, DELETED = "added", "changed", "deleted"
APPROVE, REJECT = "approve", "reject"
MINE, THEIRS, BOTH = "mine", "theirs", "both"
STOP = "stop"
EDIT = "edit"  # at a prompt: keep what can be kept of both, for the person to edit
APART = "apart"
_MANY = 5  # more questions of one cause are shown as one
OR = " or "  # between the commands of several choices
CONFLICTS = ("conflict", "clash", APART)
# How loudly a note is told. The first two are warnings, which are shown with `!`.
URGENT = "urgent"  # something may be lost or leak, so it cannot be dismissed
WARNING = "warning"  # the user can and should act on it
NEWS = "news"  # a plain line. If it is standing, it is said once, and is a fact from then on
FACT = "fact"  # for `ls` alone
DISMISSED = "dismissed"  # a warning that the user has ended on this device

Progress = Callable[[str, int, int], None]  # a stage's name, how much is done, and of how much
Version = tuple[Key, tuple[str, ...]]  # an item, as these of its records leave it


class Name:
    """A word that was typed for an item: its name, key, label or path. An empty one is false."""

    def __init__(self, word: str, environment: Environment) -> None:
        self.word, self._home = word, environment.home
        self.path = os.path.realpath(os.path.join(environment.folder, environment.expand(word)))
        self._real = RealPaths()

    def __bool__(self) -> bool:
        return bool(self.word)

    def __str__(self) -> str:
        return self.word

    def fits(self, key: Key, paths: Iterable[str] = ()) -> bool:
        if key.is_called(self.word):
            return True
        if key.kind == "file":  # no slot holds one that is dropped or deleted
            paths = [*paths, os.path.join(self._home, *key.name.split("/"))]
        return any(
            os.path.basename(path) == self.word or is_within(self._real[path], self.path) for path in paths
        )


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
    cause: "Note | None" = None  # stands for all that have it, where they are many. Its command settles them

    @property
    def id(self) -> str:
        return hashlib.sha256(ascii((self.kind, self.key, self.basis)).encode()).hexdigest()[:6]

    def is_named(self, name: Name) -> bool:
        return name.word == self.id or bool(self.key and name.fits(self.key, filter(None, [self.path])))

    @property
    def commands(self) -> list[str]:
        """One for each choice, ready to be pasted."""
        return [
            f"memsync {choice} {self.id}"
            if choice in (APPROVE, REJECT)
            else f"memsync resolve {self.id} --keep {shlex.quote(choice)}"
            for choice in self.options
        ]

    @property
    def command(self) -> str:
        return OR.join(self.commands)


class Answers(NamedTuple):
    given: Mapping[str, str] = {}  # by the id of what is pending
    latest_wins: bool = False
    shown: Mapping[str, str] = {}  # the detail that a prompt showed; its answer holds for nothing else

    def to(self, pending: Pending) -> str | None:
        word = self.given.get(pending.id)
        if word and (pending.id not in self.shown or self.shown[pending.id] == pending.detail(False)):
            return pending.aliases.get(word, word)
        return pending.latest if self.latest_wins and pending.latest else None


NO_ANSWERS = Answers()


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
    level: str = WARNING
    cause: str = ""  # a heading, under which several notes are shown as one

    @classmethod
    def fact(cls, text: str, command: str = "") -> "Note":
        return cls(text, command, standing=True, level=FACT)

    @property
    def is_warning(self) -> bool:
        return self.level in (URGENT, WARNING)

    def __str__(self) -> str:
        return f"{self.text}: {self.command}" if self.command else self.text


_LOOSENING = Note("changes wait here, since they would let an agent do more", "memsync resolve")
# The causes that a whole kind of question has.
_CAUSES = dict.fromkeys(("setting", "lift"), _LOOSENING) | {
    "clash": Note("items have two versions, which both stay as they are", "memsync resolve"),
    "added": Note("paths that another device has added wait for your approval", "memsync resolve"),
}


def by_cause(notes: Iterable[Note]) -> list[list[Note]]:
    groups: dict[str, list[Note]] = {}
    for note in notes:
        groups.setdefault(note.cause or str(note), []).append(note)
    return list(groups.values())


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
    gone_projects: list[Project] = field(default_factory=list)  # their memory is here, but no checkout
    waiting_projects: list[str] = field(default_factory=list)  # have records, but are not on this device
    unsent_projects: dict[str, None] = field(default_factory=dict)  # new ones, whose records wait here
    denied: dict[str, Note] = field(default_factory=dict)  # working folders that may not be read
    unagreed: dict[str, Note] = field(default_factory=dict)  # work trees whose config waits for agreement
    changes: list[Change] = field(default_factory=list)
    pending: dict[str, Pending] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # of what is pending, when asked for
    settled: dict[str, None] = field(default_factory=dict)  # a line for each answer that was used
    to_edit: list[str] = field(default_factory=list)  # files in which a person will settle something
    notes: dict[Note, bool] = field(default_factory=dict)  # and whether each is news
    masked: dict[str, list[str]] = field(default_factory=dict)  # where, and the names of new secrets
    units: dict[str, str] = field(default_factory=dict)  # the skill that each of those files belongs to
    stopped: int = 0  # by how many differences, under `--strategy fail`
    failure: MemsyncError | None = None  # of the remote; the local work was done all the same
    published: int = 0
    unpublished: int = 0
    shared: int = 0  # masked values that were sent, sealed
    items: int | None = None  # counted for `status` alone
    lines: dict[str, str] = field(default_factory=dict)  # for the head of `status`: a label and its text
    more: dict[str, object] = field(default_factory=dict)  # for the JSON
    backup: str = ""
    dry_run: bool = False
    shown: bool = False  # its changes were shown as a plan already

    def note(
        self, text: str, command: str = "", *, standing: bool = False, level: str = WARNING, cause: str = ""
    ) -> None:
        self.notes[Note(text, command, standing, level, cause)] = True

    def fact(self, text: str, command: str = "") -> None:
        self.notes[Note.fact(text, command)] = True

    def news(self, text: str, command: str = "", *, standing: bool = False, cause: str = "") -> None:
        self.note(text, command, standing=standing, level=NEWS, cause=cause)

    def ask(self, pending: Pending, answers: Answers) -> str | None:
        """The answer that was given to a question. With none, the question is listed."""
        choice = answers.to(pending)
        if choice is None:
            self.pending[pending.id] = pending
        else:
            subject = pending.key.label if pending.key else pending.summary
            self.settled[f"{subject}: {pending.options[choice]}"] = None
        return choice

    def add(self, *others: "Report") -> "Report":
        """Lists and counts add up. Of single values, the later one that is set stands."""
        for other in others:
            for name, theirs in vars(other).items():
                if not theirs:
                    continue
                if isinstance(theirs, dict):
                    getattr(self, name).update(theirs)
                elif isinstance(theirs, list) or name == "published":
                    setattr(self, name, getattr(self, name) + theirs)
                else:
                    setattr(self, name, theirs)
        return self

    def followed_by(self, later: "Report") -> "Report":
        """The outcome of a later sync, with what this one did."""
        later.changes, later.settled = self.changes + later.changes, self.settled | later.settled
        later.notes, later.backup = self.notes | later.notes, self.backup or later.backup
        later.masked = self.masked | later.masked
        return later

    @property
    def warnings(self) -> list[Note]:
        return [note for note in self.notes if note.is_warning]

    @property
    def facts(self) -> list[Note]:
        """How things stand, with nothing to do about it. Only a sync that surveys finds them all."""
        return [note for note in self.notes if note.standing and not note.is_warning]

    @property
    def needs_you(self) -> list[Pending]:
        """Instructions that are apart can be joined, but nothing waits for that."""
        return [pending for pending in self.pending.values() if pending.kind != APART]

    @property
    def questions(self) -> list[tuple[str, list[str]]]:
        """What needs you, as it is shown: each summary with its commands."""
        causes = {each: each.cause or _CAUSES.get(each.kind) for each in self.needs_you}
        sizes, shown = Counter(causes.values()), {}
        for each, cause in causes.items():
            if cause and sizes[cause] > _MANY:
                shown[cause.text] = f"{sizes[cause]} {cause.text}", [cause.command]
            else:
                shown[each.id] = each.summary, each.commands
        return list(shown.values())

    @property
    def conflicts(self) -> list[Pending]:
        return [pending for pending in self.pending.values() if pending.kind in CONFLICTS]
