"""What the index holds of one entry, event, summary or item, and how it is put in and taken out."""

import os
import re
import sqlite3
import unicodedata
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from memsync.fast.index import BOUNDARY, JOURNAL, PIN, TIME_SHIFT, put
from memsync.memory.entries import format_time
from memsync.memory.outline import passages

# Scripts written without spaces between words. Each character is a token, and a query is a phrase of them.
UNSPACED = (
    "[\u0e00-\u0eff\u1100-\u11ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U000323af]"
)
_LAST_TIME = (1 << 63 - TIME_SHIFT) - 2
_BATCH = 5000
_BREAKS = r"[\x00-\x1f\x7f-\x9f\u2028\u2029]"
# The passages of the document ?1: those up to the next document.
OF_DOCUMENT = f"id >= ?1 AND id < coalesce((SELECT min(id) FROM docs WHERE id > ?1), ?1 + {1 << TIME_SHIFT})"


class Doc(NamedTuple):
    kind: str
    scope: str
    project: str
    tree: str = ""
    topic: str = ""
    type: str = ""
    entry: str = ""
    agent: str = ""
    device: str = ""
    status: str = ""
    title: str = ""
    description: str = ""
    text: str = ""


class Found(NamedTuple):
    at: int
    doc: Doc
    source: str  # a file's path, or an item's key

    def as_json(self) -> dict[str, Any]:
        doc = self.doc
        row = {"id": doc.entry, "time": format_time(self.at), "kind": doc.kind}
        if doc.kind in (JOURNAL, BOUNDARY):
            row |= {"task": doc.topic, "phase": doc.type, "status": doc.status}
        else:
            row |= {"topic": doc.topic, "type": doc.type, "scope": doc.scope}
        return row | {"agent": doc.agent, "device": doc.device, "project": doc.project, "text": doc.text}


_COLUMNS = ", ".join(Doc._fields)


def select(db: sqlite3.Connection, rest: str, values: Mapping[str, Any]) -> list[Found]:
    """The documents that `rest`, the query from WHERE on, picks."""
    source = "(SELECT name FROM sources WHERE sources.id = source)"
    rows = db.execute(f"SELECT id, {source}, {_COLUMNS} FROM docs {rest}", values)
    return [Found(doc_id >> TIME_SHIFT, Doc(*fields), name) for doc_id, name, *fields in rows]


def first_id(at: int) -> int:
    return min(max(at, 0), _LAST_TIME) << TIME_SHIFT


def mark_of(*parts: str) -> int:
    return int.from_bytes(blake2b("\0".join(parts).encode(errors="replace"), digest_size=7).digest())


def row_limit(limit: int) -> int:
    """For a query. 0 is all, and so is a number that SQLite cannot hold."""
    return limit if 0 < limit < 1 << 63 else -1


def tokenised(text: str) -> str:
    if "++" in text or "#" in text:  # or C, C++ and C# would be one word
        text = re.sub(r"(?i)\b([cf])#", r"\1sharp ", re.sub(r"(?i)\b([cg])\+\+", r"\1plusplus ", text))
    if text.isascii():
        return text
    return re.sub(UNSPACED, r" \g<0> ", unicodedata.normalize("NFKC", text))


@lru_cache(4096)
def facet(name: str, value: str) -> str:
    """A token that lets the full-text query itself filter, whatever the value holds."""
    data = f"{name}={value}".encode(errors="replace")
    return f"0f{zlib.crc32(data):x}{zlib.adler32(data):x}0"


def _words(doc: Doc) -> tuple[str, str, str]:
    facets = (facet(name, getattr(doc, name)) for name in ("kind", "scope", "project", "topic", "type"))
    return tokenised(f"{doc.topic} {doc.title}"), tokenised(doc.text), " ".join(facets)


def _passage_words(doc_id: int, doc: Doc) -> list[tuple[int, str]]:
    return list(enumerate((tokenised(doc.text[start:stop]) for start, stop in passages(doc.text)), doc_id))


def _tidied(doc: Doc) -> Doc:
    """Labels come from other devices and from cloned files, and must not start a line of their own."""
    if "".join(doc[:-1]).isprintable():
        return doc
    labels = ("scope", "topic", "type", "agent", "device", "status", "project", "title", "description")
    return doc._replace(**{name: re.sub(_BREAKS, " ", getattr(doc, name)) for name in labels})


