"""What a caller may ask of a run."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memsync.fast.snapshot import Snapshot
    from memsync.git.tip import TipCheck
    from memsync.reports.report import Pending, Report
    from memsync.sync.run import Run
    from memsync.sync.source import Source


@dataclass(eq=False, repr=False)
class Filters:
    """Which places a run reads and writes. An empty collection means all."""

    providers: Collection[str] = ()
    tiers: Collection[str] = ()
    resources: Collection[str] = ()
    project: str = ""  # a folder in the one project to sync

    @property
    def narrows(self) -> bool:
        return bool(self.providers or self.tiers or self.resources or self.project)


@dataclass(eq=False, repr=False)
class Options:
    dry_run: bool = False
    fetch: bool = True
    write: bool = True
    publish: bool = True
    strategy: str = ""  # "" takes the config's
    filters: Filters = field(default_factory=Filters)
    folder: str = ""  # where memsync or the agent runs
    search: bool = False  # look through the home for clones of projects that have records
    survey: bool = False  # also look for what agents will not load
    texts: bool = False  # give each change's text, and the detail of whatever is pending
    show_secrets: bool = False
    interactive: bool = False  # ssh and git's helpers may ask for a password
    wait: float = 120  # seconds, for another run to end
    decisions: dict[str, str] = field(default_factory=dict)  # a pending id, and the choice; "" to prompt
    prompt: "Callable[[Pending], str | None] | None" = None
    # Sees the plan before anything is written or published. False calls the run off.
    confirm: "Callable[[Report], bool] | None" = None
    # Runs once the edits on disk are recorded, so that what it records is written and published too.
    act: "Callable[[Run], None] | None" = None
    check: "TipCheck | None" = None  # a question to the remote that is under way already
    last: "Snapshot | None" = None  # the snapshot, if its paths have just been compared
    sources: "Sequence[Source]" = ()
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
