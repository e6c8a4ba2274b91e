"""Turning what `setup` was asked into a config, which is saved only once its plan is agreed."""

import contextlib
import os
import shlex
import socket
from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any

from memsync.commands import devices, spaces
from memsync.commands.former import memento
from memsync.errors import MemsyncError, UsageError
from memsync.git.bare import create_bare
from memsync.git.checkout import find_tree, normalise_url
from memsync.git.failures import RemoteError
from memsync.git.urls import (
    REMOTE_VARIABLE,
    absolute_url,
    has_credentials,
    is_network,
    local_path,
    public_url,
    stored_url,
)
from memsync.home import Home
from memsync.kinds import SETTINGS
from memsync.places.projects import matches_project
from memsync.reports import Report
from memsync.store.device import Device
from memsync.system.environment import Environment


@dataclass
class Request:
    remote: str
    name: str
    providers: list[str]
    excluded: list[str]
    receive_only: bool | None
    allow_public: bool = False
    projects: list[str] = field(default_factory=list)  # for a named space to claim
    moved: bool = False  # an agent's folder that this shell puts elsewhere has moved there
    changes: spaces.Changes = field(default_factory=dict)  # to the config, as chosen while the plan was shown


class Setup(contextlib.ExitStack):
    def __init__(self, home: Home, request: Request, *, dry_run: bool) -> None:
        super().__init__()
        self.paths = paths = home.paths
        self.config = config = home.config
        self._request = request
        self.changes: dict[tuple[str, ...], Any] = {}
        self._claim(home)
        home = Home(home.environment, paths, config)
        name = request.name or config.get("name") or home.spaces.configs[""].get("name")
        name = name or socket.gethostname().partition(".")[0]
        devices.require_one_line(name)
        agents, environment = home.agents, home.environment
        agents.check(request.providers)
        current = "" if config.remote == paths.local_remote else config.remote
        url = request.remote or current or ("" if paths.space else environment.get(REMOTE_VARIABLE))
        if has_credentials(url):  # they serve this command, and are never stored
            environment = environment.with_variables({REMOTE_VARIABLE: url})
        url = absolute_url(url, environment) if url else paths.local_remote
        self.remote = stored_url(url)
        spaces.check_remote(home, self.remote)
        self.is_local = url == paths.local_remote
        is_new = public_url(url) != public_url(config.remote)
        if is_new and not request.allow_public and is_public(self.remote, environment):
            raise MemsyncError(
                f"anyone can read {self.remote} without logging in, and would see your memory. "
                "Make the repository private, or add --allow-public if you mean this"
            )
        if request.allow_public or (is_new and config.get("allow_public")):
            self.set({("allow_public",): request.allow_public or None})
        if is_new and config.get("encrypted") and not Device(paths, name).data_keys:
            self.set({("encrypted",): None})  # it was only waiting for the other repository's key
        self.taken_over = ""  # another tool's config, whose limits hold here too
        self.is_first = not config.remote
        if self.is_first:
            self.set({("asked",): [SETTINGS]})  # the plan shows it
            self._take_over(os.path.join(paths.home, memento.FILE))
        self.set({("name",): name, ("remote",): self.remote})
        usual = agents.variables().items()
        self.set(
            {("environment", var): at for var, at in usual if var not in home.spaces.folders(paths.space)}
        )
        if request.receive_only is not None:
            self.set({("receive_only",): request.receive_only})
        # Written down, an agent stays enabled when its folder is wiped, and is refilled. One that was only
        # found is not, unless it was found by its program, which cron's PATH may lack.
        found = [provider.id for provider in Home(environment, paths, config).agents.enabled]
        settings = config.get("providers", {})
        new = [each for each in found if each not in settings and not config.get("count_leftovers", True)]
        new += [each for each in request.providers if not isinstance(settings.get(each), dict)]
        self.set({("providers", each): True for each in new})
        self.set(request.changes)
        self._patterns = [_pattern(home, each) for each in request.excluded]
        if self._patterns:
            self.set(_keeping(home, self._patterns))
        self._claims = [_pattern(home, each) for each in request.projects]
        self.home = Home(environment, paths, config)  # with the agents that the new config enables
        self.home.agents.named = request.providers
        self._start_repository(url, dry_run)

    def _take_over(self, path: str) -> None:
        limits = memento.Memento(path).limits()
        if limits := {key: each for key, each in limits.items() if self.config.get(".".join(key)) is None}:
            self.set(limits)
            self.taken_over = self.paths.show(path)

    def _claim(self, home: Home) -> None:
        request = self._request
        if self.paths.space:
            patterns = [_pattern(home, each) for each in request.projects]
            self.set(spaces.inherited(home) | spaces.claims(home, patterns, moved=request.moved))
            return
        if request.projects:
            raise UsageError("--projects says what a space claims; add --space NAME")
        for variable, folder in spaces.relocated(home).items():
            spaces.check_unclaimed(home, folder)
            if self.config.remote and not request.moved:
                text = f"{variable} is not what it was at setup. {spaces.both_commands(variable, folder)}"
                raise UsageError(text)

    def _start_repository(self, url: str, dry_run: bool) -> None:
        path = local_path(url, self.home.environment)
        if path and (not os.listdir(path) if os.path.isdir(path) else self.is_local):
            if dry_run:
                path = self.enter_context(TemporaryDirectory())
                self.config.change({("remote",): path})
            create_bare(path)

    def set(self, changes: dict[tuple[str, ...], Any]) -> None:
        self.changes |= changes
        self.config.change(changes)

    def check(self, report: Report) -> None:
        """A mistyped name would let the project that it meant leave the device."""
        report.remote = self.remote
        for pattern in _unmatched(self.home, self._patterns, report):
            if not _is_remote_pattern(pattern):
                known = ", ".join(each.id for each in report.projects) or "none"
                raise UsageError(f"no project here is called `{pattern}`; the projects are: {known}")
        note_unmatched(self.home, self._patterns + self._claims, report)

    def save(self) -> None:
        self.config.save(self.changes)


