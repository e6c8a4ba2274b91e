"""Finding this device's projects, and giving each the id that it has on every device."""

import os
from collections.abc import Iterator
from typing import Any

from memsync import causes
from memsync.errors import UnreadableError, cause
from memsync.git import checkout as git
from memsync.home import Home
from memsync.places.projects.access import tell_denied
from memsync.places.projects.checkout import Checkout, Known, memories_of
from memsync.places.projects.clones import clones_below
from memsync.places.projects.kept import is_kept, note_kept
from memsync.places.projects.lineage import NEW, SAME, Lineage
from memsync.places.projects.spaces import DOUBT, is_foreign, note_claimed, own_folders, space_of
from memsync.places.projects.strays import Strays
from memsync.reports import NO_ANSWERS, Answers, Pending, Project, Report
from memsync.store.store import Store
from memsync.system.config import PROJECT_CONFIG, initialised_root
from memsync.system.environment import is_text, is_within, upwards
from memsync.system.real_paths import RealPaths
from memsync.system.stamp_log import BASE, StampLog
from memsync.system.stamps import identity, is_denied, stamp_of_all

_PLAIN_FOLDERS = 4
_SEARCH_DEPTH = 4
_COPY = "copy"
_ANOTHER_REPOSITORY = {
    SAME: "one project, with one memory",
    NEW: "the old project's memory leaves this path",
    _COPY: "a project of its own, which starts with the memory that is there",
}


