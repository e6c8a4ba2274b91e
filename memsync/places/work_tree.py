"""A work tree's say over the places in it: what git tracks, git carries."""

import hashlib
import os
from functools import cached_property

from memsync.errors import MemsyncError, UnreadableError, cause
from memsync.git import checkout as git
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.sync.run import Run
from memsync.system.config import PROJECT_CONFIG, Config
from memsync.system.paths import is_within
from memsync.system.stamps import stamp_of_all

LOCAL_RULE = ".local"


class WorkTree:
    def __init__(self, run: Run, tree: git.Tree) -> None:
        self._run = run
        self.git = tree
        self.root = tree.root
        self.places: list[Place] = []
        self._states: dict[str, str] = {}
        self.config: Config | None = None  # set once `init` has run here
        self.broken = False
        run.watch.add(tree.root)
        if os.path.lexists(os.path.join(tree.root, os.path.dirname(PROJECT_CONFIG))):
            run.watch.add(os.path.join(tree.root, PROJECT_CONFIG))
        try:
            self.config = Config.of_checkout(tree.root)
            if self.config:
                run.agents.check(self.config.get("providers", []))
        except MemsyncError as error:
            if is_within(os.path.realpath(run.options.folder or os.sep), tree.root) and not run.config.remote:
                raise
            run.report.note(f"{run.paths.show(tree.root)} is skipped: {error}")
            self.broken = True

    def relative(self, path: str) -> str:
        return path[len(self.root) + 1 :].replace(os.sep, "/")

    def holds(self, real: str) -> bool:
        return is_within(real, self.root) and ".git" not in self.relative(real).lower().split("/")

    def ask_git(self) -> None:
        """Learn the state of the files, once they are listed. Git is asked only if it could have changed."""
        if not self.git.git_dir:
            return
        run = self._run
        paths = sorted({each for place in self.places for each in self._paths_to(place)})
        asked, self._states, settings = run.state.get(f"git {self.root}", ["", {}, []])
        if asked and asked == self._question(paths, settings):
            return
        try:
            settings = git.ignore_files(self.git)
            asked = self._question(paths, settings)
            self._states = git.file_states(self.git, paths)
        except UnreadableError as error:
            run.report.note(f"The files in {run.paths.show(self.root)} are skipped: {cause(error)}")
            for place in self.places:
                place.unknown = True
        else:
            run.state.set(f"git {self.root}", [asked, self._states, settings])

    def _question(self, paths: list[str], settings: list[str]) -> str:
        """A hash of all that git's answer depends on; "" if some of it is too new to tell."""
        files = {place.file(name) for place in self.places for name in place.entries}
        rules = [os.path.join(folder, ".gitignore") for folder in self._folders_above(files)]
        rules += [os.path.join(self.git.git_dir, "index"), *settings]
        self._run.watch.add(*rules, group=self.root)
        stamps = stamp_of_all(sorted({*rules, *files}))
        return stamps and hashlib.sha256(ascii((stamps, paths, sorted(files))).encode()).hexdigest()

    def _paths_to(self, place: Place) -> set[str]:
        """A place, where it leads, and any link or nested repository on the way."""
        paths = {place.path, *([place.real] if self.holds(place.real) else [])}
        for folder in self._folders_above({place.path}) - {self.root}:
            if os.path.islink(folder) or os.path.lexists(os.path.join(folder, ".git")):
                paths.add(folder)
        return set(map(self.relative, paths))

    def _folders_above(self, files: set[str]) -> set[str]:
        folders = {self.root}
        for file in files:
            while (file := os.path.dirname(file)) not in folders and is_within(file, self.root):
                folders.add(file)
        return folders

    def state(self, path: str) -> str:
        """A file that is not there counts as ignored: it will be, when it arrives."""
        if not self.git.git_dir:
            return git.LOOSE if os.path.lexists(path) else git.IGNORED
        real = os.path.realpath(path)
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
        if self.holds(os.path.realpath(path)):
            return False
        return not self.git.git_dir or self.is_tracked(path)

    def is_personal(self, place: Place, name: str) -> bool:
        return place.row.tier == "project-local" or (place.kind == "rule" and name.endswith(LOCAL_RULE))

    def in_git(self, place: Place, name: str) -> bool:
        """Tracked, or on its way there. One such file makes a whole skill git's."""
        if place.kind == "skill" and (place.id, place.unit(name)) in self._skills_in_git:
            return True
        return self._is_gits(place, name)

    def _is_gits(self, place: Place, name: str) -> bool:
        state = self.state(place.file(name))
        return state != git.IGNORED and not (state == git.LOOSE and self.is_personal(place, name))

    @cached_property
    def _skills_in_git(self) -> set[tuple[str, str]]:
        roots = [place for place in self.places if place.kind == "skill"]
        return {
            (root.id, root.unit(name)) for root in roots for name in root.entries if self._is_gits(root, name)
        }

    @cached_property
    def own_units(self) -> set[tuple[str, bool, str]]:
        """The items that belong to this one checkout, with all their mirrors: kind, personal or not, unit."""
        units = set()
        for place in self.places:
            names = [name for name in place.entries if self.in_git(place, name)]
            names += [
                n for n, slot in place.slots.items() if n not in place.entries and is_of_checkout(slot.key)
            ]
            for name in names:
                item = self._run.choices.mapped(place.kind, name, place.file(name), self.config)
                units.add((place.kind, self.is_personal(place, name), place.unit(item)))
        return units


def is_of_checkout(key: Key) -> bool:
    return key.scope.startswith("checkout")
