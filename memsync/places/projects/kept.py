"""Which projects stay on this device."""

import os

from memsync.errors import UnreadableError
from memsync.git import checkout as git
from memsync.home import Home
from memsync.places.projects.ownership import is_own_file
from memsync.places.projects.patterns import matches_project
from memsync.store.store import Store
from memsync.system.environment import is_within, upwards

_KEPT = "kept projects"  # in the state: the root and the id of each


def is_kept(home: Home, *names: str) -> bool:
    """Whether a project with these ids, remotes or paths stays on this device, or is another space's."""
    return any(matches_project(home, pattern, *names) for pattern in home.spaces.kept)


def stays_here(home: Home, store: Store, project: str) -> bool:
    """Whether a project is kept, by its id or by a checkout that it has or once had."""
    if not home.spaces.keep_any:
        return False
    ids = {project, store.choices.project(project)}
    return is_kept(home, *ids) or any(each in ids for _, each in store.state.get(_KEPT, ()))


def kept_roots(store: Store) -> list[str]:
    return [root for root, _ in store.state.get(_KEPT, ())]


class KeptFiles:
    """Says whether a file or folder is in a kept project. A kept home is not all that is under it."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._patterns = home, home.spaces.kept
        roots = [root for root in kept_roots(store) if not home.spaces.own or is_own_file(home, root)]
        folders = [*roots, *map(home.environment.expand, self._patterns)]
        self._folders = [each for each in folders if os.path.isabs(each) and not self._holds_home(each)]
        self._checkouts: dict[str, bool] = {}

    def __contains__(self, path: str) -> bool:
        if not is_own_file(self._home, path):
            return True
        paths = {path, os.path.realpath(path)} if self._patterns else ()
        is_listed = any(matches_project(self._home, each, *paths) for each in self._folders)
        return is_listed or any(self._is_kept_checkout(above) for each in paths for above in upwards(each))

    def _holds_home(self, folder: str) -> bool:
        return is_within(self._home.paths.home, os.path.realpath(folder))

    def _is_kept_checkout(self, root: str) -> bool:
        """Also one that no agent has opened, and that is thus no known project."""
        if root not in self._checkouts:
            is_one = os.path.exists(os.path.join(root, ".git")) and not self._holds_home(root)
            self._checkouts[root] = is_one and self._is_kept_tree(root)
        return self._checkouts[root]

    def _is_kept_tree(self, root: str) -> bool:
        try:
            tree = git.find_tree(root)
            remotes = git.remotes(tree, self._home.environment)
        except (UnreadableError, OSError):
            return True  # it may be
        return tree.main_root in self._folders or is_kept(self._home, root, tree.main_root, *remotes)


def note_kept(home: Home, store: Store, projects: dict[str, str]) -> None:
    """Takes ids by root. A project that was kept by its path stays so when another takes that path over."""
    earlier = {(root, project) for root, project in store.state.get(_KEPT, ()) if is_kept(home, root)}
    store.state.set(_KEPT, sorted(earlier | set(projects.items())))
