"""Turning the providers' tables into the places that this device has."""

import os
from collections import Counter
from collections.abc import Mapping

from memsync.agents.lookup import expand
from memsync.agents.table import Agent, Memory, Row
from memsync.errors import NO_PROVIDER, USAGE, MemsyncError
from memsync.git.checkout import find_tree
from memsync.kinds import KINDS
from memsync.model.keys import GLOBAL, MAIN, Scope
from memsync.places.base import Place
from memsync.places.entries import ChoicesPlace, Document, EntriesPlace, ServersPlace
from memsync.places.files import FilePlace, FolderPlace
from memsync.places.imported import ImportsPlace
from memsync.places.projects import Checkout
from memsync.places.skills import SkillsPlace
from memsync.places.work_tree import WorkTree
from memsync.store.choices import TABLES
from memsync.sync.run import OURSELVES, Run

_RESOURCE_OF = {name: kind.resource for name, kind in KINDS.items()}


def choice_places(run: Run) -> list[Place]:
    document = Document(run.config.path, "toml")
    places: list[Place] = []
    for table in TABLES if run.config.remote else ():
        row = Row(table, "global", "", syntax="toml", pointer=(table,))
        place = ChoicesPlace(run, row, run.config.path, os.path.realpath(run.config.path), OURSELVES)
        place.document, place.shared, place.create = document, GLOBAL, True
        place.agents, place.readers = {OURSELVES: 0}, {OURSELVES}
        places.append(place)
    return places


def project_scope(checkout: Checkout, tier: str, place: str = "") -> str:
    return str(Scope(tier.replace("project", "kept") if checkout.kept else tier, checkout.id, place))


