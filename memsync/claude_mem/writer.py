"""Adding and removing rows through the worker. Its replies can mislead, so the database is checked."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any

import orjson

from memsync.claude_mem.database import Database
from memsync.claude_mem.rows import OWN_SESSION, PROMPT, SESSION, TABLES, WORK, Row, strings
from memsync.claude_mem.worker import Worker, WorkerError

# The worker takes 5 MiB, and a row's session adds to its size.
BATCH_BYTES = 4 << 20
_BATCH_ROWS = 5000


@dataclass
class Insert:
    row: Row
    name: str = ""  # of its item
    arrived: Row | None = None
    sent: bool = False  # the worker added it, rather than having it already
    problem: str = ""

    @property
    def size(self) -> int:
        session = orjson.dumps([self.row.details, self.row.session])
        return len(orjson.dumps(self.row.columns())) + 2 * len(session) + 500


def batches(inserts: Iterable[Insert]) -> Iterator[list[Insert]]:
    batch: list[Insert] = []
    size = 0
    for insert in inserts:
        more = insert.size
        is_full = size + more > BATCH_BYTES or len(batch) == _BATCH_ROWS
        if batch and (is_full or batch[0].row.kind != insert.row.kind):
            yield batch
            batch, size = [], 0
        batch.append(insert)
        size += more
    if batch:
        yield batch


class RowWriter:
    def __init__(self, database: Database, worker: Worker, deadline: float = inf) -> None:
        self._database = database
        self._worker = worker
        self._deadline = deadline

    def _check_deadline(self) -> None:
        if time.monotonic() > self._deadline:
            raise WorkerError("claude-mem's worker has more to do than one sync waits for")

    def add(self, batch: list[Insert]) -> None:
        """Afterwards each of these inserts, all of one kind, has arrived or has a problem."""
        # The worker would store a row without a title a second time.
        left = self._confirm(batch)
        skipped = self._send(left, apart=False)
        # It skips a session's second summary, and an observation with another's title and time.
        for insert in self._send(skipped, apart=True):
            insert.problem = "the worker did not store it"

    def _send(self, inserts: list[Insert], *, apart: bool) -> list[Insert]:
        """Returns those that the worker skipped without an error."""
        if not inserts:
            return []
        self._check_deadline()
        top = self._database.top(inserts[0].row.kind)
        problem = self._post([insert.row for insert in inserts], apart)
        left = self._confirm(inserts, top)
        if not (problem and left):
            return left
        if len(inserts) == 1:
            left[0].problem = problem
            return []
        # The worker keeps the rows before a bad one, so the first that is left is tried alone.
        middle = (len(left) + 1) // 2
        parts = (left[:1], left[1:middle], left[middle:])
        return [insert for part in parts for insert in self._send(part, apart=apart)]

    def _confirm(self, inserts: list[Insert], top: float = inf) -> list[Insert]:
        """Find the inserts' rows, and return those that have none. An id above `top` is a new row."""
        rows = self._database.rows_at(inserts[0].row.kind, {insert.row.epoch for insert in inserts})
        by_name = {row.name: row for row in rows}
        by_moment: dict[int, list[Row]] = {}
        for row in rows:
            by_moment.setdefault(row.epoch, []).append(row)
        for insert in inserts:
            alike = (row for row in by_moment.get(insert.row.epoch, ()) if row.is_same(insert.row))
            insert.arrived = by_name.get(insert.row.name) or next(alike, None)
        claimed = {insert.arrived.id for insert in inserts if insert.arrived}
        for insert in inserts:
            # A row that the worker has tidied up is still the one that was sent, and no new one.
            for row in () if insert.arrived else by_moment.get(insert.row.epoch, ()):
                if row.id > top and row.id not in claimed and row.session == insert.row.session:
                    insert.arrived = row
                    claimed.add(row.id)
                    break
            insert.sent = bool(insert.arrived and insert.arrived.id > top)
        return [insert for insert in inserts if not insert.arrived]

    def _post(self, rows: list[Row], apart: bool) -> str:
        """Returns the worker's error, if any."""
        kind = rows[0].kind
        if kind == WORK:
            self._database.add_work([_work_entry(row, apart) for row in rows])
            return ""
        sessions: dict[tuple[str, str], dict[str, Any]] = {}
        taken: set[str] = set()
        sent = []
        for row in rows:
            key = str(row.details.get("platform_source", "claude")), row.session
            # A session that is here without an id of the worker's can take no rows.
            if apart or (key not in sessions and (key[0], None) in self._database.memory_ids(row.session)):
                key = key[0], row.session + OWN_SESSION + row.name[-12:]
            if key not in sessions:
                sessions[key] = self._session(row, *key, taken)
                taken.add(sessions[key]["memory_session_id"])
            ids = ("content_session_id", "platform_source") if kind == PROMPT else ("memory_session_id",)
            sent.append(row.columns() | {name: sessions[key][name] for name in ids})
        body = {"sessions": list(sessions.values()), TABLES[kind].plural: sent}
        reply = self._worker.send("POST", "/api/import", body)
        if reply.status in (404, 429, 502, 503):
            raise WorkerError(f"claude-mem takes no rows now: {reply.problem}")
        if reply.status != 200:
            return reply.problem
        return "; ".join(strings(reply.body.get("rejected")))[:200]

    def _session(self, row: Row, platform: str, session: str, taken: set[str]) -> dict[str, Any]:
        """The row's session as it is here: the worker gives sessions new ids of its own at any time."""
        memory_id = dict(self._database.memory_ids(session)).get(platform)
        if not memory_id:
            memory_id = str(row.details.get("memory_session_id") or session)
            if OWN_SESSION in session or memory_id in taken or self._database.is_taken(memory_id):
                memory_id += OWN_SESSION + row.name[-12:]
        started = {"started_at": row.details.get("created_at"), "started_at_epoch": row.epoch}
        known = {name: row.details[name] for name in SESSION if name in row.details}
        ids = {"content_session_id": session, "memory_session_id": memory_id, "platform_source": platform}
        # An active session would be one that this device's worker tries to carry on.
        return started | known | ids | {"project": row.project, "status": "completed", "user_prompt": ""}

    def remove(self, row: Row) -> str:
        """Delete a row of this database. Returns what stood in the way, if anything."""
        self._check_deadline()
        if row.kind == WORK:
            self._database.remove_work(row.id)
            return ""
        reply = self._worker.send("DELETE", f"/api/{row.kind}/{row.id}")
        return f"it is still there; {reply.problem}" if self._database.has(row.kind, row.id) else ""


def _work_entry(row: Row, apart: bool) -> dict[str, Any]:
    entry = row.columns() | {"synced_at": time.time_ns() // 1_000_000, "sync_rev": "1"}
    if apart:  # after a reset, its device gave the same id out again
        entry["origin_local_id"] = f"{entry.get('origin_local_id')}-{row.name[-12:]}"
    return entry
