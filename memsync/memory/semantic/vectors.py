"""A space's file of vectors: a header, then records of one size, each under the hash of its passage.

It is not in the index, so that it outlives a rebuild. It holds no hash that the index has dropped: records
are written and zeroed only with the index's write lock held. This module needs none of the extra.
"""

import contextlib
import json
import mmap
import os
import sqlite3
import struct
from collections.abc import Collection, Iterator
from typing import BinaryIO, NamedTuple

from memsync.system.environment import Paths

HEADER = struct.Struct("<II8s")
RECORD = struct.Struct("<qf")  # the hash, 0 if the record is free, and the scale of the bytes that follow


class Header(NamedTuple):
    checksum: int  # of the model
    dimensions: int
    complete_at: bytes  # the index's last addition, when every passage had a vector

    @property
    def size(self) -> int:
        return RECORD.size + self.dimensions

    def place(self, number: int) -> int:
        return HEADER.size + number * self.size


@contextlib.contextmanager
def opened(paths: Paths) -> Iterator[BinaryIO]:
    with open(paths.vectors, "r+b", buffering=0) as file:
        yield file


def header(file: BinaryIO) -> Header:
    file.seek(0)
    return Header(*HEADER.unpack(file.read(HEADER.size).ljust(HEADER.size, b"\0")))


def records(file: BinaryIO) -> memoryview:
    """Less one that a crash has cut short. The file never shrinks, so it is safe to map."""
    size, length = header(file).size, os.fstat(file.fileno()).st_size - HEADER.size
    if length < size:
        return memoryview(b"")
    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return memoryview(mapped)[HEADER.size :][: length - length % size]


def hashes(file: BinaryIO) -> list[int]:
    return [each for (each,) in struct.iter_unpack(f"<q{header(file).size - 8}x", records(file))]


def in_index(db: sqlite3.Connection, wanted: Collection[int]) -> set[int]:
    query = "SELECT hash FROM passages WHERE hash IN (SELECT value FROM json_each(?))"
    return {each for (each,) in db.execute(query, (json.dumps(list(wanted)),))}


def clear(paths: Paths, db: sqlite3.Connection, dropped: Collection[int] | None) -> None:
    """Zero the vectors of these passages, or with None of any, unless the index still has their text."""
    with contextlib.suppress(FileNotFoundError), opened(paths) as file:
        held, head = hashes(file), header(file)
        gone = set(held if dropped is None else dropped) - {0}
        gone -= in_index(db, gone)
        for number, each in enumerate(held):
            if each in gone:
                file.seek(head.place(number))
                file.write(bytes(head.size))
