"""Keeping untracked text out of a file that git could pick up."""

import os

from memsync.git import checkout as git
from memsync.places.base import Place
from memsync.sync.old_copies.by_git import Trees
from memsync.system.stamp_log import StampLog


class Exposure:
    """The repositories that could get one main file. A bare one for the home gets only what it tracks."""

    def __init__(self, main: Place, trees: Trees, stamps: StampLog) -> None:
        self._main = main
        self._git = trees
        nearest = git.find_tree(os.path.dirname(main.real))
        around = trees.around(main.real)
        for tree in around:
            main.stamp(stamps, os.path.join(tree.git_dir, "index"))
            main.stamp(stamps, os.path.join(tree.root, ".gitignore"))
        self.trees = [
            tree
            for tree in around
            if (
                git.could_be_committed(main.real, main.home.environment)
                if tree == nearest
                else self._tracked(tree, [main.real])
            )
        ]

    def _ask(self, tree: git.Tree, *command: str) -> str:
        return self._git.run(tree, "--literal-pathspecs", *command)

    def _tracked(self, tree: git.Tree, paths: list[str]) -> set[str]:
        inside = [path for path in paths if path.startswith(tree.root + os.sep)]
        listed = self._ask(tree, "ls-files", "-z", "--", *inside).split("\0") if inside else ()
        return {os.path.join(tree.root, *each.split("/")) for each in listed if each}

    def tracked(self, paths: list[str]) -> set[str]:
        """Those of these files whose text the repositories have anyway."""
        real = {path: os.path.realpath(path) for path in paths}
        known = [self._tracked(tree, list(real.values())) for tree in self.trees]
        return {path for path in paths if all(real[path] in each for each in known)}

    def is_committed(self, line: str) -> bool:
        return all(
            self._ask(tree, "grep", "-lF", "-e", line, "HEAD", "--", self._main.real) for tree in self.trees
        )
