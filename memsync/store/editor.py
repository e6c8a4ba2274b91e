"""Editing single files outside a sync, such as an agent's settings, each with a backup."""

from collections.abc import Callable
from typing import NamedTuple

from memsync.errors import MemsyncError, cause
from memsync.store.backups import Backup
from memsync.system.writes import read_if_there

Edit = Callable[[bytes | None], bytes | None]


class Step(NamedTuple):
    """What was done to one file, or would be."""

    path: str
    agents: tuple[str, ...]
    changed: bool
    error: str = ""


class Editor:
    def __init__(self, backups: str, *, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._backup = Backup(backups)

    def edit(self, path: str, agents: tuple[str, ...], edit: Edit) -> Step:
        """A file that cannot be read or written is left as it is, and stops no other."""
        try:
            old = read_if_there(path)
            new = edit(old)
            if new != old and not self._dry_run:
                self._backup.replace(path, old, new)
        except (MemsyncError, OSError) as error:
            return Step(path, agents, False, cause(error))
        return Step(path, agents, new != old)
