"""A value that older versions of an agent reject waits until this device's is new enough."""

import os
from functools import cached_property

from memsync.agents.settings.versions import INSTALLS, numbers
from memsync.places.base import Place
from memsync.system.stamp_log import StampLog


class Installed:
    def __init__(self, place: Place, stamps: StampLog) -> None:
        self._place, self._stamps, self._install = place, stamps, INSTALLS.get(place.provider)
        self._looked: list[str] = []

    def locate(self) -> str:
        """The agent's program. It is remembered for runs with a bare PATH."""
        home, state, note = self._place.home, self._place.store.state, f"program {self._place.provider}"
        path = home.environment.get("PATH", os.defpath)
        if self._install and (found := self._install.find(path, home.environment.home, state.get(note, ""))):
            state.set(note, found)
        return str(state.get(note, ""))

    @cached_property
    def _version(self) -> str | None:
        """Empty if unknown. None with no sign of the agent: one that is yet to be installed is the latest."""
        if not self._install:
            return None
        home, program = self._place.home, self.locate()
        self._looked += [program] if program else []
        if os.path.exists(program) and (version := self._install.of_program(program, self._looked)):
            return version
        started = self._install.of_last_start(
            home.agents.roots[self._place.provider], home.environment, self._looked
        )
        return "" if program and started is None else started

    def why_too_old(self, needed: str) -> str:
        if not needed or self._version is None or numbers(self._version) >= numbers(needed):
            return ""
        self._stamps.add(*self._looked, group=self._place.scan_group)
        if self._install:  # an update may put it in another folder of the PATH
            self._stamps.programs.add(self._install.program)
        title = self._place.home.agents.known[self._place.provider].title
        here = f"this device has {self._version}" if self._version else "its next start shows which is here"
        return f"it needs {title} {needed} or later, and {here}"
