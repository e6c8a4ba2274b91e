"""Turning what the hooks left into journal events, and noticing the sessions that died."""

import marshal
import os
from dataclasses import replace
from typing import Any

from memsync.home import Home
from memsync.memory import entries, files, journal, layout
from memsync.memory.here import Here
from memsync.store.store import Store
from memsync.system.writes import read_if_there, replace_file

UNFINISHED = "unfinished"
_DAY = 86_400_000
_REMEMBERED = 30 * _DAY

# A phase, an agent, its session id, a folder, a process id and a time.
Boundary = tuple[str, str, str, str, int, int]


def settle(home: Home, store: Store) -> bool:
    """Returns whether there was anything to journal."""
    spool = layout.spool(home.paths)
    memo = os.path.join(home.paths.state, "sessions.last")
    if not layout.names_in(spool) and not _died(_load(memo) or {}, store.now):
        return False
    with files.locked(home.paths):
        last: dict[str, Boundary] = _load(memo) or {}
        left = [os.path.join(spool, name) for name in layout.names_in(spool)]
        for boundary in filter(None, map(_load, left)):
            _journal(home, store, last, boundary)
        for boundary in _died(last, store.now):
            _journal(home, store, last, boundary)
        recent = {
            key: each for key, each in last.items() if each[0] == "start" or store.now - each[5] < _REMEMBERED
        }
        replace_file(memo, read_if_there(memo), marshal.dumps(recent), private=True)
        for path in left:
            os.remove(path)
    return True


def _load(path: str) -> Any:
    try:
        return marshal.loads(read_if_there(path) or b"")
    except (EOFError, ValueError, TypeError):
        return None  # a power cut emptied it


def _journal(home: Home, store: Store, last: dict[str, Boundary], boundary: Boundary) -> None:
    phase, agent, session_id, folder, _, at = boundary
    session = entries.id_from(agent, session_id or folder)
    before = last.get(session)
    if before:
        # A session may have moved to another folder, and still ends where it began.
        folder, at = before[3] if before[0] != "done" else folder, max(at, before[5] + 1)
    last[session] = (phase, agent, session_id, folder, boundary[4], at)
    if not before or before[0] != phase:
        here = Here(home, store, folder, agent)
        shelf = here.own_shelf(layout.JOURNAL)
        status, text = (UNFINISHED, "The session stopped without ending.") if phase == "fail" else ("", "")
        journal.write(
            here, shelf, replace(here.entry(shelf, text, phase=phase, session=session, status=status), at=at)
        )


def _died(last: dict[str, Boundary], now: int) -> list[Boundary]:
    """Dated just after the start, so that an end which is still on its way supersedes it."""
    return [
        ("fail", agent, session_id, folder, 0, at)
        for phase, agent, session_id, folder, pid, at in last.values()
        if phase == "start" and not _is_running(pid, now - at)
    ]


def _is_running(pid: int, age: int) -> bool:
    if pid <= 0 or os.name == "nt":  # there, signal 0 is an interrupt
        return age < _DAY
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return age < _REMEMBERED  # by then the id may be another process's
