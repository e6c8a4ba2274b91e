"""Getting rows into and out of the database through the worker. Only the database says what happened."""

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
class Parcel:
    row: Row
    name: str = ""  # of its item
    arrived: Row | None = None
    sent: bool = False  # it was not there before
    problem: str = ""

    @property
    def size(self) -> int:
        return (
            len(orjson.dumps(self.row.columns()))
            + 2 * len(orjson.dumps([self.row.details, self.row.session]))
            + 500
        )


def batches(parcels: Iterable[Parcel]) -> Iterator[list[Parcel]]:
    batch: list[Parcel] = []
    size = 0
    for parcel in parcels:
        more = parcel.size
        if batch and (
            size + more > BATCH_BYTES or len(batch) == _BATCH_ROWS or batch[0].row.kind != parcel.row.kind
        ):
            yield batch
            batch, size = [], 0
        batch.append(parcel)
        size += more
    if batch:
        yield batch


class Courier:
    def __init__(self, database: Database, worker: Worker, deadline: float = inf) -> None:
        self._database = database
        self._worker = worker
        self._deadline = deadline

    def _keep_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise WorkerError("claude-mem's worker has more to do than one sync waits for")

    def deliver(self, batch: list[Parcel]) -> None:
        """Afterwards each of these parcels, all of one kind, has arrived or has a problem."""
        # The worker would store a row without a title a second time.
        left = self._confirm(batch)
        skipped = self._send(left, apart=False)
        # It skips a session's second summary, and an observation with another's title and time.
        for parcel in self._send(skipped, apart=True):
            parcel.problem = "the worker did not store it"

    def _send(self, parcels: list[Parcel], *, apart: bool) -> list[Parcel]:
        """Returns those that the worker passed over without a word."""
        if not parcels:
            return []
        self._keep_time()
        top = self._database.top(parcels[0].row.kind)
        problem = self._post([parcel.row for parcel in parcels], apart)
        left = self._confirm(parcels, top)
        if not (problem and left):
            return left
        if len(parcels) == 1:
            left[0].problem = problem
            return []
        # It stops at the first bad row and keeps those before it, so that is most likely the first left.
        middle = (len(left) + 1) // 2
        parts = (left[:1], left[1:middle], left[middle:])
        return [parcel for part in parts for parcel in self._send(part, apart=apart)]

    def _confirm(self, parcels: list[Parcel], top: float = inf) -> list[Parcel]:
        """Find the parcels' rows, and return those that have none. Rows above `top` are just sent."""
        rows = self._database.rows_at(parcels[0].row.kind, {parcel.row.epoch for parcel in parcels})
        by_name = {row.name: row for row in rows}
        by_moment: dict[int, list[Row]] = {}
        for row in rows:
            by_moment.setdefault(row.epoch, []).append(row)
        for parcel in parcels:
            alike = (row for row in by_moment.get(parcel.row.epoch, ()) if row.is_same(parcel.row))
            parcel.arrived = by_name.get(parcel.row.name) or next(alike, None)
        claimed = {parcel.arrived.id for parcel in parcels if parcel.arrived}
        for parcel in parcels:
            # A row that the worker has tidied up is still the one that was sent, and no new one.
            for row in () if parcel.arrived else by_moment.get(parcel.row.epoch, ()):
                if row.id > top and row.id not in claimed and row.session == parcel.row.session:
                    parcel.arrived = row
                    claimed.add(row.id)
                    break
            parcel.sent = bool(parcel.arrived and parcel.arrived.id > top)
        return [parcel for parcel in parcels if not parcel.arrived]

    def _post(self, rows: list[Row], apart: bool) -> str:
        """What the worker had against these rows, if anything."""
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
        self._keep_time()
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
