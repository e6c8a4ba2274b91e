"""A folder whose `.gitignore` files keep things on this device, even once a sync has changed them."""

import os
from functools import cached_property

from memsync.places.files import FolderPlace
from memsync.places.ignored import IGNORE_FILE
from memsync.system.stamp_log import StampLog


class IgnoringPlace(FolderPlace):
    whose = "folder"

    @cached_property
    def _reasons(self) -> tuple[str, str]:
        file = f"the {self.whose}'s .gitignore"
        return (
            f"{file} lists that",
            f"{file} listed that until a sync changed it; a `!` line there lets it go",
        )

    @cached_property
    def _once_listed(self) -> set[str]:
        return set(self.store.state.get(f"listed {self.id}", ()))

    def scan(self, stamps: StampLog) -> None:
        super().scan(stamps)
        if self._once_listed:
            self._remember(self._reasons[1])

    def why_listed(self, name: str, listed: bool | None) -> str:
        """Why it stays, or "". `listed` is what `Ignored.lists` says of it now."""
        if listed is None and any(f"{name}/".startswith(f"{each}/") for each in self._once_listed):
            return self._reasons[1]
        return self._reasons[0] if listed else ""

    def before_writing(self, name: str) -> None:
        """A `.gitignore` that changes or goes elsewhere must not publish the files that it covers here."""
        if name.rpartition("/")[2] == IGNORE_FILE:
            self._remember(*self._reasons)
        elif name in self._once_listed:  # it has gone here, and another device's takes its place
            self._keep(self._once_listed - {name})

    def _remember(self, *reasons: str) -> None:
        """What has gone is not forgotten, since a build or a login may make it again."""
        names = {name for name, why in self.staying.items() if why in reasons}
        there = {name for name in names | self._once_listed if os.path.lexists(self.file(name))}
        self._keep((names & there) | (self._once_listed - there))

    def _keep(self, names: set[str]) -> None:
        self._once_listed = names
        self.store.state.set(f"listed {self.id}", sorted(names))