class PlaceFinder:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._places: dict[str, Place] = {}
        self._documents: dict[str, Document] = {}
        self._reals: dict[str, str] = {}
        self._enabled = {provider.id for provider in run.agents.enabled}
        scopes = [Scope.parse(scope) for scope in run.store.scopes()]
        self._carried = {
            scope.project for scope in scopes if scope.place or scope.tier in ("project", "kept")
        }
        self._carried |= {s.project for s in scopes if run.store.shelf(str(s), "instructions")}
        self._carried |= {s.project for s in scopes if run.store.shelf(str(s), "rule")}

    def find(self, checkouts: list[Checkout]) -> list[Place]:
        run = self._run
        # What one work tree of a project is about to record, the others get in the same run.
        trees = Counter(checkout.id for checkout in checkouts for _ in checkout.trees)
        self._carried |= {project for project, number in trees.items() if number > 1}
        if run.config.remote:
            for provider in run.agents.enabled:
                self._add_global(provider)
            run.watch.add(*run.agents.signs())
            folders = {checkout.root: checkout.folders for checkout in checkouts}
            for provider in run.agents.enabled:
                memories = provider.memory_folders(run.agents.roots[provider.id], folders)
                for checkout in checkouts:
                    self._add_beside(provider, checkout, memories.get(checkout.root, []))
        for checkout in checkouts:
            for tree in checkout.trees:
                work_tree = WorkTree(run, tree)
                mirrored = work_tree.config.get("providers", self._enabled) if work_tree.config else ()
                self._add_inside(
                    checkout, work_tree, {*mirrored, *(self._enabled if run.config.remote else ())}
                )
        places = list(self._places.values())
        self._filter(places)
        return places

    def of_project(self, checkout: Checkout, agents: list[str]) -> list[Place]:
        """Every place that these agents, or else any, could have for one project."""
        run = self._run
        self._enabled = set(agents or run.agents.known)
        self._carried = {checkout.id}
        for provider in run.agents.enabled:
            if provider.id in self._enabled:
                memories = provider.memory_folders(run.agents.roots[provider.id], {checkout.root: []})
                self._add_beside(provider, checkout, memories.get(checkout.root, []))
        self._add_inside(checkout, WorkTree(run, checkout.trees[0]), self._enabled)
        places = list(self._places.values())
        self._filter(places)
        return places

    def _add_global(self, provider: Agent) -> None:
        roots = self._run.agents.roots[provider.id]
        rows = [row for row in provider.rows if row.tier in ("global", "agent")]
        if provider.follows_imports:
            others = {row.path.split("/")[1] for row in rows if row.path.startswith("{root}/")}
            others |= self._others_in(roots["root"])
            rows.append(Row("import", "global", "{root}", skip=tuple(sorted(others))))
        for rank, row in enumerate(rows):
            place = self._add(provider, row, rank, roots)
            if place and not place.own:
                place.provider = self._owner(place) if row.tier == "global" else provider.id
                # What an agent generates is each device's own: two of them are not versions of one file.
                device = self._run.device.name if row.read_only and row.tier == "agent" else ""
                place.own = str(Scope("agent", place.provider, device))
                place.shared = GLOBAL if row.tier == "global" else ""
                place.group = "" if row.tier == "global" else provider.id
            if isinstance(place, ImportsPlace):
                place.main = next(expand(each.path, roots) for each in rows if each.name == MAIN)

    def _others_in(self, root: str) -> set[str]:
        """The folders in which any agent, enabled or not, keeps what it runs. Some share a root."""
        agents = self._run.agents
        paths = (
            expand(row.path, agents.roots[name])
            for name, provider in agents.known.items()
            for row in provider.rows
            if row.tier in ("global", "agent") and row.kind in ("skill", "subagent", "command")
        )
        return {path[len(root) + 1 :].split(os.sep)[0] for path in paths if path.startswith(root + os.sep)}

    def _owner(self, place: Place) -> str:
        """The same on every device, whichever agents are enabled there."""
        for name, provider in self._run.agents.known.items():
            rows = (row for row in provider.rows if row.tier == "global" and row.kind == place.kind)
            if any(expand(row.path, self._run.agents.roots[name]) == place.path for row in rows):
                return name
        return place.provider

    def _add_beside(self, provider: Agent, checkout: Checkout, memories: list[Memory]) -> None:
        """What an agent keeps about a project in its own folder."""
        roots = self._run.agents.roots[provider.id]
        for row in provider.rows:
            if row.tier != "project-local" or row.path.startswith("{project}"):
                continue
            if row.path.startswith("{memory}"):
                sites = [(row, {"memory": memory.path}, memory.claim) for memory in memories]
            else:
                folder = checkout.root.replace(os.sep, "/")
                pointer = tuple(folder if part == "{project}" else part for part in row.pointer)
                sites = [(row._replace(pointer=pointer), roots, None)] if checkout.trees else []
            for site_row, folders, claim in sites:
                if place := self._add(provider, site_row, 0, folders):
                    self._give(place, checkout, claim)

    def _give(self, place: Place, checkout: Checkout, claim: tuple[str, bytes] | None) -> None:
        if place.checkout is None and not place.own:
            place.checkout, place.group, place.claim = checkout, place.id, claim
            place.own = project_scope(checkout, "project-local", place.provider)
            place.shared = project_scope(checkout, "project-local") if place.kind == "note" else ""
            place.create &= bool(checkout.trees)
        elif place.checkout and (place.checkout.id, place.checkout.kept) == (checkout.id, checkout.kept):
            place.create |= bool(checkout.trees)
        else:
            place.unknown = True
            show = self._run.paths.show
            other = show(place.checkout.root) if place.checkout else "all projects"
            self._run.report.note(
                f"{place.show()} is held: the agent uses it for both {other} and {show(checkout.root)}. "
                "Rename one of the two folders"
            )

    def _add_inside(self, checkout: Checkout, tree: WorkTree, agents: set[str]) -> None:
        run = self._run
        if tree.broken or tree.root == run.paths.home:  # in the home, these are the global places
            return
        try:
            present = set(os.listdir(tree.root))
        except OSError:
            return
        if ".claude" in present:  # this can move the project's memory folder
            run.watch.add(os.path.join(tree.root, ".claude", "settings.local.json"))
        everything = bool(tree.config) or checkout.id in self._carried
        for name, provider in run.agents.known.items():
            if name not in agents:
                continue
            for rank, row in enumerate(provider.rows):
                if row.path.startswith("{project}/") and (everything or row.path.split("/")[1] in present):
                    place = self._add(provider, row, rank, {"project": tree.root}, tree)
                    if place and not place.own and not place.tree:
                        place.checkout, place.tree, place.group = checkout, tree, tree.root
                        tree.places.append(place)

    def _add(
        self,
        provider: Agent,
        row: Row,
        rank: int,
        folders: Mapping[str, str],
        tree: WorkTree | None = None,
    ) -> Place | None:
        run = self._run
        resource = f"resources.{_RESOURCE_OF[row.kind]}"
        if not run.config.get(resource, True) or (
            tree and tree.config and not tree.config.get(resource, True)
        ):
            return None
        path = expand(row.path, folders)
        if not os.path.isabs(path):
            return None  # the agent has no such folder on this device
        if path not in self._reals:
            self._reals[path] = os.path.realpath(path)
        new = _class_of(row)(run, row, path, self._reals[path], provider.id)
        place = self._places.setdefault(new.id, new)
        if place.tree is not tree and place is not new:
            return None  # a link from a checkout to a place that has an owner already
        if isinstance(place, EntriesPlace):
            place.document = self._documents.setdefault(place.real, Document(path, row.syntax))
        if place.path != path and path == place.real:
            place.path = path  # named by the file itself, not by a link to it
        place.agents.setdefault(provider.id, rank)
        place.rows.setdefault(provider.id, row)
        if not row.create and not row.read_only and not row.name:
            # An app's own file is started wherever the app has its folder.
            sign = os.path.dirname(path) if row.app else path
            run.watch.add_presence(sign)
            place.in_use |= os.path.exists(sign)
            place.alone |= place.in_use and not row.loads
        place.create |= (row.create or place.in_use) and not row.read_only
        if row.loads and not self._is_switched_off(provider, row, folders):
            place.readers.add(provider.id)
        return place

    def _is_switched_off(self, provider: Agent, row: Row, folders: Mapping[str, str]) -> bool:
        """Whether a row is only a fallback that the agent does not read, or that one new file would end."""
        if not row.unless:
            return False
        first = next(each for each in provider.rows if each[:2] == row[:2] and each.name == row.name)
        if first.path == row.path:
            return False
        if "project" not in folders:
            self._run.watch.add(*(expand(each, folders) for each in row.unless))
        return "project" in folders or any(os.path.exists(expand(each, folders)) for each in row.unless)

    def _filter(self, places: list[Place]) -> None:
        filters = self._run.options.filters
        project = find_tree(os.path.realpath(filters.project)).main_root if filters.project else ""
        if project and not any(_is_in(checkout, project) for checkout in self._run.checkouts):
            raise MemsyncError(
                "this folder is in no project; run it in a checkout, or without --project", USAGE
            )
        for name in filters.providers:
            if not any(name in place.agents for place in places):
                raise MemsyncError(
                    f"{name} is not enabled here; add it with `memsync setup --providers {name}`", NO_PROVIDER
                )
        for place in places:
            tiers = {"global" if place.row.tier == "agent" else place.row.tier}
            place.active = (
                (not filters.providers or any(name in place.agents for name in filters.providers))
                and (not filters.tiers or not tiers.isdisjoint(filters.tiers))
                and (not filters.resources or _RESOURCE_OF[place.kind] in filters.resources)
                and (not project or bool(place.checkout and _is_in(place.checkout, project)))
            )


def _is_in(checkout: Checkout, folder: str) -> bool:
    is_plain_folder = bool(checkout.trees) and not checkout.trees[0].git_dir
    return checkout.root == folder or (is_plain_folder and folder.startswith(checkout.root + os.sep))


def _class_of(row: Row) -> type[Place]:
    special: dict[str, type[Place]] = {"server": ServersPlace, "skill": SkillsPlace, "import": ImportsPlace}
    return special.get(row.kind) or (FilePlace if row.name else FolderPlace)
