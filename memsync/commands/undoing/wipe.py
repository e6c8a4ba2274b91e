"""Removing memsync's own data from this device, and nothing that someone else has put beside it."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase

from memsync.agents.lookup import names_in
from memsync.fast.snapshot import cache_folder
from memsync.home import Home
from memsync.system.launcher import LINK
from memsync.system.lock import Lock
from memsync.system.writes import STAGED_PREFIX

_WAIT = 30  # seconds, for a sync that is running
# A folder called `memsync` may also be a checkout or hold a repository, so only these names go.
_OURS = (
    *("config.toml", "spaces", "device.key", "held", "held.key", "accounts", "purged.json", "schedule.json"),
    *("memory", "memory.git", "model", "model.*", "backups", "workspace", "summarising", "served"),
    *("state.db*", "capture.db*", "index.db*", "vectors.db*", "hooks.log*", "lock", "*-worker.lock"),
    *("capture.lock", "embed.lock", "handoffs.lock", "timer.lock", "handoffs.json", "handoffs waiting"),
    *("requests", "sessions", "sessions.last", "news", "listeners", "claimed.json"),
    *("watch.lock", "schedule.live", "schedule.live.lock"),
    *("git", "snapshot", "changed", "routes"),
    *("tmp????????", f"{STAGED_PREFIX}*", ".*~"),  # what a killed command has left
)


def folders_of(home: Home) -> list[str]:
    """All that memsync keeps on this device, for every space."""
    paths = home.paths.of("")
    folders = (os.path.dirname(paths.config), paths.state, paths.data, paths.cache)
    return [
        each for each in dict.fromkeys((*folders, cache_folder(home.environment))) if os.path.lexists(each)
    ]


def is_ours(name: str) -> bool:
    return any(fnmatchcase(name, each) for each in _OURS)


def _inside(home: Home, *, ours: bool) -> Iterator[str]:
    for folder in folders_of(home):
        for name in sorted(names_in(folder)):
            if is_ours(name) == ours:
                yield os.path.join(folder, name)


def strangers(home: Home) -> list[str]:
    """What stays in those folders."""
    own = (*folders_of(home), _launchers(home))
    return [path for path in _inside(home, ours=False) if path not in own]


def _launchers(home: Home) -> str:
    return os.path.dirname(home.environment.expand(LINK))


def wipe(homes: list[Home]) -> None:
    """The configs go first: a device that has one, and no state, takes itself for a damaged one."""
    for home in homes:
        config = home.paths.config
        if os.path.lexists(config):
            with Lock(os.path.join(home.paths.state, "lock"), _WAIT):
                # What a linked folder leads to is in someone's dotfiles.
                os.remove(os.path.dirname(config) if os.path.islink(os.path.dirname(config)) else config)
    for path in list(_inside(homes[0], ours=True)):
        remove = shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.remove
        remove(path)
    for folder in sorted({_launchers(homes[0]), *folders_of(homes[0])}, reverse=True):
        with contextlib.suppress(OSError):  # it holds something of someone else's
            remove = os.remove if os.path.islink(folder) else os.rmdir
            remove(folder)
