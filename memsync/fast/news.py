"""What a hook has to tell: what has arrived since the agent read its files, and what needs a person."""

import os
import time

from memsync.fast.queue import Request
from memsync.fast.snapshot import Snapshot, forget_old, load, save
from memsync.system.environment import Paths, is_within, upwards
from memsync.wording import count

# When it was written, the agents that read it, its checkout's folders (none: global), its kind, its text.
Arrival = tuple[float, tuple[str, ...], tuple[str, ...], str, str]
# A handoff's name, its checkout's folders, when it ends, and where it is from.
Waiting = tuple[str, tuple[str, ...], float, str]

LONGEST = 9000  # bytes. Codex cuts a hook's output at 10,000, and Claude Code at as many characters
MOST_ARRIVALS = 200
_DAY = 86400
_KEPT_SECONDS = 7 * _DAY
_LISTENING_SECONDS = 30 * _DAY
_OFFLINE_DAYS = 2
_WAITING = "handoffs waiting"
_HEADING = "memsync: these changes arrived after your files were loaded, and are part of them."


class News:
    """A sync writes this before it publishes, so that no hook waits for the push."""

    def __init__(self, paths: Paths) -> None:
        self._path = paths.news
        saved = load(self._path)
        self.at: float  # of the attention
        self.arrivals: list[Arrival]
        self.attention: list[str]
        self.at, self.arrivals, self.attention = saved if isinstance(saved, tuple) else (0.0, [], [])

    def add(self, arrivals: list[Arrival]) -> None:
        self._save(self.at, self.arrivals + arrivals, self.attention)

    def attend(self, attention: list[str]) -> None:
        self._save(time.time(), self.arrivals, attention)

    def _save(self, at: float, arrivals: list[Arrival], attention: list[str]) -> None:
        recent = [each for each in arrivals if 0 <= time.time() - each[0] < _KEPT_SECONDS]
        save(self._path, (at, recent[-MOST_ARRIVALS:], attention))


class Listener:
    """A session, which hears of each arrival once."""

    def __init__(self, paths: Paths, request: Request) -> None:
        """Syncs note their arrivals from now on."""
        self._request = request
        name = "".join(filter(str.isalnum, request.agent + (request.session or request.folder)))[-60:]
        self._path = os.path.join(paths.listeners, f"{name}.heard")
        if not os.path.isdir(paths.listeners):
            for folder in (paths.state, paths.listeners):
                os.makedirs(folder, mode=0o700, exist_ok=True)

    def hear(self, news: News, since: float = 0) -> list[Arrival]:
        """What is new to the session. One that starts has read in its files what came before `since`."""
        heard, latest = load(self._path), news.arrivals[-1][0] if news.arrivals else 0.0
        if heard != latest:
            save(self._path, latest)
        since = since or (heard if isinstance(heard, float) else latest)
        return [
            (at, agents, folders, kind, text)
            for at, agents, folders, kind, text in news.arrivals
            if at > since and self._request.agent in agents and (not folders or self._works_in(folders))
        ]

    def _works_in(self, folders: tuple[str, ...]) -> bool:
        """A checkout inside another is a project of its own."""
        for folder in upwards(self._request.folder):
            if folder in folders or os.path.lexists(os.path.join(folder, ".git")):
                return folder in folders
        return False


def forget_listeners(paths: Paths) -> None:
    forget_old(paths.listeners, _LISTENING_SECONDS)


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
    """The short ones get room first. All keep their order, since a later one may take an earlier one back."""
    texts = list(dict.fromkeys(each[-1] for each in reversed(arrivals)))[::-1]
    if not texts:
        return ""
    shown = {}
    for text in sorted(texts, key=len):
        short = text.partition("\n")[0] + " Too long to show; read the file."
        if size(part := text if size(text) <= room else short) <= room:
            shown[text] = part
            room -= size(part) + 2
    parts, left_out = [shown[text] for text in texts if text in shown], len(texts) - len(shown)
    return "\n\n".join([_HEADING, *parts, *([f"And {left_out} more: `memsync log`."] if left_out else [])])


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
