"""A session's checkout: how it stands, and its paths, which differ from device to device."""

import contextlib
import re
from typing import NamedTuple

from memsync.agents.table import Agent
from memsync.errors import UnreadableError
from memsync.formats import homes
from memsync.git import checkout as git
from memsync.home import Home
from memsync.places.projects import memory_folders


class Standing(NamedTuple):
    branch: str = ""
    commit: str = ""
    uncommitted: bool = False


def standing(home: Home, tree: git.Tree) -> Standing:
    with contextlib.suppress(UnreadableError):
        if tree.git_dir:
            lines = git.run(tree, home.environment, "status", "--porcelain=v2", "--branch").splitlines()
            heads = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
            branch, commit = heads["branch.head"], heads["branch.oid"]
            is_changed = len(lines) > len(heads)
            return Standing(branch.replace("(detached)", ""), commit.replace("(initial)", ""), is_changed)
    return Standing()


class Folders:
    """The agent's notes on the project, the checkout and the home, each stored as a word."""

    def __init__(self, home: Home, agent: Agent | None, tree: git.Tree) -> None:
        root = tree.main_root
        notes = memory_folders(home, agent, {root: []}).get(root, []) if agent else []
        self._paths = {
            b"notes": notes[0].path if notes else "",
            b"project": tree.root,
            b"clone": root,  # what is left of it in a worktree's session
            b"home": home.paths.home,
        }

    def neutral(self, text: str) -> str:
        for word, path in self._paths.items():
            if "\\" in path:  # what follows it gets slashes too, which every system takes
                text = re.sub(rf"{re.escape(path)}[\w.\\-]*", lambda found: found[0].replace("\\", "/"), text)
            text = homes.neutral(text.encode(), path, b"", word).decode()
        return text

    def native(self, text: str) -> str:
        for word, path in self._paths.items():
            text = homes.native(text.encode(), path or "(the notes folder)", word).decode()
        return text
