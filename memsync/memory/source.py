"""Entries, the journal and session summaries in a sync. Every sync imports this, so the rest loads late."""

import contextlib
import os
import sqlite3

from memsync.errors import MemsyncError, cause
from memsync.memory import index, layout, profile
from memsync.places.base import Place
from memsync.sync.run import Run
from memsync.sync.source import Source

# A sync keeps the index current for the start hook where that is cheap. Otherwise the next search does.
_INDEX_SECONDS = 0.03


class MemorySource(Source):
    def places(self, run: Run) -> list[Place]:
        if not run.config.remote or not run.config.get("resources.memory", True):
            return []
        spool = layout.spool(run.paths)
        journalled = not run.options.dry_run and os.path.isdir(spool) and _journal_sessions(run)
        run.watch.add(spool)
        run.watch.restless |= bool(layout.names_in(spool))
        if not os.path.isdir(layout.root(run.paths)) and not any(
            kind in layout.FOLDERS for _, kind in run.store.items.shelves()
        ):
            run.watch.add(layout.root(run.paths))
            return []
        from memsync.memory.places import places

        found = places(run)
        for place in found:
            place.stirred = journalled and place.kind == layout.JOURNAL
        return found

    def record(self, run: Run) -> None:
        profile.record_rule(run)

    def apply(self, run: Run) -> None:
        if run.options.dry_run:
            return
        if run.options.write:
            profile.write_preset(run)
        for place in run.places:
            if place.kind in layout.FOLDERS:
                from memsync.memory.places import ShelfPlace

                if isinstance(place, ShelfPlace) and place.entries:
                    place.clear_notes()
        if run.config.get("projects.keep_local"):
            from memsync.memory import origins

            origins.withdraw(run)
        if os.path.exists(index.path_of(run.paths)):
            _catch_up(run)

    def forget(self, run: Run) -> None:
        index.discard(run.paths)


def _journal_sessions(run: Run) -> bool:
    from memsync.memory import boundaries

    try:
        return boundaries.settle(run)
    except (MemsyncError, OSError) as error:
        run.report.note(f"Sessions are not journalled: {cause(error)}")
        return True


def _catch_up(run: Run) -> None:
    # An index that is busy or broken must not fail a sync. The next search reports it.
    with contextlib.suppress(MemsyncError, OSError, sqlite3.Error):
        if run.store.touched:
            layout.mark_changed(run.paths)
        with contextlib.closing(index.connect(run.paths, 0)) as db:
            if index.get(db, "change") == layout.last_change(run.paths):
                return
        from memsync.memory import indexing

        with indexing.current(run, seconds=_INDEX_SECONDS):
            pass
