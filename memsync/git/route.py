"""From a URL to a conversation with its git service."""

from typing import TYPE_CHECKING

from memsync.git.failures import RemoteError, failure
from memsync.git.gitconfig import GitConfig
from memsync.git.urls import is_http
from memsync.git.wire import FETCH, PUSH, Session
from memsync.system.environment import Environment

if TYPE_CHECKING:
    from memsync.git.https import Host


class Route:
    def __init__(
        self, url: str, cache_dir: str, environment: Environment, timeout: float, interactive: bool = False
    ) -> None:
        if not url or not url.isprintable():
            raise failure("malformed", repr(url))
        self._url = url
        self._cache_dir = environment.absolute(cache_dir)
        self._timeout = timeout
        self._interactive = interactive
        self._config = GitConfig(url, environment)
        self._hosts: dict[str, Host] = {}

    def url(self, service: str) -> str:
        """Where git would go. It can be a path."""
        return self._config.rewritten(pushing=service == PUSH)

    def open(self, service: str) -> Session:
        url = self.url(service)
        if is_http(url):
            from memsync.git.https import Host, HttpChannel

            if url not in self._hosts:
                self._hosts[url] = Host(url, self._config, self._timeout, self._interactive)
            return Session(HttpChannel(self._hosts[url], service))
        from memsync.git.ssh import SshChannel

        return Session(
            SshChannel(url, service, self._config, self._cache_dir, self._timeout, self._interactive)
        )

    def is_public(self) -> bool:
        # A public repository stays public when this device reaches it by ssh instead.
        used = self.url(FETCH)
        url = next(filter(is_http, (used, self._url)), None)
        if url is None:
            return False
        from memsync.git.https import is_public

        try:
            return is_public(url, self._config, self._timeout)
        except RemoteError:
            if url == used:
                raise
            return False

    def close(self) -> None:
        while self._hosts:
            self._hosts.popitem()[1].close()
