"""Reading what is new in a transcript, in bounded memory."""

import zlib
from dataclasses import dataclass, field
from typing import BinaryIO

from memsync.agents.transcripts import RECORD_LIMIT, Transcript, parse
from memsync.memory.capture.session import Session

_SAMPLE = 512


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
        while line := file.readline(RECORD_LIMIT):
            record = parse(line)
            while len(line) == RECORD_LIMIT and not line.endswith(b"\n"):
                line = file.readline(RECORD_LIMIT)
            if not record and not line.endswith(b"\n"):
                break  # half written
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
