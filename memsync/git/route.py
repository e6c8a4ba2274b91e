"""From a URL to a conversation with its git service, or to the folder that the URL stands for."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from memsync.git.failures import failure
from memsync.git.gitconfig import GitConfig
from memsync.git.ssh import SshSession
from memsync.git.urls import is_http, local_path
from memsync.git.wire import FETCH, PUSH, Session
from memsync.system.environment import Environment

if TYPE_CHECKING:
    from memsync.git.hosting.identity import Identity
    from memsync.git.https import Host  # It loads urllib3, which only an http(s) remote needs.

# Seconds. A server takes the objects before it refuses a late push, so a push never goes by an older list.
FRESH = 2


class Route:
    def __init__(
        self, url: str, cache_dir: str, environment: Environment, timeout: float, interactive: bool = False
    ) -> None:
        self._url, self._cache_dir, self._environment = url, environment.absolute(cache_dir), environment
        self._timeout, self._interactive = timeout, interactive
        self._hosts: dict[str, Host] = {}
        self._waiting: Session | None = None  # A push conversation that has got as far as its list of refs.

    @cached_property
    def _config(self) -> GitConfig:
        if not self._url or not self._url.isprintable():
            raise failure("malformed", repr(self._url))
        return GitConfig(self._url, self._environment, self._timeout, self._interactive)

    def path(self, service: str) -> str | None:
        """The folder that the URL names, or that the user's git settings turn it into."""
        named = local_path(self._url, self._environment)
        return named or local_path(self._config.rewritten(self._url, service == PUSH), self._environment)

    def is_one_place(self) -> bool:
        """Whether pushes go where fetches come from."""
        return self._config.rewritten(self._url, pushing=True) == self._config.rewritten(self._url)

    def take_over(self, other: "Route", waiting: Session | None) -> None:
        """Carry on with the connections and logins of a route that may not ask, unless a push may have to."""
        self._waiting = waiting
        if not self._interactive:
            self._config = other._config
        if waiting or not self._interactive:
            self._hosts, other._hosts = self._hosts | other._hosts, {}

    def confirm(self, later: Session) -> None:
        """A waiting push is as fresh as the latest list that has the same tip."""
        if self._waiting and self._waiting.tip() == later.tip():
            self._waiting.listed_at = later.listed_at
        else:
            self._stop_waiting()

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.close()
        self._waiting = None

    def open(self, service: str, is_guess: bool = False) -> Session:
        """A login that is refused for a guess is not erased, since it may still be good for reading."""
        if service == PUSH and (waiting := self._waiting):
            if 0 <= time.time() - waiting.listed_at < FRESH:
                self._waiting = None
                return waiting
            self._stop_waiting()
        url = self._config.rewritten(self._url, service == PUSH)
        if not is_http(url):
            return SshSession(url, service, self._config, self._cache_dir)
        from memsync.git.https import Host, HttpSession

        if url not in self._hosts:
            self._hosts[url] = Host(url, self._config, erases=not is_guess)
        return HttpSession(self._hosts[url], service)

    def identity(self) -> "Identity | None":
        """The user's own, if commits are to be made in it."""
        if local_path(self._url, self._environment) or not self._config.is_on("memsync.useidentity"):
            return None
        from memsync.git.hosting.identity import Identity

        return Identity(self._url, self._config)

    def is_public(self) -> bool:
        """Raises RemoteError when an http(s) remote is offline, since it may be public all the same."""
        if self.path(FETCH):
            return False
        from memsync.git.hosting.web import is_public

        return is_public(self._url, self._config)

    def close(self) -> None:
        self._stop_waiting()
        while self._hosts:
            self._hosts.popitem()[1].close()
