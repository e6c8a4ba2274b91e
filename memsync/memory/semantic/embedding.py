"""Giving each passage of the index a vector. One process does it, for all the spaces of a device."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

from memsync.fast import index
from memsync.memory.semantic import model as models
from memsync.memory.semantic import vectors
from memsync.memory.semantic.model import Model
from memsync.memory.semantic.vectors import HEADER, RECORD, Header
from memsync.system.environment import Paths
from memsync.system.lock import Lock

_BATCH = 100  # about a second's work
_TEXT = "SELECT title, substr(text, start + 1, stop - start) FROM passages JOIN docs ON docs.id = doc"


def lock(paths: Paths, wait: float) -> Lock:
    return Lock(os.path.join(paths.of("").state, "embed.lock"), wait)


def spaces(paths: Paths) -> list[Paths]:
    return [paths.of(name) for name in ("", *paths.spaces())]


def progress(paths: Paths) -> tuple[int, int]:
    """How many of a space's different passages have a vector, and how many there are."""
    if not os.path.exists(paths.index):
        return 0, 0
    with _connected(paths) as db:
        wanted = set(_passages(db))
    with contextlib.suppress(FileNotFoundError), vectors.opened(paths) as file:
        return len(wanted.intersection(vectors.hashes(file))), len(wanted)
    return 0, len(wanted)


def is_behind(paths: Paths, db: sqlite3.Connection) -> bool:
    addition = index.get(db, "addition")
    with contextlib.suppress(FileNotFoundError), vectors.opened(paths) as file:
        head = vectors.header(file)
        if (str(head.checksum), head.complete_at) == (models.label(paths)[0], addition):
            return False
    return bool(addition)


def catch_up(paths: Paths, wait: float, tell: Callable[[int, int], None], *, check: bool = False) -> None:
    """It looks again after letting go of the lock, so that no work is left by one who found it taken.

    With `check`, it also goes through the files that say they are complete, as a damaged one may.
    """
    while due := [each for each in spaces(paths) if _is_due(each, check)]:
        check = False
        with lock(paths, wait):
            for each in due:
                # A purge, or the removal of the model or the space, has taken a file away.
                with contextlib.suppress(FileNotFoundError):
                    _embed(each, models.installed(paths), tell)


def _is_due(paths: Paths, check: bool) -> bool:
    if os.path.isdir(paths.model):
        with contextlib.suppress(FileNotFoundError, sqlite3.DatabaseError), _connected(paths) as db:
            return is_behind(paths, db) or check
    return False


def _embed(paths: Paths, model: Model, tell: Callable[[int, int], None]) -> None:
    """No file stays open between batches, since it may be removed meanwhile."""
    with _connected(paths) as db:
        head = Header(model.checksum, model.dimensions, index.get(db, "addition", b""))
        wanted = _passages(db)
    held = set(_begin(paths, head))
    missing = [each for each in wanted if each not in held]
    for first in range(0, len(missing), _BATCH):
        tell(first, len(missing))
        os.stat(paths.model)
        with _connected(paths) as db:
            texts = {
                each: "\n".join(row).strip()
                for each in missing[first : first + _BATCH]
                for row in db.execute(f"{_TEXT} WHERE hash = ? LIMIT 1", (each,))
            }
        _write(paths, {each: _record(each, model, text) for each, text in texts.items()})
    with vectors.opened(paths) as file:
        os.fsync(file.fileno())  # or a power cut could leave this header without its records
        file.write(HEADER.pack(*head))


def _begin(paths: Paths, head: Header) -> list[int]:
    """The hashes in the file, which is made anew if it is missing, damaged or another model's."""
    with contextlib.suppress(FileNotFoundError):
        with vectors.opened(paths) as file:
            if vectors.header(file)[:2] == head[:2]:
                return vectors.hashes(file)
        os.remove(paths.vectors)
    with open(paths.vectors, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(HEADER.pack(*head._replace(complete_at=b"")))
    return []


def _record(its_hash: int, model: Model, text: str) -> bytes:
    vector = model.vector(text)
    scale = float(abs(vector).max()) / 127 or 1
    return RECORD.pack(its_hash, scale) + bytes((vector / scale).round().astype("int8"))


def _write(paths: Paths, made: dict[int, bytes]) -> None:
    # A purge removes the index first. So in this order, what an old index allows goes to a removed file.
    with vectors.opened(paths) as file, _connected(paths) as db:
        places = _free_places(file)
        db.execute("BEGIN IMMEDIATE")
        for each, place in zip(vectors.in_index(db, made), places, strict=False):
            file.seek(place)
            file.write(made[each])


def _free_places(file: BinaryIO) -> Iterator[int]:
    held = vectors.hashes(file)
    free = [number for number, each in enumerate(held) if not each]
    return map(vectors.header(file).place, chain(free, count(len(held))))


def _passages(db: sqlite3.Connection) -> dict[int, None]:
    """Their hashes, the newest first."""
    return dict.fromkeys(each for (each,) in db.execute("SELECT hash FROM passages ORDER BY id DESC"))


def _connected(paths: Paths) -> contextlib.closing[sqlite3.Connection]:
    """Unlike `index.connect`, it brings back no index and no folder that has been removed."""
    os.stat(paths.index)
    address = f"{Path(paths.index).as_uri()}?mode=rw"
    return contextlib.closing(sqlite3.connect(address, uri=True, timeout=120, isolation_level=None))
