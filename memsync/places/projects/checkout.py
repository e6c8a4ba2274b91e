"""One clone of a project, and what the state remembers of it."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from memsync.git import checkout as git
from memsync.home import Home
from memsync.model.keys import Scope

if TYPE_CHECKING:  # `save` and `search` look up a project, and need no agent
    from memsync.agents.table import Agent, Checkouts, Memory

# What the state has for a checkout's root. An earlier release stored only the first six.
#   id, remotes, git, folders
#   identity, commit    what tells its repository from another
#   inode               for folders that were born in one tick of the clock
#   named               its id by remote, path or config, to which `id` may add a tag
#   last_remote         also once it has been removed
#   was                 its earlier ids, remotes and paths
#   maybe, not          projects that it may be, and those that the user says it is not
#   namesakes           projects that its name leads to, and that it may be
#   disowned            its folder has been seen without its repository
Known = dict[str, Any]


@dataclass(eq=False, repr=False)
class Checkout:
    """One clone of a project, with its worktrees. It is remembered when gone, for its memory folder."""

    root: str
    trees: list[git.Tree] = field(default_factory=list)  # those that are here now
    folders: list[str] = field(default_factory=list)  # in which agents have worked
    id: str = ""
    kept: bool = False
    space: str = ""  # the one that claims it
    foreign: bool = False  # none of it is this space's, so it is kept too, and has no places
    leaving: bool = False  # another repository takes over this path, so its items are withdrawn
    disowned: bool = False  # its folder has outlived its repository, so new notes may be of anything

    def scope(self, tier: str, place: str = "") -> str:
        return str(Scope(tier.replace("project", "kept") if self.kept else tier, self.id, place))


def memory_folders(home: Home, provider: "Agent", checkouts: "Checkouts") -> "dict[str, list[Memory]]":
    return provider.memory_folders(home.agents.roots[provider.id], checkouts, home.environment)


def may_hold_files(folder: str) -> bool:
    """One that cannot be listed is not known to be empty."""
    try:
        return os.path.isdir(folder) and bool(os.listdir(folder))
    except OSError:
        return True


def memories_of(home: Home, folder: str) -> list[str]:
    """Where agents would keep their notes on a folder, of those that have named it already."""
    found = (memory_folders(home, each, {folder: [folder]}) for each in home.agents.enabled)
    return [memory.path for each in found for memory in each.get(folder, []) if not memory.claim]
