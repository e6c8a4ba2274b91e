"""One added file or folder. Its slots are named by their paths under the home."""

import contextlib
import os
from collections.abc import Iterator

from memsync.agents.table import Row
from memsync.errors import UnreadableError
from memsync.home import Home
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.places.added.paths import FILE, FOLDER, Added, covers, path_of
from memsync.places.added.refusals import Refusals
from memsync.places.base import Raw, Reading
from memsync.places.bind import is_excluded_path
from memsync.places.files import CLOSED
from memsync.places.folders.ignoring import IgnoringPlace
from memsync.places.ignored import IGNORE_FILE, Ignored
from memsync.places.skills import MAX_FILES, is_litter
from memsync.store.slots import Values
from memsync.store.store import OURSELVES, Store
from memsync.system.environment import is_within
from memsync.system.stamp_log import StampLog


class AddedPlace(IgnoringPlace):
    def __init__(self, home: Home, store: Store, name: str, added: Added, refusals: Refusals) -> None:
        self.name, self.shape = name, added.shapes[name]
        self._added, self._refusals = added, refusals
        folder = path_of(home, name if self.shape == FOLDER else name.rpartition("/")[0]).rstrip(os.sep)
        row = Row(FILE, "global", "", suffix="")
        super().__init__(home, store, row, folder, os.path.realpath(folder), OURSELVES)
        self.id, self.group, self.own = f"{FILE}:{home.paths.home}\n{name}", name, GLOBAL
        self.agents, self.readers = {OURSELVES: 0}, set(home.agents.known)  # any agent may read it
        self.is_agreed = added.is_agreed(name)
        self.alone = self.is_agreed or is_in_agents_folder(home, self.file(name))  # so arrivals are written
        self.unagreed: list[str] = []  # this device's own files, which are not read until its user agrees

    def file(self, name: str) -> str:
        return path_of(self.home, name)

    def show(self, name: str = "") -> str:
        return super().show(name or self.name)

    def scan(self, stamps: StampLog) -> None:
        if self.shape == FOLDER:
            super().scan(stamps)
        else:
            self.scan_file(stamps, self.name)
        for name in sorted(self.entries.keys() - self.slots.keys()):
            if not (self._added.is_agreed(name) or self._is_known(name)):
                self.unagreed.append(name)
                self.blocked.add(name)
                del self.entries[name]

    def _is_known(self, name: str) -> bool:
        """Whether a file is a version that has arrived, so that taking it in sends nothing."""
        key = Key(GLOBAL, FILE, name)
        may_be_written = self.alone and is_in_agents_folder(self.home, self.file(name))
        raw = self.try_read(name) if may_be_written and self.store.is_live(key) else None
        reading = raw and self.try_decode(name, raw, {}, self.store.content(key))
        return bool(reading and not reading.values and self.store.history(key).match(reading.content.digest))

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        reading = super().decode(name, raw, values, before)
        with contextlib.suppress(OSError):
            if not os.stat(self.file(name)).st_mode & 0o077:
                reading.content.fields[CLOSED] = True
        return reading

    def files(self, stamps: StampLog) -> Iterator[tuple[str, os.DirEntry[str]]]:
        files = []
        self._stamps, self._ignored = stamps, Ignored(self.path)
        for each in self.walk(stamps, self.path, f"{self.name}/", (self.real,)):
            files.append(each)
            if len(files) > MAX_FILES:
                self.failed = self.unknown = True
                raise UnreadableError(f"it has more than {MAX_FILES} files")
        return iter(files)

    def leaves_out(self, relative: str, entry: os.DirEntry[str]) -> bool:
        if is_litter(entry.name) or is_excluded_path(self.home, self.home.config, entry.path):
            return True
        if entry.name == IGNORE_FILE:
            self.stamp(self._stamps, entry.path)  # it may list itself, and then no slot has its stamp
        listed = self._ignored.lists(relative.removeprefix(f"{self.name}/"), is_folder=entry.is_dir())
        if why := self._refusals.why(relative, is_folder=entry.is_dir()) or self.why_listed(relative, listed):
            self.keep_here(relative, why)
        return bool(why)

    def why_not_followed(self, relative: str, link: os.DirEntry[str]) -> str:
        if link.is_dir():
            return "it is a link to a folder, which nobody has added"
        return (
            "" if is_within(os.path.realpath(link), self.real) else super().why_not_followed(relative, link)
        )

    def is_hidden(self, parts: list[str]) -> bool:
        return any(map(is_litter, parts))

    def is_for(self, name: str) -> bool:
        return covers(self.name, self.shape, name)

    def may_restrict(self, name: str) -> bool:
        return False  # it is never translated

    def accepts(self, name: str) -> bool:
        is_its = covers(self.name, self.shape, name) and (self.shape == FILE or name != self.name)
        return is_its and super().accepts(name)

    def takes(self, key: Key) -> bool:
        return self.alone and self.accepts(key.name) and not self._refusals.why(key.name)


def is_in_agents_folder(home: Home, path: str) -> bool:
    """Of an enabled agent, and not by way of a link that leads out of it."""
    roots = {home.agents.roots[agent.id]["root"] for agent in home.agents.enabled} - {"", home.paths.home}
    real = os.path.realpath(path)
    return any(is_within(path, root) and is_within(real, os.path.realpath(root)) for root in roots)
