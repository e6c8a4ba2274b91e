"""Finding documents. Any text is a valid query."""

from dataclasses import dataclass

from memsync.memory.documents import first_id

_FOREVER = 1 << 62


@dataclass
class Filter:
    """An empty value means any."""

    kind: str = ""
    type: str = ""
    scope: str = ""
    topic: str = ""
    project: str = ""
    since: int = 0
    before: int = 0

    def facets(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value and isinstance(value, str)}

    def values(self) -> dict[str, str | int]:
        bounds = {"low": first_id(self.since), "high": first_id(self.before or _FOREVER)}
        return {**{f"its_{name}": value for name, value in self.facets().items()}, **bounds}

    def condition(self) -> str:
        return " AND ".join(["id >= :low AND id < :high", *(f"{n} = :its_{n}" for n in self.facets())])