class Writer:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._unindexed: list[tuple[int, Doc]] = []
        self._tasks: set[tuple[str, str, str]] = set()
        self.dropped: set[int] = set()  # the hashes of the passages that were removed

    def update(
        self,
        name: str,
        stamp: str | None,
        marks: Collection[int],
        make: Callable[[list[int]], Iterable[tuple[int, int, Doc]]],
    ) -> None:
        """Make a source hold the documents with these marks. `make` gives the new ones, with their times."""
        db = self._db
        query = "INSERT INTO sources VALUES (NULL, ?1, ?2) ON CONFLICT DO UPDATE SET stamp = ?2"
        db.execute(query, (name, stamp))
        (source,) = db.execute("SELECT id FROM sources WHERE name = ?", (name,)).fetchone()
        held = dict(db.execute("SELECT mark, id FROM docs WHERE source = ?", (source,)))
        for doc_id in sorted(doc_id for mark, doc_id in held.items() if mark not in marks):
            self._remove(doc_id)
        for mark, at, doc in make([mark for mark in marks if mark not in held]):
            self._add(source, mark, at, _tidied(doc))
        if len(self._unindexed) > _BATCH:
            self.flush()

    def drop(self, name: str) -> None:
        if self._db.execute("SELECT 1 FROM sources WHERE name = ?", (name,)).fetchone():
            self.update(name, None, (), lambda marks: ())
            self._db.execute("DELETE FROM sources WHERE name = ?", (name,))

    def _add(self, source: int, mark: int, at: int, doc: Doc) -> None:
        first = first_id(at)
        query = "SELECT coalesce(max(id) + 1, ?1) FROM passages WHERE id >= ?1 AND id < ?2"
        (doc_id,) = self._db.execute(query, (first, first + (1 << TIME_SHIFT))).fetchone()
        rows = [
            (its_id, doc_id, start, stop, mark_of(doc.title, doc.text[start:stop]))
            for its_id, (start, stop) in enumerate(passages(doc.text), doc_id)
        ]
        self._db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", rows)
        self._db.execute(f"INSERT INTO docs VALUES (?, ?, ?{', ?' * len(doc)})", (doc_id, source, mark, *doc))
        self._touch(doc)
        if doc.kind not in (PIN, BOUNDARY):
            self._unindexed.append((doc_id, doc))

    def _remove(self, doc_id: int) -> None:
        (found,) = select(self._db, "WHERE id = :id", {"id": doc_id})
        self._db.execute("DELETE FROM docs WHERE id = ?", (doc_id,))
        delete = f"DELETE FROM passages WHERE {OF_DOCUMENT} RETURNING hash"
        self.dropped.update(each for (each,) in self._db.execute(delete, (doc_id,)))
        self._touch(found.doc)
        if found.doc.kind not in (PIN, BOUNDARY):
            command = "INSERT INTO words (words, rowid, title, body, facets) VALUES ('delete', ?, ?, ?, ?)"
            self._db.execute(command, (doc_id, *_words(found.doc)))
            command = "INSERT INTO passage_words (passage_words, rowid, text) VALUES ('delete', ?, ?)"
            self._db.executemany(command, _passage_words(doc_id, found.doc))

    def _touch(self, doc: Doc) -> None:
        if doc.kind in (JOURNAL, BOUNDARY):
            self._tasks.add((doc.project, doc.kind, doc.topic))

    def flush(self) -> None:
        db = self._db
        if self._unindexed:
            put(db, "addition", os.urandom(8))  # how the embedder knows that it has work
        # FTS5 starts a new segment whenever an id is lower than the one before.
        self._unindexed.sort()
        rows = ((doc_id, *_words(doc)) for doc_id, doc in self._unindexed)
        db.executemany("INSERT INTO words (rowid, title, body, facets) VALUES (?, ?, ?, ?)", rows)
        texts = (row for each in self._unindexed for row in _passage_words(*each))
        db.executemany("INSERT INTO passage_words (rowid, text) VALUES (?, ?)", texts)
        task = "project = ?1 AND kind = ?2 AND topic = ?3"
        last = f"SELECT id, type FROM docs INDEXED BY by_topic WHERE {task} ORDER BY id DESC LIMIT 1"
        db.executemany(f"DELETE FROM open WHERE {task}", self._tasks)
        query = f"INSERT INTO open SELECT ?1, ?2, ?3, id FROM ({last}) WHERE type != 'done'"
        db.executemany(query, self._tasks)
        self._unindexed, self._tasks = [], set()
