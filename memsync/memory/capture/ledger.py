"""Reading what is new in a transcript, in bounded memory, and keeping how far each has been read."""

import os
import sqlite3
import zlib
from dataclasses import asdict, dataclass, field
from typing import BinaryIO

import orjson

from memsync.agents.transcripts import Transcript, lines
from memsync.memory.capture.session import Session
from memsync.redact.purged import PurgedValues
from memsync.store.state import is_damage

FILE = "capture.db"
_SAMPLE = 512  # bytes at each end of what was read, which the check covers
# The table's name changes with the fields of Progress and Session, except for a new one with a default.
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS read_1 (
    agent TEXT, name TEXT, stamp TEXT, progress BLOB, PRIMARY KEY (agent, name)
);
"""


@dataclass
class Progress:
    """How far a transcript has been read, and what it has told so far."""

    session: Session = field(default_factory=Session)
    offset: int = 0
    check: int = 0  # tells a file that has grown from one that was written anew


def read(transcript: Transcript, earlier: Progress) -> Progress:
    if transcript.records:
        progress = _begin(transcript)
        for record in transcript.records():
            transcript.reader(progress.session, record)
    else:
        progress = _read_lines(transcript, earlier)
    progress.session.id = progress.session.id or transcript.name
    progress.session.dated(transcript.written)
    return progress


def _begin(transcript: Transcript) -> Progress:
    progress = Progress()
    progress.session.works_in(transcript.folder())
    return progress


def _read_lines(transcript: Transcript, earlier: Progress) -> Progress:
    with open(transcript.path, "rb") as file:
        has_grown = earlier.offset and earlier.check == _check(file, earlier.offset)
        progress = earlier if has_grown else _begin(transcript)
        file.seek(progress.offset)
        for record in lines(file):
            transcript.reader(progress.session, record)
            progress.offset = file.tell()
        progress.check = _check(file, progress.offset)
    return progress


def _check(file: BinaryIO, offset: int) -> int:
    check = 0
    for start in (0, max(offset - _SAMPLE, 0)):
        file.seek(start)
        check = zlib.crc32(file.read(min(offset, _SAMPLE)), check)
    return check


class Ledger:
    """Losing it only means reading the transcripts again."""

    def __init__(self, folder: str) -> None:
        path = os.path.join(folder, FILE)
        try:
            self._open(path)
        except sqlite3.DatabaseError as error:
            self.close()
            if not is_damage(error):
                raise
            os.remove(path)
            self._open(path)

    def _open(self, path: str) -> None:
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.executescript(_SCHEMA)
        rows = self._db.execute("SELECT agent, name, stamp FROM read_1")
        self._stamps = {(agent, name): stamp for agent, name, stamp in rows}

    def has_read(self, agent: str, transcript: Transcript) -> bool:
        return bool(self._stamps.get((agent, transcript.name)) == transcript.stamp)

    def progress(self, agent: str, transcript: Transcript) -> Progress:
        query = "SELECT progress FROM read_1 WHERE agent = ? AND name = ?"
        if not (found := self._db.execute(query, (agent, transcript.name)).fetchone()):
            return Progress()
        fields = orjson.loads(found[0])
        return Progress(Session(**fields.pop("session")), **fields)

    def save(self, agent: str, transcript: Transcript, progress: Progress) -> None:
        values = agent, transcript.name, transcript.stamp, orjson.dumps(asdict(progress))
        self._db.execute("INSERT OR REPLACE INTO read_1 VALUES (?, ?, ?, ?)", values)

    def scrub(self, purged: PurgedValues) -> None:
        for row, progress in self._db.execute("SELECT rowid, progress FROM read_1").fetchall():
            if (new := purged.scrubbed(progress)) != progress:
                self._db.execute("UPDATE read_1 SET progress = ? WHERE rowid = ?", (new, row))
        self._db.execute("VACUUM")

    def close(self) -> None:
        self._db.close()