def keep_back(home: Home, request: Request) -> list[str]:
    """Save a request that only keeps projects back by their remotes, and give its patterns.

    Their memory may leave with any sync, so this waits neither for a yes nor for the remote.
    """
    patterns = [_pattern(home, each) for each in request.excluded]
    asks_no_more = request == Request("", "", [], request.excluded, None)
    if not (patterns and home.config.remote and asks_no_more and all(map(_is_remote_pattern, patterns))):
        return []
    home.config.save(_keeping(home, patterns))
    return patterns


def note_unmatched(home: Home, patterns: list[str], report: Report) -> None:
    for pattern in _unmatched(home, patterns, report):
        report.news(f"`{pattern}` matches no project on this device yet", standing=True)


def _unmatched(home: Home, patterns: list[str], report: Report) -> list[str]:
    names = [name for each in report.projects + report.gone_projects for name in (each.id, each.path)]
    return [each for each in patterns if not matches_project(home, each, *names)]


def _is_remote_pattern(pattern: str) -> bool:
    return "*" in pattern or "." in pattern.partition("/")[0][1:]


def _keeping(home: Home, patterns: list[str]) -> spaces.Changes:
    kept = dict.fromkeys([*home.config.get("projects.keep_local", ()), *patterns])
    return {("projects", "keep_local"): list(kept)}


@contextlib.contextmanager
def planning(home: Home, request: Request, *, dry_run: bool) -> Iterator[Setup]:
    """A remote that is out of reach is not joined, so no later sync will try it."""
    try:
        with Setup(home, request, dry_run=dry_run) as plan:
            yield plan
    except RemoteError as error:
        if not error.offline:
            raise
        problem = str(error).removesuffix(" The next sync will try again.")
        text = f"{problem} Nothing was saved; run `memsync setup` again."
        if request.remote and (path := local_path(home.config.remote, home.environment)):
            text += f" A new repository is made with `git init --bare -b main {shlex.quote(path)}`."
        raise RemoteError(text) from None


def is_public(url: str, environment: Environment) -> bool:
    if not is_network(url):
        return False
    from memsync.git.repository import Repository

    with TemporaryDirectory() as cache, Repository(url, cache, environment) as repository:
        return repository.is_public()


def _pattern(home: Home, project: str) -> str:
    path = home.environment.absolute(project)
    if not project.strip():  # as from a variable that is not set
        raise UsageError("a project's pattern is empty, and would match every project")
    if "," in project and not os.path.isdir(path):
        raise UsageError(f"`{project}` has a comma; give the option once for each pattern")
    if os.path.isdir(path) and (os.sep in project or project.startswith(".")):
        return home.paths.show(find_tree(os.path.realpath(path)).main_root)
    if project.startswith(("./", "../")):
        return home.paths.show(os.path.normpath(path))
    return project if os.path.isabs(home.environment.expand(project)) else normalise_url(project)
