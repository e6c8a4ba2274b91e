"""Every record that this device knows, and what each item is now."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import orjson

from memsync.errors import UnwritableError
from memsync.model.content import DATA, Content, blob_of
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.store import histories
from memsync.store.held import Held
from memsync.store.items import Item, Items
from memsync.store.notices import Notices
from memsync.store.state import State

DORMANT = "-"  # the holder of a deleted item's unpublished records, until something happens to the item
_SENT = "?"  # the segment of a record in a push that may have landed
_CACHED_HISTORIES = 256
_LATEST = 3
BODIES_CHANGED = "bodies changed"  # in the state
SINCE = "sheds since"  # likewise: the time from which this device's records are not the first release's


def to_line(record: Record, *, with_body: bool = True) -> bytes:
    members = record.to_json()
    if not with_body and record.blob:
        members["fields"][DATA] = {histories.GONE: record.blob}
    return orjson.dumps(members, option=orjson.OPT_SORT_KEYS)


class Records:
    def __init__(self, state: State) -> None:
        self._state = state
        self._db = state.db
        self._histories: dict[Key, History] = {}
        self._firsts: dict[str, tuple[str, bool]] = {}  # first versions received, and whether tombstones
        self.items = Items(state)
        self.held = Held(state)
        self.notices = Notices(state)
        self.collection = self.items.collection
        self.scopes = self.items.scopes
        self.touched: set[Key] = set()  # items whose heads moved in this sync
        self.made: set[str] = set()  # the ids of the records that this sync has made

    def is_live(self, key: Key) -> bool:
        return not self.items[key].deleted

    def content(self, key: Key, base: Sequence[str] | None = None) -> Content:
        """An item as it is now or last was, or as these of its records leave it."""
        return self.history(key).view(base).content

    def changed_at(self, key: Key) -> int:
        history = self.history(key)
        return max(history.records[head].at for head in history.heads)

    def fields(self, key: Key) -> dict[str, Any]:
        """The fields of an item as it is now; none if it is deleted or unknown."""
        return self.content(key).fields if self.is_live(key) else {}

    def history(self, key: Key) -> History:
        if key not in self._histories:
            if len(self._histories) >= _CACHED_HISTORIES:
                del self._histories[next(iter(self._histories))]
            with histories.damage():
                self._histories[key] = histories.load(self._db, str(key))
        return self._histories[key]

    def add(self, record: Record) -> None:
        """Keep a record that this device made."""
        key = Key.parse(record.key)
        history = self.history(key)
        if record.blob and not self._state.get(SINCE):
            query = "SELECT coalesce(max(at), 0) + 1 FROM records WHERE instr(line, ?) AND instr(line, ?)"
            (since,) = self._db.execute(query, (record.origin.device.encode(), b'"blob"')).fetchone()
            self._state.set(SINCE, since)
        self._db.execute(
            "INSERT OR IGNORE INTO records (id, key, at, holder, line) VALUES (?, ?, ?, ?, ?)",
            (record.id, record.key, record.at, None if key.travels else "", to_line(record)),
        )
        history.add(record)
        self.made.add(record.id)
        if record.parents or history.heads != (record.id,):
            self._summarise(key, history)
        else:
            self._summarise_first(key, record.id, record.deleted)

    def receive(self, record: Record, line: bytes, holder: str | None, segment: str) -> bool:
        """Keep a record from a device folder, and say whether it is new. `refresh` must follow."""
        self._histories.clear()  # a cached history lacks this record, and must not become a checkpoint
        added = self._db.execute(
            "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?)",
            (record.id, record.key, record.at, holder, segment, line),
        )
        if not record.parents:
            self._firsts[record.key] = record.id, record.deleted
        return bool(added.rowcount)

    def has(self, record_id: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM records WHERE id = ?", (record_id,)).fetchone())

    def holder(self, record_id: str) -> str | None:
        row = self._db.execute("SELECT holder FROM records WHERE id = ?", (record_id,)).fetchone()
        return None if row[0] is None else str(row[0])

    def holders_of(self, key: Key) -> dict[str, str | None]:
        return dict(self._db.execute("SELECT id, holder FROM records WHERE key = ?", (str(key),)))

    def of_kind(self, kind: str) -> list[tuple[Record, str | None, str]]:
        """Each record of a kind, with its holder and segment."""
        query = "SELECT line, holder, segment FROM records WHERE key = ? ORDER BY rowid"
        rows = (row for key in self.items if key.kind == kind for row in self._db.execute(query, (str(key),)))
        return [(histories.stored(line), holder, segment) for line, holder, segment in rows]

    def remove(self, record: Record) -> None:
        """`refresh` must follow."""
        self._db.execute("DELETE FROM records WHERE id = ?", (record.id,))

    def everything(self) -> Iterator[Record]:
        """Every record, one at a time. The caller may replace and drop them meanwhile."""
        query, last = "SELECT rowid, line FROM records WHERE rowid > ? ORDER BY rowid LIMIT 100", 0
        while rows := self._db.execute(query, (last,)).fetchall():
            last = rows[-1][0]
            yield from (histories.stored(line) for _, line in rows)

    def drop(self, key: Key) -> None:
        self._db.execute("DELETE FROM records WHERE key = ?", (str(key),))
        self.refresh(key)

    def refresh(self, key: Key) -> None:
        self._histories.pop(key, None)
        first = self._firsts.pop(str(key), None)
        query = "SELECT id FROM records WHERE key = ? LIMIT 2"
        if first and self._db.execute(query, (str(key),)).fetchall() == [first[:1]]:
            self._summarise_first(key, *first)
        else:
            self._summarise(key, self.history(key))

    def _summarise_first(self, key: Key, record_id: str, deleted: bool) -> None:
        """Most items have just one record, which needs no view to tell that it has no conflict."""
        self.items.put(key, Item((record_id,), deleted, False))
        self.touched.add(key)

    def _summarise(self, key: Key, history: History) -> None:
        view = history.view()
        deleted = view.deleted or not history.heads
        if not deleted and self.items[key].deleted:
            self.wake(str(key))
        self.items.put(key, Item(history.heads, deleted, bool(view.conflicts) and not deleted))
        self.touched.add(key)
        if blob_of(view.content.fields):
            self._state.set(BODIES_CHANGED, True)
        histories.keep_short(self._db, str(key), history)

    def replace(self, record: Record) -> None:
        """Swap a stored record for a rewritten one with the same id."""
        self._db.execute("UPDATE records SET line = ? WHERE id = ?", (to_line(record), record.id))
        self.refresh(Key.parse(record.key))

    def unpublished_of(self, key: Key) -> dict[str, bool]:
        """An item's unpublished records, oldest first, and whether each has ever been sent anywhere."""
        query = "SELECT id, segment FROM records INDEXED BY records_by_key WHERE key = ? AND holder IS NULL"
        return {
            each: bool(segment) for each, segment in self._db.execute(query + " ORDER BY rowid", (str(key),))
        }

    def unshared(self, key: Key) -> set[str]:
        """An item's records that no other device can have."""
        return {each for each, was_sent in self.unpublished_of(key).items() if not was_sent}

    def is_published(self, key: Key) -> bool:
        query = "SELECT 1 FROM records WHERE key = ? AND holder NOT IN ('', ?)"
        return bool(self._db.execute(query, (str(key), DORMANT)).fetchone())

    def mark_sent(self, ids: Iterable[str]) -> None:
        query = "UPDATE records SET segment = ? WHERE id = ? AND segment = ''"
        self._db.executemany(query, ((_SENT, record_id) for record_id in ids))

    def make_dormant(self, ids: Iterable[str]) -> None:
        self._db.executemany("UPDATE records SET holder = ? WHERE id = ?", ((DORMANT, each) for each in ids))

    def wake(self, key: str) -> None:
        query = "UPDATE records INDEXED BY records_by_key SET holder = NULL WHERE key = ? AND holder = ?"
        self._db.execute(query, (key, DORMANT))

    def unpublished(self) -> dict[Key, list[str]]:
        """The ids of the records that no folder carries, by item, oldest first."""
        found: dict[str, list[str]] = {}
        for record_id, key in self._db.execute(
            "SELECT id, key FROM records WHERE holder IS NULL ORDER BY rowid"
        ):
            found.setdefault(key, []).append(record_id)
        return {Key.parse(key): ids for key, ids in found.items()}

    def record(self, record_id: str) -> Record:
        (line,) = self._db.execute("SELECT line FROM records WHERE id = ?", (record_id,)).fetchone()
        return histories.stored(line)

    def starting_with(self, start: str) -> list[Record]:
        query = "SELECT line FROM records WHERE id >= ?1 AND id < ?1 || 'z' LIMIT 9"
        return [histories.stored(line) for (line,) in self._db.execute(query, (start,))]

    def newest_first(self, keys: Collection[Key] | None) -> Iterator[Record]:
        for record_id, key in self._db.execute("SELECT id, key FROM records ORDER BY at DESC, rowid DESC"):
            if keys is None or Key.parse(key) in keys:
                yield self.record(record_id)

    def latest_from(self, holder: str) -> list[str]:
        """The labels of the items that changed last in a folder."""
        query = "SELECT key FROM records WHERE holder = ? ORDER BY at DESC LIMIT 200"
        keys = (Key.parse(key) for (key,) in self._db.execute(query, (holder,)))
        return list(dict.fromkeys(key.whole.label for key in keys))[:_LATEST]

    def mark_published(self, ids: Iterable[str], holder: str, segment: str) -> None:
        query = "UPDATE records SET holder = ?, segment = ? WHERE id = ?"
        self._db.executemany(query, ((holder, segment, record_id) for record_id in ids))

    def mark_unpublished(self, holder: str, segments: Collection[str] | None = None) -> None:
        """The remote has lost this folder, or these segments of it, so this device carries what was there."""
        for table in ("records", "notices"):
            query = f"UPDATE {table} SET holder = NULL WHERE holder = ?"
            if segments is None:
                self._db.execute(query, (holder,))
            else:
                self._db.executemany(query + " AND segment = ?", ((holder, each) for each in segments))

    def publish_again(self, record_id: str) -> None:
        self._db.execute("UPDATE records SET holder = NULL WHERE id = ?", (record_id,))

    def held_records(self) -> Iterator[Record]:
        return (row.record for holder in self.held.holders() for row in self.held.of(holder))

    def put_blob(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        self._db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, data))
        return digest

    def has_blob(self, digest: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone())

    def keys_with_blobs(self) -> list[Key]:
        query = "SELECT DISTINCT key FROM records WHERE instr(line, ?) OR instr(line, ?)"
        return [Key.parse(key) for (key,) in self._db.execute(query, (b'"blob"', b'"gone"'))]

    def blob_sizes(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT digest, length(data) FROM blobs"))

    def keep_blobs(self, digests: Collection[str]) -> None:
        self.drop_blobs([each for each in self.blob_sizes() if each not in digests])

    def drop_blobs(self, digests: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM blobs WHERE digest = ?", ((each,) for each in digests))

    def blob_head(self, digest: str, size: int) -> bytes | None:
        row = self._db.execute("SELECT rowid FROM blobs WHERE digest = ?", (digest,)).fetchone()
        if row is None:
            return None
        with self._db.blobopen("blobs", "data", row[0], readonly=True) as blob:
            return blob.read(size)

    def blob(self, digest: str) -> bytes:
        row = self._db.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
        if row is None:
            raise UnwritableError(
                "its body is not here: it has left the repository, or is too large to fetch"
            )
        return bytes(row[0])
