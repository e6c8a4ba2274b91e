"""Agents' sessions: journalling their starts, ends and deaths, and keeping one summary of each."""

import os
import time
from dataclasses import replace

from memsync.fast.index import JOURNAL, SESSION
from memsync.fast.sessions import Boundary, encoded
from memsync.fast.snapshot import load
from memsync.home import Home
from memsync.memory import entries, files, journal, layout
from memsync.memory.here import Here
from memsync.store.store import Store
from memsync.system.writes import read_if_there, replace_file

_DAY = 86_400_000
_REMEMBERED = 30 * _DAY


def journal_boundaries(home: Home, store: Store) -> bool:
    """Returns whether there was anything to journal."""
    spool, memo = home.paths.spool, os.path.join(home.paths.state, "sessions.last")
    if not layout.names_in(spool) and not _died(home, _last(memo), store.now):
        return False
    with files.locked(home.paths):
        last = _last(memo)
        left = [os.path.join(spool, name) for name in layout.names_in(spool)]
        for boundary in map(load, left):
            if isinstance(boundary, tuple):  # a power cut may have emptied the file
                _journal(home, store, last, boundary)
        for boundary in _died(home, last, store.now):
            _journal(home, store, last, boundary)
        oldest = store.now - _REMEMBERED
        recent = {key: each for key, each in last.items() if each[0] == "start" or each[5] > oldest}
        replace_file(memo, read_if_there(memo), encoded(recent), private=True)
        for path in left:
            os.remove(path)
    return True


def _last(memo: str) -> dict[str, Boundary]:
    """Each session's last boundary."""
    last = load(memo)
    return last if isinstance(last, dict) else {}


def _journal(home: Home, store: Store, last: dict[str, Boundary], boundary: Boundary) -> None:
    phase, agent, session_id, folder, _, at = boundary
    session = entries.id_from(agent, session_id or folder)
    before = last.get(session)
    if before:
        # A session that has moved to another folder still ends in the project where it began.
        folder, at = before[3] if before[0] != "done" else folder, max(at, before[5] + 1)
    last[session] = (phase, agent, session_id, folder, boundary[4], at)
    if not before or before[0] != phase:
        here = Here(home, store, folder, agent)
        collection = here.own_collection(JOURNAL)
        status, text = ("unfinished", "The session stopped without ending.") if phase == "fail" else ("", "")
        entry = here.entry(collection, text, phase=phase, session=session, status=status)
        journal.write(here, collection, replace(entry, at=at))


def _died(home: Home, last: dict[str, Boundary], now: int) -> list[Boundary]:
    """An end for each session whose process is gone. It has the start's time, so a late end wins."""
    return [
        (_silent_end(home, agent), agent, session_id, folder, 0, at)
        for phase, agent, session_id, folder, pid, at in last.values()
        if phase == "start" and not _is_running(pid, now - at)
    ]


def _silent_end(home: Home, agent: str) -> str:
    """A failure only where the agent would have told of a proper end."""
    known = home.agents.known.get(agent)
    return "done" if known and not known.hooks.tells_each_end else "fail"


def _is_running(pid: int, age: int) -> bool:
    if pid <= 0 or os.name == "nt":  # on Windows, signal 0 would interrupt the process
        return age < _DAY
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return age < _REMEMBERED  # by then the id may be another process's


def save_summary(here: Here, session_id: str, at: int, text: str) -> None:
    """Put a summary in the daily log, in place of any earlier one of that session. It starts no sync."""
    collection = here.own_collection(SESSION)
    entry = replace(here.entry(collection, text), id=entries.id_from(here.agent, session_id), at=at)
    mark, section = f"id={entry.id}".encode(), entries.render(entry)
    with files.locked(here.paths):
        earlier = [path for path in collection.files() if mark in (read_if_there(path) or b"")]
        if not any(_says(path, entry.id) == entry.text for path in earlier):
            for path in earlier:
                files.remove(here.paths, collection, path, {entry.id}, back_up=False)
            day = time.strftime("%Y-%m-%d", time.localtime(at // 1000))
            here.append(collection, day, [section])


def _says(path: str, entry_id: str) -> str | None:
    text = files.read(path)
    found = (each for each in entries.sections(text, os.path.basename(path)) if each.id == entry_id)
    return next((entries.parse(entry_id, text[each.start : each.end]).text for each in found), None)
