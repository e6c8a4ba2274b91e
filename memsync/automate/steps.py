"""Putting our own pieces into an agent's folder, and taking them out again."""

import time
from collections.abc import Callable
from typing import NamedTuple

from memsync.errors import MemsyncError, cause
from memsync.store.backups import Backup
from memsync.system.paths import Paths
from memsync.system.writes import flush, read_if_there, replace_file

Edit = Callable[[bytes | None], bytes | None]


class Step(NamedTuple):
    """What was done to one file, or would be."""

    path: str
    agents: tuple[str, ...]
    changed: bool
    error: str = ""


class Editor:
    def __init__(self, paths: Paths, *, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._backup = Backup(paths.backups, time.time_ns() // 1_000_000)

    def edit(self, path: str, agents: tuple[str, ...], edit: Edit) -> Step:
        """A file that cannot be read or written is left as it is, and stops no other."""
        try:
            old = read_if_there(path)
            new = edit(old)
            if new != old and not self._dry_run:
                if old is not None:
                    flush([f"{self._backup.folder}/{self._backup.copy(path, old)}"])
                replace_file(path, old, new)
        except (MemsyncError, OSError) as error:
            return Step(path, agents, False, cause(error))
        return Step(path, agents, new != old)
