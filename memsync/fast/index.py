"""The search index: masked text only, and rebuilt whenever it is lost."""

import marshal
import os

# The package around this module imports datetime and more, which takes longer than a whole briefing.
from _sqlite3 import connect as open_database

from memsync.system.environment import Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any

# A document's id is its time in milliseconds, shifted. So "the newest" and "since" are ranges of ids.
TIME_SHIFT = 20
ENTRY, JOURNAL, SESSION = "entry", "journal", "session"
WORKSPACE = "workspace"  # a page of a checkout's workspace memory
PIN, BOUNDARY = "pin", "boundary"  # kinds of document that have no text to find
_VERSION = 7
_TOKENS = "content = '', tokenize = 'porter unicode61 remove_diacritics 2'"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
-- A file's path, or an item's key.
CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT);
CREATE INDEX IF NOT EXISTS files ON sources (name, stamp) WHERE stamp IS NOT NULL;
-- In the journal, topic is the task and type the phase. tree is the checkout of a team's entry or page.
-- Only items and pages have a title and a description, and their topic is their file's name.
CREATE TABLE IF NOT EXISTS docs (
    id INTEGER PRIMARY KEY, source INTEGER, mark INTEGER, kind TEXT, scope TEXT, project TEXT, tree TEXT,
    topic TEXT, type TEXT, entry TEXT, agent TEXT, device TEXT, status TEXT,
    title TEXT, description TEXT, text TEXT
);
CREATE INDEX IF NOT EXISTS by_source ON docs (source, mark);
CREATE INDEX IF NOT EXISTS by_type ON docs (kind, type, project, id, scope, tree);
CREATE INDEX IF NOT EXISTS by_topic ON docs (kind, topic, id, scope, project, tree, type);
CREATE INDEX IF NOT EXISTS by_entry ON docs (entry);
-- text[start:stop] of a document. The ids count on from the document's, and may be reused once it is gone.
-- hash is that of the document's title and the passage's text.
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, doc INTEGER, start INTEGER, stop INTEGER, hash INTEGER
);
CREATE INDEX IF NOT EXISTS by_hash ON passages (hash);
-- The last event of each task and session that is not done.
CREATE TABLE IF NOT EXISTS open (
    project TEXT, kind TEXT, topic TEXT, doc INTEGER, UNIQUE (project, kind, topic)
);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, facets, {_TOKENS});
CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5(text, {_TOKENS});
PRAGMA user_version = {_VERSION};
COMMIT;
"""
# The topics that count in one place: the user's, the agents', and those of this project and checkout.
IN_REACH = "(scope NOT LIKE 'project%' OR (project = :project AND tree IN ('', :tree)))"


def connect(paths: Paths, wait: float) -> "Connection":
    os.makedirs(paths.cache, mode=0o700, exist_ok=True)
    if not os.path.exists(paths.index):  # closing any descriptor would drop SQLite's locks on the file
        os.close(os.open(paths.index, os.O_RDWR | os.O_CREAT, 0o600))
    db = open_database(paths.index, timeout=wait, isolation_level=None)
    try:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(_SCHEMA)
        db.execute("PRAGMA synchronous = OFF")
    except BaseException:
        db.close()
        raise
    if version in (0, _VERSION):
        return db
    db.close()
    discard(paths)
    return connect(paths, wait)


def discard(paths: Paths) -> None:
    """Remove the index, and with it every trace of the text that it held."""
    for suffix in ("", "-wal", "-shm"):
        try:
            os.remove(paths.index + suffix)
        except FileNotFoundError:
            continue


def discard_vectors(paths: Paths) -> None:
    """Where both go, the index goes first. The embedder relies on that."""
    if os.path.exists(paths.vectors):
        os.remove(paths.vectors)


def get(db: "Connection", name: str, default: "Any" = None) -> "Any":
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return marshal.loads(row[0]) if row else default


def put(db: "Connection", name: str, value: "Any") -> None:
    if get(db, name) != value:
        db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, marshal.dumps(value)))


def mark_changed(paths: Paths) -> None:
    """The start hook reads no file of entries, so this is how it learns that the index is behind."""
    os.makedirs(paths.cache, mode=0o700, exist_ok=True)
    with open(os.path.join(paths.cache, "changed"), "wb") as file:
        file.write(os.urandom(8))


def last_change(paths: Paths) -> bytes:
    try:
        with open(os.path.join(paths.cache, "changed"), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""
