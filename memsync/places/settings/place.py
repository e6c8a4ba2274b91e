"""A settings file as a place. What is known of its keys is loaded only once it is read or written."""

import contextlib
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any

import orjson

from memsync.agents.lookup import expand
from memsync.agents.settings import FILES
from memsync.agents.table import Roots, Row
from memsync.errors import UnwritableError
from memsync.formats.servers import only_resolved
from memsync.model.content import Content, map_text
from memsync.model.keys import Scope, stays_inside
from memsync.places.base import Raw, Reading, Rendering
from memsync.places.entries import EntriesPlace
from memsync.places.versions import key_of
from memsync.store.slots import Values
from memsync.store.store import OURSELVES, Store
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import identity

if TYPE_CHECKING:
    from memsync.places.settings.keeper import Keeper
    from memsync.places.settings.version import Installed

KIND = "setting"
AWAITING = "settings awaiting files"  # in the state: places to scan in any sync that has work to do


def global_rows(store: Store, stamps: StampLog, agent: str, roots: Roots) -> Iterator[Row]:
    """A row with a `*` stands for the files that are here, and those that other devices have."""
    for row in (row for row in FILES.get(agent, ()) if row.tier == "agent"):
        folder, _, pattern = row.path.rpartition("/")
        if "*" not in pattern:
            yield row
            continue
        start, suffix, path = row.pointer[0][:-1], pattern[1:], expand(folder, roots)
        stamps.add(path)
        files = os.listdir(path) if os.access(path, os.R_OK) and os.path.isdir(path) else []
        stems = {name.removesuffix(suffix) for name in files if fnmatchcase(name, pattern)}
        labels = {name.partition("/")[0] for name in store.collection(str(Scope("agent", agent)), KIND)}
        stems |= {label.removeprefix(start) for label in labels if label.startswith(start)}
        for stem in sorted(stems - {OURSELVES}):
            if re.fullmatch(r"\w[\w .@+-]*", stem) and stays_inside(stem):
                yield row._replace(path=f"{folder}/{stem}{suffix}", pointer=(start + stem,))


def project_rows(stamps: StampLog, agent: str, root: str, *, has_items: bool) -> Iterator[Row]:
    """Those whose file is there, or may have to be made."""
    for row in (row for row in FILES.get(agent, ()) if row.tier != "agent"):
        stamps.add_presence(path := expand(row.path, {"project": root}))
        if has_items or os.path.lexists(path):
            yield row


class SettingsPlace(EntriesPlace):
    _stamps = StampLog()  # until it is scanned

    @cached_property
    def keeper(self) -> "Keeper":
        from memsync.places.settings.keeper import Keeper

        return Keeper(self, self._stamps, AWAITING, self._installed)

    @cached_property
    def _installed(self) -> "Installed":
        from memsync.places.settings.version import Installed

        return Installed(self, self._stamps)

    def identity(self) -> str:
        # A profile goes by deleting its file, so only the loss of its folder is a wipe.
        is_one_of_several = all(row.pointer != self.row.pointer for row in FILES[self.provider])
        folder = os.path.dirname(self.path)
        return f"{identity(folder)} " if is_one_of_several and os.path.isdir(folder) else super().identity()

    def scan(self, stamps: StampLog) -> None:
        stamps.add(self.path, group=self.scan_group)
        self._stamps = stamps
        self._installed.locate()
        if self.document.table or self.slots:
            self.keeper.scan()

    def after_recording(self) -> None:
        if self.slots:
            self.keeper.carry_scripts()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        if missing := sorted(path for path in self.keeper.needed if not os.path.exists(path)):
            raise UnwritableError(f"{self.home.paths.show(missing[0])} has to be written first")
        yield
        self.keeper.note_scripts()

    def accepts(self, name: str) -> bool:
        return super().accepts(name) and name.startswith(f"{self.row.pointer[0]}/")

    def may_restrict(self, name: str) -> bool:
        return False  # it is never translated

    def show(self, name: str = "") -> str:
        return super().show(name.partition("/")[2])

    def fields(self, name: str) -> dict[str, Any]:
        return self.keeper.file.fields(name)

    def set(self, name: str, fields: dict[str, Any] | None) -> list[str]:
        self.keeper.put(name, fields)
        return []

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        return self.keeper.masked(name, key_of(self, name), orjson.loads(raw.data), values, before)

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        self.set(name, self.keeper.unmasked(key_of(self, name), content, values))
        raw = self.read(name)
        reading = self.decode(name, raw, values, content)
        self.document.private |= bool(reading.values)
        return Rendering(raw, reading.values, reading.content.fields, [])

    def keeps_local(self, before: Any, now: Any) -> bool:
        if not self.row.resolves or now is None or "$" not in str(before):
            return False
        then, later = (
            map_text(each, lambda text: re.sub(r"\$(\w+)", r"${\1}", text)) for each in (before, now)
        )
        return only_resolved(then, later, self.home.environment.variables)
