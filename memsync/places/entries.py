"""Places whose slots are entries of a config file: MCP servers, and the choices in our own config."""

import os
from abc import abstractmethod
from copy import copy
from functools import cached_property
from typing import Any

import orjson

from memsync.agents import SERVER_DIALECTS
from memsync.agents.lookup import MAX_CONFIG_BYTES
from memsync.errors import UnreadableError, UnwritableError
from memsync.formats import documents, servers
from memsync.formats.servers import Site, only_resolved
from memsync.formats.spans import lookup
from memsync.model.content import Content
from memsync.places.base import Place, Raw, Reading, Rendering
from memsync.places.bodies import lacks
from memsync.places.files import read_file, status_of
from memsync.store.slots import Values
from memsync.system.config import check_entry
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import identity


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

    def plan(self, changes: documents.Changes) -> None:
        self.changes.update(changes)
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
    @cached_property
    def _site(self) -> Site:
        project = self.tree.root if self.tree else self.checkout and self.checkout.root
        path = self.home.environment.get("PATH", os.defpath)
        return Site(self.home.paths.home, project or None, os.name == "nt", path)

    def fields(self, name: str) -> dict[str, Any]:
        dialect = SERVER_DIALECTS[self.row.dialect]
        return servers.read(dialect, name, self.document.table, self.row.pointer, self._site)

    def set(self, name: str, fields: dict[str, Any] | None) -> list[str]:
        row = self.row
        dialect = SERVER_DIALECTS[row.dialect]
        changes, notes = servers.write(dialect, name, fields, self.document.table, row.pointer, self._site)
        self.document.plan(changes)
        return notes

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        from memsync.redact.servers import mask_server  # loads re2

        fields, values = mask_server(name, orjson.loads(raw.data), self.store.finder, values, before.fields)
        return Reading(Content(fields), values)

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        from memsync.redact.servers import unmask_server  # loads re2

        fields, names = unmask_server(content.fields, values)
        lacking = list(map(lacks, names))
        try:
            notes = self.set(name, fields)
        except UnwritableError as error:
            self.unfinished |= os.path.isabs(str(fields.get("command")))  # it may be installed by then
            raise UnwritableError("; ".join([str(error), *lacking])) from None
        raw = self.read(name)
        reading = self.decode(name, raw, values, content)
        self.document.private |= bool(reading.values)
        return Rendering(raw, reading.values, reading.content.fields, [*notes, *lacking])

    def as_read(self, name: str, content: Content) -> dict[str, Any]:
        empty = copy(self)
        empty.document = Document("", self.row.syntax)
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
