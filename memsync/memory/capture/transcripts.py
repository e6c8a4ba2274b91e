"""The three ways in which a transcript is stored, each read in bounded memory."""

import contextlib
import glob
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from memsync.errors import UnreadableError
from memsync.memory.capture.loose import parse
from memsync.memory.capture.session import Session

RECORD_LIMIT = 8 * 2**20  # bytes; a longer line or row is skipped
DOCUMENT_LIMIT = 32 * 2**20
_SAMPLE = 512

Record = dict[str, Any]
Reader = Callable[[Session, Record], None]


@dataclass
class Progress:
    """How far a transcript has been read, and what it has told so far."""

    session: Session = field(default_factory=Session)
    offset: int = 0
    check: int = 0  # tells a file that has grown from one that was written anew


@dataclass
class Transcript:
    name: str  # the session's id, as far as the listing tells it
    path: str
    written: int  # when last, in milliseconds
    stamp: str  # changes whenever the transcript does
    reader: Reader
    folder: Callable[[], str] = str  # where the records do not name the working folder

    def read(self, earlier: Progress) -> Progress:
        progress = self._read(earlier)
        session = progress.session
        session.id = session.id or self.name
        session.dated(self.written)
        return progress

    def _begin(self) -> Progress:
        progress = Progress()
        progress.session.works_in(self.folder())
        return progress

    def _read(self, earlier: Progress) -> Progress:
        raise NotImplementedError


class Lines(Transcript):
    """JSON Lines, to which the agent appends."""

    def _read(self, earlier: Progress) -> Progress:
        with open(self.path, "rb") as file:
            has_grown = earlier.offset and earlier.check == _check(file, earlier.offset)
            progress = earlier if has_grown else self._begin()
            file.seek(progress.offset)
            while line := file.readline(RECORD_LIMIT):
                record = parse(line)
                while len(line) == RECORD_LIMIT and not line.endswith(b"\n"):
                    line = file.readline(RECORD_LIMIT)
                if not record and not line.endswith(b"\n"):
                    break  # half written
                self.reader(progress.session, record)
                progress.offset = file.tell()
            progress.check = _check(file, progress.offset)
        return progress


def _check(file: BinaryIO, offset: int) -> int:
    check = 0
    for start in (0, max(offset - _SAMPLE, 0)):
        file.seek(start)
        check = zlib.crc32(file.read(min(offset, _SAMPLE)), check)
    return check


class Document(Transcript):
    """One JSON object, which the agent writes anew."""

    def _read(self, earlier: Progress) -> Progress:
        if os.path.getsize(self.path) > DOCUMENT_LIMIT:
            raise UnreadableError(f"it is one JSON document of over {DOCUMENT_LIMIT >> 20} MiB")
        progress = self._begin()
        with open(self.path, "rb") as file:
            self.reader(progress.session, parse(file.read()))
        return progress


@dataclass
class Rows(Transcript):
    """One session of a database. Rows change in place, so a session that has changed is read whole."""

    records: Callable[[sqlite3.Connection, str], Iterator[Record]] = field(kw_only=True)

    def _read(self, earlier: Progress) -> Progress:
        progress = self._begin()
        with database(self.path) as db:
            for record in self.records(db, self.name):
                self.reader(progress.session, record)
        return progress


@contextlib.contextmanager
def database(path: str) -> Iterator[sqlite3.Connection]:
    from pathlib import Path

    try:
        with contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=2)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, RECORD_LIMIT)
            yield db
    except sqlite3.Error as error:
        raise UnreadableError(str(error)) from None


def row(db: sqlite3.Connection, query: str, key: object) -> Record:
    """The JSON object in one cell."""
    try:
        found = db.execute(query, (key,)).fetchone()
    except sqlite3.DataError:  # over the limit
        return {}
    return parse(found[0]) if found else {}


def files(root: str, pattern: str) -> Iterator[tuple[str, int, str]]:
    """The path, time of writing and stamp of each file under `root` that matches."""
    for name in glob.iglob(pattern, root_dir=root, recursive=True):
        path = os.path.normpath(os.path.join(root, name))
        with contextlib.suppress(OSError):  # removed meanwhile
            status = os.stat(path)
            if os.path.isfile(path) and path.isprintable():
                yield path, status.st_mtime_ns // 1_000_000, f"{status.st_size}:{status.st_mtime_ns}"
