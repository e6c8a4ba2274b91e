"""The sources that every sync includes, beside the agents' own files."""

from typing import TYPE_CHECKING

from memsync.claude_mem.source import ClaudeMemSource
from memsync.fast.news import set_waiting
from memsync.memory.arrivals import Arrivals
from memsync.memory.source import MemorySource, moving
from memsync.places.base import Place
from memsync.places.projects import Checkout
from memsync.reports import Report
from memsync.store.backups import Backup
from memsync.sync.claims.mentions import Mentions
from memsync.sync.claims.new_projects import NewProjects
from memsync.sync.options import Source
from memsync.trust.remote import SIDE_REFS

if TYPE_CHECKING:
    from memsync.handoff.tending import Tending


class Handoffs(Source):
    """Their code is loaded only while the remote has one."""

    def _tending(self) -> "Tending | None":
        if not self.store.state.get(SIDE_REFS):
            return None
        from memsync.handoff.tending import Tending

        return Tending(self.home, self.store)

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        tending = self._tending()
        if not self.options.dry_run and not self.options.filters.narrows:
            set_waiting(self.home.paths, tending.waiting(checkouts) if tending else [])
        return Report()

    def send(self) -> Report:
        tending = self._tending()
        return tending.delete(interactive=self.options.interactive) if tending else Report()

    def due_at(self) -> float:
        tending = self._tending()
        return tending.due_at() if tending else 0


SOURCES = (NewProjects, Mentions, ClaudeMemSource, MemorySource, moving, Handoffs, Arrivals)
