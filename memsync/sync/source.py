"""How memory that no agent's table describes joins the one pipeline."""

from collections.abc import Callable

from memsync.home import Home
from memsync.places.base import Place
from memsync.places.projects import Checkout
from memsync.reports import Answers, Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.sync.options import Options
from memsync.system.stamp_log import StampLog


class Source:
    """One is made for each sync. A step may run several times, and in a dry run.

    Whatever it reads goes into `stamps`, or the next sync would not notice a change there.
    """

    def __init__(self, home: Home, store: Store, options: Options, stamps: StampLog) -> None:
        self.home = home
        self.store = store
        self.options = options
        self.stamps = stamps

    def places(self, checkouts: list[Checkout]) -> tuple[list[Place], Report]:
        """More places, to be scanned, recorded and written like the agents' own."""
        return [], Report()

    def record(self, checkouts: list[Checkout], answers: Answers) -> Report:
        """Record edits that are in no place. This may be rolled back, so it neither commits nor writes."""
        return Report()

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        """Act on the items' views, once the slots are written. `done` is the sync so far."""
        return Report()

    def forget(self) -> None:
        """Something has been purged: drop every copy of items' text that is kept outside the store."""


MakeSource = Callable[[Home, Store, Options, StampLog], Source]
