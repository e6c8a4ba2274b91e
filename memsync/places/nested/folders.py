"""Which subfolders get places for instructions, and which file must not be made for the sake of the rest."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memsync import causes
from memsync.agents.table import Agent, Row
from memsync.home import Home
from memsync.model.keys import Scope
from memsync.places.base import Place
from memsync.places.bind import is_excluded_path
from memsync.places.nested.fallbacks import existing, fallbacks, paths_in
from memsync.places.nested.search import Search, is_ours
from memsync.places.projects import Checkout
from memsync.places.work_tree import WorkTree
from memsync.reports import Report
from memsync.store.store import Store
from memsync.system.stamp_log import StampLog

Unmade = tuple[Agent, list[Place], str]  # the files that would stop an agent reading this one


class Nested:
    """Gives each tree its `nested`: the folders that have a file or an item in any tree of its project."""

    def __init__(
        self, home: Home, store: Store, stamps: StampLog, trees: list[tuple[Checkout, WorkTree]]
    ) -> None:
        self._home, self._state = home, store.state
        self._searches = {
            tree: Search(tree.git, store.state, stamps, home.environment)
            for _, tree in trees
            if (tree.git.git_dir or tree.config) and tree.root != home.paths.home
        }
        names: dict[str, set[str]] = defaultdict(set)  # by project, or by the path of one checkout
        for scope, kind in store.items.collections() if self._searches else ():
            if kind == "instructions":
                names[Scope.parse(scope).owner].update(store.collection(scope, kind))
        searched = [(checkout, tree) for checkout, tree in trees if tree in self._searches]
        for checkout, tree in searched:
            names[checkout.id].update(self._searches[tree].files)
        for checkout, tree in searched:
            folders = {
                name.rpartition("/")[0] for name in names[checkout.id] | names[home.paths.show(tree.root)]
            }
            tree.nested = [folder for folder in sorted(folders) if is_ours(tree.root, folder, stamps)]
            self._searches[tree].watch(tree.nested)

    def keep_fallbacks(self, tree: WorkTree, agents: list[Agent], places: Iterable[Place]) -> Report:
        """Where an agent reads a fallback that can have no mirror, the file that would end it is not made."""
        report, show = Report(), self._home.paths.show
        if not tree.config or tree not in self._searches:
            return report
        by_path = {place.path: place for place in places if place.tree is tree}
        for agent, unmade, kept in (*self._unread(tree, agents, by_path), *self._stand_ins(agents, by_path)):
            for place in unmade:
                place.create = False
            text = f"{unmade[0].show()} is not made, since {agent.title} would stop reading {show(kept)}"
            report.news(text, standing=True, cause=causes.NOT_HELD)
        return report

    def _unread(self, tree: WorkTree, agents: list[Agent], places: dict[str, Place]) -> Iterator[Unmade]:
        """Such an agent goes on reading its fallback, so that is where its mirrors go."""
        home = self._home
        for agent, row in fallbacks(agents):
            if existing(home, agent, tree.root, row.unless):
                continue
            unmade, lost = [], self._without_mirror(tree, agent, row)
            is_due = any(each.is_main and os.path.lexists(each.path) for each in places.values())
            if not lost and is_due and tree.config and agent.id in tree.config.get("providers", [agent.id]):
                lost = self._in_ignored_folders(tree, row)
            for folder in tree.folders if lost else ():
                own, fallback = map(places.get, paths_in(folder, (row.unless[0], row.path)))
                if own and fallback and not existing(home, agent, folder, row.unless):
                    unmade.append(own)
                    fallback.readers.add(agent.id)
            if unmade:
                yield agent, unmade, min(lost)

    def _stand_ins(self, agents: list[Agent], places: dict[str, Place]) -> Iterator[Unmade]:
        mains = [
            place for place in places.values() if place.is_main_or_nested and place.row.tier == "project"
        ]
        missing = [place for place in mains if not os.path.lexists(place.path)]
        for agent in agents:
            own = [place for place in missing if agent.id in place.readers]
            names = agent.stand_ins(self._home.agents.roots[agent.id]) if own else []
            for place in own:
                files = (os.path.join(os.path.dirname(place.path), name) for name in names)
                if (read := next(filter(os.path.isfile, files), "")) and read not in places:
                    yield agent, [place], read

    def _without_mirror(self, tree: WorkTree, agent: Agent, row: Row) -> set[str]:
        """The fallback's files above the project, and in folders below it that are left alone."""
        home, name = self._home, row.path.rpartition("/")[2]
        below = {tree.path(file) for file in self._searches[tree].files if file.endswith(f"/{name}")}
        files = {*filter(os.path.isfile, below), *existing(home, agent, tree.root, row.everywhere)}
        configs = [config for config in (home.config, tree.config) if config]
        placed = (path for folder in tree.folders for path in paths_in(folder, [row.path]))
        return files - {path for path in placed if not any(is_excluded_path(home, c, path) for c in configs)}

    def _in_ignored_folders(self, tree: WorkTree, row: Row) -> set[str]:
        """Searching them is slow, so it is done only before a file is made, and the answer is kept."""
        memo = f"unmirrored {tree.root}"
        if not (found := set(filter(os.path.isfile, self._state.get(memo, [])))):
            below = self._searches[tree].untracked(row.path.rpartition("/")[2])
            found = {tree.path(file) for file in below if file.rpartition("/")[0] not in tree.nested}
            self._state.set(memo, sorted(found)[:1])
        return found
