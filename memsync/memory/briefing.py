"""Catching the index up for a briefing. `fast/briefing.py` writes the text."""

import math
import os
import sqlite3
from contextlib import closing, suppress

from memsync.errors import MemsyncError
from memsync.fast import briefing, index
from memsync.home import Home
from memsync.memory import indexing
from memsync.memory.here import Here, opened
from memsync.system.environment import Environment, Paths
from memsync.system.stamps import stamp_of

NOTHING = "Nothing has been saved for this project yet."


def for_command(here: Here, budget: int, agent: str) -> str:
    """With no agent named, nothing is left out for being loaded already."""
    with indexing.current(here, here.team, agents=bool(agent)) as db:
        return briefing.Briefing(db, here.project, here.team_folder, agent).text(budget, _global(here, agent))


def _global(here: Here, agent: str, seconds: float = math.inf) -> dict[str, list[str]]:
    """What the default space has to say in a claimed project."""
    with here.in_default_space() as default:
        if not default:
            return {}
        with indexing.current(default, None, seconds, agents=bool(agent)) as db:
            return briefing.Briefing(db, "", "", agent).sections()


def for_hook(environment: Environment, paths: Paths, folder: str, agent: str) -> str:
    """Catch the index up, and give what the agent does not load by itself, or "". It never raises."""
    with suppress(Exception), opened(Home.load(environment, paths), folder) as here:
        stamps = {path: stamp_of(path) for path in _deciding(here)}
        # While another process fills the index, what it held before will do.
        with (
            suppress(MemsyncError, sqlite3.OperationalError),
            indexing.current(here, here.team, briefing.HOOK_SECONDS, agents=True) as db,
        ):
            known = {name: each for name, each in index.get(db, "folders", {}).items() if os.path.isdir(name)}
            index.put(db, "folders", known | {folder: (here.project, here.team_folder, stamps)})
        more = {}
        with suppress(MemsyncError, sqlite3.OperationalError):
            more = _global(here, agent, briefing.HOOK_SECONDS)
        with closing(index.connect(paths, briefing.HOOK_SECONDS)) as db:
            return briefing.Briefing(db, here.project, here.team_folder, agent).text(0, more)
    return ""


def _deciding(here: Here) -> list[str]:
    """The paths that say which project a folder is in, and what its team has saved."""
    configs = [here.paths.config, here.paths.of("").config]
    if not here.checkout or not here.team:
        return [*configs, here.folder]
    tree = here.checkout.trees[0]
    origin = os.path.join(tree.common_dir, "config") if tree.git_dir else here.folder
    saved = (path for each in (here.team, here.team.workspace) for path in (*each.folders(), *each.files()))
    return [*configs, origin, *saved]
