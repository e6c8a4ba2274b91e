"""Turning what `setup` was asked into a config, which is saved only once its plan is agreed."""

import contextlib
import os
import shlex
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memsync.agents.installed import Agents
from memsync.errors import USAGE, MemsyncError
from memsync.git.checkout import find_tree, normalise_url
from memsync.git.failures import RemoteError
from memsync.git.urls import (
    REMOTE_VARIABLE,
    absolute_url,
    has_credentials,
    is_http,
    local_path,
    public_url,
)
from memsync.places.projects import matches_project
from memsync.reports.report import Report
from memsync.system.config import Config
from memsync.system.environment import Environment
from memsync.system.paths import Paths

_LONGEST_NAME = 64


@dataclass
class Request:
    remote: str
    name: str
    providers: list[str]
    excluded: list[str]
    receive_only: bool | None
    allow_public: bool = False


class Setup(contextlib.ExitStack):
    def __init__(self, paths: Paths, config: Config, request: Request, *, dry_run: bool) -> None:
        super().__init__()
        self.paths = paths
        self.config = config
        self._request = request
        self._changes: dict[tuple[str, ...], Any] = {}
        name = request.name or config.get("name") or socket.gethostname().partition(".")[0]
        if not name.strip() or not name.isprintable() or len(name) > _LONGEST_NAME:
            raise MemsyncError(f"a device's name is one line of up to {_LONGEST_NAME} characters", USAGE)
        agents = Agents(config, paths.home, os.environ)
        agents.check(request.providers)
        url = self._url()
        self.remote = public_url(url)
        self.is_local = url == paths.local_remote
        if self.remote != config.remote and not request.allow_public:
            _refuse_public(self.remote)
        self._set({("name",): name, ("remote",): self.remote})
        self._set({("environment", variable): value for variable, value in agents.variables().items()})
        if request.receive_only is not None:
            self._set({("receive_only",): request.receive_only})
        # Written down, an agent stays enabled when its folder is wiped, and is refilled.
        found = [provider.id for provider in Agents(config, paths.home, os.environ).enabled]
        settings = config.get("providers", {})
        self._set({("providers", each): True for each in found if each not in settings})
        self._set(
            {
                ("providers", each): True
                for each in request.providers
                if not isinstance(settings.get(each), dict)
            }
        )
        self._patterns = [_pattern(paths, each) for each in request.excluded]
        if self._patterns:
            patterns = dict.fromkeys([*config.get("projects.keep_local", ()), *self._patterns])
            self._set({("projects", "keep_local"): list(patterns)})
        self._start_repository(url, dry_run)

    def _url(self) -> str:
        current = "" if self.config.remote == self.paths.local_remote else self.config.remote
        url = self._request.remote or current or os.environ.get(REMOTE_VARIABLE, "")
        if has_credentials(url):
            os.environ[REMOTE_VARIABLE] = url  # they serve this run, and are never stored
        return absolute_url(url, Environment.current()) if url else self.paths.local_remote

    def _start_repository(self, url: str, dry_run: bool) -> None:
        path = local_path(url, Environment.current())
        if path and (not os.listdir(path) if os.path.isdir(path) else self.is_local):
            from memsync.git.repository import create_bare

            if dry_run:
                from tempfile import TemporaryDirectory

                path = self.enter_context(TemporaryDirectory())
                self.config.change({("remote",): path})
            create_bare(path)

    def _set(self, changes: dict[tuple[str, ...], Any]) -> None:
        self._changes |= changes
        self.config.change(changes)

    def check(self, report: Report) -> None:
        """A mistyped name would let the project that it meant leave the device."""
        report.remote = self.remote
        for pattern in self._patterns:
            is_remote_pattern = "*" in pattern or "." in pattern.partition("/")[0][1:]
            if not is_remote_pattern and not any(
                matches_project(pattern, each.id, each.path) for each in report.projects
            ):
                known = ", ".join(each.id for each in report.projects) or "none"
                raise MemsyncError(f"no project here is called `{pattern}`; the projects are: {known}", USAGE)

    def save(self) -> None:
        self.config.save(self._changes)


@contextlib.contextmanager
def planning(paths: Paths, config: Config, request: Request, *, dry_run: bool) -> Iterator[Setup]:
    """A remote that is out of reach is not joined, so no later sync will try it."""
    try:
        with Setup(paths, config, request, dry_run=dry_run) as plan:
            yield plan
    except RemoteError as error:
        if not error.offline:
            raise
        problem = str(error).removesuffix(" The next sync will try again.")
        path = local_path(config.remote, Environment.current()) if request.remote else None
        making = (
            f" A new repository is made with `git init --bare -b main {shlex.quote(path)}`." if path else ""
        )
        raise RemoteError(f"{problem} Nothing was saved; run `memsync setup` again.{making}") from None


def _refuse_public(url: str) -> None:
    if not is_http(url):
        return
    from tempfile import TemporaryDirectory

    from memsync.git.repository import Repository

    with TemporaryDirectory() as cache, Repository(url, cache, Environment.current()) as repository:
        if repository.is_public():
            raise MemsyncError(
                f"anyone can read {url} without logging in, and would see your memory. "
                "Make the repository private, or add --allow-public if you mean this"
            )


def _pattern(paths: Paths, project: str) -> str:
    path = os.path.expanduser(project)
    if os.path.isdir(path) and (os.sep in project or project.startswith(".")):
        return paths.show(find_tree(os.path.realpath(path)).main_root)
    return project if os.path.isabs(path) else normalise_url(project)
