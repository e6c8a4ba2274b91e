"""Places whose slots are whole files: one file, or a folder of them."""

import os
import stat
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from memsync import causes
from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.formats import homes
from memsync.formats.text import MAX_MARKDOWN_BYTES
from memsync.kinds import KINDS, Layout
from memsync.model.content import DATA, Content
from memsync.model.keys import Key, stays_inside, windows_forbids
from memsync.places import bodies
from memsync.places.base import Place, Raw, Reading, Rendering
from memsync.places.folders import artefacts
from memsync.places.folders.links import Links
from memsync.places.folders.targets import why_not_followed
from memsync.reports import NEWS, Note
from memsync.store.slots import Slot, Values
from memsync.system.environment import is_text
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import identity, stamp

MAX_FILE_BYTES = 16 << 20
MAX_DEPTH = 16
CLOSED = "_closed"  # only its owner may read it, and a new copy starts so
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class NameTakenError(UnwritableError):
    pass


def read_file(path: str, limit: int) -> tuple[bytes, os.stat_result, str]:
    with open(os.open(path, _READ_FLAGS), "rb") as file:
        status = os.fstat(file.fileno())
        taken = stamp(status)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("not a regular file")
        if status.st_size > limit:
            raise UnreadableError(f"larger than the limit of {limit >> 20} MiB")
        return file.read(), status, taken


class WholeFiles(Place):
    def is_markdown(self, name: str) -> bool:
        return KINDS[self.kind].markdown or name.lower().endswith((".md", ".markdown"))

    def scan_file(self, stamps: StampLog, name: str) -> None:
        """The scan of a place that is one file."""
        path = self.file(name)
        taken = self.stamp(stamps, path)
        if os.path.lexists(path):
            status_of(path)
            self.entries[name] = taken
        elif self.slots and artefacts.is_in_the_cloud(path):
            self.blocked.add(name)

    def read(self, name: str) -> Raw:
        limit = MAX_MARKDOWN_BYTES if self.is_markdown(name) else MAX_FILE_BYTES
        data, status, taken = read_file(self.file(name), limit)
        has_modes = KINDS[self.kind].any_file and os.name != "nt"
        return Raw(data, bool(status.st_mode & stat.S_IXUSR) if has_modes else None, taken)

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        if self.is_markdown(name):
            reading = bodies.read_markdown(self, name, raw.data, values, before)
        else:
            data = raw.data
            if self.row.syntax:  # so it is the agent's data, and no program
                last = str(before.fields.get(DATA, "")).encode()
                data = homes.neutral(data, self.home.environment.home, last)
            reading = bodies.read_value(self, name, data, values, before)
        if raw.executable:
            reading.content.fields["executable"] = True
        return reading

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        if old is None:
            self._check_new(name)
        if self.is_markdown(name):
            rendering = bodies.write_markdown(self, name, content, values, old, was)
        else:
            rendering = bodies.write_value(self, name, content, values, old, was)
            if self.row.syntax:
                data = homes.native(rendering.raw.data, self.home.environment.home)
                rendering = rendering._replace(raw=Raw(data))
        if not KINDS[self.kind].any_file or os.name == "nt":
            rendering.seen.pop("executable", None)
            return rendering
        return rendering._replace(raw=Raw(rendering.raw.data, bool(content.fields.get("executable"))))

    def as_read(self, name: str, content: Content) -> dict[str, Any]:
        return bodies.fields_as_read(self, content)

    def _check_new(self, name: str) -> None:
        if os.name == "nt" and windows_forbids(name):
            raise UnwritableError("Windows forbids that name")
        if os.path.lexists(self.file(name)):
            raise NameTakenError("something else has that name here, perhaps in another letter case")


class FilePlace(WholeFiles):
    def identity(self) -> str:
        return identity(os.path.dirname(self.path))

    def scan(self, stamps: StampLog) -> None:
        self.scan_file(stamps, self.row.name)

    def accepts(self, name: str) -> bool:
        return name == self.row.name

    def file(self, name: str) -> str:
        return self.path


