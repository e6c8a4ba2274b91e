"""Entries, the journal and session summaries in a sync. What few syncs need is imported late."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable

from memsync.errors import MemsyncError, cause
from memsync.fast import index
from memsync.fast.index import JOURNAL
from memsync.home import Home
from memsync.memory import entries, kept, layout, profile
from memsync.memory.places import CollectionPlace, find_places
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.projects import Checkout
from memsync.reports import Answers, Report
from memsync.store import purge_rules
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.sync.options import Options, Source
from memsync.system.environment import UNATTENDED
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import stamp_of, wait_a_tick
from memsync.system.writes import read_if_there, replace_file

# A sync keeps the index current for the start hook where that is cheap. Otherwise the next search does.
_INDEX_SECONDS = 0.03
_UNHURRIED_SECONDS = 0.4  # where nobody waits for the sync, or a session's boundary has been journalled


class MemorySource(Source):
    _has_journalled = False

    def places(self, checkouts: list[Checkout]) -> tuple[list[Place], Report]:
        home, store, report = self.home, self.store, Report()
        if not home.config.remote or not home.config.get("resources.memory", True):
            return [], report
        spool, root = home.paths.spool, home.paths.memory
        journalled = False
        if not self.options.dry_run and os.path.isdir(spool):
            from memsync.memory import sessions

            try:
                journalled = sessions.journal_boundaries(home, store)
            except (MemsyncError, OSError) as error:
                report.note(f"Sessions are not journalled: {cause(error)}")
                journalled = True
        if journalled:
            self._has_journalled = True
            wait_a_tick()  # or the stamps would be too new to count, and the next sync could not be idle
        self.stamps.add(spool)
        self.stamps.unfinished |= bool(layout.names_in(spool))
        has_items = any(kind in layout.FOLDERS for _, kind in store.items.collections())
        if not has_items and not os.path.isdir(root):
            self.stamps.add(root)
            return [], report
        found = find_places(home, store, self.options.filters, self.stamps)
        for place in found:
            place.dirty = journalled and place.kind == JOURNAL
        # These are about to be read again. With the last sync's stamps, they would still count as changed.
        if journals := tuple(place.path + os.sep for place in found if place.dirty):
            inside = [path for path in self.stamps.taken if (path + os.sep).startswith(journals)]
            self.stamps.taken.update({path: stamp_of(path) for path in inside})
        return found, report

    def record(self, checkouts: list[Checkout], answers: Answers) -> Report:
        profile.record_rule(self.store)
        return Report()

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        home, store, report = self.home, self.store, Report()
        if not home.spaces.own and home.spaces.projects:
            from memsync.memory.moving.purging import offer

            report.add(offer(home, store))
        if self.options.dry_run:
            return report
        if self.options.write:
            report.add(profile.write_presets(home, store, backup))
        for place in places:
            if isinstance(place, CollectionPlace) and place.entries:
                place.clear_notes()
                if store.purged:  # it may have been typed into a file by hand
                    edited = (name for name, slot in place.slots.items() if slot.key in store.touched)
                    self._scrub(map(place.file, edited))
        if os.path.exists(home.paths.index):
            is_unhurried = self._has_journalled or home.environment.get(UNATTENDED)
            # An index that is busy or broken must not fail a sync. The next search reports it.
            with contextlib.suppress(MemsyncError, OSError, sqlite3.Error):
                report.add(_catch_up(home, store, _UNHURRIED_SECONDS if is_unhurried else _INDEX_SECONDS))
        if store.touched and os.path.isdir(home.paths.model):
            from memsync.fast.queue import start_embedder

            start_embedder(home.paths, home.environment)
        return report

    def withholds(self, key: Key, ids: list[str]) -> bool:
        store, keeps_any = self.store, self.home.spaces.keep_any
        if (
            key.kind == index.ENTRY
            and store.is_live(key)
            and not store.is_published(key)
            and not entries.sections(store.content(key).text, key.name)
        ):
            return True  # a topic whose entries have all been taken back would still give its name
        return bool(keeps_any and kept.unpublished_entries(self.home, self.store, key, ids))

    def withdraw(self, report: Report) -> bool:
        keeps_any = self.home.spaces.keep_any
        return keeps_any and kept.move_to_their_projects(self.home, self.store, report)

    def forget(self) -> None:
        from memsync.memory.capture import ledger

        paths, purged = self.home.paths, self.store.purged
        index.discard(paths)
        index.discard_vectors(paths)
        if any(
            rule.keys() & {purge_rules.PROJECT, "record"}
            for rule in purge_rules.load(self.store.state, paths)
        ):
            from memsync.memory.moving.purging import remove_copies

            remove_copies(self.home, self.store)
        if not purged:
            return
        if os.path.exists(os.path.join(paths.state, ledger.FILE)):
            with contextlib.closing(ledger.Ledger(paths.state)) as read:
                read.scrub(purged)
        self._scrub(path for collection in layout.on_disk(paths) for path in collection.files())

    def _scrub(self, found: Iterable[str]) -> None:
        """No agent works with these files, so a secret in them has no use that a purge must spare."""
        from memsync.memory import files

        for path in found:
            if self.store.purged.values_in(read_if_there(path) or b""):
                with files.locked(self.home.paths):
                    old = read_if_there(path)
                    replace_file(path, old, old and self.store.purged.scrubbed(old))


def moving(home: Home, store: Store, options: Options, stamps: StampLog) -> Source:
    """Only a space that claims projects has anything to move."""
    if not (home.spaces.own and home.spaces.own in home.spaces.projects):
        return Source(home, store, options, stamps)
    from memsync.memory.moving.source import Moving

    return Moving(home, store, options, stamps)


def _catch_up(home: Home, store: Store, seconds: float) -> Report:
    if store.touched:
        index.mark_changed(home.paths)
    with contextlib.closing(index.connect(home.paths, 0)) as db:
        if index.get(db, "change") == index.last_change(home.paths):
            return Report()
    from memsync.memory import here, indexing

    spot = here.Here(home, store, "")
    with indexing.current(spot, seconds=seconds, agents=True):
        return spot.report
