"""Finding this device's projects, and giving each the id that it has on every device."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from memsync.errors import UnreadableError, cause
from memsync.git import checkout as git
from memsync.model.keys import Scope
from memsync.reports.report import Pending, Project
from memsync.store.choices import alias_key
from memsync.sync.run import Run
from memsync.system.config import PROJECT_CONFIG, Config, initialised_root
from memsync.system.paths import is_within
from memsync.system.stamp_log import BASE
from memsync.system.stamps import identity, stamp_of, stamp_of_all

_PLAIN_FOLDERS = 4
_SEARCH_DEPTH = 4
_SEARCH_FOLDERS = 20_000
_NOT_SEARCHED = {"node_modules", "Library", "AppData", "Applications", "Pictures", "Music", "Movies", "snap"}


@dataclass(eq=False, repr=False)
class Checkout:
    """One clone of a project, with its worktrees. It is remembered when gone, for its memory folder."""

    root: str
    trees: list[git.Tree] = field(default_factory=list)  # those that are here now
    folders: list[str] = field(default_factory=list)  # in which agents have worked
    id: str = ""
    kept: bool = False
    leaving: bool = False  # another repository takes over this path, so its items are withdrawn


def is_kept(config: Config, *names: str) -> bool:
    """Whether a project with these ids, remotes or paths stays on this device."""
    return any(matches_project(pattern, *names) for pattern in config.get("projects.keep_local", ()))


def matches_project(pattern: str, *names: str) -> bool:
    path = os.path.expanduser(pattern)
    spellings = (
        pattern,
        git.normalise_url(pattern),
        path,
        os.path.realpath(path) if os.path.isabs(path) else path,
    )
    forms = {form.rstrip("/").lower() for form in spellings}
    forms |= {f"{form}/*" for form in forms} | {f"*/{form}" for form in forms if "/" not in form}
    return any(fnmatchcase(name.lower(), form) for name in names for form in forms)


class Projects:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._known: dict[str, dict[str, Any]] = run.state.get("checkouts", {})
        self._remotes: dict[str, list[Any]] = run.state.get("remotes", {})
        self._recorded = {Scope.parse(scope).project for scope in run.store.scopes()} - {""}
        self._found: dict[str, Checkout] = {}
        self._held: set[str] = set()
        self._plain: list[str] = []  # working folders that are in no project

    def find(self) -> list[Checkout]:
        run = self._run
        here = [folder for folder in (run.options.folder, run.options.filters.project) if folder]
        recent = run.state.get("plain folders", []) if run.config.remote else []
        for folder in dict.fromkeys([*here, *recent]):
            self._add(folder, visited=False)
        run.state.set("plain folders", self._plain[:_PLAIN_FOLDERS])
        if run.config.remote:
            remembered = [folder for known in self._known.values() for folder in known["folders"]]
            for folder in dict.fromkeys([*self._listed(), *remembered]):
                self._add(folder)
            for root in self._known:
                self._found.setdefault(root, Checkout(root))
        for checkout in list(self._found.values()):
            self._identify(checkout)
        if run.config.remote and self._waiting():
            self._search()
        checkouts = [checkout for root, checkout in sorted(self._found.items()) if root not in self._held]
        for checkout in checkouts:
            checkout.kept = self._is_kept(checkout.root, self._known[checkout.root])
        run.state.set("checkouts", self._known)
        run.state.set("remotes", self._remotes)
        run.report.waiting_projects = sorted(self._waiting())
        run.report.projects = [Project(each.id, each.root, each.kept) for each in checkouts if each.trees]
        return checkouts

    def look_up(self, folder: str) -> Checkout | None:
        """The project that a folder is in, as the next sync will name it. Nothing is recorded."""
        run = self._run
        tree = git.find_tree(folder)
        if not tree.git_dir:
            # The checkout may be gone by now, as when an old session is captured.
            roots = [root for root in self._known if is_within(folder, root) and root != run.paths.home]
            root = initialised_root(folder) or max(roots, key=len, default="")
            if not root and not is_kept(run.config, folder):
                return None
            tree = git.Tree(root or folder)
        root = tree.main_root
        known = self._known.get(root, {})
        remotes = self._remotes_of(tree) if tree.git_dir else known.get("remotes", [])
        own = self._own_id(root, remotes)
        if known.get("id") and known["id"] != own and known["identity"] == identity(tree.common_dir or root):
            own = known["id"]  # its remote was renamed, and the next sync makes that an alias
        kept = self._is_kept(root, {"id": own, "remotes": remotes})
        return Checkout(root, [tree], id=run.choices.project(own), kept=kept)

    def _listed(self) -> Iterator[str]:
        """The agents' own lists, read again only when they have changed."""
        run = self._run
        cache = run.state.get("lists", {})
        for provider in run.agents.enabled:
            roots = run.agents.roots[provider.id]
            run.watch.add(*provider.project_lists(roots))
            stamp = stamp_of_all(provider.project_lists(roots))
            if not stamp or stamp != cache.get(provider.id, [""])[0]:
                try:
                    cache[provider.id] = [
                        stamp,
                        [path for path in provider.projects(roots) if _is_text(path)],
                    ]
                except (UnreadableError, OSError):
                    continue  # the scan of the same file reports it, and known projects are remembered
            yield from cache[provider.id][1]
        run.state.set("lists", cache)

    def _add(self, folder: str, *, visited: bool = True) -> Checkout | None:
        if not _is_text(folder):
            return None
        if not os.path.isdir(folder):
            self._run.watch.add(folder)
            return None
        folder = os.path.realpath(folder)
        try:
            tree = git.find_tree(folder)
        except OSError:
            return None
        if not tree.git_dir:
            if self._known.get(folder, {}).get("git"):
                return None  # an empty mount point, or a checkout half removed
            if not visited:
                # Running memsync in some folder does not make it a project.
                tree = git.Tree(initialised_root(folder) or folder * self._has_memory(folder))
                if not tree.root:
                    return None
        checkout = self._found.setdefault(tree.main_root, Checkout(tree.main_root))
        for each in (tree, git.find_tree(tree.main_root) if tree.main_root != tree.root else tree):
            if each not in checkout.trees and each.common_dir == tree.common_dir:
                checkout.trees.append(each)
        for each_folder in (tree.root, folder) if visited else (tree.root,):
            if each_folder not in checkout.folders:
                checkout.folders.append(each_folder)
        return checkout

    def _has_memory(self, folder: str) -> bool:
        run = self._run
        paths = [
            memory.path
            for provider in run.agents.enabled
            for memory in provider.memory_folders(run.agents.roots[provider.id], {folder: [folder]}).get(
                folder, []
            )
            if not memory.claim
        ]
        run.watch.add(*paths, os.path.join(folder, ".git"), os.path.join(folder, PROJECT_CONFIG))
        self._plain.append(folder)
        return any(map(os.path.isdir, paths))

    def _remotes_of(self, tree: git.Tree) -> list[str]:
        if not tree.git_dir:
            return []
        config = os.path.join(tree.common_dir, "config")
        stamp = self._run.watch.note(config, stamp_of(config), BASE)
        if not stamp or stamp != self._remotes.get(tree.common_dir, [""])[0]:
            self._remotes[tree.common_dir] = [stamp, git.remotes(tree)]
        return list(self._remotes[tree.common_dir][1])

    def _own_id(self, root: str, remotes: list[str]) -> str:
        shown = self._run.paths.show(root).replace(os.sep, "/")
        names = self._run.config.get("projects.names", {})
        found = remotes[0] if remotes else shown
        return str(names.get(shown) or names.get(root) or names.get(found) or found)

    def _identify(self, checkout: Checkout) -> None:
        run, root = self._run, checkout.root
        known = self._known.get(root)
        if checkout.trees:
            try:
                known = self._observe(checkout, known)
            except (UnreadableError, OSError) as error:
                run.report.note(f"{run.paths.show(root)} is skipped: {cause(error)}")
                self._held.add(root)
                return
        assert known is not None
        checkout.id = run.choices.project(known["id"])

    def _is_kept(self, root: str, known: dict[str, Any]) -> bool:
        """A submodule, or any repository inside a project that is kept, is kept too."""
        run = self._run
        if not run.config.remote or not run.config.get("projects.keep_local"):
            return not run.config.remote
        if is_kept(run.config, run.choices.project(known["id"]), known["id"], *known["remotes"], root):
            return True
        above = git.find_tree(os.path.dirname(root))
        if not above.git_dir or above.root in (root, run.paths.home):
            return False
        try:
            remotes = self._remotes_of(above)
        except (UnreadableError, OSError):
            return True
        return self._is_kept(above.root, {"id": self._own_id(above.main_root, remotes), "remotes": remotes})

    def _observe(self, checkout: Checkout, known: dict[str, Any] | None) -> dict[str, Any]:
        tree = checkout.trees[0]
        remotes = self._remotes_of(tree)
        now: dict[str, Any] = {
            "id": self._own_id(checkout.root, remotes),
            "remotes": remotes,
            "git": bool(tree.git_dir),
            "identity": identity(tree.common_dir or tree.root),
            "folders": sorted(checkout.folders),
        }
        if known is None and not remotes:
            known = self._moved_here(now["identity"])
        if known and known["id"] != now["id"] and not self._takes_over(checkout, known, now):
            return known
        same = known and known["identity"] == now["identity"]
        now["commit"] = (known and same and known["commit"]) or (tree.git_dir and git.early_commit(tree))
        self._known[checkout.root] = now
        return now

    def _moved_here(self, born: str) -> dict[str, Any] | None:
        gone = (
            known
            for root, known in self._known.items()
            if known["identity"] == born and not os.path.isdir(root)
        )
        return next(gone, None) if born.startswith("born") else None

    def _takes_over(self, checkout: Checkout, known: dict[str, Any], now: dict[str, Any]) -> bool:
        """Settle a checkout whose id has changed. False while its memory still belongs to the old id."""
        run, tree = self._run, checkout.trees[0]
        old = run.choices.project(known["id"])
        if old not in self._recorded or old == run.choices.project(now["id"]):
            return True
        same = known["identity"] in (now["identity"], identity(tree.root))
        if not same and not (known["commit"] and git.has_commit(tree, known["commit"])):
            summary = f"{run.paths.show(checkout.root)} was {old} and is now {now['id']}; its memory is held"
            options = {
                "same": "one project, with one memory",
                "new": "the old project's memory leaves this path",
            }
            choice = run.ask(Pending("project", None, summary, options, (checkout.root, old, now["id"])))
            if choice is None:
                self._held.add(checkout.root)
            elif choice == "new":
                checkout.leaving = True
            if choice != "same":
                return False
        kept = is_kept(run.config, old, now["id"], *known["remotes"], *now["remotes"], checkout.root)
        run.choose(alias_key(now["id"], kept=kept), old)
        return True

    def _waiting(self) -> set[str]:
        here = {checkout.id for checkout in self._found.values() if checkout.trees}
        return {self._run.choices.project(project) for project in self._recorded} - here

    def _search(self) -> None:
        """Look for clones of projects that have records but that no agent here has opened yet."""
        run = self._run
        waiting = self._waiting()
        paths = [os.path.expanduser(project) for project in waiting if project.startswith("~")]
        roots = [
            os.path.normpath(path) for path in paths if is_within(os.path.normpath(path), run.paths.home)
        ]
        parents = {os.path.dirname(root) for root, each in self._found.items() if each.trees}
        run.watch.add(*roots, *parents)
        if run.options.search:
            roots += _clones([run.paths.home, run.options.folder or run.paths.home], _SEARCH_DEPTH)
        else:
            roots += _clones(parents, 1, run.watch.add)
        for root in roots:
            if (root in self._found and self._found[root].trees) or not _is_text(root):
                continue
            try:
                tree = git.find_tree(root)
                project = run.choices.project(self._own_id(tree.main_root, self._remotes_of(tree)))
            except (UnreadableError, OSError):
                continue
            if project in waiting and (checkout := self._add(root)):
                self._identify(checkout)


def forget(run: Run, checkout: Checkout) -> None:
    known = run.state.get("checkouts", {})
    known[checkout.root]["id"] = ""
    run.state.set("checkouts", known)


def _is_text(path: str) -> bool:
    return path.isascii() or path == path.encode(errors="replace").decode()


def _clones(
    starts: Iterable[str], depth: int, await_: Callable[[str], None] = lambda path: None
) -> Iterator[str]:
    level, budget = list(dict.fromkeys(starts)), _SEARCH_FOLDERS
    for _ in range(depth):
        below = []
        for folder in level:
            try:
                with os.scandir(folder) as entries:
                    children = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
            except OSError:
                continue
            for child in children:
                budget -= 1
                if budget < 0:
                    return
                if child.name.startswith(".") or child.name in _NOT_SEARCHED:
                    continue
                if os.path.exists(os.path.join(child.path, ".git")):
                    yield child.path
                else:
                    await_(os.path.join(child.path, ".git"))
                    below.append(child.path)
        level = below
