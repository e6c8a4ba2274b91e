"""Records that wait for trust or approval, kept apart so that they are neither used nor published."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from memsync.model.records import Record
from memsync.store.histories import stored
from memsync.store.state import State


class HeldRecord(NamedTuple):
    holder: str
    id: str
    key: str
    segment: str
    digest: str  # of the line
    rejected: bool
    line: bytes

    @property
    def record(self) -> Record:
        return stored(self.line)


def digest_of(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()[:32]


class Held:
    def __init__(self, state: State) -> None:
        self._db = state.db

    def put(self, record: Record, line: bytes, holder: str, segment: str, *, rejected: bool = False) -> None:
        self._db.execute(
            "INSERT INTO held VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE"
            " SET key = ?3, segment = ?4, digest = ?5, line = ?7,"
            " rejected = ?6 OR (rejected AND digest = ?5)",
            (holder, record.id, record.key, segment, digest_of(line), rejected, line),
        )

    def waiting(self) -> list[tuple[str, str, str]]:
        """The holder, key and digest of each record that nobody has turned down."""
        return self._db.execute("SELECT holder, key, digest FROM held WHERE NOT rejected").fetchall()

    def holders(self) -> list[str]:
        return [holder for (holder,) in self._db.execute("SELECT DISTINCT holder FROM held")]

    def of(self, holder: str, key: str | None = None) -> list[HeldRecord]:
        query = "SELECT * FROM held WHERE holder = ?1 AND (?2 IS NULL OR key = ?2) ORDER BY rowid"
        return [HeldRecord(*row) for row in self._db.execute(query, (holder, key))]

    def has_any(self, holder: str, ids: Iterable[str]) -> bool:
        query = "SELECT 1 FROM held WHERE holder = ? AND id = ?"
        return any(self._db.execute(query, (holder, each)).fetchone() for each in ids)

    def reject(self, holder: str, ids: Iterable[str]) -> None:
        query = "UPDATE held SET rejected = 1 WHERE holder = ? AND id = ?"
        self._db.executemany(query, ((holder, each) for each in ids))

    def drop(self, record_id: str, holder: str | None = None) -> None:
        query = "DELETE FROM held WHERE id = ?1 AND (?2 IS NULL OR holder = ?2)"
        self._db.execute(query, (record_id, holder))

    def drop_folder(self, holder: str) -> None:
        self._db.execute("DELETE FROM held WHERE holder = ?", (holder,))
