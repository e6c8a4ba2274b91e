"""One user's home, as far as it is known before the state is opened."""

from dataclasses import dataclass
from functools import cached_property

from memsync.agents.installed import Agents
from memsync.system.config import Config
from memsync.system.environment import Environment
from memsync.system.paths import Paths


@dataclass(frozen=True, eq=False, repr=False)
class Home:
    environment: Environment
    paths: Paths
    config: Config

    @classmethod
    def load(cls, environment: Environment, paths: Paths) -> "Home":
        return cls(environment, paths, Config.load(paths.config))

    @cached_property
    def agents(self) -> Agents:
        return Agents(self.config, self.paths.home, self.environment.variables)
