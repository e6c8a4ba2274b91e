"""Everything that the stages of one run share."""

import contextlib
import os
import time
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memsync.agents.installed import Agents
from memsync.errors import MemsyncError
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.model.records import Origin, Record
from memsync.reports.report import CONFLICTS, Pending, Report
from memsync.store.backups import Backup
from memsync.store.choices import Choices
from memsync.store.device import Device
from memsync.store.records import Store
from memsync.store.slots import Slot, Slots
from memsync.store.state import State
from memsync.sync.options import Options
from memsync.system.config import Config, initialised_root
from memsync.system.paths import Paths
from memsync.system.stamp_log import Watch

if TYPE_CHECKING:
    from memsync.places.base import Place, Raw
    from memsync.places.projects import Checkout
    from memsync.redact.find import Finder

OURSELVES = "memsync"  # the origin of records that come from a command, not from an agent's file


class Run:
    def __init__(self, paths: Paths, config: Config, options: Options, state: State) -> None:
        self.paths = paths
        self.config = config
        self.options = options
        self.state = state
        self.now = time.time_ns() // 1_000_000
        self.store = Store(state)
        self.slots = Slots(state)
        self.device = Device(paths, config.get("name", "this device"))
        self.agents = Agents(config, paths.home, os.environ)
        self.choices = Choices(self.store, config)
        self.backup = Backup(paths.backups, self.now)
        self.report = Report(device=self.device.name, remote=config.remote, dry_run=options.dry_run)
        self.places: list[Place] = []  # those that this pass has looked at
        self.checkouts: list[Checkout] = []
        self.watch = Watch()  # every path whose change would give the next run something to do
        # Slots that start over, as at a first scan. One that waits for an answer does so in a later run.
        self.unseen: set[tuple[str, str]] = {(place, name) for place, name in state.get("unseen", ())}
        # Set up, but with no state of its own: the files here were in step with the others not long ago.
        is_foreign = state.get("home", paths.home) != paths.home
        self.recovering = is_foreign or (os.path.exists(config.path) and state.get("joined") is None)
        self.again = False  # something changed under this pass, so another must follow
        self.edited: dict[Key, str] = {}  # the file in which this run found each item changed
        self.last_pass = False
        self.branched: set[Key] = set()  # items that git replaced: the next file seen is taken as it is
        self.to_back_up: list[tuple[Place, Slot, Raw]] = []
        self._prompted: dict[str, str | None] = {}

    @cached_property
    def finder(self) -> "Finder":
        from memsync.redact.find import Finder
        from memsync.redact.mask import is_kept

        known = [value for name, value in self.slots.all_values() if not is_kept(name)]
        return Finder(self.config.get("secrets.patterns", ()), self.choices.named("allow"), known)

    @cached_property
    def strategy(self) -> str:
        root = initialised_root(self.options.folder)
        with contextlib.suppress(MemsyncError):  # the scan of that checkout reports it
            if (
                not self.options.strategy
                and not self.config.remote
                and root
                and (team := Config.of_checkout(root))
            ):
                return str(team.get("strategy", "merge"))
        return self.options.strategy or str(self.config.get("strategy", "merge"))

    def commit(self) -> None:
        if not self.options.dry_run:
            self.device.save()
            self.state.set("home", self.paths.home)
            self.state.set("unseen", sorted(self.unseen))
            self.state.commit()

    def origin(self, provider: str = OURSELVES) -> Origin:
        return Origin(self.device.id, provider)

    @cached_property
    def folders(self) -> dict[str, dict[str, Any]]:
        """What is known of each device's folder in the remote."""
        return dict(self.state.get("folders", {}))

    def device_name(self, device: str) -> str:
        if device == self.device.id:
            return self.device.name
        return str(self.folders.get(device, {}).get("name") or device[:8])

    def put(self, key: Key, content: Content, provider: str = OURSELVES) -> Record:
        """Make an item hold this content, whatever it held."""
        history = self.store.history(key)
        record = history.edit(str(key), history.heads, content, self.origin(provider), self.now)
        self.store.add(record)
        return record

    def delete(self, key: Key, base: Iterable[str] | None = None, provider: str = OURSELVES) -> None:
        history = self.store.history(key)
        parents = history.heads if base is None else tuple(base)
        self.store.add(history.delete(str(key), parents, self.origin(provider), self.now))

    def choose(self, key: Key, value: Any) -> None:
        if self.store.fields(key).get("value") != value:
            self.put(key, Content({"value": value}))

    def ask(self, pending: Pending) -> str | None:
        """The choice made for something that needs a person. With none, it is listed."""
        choice = self._choice(pending)
        if choice is None:
            self.report.pending[pending.id] = pending
            if self.options.texts:
                self.report.details[pending.id] = pending.detail()
        elif (settled := f"{pending.subject}: {pending.options[choice]}") not in self.report.settled:
            self.report.settled.append(settled)
        return choice

    def _choice(self, pending: Pending) -> str | None:
        word = self.options.decisions.get(pending.id)
        if word:
            return pending.aliases.get(word, word)
        if self.strategy == "lww" and pending.latest:
            return pending.latest
        if self.options.prompt and (word == "" or (self.strategy == "prompt" and pending.kind in CONFLICTS)):
            if pending.id not in self._prompted:
                self._prompted[pending.id] = self.options.prompt(pending)
            return self._prompted[pending.id]
        return None
