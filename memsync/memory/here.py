"""Who is remembering, and in which project. Finding that out writes nothing and waits for no sync."""

import contextlib
import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from functools import cached_property

from memsync.agents import AGENTS
from memsync.errors import USAGE, MemsyncError
from memsync.home import Home
from memsync.memory import layout, shelves
from memsync.memory.entries import Entry, clean, new_id
from memsync.memory.shelves import AGENT, KEPT, LOCAL, TEAM, Shelf
from memsync.model.keys import GLOBAL
from memsync.places.projects import Checkout, Projects
from memsync.reports.report import Report
from memsync.store import store as stores
from memsync.store.store import Store
from memsync.system.environment import Environment
from memsync.system.stamp_log import StampLog

SCOPES = "global, project, project-local or agent:ID"


class Here:
    def __init__(self, home: Home, store: Store, folder: str, agent: str = "") -> None:
        self.home = home
        self.store = store
        self.paths = home.paths
        self.folder = folder and os.path.realpath(folder)
        self.agent = agent or home.environment.get("MEMSYNC_AGENT") or _calling_agent(home.environment)
        self.report = Report()  # what was skipped while answering

    @cached_property
    def checkout(self) -> Checkout | None:
        return Projects(self.home, self.store, StampLog()).look_up(self.folder) if self.folder else None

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
        labels["device"] = self.store.device.name
        now = time.time_ns() // 1_000_000
        return Entry(
            new_id(), now, clean(text), labels, self.agent, "" if shelf.project else self.public_project
        )

    def append(self, shelf: Shelf, topic: str, sections: Iterable[str]) -> str:
        from memsync.memory import files
        from memsync.trust.purge import covers, rules_of

        rules = rules_of(self.store)
        return files.append(shelf, topic, sections, lambda key: any(covers(rule, key) for rule in rules))

    @contextlib.contextmanager
    def index(self, team: Shelf | None = None, seconds: float = math.inf) -> Iterator[sqlite3.Connection]:
        from memsync.memory import indexing

        with indexing.current(self.home, self.store, team, seconds) as (db, report):
            self.report.add(report)
            yield db


def _calling_agent(environment: Environment) -> str:
    # An agent inherits the variable of the one that started it, which is most often the first.
    callers = (agent.id for agent in reversed(AGENTS.values()) if environment.get(agent.caller_variable))
    return next(callers, "cli")


@contextlib.contextmanager
def opened(home: Home, folder: str, agent: str = "") -> Iterator[Here]:
    with stores.opened(home) as store:
        yield Here(home, store, folder, agent)


def request_sync(here: Here) -> None:
    if here.home.environment.get("MEMSYNC_BACKGROUND") != "0":
        from memsync.fast import queue as background

        background.request_sync(here.home.environment, here.folder)
