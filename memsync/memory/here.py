"""The calling agent and its project. Finding them writes nothing and waits for no sync."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from functools import cached_property

from memsync.errors import UsageError
from memsync.fast.index import ENTRY
from memsync.fast.queue import Request, start_embedder
from memsync.fast.snapshot import Snapshot, callers
from memsync.home import Home
from memsync.memory import files, layout
from memsync.memory.entries import Entry, clean, new_id
from memsync.memory.layout import AGENT, KEPT, LOCAL, TEAM, Collection
from memsync.model.keys import GLOBAL
from memsync.places.projects import Checkout, Projects
from memsync.reports import Report
from memsync.store import store as stores
from memsync.store.store import Store
from memsync.system.stamp_log import StampLog
from memsync.trust.purge import covers, rules_of

SCOPES = "global, project, project-local or agent:ID"


class Here:
    def __init__(self, home: Home, store: Store, folder: str, agent: str = "") -> None:
        self.home = home
        self.store = store
        self.paths = home.paths
        self.folder = folder and os.path.realpath(folder)
        if agent := agent or home.environment.get("MEMSYNC_AGENT"):
            self.agent = agent
        self.report = Report()  # what was skipped while answering

    @cached_property
    def agent(self) -> str:
        """When none is named, the one whose own variable is set."""
        environment = self.home.environment
        known = ((snapshot := Snapshot.load(environment)) and snapshot.callers) or callers()
        return next((agent for variable, agent in known.items() if environment.get(variable)), "cli")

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
    def team(self) -> Collection | None:
        return layout.team_collection(self.checkout.trees[0].root, self.project) if self.checkout else None

    @property
    def team_folder(self) -> str:
        return self.team.folder if self.team else ""

    @contextlib.contextmanager
    def in_default_space(self) -> Iterator["Here | None"]:
        """In a claimed project, the default space's global memory counts too. Not for a second account."""
        environment, spaces = self.home.environment, self.home.spaces
        is_claimed = spaces.own and self.checkout and self.checkout.space
        if not (is_claimed and spaces.configs[""].remote) or environment.account(spaces.accounts):
            yield None
            return
        with opened(Home.load(environment.in_space(""), self.paths.of("")), self.folder, self.agent) as here:
            yield here

    def own_collection(self, kind: str) -> Collection:
        """The user's own collection for this project, or the global one outside projects."""
        if not self.checkout:
            return layout.collection(self.paths, kind, GLOBAL)
        return layout.collection(self.paths, kind, KEPT if self.checkout.kept else LOCAL, self.project)

    def collection(self, scope: str) -> Collection:
        """The topics of a scope. The default is global, or project-local in a kept or claimed project."""
        scope = scope or (LOCAL if self.checkout and (self.checkout.kept or self.checkout.space) else GLOBAL)
        tier, _, agent = scope.partition(":")
        if scope == GLOBAL or (tier == AGENT and agent.replace("-", "").replace("_", "").isalnum()):
            if not self.home.spaces.has_global:
                raise UsageError(
                    f"the space {self.paths.space} has only its projects' memory, none that is {scope}"
                )
            return layout.collection(self.paths, ENTRY, tier, agent)
        if scope not in (TEAM, LOCAL):
            raise UsageError(f"a scope is {SCOPES}, not `{scope}`")
        if self.checkout and self.checkout.foreign:
            raise UsageError("this project is not in that space; see `memsync spaces`")
        if not self.team:
            raise UsageError("this folder is in no project; run it in a checkout, or `memsync init`")
        return self.team if scope == TEAM else self.own_collection(ENTRY)

    def entry(self, collection: Collection, text: str, **labels: str) -> Entry:
        """A new entry. Outside a project's collection it names its project, unless that is kept local."""
        labels["device"] = self.store.device.name
        now = time.time_ns() // 1_000_000
        project = "" if collection.project else self.public_project
        return Entry(new_id(), now, self.clean(text), labels, self.agent, project)

    def clean(self, text: str) -> str:
        """Text as an entry may hold it. A purged value comes back into no store."""
        return self.store.purged.scrubbed(clean(text).encode()).decode()

    def check_names(self, *names: str) -> None:
        """A name is folded or escaped as it is stored, after which a secret in it may go unnoticed."""
        if any(map(self.store.finder.find, names)):
            raise UsageError("a topic, scope, task or status cannot hold a secret or a purged value")

    def append(self, collection: Collection, topic: str, sections: Iterable[str]) -> str:
        rules = rules_of(self.store)
        return files.append(collection, topic, sections, lambda key: any(covers(rule, key) for rule in rules))

    def request_sync(self) -> None:
        if self.home.environment.get("MEMSYNC_BACKGROUND") != "0" and os.path.exists(self.paths.config):
            Request(self.folder).submit(self.paths, self.home.environment)
        start_embedder(self.paths, self.home.environment)


@contextlib.contextmanager
def opened(home: Home, folder: str, agent: str = "") -> Iterator[Here]:
    with stores.opened(home) as store:
        yield Here(home, store, folder, agent)
