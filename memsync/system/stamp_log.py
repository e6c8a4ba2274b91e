"""The paths that a sync looks at, so that the next sync can pass over whatever has not changed."""

import os

from memsync.system.stamps import stamp_of, wait_a_tick

BASE = ""  # the group of paths that decide which places there are


class StampLog:
    """Each path has the stamp that it had before it was read, so a change at any later time shows."""

    def __init__(self) -> None:
        self.taken: dict[str, str] = {}
        self.groups: dict[str, set[str]] = {}
        # Folders of which only the outline counts: the stamp, the files sought, and the outline.
        self.outlines: dict[str, tuple[str, tuple[str, ...], list[str]]] = {}
        self.programs: set[str] = set()  # awaited on the PATH, at a path that has no stamp
        self.unfinished = False  # the next sync has work whatever the files say
        self._written: dict[str, int | None] = {}  # hashes, since the bytes could fill the memory
        self._listed: dict[str, set[str]] = {}  # folders that we are changing, and what they held before

    def add(self, *paths: str, group: str = BASE) -> None:
        for path in paths:
            self.note(path, self.taken[path] if path in self.taken else stamp_of(path), group)

    def add_presence(self, path: str) -> None:
        """Watch for a path to appear. If it is there, the scan of the place in it shows when it goes."""
        if not os.path.lexists(path):
            self.add(path)

    def note(self, path: str, stamp: str, group: str) -> str:
        self.taken.setdefault(path, stamp)
        self.groups.setdefault(group, set()).add(path)
        return stamp

    def expect(self, path: str, data: bytes | None, group: str) -> None:
        """We are about to write this. Our own change must not count as one, nor hide someone else's."""
        self.add(path, group=group)
        if self._is_unchanged(path):
            self._written[path] = None if data is None else hash(data)
        while (path := os.path.dirname(path)) not in self._listed:
            if not os.path.lexists(path):
                self.add(path, group=group)
                self._listed[path] = set()
                continue
            if path in self.taken:
                names = set(os.listdir(path))
                if self._is_unchanged(path):
                    self._listed[path] = names
            # Removing a skill's last file removes the folders above it too.
            if data is not None or path not in self.taken or path == os.path.dirname(path):
                break

    def _is_unchanged(self, path: str) -> bool:
        return bool(self.taken[path]) and self.taken[path] == stamp_of(path)

    def settle(self) -> dict[str, str]:
        """Stamp what we wrote, where it is still as we left it. Returns those files' stamps."""
        ours = self._written.keys() | self._listed.keys()
        settled, has_waited = {}, False
        for path in ours:
            if not (stamp := stamp_of(path)) and not has_waited:
                wait_a_tick()
                stamp, has_waited = stamp_of(path), True
            try:
                if path in self._listed:
                    changed = self._listed[path].symmetric_difference(os.listdir(path))
                    as_left = all(os.path.join(path, name) in ours for name in changed)
                else:
                    with open(path, "rb") as file:
                        as_left = hash(file.read()) == self._written[path]
            except FileNotFoundError:
                as_left = self._written.get(path) is None
            except OSError:
                as_left = False
            self.taken[path] = settled[path] = stamp if as_left else ""
        self._written, self._listed = {}, {}
        return settled
