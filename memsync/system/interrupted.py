"""Telling from the files alone whether a killed sync's write happened, and making it whole if it began."""

import os
from typing import NamedTuple

from memsync.system.writes import BEFORE, NO_FILE, mark, marks_in, padded, put_back, read_if_there, write_over

_ENDING = 40


class Outcome(NamedTuple):
    happened: bool
    stray: bytes | None = None  # a version from another program that could not be put back


def outcome(path: str, staged: str, *, repair: bool) -> Outcome:
    old, new = marks_in(staged)
    if old == new == NO_FILE:
        return Outcome(not os.path.lexists(path))
    left, now = _read(staged), _read(path)
    if left is None:
        # Someone may have tidied the staged file away, and the old file must not pass for an edit then.
        return Outcome(now is None if new == NO_FILE else mark(now) != old)
    if mark(left) == new:
        before = _read(staged + BEFORE)
        if now is None or before is None or mark(before) != old:
            return Outcome(False)
        whole = _as_if_finished(before, left, now)
        if repair and whole not in (None, now):
            with open(path, "r+b", buffering=0) as file:
                write_over(file, whole or b"")
        return Outcome(whole is not None)
    if mark(left) == old:
        return Outcome(True)
    # The file was set aside just as another program wrote to it.
    size = 0 if old == NO_FILE else int(old.partition("_")[0])
    if now is not None and new != NO_FILE and mark(left[:size]) == old:
        if repair and left[size:] not in now:
            with open(path, "ab") as file:
                file.write(left[size:])
        return Outcome(True)
    return Outcome(False, None if repair and put_back(path, staged) else left)


def _read(path: str) -> bytes | None:
    return read_if_there(path) if os.path.isfile(path) else None


def _as_if_finished(old: bytes, new: bytes, now: bytes) -> bytes | None:
    """A file that was being written in place, with any edit made since. None if the write had not begun."""
    meant = padded(new, len(old))
    if now.startswith(old) and not now.startswith(meant):
        return new if now != old and new.startswith(now) else None
    reached = len(os.path.commonprefix([now, meant]))  # noqa: RUF071
    torn = meant[:reached] + old[reached:]
    if now.startswith(torn):
        return new + now[len(torn) :]
    were, are, have = (set(each.splitlines()) for each in (old, new, now))
    if len(have ^ are) >= len(have ^ were):
        return None
    ending = new[-_ENDING:]
    return now.replace(ending + meant[len(new) :], ending, 1) if ending else now
