"""What a caller may ask of a sync."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from memsync.places.filters import Filters
from memsync.reports import Pending, Progress, Report
from memsync.trust.remote import Joining


@dataclass(frozen=True, eq=False, repr=False)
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
    joining: Joining | None = None
    wait: float = 120  # seconds, for another sync to end
    patience: float = 60  # seconds that a source may spend on another program; the next sync does the rest
    decisions: Mapping[str, str] = field(default_factory=dict)  # a pending id, and the choice; "" to prompt
    # How to reach a person. Only the passes use these, between the stages.
    interactive: bool = False  # ssh and git's helpers may ask for a password
    prompt: Callable[[Pending], str | None] | None = None
    confirm: Callable[[Report], bool] | None = None  # sees the first plan; False calls the sync off
    progress: Progress = lambda stage, done, total: None
