"""The work journal: what is being done where, and what went wrong."""

import re
import sqlite3
import time

from memsync.errors import UsageError
from memsync.fast.index import BOUNDARY, JOURNAL
from memsync.memory import entries, files
from memsync.memory.documents import Found, row_limit, select
from memsync.memory.entries import Entry
from memsync.memory.here import Here
from memsync.memory.layout import Collection
from memsync.memory.search import Filter

PHASES = ("start", "step", "fail", "done")
_NAME_LENGTH = 100
_SESSION_DAYS = 7


def append(here: Here, task: str, phase: str, text: str, status: str = "") -> Entry:
    if phase not in PHASES:
        raise UsageError(f"a phase is one of {', '.join(PHASES)}, not `{phase}`")
    task, status = task.strip(), status.strip()
    if not task or not all(len(each) <= _NAME_LENGTH and each.isprintable() for each in (task, status)):
        raise UsageError(f"a task's name and its status are each one line of 1 to {_NAME_LENGTH} characters")
    if entries.private_spans(f"{task} {status}"):
        raise UsageError("a task's name and its status cannot be private; put that span in the text")
    here.check_names(task, status)
    collection = here.own_collection(JOURNAL)
    entry = here.entry(collection, text, phase=phase, task=task, status=status)
    with files.locked(here.paths):
        entry.at = max(entry.at, _last_time(collection, entry) + 1)
        write(here, collection, entry)
    return entry


def write(here: Here, collection: Collection, entry: Entry) -> None:
    here.append(collection, _month(entry.at), [entries.render(entry)])


def _month(at: int) -> str:
    return time.strftime("%Y-%m", time.gmtime(at // 1000))


def _last_time(collection: Collection, entry: Entry) -> int:
    """When this task's last event was. A new one must sort after it, even if that clock was ahead."""
    task = re.escape(entries.word(entry.labels["task"]))
    text = "".join(map(files.read, files.parts(collection, _month(entry.at))[-2:]))
    return max(map(entries.parse_time, re.findall(rf"\n## (\S+) \[.* task={task}\]", text)), default=0)


def status(db: sqlite3.Connection, now: int) -> dict[str, list[Found]]:
    """The last event of every task and recent session that is not done, newest first."""
    found = select(db, "WHERE id IN (SELECT doc FROM open) ORDER BY id DESC", {})
    tasks = [each for each in found if each.doc.kind == JOURNAL]
    since = now - _SESSION_DAYS * 86_400_000
    sessions = [each for each in found if each.doc.kind == BOUNDARY and each.at > since]
    return {
        "failures": [each for each in tasks if each.doc.type == "fail"],
        "in_progress": [each for each in tasks if each.doc.type != "fail"],
        "running_sessions": [each for each in sessions if each.doc.type != "fail"],
        "unfinished_sessions": [each for each in sessions if each.doc.type == "fail"],
    }


def events(db: sqlite3.Connection, wanted: Filter, limit: int, kinds: tuple[str, ...]) -> list[Found]:
    """The last `limit` documents of these kinds, oldest first. 0 is all."""
    listed = ", ".join(f"'{kind}'" for kind in kinds)
    rest = f"WHERE kind IN ({listed}) AND {wanted.condition()} ORDER BY id DESC LIMIT :limit"
    return select(db, rest, {**wanted.values(), "limit": row_limit(limit)})[::-1]
