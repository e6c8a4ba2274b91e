"""Which files in a work tree git tracks. Those travel with git, so memsync does not publish them."""

import hashlib
import os
from collections.abc import Collection, Mapping
from functools import cache

from memsync.git import checkout as git
from memsync.store.state import State
from memsync.system.config import Config
from memsync.system.environment import Environment, is_within, upwards
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import stamp_of_all


class WorkTree:
    def __init__(
        self, tree: git.Tree, config: Config | None, environment: Environment, limits: Config | None = None
    ) -> None:
        self.git = tree
        self.root = tree.root
        self.config = config  # None until `init` has run here, or the user has agreed to it
        self.settings = config or limits
        self.nested: list[str] = []  # the subfolders that have places for instructions
        self._environment = environment
        self._states: dict[str, str] = {}
        # A monorepo has hundreds of files, each asked about often.
        self._real_folder = cache(os.path.realpath)
        # Filled once its places have been listed. See `bind.share_out`.
        self.folders_in_git: set[tuple[str, str]] = set()  # a place's id, and a skill in it
        self.own_units: set[tuple[str, bool, str]] = set()  # a kind, personal or not, and a unit

    def relative(self, path: str) -> str:
        return path[len(self.root) + 1 :].replace(os.sep, "/")

    def path(self, relative: str) -> str:
        return os.path.join(self.root, *relative.split("/"))

    @property
    def folders(self) -> list[str]:
        """The root, and the nested folders."""
        return [self.root, *map(self.path, self.nested)]

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        return (
            os.path.realpath(path) if os.path.islink(path) else os.path.join(self._real_folder(folder), name)
        )

    def holds(self, real: str) -> bool:
        return is_within(real, self.root) and ".git" not in self.relative(real).lower().split("/")

    def ask_git(self, state: State, stamps: StampLog, places: Mapping[str, str], files: set[str]) -> None:
        """Learn the state of the files in these places, each with its real path. Raises UnreadableError.

        Git is asked only if its last answer could have changed.
        """
        if not self.git.git_dir:
            return
        paths = sorted({each for path, real in places.items() for each in self._paths_to(path, real)})
        asked, self._states, settings = state.get(f"git {self.root}", ["", {}, []])
        if not asked or asked != self._question(stamps, paths, files, settings):
            settings = git.ignore_files(self.git, self._environment)
            asked = self._question(stamps, paths, files, settings)
            self._states = git.file_states(self.git, self._environment, paths)
            state.set(f"git {self.root}", [asked, self._states, settings])

    def _question(self, stamps: StampLog, paths: list[str], files: set[str], settings: list[str]) -> str:
        """A hash of all that git's answer depends on; "" if some of it is too new to tell."""
        rules = [os.path.join(folder, ".gitignore") for folder in self._folders_above(files)]
        rules += [os.path.join(self.git.git_dir, "index"), *settings]
        stamps.add(*rules, group=self.root)
        taken = stamp_of_all(sorted({*rules, *files}))
        return taken and hashlib.sha256(ascii((taken, paths, sorted(files))).encode()).hexdigest()

    def _paths_to(self, path: str, real: str) -> set[str]:
        """A place, where it leads, and any link or nested repository on the way."""
        paths = {path, *([real] if self.holds(real) else [])}
        for folder in self._folders_above([path]) - {self.root}:
            if os.path.islink(folder) or os.path.lexists(os.path.join(folder, ".git")):
                paths.add(folder)
        return set(map(self.relative, paths))

    def _folders_above(self, files: Collection[str]) -> set[str]:
        above = (each for folder in set(map(os.path.dirname, files)) for each in upwards(folder))
        return {self.root, *(each for each in above if is_within(each, self.root))}

    def state(self, path: str) -> str:
        """A file that is not there counts as ignored: it will be, when it arrives."""
        if not self.git.git_dir:
            return git.LOOSE if os.path.lexists(path) else git.IGNORED
        real = self._real(path)
        for each in (real, path) if self.holds(real) else (path,):
            relative = self.relative(each).casefold()
            while relative:
                if relative in self._states:
                    return self._states[relative]
                relative = relative.rpartition("/")[0]
        return git.IGNORED

    def is_tracked(self, path: str) -> bool:
        return self.state(path) in (git.TRACKED, git.MODIFIED)

    def escapes(self, path: str) -> bool:
        """Whether a link that came with the repository leads out of it."""
        if self.holds(self._real(path)):
            return False
        return not self.git.git_dir or self.is_tracked(path)
