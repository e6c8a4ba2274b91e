"""What lies in the agents' folders and is not synced."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from memsync.agents.lookup import names_in
from memsync.automate.hooks import SessionHooks
from memsync.exchange.gate import secrets_in_name
from memsync.formats.restrictions.manual import POLICY_FILE
from memsync.kinds import Layout
from memsync.places.added.refusals import AGENTS_STATE, LOCAL, SYNCED, Refusals
from memsync.places.base import Place
from memsync.places.bind import is_excluded, is_excluded_path, is_wanted
from memsync.places.skills import SkillsPlace
from memsync.store.store import OURSELVES
from memsync.sync.pipeline import Sync
from memsync.system.environment import is_within, upwards
from memsync.system.real_paths import RealPaths

_UNKNOWN = "memsync does not know it; `memsync add PATH` syncs it"
_OWN = "each device installs its own"
_EXCLUDED = "the config excludes it"


class Left(NamedTuple):
    path: str  # a folder stands for all that is in it
    agent: str
    why: str


class Leftovers:
    def __init__(self, sync: Sync) -> None:
        self._home, self._store = sync.home, sync.store
        self._refusals = Refusals(sync.home, sync.store, sync.found.found)
        self._places = [place for place in sync.found.found if place.agents.keys() - {OURSELVES}]
        self._real = RealPaths()
        self._roots = {each["root"] for each in sync.home.agents.roots.values()}
        self._synced: set[str] = set()  # real paths
        hooks = SessionHooks(sync.home).uninstall(dry_run=True)
        self._reasons = {os.path.realpath(step.path): _OWN for step in hooks if step.changed}
        for place in sync.found.found:
            self._add(place)
        # Only these are looked into, so gigabytes of transcripts and caches are never walked.
        self._partly = {each for path in self._synced for each in upwards(path)[1:]}
        self._mixed = {each for path in self._reasons for each in upwards(path)[1:]}
        self._mixed |= {place.real for place in self._places if os.path.isdir(place.real)}

    def _add(self, place: Place) -> None:
        real = os.path.realpath
        for name in {*place.entries, *place.blocked}:
            if why := self._why_not_in(place, name):
                self._reasons[real(place.file(name if place.is_blocked(name) else place.unit(name)))] = why
            else:
                self._synced.update(map(real, (place.file(name), *place.beside(name))))
        if isinstance(place, SkillsPlace):  # these stand for a field of the skill
            self._synced.update(real(place.file(f"{s}/{POLICY_FILE}")) for s in place.guarded.added_policies)
        if place.layout in (Layout.SERVERS, Layout.SETTINGS):  # the facts tell of the keys that stay
            self._synced.add(place.real)
        for name in place.row.skip if place.layout is not Layout.IMPORTS else ():
            self._reasons[os.path.join(place.real, name)] = LOCAL

    def _why_not_in(self, place: Place, name: str) -> str:
        if name in place.staying:
            return place.staying[name]
        if name in place.slots and name in place.entries:
            return ""
        if place.kind == "skill" and place.unit(name) == OURSELVES:
            return _OWN
        if is_excluded(place, name):
            return _EXCLUDED
        if not is_wanted(place, name):
            return "`memsync keep` keeps it to others"
        if os.path.islink(path := place.file(name)) and not os.path.exists(path):
            return "it is a link to nothing"
        if place.is_main_or_nested and not place.is_blocked(name):
            return "it only imports other files"
        return "it is skipped or waits; see `memsync status`"

    def all(self) -> Iterator[Left]:
        agents, seen = self._home.agents, set[str]()
        for agent in agents.enabled:
            folders = [
                place.path for place in self._places if agent.id in place.agents and not place.checkout
            ]
            for folder in (agents.roots[agent.id]["root"], *filter(os.path.isdir, folders)):
                for path, why in self._walk(folder, seen) if folder != self._home.paths.home else ():
                    yield Left(path, agent.id, why)

    def _walk(self, folder: str, seen: set[str]) -> Iterator[tuple[str, str]]:
        # One answer does for the thousands of transcripts that lie beside a project's notes.
        is_history = self._why(folder) == AGENTS_STATE and folder not in self._roots
        for name in names_in(folder):
            real = self._real[path := os.path.join(folder, name)]
            if real in seen:
                continue
            seen.add(real)
            why = self._reasons.get(real)
            if real in self._partly or (real in self._mixed and not why):
                yield from self._walk(path, seen)
            elif real in self._synced:
                continue
            elif is_history and not why and os.path.isfile(path):
                yield path, AGENTS_STATE
            elif secrets_in_name(self._store, name):
                yield os.path.join(folder, "..."), "its name looks like a secret"
            else:
                yield path, why or self._why(path)

    def _why(self, path: str) -> str:
        home = self._home
        if is_excluded_path(home, home.config, path):
            return _EXCLUDED
        if not is_within(path, home.paths.home):
            return "memsync does not know it, and it is outside the home"
        name = os.path.relpath(path, home.paths.home).replace(os.sep, "/")
        why = self._refusals.why(name, is_folder=os.path.isdir(path))
        return (
            "it is a draft or a cache, or its kind is off under [resources]"
            if why == SYNCED
            else why or _UNKNOWN
        )
