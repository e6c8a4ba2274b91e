"""A server's slot is its entry, together with what its agents' settings say about it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from memsync.agents import SERVER_DIALECTS
from memsync.errors import UnreadableError
from memsync.formats.restrictions import (
    ASK,
    EXCLUDE,
    INCLUDE,
    MATCHING,
    OFF,
    Restriction,
    by_real_names,
    implies,
    in_fields,
    plain,
    restored,
    stored,
    with_only,
)
from memsync.formats.restrictions.guards import Guard, Subject, Table
from memsync.formats.servers.reading import list_beside
from memsync.formats.spans import Ordered, lookup
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.model.view import View
from memsync.places.base import Place
from memsync.places.restrictions import tool_names
from memsync.places.restrictions.settings import Draft, Edit, Guarded, Settings
from memsync.places.versions import key_of
from memsync.store.slots import BY_US

Fields = dict[str, Any]
# The field, for each dialect, with one person's restrictions of a team's server. They are written nowhere.
_PERSONAL = "personal."
IN_FORCE = "restrictions in force"  # in the state; `sync/looser/lifts` keeps it


class GuardedServers(Guarded):
    def __init__(self, place: Place, table: Table, plan: Callable[[Any], None] | None) -> None:
        """`plan` changes the servers' own file. With none there is no file, and no settings either."""
        super().__init__(place)
        self._dialect = dialect = SERVER_DIALECTS[place.row.dialect]
        self._in_entry = {option.field for option in dialect.options.values()}
        self._in_entry |= {OFF.kind} if dialect.switch or dialect.off_list else set()
        self._agents = sorted(place.reach) if plan else []
        self._plan = plan
        self.own = Settings(place.path)
        self.own.table, self.own.is_there, self.own.syntax = table, True, place.row.syntax
        self.files[place.path] = self.own
        # Where a copy at first sight was on or off unlike its item, a field of the item keeps it so.
        self._states = f"state.{dialect.name}."
        self._state = self._states + place.store.device.id[:8]

    def subject(self, name: str) -> Subject:
        start, entry = plain(name), (*self.place.row.pointer, name)
        longer = tuple(each for each in self._names if each.startswith(start) and each != start)
        return Subject(name, entry=entry, project=self.root.replace("\\", "/"), longer=longer)

    @cached_property
    def _names(self) -> set[str]:
        """Of the servers that are here or may come, and of those whose rules are still to go."""
        place = self.place
        items = place.store.collection(place.own, place.kind) if self._agents else {}
        coming = (name for name, item in items.items() if not item.deleted)
        return {*map(plain, (*place.entries, *coming, *(each.unit for each in self.clauses())))}

    def _is_the_teams(self, name: str) -> bool:
        return bool(self.root and (key := key_of(self.place, name)) and key.is_the_teams)

    def _guards_of(self, name: str, *agents: str) -> list[tuple[Guard, Settings]]:
        """Those that say what the server's item says."""
        found = [each for agent in agents or self._agents for each in self.guards(agent)]
        return [each for each in found if not each[0].is_personal] if self._is_the_teams(name) else found

    def _said(self, name: str, *, personal: bool | None) -> list[Restriction]:
        subject = self.subject(name)
        return [each for agent in self._agents for each in self.read(agent, subject, personal=personal)]

    def _draft(self, name: str) -> Draft:
        return Draft(self.subject(name), key_of(self.place, name))

    def with_settings(self, name: str, fields: Fields) -> Fields:
        """An entry's fields, and the restrictions that stand elsewhere."""
        place, own = self.place, in_fields(fields)
        if name in place.entries and name not in place.slots:
            for settings in (
                each for agent in self._agents for _, each in self.guards(agent) if each.problem
            ):
                shown = place.home.paths.show(settings.path)
                raise UnreadableError(f"{shown} may restrict it, and is unreadable: {settings.problem}")
        is_the_teams = self._is_the_teams(name)
        if is_the_teams and (personal := self._said(name, personal=True)):
            fields = fields | {_PERSONAL + self._dialect.name: with_only({}, dict.fromkeys(personal))}
        found = self.lasting("entry", self.own, name, own) if self._agents else []
        found = found + self._said(name, personal=False if is_the_teams else None)
        more = [each for each in dict.fromkeys(found) if each not in own]
        return with_only(fields, own + more) if more else fields

    def as_meant(self, name: str, fields: Fields, before: Fields, *, is_first: bool) -> Fields:
        """What was read, with each restriction that still holds in the words of the item."""
        have, old = in_fields(fields), "" if before or not self._agents else self._old_name(name, fields)
        if old and (more := [each for each in self._left_behind(name, old) if not implies(have, each)]):
            fields = with_only(fields, have := have + more)
        if _of_conflicts(self.place, key_of(self.place, name)) and have == self._to_write(name, before):
            have = in_fields(before)  # or the other side would outlast the choice
            fields = with_only(fields, have)
        item = in_fields(self._last_fields(old) if old else before)
        if here := self._only_here(old or name, have, item):
            have = [each for each in have if each not in here]
            have += [each for each in item if implies(here, each) and not implies(have, each)]
            fields = with_only(fields, have)
        elsewhere = (each for each in in_fields(before) if each.kind not in (*self._in_entry, OFF.kind))
        kept = [each for each in elsewhere if implies(have, each) or (OFF in have and self._agents)]
        if kept:
            others = (e for e in have if not implies(kept, e, exact=bool(tool_names.respelt(e.tools))))
            fields = with_only(fields, [*kept, *others])
        state = {f: v for f, v in before.items() if f == OFF.kind or f.startswith(self._states)}
        if (OFF in have) != self._is_off(name, before):
            if not is_first or (OFF not in have and self._is_old_version(name, fields)):
                return fields
            state[self._state] = OFF not in have
        return {field: value for field, value in fields.items() if field != OFF.kind} | state

    def held_by_rules(self, name: str) -> list[Restriction]:
        return self.held(self.subject(name)) if self._agents and self._waiting else []

    def _held_for(self, name: str) -> list[Restriction]:
        """What another device has lifted, and this one has not agreed to."""
        in_force = self.place.store.state.peek(IN_FORCE, {}) if self._agents else {}
        memo = in_force.get(str(key_of(self.place, name)), {}) if in_force else {}
        return restored(memo.get("held", ())) + self.held_by_rules(name)

    def _held_in_copy(self, name: str) -> list[Restriction]:
        """Now or until lately, and so possibly written into the copy."""
        noted = self.noted("held").get(name, ()) if self._agents else ()
        return sorted({*self._held_for(name), *restored(noted)})

    def _note_held(self, name: str, held: list[Restriction]) -> None:
        if self._agents:
            self.note("held", name, stored(held))

    def _only_here(self, name: str, have: list[Restriction], item: list[Restriction]) -> list[Restriction]:
        """What is held is this device's, and never becomes the item's again."""
        in_copy = self._held_in_copy(name)
        in_copy += by_real_names(in_copy, (tool for each in have for tool in each.tools))
        held = [(kind, set(tools)) for kind, tools in in_copy]
        return [each for each in have if (each.kind, set(each.tools)) in held and each not in item]

    def _old_name(self, name: str, fields: Fields) -> str:
        """Of a restricted server that has just been renamed."""
        place = self.place
        topics = [f"{agent} {file.path}" for agent, file in self._files_of(name)]
        restricted = {unit for topic in ("held", *topics) for unit in self.noted(topic)}
        for old in sorted(restricted - place.entries.keys()) if name in place.entries else ():
            is_recent = old in place.slots or key_of(place, old) in place.store.touched
            if is_recent and is_same_server(self._last_fields(old), fields):
                return old
        return ""

    def _left_behind(self, name: str, old: str) -> list[Restriction]:
        """Rules name their server, so a new name would leave them behind."""
        return sorted({each for file in self._files_of(name) for each in self.last_said(*file, old)})

    def _files_of(self, name: str) -> list[tuple[str, Settings]]:
        return [(agent, file) for agent in self._agents for _, file in self._guards_of(name, agent)]

    def _last_fields(self, name: str) -> Fields:
        return self.place.store.content(key).fields if (key := key_of(self.place, name)) else {}

    def _is_old_version(self, name: str, fields: Fields) -> bool:
        key = key_of(self.place, name)
        return bool(key and self.place.store.history(key).match(Content(fields).digest))

    def _is_off(self, name: str, fields: Mapping[str, Any]) -> bool:
        if self._state in fields:
            return fields[self._state] is False
        slot = self.place.slots.get(name)
        follows = slot.made == BY_US if slot else name not in self.place.entries
        is_off_there = any(
            value is False for field, value in fields.items() if field.startswith(self._states)
        )
        return fields.get(OFF.kind) is False or (follows and is_off_there)

    def _wanted(self, name: str, fields: Mapping[str, Any]) -> list[Restriction]:
        found = [each for each in in_fields(fields) if each != OFF]
        key = key_of(self.place, name) if self._agents else None
        found += [each for each in _of_conflicts(self.place, key) if each not in found]
        if (held := self._held_for(name)) and not self._is_the_teams(name):
            found += [each for each in dict.fromkeys(held) if each not in found]
        return in_fields(with_only({}, [*found, *[OFF] * self._is_off(name, fields)]))

    def _to_write(self, name: str, fields: Mapping[str, Any]) -> list[Restriction]:
        """Some agents block `a.b` as `a_b`, and the others only by its real name."""
        wanted = self._wanted(name, fields)
        if not self._agents or not any(each.tools for each in wanted):
            return wanted
        store, key = self.place.store, key_of(self.place, name)
        servers = [key._replace(name=each) for each in store.collection(key.scope, key.kind)] if key else []
        names = tool_names.known(fields)
        for server in servers:  # under any name that it has, or has had
            listed = tool_names.listed(store, server)
            if listed and (server == key or is_same_server(store.content(server).fields, fields)):
                names |= listed
        return in_fields(with_only({}, wanted + by_real_names(wanted, names)))

    def _tightened(self, name: str, wanted: list[Restriction]) -> tuple[Draft, dict[str, list[Restriction]]]:
        """With all that the entry cannot hold. Also gives what each agent is left without."""
        draft, lacking = self._draft(name), {}
        self.lift_ours(draft, wanted)
        for agent in self._agents:
            outside = [each for each in wanted if each.kind not in self._in_entry]
            if EXCLUDE in self._in_entry and not self.ways_of(agent).patterns:  # it would take `*` for a name
                starred = (each for each in wanted if each.kind == EXCLUDE and "*" in each.tools[0])
                outside += [each._replace(kind=MATCHING) for each in starred]
            lacking[agent] = [each for each in outside if not draft.add(self._guards_of(name, agent), each)]
        return draft, lacking

    def loosens_for(self, name: str, fields: Fields) -> dict[str, str]:
        wanted = self._wanted(name, fields)
        lacking = self._tightened(name, wanted)[1] if wanted else {}
        personal = personal_in(fields) + (self._held_for(name) if self._is_the_teams(name) else [])
        for agent in self._agents if personal else ():
            have = wanted + self._draft(name).read(self.guards(agent))
            lacking.setdefault(agent, []).extend(each for each in personal if not implies(have, each))
        return {
            agent: "; ".join(each.without for each in its if each.kind != ASK or not self.ways_of(agent).asks)
            for agent, its in lacking.items()
        }

    def lags(self, name: str, key: Key, entry: Callable[[], Fields]) -> bool:
        """Whether a copy lacks a restriction that it could have, or has one that is held no longer."""
        wanted, held = self._to_write(name, self.place.store.fields(key)), self._held_in_copy(name)
        if not (wanted or held):
            return False
        draft, own = self._tightened(name, wanted)[0], in_fields(entry())
        if draft.edits or any(each in own and each not in wanted for each in held):
            return True
        self._note_held(name, self._held_for(name))
        guards, inside = self._guards_of(name), (each for each in wanted if each.kind in self._in_entry)
        return not all(implies(own, each, exact=True) or draft.holds(guards, each) for each in inside)

    def write(
        self, name: str, fields: Fields, was: Fields, entry: Fields, write: Callable[[Fields], list[str]]
    ) -> list[str]:
        """Plan the entry, which read as `entry`, with `write`, and the settings that go with it."""
        wanted, draft = self._to_write(name, fields), self._draft(name)
        guards = self._guards_of(name)
        fields = {field: value for field, value in fields.items() if not field.startswith(_PERSONAL)}
        self.own.edited_for.add(name)
        self.lift_ours(draft, wanted)
        self._note_held(name, held := self._held_in_copy(name))
        if entry and OFF not in wanted and (OFF in held or self._is_off(name, was)):
            draft.switch_on(guards)
        # What a setting says already is not said again, so that the user can lift it in one place.
        said = {each for each in draft.read(guards) if entry and each.kind != INCLUDE} - {*in_fields(entry)}
        inside = [each for each in wanted if each.kind in self._in_entry and each not in said]
        if not entry and OFF not in inside and self._starts_off(name, wanted):
            inside.append(OFF)
        self.plan(draft)
        try:
            notes = write(with_only(fields, inside))
        finally:
            if self._has_entry(name):
                self.plan(self._tightened(name, wanted)[0])
        return notes

    def _has_entry(self, name: str) -> bool:
        return name in (lookup(self.own.table, self.place.row.pointer, None) or ())

    def _starts_off(self, name: str, wanted: list[Restriction]) -> bool:
        """A name that is listed as off stays so. And no entry is made only for a setting to switch it off."""
        if off_list := self._dialect.off_list:
            return name in list_beside(self.own.table, self.place.row.pointer, off_list)
        return OFF in wanted and not any(self._tightened(name, [OFF])[1].values())

    def plan_edit(self, edit: Edit) -> None:
        if not (edit.settings is self.own and self._plan and self._has_entry(edit.unit)):
            return super().plan_edit(edit)
        self._plan(edit.clause.changes(self.own.table, adds=edit.adds))  # one write, with the entry
        above = edit.clause.path[:-1]
        if above[0] != self.place.row.pointer[0] and (rules := lookup(self.own.table, above, None)):
            self._plan({above: Ordered(rules)})  # or a rule that is made anew would keep its old place
        return None

    def tidy(self) -> None:
        """Our clauses go after their server, so that it is never without them."""
        for name in [each for each in self.noted("held") if not self._has_entry(each)]:
            self._note_held(name, [])
        for name in {each.unit for each in self.clauses()} - self.place.slots.keys():
            if not self._has_entry(name):
                self.lift_ours(draft := self._draft(name))
                self.plan(draft)


def _of_conflicts(place: Place, key: Key | None) -> list[Restriction]:
    return in_conflicts(place.store.history(key).view()) if key and place.store.items[key].conflicted else []


def in_conflicts(view: View) -> list[Restriction]:
    """Until a person has chosen between two lists of tools, both hold."""
    sides = ({str(each.field): side.value} for each in view.conflicts for side in each.sides)
    return [each for side in sides for each in in_fields(side)]


def personal_in(fields: Fields) -> list[Restriction]:
    tables = (value for field, value in fields.items() if field.startswith(_PERSONAL))
    return [each for table in tables if isinstance(table, dict) for each in in_fields(table)]


def is_same_server(one: Fields, other: Mapping[str, Any]) -> bool:
    return all(one.get(field) == other.get(field) for field in ("command", "args", "url"))
