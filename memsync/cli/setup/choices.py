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
    declined: dict[str, set[Key]] = field(default_factory=dict)  # by agent, the units that it is not to get
    everywhere: bool = False  # whether that holds on later devices too
    projects: set[str] = field(default_factory=set)  # the ids of those that were picked to stay
