"""Which places a sync reads and writes."""

from collections.abc import Collection
from typing import NamedTuple


class Filters(NamedTuple):
    """An empty collection means all."""

    providers: Collection[str] = ()
    tiers: Collection[str] = ()
    resources: Collection[str] = ()
    project: str = ""  # a folder in the one project to sync

    @property
    def narrows(self) -> bool:
        return any(self)

    def allow(self, agents: Collection[str], tier: str, resource: str) -> bool:
        return (
            (not self.providers or any(name in agents for name in self.providers))
            and (not self.tiers or tier in self.tiers)
            and (not self.resources or resource in self.resources)
        )
