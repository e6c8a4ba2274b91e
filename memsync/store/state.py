"""The state database. Losing it loses nothing that is on disk or in the remote."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from typing import Any

import orjson

from memsync.errors import MemsyncError

VERSION = 1
_WIPE = "wipe"
_SCHEMA = f"""
BEGIN;
-- With row ids, or looking up one name would read the whole of each large value on the way to it.
CREATE TABLE meta (name TEXT NOT NULL PRIMARY KEY, value BLOB NOT NULL);
-- holder: the device folder that carries the record; NULL until published, '' if it never travels,
-- '-' while it lies dormant.
-- segment: the start of the git id of the file in that folder that carries it; '' if it has never been sent.
CREATE TABLE records (
    id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, at INTEGER NOT NULL,
    holder TEXT, segment TEXT NOT NULL DEFAULT '', line BLOB NOT NULL
);
CREATE INDEX records_by_key ON records (key);
CREATE INDEX records_by_time ON records (at);
CREATE INDEX records_by_holder ON records (holder, segment);
-- Records that wait for trust or approval. They are in no history, and are never published from here.
CREATE TABLE held (
    holder TEXT NOT NULL, id TEXT NOT NULL, key TEXT NOT NULL, segment TEXT NOT NULL,
    digest TEXT NOT NULL, rejected INTEGER NOT NULL, line BLOB NOT NULL, UNIQUE (holder, id)
);
CREATE INDEX held_by_id ON held (id);
CREATE INDEX waiting ON held (holder, key, digest) WHERE NOT rejected;
-- accepted: its signer is trusted, and it has taken effect here.
CREATE TABLE notices (
    id TEXT NOT NULL UNIQUE, signer TEXT NOT NULL, type TEXT NOT NULL, holder TEXT,
    segment TEXT NOT NULL DEFAULT '', accepted INTEGER NOT NULL DEFAULT 0, line BLOB NOT NULL
);
CREATE TABLE blobs (digest TEXT NOT NULL UNIQUE, data BLOB NOT NULL);
-- seq rises with every change to any item, so a reader can ask what has changed since it last looked.
CREATE TABLE items (
    scope TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, heads TEXT NOT NULL,
    deleted INTEGER NOT NULL, conflicted INTEGER NOT NULL, seq INTEGER NOT NULL,
    PRIMARY KEY (scope, kind, name)
) WITHOUT ROWID;
CREATE INDEX items_by_seq ON items (seq);
CREATE INDEX conflicted ON items (conflicted) WHERE conflicted;
-- The collections that have items.
CREATE TABLE shelves (scope TEXT NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (scope, kind)) WITHOUT ROWID;
CREATE TABLE places (id TEXT PRIMARY KEY, identity TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE slots (
    place TEXT NOT NULL, name TEXT NOT NULL, key TEXT NOT NULL, base TEXT NOT NULL,
    stamp TEXT NOT NULL, digest TEXT NOT NULL, extra BLOB, PRIMARY KEY (place, name)
) WITHOUT ROWID;
CREATE INDEX slots_by_key ON slots (key);
-- Writes that a sync was about to make, kept so that the next sync can tell which of them happened.
CREATE TABLE intents (path TEXT NOT NULL, staged TEXT NOT NULL, slots BLOB);
-- The latest value that this device has seen for each placeholder.
CREATE TABLE secrets (
    key TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (key, name)
) WITHOUT ROWID;
-- The fold of an item's old records, and the ids of those that must still be read beside it.
CREATE TABLE checkpoints (key TEXT NOT NULL UNIQUE, format INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE recent (key TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TRIGGER record_added AFTER INSERT ON records
    BEGIN INSERT INTO recent SELECT key, new.id FROM checkpoints WHERE key = new.key; END;
CREATE TRIGGER record_rewritten AFTER UPDATE OF line ON records
    BEGIN DELETE FROM checkpoints WHERE key = old.key; END;
CREATE TRIGGER record_dropped AFTER DELETE ON records
    BEGIN DELETE FROM checkpoints WHERE key = old.key; END;
CREATE TRIGGER checkpoint_dropped AFTER DELETE ON checkpoints
    BEGIN DELETE FROM recent WHERE key = old.key; END;
PRAGMA user_version = {VERSION};
COMMIT;
"""


class State:
    """All changes are one transaction until `commit`, which does nothing in a dry run."""

    def __init__(self, path: str, *, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self._peeked: dict[str, tuple[bytes, Any]] = {}  # each as it is stored, and parsed
        self._path = path
        if dry_run and not os.path.exists(path):
            path = ""  # a private database that spills to a temporary file
        else:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        self.db = sqlite3.connect(path, timeout=30)
        try:
            self._prepare()
        except BaseException:
            self.db.close()
            raise

    def _prepare(self) -> None:
        self.db.execute("PRAGMA synchronous = NORMAL")
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise MemsyncError("a newer memsync wrote this device's state; upgrade with `memsync update`")
        if version == 0:
            self.db.execute("PRAGMA journal_mode = WAL")
            self.db.executescript(_SCHEMA)

    def get(self, name: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return orjson.loads(row[0]) if row else default

    def peek(self, name: str, default: Any = None) -> Any:
        """Like `get`, for a large value that is asked for often. Callers share it, so none may change it."""
        row = self.db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        if row and self._peeked.get(name, (None,))[0] != row[0]:
            self._peeked[name] = row[0], orjson.loads(row[0])
        return self._peeked[name][1] if row else default

    def set(self, name: str, value: Any) -> None:
        self.db.execute(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2",
            (name, orjson.dumps(value)),
        )

    def unset(self, name: str) -> None:
        self.db.execute("DELETE FROM meta WHERE name = ?", (name,))

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        self.set_savepoint("step")
        try:
            yield
        except BaseException:
            if self.db.in_transaction:  # a full disk has rolled everything back already
                self.db.execute("ROLLBACK TO step")
            raise
        self.db.execute("RELEASE step")

    def set_savepoint(self, name: str = "attempt") -> None:
        if not self.db.in_transaction:
            self.db.execute("BEGIN")
        self.db.execute(f"SAVEPOINT {name}")

    def roll_back(self) -> None:
        self.db.execute("ROLLBACK TO attempt")

    def wipe(self) -> None:
        """From the next commit on, the files hold no trace of any row that has been removed."""
        self.set(_WIPE, True)

    def commit(self) -> None:
        if self.dry_run:
            return
        self.db.commit()
        if self.get(_WIPE):
            self.db.execute("VACUUM")
            (busy, _, _) = self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            with contextlib.suppress(FileNotFoundError):
                os.remove(self._path + ".damaged")
            if not busy:
                self.unset(_WIPE)
                self.db.commit()

    def close(self) -> None:
        self.db.close()


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: str) -> None:
    """Make way for a new database. The next sync is a first scan of every place."""
    os.replace(path, path + ".damaged")
    for suffix in ("-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.remove(path + suffix)