class FolderPlace(WholeFiles):
    @cached_property
    def _dropped(self) -> str:
        """The part of a file's name that is no part of its item's."""
        return self.row.suffix if self.layout is Layout.NAMED else ""

    def identity(self) -> str:
        return identity(self.real)

    @cached_property
    def links(self) -> Links:
        return Links(self)

    @cached_property
    def _copies_before(self) -> list[str]:
        """The paths of the copies that a cloud drive had left at the last scan."""
        return list(self.store.state.get(f"copies {self.id}", ()))

    def scan(self, stamps: StampLog) -> None:
        self.stamp(stamps, self.path)
        if not os.path.lexists(self.path):
            return
        status_of(self.path)
        self._copies: set[str] = set()
        for relative, entry in self.files(stamps):
            name = relative.removesuffix(self._dropped)
            if not relative.endswith(self.row.suffix):
                continue
            try:
                if not self.accepts(name):
                    raise UnreadableError("its name cannot be carried to other systems")
                self.entries[name] = self.stamp(stamps, entry.path, status_of(entry))
            except (UnreadableError, OSError) as error:
                self.pass_over(name, entry.path, error)
        self.finish_links()
        if sorted(self._copies) != self._copies_before:
            self.store.state.set(f"copies {self.id}", sorted(self._copies))

    def files(self, stamps: StampLog) -> Iterator[tuple[str, os.DirEntry[str]]]:
        return self.walk(stamps, self.path, "", (self.real,))

    def walk(
        self, stamps: StampLog, folder: str, prefix: str, above: tuple[str, ...]
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        beside = {entry.name for entry in entries}
        for entry in entries:
            relative = prefix + entry.name
            try:
                if self.is_artefact(prefix, entry, beside) or self.leaves_out(relative, entry):
                    continue
                if entry.is_symlink() and not self.follows(stamps, relative, entry):
                    continue
                if not entry.is_dir():
                    yield relative, entry
                elif self.row.deep:
                    inner = os.path.join(above[-1], entry.name)
                    real = os.path.realpath(entry.path) if entry.is_symlink() else inner
                    if real in above or len(above) > MAX_DEPTH:
                        raise UnreadableError(f"it loops, or is nested more than {MAX_DEPTH} deep")
                    self.stamp(stamps, entry.path)
                    yield from self.walk(stamps, entry.path, relative + "/", (*above, real))
            except (UnreadableError, OSError) as error:
                self.pass_over(relative.removesuffix(self._dropped), entry.path, error)

    def has_slots_at(self, name: str) -> bool:
        """Whether it is a slot, or a folder with one."""
        return any(f"{each}/".startswith(f"{name}/") for each in self.slots)

    def is_artefact(self, prefix: str, entry: os.DirEntry[str], beside: Collection[str]) -> bool:
        """Whether a drive or an editor made it. A file that a drive has taken away is unknown, not gone."""
        name = (prefix + entry.name).removesuffix(self._dropped)
        was_there, stands_in_for = entry.path in self._copies_before, artefacts.stands_in_for(entry.name)
        if artefacts.is_by_name(entry.name):
            original = stands_in_for or artefacts.conflict_copy_of(entry.name)
            if not original:
                return True
        else:
            original = artefacts.numbered_copy_of(entry.path, beside)
            if not (original or was_there) or self.has_slots_at(name):
                return False
        if was_there or original in beside:  # so if the original goes later, a person has deleted it
            self._copies.add(entry.path)
        else:
            self.blocked.add((prefix + original).removesuffix(self._dropped))
        if self.active and not stands_in_for:
            text = f"{self.home.paths.show(entry.path)} is left out: it looks like a cloud drive's copy"
            self.problems.append(
                Note(f"{text}. Merge it, or rename it", standing=True, cause=causes.DRIVE_COPIES)
            )
        return True

    def follows(self, stamps: StampLog, relative: str, link: os.DirEntry[str]) -> bool:
        name = relative.removesuffix(self._dropped)
        # One that has never led anywhere hides nothing, and may stay so for years.
        if not os.path.exists(link) and not self.has_slots_at(name):
            self.stamp(stamps, link.path)
            self.blocked.add(name)
            text = f"{self.home.paths.show(link.path)} is left out: it is a link to nothing"
            self.problems += [Note.fact(text)] * self.active
            return False
        status_of(link)
        if why := self.why_not_followed(relative, link):
            self.stamp(stamps, link.path)
            self.keep_here(name, why)
        else:
            self.links.add(name, link.path, link.path)
        return not why

    def why_not_followed(self, relative: str, link: os.DirEntry[str]) -> str:
        return (
            why_not_followed(self, link.path) if link.is_dir() or relative.endswith(self.row.suffix) else ""
        )

    def finish_links(self) -> None:
        self.links.finish(self.switched_on())
        self._tell_what_is_off()

    def is_unlinked(self, slot: Slot) -> bool:
        return self.links.was_removed(slot)

    def switch_off(self, slots: list[Slot]) -> None:
        for slot in slots:
            self.links.off[slot.name] = str(slot.key)
            self.blocked.add(slot.name)
            self.store.slots.remember(slot.key, slot.values)
            self.store.slots.drop(self.id, slot.name)
        self.links.save()
        self._tell_what_is_off()

    def _tell_what_is_off(self) -> None:
        off = self.links.off if self.active else {}
        here = self.units_of(self.entries) if off else ()
        for name in sorted({name if self.unit(name) in here else self.unit(name) for name in off}):
            text = f"{self.show(name)} is off, since its link was removed. Nothing is deleted"
            self.problems.append(Note(text, standing=True, level=NEWS))

    def is_off(self, key: Key) -> bool:
        return str(key) in self.links.off.values()

    def switched_on(self) -> set[str]:
        return self.links.off.keys() & self.entries.keys()

    def leaves_out(self, relative: str, entry: os.DirEntry[str]) -> bool:
        return _is_hidden(entry.name) or relative in self.row.skip

    def pass_over(self, name: str, path: str, error: Exception) -> None:
        self.blocked.add(name)
        if self.active:
            self.problems.append(
                Note(f"{self.home.paths.show(path)} is skipped: {cause(error)}", cause=causes.SKIPPED)
            )

    @cached_property
    def _accepted(self) -> dict[str, bool]:
        return {}

    def accepts(self, name: str) -> bool:
        if name not in self._accepted:  # each stage asks again
            self._accepted[name] = self._is_fit(name)
        return self._accepted[name]

    def _is_fit(self, name: str) -> bool:
        parts = name.split("/")
        return (
            stays_inside(name)
            and is_text(name)
            and (name + self._dropped).endswith(self.row.suffix)
            and (self.row.deep or len(parts) == 1)
            and len(parts) <= MAX_DEPTH + 1
            and parts[0] not in self.row.skip
            and not self.is_hidden(parts)
            and not any(map(artefacts.is_by_name, (name + self._dropped).split("/")))
        )

    def is_hidden(self, parts: list[str]) -> bool:
        return any(map(_is_hidden, parts))

    def file(self, name: str) -> str:
        return os.path.join(self.path, *(name + self._dropped).split("/"))


def _is_hidden(part: str) -> bool:
    return part.startswith(".") or part == "node_modules"


def status_of(path: "str | os.DirEntry[str]") -> os.stat_result:
    try:
        return os.stat(path)
    except FileNotFoundError:
        if os.path.islink(path):
            raise UnreadableError("it is a link to nothing") from None
        raise
