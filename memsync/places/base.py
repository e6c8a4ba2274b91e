"""What every place can do, whatever it keeps its slots in."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from memsync import causes
from memsync.agents.table import Row
from memsync.errors import UnreadableError, cause
from memsync.git.checkout import Tree
from memsync.home import Home
from memsync.kinds import KINDS, Trust
from memsync.model.content import Content
from memsync.model.keys import MAIN, Key, is_main_or_nested, unit_of
from memsync.model.times import with_time
from memsync.places.projects import Checkout
from memsync.places.work_tree import WorkTree
from memsync.reports import Note
from memsync.store.slots import Slot, Values
from memsync.store.store import Store
from memsync.system.config import Config
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import stamp, stamp_of

STYLE = "_style"  # line ends and BOM: a new copy starts with them, and from then on keeps its own
_LARGE_BYTES = 1 << 20


class Raw(NamedTuple):
    """A slot as it is on disk, secrets and all."""

    data: bytes
    executable: bool | None = None
    stamp: str = ""
    stands_for: str = ""  # the digest of a large file whose bytes have been let go

    @property
    def digest(self) -> str:
        return self.stands_for or hashlib.sha256(self.data).hexdigest()[:32] + (
            "x" if self.executable else ""
        )


class Reading(NamedTuple):
    content: Content  # masked
    values: Values


class Rendering(NamedTuple):
    raw: Raw
    values: Values
    seen: dict[str, Any]  # the fields that reading it back gives
    notes: list[str]  # what was left out


class Place(ABC):
    """One collection, as one pass of a sync finds it. Several agents and links may lead to it."""

    is_translation = False  # its copies hold only a part of their items

    def __init__(self, home: Home, store: Store, row: Row, path: str, real: str, provider: str) -> None:
        self.home = home
        self.store = store
        self.row = row
        self.kind = row.kind
        self.layout = KINDS[row.kind].layout
        self.is_main = row.kind == "instructions" and row.name == MAIN  # an agent's main instruction file
        self.is_main_or_nested = is_main_or_nested(row.kind, row.name)
        self.path = path  # as the agent names it
        self.real = real
        self.id = "\n".join((f"{row.kind}:{real}", *row.pointer))
        self.provider = provider  # the first agent whose place this is
        self.agents: dict[str, int] = {}  # enabled agents that have it, and its rank among their rows
        self.rows: dict[str, Row] = {}  # and that row
        self.readers: set[str] = set()  # those that a copy here reaches
        self.create = False
        self.in_use = False  # memsync would not create it, but it exists
        self.alone = False  # it is the only place of some program, so it gets every item
        self.active = True  # not filtered out
        self.group = ""  # the places of a group share out their items between agents
        self.own = ""  # the scope of items that are not mirrored
        self.shared = ""  # and of those that are
        self.checkout: Checkout | None = None
        self.tree: WorkTree | None = None  # if it is inside one
        self.claim: tuple[str, bytes] | None = None  # a marker file to write with the first note
        # What this pass found.
        self.entries: dict[str, str] = {}  # each name, with its stamp
        self.unknown = False  # nothing can be said about any of it
        self.problems: list[Note] = []  # what was skipped or left out, and why
        self.blocked: set[str] = set()  # names and folders that are unknown or held
        self.staying: dict[str, str] = {}  # those of them that never leave this device, and why
        self.secret: set[str] = set()  # the names that have no slot because they hold a secret
        self.fresh = False  # a first scan
        self.former: dict[str, Slot] = {}  # the slots that it had before it was made anew
        self.stale: dict[str, Slot] = {}  # slots to write whatever their base
        self.refill: set[str] = set()  # units to put back here
        self.surplus: set[str] = set()  # slots of a second copy that memsync made of something here
        self.clones: dict[str, Tree] = {}  # the units that git carries
        self.failed = False  # it, or something in it, could not be read
        self.dirty = False  # this very sync has changed its files, so they are scanned whatever their stamps
        self.unfinished = False  # the next sync must try again, even if nothing has changed
        self.lagging = False  # a write is put off, so it is scanned in any sync that has work to do

    @property
    def scan_group(self) -> str:
        """Places whose slots bear on one another are scanned, or passed over, together."""
        return self.tree.root if self.tree else f"{KINDS[self.kind].mirror or self.kind} {self.group}"

    def stamp(self, stamps: StampLog, path: str, status: os.stat_result | None = None) -> str:
        """Note a path that is about to be read, and give its stamp."""
        return stamps.note(path, stamp(status) if status else stamp_of(path), self.scan_group)

    @property
    def slots(self) -> dict[str, Slot]:
        return self.store.slots.of(self.id)

    @property
    def is_usable(self) -> bool:
        return self.active and not self.unknown

    @property
    def is_writable(self) -> bool:
        return self.is_usable and not self.row.read_only

    @property
    def is_leaving(self) -> bool:
        return bool(self.checkout and self.checkout.leaving)

    @property
    def settings(self) -> Config | None:
        """The config of the checkout that it is in, as far as it holds."""
        return self.tree.settings if self.tree else None

    def saved_at(self, name: str) -> float:
        """When a slot's file was last written, in milliseconds; 0 if it is not there."""
        try:
            return os.stat(self.file(name)).st_mtime_ns / 1e6
        except OSError:
            return 0

    def dated(self, name: str, content: Content) -> Content:
        """What is recorded from a slot, with its file's time if its kind keeps that."""
        return with_time(content, self.saved_at(name), self.store.now) if KINDS[self.kind].dated else content

    def try_read(self, name: str) -> Raw | None:
        try:
            return self.read(name)
        except (UnreadableError, OSError) as error:
            self.skip(name, error)
            return None

    def unloaded(self, raw: Raw) -> Raw:
        """What to keep of a reading until its turn comes, so that memory does not grow with the change."""
        return raw._replace(data=b"", stands_for=raw.digest) if len(raw.data) > _LARGE_BYTES else raw

    def loaded(self, name: str, raw: Raw) -> Raw | None:
        """The bytes again. If they are others by now, the file is left to the next sync."""
        again = self.try_read(name) if raw.stands_for else raw
        if again is raw or (again and again.digest == raw.digest):
            return again
        self.blocked.add(name)
        self.unfinished = True
        return None

    def try_decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading | None:
        purged = self.store.purged
        try:
            reading = self.decode(name, raw, purged.recalled(values, raw.data), before)
        except UnreadableError as error:
            self.skip(name, error)
            return None
        return reading._replace(values=purged.to_store(reading.values))

    def rendered(
        self, name: str, content: Content, values: Values, old: Raw | None, was: Content
    ) -> Rendering:
        """Like `render`, for values as they are stored. A purged one is taken from the old file."""
        purged = self.store.purged
        rendering = self.render(name, content, purged.recalled(values, old.data if old else b""), old, was)
        return rendering._replace(values=purged.to_store(rendering.values))

    def skip(self, name: str, error: Exception) -> None:
        """A slot that cannot be read is unknown, never deleted."""
        self.blocked.add(name)
        self.failed = True
        self.problems.append(Note(f"{self.show(name)} is skipped: {cause(error)}", cause=causes.SKIPPED))

    def keep_here(self, name: str, why: str) -> None:
        """A file or folder that stays is not read, written or removed, and its absence deletes nothing."""
        self.entries.pop(name, None)
        self.blocked.add(name)
        self.staying[name] = why

    def units_of(self, names: Iterable[str]) -> set[str]:
        """The units that these names show to be here. What stays behind when a skill goes is no skill."""
        return {unit for name in names if (unit := self.unit(name)) == name or name not in self.staying}

    def after_recording(self) -> None:
        """Called once its slots are what its files hold."""
        return

    def before_writing(self, name: str) -> None:
        """Called ahead of the commit that notes the write."""
        return

    def beside(self, name: str) -> dict[str, bytes]:
        """The files that are made before a new slot's own, and go with it."""
        return {}

    def is_unlinked(self, slot: Slot) -> bool:
        """Whether a slot that is gone has lost only the link that led to it."""
        return False

    def switch_off(self, slots: list[Slot]) -> None:
        """Leave these slots' items out of this place, until they are put there again."""
        return

    def is_off(self, key: Key) -> bool:
        return False

    def readers_of(self, unit: str) -> set[str]:
        return self.readers

    def takes(self, key: Key) -> bool:
        """Whether a new copy of this item belongs here."""
        return self.accepts(key.name)

    @property
    def reach(self) -> set[str]:
        """The agents that a copy here is for: its readers, or with none those that have the place."""
        return self.readers or set(self.agents)

    def is_for(self, name: str) -> bool:
        """False for a place that is made for other names. It is cheap, and `takes` has the last word."""
        return self.row.name in ("", name)

    def may_restrict(self, name: str) -> bool:
        """Whether an item of this name can hold a restriction. No other is loaded to ask `loosens`."""
        return KINDS[self.kind].trust is Trust.RUNNABLE

    def loosens(self, name: str, content: Content) -> str:
        """What a copy here would allow that the item does not; "" if nothing. It ends "it would allow ...".

        Give a clause for each restriction, with its values, and join them with "; ". `memsync allow` covers
        exactly the clauses of that moment.
        """
        return ""

    def loosens_for(self, name: str, content: Content) -> dict[str, str]:
        """The same for each agent, where the readers of one place differ in what they honour."""
        return dict.fromkeys(sorted(self.reach), self.loosens(name, content))

    def gives(self, item: Key) -> dict[str, list[str]]:
        """By agent, the powers that it has from a whole copy here. A copy may go without them."""
        return {}

    def unit(self, name: str) -> str:
        return unit_of(self.kind, name)

    def is_blocked(self, name: str) -> bool:
        while name and self.blocked:
            if name in self.blocked:
                return True
            name = name.rpartition("/")[0]
        return False

    def show(self, name: str = "") -> str:
        return self.home.paths.show(self.file(name) if name else self.path)

    def withdrawn(self) -> list[Slot]:
        """The slots that are now private as a whole, and whose items hold what they must not."""
        return []

    def keeps_local(self, before: Any, now: Any) -> bool:
        """Whether a field's change says something about this slot only, and nothing about the item."""
        return False

    def has_path_here(self, field: str, theirs: Any, mine: Any) -> bool:
        """Whether a field differs from the item's only in paths, of which this slot's are the ones here."""
        return False

    @property
    def is_generated(self) -> bool:
        """Its agent rewrites it wholesale, and we only read it, so what vanishes from it is never held."""
        return self.row.read_only and not self.shared

    def may_shrink(self, name: str, raw: Raw) -> bool:
        """Whether it is meant that this file has become so short."""
        return self.is_generated

    def steps(self, base: Content, content: Content) -> list[Content]:
        """The versions to record for one edit, where a single diff would pair unrelated lines."""
        return [content]

    def writing(self) -> AbstractContextManager[None]:
        """Held from the last look at a file until it is replaced."""
        return nullcontext()

    def as_read(self, name: str, content: Content) -> dict[str, Any]:
        """The fields that a new slot with this content would give back. Raises UnwritableError."""
        return content.fields

    @abstractmethod
    def identity(self) -> str:
        """A text that differs once the place is made anew; until then it can only get longer. "" if gone."""

    @abstractmethod
    def scan(self, stamps: StampLog) -> None:
        """Fill `entries`. Raises UnreadableError or OSError if the whole place is unknown."""

    @abstractmethod
    def accepts(self, name: str) -> bool:
        """Whether `scan` would find a slot of this name."""

    @abstractmethod
    def file(self, name: str) -> str:
        """The file that holds a slot."""

    @abstractmethod
    def read(self, name: str) -> Raw: ...

    @abstractmethod
    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        """Normalise and mask. `values` and `before` are what the slot last held."""

    @abstractmethod
    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        """The slot holding `content` in place of `old`, which read as `was`. Raises UnwritableError."""
