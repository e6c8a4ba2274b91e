"""The work view's ledger: each entry is an item, and of two versions the one with the higher rank wins."""

import os
from typing import Any

import orjson

from memsync import causes
from memsync.claude_mem import ledger_files as files
from memsync.claude_mem.exporting import change_of
from memsync.claude_mem.index import Index
from memsync.claude_mem.masking import Masking
from memsync.claude_mem.rows import KIND, fits
from memsync.errors import UnwritableError, cause
from memsync.home import Home
from memsync.model.content import Content, canonical, short_hash
from memsync.model.keys import Key, Scope
from memsync.reports import ADDED, CHANGED, IN, NEWS, OUT, Note, Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.system.config import Config
from memsync.system.spaces import Spaces
from memsync.system.writes import read_if_there

SCOPE = str(Scope("agent", KIND))
_ENTRY = "_entry"  # a field with a leading underscore never conflicts; ranks decide instead
_STAYS = Note(
    "claude-mem's work view stays on this device, since it may tell of a project that is kept local",
    standing=True,
    level=NEWS,
)


def _winner(store: Store, key: Key) -> tuple[list[Any], str] | None:
    """The kind, id and data that an item holds now, and the device that wrote them."""
    if not store.is_live(key):
        return None
    history = store.history(key)
    versions = [
        (entry, history.records[head].origin.device)
        for head in history.heads
        if isinstance(entry := history.view([head]).content.fields.get(_ENTRY), list)
        and len(entry) == 3
        and files.file_of(*entry)
    ]
    return max(versions, key=lambda each: (files.rank(each[0][0], each[0][2]), canonical(each)), default=None)


def _masked(store: Store, kind: str, entry_id: str, data: Any) -> tuple[Key, list[Any], Masking]:
    masking = Masking(store.finder)
    entry = [kind, *masking.mask([entry_id, data])]
    return Key(SCOPE, KIND, f"ledger/{kind}-{short_hash(entry[1])}"), entry, masking


def _stays(store: Store, config: Config) -> bool:
    """The ledger mixes all projects, so it stays on a device that keeps any local, or has spaces."""
    return Spaces(store.paths, config).keep_mixed


def offer(store: Store, config: Config, kind: str, entry_id: str, data: Any, edited: bool = False) -> Report:
    """Record a version of an entry if it wins. On equal rank only an edit made here does."""
    if _stays(store, config):
        return Report(notes={_STAYS: True})
    key, entry, _ = _masked(store, kind, entry_id, data)
    if winner := _winner(store, key):
        mine, theirs = files.rank(kind, data), files.rank(kind, winner[0][2])
        if mine < theirs or (mine == theirs and not edited) or fits(winner[0], [kind, entry_id, data]):
            return Report()
    store.put(key, Content({_ENTRY: entry}), KIND)
    return Report(changes=[change_of(store, OUT, CHANGED if winner else ADDED, key, store.device.id)])


class Ledger:
    def __init__(self, home: Home, store: Store, index: Index, folder: str) -> None:
        self.report = Report()
        self._home = home
        self._store = store
        self._folder = folder
        self._bases: dict[str, str] = index.notes.setdefault("ledger", {})  # of each entry as last seen
        self._bytes: dict[str, bytes | None] = {}
        self._documents: dict[str, dict[str, Any]] = {}
        self.unreadable: set[str] = set()
        self._entries: files.Entries = {}
        for name in files.names_in(folder):
            try:
                data = self._bytes[name] = read_if_there(self._path(name))
                if data is not None:
                    document = orjson.loads(data.decode("utf-8-sig"))
                    if not isinstance(document, dict):
                        raise ValueError("it holds no JSON object")
                    self._documents[name] = document
                    self._entries.update(files.entries_of(name, document))
            except (OSError, ValueError) as error:
                self._skip(name, error)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, *name.split("/"))

    def _skip(self, name: str, error: Exception) -> None:
        self.unreadable.add(name)
        self.report.note(
            f"{self._home.paths.show(self._path(name))} is skipped: {cause(error)}", cause=causes.SKIPPED
        )

    def record(self) -> None:
        for (kind, entry_id), data in self._entries.items():
            place, digest = short_hash(kind, entry_id), short_hash(canonical(data))
            edited = self._bases.get(place, digest) != digest
            try:
                self.report.add(offer(self._store, self._home.config, kind, entry_id, data, edited))
            except (ValueError, RecursionError) as error:
                self._skip(files.file_of(kind, entry_id, data), error)
            self._bases[place] = digest

    def write(self, resolved: set[str], backup: Backup) -> None:
        store = self._store
        here = {}
        for (kind, entry_id), data in self._entries.items():
            if files.file_of(kind, entry_id, data) not in self.unreadable:
                key, _, masking = _masked(store, kind, entry_id, data)
                here[key] = entry_id, data, masking
        incoming: dict[str, files.Entries] = {name: {} for name in self._documents}
        sources = {}
        for name in sorted(store.collection(SCOPE, KIND)):
            key = Key(SCOPE, KIND, name)
            if winner := _winner(store, key):
                kind, entry_id, data = winner[0]
                if key in here:
                    entry_id, mine, masking = here[key]
                    ours, theirs = files.rank(kind, mine), files.rank(kind, data)
                    # Where the ledger stays here, a tie may be an edit that could not be recorded.
                    if (
                        fits(data, mine)
                        or ours > theirs
                        or (ours == theirs and _stays(self._store, self._home.config))
                    ):
                        continue
                    data = masking.unmask(data)
                incoming.setdefault(files.file_of(kind, entry_id, data), {})[kind, entry_id] = data
                sources[kind, entry_id] = key, winner[1]
        for name in sorted(incoming.keys() - self.unreadable - {""}):
            old = self._documents.get(name, {})
            new = files.with_entries(name, old, incoming[name], resolved)
            if new != old and self._replace(name, new, backup):
                for entry, data in files.entries_of(name, new):
                    self._bases[short_hash(*entry)] = short_hash(canonical(data))
                    if entry in sources:
                        action = CHANGED if entry in self._entries else ADDED
                        self.report.changes.append(change_of(store, IN, action, *sources[entry]))

    def _replace(self, name: str, document: dict[str, Any], backup: Backup) -> bool:
        new = orjson.dumps(document, option=orjson.OPT_INDENT_2)
        try:
            if not self._store.state.dry_run:
                backup.replace(self._path(name), self._bytes.get(name), new, private=True)
        except (OSError, UnwritableError) as error:
            self._skip(name, error)
            return False
        return True
