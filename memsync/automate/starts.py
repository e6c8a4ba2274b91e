"""Telling the start hooks that wait that the pull is done, and what needs a person."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from memsync.fast.news import News
from memsync.fast.queue import Request
from memsync.fast.snapshot import Snapshot
from memsync.fast.start import BUDGET
from memsync.places.base import Place
from memsync.places.projects import Checkout
from memsync.places.projects.newcomers import UNREAD, Newcomers, note_about
from memsync.reports import OR, Report
from memsync.store.backups import Backup
from memsync.sync.claims.new_projects import NEW_PROJECTS, projects_at
from memsync.sync.old_copies.undone import take_untold
from memsync.sync.options import Source
from memsync.system.environment import is_within

_MARGIN = 0.1  # seconds, of a start hook's budget

# The agent reads this too, so it names no command that agrees.
_UNAGREED = (
    "the memsync config in {} is not in effect. Agreeing to it is for the user alone, in their own terminal; "
    "an agent should leave it as it is"
)


@dataclass(eq=False, repr=False)
class Starts(Source):
    """The last source of a sync: its turn comes once the slots are written, and before the push."""

    starts: Sequence[Request] = ()
    mentioned: list[str] = field(default_factory=list)  # a sync that follows at once must not wipe it unread

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        attention = [f"{summary}: {OR.join(commands)}" for summary, commands in done.questions]
        snapshot = Snapshot.load(self.home.environment)
        is_well = not done.failure and not (snapshot and snapshot.failure)
        named = self._new_projects(checkouts, done, is_first_line=is_well)
        denied = [note.text for note in done.denied.values()]
        News(self.home.paths).attend((named + attention or self._said_once(done)) + denied)
        # After a failure the hooks wait for the push too, to learn whether the failure has passed.
        if is_well:
            self.store.commit()
            for request in self.starts:
                request.close()
        return Report()

    def _listening(self) -> list[str]:
        """The folders of the sessions whose hooks still wait."""
        budget = self.home.config.get("hooks.budget", BUDGET)
        return [
            each.folder
            for each in self.starts
            if each.path and time.time() - os.path.getmtime(each.path) < budget - _MARGIN
        ]

    def _new_projects(self, checkouts: list[Checkout], done: Report, *, is_first_line: bool) -> list[str]:
        """The session's own, and those that wait with something to publish. A hook shows only one line."""
        newcomers, folders = Newcomers(self.store), [] if self.store.state.get(UNREAD) else self._listening()
        due = projects_at(checkouts, folders).union(cast("list[str]", done.more.get(NEW_PROJECTS, [])))
        if folders and (new := [each for each, at in newcomers.waiting.items() if each in due and not at]):
            note = note_about(new, "when the session ends, or in an hour", self.home.paths.space)
            self.mentioned[:] = [f"{note.text}: {note.command}"]
            newcomers.name(new if is_first_line else ())
        return list(self.mentioned)

    def _said_once(self, done: Report) -> list[str]:
        """The first session whose hook is still listening hears of an undo, or that its config waits."""
        state, folders = self.store.state, self._listening()
        if folders and (undone := take_untold(self.store)):
            self.mentioned[:] = [f"{note.text}: {note.command}" for note in undone]
            return list(self.mentioned)
        for root in done.unagreed:
            if any(is_within(each, root) for each in folders) and not state.get(f"told {root}"):
                state.set(f"told {root}", True)
                self.mentioned[:] = [_UNAGREED.format(self.home.paths.show(root))]
                break
        return list(self.mentioned)
