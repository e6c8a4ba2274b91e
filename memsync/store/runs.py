"""The latest syncs and commands that changed files, for `undo`. They name versions, and hold no text."""

from typing import NamedTuple

from memsync.model.keys import Key
from memsync.reports import CHANGED, IN, MIRROR, Change, Report, Version
from memsync.store.store import Store

KEPT_RUNS = 50
UNDO, UNINSTALL = "undo", "uninstall"  # the commands that are not remembered
_NAMES = "SELECT name FROM meta WHERE name > 'run ' AND name < 'run!'"
_ORDER = "runs"  # their times in the order in which they were made, since a clock can be set back
_NOT_UNDONE = ("journal", "session", "claude-mem")  # they tell what has happened


class Run(NamedTuple):
    at: int
    command: str  # "" for a sync in the background
    changes: list[Change]
    made: list[str]  # the ids of the records that it made


def is_write(change: Change) -> bool:
    """Entries count although they are read from their files, since commands write those."""
    return change.direction in (IN, MIRROR) or change.key.kind == "entry"


def has_won(change: Change) -> bool:
    """Whether a file that was seen for the first time has taken its item's place."""
    is_first = change.action == CHANGED and change.versions and not change.versions[0]
    return bool(is_first and not is_write(change) and change.key.travels)


def run_of(store: Store, command: str, report: Report) -> Run | None:
    changes = [each for each in report.changes if each.key.kind not in _NOT_UNDONE]
    if any(is_write(each) or (report.settled and has_won(each)) for each in changes):
        return Run(store.now, command, changes, sorted(store.made))
    return None


def remember(store: Store, command: str, report: Report) -> None:
    if command not in (UNDO, UNINSTALL) and (run := run_of(store, command, report)):
        store.state.set(_name(run.at), [command, list(map(_dumped, run.changes)), run.made])
        store.state.set(_ORDER, [*store.state.get(_ORDER, []), run.at][-KEPT_RUNS:])
        forget_all(store, but=KEPT_RUNS)


def times(store: Store) -> list[int]:
    """Newest first."""
    order = {at: number for number, at in enumerate(store.state.get(_ORDER, []))}
    found = (int(name.split()[1]) for (name,) in store.state.db.execute(_NAMES))
    return sorted(found, key=lambda at: (order.get(at, -1), at), reverse=True)


def load(store: Store, at: int) -> Run:
    command, rows, made = store.state.get(_name(at))
    changes = [
        Change(direction, action, Key.parse(key), device, provider, path, tuple(agents), None, _pair(*pair))
        for direction, action, key, device, provider, path, agents, *pair in rows
    ]
    return Run(at, command, changes, made)


def forget(store: Store, at: int) -> None:
    store.state.unset(_name(at))


def forget_all(store: Store, but: int = 0) -> None:
    for at in times(store)[but:]:
        forget(store, at)


def _name(at: int) -> str:
    return f"run {at:015}"


def _dumped(change: Change) -> list[object]:
    pair = (each and (str(each[0]), *each[1]) for each in change.versions or (None, None))
    return [*change[:2], str(change.key), *change[3:7], *pair]


def _pair(*pair: list[str] | None) -> tuple[Version | None, Version | None] | None:
    before, after = ((Key.parse(each[0]), tuple(each[1:])) if each else None for each in pair)
    return (before, after) if before or after else None
