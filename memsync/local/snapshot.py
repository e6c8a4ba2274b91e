"""What the last run looked at and how it ended, in a file that loads before anything else is imported.

While none of those paths has changed, another run would find nothing to do on this device.
"""

import marshal
import os
import time

from memsync import __version__
from memsync.local.paths import Paths
from memsync.local.stamps import stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Whatever decides where memsync's own folders are.
_VARIABLES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "LOCALAPPDATA")


def _file() -> str:
    # Not through platformdirs, whose import takes longer than a whole sync with nothing to do.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.join(os.path.expanduser("~"), ".cache")
    return os.path.join(cache, "memsync", "snapshot")


def _setting() -> "list[str]":
    return [__version__, *(os.environ.get(name, "") for name in _VARIABLES)]


class Watch:
    """Collects paths, each with the stamp that it had before it was read."""

    def __init__(self) -> None:
        self.stamps: dict[str, str] = {}
        self.restless = False  # the next run has work whatever the files say

    def add(self, *paths: str) -> None:
        for path in paths:
            if path not in self.stamps:
                self.stamps[path] = stamp_of(path)


class Snapshot:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.remote = ""
        self.tip: str | None = None  # of the remote, as last ingested or published
        self.stamps: dict[str, str] = {}
        self.folders: list[str] = []  # working folders that hold no project that is new to us
        self.complete = False  # the run left nothing undone
        self.synced_at = 0.0  # the last run that reached the remote
        self.failing_since = 0.0
        self.failure = ""
        self.offline = False  # that failure may pass by itself
        self.attention: list[str] = []  # one line for each thing that needs a person
        self.settings: dict[str, Any] = {}  # the config's `hooks` table

    @classmethod
    def load(cls) -> "Snapshot | None":
        try:
            with open(_file(), "rb") as file:
                setting, paths, members = marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            return None
        if setting != _setting():
            return None
        snapshot = cls(Paths(*paths))
        vars(snapshot).update(members)
        return snapshot

    def save(self) -> None:
        path = _file()
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        members = {name: value for name, value in vars(self).items() if name != "paths"}
        with open(path + ".new", "wb") as file:
            file.write(marshal.dumps((_setting(), self.paths.as_tuple(), members)))
        os.replace(path + ".new", path)

    def unchanged(self, folder: str = "") -> bool:
        """Whether a run started in `folder` would find nothing to do on this device."""
        if not self.complete or (folder and folder not in self.folders):
            return False
        return all(stamp and stamp == stamp_of(path) for path, stamp in self.stamps.items())

    def watched(self) -> "list[str]":
        """Every file and folder that the run looked at, or looked for."""
        return list(self.stamps)

    def note_outcome(self, failure: str, offline: bool, fetched: bool) -> None:
        if failure:
            self.failing_since = self.failing_since or time.time()
            self.failure, self.offline = failure, offline
        elif fetched:
            self.synced_at, self.failing_since, self.failure, self.offline = time.time(), 0.0, "", False


def known_paths() -> Paths:
    """memsync's folders, from the snapshot where there is one, which is quicker than finding them."""
    snapshot = Snapshot.load()
    return snapshot.paths if snapshot else Paths.find()
