"""Times as a person gives them to a filter."""

import time

from memsync.errors import USAGE, MemsyncError
from memsync.memory.entries import parse_time
from memsync.system import durations


def moment(given: str) -> int:
    """Milliseconds for `7d` ago, a date or a time; 0 for none."""
    if not given:
        return 0
    if (ago := durations.seconds(given)) is not None:
        return max(1, int((time.time() - ago) * 1000))
    if at := parse_time(given):
        return at
    raise MemsyncError(f"a time is like 12h, 7d, 2w, 2026-05-03 or 2026-05-03T09:41, not `{given}`", USAGE)
