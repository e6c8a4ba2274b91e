"""Which checkouts this user has agreed to mirror. Anyone can commit a config, so having one is no consent."""

import os
from collections.abc import Callable

from memsync import causes
from memsync.errors import MemsyncError, UnreadableError
from memsync.git.checkout import Tree, find_tree, run
from memsync.home import Home
from memsync.model.keys import Scope
from memsync.places.projects import Checkout
from memsync.places.work_tree import WorkTree
from memsync.reports import Note, Report
from memsync.store.store import Store
from memsync.system.config import PROJECT_CONFIG, Config, initialised_root
from memsync.system.environment import Environment, is_within
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import identity

_AGREED = "agreed"
_LIMITS = ("exclude", "resources", "skills")


class Agreements:
    """Each is for one repository at one path, with its worktrees."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._agreed: dict[str, str] = store.state.get(_AGREED)
        if self._agreed is None:
            self._agreed = {tree.main_root: self._marks(tree)[0] for tree in _mirrored(store)}
            store.state.set(_AGREED, self._agreed)

    def __contains__(self, tree: Tree) -> bool:
        return self._agreed.get(tree.main_root) in self._marks(tree)

    def add(self, tree: Tree, *, once: bool) -> None:
        self._agreed = self._agreed | {tree.main_root: self._marks(tree)[0]}
        if not once:
            self._store.state.set(_AGREED, self._agreed)

    def _marks(self, tree: Tree) -> list[str]:
        """What tells a repository from another at its path. The last was its mark before `git init`."""
        folders = filter(None, (tree.common_dir, os.path.join(tree.root, os.path.dirname(PROJECT_CONFIG))))
        # Where a file system keeps no birth time, a new folder may get the inode of the old one.
        return [
            mark if mark.startswith("born") else f"{mark} {self._project(tree)}"
            for mark in map(identity, folders)
        ]

    def _project(self, tree: Tree) -> str:
        return str(self._store.state.get("checkouts", {}).get(tree.main_root, {}).get("id"))


class CheckoutConfigs:
    """Gives each work tree its config, as far as that is agreed to, and tells `report` of the others."""

    def __init__(self, home: Home, store: Store, stamps: StampLog, folder: str, report: Report) -> None:
        self._home = home
        self._store = store
        self._stamps = stamps
        self._folder = folder  # where memsync runs
        self._report = report

    def agree(
        self, agreements: Agreements, checkouts: list[Checkout], typed: Callable[[], bool], *, once: bool
    ) -> None:
        """To the config of the checkout in which memsync runs."""
        if not self._folder:
            return
        tree = _tree_at(self._folder)
        waits = (
            any(tree in each.trees for each in checkouts)
            and self._has_config(tree)
            and tree not in agreements
        )
        if waits and (typed() or _is_written_here(tree, self._home.environment)):
            agreements.add(tree, once=once)
            text = f"hooks and background syncs follow {self._show_config(tree)} too"
            if once or self._store.state.dry_run:
                self._report.news(f"After a plain `memsync sync` here, {text}", standing=True)
            else:
                self._report.settled[f"From now on, {text}"] = None

    def _has_config(self, tree: Tree) -> bool:
        self._stamps.add(tree.root)
        path = os.path.join(tree.root, PROJECT_CONFIG)
        if not os.path.lexists(os.path.dirname(path)):
            return False
        self._stamps.add(path)
        return tree.root != self._home.paths.home and os.path.isfile(path)

    def _show_config(self, tree: Tree) -> str:
        return self._home.paths.show(os.path.join(tree.root, PROJECT_CONFIG))

    def work_tree(self, tree: Tree, agreements: Agreements | None) -> WorkTree | None:
        """None if its config is broken. That is an error only where this checkout is all there is to sync."""
        if not self._has_config(tree):
            return WorkTree(tree, None, self._home.environment)
        waits = agreements is not None and tree not in agreements
        if waits:
            text = f"{self._show_config(tree)} asks to mirror that project's files and servers between agents"
            note = Note(f"{text}. To agree, type there", "memsync sync", standing=True, cause=causes.UNAGREED)
            self._report.add(Report(notes={note: True}, unagreed={tree.root: note}))
        try:
            config = Config.of_checkout(tree.root)
            self._home.agents.check(config.get("providers", []) if config else [])
        except MemsyncError as error:
            if waits:
                return None  # the error quotes a stranger's words, and hooks pass errors on to the agent
            is_here = is_within(os.path.realpath(self._folder or os.sep), tree.root)
            if is_here and not self._home.config.remote:
                raise
            self._report.note(f"{self._home.paths.show(tree.root)} is skipped: {error}", cause=causes.SKIPPED)
            return None
        if not (waits and config):
            return WorkTree(tree, config, self._home.environment)
        # Without git, nothing tells the files that came with the folder from the user's own.
        return WorkTree(tree, None, self._home.environment, _limits_of(config)) if tree.git_dir else None


def _tree_at(folder: str) -> Tree:
    """The repository that a folder is in, or else the nearest folder with a config."""
    folder = os.path.realpath(folder)
    tree = find_tree(folder)
    return tree if tree.git_dir else Tree(initialised_root(folder))


def _is_written_here(tree: Tree, environment: Environment) -> bool:
    """Whether git vouches that the config did not come with the clone, as a file, a link or a submodule."""
    folder = ":(icase)" + os.path.dirname(PROJECT_CONFIG)
    try:
        names = run(tree, environment, "ls-files", "-z", "--", folder).lower().split("\0")
    except UnreadableError:
        return False
    return bool(tree.git_dir) and {".memsync", ".memsync/config.toml"}.isdisjoint(names)


def _limits_of(config: Config) -> Config:
    """The settings that only keep files from being read or written. They hold without agreement."""
    return Config(config.path, {name: config.table[name] for name in _LIMITS if name in config.table})


def _mirrored(store: Store) -> set[Tree]:
    """Where a release that asked for no agreement has mirrored files, in folders that are still the same."""
    scopes = {(slot.place, slot.key.scope) for slot in store.slots.all() if slot.digest}
    trees = set()
    for place, scope in ((place, Scope.parse(scope)) for place, scope in scopes):
        if scope.tier not in ("global", "agent") and not scope.place:
            real = place.partition("\n")[0].partition(":")[2]
            folder = real if os.path.isdir(real) else os.path.dirname(real)
            now = identity(folder)
            if now and store.slots.identity(place).startswith(now):
                trees.add(_tree_at(folder))
    return {tree for tree in trees if tree.root and initialised_root(tree.root) == tree.root}
