"""Measuring a pack from the network before dulwich unpacks any of it into memory."""

import zlib
from typing import BinaryIO

from dulwich.pack import OFS_DELTA, REF_DELTA, read_pack_header, take_msb_bytes

from memsync.git.limits import MB, Allowance

STEP = 16 * 1024


def _number(groups: bytes | list[int]) -> int:
    return sum((group & 0x7F) << 7 * position for position, group in enumerate(groups))


def _result_size(delta: bytes) -> int:
    """A delta starts with two numbers: the size of its base, and of what it makes."""
    first, second = [position + 1 for position, byte in enumerate(delta) if byte < 0x80][:2]
    return _number(delta[first:second])


def _skip_content(file: BinaryIO, size: int) -> bytes:
    """Step over one compressed object, and return its first bytes."""
    inflater = zlib.decompressobj()
    start = b""
    while not inflater.eof:
        given = inflater.unconsumed_tail or file.read(STEP)
        data = inflater.decompress(given, MB)
        start += data[: 32 - len(start)]
        size -= len(data)
        if size < 0 or not (given or data):
            raise ValueError("an object is not of the size that it states")
    file.seek(-len(inflater.unused_data), 1)
    return start


def measure(file: BinaryIO) -> None:
    """Raises LimitError past a limit."""
    allowance = Allowance()
    file.seek(0)
    for _ in range(read_pack_header(file.read)[1]):
        header, _ = take_msb_bytes(file.read)
        kind, size = header[0] >> 4 & 7, header[0] & 0x0F | _number(header[1:]) << 4
        allowance.take(size)
        if kind == OFS_DELTA:
            take_msb_bytes(file.read)
        elif kind == REF_DELTA:
            file.read(20)
        start = _skip_content(file, size)
        if kind in (OFS_DELTA, REF_DELTA):
            allowance.take(_result_size(start))
    file.seek(0, 2)
