"""Which agents this device has, and where."""

import os
import sys
from functools import cached_property

from memsync.errors import USAGE, MemsyncError
from memsync.local.config import Config
from memsync.providers import PROVIDERS
from memsync.providers.table import Provider


class Agents:
    def __init__(self, config: Config, home: str) -> None:
        self._config = config
        self._home = home
        self.known: dict[str, Provider] = dict(PROVIDERS)
        for name, setting in config.get("providers", {}).items():
            if isinstance(setting, dict):
                from memsync.providers.custom import custom_provider

                self.known[name] = custom_provider(name, setting)
            elif name not in self.known:
                raise MemsyncError(f"{config.path}: unknown key `providers.{name}`; {self._choice()}")
        # The variables saved by `setup`, not this shell's, so that cron and hooks use the same folders.
        self._environment = config.get("environment", {}) if config.remote else os.environ
        self.roots = {
            name: provider.roots(home, self._environment, sys.platform)
            for name, provider in self.known.items()
        }

    @cached_property
    def enabled(self) -> list[Provider]:
        settings = self._config.get("providers", {})
        return [
            provider
            for name, provider in self.known.items()
            if (self.is_installed(provider) if settings.get(name, "detect") == "detect" else settings[name])
        ]

    def is_installed(self, provider: Provider) -> bool:
        has_files = provider.installed(self.roots[provider.id])
        if not has_files or self._config.get("count_leftovers", True) or not provider.programs:
            return has_files
        import shutil

        return any(shutil.which(program) for program in provider.programs)

    def signs(self) -> list[str]:
        """The paths whose change could mean that another agent has been installed."""
        settings = self._config.get("providers", {})
        enabled = {provider.id for provider in self.enabled}
        absent = [name for name in self.known if name not in enabled and settings.get(name) is not False]
        return [path for name in absent for path in self.roots[name].values() if path not in ("", self._home)]

    def variables(self) -> dict[str, str]:
        """The relocation variables that this shell has set."""
        names = {name for provider in self.known.values() for name in provider.variables}
        return {name: os.environ[name] for name in sorted(names) if os.environ.get(name)}

    def as_set_up(self) -> dict[str, str]:
        """The enabled agents' relocation variables, with the values that memsync goes by."""
        return {
            name: self._environment.get(name, "") for provider in self.enabled for name in provider.variables
        }

    def check(self, names: "list[str]") -> None:
        for name in names:
            if name not in self.known:
                raise MemsyncError(f"unknown provider `{name}`; {self._choice()}", USAGE)

    def _choice(self) -> str:
        return "the providers are " + ", ".join(self.known)
