"""What a caller may ask of a sync, and the sources that it may add to the agents' own files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from memsync.home import Home
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.filters import Filters
from memsync.places.projects import Checkout
from memsync.reports import Answers, Pending, Progress, Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.system.stamp_log import StampLog
from memsync.trust.remote import Joining


@dataclass(frozen=True, eq=False, repr=False)
class Options:
    command: str = ""  # that was typed; "" in the background
    dry_run: bool = False
    fetch: bool = True
    write: bool = True
    publish: bool = True
    strategy: str = ""  # "" takes the config's
    filters: Filters = field(default_factory=Filters)
    folder: str = ""  # where memsync or the agent runs
    agrees: bool = False  # the user has asked to sync that folder's checkout, and so agrees to its config
    typed: Callable[[], bool] = lambda: True  # by a person; if not, a config from a clone is not agreed to
    once: bool = False  # the agreement is for this sync alone
    search: bool = False  # look through the home for clones of projects that have records
    survey: bool = False  # also look for what agents will not load
    texts: bool = False  # give each change's text, and the detail of whatever is pending
    show_secrets: bool = False
    sources: Sequence[Callable[[Home, Store, "Options", StampLog], "Source"]] = ()
    joining: Joining | None = None
    wait: float = 120  # seconds, for another sync to end
    patience: float = 60  # seconds that a source may spend on another program; the next sync does the rest
    decisions: Mapping[str, str] = field(default_factory=dict)  # a pending id, and the choice; "" to prompt
    shown: bool = True  # someone sees the report, so what is said once has then been said
    is_read: Callable[[], bool] = lambda: False  # a sync that was asked for, and whose output someone reads
    ended: Sequence[str] = ()  # the folders of the sessions whose end this sync serves
    # How to reach a person. Only the passes use these, between the stages.
    interactive: bool = False  # ssh and git's helpers may ask for a password
    prompt: Callable[[Pending], str | None] | None = None
    # It sees the first plan, and the places as they were found. False calls the sync off.
    confirm: Callable[[Report, Store, list[Place]], bool] | None = None
    progress: Progress = lambda stage, done, total: None


@dataclass(eq=False, repr=False)
class Source:
    """Memory that no agent's rows describe. One is made for each sync.

    A step may run several times, and in a dry run. What it reads goes into `stamps`, for the next sync.
    """

    home: Home
    store: Store
    options: Options
    stamps: StampLog

    def places(self, checkouts: list[Checkout]) -> tuple[list[Place], Report]:
        """More places, to be scanned, recorded and written like the agents' own."""
        return [], Report()

    def record(self, checkouts: list[Checkout], answers: Answers) -> Report:
        """Record edits that are in no place. This may be rolled back, so it neither commits nor writes."""
        return Report()

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        """Act on the items' views, once the slots are written. `done` is the sync so far."""
        return Report()

    def withholds(self, key: Key, ids: list[str]) -> bool:
        """Whether an item with these unpublished records stays here, for a reason of the source's."""
        return False

    def withdraw(self, report: Report) -> bool:
        """Take out of its files what may no longer leave. True if they must be read again."""
        return False

    def send(self) -> Report:
        """Change what it has in the repository outside the branch, before the branch is pushed."""
        return Report()

    def due_at(self) -> float:
        """When it has work though nothing has changed, in seconds since 1970; 0 for never."""
        return 0

    def forget(self) -> None:
        """Something has been purged: drop every copy of items' text that is kept outside the store."""