class Projects:
    def __init__(self, home: Home, store: Store, stamps: StampLog, answers: Answers = NO_ANSWERS) -> None:
        self._home = home
        self._store = store
        self._project = store.choices.project
        self._stamps = stamps
        self._answers = answers
        self._report = Report()
        self._known: dict[str, Known] = store.state.get("checkouts", {})
        self._remotes: dict[str, list[Any]] = store.state.get("remotes", {})
        self._lineage = Lineage(home, store, self._known)
        self._strays = Strays(home, self._lineage, self._known)
        self._found: dict[str, Checkout] = {}
        self._real = RealPaths()
        self._held: set[str] = set()
        self._denied: dict[str, str] = {}  # what may not be read, with its working folder
        self._plain: list[str] = []  # working folders that are in no project

    def find(self, here: list[str], *, search: bool = False) -> tuple[list[Checkout], Report]:
        """`here` are the folders that the caller names. With `search`, the home is searched for clones."""
        is_set_up, home = bool(self._home.config.remote), self._home.paths.home
        self._stamps.add(*self._home.spaces.signs())
        here = own_folders(self._home, here)
        recent = plain_folders(self._store) if is_set_up else []
        for folder in dict.fromkeys(filter(None, [*here, *recent])):
            self._add(folder, visited=False)
        self._store.state.set("plain folders", self._plain[:_PLAIN_FOLDERS])
        if is_set_up:
            remembered = [folder for known in self._known.values() for folder in known["folders"]]
            for folder in dict.fromkeys([*self._listed(), *remembered]):
                self._add(folder)
        for checkout in list(self._found.values()):
            self._identify(checkout)
        present = [each for each in self._found.values() if each.trees and each.root not in self._held]
        present = [each for each in present if not is_foreign(self._home, self._space(each.root))]
        if is_set_up:
            self._report.add(self._lineage.part_fused(present), self._strays.offer(present, self._answers))
            for root in self._known:
                if root not in self._found:
                    self._found[root] = self._gone(root)
        self._name()
        if is_set_up and self._waiting():
            self._search([home, here[0] or home] if search else [])
            self._name()
        checkouts = [checkout for root, checkout in sorted(self._found.items()) if root not in self._held]
        placed = [
            self._placed(self._found.get(root) or Checkout(root), at) for root, at in self._known.items()
        ]
        kept = {each.root: self._project(self._known[each.root]["id"]) for each in placed if each.kept}
        note_kept(self._home, self._store, kept)
        self._note_claims(placed)
        self._store.state.set("checkouts", self._known)
        self._store.state.set("remotes", self._remotes)
        self._report.waiting_projects = sorted(self._waiting())
        denied = [path for path, folder in self._denied.items() if not self._stays(folder)]
        self._report.add(tell_denied(self._home.paths, denied, self._known))
        for each in (each for each in checkouts if not each.foreign):
            listed = self._report.projects if each.trees else self._report.gone_projects
            listed.append(Project(each.id, each.root, each.kept))
        return checkouts, self._report

    def _stays(self, folder: str) -> bool:
        """Whether a folder that cannot be looked into is kept here, or is another space's."""
        roots = self._known.keys() - {self._home.paths.home}
        known = next((self._known[each] for each in upwards(folder) if each in roots), None)
        return is_kept(self._home, folder, *(self._lineage.names(known) if known else ()))

    def _space(self, root: str, known: Known | None = None) -> str:
        if not self._home.spaces.projects:
            return ""
        return space_of(self._home, root, self._lineage.names(known or self._known[root]), self._remotes_of)

    def _placed(self, checkout: Checkout, known: Known) -> Checkout:
        """Say whose it is, and whether it may leave."""
        checkout.space = self._space(checkout.root, known)
        checkout.foreign = is_foreign(self._home, checkout.space)
        checkout.kept = checkout.foreign or self._is_kept(checkout.root, known)
        return checkout

    def _note_claims(self, checkouts: list[Checkout]) -> None:
        home = self._home
        for each in (each for each in checkouts if each.space == DOUBT and each.trees):
            text = "is in no space, so it is held: several claim it, or its remotes cannot be read"
            text += ". Let just one space claim it; `memsync spaces` shows their claims"
            self._report.note(f"{home.paths.show(each.root)} {text}", standing=True)
        if home.spaces.own in home.spaces.projects and not self._store.state.dry_run:
            roots = [each.root for each in checkouts if each.space in (home.spaces.own, DOUBT)]
            note_claimed(home, {root: self._lineage.names(self._known[root]) for root in roots})

    def _gone(self, root: str) -> Checkout:
        """Its memory folder is still read, unless an agent may have used it for something else since."""
        known = self._known[root]
        self._stamps.add(os.path.join(root, ".git"))
        if self._has_lost_git(root):
            known["disowned"] = True
            text = "is no repository any more, so its memory is held until it is one again"
            self._report.note(f"{self._home.paths.show(root)} {text}", standing=True)
        return Checkout(root, disowned=known.get("disowned", False))

    def _has_lost_git(self, root: str) -> bool:
        """Whether the folder is there without the repository that made it its project."""
        known = self._known[root]
        has_git = any(os.path.lexists(os.path.join(root, name)) for name in (".git", "HEAD"))  # or is bare
        if has_git or not known["git"] or not os.path.isdir(root) or is_denied(root):
            return False
        return bool(known.get("named", known["id"]) != self._own_id(root, []))

    def _name(self) -> None:
        """Only once all are settled, since what is settled for one clone can name another."""
        for root in self._found.keys() - self._held:
            self._found[root].id = self._project(self._known[root]["id"])

    def look_up(self, folder: str) -> Checkout | None:
        """The project that a folder is in, as the next sync will name it. Nothing is recorded."""
        tree = git.find_tree(folder)
        if not tree.git_dir:
            # The checkout may be gone by now, as when an old session is captured.
            roots = [root for root in self._known.keys() - {self._home.paths.home} if is_within(folder, root)]
            root = initialised_root(folder) or max(roots, key=len, default="")
            if not (root or is_kept(self._home, folder) or space_of(self._home, folder)):
                return None
            tree = git.Tree(root or folder)
        root = tree.main_root
        now = self._known.get(root)
        if now and not tree.git_dir and self._has_lost_git(root):
            return self._placed(Checkout(root, [tree], id=self._own_id(root, [])), now)
        if tree.git_dir or not now:
            now, known = self._as_it_is(tree)
            if known and known["identity"] == now["identity"]:
                self._lineage.inherit(known, now)
                if known["id"] != now["id"] and self._lineage.is_renamed(root, known, now):
                    now["id"] = known["id"]  # the next sync makes the new one an alias
        return self._placed(Checkout(root, [tree], id=self._project(now["id"])), now)

    def _listed(self) -> Iterator[str]:
        """The agents' own lists, read again only when they have changed."""
        cache = self._store.state.get("lists", {})
        for provider in self._home.agents.enabled:
            roots = self._home.agents.roots[provider.id]
            self._stamps.add(*provider.project_lists(roots))
            stamp = stamp_of_all(provider.project_lists(roots))
            if not stamp or stamp != cache.get(provider.id, [""])[0]:
                try:
                    cache[provider.id] = [stamp, list(filter(is_text, provider.projects(roots)))]
                except (UnreadableError, OSError):
                    continue  # the scan of the same file reports it, and known projects are remembered
            yield from cache[provider.id][1]
        self._store.state.set("lists", cache)

    def _add(self, folder: str, *, visited: bool = True) -> Checkout | None:
        if not is_text(folder) or "\0" in folder:
            return None
        if is_denied(folder):
            self._denied[os.path.realpath(folder)] = os.path.realpath(folder)
            return None
        if not os.path.isdir(folder):
            self._stamps.add(folder)
            self._strays.missing.append(folder)
            return None
        folder = self._real[folder]
        try:
            tree = git.find_tree(folder)
        except OSError:
            return None
        for root in upwards(folder):  # git's search passes over a repository that it may not read
            if tree.git_dir and root == tree.root:
                break
            if self._known.get(root, {}).get("git") and is_denied(git_dir := os.path.join(root, ".git")):
                self._denied[git_dir] = root
                return None
        if not tree.git_dir:
            if self._known.get(folder, {}).get("git"):
                return None  # an empty mount point, or a checkout half removed
            if not visited:
                # Running memsync in some folder does not make it a project.
                tree = git.Tree(initialised_root(folder) or (folder if self._has_memory(folder) else ""))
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
        paths = memories_of(self._home, folder)
        self._stamps.add(*paths, os.path.join(folder, ".git"), os.path.join(folder, PROJECT_CONFIG))
        self._plain.append(folder)
        return any(map(os.path.isdir, paths))

    def _remotes_of(self, tree: git.Tree) -> list[str]:
        if not tree.git_dir:
            return []
        _, names, *read = self._remotes.get(tree.common_dir, ["", []])
        self._stamps.add(*(path for path, _ in read))
        if not read or not all(stamp and stamp == self._stamps.taken[path] for path, stamp in read):
            stamps: dict[str, str] = {}
            self._stamps.add(os.path.join(tree.common_dir, "config"))  # even if it cannot be read
            names = git.remotes(tree, self._home.environment, stamps)
            read = [[path, self._stamps.note(path, stamp, BASE)] for path, stamp in stamps.items()]
            self._remotes[tree.common_dir] = ["", names, *read]  # version 0.1 has its stamp first
        return list(names)

    def _own_id(self, root: str, remotes: list[str]) -> str:
        shown = self._home.paths.show(root).replace(os.sep, "/")
        names = self._home.config.get("projects.names", {})
        found = remotes[0] if remotes else shown
        return str(names.get(shown) or names.get(root) or names.get(found) or found)

    def _identify(self, checkout: Checkout) -> None:
        try:
            self._observe(checkout)
        except (UnreadableError, OSError) as error:
            self._report.note(
                f"{self._home.paths.show(checkout.root)} is skipped: {cause(error)}", cause=causes.SKIPPED
            )
            self._held.add(checkout.root)

    def _is_kept(self, root: str, known: Known) -> bool:
        """A submodule, or any repository inside a project that is kept, is kept too."""
        if not self._home.config.remote or not self._home.spaces.kept:
            return not self._home.config.remote
        namesakes = map(self._project, known.get("namesakes", ()))
        if is_kept(self._home, *self._lineage.names(known), *namesakes, root):
            return True
        above = git.find_tree(os.path.dirname(root))
        if not above.git_dir or above.root in (root, self._home.paths.home):
            outer = self._known.keys() - {root, self._home.paths.home}  # it may be gone
            around = (each for each in outer if is_within(root, each) and self._known[each]["git"])
            return any(self._is_kept(each, self._known[each]) for each in around)
        try:
            remotes = self._remotes_of(above)
        except (UnreadableError, OSError):
            return True
        # It may be a worktree of what is kept, or be kept under a name that it once had.
        seen = self._known.get(above.main_root)
        names = [above.main_root, *(self._lineage.names(seen) if seen else ())]
        own = self._own_id(above.main_root, remotes)
        return self._is_kept(above.root, {"id": own, "remotes": remotes, "was": names})

    def _as_it_is(self, tree: git.Tree) -> tuple[Known, Known | None]:
        """A checkout now, and as it was last seen, here or at the path that it was moved from."""
        root, remotes = tree.main_root, self._remotes_of(tree)
        own, folder = self._own_id(root, remotes), tree.common_dir or tree.root
        now: Known = {"named": own, "remotes": remotes, "git": bool(tree.git_dir), "commit": ""}
        now |= {"identity": identity(folder), "inode": _inode(folder)}
        known = self._known.get(root)
        if not known or known["identity"] != now["identity"]:
            known = self._moved_here(now, known)
        now |= self._lineage.name(tree, known, now)
        return now, known

    def _moved_here(self, now: Known, before: Known | None) -> Known | None:
        """`before` is what was at this path. Its memory is still there, so that is settled first."""
        for root, known in self._known.items() if now["identity"].startswith("born") else ():
            is_it = (known["identity"], known.get("inode", now["inode"])) == (now["identity"], now["inode"])
            if is_it and not os.path.isdir(root) and not (before and before["id"] not in ("", known["id"])):
                return known | {"was": [*known.get("was", ()), root]}
        return before

    def _observe(self, checkout: Checkout) -> None:
        tree, root = checkout.trees[0], checkout.root
        now, known = self._as_it_is(tree)
        now["folders"] = sorted(checkout.folders)
        if known and known["id"]:
            if known["id"] == now["id"]:
                self._lineage.inherit(known, now)
            elif not self._takes_over(checkout, known, now):
                return
            now["commit"] = known["commit"] if known["identity"] == now["identity"] else ""
        now["commit"] = now["commit"] or (tree.git_dir and git.early_commit(tree, self._home.environment))
        if "maybe" not in now:
            now["maybe"] = self._strays.resembling(root, now)
        self._known[root] = now

    def _takes_over(self, checkout: Checkout, known: Known, now: Known) -> bool:
        """Settle a checkout whose id has changed. False while its memory still belongs to the old id."""
        lineage, root, old = self._lineage, checkout.root, self._project(known["id"])
        is_same = lineage.is_same_repository(checkout.trees[0], known, now)
        if is_same or old == self._project(now["id"]):
            lineage.inherit(known, now)
            self._report.add(lineage.follow(root, known, now))
            return True
        if old not in lineage.recorded:
            return True
        summary = f"{self._home.paths.show(root)} was {old} and is now {now['id']}; its memory is held"
        pending = Pending("project", None, summary, _ANOTHER_REPOSITORY, (root, old, now["id"]))
        choice = self._report.ask(pending, self._answers)
        if choice is None:
            self._held.add(root)
        elif choice == NEW:
            checkout.leaving = True
        else:
            lineage.inherit(known, now)
            if choice == SAME:
                lineage.join(root, known["id"], now)
        return choice in (SAME, _COPY)

    def _waiting(self) -> set[str]:
        here = {checkout.id for checkout in self._found.values() if checkout.trees}
        here |= {
            self._project(self._known[root]["id"]) for root in self._known.keys() & self._denied.values()
        }
        return {self._project(project) for project in self._lineage.recorded} - here

    def _search(self, starts: list[str]) -> None:
        """Look for clones of projects that have records but that no agent here has opened yet."""
        waiting = self._waiting()
        paths = [self._home.environment.expand(project) for project in waiting if project.startswith("~")]
        roots = [path for path in map(os.path.normpath, paths) if is_within(path, self._home.paths.home)]
        parents = {os.path.dirname(root) for root, each in self._found.items() if each.trees}
        self._stamps.add(*roots, *parents)
        roots += clones_below(starts, _SEARCH_DEPTH) if starts else clones_below(parents, 1, self._stamps.add)
        for root in roots:
            if (root in self._found and self._found[root].trees) or not is_text(root):
                continue
            try:
                tree = git.find_tree(root)
                project = self._project(self._own_id(tree.main_root, self._remotes_of(tree)))
            except (UnreadableError, OSError):
                continue
            if project in waiting and (checkout := self._add(root)):
                self._identify(checkout)


def plain_folders(store: Store) -> list[str]:
    """The latest working folders that were in no project."""
    return list(store.state.get("plain folders", []))


def forget(store: Store, checkout: Checkout) -> None:
    known = store.state.get("checkouts", {})
    known[checkout.root] |= {"id": "", "named": "", "was": []}
    store.state.set("checkouts", known)


def _inode(folder: str) -> int:
    return os.stat(folder).st_ino if os.path.exists(folder) else 0
