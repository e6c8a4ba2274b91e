"""How memory that no provider's table describes joins the one pipeline."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memsync.places.base import Place
    from memsync.sync.run import Run


class Source:
    """A step may run several times in a run, and in a dry run. What it reads goes into `run.watch`."""

    def places(self, run: "Run") -> "list[Place]":
        """More places, to be scanned, recorded and written like the agents' own."""
        return []

    def record(self, run: "Run") -> None:
        """Record edits that are not in any place. Nothing outside the state may change yet."""

    def apply(self, run: "Run") -> None:
        """Act on the items' views, once the slots are written."""

    def forget(self, run: "Run") -> None:
        """Something has been purged: drop every copy of items' text that is kept outside the store."""
