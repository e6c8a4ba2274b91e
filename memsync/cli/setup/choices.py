"""What a person has chosen about `setup`'s plan. Nothing of it is saved until the plan is agreed."""

from dataclasses import dataclass, field

from memsync.commands.setup import Request
from memsync.model.keys import Key


@dataclass
class Choices:
    request: Request
    encrypt: bool | None
    hooks: bool
    skill: bool
    schedule: bool
    plugins: bool = False
    claude_mem: bool = True
    # By agent, the units that it is not to get. True if one comes from that agent on another device.
    declined: dict[str, dict[Key, bool]] = field(default_factory=dict)
    projects: set[str] = field(default_factory=set)  # the ids of those that were picked to stay

    def declined_units(self, *, from_itself: bool) -> list[tuple[str, Key]]:
        pairs = self.declined.items()
        return [(agent, key) for agent, keys in pairs for key in keys if keys[key] == from_itself]
