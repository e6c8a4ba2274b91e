"""Where memory's files are: a collection is the folder of one kind in one scope."""

import os
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from memsync.fast.index import ENTRY, JOURNAL, SESSION, WORKSPACE
from memsync.model.keys import GLOBAL, Key, Scope
from memsync.system.environment import Paths

FOLDERS = {ENTRY: "topics", JOURNAL: "journal", SESSION: "sessions"}
AGENT, TEAM, LOCAL, KEPT = "agent", "project", "project-local", "kept-local"
_PARENTS = {AGENT: "agents", LOCAL: "projects", KEPT: "kept"}


class Collection(NamedTuple):
    folder: str
    kind: str
    tier: str
    owner: str = ""  # an agent or a project

    @property
    def project(self) -> str:
        return "" if self.tier == AGENT else self.owner

    @property
    def scope(self) -> str:
        """As a person gives it to `--scope`."""
        return {AGENT: f"{AGENT}:{self.owner}", KEPT: LOCAL}.get(self.tier, self.tier)

    def key(self, path: str) -> Key:
        return Key(str(Scope(self.tier, self.owner)), self.kind, os.path.basename(path))

    @property
    def tree(self) -> str:
        """What stands for a checkout in the index: the folder of its team's topics."""
        return team_collection(self._root, "").folder if self.tier == TEAM else ""

    @property
    def workspace(self) -> "Collection":
        """The pages in the checkout of a team's topics."""
        return self._replace(folder=os.path.join(self._root, ".agents", "memory"), kind=WORKSPACE)

    @property
    def _root(self) -> str:
        return os.path.dirname(os.path.dirname(self.folder))

    def folders(self) -> list[str]:
        """Only a workspace has subfolders."""
        if self.kind != WORKSPACE or os.path.realpath(self.folder) != self.folder:
            return [self.folder]
        return [folder for folder, _, _ in os.walk(self.folder)] or [self.folder]

    def files(self) -> list[str]:
        found = [
            os.path.join(each, n) for each in self.folders() for n in names_in(each) if n.endswith(".md")
        ]
        # In a cloned repository, a link could name any file of this device.
        return [path for path in found if os.path.realpath(path) == path] if self.tier == TEAM else found


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def collection(paths: Paths, kind: str, tier: str, owner: str = "") -> Collection:
    parts = (_PARENTS[tier], _folder_name(owner)) if owner else (GLOBAL,)
    return Collection(os.path.join(paths.memory, *parts, FOLDERS[kind]), kind, tier, owner)


def team_collection(root: str, project: str) -> Collection:
    return Collection(os.path.join(root, ".memsync", "topics"), ENTRY, TEAM, project)


def parents(paths: Paths) -> dict[str, str]:
    return {tier: os.path.join(paths.memory, name) for tier, name in _PARENTS.items()}


def on_disk(paths: Paths) -> Iterator[Collection]:
    """Every collection that this device has outside checkouts."""
    owners = [(GLOBAL, "")]
    for tier, parent in parents(paths).items():
        owners += [(tier, unquote(name.replace("+", "/"))) for name in names_in(parent)]
    for tier, owner in owners:
        for kind in FOLDERS:
            if os.path.isdir((found := collection(paths, kind, tier, owner)).folder):
                yield found


def _folder_name(owner: str) -> str:
    """A folder name from which the owner can be read back, and that is neither hidden nor `..`."""
    name = quote(owner, safe="/", errors="replace").replace("/", "+")
    return name.replace(".", "%2E") if "." in (name[0], name[-1]) else name
