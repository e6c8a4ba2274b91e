"""How far each transcript has been read. Losing this only means reading them again."""

import os
import sqlite3
from dataclasses import asdict

import orjson

from memsync.agents.transcripts import Transcript
from memsync.memory.capture.reading import Progress
from memsync.memory.capture.session import Session
from memsync.store.state import is_damage

# The table's name changes with the fields of Progress and Session.
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS read_1 (
    agent TEXT, name TEXT, stamp TEXT, progress BLOB, PRIMARY KEY (agent, name)
);
"""


class Ledger:
    def __init__(self, folder: str) -> None:
        path = os.path.join(folder, "capture.db")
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

    def close(self) -> None:
        self._db.close()
