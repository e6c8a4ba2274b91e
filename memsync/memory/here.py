"""Who is remembering, and in which project. Finding that out writes nothing and waits for no sync."""

import contextlib
import os
import time
from collections.abc import Iterator
from functools import cached_property

from memsync.errors import USAGE, MemsyncError
from memsync.local import git
from memsync.local.config import Config, initialised_root
from memsync.local.paths import Paths, is_within
from memsync.local.stamps import identity
from memsync.local.state import State
from memsync.memory import layout, shelves
from memsync.memory.entries import Entry, clean, new_id
from memsync.memory.shelves import AGENT, KEPT, LOCAL, TEAM, Shelf
from memsync.model.keys import GLOBAL
from memsync.sync.options import Options
from memsync.sync.projects import Checkout, Projects, is_kept
from memsync.sync.run import Run

SCOPES = "global, project, project-local or agent:ID"
# What each agent sets for the commands that it runs.
_AGENT_VARIABLES = {
    "CODEX_THREAD_ID": "codex",
    "GEMINI_CLI": "gemini-cli",
    "OPENCODE": "opencode",
    "CURSOR_AGENT": "cursor",
    "CLAUDECODE": "claude-code",
}


class _Lookup(Projects):
    def checkout(self, folder: str) -> Checkout | None:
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
        if known.get("id") and known["id"] != own and self._is_same_clone(tree, known):
            own = known["id"]  # its remote was renamed, and the next sync makes that an alias
        project = run.choices.project(own)
        kept = not run.config.remote or is_kept(run.config, project, own, *remotes, root)
        return Checkout(root, [tree], id=project, kept=kept)

    def _is_same_clone(self, tree: git.Tree, known: dict[str, object]) -> bool:
        return known["identity"] == identity(tree.common_dir or tree.root)


class Here:
    def __init__(self, run: Run, folder: str, agent: str = "") -> None:
        self.run = run
        self.paths = run.paths
        self.folder = folder and os.path.realpath(folder)
        self.agent = agent or os.environ.get("MEMSYNC_AGENT") or _calling_agent()

    @cached_property
    def checkout(self) -> Checkout | None:
        return _Lookup(self.run).checkout(self.folder) if self.folder else None

    @property
    def project(self) -> str:
        return self.checkout.id if self.checkout else ""

    @property
    def team(self) -> Shelf | None:
        return shelves.team_shelf(self.checkout.trees[0].root, self.project) if self.checkout else None

    @property
    def team_folder(self) -> str:
        return self.team.folder if self.team else ""

    def own_shelf(self, kind: str) -> Shelf:
        """The user's own shelf for this project, or the global one outside projects."""
        if not self.checkout:
            return shelves.shelf(self.paths, kind, GLOBAL)
        return shelves.shelf(self.paths, kind, KEPT if self.checkout.kept else LOCAL, self.project)

    def shelf(self, scope: str) -> Shelf:
        """The topics of a scope. With none given, nothing saved in a project that is kept local leaves."""
        scope = scope or (LOCAL if self.checkout and self.checkout.kept else GLOBAL)
        tier, _, agent = scope.partition(":")
        if scope == GLOBAL or (tier == AGENT and agent.replace("-", "").replace("_", "").isalnum()):
            return shelves.shelf(self.paths, layout.ENTRY, tier, agent)
        if scope not in (TEAM, LOCAL):
            raise MemsyncError(f"a scope is {SCOPES}, not `{scope}`", USAGE)
        if not self.team:
            raise MemsyncError("this folder is in no project; run it in a checkout, or `memsync init`", USAGE)
        return self.team if scope == TEAM else self.own_shelf(layout.ENTRY)

    def entry(self, shelf: Shelf, text: str, **labels: str) -> Entry:
        """A new entry. It names its project where the shelf does not, unless that is kept local."""
        named = self.checkout and not self.checkout.kept and not shelf.project
        labels["device"] = self.run.device.name
        now = time.time_ns() // 1_000_000
        return Entry(new_id(), now, clean(text), labels, self.agent, self.project if named else "")


def _calling_agent() -> str:
    return next((agent for name, agent in _AGENT_VARIABLES.items() if os.environ.get(name)), "cli")


@contextlib.contextmanager
def opened(paths: Paths, folder: str, agent: str = "", config: Config | None = None) -> Iterator[Here]:
    config = config or Config.load(paths.config)
    with contextlib.closing(State(paths.state, dry_run=True)) as state:
        yield Here(Run(paths, config, Options(dry_run=True), state), folder, agent)


def request_sync(here: Here) -> None:
    if os.environ.get("MEMSYNC_BACKGROUND") != "0":
        from memsync.hooking import background

        background.request_sync(here.folder)
