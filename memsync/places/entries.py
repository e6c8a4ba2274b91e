"""Places whose slots are entries of a config file: MCP servers, and the choices in our own config."""

import contextlib
import os
import re
from abc import abstractmethod
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import orjson

from memsync.agents import OWN_SERVERS, SERVER_DIALECTS
from memsync.agents.lookup import MAX_CONFIG_BYTES
from memsync.errors import LacksSecretError, UnreadableError, UnwritableError
from memsync.formats import documents, servers
from memsync.formats.servers import Site, only_resolved
from memsync.formats.servers.commands import MissingProgramError
from memsync.formats.servers.paths import with_paths_here
from memsync.formats.spans import lookup
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.places import local_paths, private
from memsync.places.base import Place, Raw, Reading, Rendering
from memsync.places.bodies import lacks
from memsync.places.files import read_file, status_of
from memsync.places.values.advice import secrets_command
from memsync.places.values.renames import read_as_renamed
from memsync.places.values.variables import choose_variables, variables_of
from memsync.places.versions import key_of, owner_test
from memsync.reports import Note
from memsync.store.slots import Slot, Values
from memsync.system.config import check_entry
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import identity

if TYPE_CHECKING:
    from memsync.places.restrictions.servers import GuardedServers

_OF_AN_APP = "an app keeps that entry for its own installation"


def _is_an_apps(name: str, entry: Any) -> bool:
    command = str(lookup(entry, ("command",), ""))
    return any(re.fullmatch(own.name, name) and re.search(own.command, command) for own in OWN_SERVERS)


def _defines_a_server(entry: Any) -> bool:
    return any(lookup(entry, (key,), None) for key in ("command", "url"))


class Document:
    """A config file, read once for all the places in it. Planned changes collect here."""

    def __init__(self, path: str, syntax: str) -> None:
        self.path = path
        self.syntax = syntax
        self.changes: dict[tuple[str, ...], Any] = {}
        self.private = False

    @cached_property
    def data(self) -> bytes | None:
        if not os.path.lexists(self.path):
            return None
        status_of(self.path)
        return read_file(self.path, MAX_CONFIG_BYTES)[0]

    @cached_property
    def _parsed(self) -> dict[str, Any] | UnreadableError:
        try:
            return {} if self.data is None else documents.parse(self.data, self.syntax)
        except UnreadableError as error:
            return error

    @property
    def table(self) -> dict[str, Any]:
        if isinstance(self._parsed, UnreadableError):
            raise self._parsed
        return self._parsed

    @cached_property
    def _marked(self) -> list[tuple[int, int]]:
        return private.marked_in(self.data or b"")

    def marked_entries(self, pointer: tuple[str, ...]) -> set[str]:
        """The entries of a table that comments mark as private, in whole or in part."""
        if not (self.data and self._marked):
            return set()
        return documents.entries_within(self.data.decode("utf-8-sig"), self.syntax, pointer, self._marked)

    def plan(self, changes: documents.Changes) -> None:
        self.changes = documents.followed_by(self.changes, changes)
        documents.apply(self.table, changes)


class EntriesPlace(Place):
    document: Document

    def identity(self) -> str:
        table = self.document.table
        if self.document.data is None or lookup(table, self.row.pointer[:-1], None) is None:
            return ""
        return f"{identity(os.path.dirname(self.path))} {table.get(self.row.birth, '')}"

    def scan(self, stamps: StampLog) -> None:
        stamps.add(self.path, group=self.scan_group)
        entries = lookup(self.document.table, self.row.pointer, None)
        if entries is not None and not isinstance(entries, dict):
            raise UnreadableError(f"`{self.row.pointer[-1]}` is not a table")
        self.entries = {name: "" for name in entries or () if self.accepts(name)}

    def accepts(self, name: str) -> bool:
        return bool(name) and name.isprintable()

    def file(self, name: str) -> str:
        return self.path

    def show(self, name: str = "") -> str:
        return f"{name} in {super().show()}" if name else super().show()

    def read(self, name: str) -> Raw:
        return Raw(orjson.dumps(self.fields(name), option=orjson.OPT_SORT_KEYS))

    @abstractmethod
    def fields(self, name: str) -> dict[str, Any]: ...

    @abstractmethod
    def set(self, name: str, fields: dict[str, Any] | None) -> list[str]:
        """Plan to give an entry these fields, or to remove it. Returns what cannot be expressed."""


