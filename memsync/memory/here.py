"""Who is remembering, and in which project. Finding that out writes nothing and waits for no sync."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from functools import cached_property

from memsync.errors import USAGE, MemsyncError
from memsync.memory import layout, shelves
from memsync.memory.entries import Entry, clean, new_id
from memsync.memory.shelves import AGENT, KEPT, LOCAL, TEAM, Shelf
from memsync.model.keys import GLOBAL
from memsync.places.projects import Checkout, Projects
from memsync.store.state import State
from memsync.sync.options import Options
from memsync.sync.run import Run
from memsync.system.config import Config
from memsync.system.environment import Environment
from memsync.system.paths import Paths

SCOPES = "global, project, project-local or agent:ID"
# What each agent sets for the commands that it runs.
_AGENT_VARIABLES = {
    "CODEX_THREAD_ID": "codex",
    "GEMINI_CLI": "gemini-cli",
    "OPENCODE": "opencode",
    "CURSOR_AGENT": "cursor",
    "CLAUDECODE": "claude-code",
}


class Here:
    def __init__(self, run: Run, folder: str, agent: str = "") -> None:
        self.run = run
        self.paths = run.paths
        self.folder = folder and os.path.realpath(folder)
        self.agent = agent or os.environ.get("MEMSYNC_AGENT") or _calling_agent()

    @cached_property
    def checkout(self) -> Checkout | None:
        return Projects(self.run).look_up(self.folder) if self.folder else None

    @property
    def project(self) -> str:
        return self.checkout.id if self.checkout else ""

    @property
    def public_project(self) -> str:
        """The project, if its name may leave this device."""
        return "" if not self.checkout or self.checkout.kept else self.project

    @property
    def team(self) -> Shelf | None:
        return shelves.team_shelf(self.checkout.trees[0].root, self.project) if self.checkout else None

    @property
    def team_folder(self) -> str:
        return self.team.folder if self.team else ""

    def own_shelf(self, kind: str) -> Shelf:
        """The user's own shelf for this project, or the global one outside projects."""
        if not self.checkout:
            return shelves.shelf(self.paths, kind, GLOBAL)
        return shelves.shelf(self.paths, kind, KEPT if self.checkout.kept else LOCAL, self.project)

    def shelf(self, scope: str) -> Shelf:
        """The topics of a scope. With none given, nothing saved in a project that is kept local leaves."""
        scope = scope or (LOCAL if self.checkout and self.checkout.kept else GLOBAL)
        tier, _, agent = scope.partition(":")
        if scope == GLOBAL or (tier == AGENT and agent.replace("-", "").replace("_", "").isalnum()):
            return shelves.shelf(self.paths, layout.ENTRY, tier, agent)
        if scope not in (TEAM, LOCAL):
            raise MemsyncError(f"a scope is {SCOPES}, not `{scope}`", USAGE)
        if not self.team:
            raise MemsyncError("this folder is in no project; run it in a checkout, or `memsync init`", USAGE)
        return self.team if scope == TEAM else self.own_shelf(layout.ENTRY)

    def entry(self, shelf: Shelf, text: str, **labels: str) -> Entry:
        """A new entry. It names its project where the shelf does not, unless that is kept local."""
        labels["device"] = self.run.device.name
        now = time.time_ns() // 1_000_000
        return Entry(
            new_id(), now, clean(text), labels, self.agent, "" if shelf.project else self.public_project
        )

    def append(self, shelf: Shelf, topic: str, sections: Iterable[str]) -> str:
        from memsync.memory import files
        from memsync.trust.purge import covers, rules_of

        rules = rules_of(self.run)
        return files.append(shelf, topic, sections, lambda key: any(covers(rule, key) for rule in rules))


def _calling_agent() -> str:
    return next((agent for name, agent in _AGENT_VARIABLES.items() if os.environ.get(name)), "cli")


@contextlib.contextmanager
def opened(paths: Paths, folder: str, agent: str = "", config: Config | None = None) -> Iterator[Here]:
    config = config or Config.load(paths.config)
    with contextlib.closing(State(paths.state, dry_run=True)) as state:
        yield Here(Run(paths, config, Options(dry_run=True), state), folder, agent)


def request_sync(here: Here) -> None:
    if os.environ.get("MEMSYNC_BACKGROUND") != "0":
        from memsync.fast import queue as background

        background.request_sync(Environment.current(), here.folder)
