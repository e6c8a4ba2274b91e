"""Turning the providers' tables into the places that this device has."""

import os
from collections import Counter
from collections.abc import Callable
from itertools import product

from memsync.agents.lookup import expand, names_in
from memsync.agents.rows import nested as nested_rows
from memsync.agents.table import Agent, Memory, Roots, Row
from memsync.errors import NO_PROVIDER, USAGE, MemsyncError
from memsync.git.checkout import find_tree
from memsync.home import Home
from memsync.kinds import KINDS, SETTINGS, TABLES, Layout, Trust
from memsync.model.keys import GLOBAL, MAIN, Scope, is_main_or_nested
from memsync.places.agreement import Agreements, CheckoutConfigs
from memsync.places.base import Place
from memsync.places.entries import ChoicesPlace, Document, EntriesPlace, ServersPlace
from memsync.places.files import FilePlace, FolderPlace
from memsync.places.filters import Filters
from memsync.places.folders.rebuilt import RebuiltPlace
from memsync.places.folders.unlinked import switch_off_unlinked
from memsync.places.generated import GeneratedPlace
from memsync.places.imported import ImportsPlace
from memsync.places.instructions.files import InstructionsPlace, MainPlace
from memsync.places.local_paths import Planned
from memsync.places.nested.folders import Nested
from memsync.places.owners import owner_of
from memsync.places.projects import Checkout, memory_folders
from memsync.places.projects.ownership import is_own_place
from memsync.places.projects.spellings import keys_of
from memsync.places.settings.place import AWAITING, SettingsPlace, global_rows, project_rows
from memsync.places.skills import SkillsPlace
from memsync.places.work_tree import WorkTree
from memsync.reports import NO_ANSWERS, Answers, Report
from memsync.store.store import OURSELVES, Store
from memsync.system.real_paths import RealPaths
from memsync.system.stamp_log import StampLog

_CLASSES: dict[Layout, type[Place]] = {
    Layout.SERVERS: ServersPlace,
    Layout.SETTINGS: SettingsPlace,
    Layout.FOLDERS: SkillsPlace,
    Layout.IMPORTS: ImportsPlace,
}


def choice_places(home: Home, store: Store) -> list[Place]:
    path = home.config.path
    document = Document(path, "toml")
    places: list[Place] = []
    for table in TABLES if home.config.remote else ():
        row = Row(table, "global", "", syntax="toml", pointer=(table,))
        place = ChoicesPlace(home, store, row, path, os.path.realpath(path), OURSELVES)
        place.document, place.shared, place.create = document, GLOBAL, True
        place.agents, place.readers = {OURSELVES: 0}, {OURSELVES}
        places.append(place)
    return places