class ServersPlace(EntriesPlace):
    planned: local_paths.Planned  # shared by the places of a pass
    _stamps: StampLog | None = None

    @cached_property
    def site(self) -> Site:
        project = self.tree.root if self.tree else self.checkout and self.checkout.root
        path = self.home.environment.get("PATH", os.defpath)
        return Site(self.home.paths.home, project or None, os.name == "nt", path)

    @cached_property
    def guarded(self) -> "GuardedServers":
        from memsync.places.restrictions.servers import GuardedServers

        return GuardedServers(self, self.document.table, self.document.plan if self.document.path else None)

    def loosens_for(self, name: str, content: Content) -> dict[str, str]:
        if self.unknown:
            return {}
        found, fields = self.guarded.loosens_for(name, content.fields), content.fields
        texts = (
            f for f, value in fields.items() if f.startswith(("env.", "header.")) and isinstance(value, str)
        )
        names = [each for each in texts if "$" in fields[each]]
        if names or ":-" in f"{fields.get('args')} {fields.get('url')}":
            from memsync.places.values.servers import lost_limits

            lost = lost_limits(self, fields, names, self.site)
            found |= {agent: "; ".join(filter(None, [found.get(agent), *lost])) for agent in self.reach}
        return found

    def lags(self, name: str, key: Key) -> bool:
        return self.guarded.lags(name, key, partial(self._entry, name))

    def _entry(self, name: str) -> dict[str, Any]:
        with contextlib.suppress(UnreadableError):  # there is none yet
            return self._all_fields(name)
        return {}

    @cached_property
    def _private(self) -> dict[str, list[str]]:
        """The servers that stay here, each with its spans. A part of one would be another server."""
        row = self.row
        found: dict[str, list[str]] = {name: [] for name in self.document.marked_entries(row.pointer)}
        for name, entry in (lookup(self.document.table, row.pointer, None) or {}).items():
            with contextlib.suppress(UnreadableError):  # reading it reports that
                if private.may_hold_span(f"{name} {entry}") and (
                    spans := private.private_settings(name, self._all_fields(name))
                ):
                    found.setdefault(name, spans)
        return found

    def scan(self, stamps: StampLog) -> None:
        super().scan(stamps)
        self._stamps = self.guarded.stamps = stamps
        stamps.add(*(swap.missing for swap in local_paths.look_again(self, self.site)), group=self.scan_group)
        if self.slots and not self.store.state.get(f"translated {self.id}"):
            from memsync.places.values.servers import translate_old_copies

            translate_old_copies(self, self.site)
        for name in list(self.entries):
            entry = lookup(self.document.table, (*self.row.pointer, name))
            if _is_an_apps(name, entry):
                self.keep_here(name, _OF_AN_APP)
            elif SERVER_DIALECTS[self.row.dialect].adjusts and not _defines_a_server(entry):
                self.keep_here(name, "it only adjusts a server that is defined somewhere else")
        for name in self._private:
            self.entries.pop(name, None)
            self.blocked.add(name)
            if self.active:
                self.problems.append(Note.fact(f"{self.show(name)} stays there: it is marked private"))

    def withdrawn(self) -> list[Slot]:
        slots = [
            slot
            for name, slot in self.slots.items()
            if name in self._private and self.store.is_live(slot.key)
        ]
        return [
            slot
            for slot in slots
            if private.gave_away(self.store, slot.key, self.provider, self._private[slot.name])
        ]

    def _all_fields(self, name: str) -> dict[str, Any]:
        dialect = SERVER_DIALECTS[self.row.dialect]
        return servers.read(dialect, name, self.document.table, self.row.pointer, self.site)

    def fields(self, name: str) -> dict[str, Any]:
        fields = self.guarded.with_settings(name, self._all_fields(name))
        remarks = private.private_remarks(fields)
        return {field: value for field, value in fields.items() if field not in remarks}

    def set(self, name: str, fields: dict[str, Any] | None) -> list[str]:
        row = self.row
        dialect = SERVER_DIALECTS[row.dialect]
        if fields is not None:
            if _is_an_apps(name, fields):
                raise UnwritableError(_OF_AN_APP)
            if private.private_settings(name, fields):
                raise UnwritableError("it holds a private span, which an older memsync has sent")
            theirs = private.private_remarks(fields)
            fields = {field: value for field, value in fields.items() if field not in theirs}
            fields |= private.private_remarks(self._entry(name))
        changes, notes = servers.write(dialect, name, fields, self.document.table, row.pointer, self.site)
        self.document.plan(changes)
        return notes

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        is_new = not (name in self.slots or name in self.former or self.store.recovering)
        key = key_of(self, name)
        return self._decode(name, raw, values, before, is_new and bool(key and self.store.is_live(key)))

    def _decode(self, name: str, raw: Raw, values: Values, before: Content, is_first: bool) -> Reading:
        from memsync.redact.servers import mask_server, unmask_server  # loads re2

        key, fields, store = key_of(self, name), orjson.loads(raw.data), self.store
        if private.private_settings(name, fields):  # a backup
            raise UnreadableError("it holds a private span")

        def read(item: Key | None, values: Values, before: Content) -> Reading:
            variables, owns = variables_of(store, item) if item else {}, owner_test(self, name, item)
            masked, found = mask_server(
                name, fields, store.finder, values, before.fields, variables=variables, owns=owns
            )
            # A stand-in is for want of anything better, and takes no value from the other agents.
            stand_ins = SERVER_DIALECTS[self.row.dialect].stand_ins(masked)
            kept = {field: before.fields[field] for field in stand_ins if field in before.fields}
            found = {each: values[each] for each in unmask_server(kept, {})[1] if each in values} | found
            return Reading(
                Content(self.guarded.as_meant(name, masked | kept, before.fields, is_first=is_first)), found
            )

        def read_as(old: Key) -> Reading:
            return read(old, store.slots.values(old), store.content(old))

        renamed = key and not store.is_live(key) and read_as_renamed(store, key, read_as)
        return renamed or read(key, values, before)

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        from memsync.places.values.servers import fitted, for_agent, refuse_if_broken
        from memsync.redact.servers import unmask_server  # loads re2
        from memsync.redact.words import is_restriction

        if self.document.path:
            content = local_paths.localised(self, name, content, old, self.site, self.planned)
        fields, names = unmask_server(content.fields, values)
        if names and (key := key_of(self, name)):
            variables = choose_variables(self.store, key, names, old.data.decode() if old else "")
            fields, _ = unmask_server(content.fields, values, variables)
        if self.document.path:
            refuse_if_broken(self, name, fields, old, self.site, self._stamps)
        fields, left_out = fitted(self, name, fields, old, self.site)
        missing = names and unmask_server(for_agent(self, content.fields, self.site), values)[1]
        lacking = list(map(lacks, missing))
        try:
            # Without the value of an allow-list, the server would run unrestricted. `as_read` has no file.
            if self.document.path and any(map(is_restriction, names)):
                raise UnwritableError("a restriction of it is masked")
            notes = self.guarded.write(name, fields, was.fields, self._entry(name), partial(self.set, name))
        except UnwritableError as error:
            if isinstance(error, MissingProgramError) and self._stamps:  # it may be installed later
                self._stamps.add(error.command, group=self.scan_group)
                self._stamps.programs.add(error.program)
                self.lagging = True
            why = "; ".join([str(error), *lacking])
            if missing and (key := key_of(self, name)):
                raise LacksSecretError(why, secrets_command(self.store, "set", key, missing[0])) from None
            raise UnwritableError(why) from None
        raw = self.read(name)
        reading = self._decode(name, raw, values, content, is_first=False)
        self.document.private |= bool(reading.values)
        notes += self._on_kept_paths(name, reading.content.fields)
        return Rendering(raw, reading.values, reading.content.fields, [*notes, *left_out, *lacking])

    def _on_kept_paths(self, name: str, fields: dict[str, Any]) -> list[str]:
        key = key_of(self, name)
        if not key or not self._stamps or not self.document.path:
            return []
        swaps = local_paths.kept_paths(self.store, key, fields, self.site)
        self._stamps.add(*(swap.missing for swap in swaps), group=self.scan_group)
        return [local_paths.note_on(self, swap) for swap in swaps]

    def has_path_here(self, field: str, theirs: Any, mine: Any) -> bool:
        value, swaps = with_paths_here(field, theirs, mine, self.site)
        return bool(swaps) and value == mine

    def as_read(self, name: str, content: Content) -> dict[str, Any]:
        empty = copy(self)
        empty.document = Document("", self.row.syntax)
        vars(empty).pop("guarded", None)
        return empty.render(name, content, {}, None, content).seen

    def keeps_local(self, before: Any, now: Any) -> bool:
        if before is None or now is None or "${" not in str(before):
            return False
        # A key typed over a reference belongs to this slot, like every other value.
        if "{{secret:" in str(now) and only_resolved(before, now, {}):
            return True
        return self.row.resolves and only_resolved(before, now, self.home.environment.variables)


class ChoicesPlace(EntriesPlace):
    def fields(self, name: str) -> dict[str, Any]:
        return {"value": self.document.table[self.kind][name]}

    def set(self, name: str, fields: dict[str, Any] | None) -> list[str]:
        if fields is not None:
            try:
                check_entry(self.kind, name, fields.get("value"))
            except UnreadableError as error:
                raise UnwritableError(str(error)) from None
        self.document.plan({(self.kind, name): fields and fields["value"]})
        return []

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        from memsync.redact.kept import kept_spans  # loads re2

        if kept_spans(raw.data.decode()):
            raise UnreadableError("it is shared whole, so it cannot hold a private span")
        return Reading(Content(orjson.loads(raw.data)), {})

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        self.set(name, content.fields)
        return Rendering(self.read(name), {}, self.fields(name), [])
