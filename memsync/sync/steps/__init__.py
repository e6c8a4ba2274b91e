"""Work that joins a pass only where there is something for it, so that no other sync loads its code."""

from dataclasses import dataclass, field

from memsync.home import Home
from memsync.places.base import Place
from memsync.places.filters import Filters
from memsync.reports import Answers, Change, Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.sync.render import Action
from memsync.system.stamp_log import StampLog


@dataclass(eq=False, repr=False)
class Step:
    """One is made for each pass, which calls these methods in their order."""

    home: Home
    store: Store
    stamps: StampLog
    found: list[Place]  # all of the pass's places
    unfinished: bool = False  # another pass must follow
    changes: list[Change] = field(default_factory=list)  # what `write` will do

    def places(self, filters: Filters) -> tuple[list[Place], Report]:
        """Those that the pass does not have yet."""
        return [], Report()

    def record(self, places: list[Place], answers: Answers) -> Report:
        """These places have just been scanned, and their slots recorded."""
        return Report()

    def mark_dirty(self) -> None:
        """Have more places scanned, because of what has been recorded."""

    def settle(self, places: list[Place], answers: Answers) -> Report:
        """These are all that were scanned."""
        return Report()

    def mark_stale(self) -> None:
        """Have slots written although their items have not changed."""

    def plan(self, actions: list[Action]) -> Report:
        """It may change the slots' writes, and add to them."""
        return Report()

    def write(self, actions: list[Action], backup: Backup) -> Report:
        """Before the slots' writes. It may take some of them out."""
        return Report()

    def remember(self) -> None:
        """After the slots' writes."""
