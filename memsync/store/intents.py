"""Noting each write before it is made, so that the next sync can tell which happened before a crash."""

import contextlib
from collections.abc import Iterable, Iterator

import orjson

from memsync.reports import URGENT, Report
from memsync.store import backups
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.system import agent_locks, writes
from memsync.system.interrupted import outcome
from memsync.system.stamp_log import StampLog

Move = tuple[str, str, Slot | None]  # a place's id, a name, and the slot once the write has happened
_LOCKED = "agent lock"


def note(store: Store, intents: Iterable[tuple[writes.Write, list[Move] | None]]) -> None:
    """With no moves, only the staged file is noted, so that it is removed after a crash."""
    for write, moves in intents:
        slots = moves and orjson.dumps([(*at, slot and slot.to_row()) for *at, slot in moves])
        store.state.db.execute("INSERT INTO intents VALUES (?, ?, ?)", (write.path, write.staged, slots))
    store.state.commit()


def clear(store: Store, stamps: StampLog) -> None:
    # A staged file is the proof of whether its write happened, so it goes only after the intent.
    db = store.state.db
    db.execute("DELETE FROM intents WHERE slots IS NOT NULL")
    store.state.commit()
    intents = db.execute("SELECT rowid, staged FROM intents").fetchall()
    cleared = [(row,) for row, staged in intents if writes.discard(staged)]
    db.executemany("DELETE FROM intents WHERE rowid = ?", cleared)
    stamps.unfinished |= len(cleared) < len(intents)


def finish_interrupted(store: Store, backup: backups.Backup, stamps: StampLog) -> Report:
    """Move the slots whose files a crashed sync had already written."""
    state, report, repair = store.state, Report(), not store.state.dry_run
    if repair and (locked := state.get(_LOCKED)):
        with contextlib.suppress(OSError):  # then it goes stale, and the agent breaks it
            agent_locks.drop_left_lock(locked)
        state.unset(_LOCKED)
    intents = state.db.execute("SELECT path, staged, slots FROM intents").fetchall()
    for path, staged, slots in intents:
        if slots:
            happened, stray = outcome(path, staged, repair=repair)
            for place, name, row in orjson.loads(slots) if happened else ():
                store.slots.move(place, name, row and Slot.from_row(row))
            keep_stray(store, backup, path, stray if repair else None, report)
    if intents and repair:
        clear(store, stamps)
    return report


def keep_stray(store: Store, backup: backups.Backup, path: str, data: bytes | None, report: Report) -> None:
    if data is not None:
        show = store.paths.show
        copy = backups.copy_path(store.paths.backups, backup.save(path, data))
        report.note(f"{show(path)} was rewritten twice at once; one version is in {show(copy)}", level=URGENT)


@contextlib.contextmanager
def agent_lock(store: Store, path: str, stamps: StampLog) -> Iterator[None]:
    store.state.set(_LOCKED, path)
    store.state.commit()
    try:
        with agent_locks.agent_lock(path):
            yield
    except BaseException:
        stamps.unfinished = True  # the next sync looks whether the lock is left
        raise
    store.state.unset(_LOCKED)