class PlaceFinder:
    def __init__(self, home: Home, store: Store, stamps: StampLog, filters: Filters, folder: str) -> None:
        self._home = home
        self._agents = home.agents
        self._store = store
        self._stamps = stamps
        self._filters = filters
        self._report = Report()
        self._configs = CheckoutConfigs(home, store, stamps, folder, self._report)
        self._places: dict[str, Place] = {}
        self._documents: dict[str, Document] = {}
        # Places beside the checkouts: those that each may be for, with the marker that would claim it.
        self._claims: dict[Place, dict[Checkout, tuple[str, bytes] | None]] = {}
        self._planned: Planned = {}
        self._real = RealPaths()
        self._linked: set[str] = set()  # the paths that lead through a link
        self._enabled = {provider.id for provider in self._agents.enabled}
        self._with_settings: set[str] = set()  # projects
        self._awaiting = store.state.get(AWAITING, ())
        self._carried: set[str] = set()  # projects that may get files in places that are not there yet

    def find(
        self,
        checkouts: list[Checkout],
        answers: Answers = NO_ANSWERS,
        *,
        agrees: bool = False,
        typed: Callable[[], bool] = lambda: True,
        once: bool = False,
    ) -> tuple[list[Place], Report]:
        """With `agrees`, the user agrees to the config of the checkout in which memsync runs."""
        remote, agreements = self._home.config.remote, Agreements(self._store)
        own = [each for each in checkouts if each.space == self._home.spaces.own]
        if agrees:
            self._configs.agree(agreements, own, typed, once=once)
        for text, kind in self._store.items.collections():
            scope = Scope.parse(text)
            if kind == "setting":
                self._with_settings.add(scope.project)
                continue
            if scope.place or scope.tier in ("project", "kept") or kind in ("instructions", "rule"):
                self._carried.add(scope.project)
        # A project's other work trees need their places too, to get what one of them is about to record.
        numbers = Counter(checkout.id for checkout in checkouts for _ in checkout.trees)
        self._carried |= {project for project, number in numbers.items() if number > 1}
        if remote:
            for provider in self._agents.enabled:
                self._add_global(provider)
            self._stamps.add(*self._agents.signs())
            folders = {checkout.root: checkout.folders for checkout in checkouts}
            for provider in self._agents.enabled:
                memories = memory_folders(self._home, provider, folders)
                for checkout in checkouts:
                    self._add_beside(provider, checkout, memories.get(checkout.root, []))
            self._give_out(answers)
        trees = [(each, self._configs.work_tree(tree, agreements)) for each in own for tree in each.trees]
        in_use = [(checkout, tree) for checkout, tree in trees if tree and (remote or tree.config)]
        nested = Nested(self._home, self._store, self._stamps, in_use)
        for checkout, tree in in_use:
            mirrored = tree.config.get("providers", self._enabled) if tree.config else ()
            names = {*mirrored, *(self._enabled if remote else ())}
            self._add_inside(checkout, tree, names)
            agents = [agent for name, agent in self._agents.known.items() if name in names]
            self._add_nested(checkout, tree, agents)
            if remote and self._home.config.syncs(SETTINGS) and tree.root != self._home.paths.home:
                self._add_settings(checkout, tree)
            self._report.add(nested.keep_fallbacks(tree, agents, self._places.values()))
        places = self._filtered(checkouts)
        return places, self._report.add(switch_off_unlinked(self._store, places, self._linked, self._stamps))

    def of_project(self, checkout: Checkout, agents: list[str]) -> tuple[list[Place], Report]:
        """Every place that these agents, or else any, could have for one project."""
        self._enabled = set(agents or self._agents.known)
        self._carried = {checkout.id}
        for provider in self._agents.enabled:
            if provider.id in self._enabled:
                memories = memory_folders(self._home, provider, {checkout.root: []})
                self._add_beside(provider, checkout, memories.get(checkout.root, []))
        self._give_out(NO_ANSWERS)
        if work_tree := self._configs.work_tree(checkout.trees[0], None):
            self._add_inside(checkout, work_tree, self._enabled)
        return self._filtered([checkout]), self._report

    def _add_global(self, provider: Agent) -> None:
        roots = self._agents.roots[provider.id]
        rows = [row for row in provider.rows if row.tier in ("global", "agent")]
        if provider.follows_imports:
            others = {row.path.split("/")[1] for row in rows if row.path.startswith("{root}/")}
            others |= self._others_in(roots["root"])
            rows.append(Row("import", "global", "{root}", skip=tuple(sorted(others))))
        if self._home.config.syncs(SETTINGS):
            rows += global_rows(self._store, self._stamps, provider.id, roots)
        marker = provider.marker(roots)
        for rank, row in enumerate(rows):
            place = self._add(provider, row, rank, roots)
            if place and marker:
                place.claim = (marker, b"")
            if place and not place.own:
                place.provider = self._owner(place) if row.tier == "global" else provider.id
                # What an agent generates is each device's own: two of them are not versions of one file.
                device = self._store.device.name if row.read_only and row.tier == "agent" else ""
                place.own = str(Scope("agent", place.provider, device))
                place.shared = GLOBAL if row.tier == "global" else ""
                place.group = "" if row.tier == "global" else provider.id
            if isinstance(place, ImportsPlace):
                place.main = next(expand(each.path, roots) for each in rows if each.name == MAIN)

    def _others_in(self, root: str) -> set[str]:
        """The folders in which any agent, enabled or not, keeps what it runs. Some share a root."""
        agents = self._agents
        paths = (
            expand(row.path, agents.roots[name])
            for name, provider in agents.known.items()
            for row in provider.rows
            if row.tier in ("global", "agent") and KINDS[row.kind].trust is not Trust.FREE and not row.pointer
        )
        return {path[len(root) + 1 :].split(os.sep)[0] for path in paths if path.startswith(root + os.sep)}

    def _owner(self, place: Place) -> str:
        """The first known agent that has this place, so that every device names the same one."""
        for name, provider in self._agents.known.items():
            rows = (row for row in provider.rows if row.tier == "global" and row.kind == place.kind)
            if any(expand(row.path, self._agents.roots[name]) == place.path for row in rows):
                return name
        return place.provider

    def _add_beside(self, provider: Agent, checkout: Checkout, memories: list[Memory]) -> None:
        """What an agent keeps about a project in its own folder."""
        roots = self._agents.roots[provider.id]
        for row in provider.rows:
            if row.tier != "project-local" or row.path.startswith("{project}"):
                continue
            if row.path.startswith("{memory}"):
                sites = [(row, {"memory": memory.path}, memory.claim) for memory in memories]
            else:
                keys = keys_of(self._store, provider.id, checkout.root) if checkout.trees else []
                pointers = (tuple(key if at == "{project}" else at for at in row.pointer) for key in keys)
                sites = [(row._replace(pointer=pointer), roots, None) for pointer in pointers]
            for site_row, folders, claim in sites:
                if place := self._add(provider, site_row, 0, folders):
                    self._claims.setdefault(place, {}).setdefault(checkout, claim)

    def _give_out(self, answers: Answers) -> None:
        for place, claims in self._claims.items():
            if place.own:
                both = f"all projects and {self._home.paths.show(next(iter(claims)).root)}"
                self._report.note(f"{place.show()} is held: the agent uses it for both {both}")
                place.unknown = True
                continue
            owner = owner_of(place, list(claims), answers, self._report)
            place.unknown = not owner
            place.checkout = checkout = owner or next(iter(claims))
            place.group, place.claim = place.id, claims.get(checkout)
            place.own = checkout.scope("project-local", place.provider)
            place.shared = checkout.scope("project-local") if place.kind == "note" else ""
            place.create &= bool(checkout.trees)

    def _add_inside(self, checkout: Checkout, tree: WorkTree, agents: set[str]) -> None:
        if tree.root == self._home.paths.home:  # in the home, these are the global places
            return
        try:
            present = set(os.listdir(tree.root))
        except OSError:
            return
        for path in (path for agent in self._agents.known.values() for path in agent.project_settings):
            if path.partition("/")[0] in present:
                self._stamps.add(os.path.join(tree.root, *path.split("/")))
        everything = bool(tree.config) or checkout.id in self._carried
        for name, provider in self._agents.known.items():
            if name not in agents:
                continue
            for rank, row in enumerate(provider.rows):
                if row.path.startswith("{project}/") and (everything or row.path.split("/")[1] in present):
                    place = self._add(provider, row, rank, {"project": tree.root}, tree)
                    if place and not place.own and not place.tree:
                        place.checkout, place.tree, place.group = checkout, tree, tree.root

    def _add_settings(self, checkout: Checkout, tree: WorkTree) -> None:
        has_items = checkout.id in self._with_settings
        for agent in self._agents.enabled:
            for row in project_rows(self._stamps, agent.id, tree.root, has_items=has_items):
                if (place := self._add(agent, row, 0, {"project": tree.root}, tree)) and not place.tree:
                    place.checkout, place.tree, place.group = checkout, tree, tree.root

    def _add_nested(self, checkout: Checkout, tree: WorkTree, agents: list[Agent]) -> None:
        folders = {"project": tree.root}
        for folder, agent in product(tree.nested, agents):
            provider = agent._replace(rows=nested_rows(agent.rows, folder))
            for rank, row in enumerate(provider.rows):
                known = self._places.get(f"{row.kind}:{self._real[expand(row.path, folders)]}")
                if known and known.row.name != row.name:
                    continue  # a link makes it the file of another folder
                if place := self._add(provider, row, rank, folders, tree):
                    place.checkout, place.tree, place.group = checkout, tree, f"{tree.root}/{folder}"

    def _add(
        self, provider: Agent, row: Row, rank: int, folders: Roots, tree: WorkTree | None = None
    ) -> Place | None:
        configs = filter(None, (self._home.config, tree.settings if tree else None))
        if not all(config.syncs(KINDS[row.kind].resource) for config in configs):
            return None
        path = expand(row.path, folders)
        if not os.path.isabs(path):
            return None  # the agent has no such folder on this device
        if row.kind == "rule" and not (row.name or row.create) and os.path.isfile(path):
            row = row._replace(name="legacy")  # one file, where later versions of the agent have a folder
        place_class = _CLASSES.get(KINDS[row.kind].layout, FilePlace if row.name else FolderPlace)
        if row.kind == "instructions" and row.name:
            place_class = MainPlace if is_main_or_nested(row.kind, row.name) else InstructionsPlace
        if row.blend:
            place_class = GeneratedPlace
        elif row.rebuilds:
            place_class = RebuiltPlace
        elif KINDS[row.kind].layout is Layout.EXTENSIONS:
            self._stamps.add_presence(path)
            if not os.path.lexists(path):
                return None
            from memsync.places.settings.extensions import ExtensionsPlace

            place_class = ExtensionsPlace
        new = place_class(self._home, self._store, row, path, self._real[path], provider.id)
        if new.real != path:
            self._linked.add(path)
        place = self._places.setdefault(new.id, new)
        if place.tree is not tree and place is not new:
            return None  # a link from a checkout to a place that has an owner already
        if isinstance(place, EntriesPlace):
            place.document = self._documents.setdefault(place.real, Document(path, row.syntax))
        place.dirty |= place.id in self._awaiting
        if isinstance(place, ServersPlace):
            place.planned = self._planned
        if place.path != path and path == place.real:
            place.path = path  # named by the file itself, not by a link to it
        place.agents.setdefault(provider.id, rank)
        place.rows.setdefault(provider.id, row)
        if not row.create and not row.read_only and not row.name:
            # An app's own file is started wherever the app has its folder.
            sign = os.path.dirname(path) if row.app else path
            self._stamps.add_presence(sign)
            place.in_use |= os.path.exists(sign)
            place.alone |= place.in_use and not row.loads
        place.create |= (row.create or place.in_use) and not row.read_only
        if row.loads and not self._is_switched_off(provider, row, folders):
            place.readers.add(provider.id)
        return place

    def _is_switched_off(self, provider: Agent, row: Row, folders: Roots) -> bool:
        """Whether a row is only a fallback that the agent does not read, or that one new file would end."""
        if not row.unless:
            return False
        first = next(each for each in provider.rows if each[:2] == row[:2] and each.name == row.name)
        if first.path == row.path:
            return False
        if "project" not in folders:
            self._stamps.add(*(expand(each, folders) for each in row.unless))
        return "project" in folders or any(os.path.exists(expand(each, folders)) for each in row.unless)

    def _is_own(self, place: Place) -> bool:
        space = place.checkout.space if place.checkout else ""
        if place.tree or is_own_place(self._home, place.path, space):
            return True
        spaces = self._home.spaces
        if space and place.kind == "note" and spaces.of_folder(place.path) == spaces.own != "":
            self._stamps.add(place.path)
            if names_in(place.path):
                text = f"{place.show()} stays on this device, since its project is another space's"
                self._report.fact(text, "memsync spaces")
        return False

    def _filtered(self, checkouts: list[Checkout]) -> list[Place]:
        filters, places = self._filters, list(self._places.values())
        if self._home.spaces.are_several:
            places = list(filter(self._is_own, places))
        project = find_tree(os.path.realpath(filters.project)).main_root if filters.project else ""
        if project and not any(_is_in(checkout, project) for checkout in checkouts):
            text = "this folder is in no project; run it in a checkout, or without --project"
            raise MemsyncError(text, USAGE)
        for name in filters.providers:
            if not any(name in place.agents for place in places):
                text = f"{name} is not enabled here; add it with `memsync setup --providers {name}`"
                raise MemsyncError(text, NO_PROVIDER)
        for place in places:
            tier = "global" if place.row.tier == "agent" else place.row.tier
            in_project = not project or bool(place.checkout and _is_in(place.checkout, project))
            place.active = in_project and filters.allow(place.agents, tier, KINDS[place.kind].resource)
        return places


def _is_in(checkout: Checkout, folder: str) -> bool:
    is_plain_folder = bool(checkout.trees) and not checkout.trees[0].git_dir
    return checkout.root == folder or (is_plain_folder and folder.startswith(checkout.root + os.sep))
