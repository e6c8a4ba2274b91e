"""Joining packs by copying their objects as they are stored, which is many times faster than repacking."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from hashlib import sha1
from itertools import pairwise

from dulwich.object_format import SHA1
from dulwich.pack import (
    DELTA_TYPES,
    load_pack_index,
    pack_header_chunks,
    pack_object_header,
    write_pack_index_v2,
)

from memsync.git.failures import DamagedError

_CHECKSUM = 20

Entry = tuple[bytes, int, int | None]  # an object's id, its offset, and the CRC of its stored bytes


def entries_of(base: str) -> list[Entry]:
    try:
        with closing(load_pack_index(base + ".idx", SHA1)) as index:
            return list(index.iterentries())
    except Exception as error:  # dulwich has no one exception for a damaged file
        raise DamagedError(f"{os.path.basename(base)} is unreadable") from error


def _stored(base: str, entries: list[Entry]) -> Iterator[tuple[bytes, bytes | None]]:
    """Each id, with its stored bytes if they are intact and need no other object."""
    end = (b"", os.path.getsize(base + ".pack") - _CHECKSUM, None)
    with open(base + ".pack", "rb") as file:
        for (name, offset, crc), (_, stop, _) in pairwise([*sorted(entries, key=lambda each: each[1]), end]):
            file.seek(offset)
            data = file.read(max(stop - offset, 0))
            whole = data and zlib.crc32(data) == crc and data[0] >> 4 & 7 not in DELTA_TYPES
            yield name, data if whole else None


def join(packs: Iterable[str], into: str, load: Callable[[str], tuple[int, bytes]]) -> None:
    """Write one pack with every object of these, and its index. Paths have no extension."""
    listed = {base: entries_of(base) for base in packs}
    count = len({name for entries in listed.values() for name, _, _ in entries})
    header = b"".join(pack_header_chunks(count))
    checksum, size = sha1(header), len(header)
    written: dict[bytes, Entry] = {}
    with open(into + ".pack", "wb") as file:
        file.write(header)
        for name, data in (each for base, entries in listed.items() for each in _stored(base, entries)):
            if name in written:
                continue
            if data is None:
                kind, content = load(name.hex())
                data = bytes(pack_object_header(kind, None, len(content), SHA1)) + zlib.compress(content)
            written[name] = name, size, zlib.crc32(data)
            checksum.update(data)
            size += file.write(data)
        file.write(checksum.digest())
    with open(into + ".idx", "wb") as file:
        write_pack_index_v2(file, sorted(written.values()), checksum.digest())
