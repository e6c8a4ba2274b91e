"""Catching the index up for a briefing. `fast/briefing.py` writes the text."""

import math
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from memsync.errors import MemsyncError
from memsync.fast import briefing, index
from memsync.home import Home
from memsync.memory import indexing
from memsync.memory.documents import facet, tokenised
from memsync.memory.here import Here, opened
from memsync.system.environment import Environment, Paths
from memsync.system.stamps import stamp_of

NOTHING = "Nothing has been saved for this project yet."
_WORKER_SECONDS = 2  # for catching up; a hook may be waiting for the worker's next sync
_MOST_FILES, _COMMON, _RELATED, _BRANCHES = 200, 40, 8, 20


def for_command(here: Here, budget: int, agent: str, changed: list[str] | None = None) -> str:
    """With no agent named, nothing is left out for being loaded already. `changed` are the branch's files."""
    with indexing.current(here, here.team, agents=bool(agent)) as db, _default(here, agent) as default:
        if changed is not None:
            _remember_related(db, here, changed)
        return briefing.Briefing(db, agent, *_where(here)).text(budget, default)


@contextmanager
def _default(here: Here, agent: str, seconds: float = math.inf) -> Iterator[briefing.Briefing | None]:
    """What the default space has to say in a claimed project."""
    with here.in_default_space() as default, ExitStack() as stack:
        db = default and stack.enter_context(indexing.current(default, None, seconds, agents=bool(agent)))
        yield briefing.Briefing(db, agent) if db else None


def for_hook(environment: Environment, paths: Paths, folder: str, agent: str, spare: float = 0) -> str:
    """Catch the index up, and give what the agent does not load by itself, or "". It never raises.

    `spare` are the seconds that the pull has left of the hook's budget.
    """
    with suppress(Exception), opened(Home.load(environment, paths), folder) as here, ExitStack() as stack:
        stamps = {path: stamp_of(path) for path in _deciding(here)}
        # While another process fills the index, what it held before will do.
        with (
            suppress(MemsyncError, sqlite3.OperationalError),
            indexing.current(here, here.team, briefing.HOOK_SECONDS + spare, agents=True) as db,
        ):
            known = {name: each for name, each in index.get(db, "folders", {}).items() if os.path.isdir(name)}
            index.put(db, "folders", known | {folder: (*_where(here), stamps)})
        default = None
        with suppress(MemsyncError, sqlite3.OperationalError):
            default = stack.enter_context(_default(here, agent, briefing.HOOK_SECONDS))
        with closing(index.connect(paths, briefing.HOOK_SECONDS)) as db:
            return briefing.Briefing(db, agent, *_where(here)).for_hook(default)
    return ""


def prepare(environment: Environment, paths: Paths, folder: str, changed: list[str]) -> None:
    """What a hook has no time for: working out what concerns the branch's files."""
    with (
        opened(Home.load(environment, paths), folder) as here,
        indexing.current(here, here.team, _WORKER_SECONDS) as db,
    ):
        _remember_related(db, here, changed)


def _where(here: Here) -> tuple[str, str, str]:
    return here.project, here.team_folder, here.checkout.trees[0].git_dir if here.checkout else ""


def _remember_related(db: sqlite3.Connection, here: Here, changed: list[str]) -> None:
    """The notes and entries that name these files. A name that many hold counts for little."""
    names = {os.path.basename(path): 4 for path in changed[:_MOST_FILES]}
    # A page is named with an everyday word, as `AGENTS.md` is.
    stems = {stem: 1 for stem, suffix in map(os.path.splitext, names) if len(stem) > 3 and suffix != ".md"}
    kinds = " OR ".join(f'"{facet("kind", kind)}"' for kind in ("note", index.ENTRY))
    query = f"SELECT rowid FROM words WHERE words MATCH ? LIMIT {_COMMON}"
    scores: dict[int, float] = defaultdict(float)
    for name, weight in (stems | names).items():
        phrase = tokenised(name.encode(errors="replace").decode()).replace('"', " ")
        ids = db.execute(
            query, (f'"{phrase}" AND "{facet("project", here.project)}" AND ({kinds})',)
        ).fetchall()
        for (doc_id,) in ids if len(ids) < weight * _COMMON // 4 else ():
            scores[doc_id] += weight / len(ids)
    best = sorted(scores, key=lambda doc_id: (scores[doc_id], doc_id), reverse=True)[:_RELATED]
    memo, branch = f"related {here.team_folder}", briefing.branch_of(_where(here)[2])
    others = [each for each in index.get(db, memo, {}).items() if each[0] != branch]
    index.put(db, memo, dict([*others[-_BRANCHES:], (branch, best)]))


def _deciding(here: Here) -> list[str]:
    """The paths that say which project a folder is in, and what its team has saved."""
    configs = [here.paths.config, here.paths.of("").config]
    if not here.checkout or not here.team:
        return [*configs, here.folder]
    tree = here.checkout.trees[0]
    origin = os.path.join(tree.common_dir, "config") if tree.git_dir else here.folder
    saved = (path for each in (here.team, here.team.workspace) for path in (*each.folders(), *each.files()))
    return [*configs, origin, *saved]
