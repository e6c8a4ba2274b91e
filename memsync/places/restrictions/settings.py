"""Reading the restrictions in agents' settings, and planning changes to them."""

import os
import stat
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from memsync.agents.lookup import MAX_CONFIG_BYTES, expand, names_in
from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.formats import documents
from memsync.formats.restrictions import Restriction, implies, restored, stored
from memsync.formats.restrictions.guards import GLOBAL, OWN, TEAM, Clause, Guard, Guards, Subject, Table
from memsync.kinds import RULES
from memsync.model.content import short_hash
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.restrictions import ours
from memsync.places.settings.switchers import has_switched
from memsync.system.environment import is_within, upwards
from memsync.system.stamp_log import StampLog
from memsync.system.writes import read_if_there

if TYPE_CHECKING:
    from memsync.places.restrictions.waiting import Waiting

# Every project's place reads the user's settings.
_parse = lru_cache(8)(documents.parse)


class Settings:
    """One file that holds restrictions, with the changes that are planned for it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.syntax = "toml" if path.endswith(".toml") else "jsonc"
        self.table: Table = {}
        self.is_there = False
        self.problem = ""  # why it cannot be read
        self.times = 0, 0  # of its last change, as a program may set it and as the system knows it
        self.edits: list[Edit] = []
        self.edited_for: set[str] = set()  # the units, also of what is planned with a server's entry

    def load(self) -> "Settings":
        try:
            data = read_if_there(self.path, MAX_CONFIG_BYTES)
            self.table = dict(_parse(data, self.syntax)) if data and data.strip() else {}
            self.is_there = bool(data and data.strip())
            if self.is_there:
                status = os.stat(self.path)
                self.times = status.st_mtime_ns, status.st_ctime_ns
        except NotADirectoryError:
            pass
        except (UnreadableError, OSError) as error:
            self.problem = cause(error)
        return self

    @cached_property
    def is_writable(self) -> bool:
        nearest = next(filter(os.path.lexists, upwards(self.path)))
        if self.problem or not os.access(nearest, os.W_OK):
            return False
        return bool(os.stat(nearest).st_mode & stat.S_IWUSR) and os.path.isdir(nearest) != (
            nearest == self.path
        )

    def edited(self, data: bytes | None) -> bytes:
        """The edits are made anew, since the file may have changed since it was read."""
        data = data if data and data.strip() else None
        table = documents.parse(data, self.syntax) if data else {}
        changes: dict[tuple[str, ...], Any] = {}
        for edit in self.edits:
            changes = documents.followed_by(changes, edit.apply(table))
        return documents.edit(data, self.syntax, changes)


class Edit(NamedTuple):
    settings: Settings
    clause: Clause
    adds: bool
    unit: str
    restriction: Restriction | None = None  # for which it is added

    def apply(self, table: Table) -> dict[tuple[str, ...], Any]:
        changes = self.clause.changes(table, adds=self.adds)
        documents.apply(table, changes)
        return changes


class Draft:
    """Edits for one server or skill, tried out on copies of the settings."""

    def __init__(self, subject: Subject, key: Key | None) -> None:
        self.subject = subject
        self.role = GLOBAL if not subject.project else TEAM if key and key.is_the_teams else OWN
        self.edits: list[Edit] = []
        self._tables: dict[Settings, Table] = {}

    def table(self, settings: Settings) -> Table:
        if settings not in self._tables:
            self._tables[settings] = dict(settings.table)
        return self._tables[settings]

    def read(self, guards: Sequence[tuple[Guard, Settings]]) -> list[Restriction]:
        return [each for guard, file in guards for each in guard.rules.read(self.table(file), self.subject)]

    def holds(self, guards: Sequence[tuple[Guard, Settings]], wanted: Restriction) -> bool:
        return any(implies(self.read([each]), wanted, exact=each[0].rules.is_exact) for each in guards)

    def take_away(self, settings: Settings, clause: Clause) -> None:
        edit = Edit(settings, clause, False, self.subject.name)
        if clause.is_in(self.table(settings)) and settings.is_writable:
            edit.apply(self.table(settings))
            self.edits.append(edit)

    def switch_on(self, guards: Sequence[tuple[Guard, Settings]]) -> None:
        for guard, settings in guards:
            for clause in guard.rules.switches(self.table(settings), self.subject):
                if self.role in guard.writes:
                    self.take_away(settings, clause)

    def add(self, guards: Sequence[tuple[Guard, Settings]], wanted: Restriction) -> bool:
        """Whether it holds afterwards. Nothing is added that would undo another restriction."""
        before = self.read(guards)
        if self.holds(guards, wanted):
            return True
        for guard, settings in guards:
            old = self.table(settings)
            clauses = guard.rules.clauses(old, self.subject, wanted) if self.role in guard.writes else []
            if clauses and settings.is_writable:
                self._tables[settings] = new = dict(old)
                edits = [Edit(settings, clause, True, self.subject.name, wanted) for clause in clauses]
                try:
                    edits = [edit for edit in edits if edit.apply(new)]
                except UnwritableError:
                    edits = []
                after = self.read(guards)
                if edits and self.holds(guards, wanted) and all(implies(after, each) for each in before):
                    self.edits += edits
                    return True
                self._tables[settings] = old
        return False


class Guarded:
    """A place's view of those settings. No file is read before one of its servers or skills needs it."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.stamps: StampLog | None = None
        self.files: dict[str, Settings] = {}
        self.wiped: dict[str, set[str]] = {}  # by file, the units whose restrictions a rewrite has left out
        self._guards: dict[str, list[tuple[Guard, Settings]]] = {}
        self._rewritten: dict[Settings, bool] = {}
        self._held: dict[str, list[Restriction]] = {}

    @cached_property
    def root(self) -> str:
        place = self.place
        return place.tree.root if place.tree else place.checkout.root if place.checkout else ""

    def ways_of(self, agent: str) -> Guards:
        known, row = self.place.home.agents.known.get(agent), self.place.rows.get(agent)
        if not known or not row:
            return Guards()
        return Guards(asks=known.guards.asks) if row.app else known.guards

    def guards(self, agent: str) -> list[tuple[Guard, Settings]]:
        if agent not in self._guards:
            ways, tier = self.ways_of(agent), self.place.row.tier
            self._guards[agent] = [
                (guard if self._stays_inside(guard, path) else guard._replace(writes=()), self.file(path))
                for guard in (ways.skills if self.place.kind == "skill" else ways.servers)
                if tier in (guard.tiers or [tier]) and (self.root or "{project}" not in guard.file)
                for path in self._paths(agent, guard.file)
            ]
        return self._guards[agent]

    def _stays_inside(self, guard: Guard, path: str) -> bool:
        """A clone could hold a link to any file of the user's."""
        is_the_projects = guard.writes and "{project}" in guard.file
        return not is_the_projects or is_within(os.path.realpath(path), os.path.realpath(self.root))

    def _paths(self, agent: str, template: str) -> list[str]:
        if not template:
            return [self.place.path]
        path = expand(template, {**self.place.home.agents.roots[agent], "project": self.root})
        folder, star, suffix = path.rpartition(f"{os.sep}*")
        if not star or os.sep in suffix:
            return [path]
        self.watch(folder)
        return [os.path.join(folder, name) for name in sorted(names_in(folder)) if name.endswith(suffix)]

    def watch(self, path: str) -> None:
        if self.stamps:
            self.stamps.add(path, group=self.place.scan_group)

    def file(self, path: str) -> Settings:
        if path not in self.files:
            self.watch(path)
            self.files[path] = Settings(path).load()
        return self.files[path]

    @cached_property
    def _notes(self) -> dict[str, dict[str, Any]]:
        return dict(self.place.store.state.get(f"restrictions {self.place.id}", {}))

    def noted(self, topic: str) -> dict[str, Any]:
        """What this device remembers of the place, by server or skill."""
        return self._notes.get(topic, {})

    def note(self, topic: str, unit: str, value: Any) -> None:
        if (value or None) != self.noted(topic).get(unit):
            others = {name: each for name, each in self.noted(topic).items() if name != unit}
            self._notes[topic] = others | ({unit: value} if value else {})
            self.place.store.state.set(f"restrictions {self.place.id}", self._notes)

    def read(self, agent: str, subject: Subject, *, personal: bool | None = None) -> list[Restriction]:
        """From all of an agent's files, or only from those that are, or are not, one person's."""
        found: dict[Settings, list[Restriction]] = {}
        for guard, settings in self.guards(agent):
            if personal in (None, guard.is_personal):
                found.setdefault(settings, []).extend(guard.rules.read(settings.table, subject))
        return [each for file, its in found.items() for each in self.lasting(agent, file, subject.name, its)]

    def lasting(self, reader: str, file: Settings, unit: str, says: list[Restriction]) -> list[Restriction]:
        """A file that is gone, broken, old or rewritten has lifted nothing: it still says what it said."""
        dated, changed = file.times
        is_old = dated != changed and dated < self.noted("time").get(file.path, 0)
        is_rewritten = file.is_there and self._is_rewritten(file)
        if (is_old or is_rewritten or not file.is_there) and unit not in file.edited_for:
            lost = [each for each in self.last_said(reader, file, unit) if each not in says]
            if lost and is_rewritten:
                self.wiped.setdefault(file.path, set()).add(unit)
            says = says + lost
        if says and file.is_there and not is_old:
            self.note("time", file.path, min(dated, changed))
        self.note(f"{reader} {file.path}", unit, stored(says))
        return says

    def last_said(self, reader: str, file: Settings, unit: str) -> list[Restriction]:
        return restored(self.noted(f"{reader} {file.path}").get(unit, ()))

    def _is_rewritten(self, file: Settings) -> bool:
        """By a tool that knows nothing of its restrictions. That holds until the file changes again."""
        if file not in self._rewritten:
            state = self.place.store.state
            is_now = has_switched(state, f"{self.place.id} {file.path}", file.table)
            is_now |= ours.are_wiped(state, file.path, file.table)
            last = self.noted("rewritten").get(file.path)
            version = short_hash(repr(file.table)) if is_now or last else None
            self._rewritten[file] = is_now or bool(last and last == version)
            self.note("rewritten", file.path, self._rewritten[file] and version)
        return self._rewritten[file]

    @cached_property
    def _waiting(self) -> list["Waiting"]:
        store = self.place.store
        collections = (each for each in store.items.collections() if each[1] in RULES)
        if not (behind := [slot for each in collections for slot in store.slots.behind(*each)]):
            return []
        from memsync.places.restrictions.waiting import changes

        return list(changes(self.place, self.root, behind))

    def held(self, subject: Subject) -> list[Restriction]:
        """What a rule here still says, though its removal has arrived. It binds all this device's agents."""
        if subject.name not in self._held:
            self._held[subject.name] = [
                each
                for change in self._waiting
                for each in change.lifts(subject)
                if implies(change.guard.rules.read(self.file(change.slot.path).table, subject), each)
            ]
        return self._held[subject.name]

    @property
    def is_holding(self) -> bool:
        """Whether an answer about a setting may leave something to lift here."""
        return any(self._held.values()) or bool(self.noted("held"))

    def clauses(self) -> list[ours.Ours]:
        return ours.load(self.place.store.state, self.place.id)

    def lift_ours(self, draft: Draft, wanted: Sequence[Restriction] = ()) -> None:
        """If one has to go, all of the item's do, since it may lie under another."""
        its = ours.load(self.place.store.state, self.place.id, draft.subject.name)
        for each in reversed(its) if any(each.restriction not in wanted for each in its) else ():
            draft.take_away(self.file(each.file), each.clause)

    def forget_gone_clauses(self) -> None:
        """So that the same rule is the user's own if it comes again."""
        clauses = self.clauses()
        for file in (self.file(path) for path in {each.file for each in clauses}):
            its = [each for each in clauses if each.file == file.path and not file.problem]
            present = ours.peeled(file.table, its)[1]
            ours.change(self.place.store.state, [each for each in its if each not in present])

    def plan(self, draft: Draft) -> None:
        for edit in draft.edits:
            self.plan_edit(edit)
            edit.settings.edited_for.add(edit.unit)
            if edit.restriction:
                clause = ours.Ours(
                    self.place.id, edit.unit, edit.settings.path, edit.clause, edit.restriction
                )
                ours.change(self.place.store.state, [], [clause])

    def plan_edit(self, edit: Edit) -> None:
        edit.apply(edit.settings.table)
        edit.settings.edits.append(edit)
