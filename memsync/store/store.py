"""All that this device knows: the records, the slots and choices beside them, and itself as their author."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memsync.home import Home
from memsync.model.content import Content
from memsync.model.graph import Base, Graph
from memsync.model.keys import GLOBAL, Key
from memsync.model.records import Origin, Record
from memsync.model.withdrawn import Withdrawn
from memsync.redact.placeholders import is_kept
from memsync.redact.purged import PurgedValues
from memsync.store import purge_rules
from memsync.store.choices import CHOICE, Choices
from memsync.store.device import Device
from memsync.store.folders import Folders
from memsync.store.histories import stored
from memsync.store.records import Records, to_line
from memsync.store.slots import Slots
from memsync.store.state import State

if TYPE_CHECKING:
    from memsync.redact.find import Finder

MARK = "_mark"
OURSELVES = "memsync"  # the origin of records that come from a command, not from an agent's file


def former_name(device: str) -> Key:
    """The mark that names a device of another space, whose records have moved here."""
    return Key(GLOBAL, CHOICE, f"device/{device}")


class Store(Records):
    def __init__(self, home: Home, state: State) -> None:
        super().__init__(state)
        self.state = state
        self.paths = paths = home.paths
        self.now = time.time_ns() // 1_000_000
        self.device = Device(paths, home.config.get("name", "this device"))
        self.purged = PurgedValues(purge_rules.load(state, paths))
        self.slots = Slots(state, purged=self.purged)
        self.choices = Choices(self, home.config)
        self.config = home.config
        self.makes_copies = True  # not in the sync with which `uninstall` takes them out
        self.kept_blocks: set[tuple[str, str]] | None = None  # by place and id, if it takes the others out
        # A device that is set up but has lost its state, or has another home's, holds files that were synced.
        is_foreign = state.get("home", paths.home) != paths.home
        self.recovering = is_foreign or (os.path.exists(paths.config) and state.get("joined") is None)

    @cached_property
    def folders(self) -> Folders:
        return Folders(self.state)

    @cached_property
    def finder(self) -> "Finder":
        """Finds secrets, among them the values that the slots hold."""
        from memsync.redact.find import Finder

        known = [value for name, value in self.slots.all_values() if not is_kept(name)]
        return Finder(
            self.config.get("secrets.patterns", ()), self.choices.named("allow"), known, self.purged
        )

    def renew_finder(self) -> None:
        vars(self).pop("finder", None)

    def commit(self) -> None:
        if not self.state.dry_run:
            self.device.save()
            self.state.set("home", self.paths.home)
            self.state.commit()

    def roll_back(self, touched: set[Key], made: set[str]) -> None:
        """Return to the state's savepoint, at which these items had been touched and these records made."""
        self.state.roll_back()
        Records.__init__(self, self.state)
        self.touched, self.made = set(touched), set(made)
        self.slots = Slots(self.state, self.slots.owing, self.purged)

    def origin(self, provider: str = OURSELVES) -> Origin:
        return Origin(self.device.id, provider)

    def device_name(self, device: str) -> str:
        if device == self.device.id:
            return self.device.name
        return str(self.folders.of(device).get("name") or self.marked(former_name(device)) or device[:8])

    def is_this_device(self, device: str) -> bool:
        """A device that has taken a new id keeps its name."""
        return device == self.device.id or self.folders.of(device).get("name") == self.device.name

    def put(self, key: Key, content: Content, provider: str = OURSELVES) -> Record:
        """Make an item hold this content, whatever it held."""
        history = self.history(key)
        record = history.edit(str(key), history.heads, content, self.origin(provider), self.now)
        self.add(record)
        return record

    def revive(self, key: Key, provider: str = OURSELVES) -> None:
        """Bring back a deleted item as it last was."""
        self.put(key, self.content(key), provider)

    def delete(self, key: Key, base: Iterable[str] | None = None, provider: str = OURSELVES) -> None:
        history = self.history(key)
        parents = history.heads if base is None else tuple(base)
        self.add(history.delete(str(key), parents, self.origin(provider), self.now))

    def merge_with(self, key: Key, digest: str) -> Base:
        """The earlier merge with this digest, which no record has. It was shown here, or edited somewhere."""
        history, so_far, bases = self.history(key), Graph(()), []
        for (line,) in self._db.execute("SELECT line FROM records WHERE key = ? ORDER BY rowid", (str(key),)):
            so_far.add(record := stored(line))
            bases += [record.parents, so_far.heads] if record.id in so_far else []
        merges = (base for base in dict.fromkeys(reversed(bases)) if len(base) > 1)
        views = ((base, history.view(base)) for base in merges)
        return next((base for base, view in views if not view.deleted and view.content.digest == digest), ())

    def is_unseen(self, key: Key) -> bool:
        """Whether this repository has nothing of an item, and no other device has written to it."""
        writers = (each.origin.device for each in self.history(key).records.values())
        return not self.is_published(key) and all(map(self.is_this_device, writers))

    def own(self, key: Key, ids: list[str]) -> list[Record]:
        """Those of an item's unpublished records that this device made, as they would leave it."""
        withdrawn, unshared = Withdrawn(self.history(key), ids), self.unshared(key)
        records = map(self.record, ids)
        mine = (each for each in records if each.id in unshared or self.is_this_device(each.origin.device))
        return list(map(withdrawn.abridged, mine))

    def start_over(self, key: Key, ids: Iterable[str] | None = None) -> None:
        """Forget an item's unpublished records, or only these, and take its files as at a first scan."""
        forgotten = self.unpublished_of(key) if ids is None else ids
        self._db.executemany("DELETE FROM records WHERE id = ?", ((each,) for each in forgotten))
        self.refresh(key)
        for slot in self.slots.holding(key):
            self.slots.start_over(slot)

    def rename(self, key: Key, records: dict[str, Record]) -> None:
        """Swap unshared records, given by their old ids, for their new forms."""
        rows = ((record.id, to_line(record), old) for old, record in records.items())
        self._db.executemany("UPDATE records SET id = ?, line = ? WHERE id = ?", rows)
        self.made.update(record.id for old, record in records.items() if old in self.made)
        self.refresh(key)
        for slot in self.slots.holding(key):
            slot.base = tuple(sorted(records[each].id if each in records else each for each in slot.base))
            self.slots.save(slot)

    def choose(self, key: Key, value: Any) -> None:
        if self.fields(key).get("value") != value:
            self.put(key, Content({"value": value}))

    def mark(self, key: Key, value: Any) -> None:
        """A note for other devices that is nobody's choice. Of two at once, the later simply counts."""
        self.put(key, Content({MARK: value}))

    def marked(self, key: Key) -> Any:
        return self.fields(key).get(MARK)


@contextlib.contextmanager
def opened(home: Home, *, dry_run: bool = True) -> Iterator[Store]:
    """The store as it is now, without waiting for a sync. Whoever commits must hold the sync's lock."""
    with contextlib.closing(State(home.paths.database, dry_run=dry_run)) as state:
        yield Store(home, state)
