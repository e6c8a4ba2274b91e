"""Whether a sync would find nothing to do, answered without loading the engine."""

from memsync.fast.snapshot import Snapshot
from memsync.git.failures import RemoteError
from memsync.git.tip import TipCheck
from memsync.system.environment import Environment


class IdleCheck:
    """Asks the remote at once, so that its answer travels while the files are compared and Python loads.

    A sync that follows takes over `last` and `tip`, and so neither compares nor asks again.
    """

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        last = Snapshot.load(environment)
        self.last = last if last and last.remote else None
        self.tip = TipCheck(self.last.remote, self.last.paths.git_cache, environment) if self.last else None

    def passes(self, folder: str = "") -> bool:
        """If it does, this counts as a sync."""
        last, tip = self.last, self.tip
        try:
            if not (last and tip and last.unchanged(folder) and tip.tip() == last.tip):
                return False
        except RemoteError:
            return False  # the full run reports it
        last.touch()
        return True

    def __enter__(self) -> "IdleCheck":
        return self

    def __exit__(self, *_: object) -> None:
        if self.tip:
            self.tip.close()
