"""What the hooks and `capture` record about a session.

A hook only leaves a small file. The next sync or journal command turns that into an event.
"""

import marshal
import os
import time

from memsync.memory import layout
from memsync.system.paths import Paths


def started(paths: Paths, agent: str, session_id: str, folder: str, pid: int) -> None:
    """`pid` is the agent's own process, or 0. If it goes with no end, the session is unfinished."""
    _leave(paths, "start", agent, session_id, folder, pid)


def ended(paths: Paths, agent: str, session_id: str, folder: str) -> None:
    _leave(paths, "done", agent, session_id, folder, 0)


def _leave(paths: Paths, phase: str, agent: str, session_id: str, folder: str, pid: int) -> None:
    spool, now = layout.spool(paths), time.time_ns()
    for each in (paths.state, spool):
        os.makedirs(each, mode=0o700, exist_ok=True)
    name = f"{now}-{os.getpid()}"
    staged = os.path.join(spool, f".{name}")
    with open(staged, "wb") as file:
        file.write(marshal.dumps((phase, agent, session_id, folder, pid, now // 1_000_000)))
    os.replace(staged, os.path.join(spool, name))


def save_summary(paths: Paths, agent: str, session_id: str, folder: str, at_ms: int, text: str) -> None:
    """Put a summary in the daily log, in place of any earlier one of that session. It starts no sync."""
    from memsync.home import Home
    from memsync.memory import here, summaries
    from memsync.system.environment import Environment

    with here.opened(Home.load(Environment.current(), paths), folder, agent) as spot:
        summaries.save(spot, session_id, at_ms, text)
