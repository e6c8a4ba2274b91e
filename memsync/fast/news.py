"""What a start hook has to tell: what arrived while it waited, and what needs a person."""

import os
import time

from memsync.fast.snapshot import Snapshot, load, save
from memsync.system.environment import Paths, is_within
from memsync.wording import count

# When it was written, the agents that read it, its checkout's folders (none: global), its kind, its text.
Arrival = tuple[float, tuple[str, ...], tuple[str, ...], str, str]
# A handoff's name, its checkout's folders, when it ends, and where it is from.
Waiting = tuple[str, tuple[str, ...], float, str]

LONGEST = 9000  # bytes. Codex cuts a hook's output at 10,000, and Claude Code at as many characters
_KEPT_SECONDS = 60
_OFFLINE_DAYS = 2
_DAY = 86400
_WAITING = "handoffs waiting"
_HEADING = "memsync: these changes arrived just now, after your files were loaded, and are part of them."


class News:
    """The worker writes this before it publishes, so that no hook waits for the push."""

    def __init__(self, paths: Paths) -> None:
        self._path = paths.news
        saved = load(self._path)
        self.at: float
        self.arrivals: list[Arrival]
        self.attention: list[str]
        self.at, self.arrivals, self.attention = saved if isinstance(saved, tuple) else (0.0, [], [])

    def add(self, arrivals: list[Arrival], attention: list[str]) -> None:
        now = time.time()
        recent = [each for each in self.arrivals if 0 <= now - each[0] < _KEPT_SECONDS]
        save(self._path, (now, recent + arrivals, attention))

    def for_session(self, agent: str, folder: str, since: float) -> list[Arrival]:
        return [
            (at, agents, folders, kind, text)
            for at, agents, folders, kind, text in self.arrivals
            if at >= since
            and agent in agents
            and (not folders or any(is_within(folder, each) for each in folders))
        ]


def waiting(paths: Paths) -> list[Waiting]:
    saved = load(os.path.join(paths.state, _WAITING))
    return saved if isinstance(saved, list) else []


def set_waiting(paths: Paths, handoffs: list[Waiting]) -> None:
    if handoffs != waiting(paths):
        save(os.path.join(paths.state, _WAITING), handoffs)


def about_handoff(paths: Paths, folder: str) -> str:
    for _, folders, ends, origin in waiting(paths):
        if time.time() < ends and any(is_within(folder, each) for each in folders):
            how = "The user can carry it on with `memsync resume` in a terminal"
            return f"memsync: a conversation about this project waits, {origin}. {how}."
    return ""


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def hand_over(arrivals: list[Arrival], room: int) -> str:
    texts = list(dict.fromkeys(each[-1] for each in arrivals))
    if not texts:
        return ""
    parts, left_out = [_HEADING], 0
    for text in sorted(texts, key=len):
        if size(text) > room:
            text = text.partition("\n")[0] + " Too long to show; read the file."
        if size(text) > room:
            left_out += 1
            continue
        parts.append(text)
        room -= size(text) + 2
    return "\n\n".join(parts + ([f"And {left_out} more: `memsync log`."] if left_out else []))


def warning(attention: list[str], failing: Snapshot | None) -> str:
    """One line, or none."""
    lines = list(attention)
    if failing and failing.failure:
        days = int((time.time() - failing.failing_since) // _DAY)
        if not failing.offline or days >= _OFFLINE_DAYS:
            how_long = f" for {count(days, 'day')}" if days > 0 else ""
            lines.insert(0, f"syncing has been failing{how_long}. {failing.failure}")
    if not lines:
        return ""
    more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
    line = "".join(filter(str.isprintable, " ".join(lines[0].split())))[:500].rstrip(".")
    return f"memsync: {line}{more}. See `memsync status`."
