"""Has the remote moved? For a path this imports only `os`, and it never imports dulwich."""

from memsync.git.bare import BRANCH, CACHE, locate, read_text, read_tip
from memsync.git.failures import RemoteError
from memsync.git.urls import local_path, with_credentials
from memsync.system.environment import Environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memsync.git.route import Route
    from memsync.git.wire import Session


class TipCheck:
    """Starts ssh at once, so that it connects while the caller works. Only `tip` waits or raises.

    `Repository.fetch` can take over the open conversation. Close the check in any case.
    """

    def __init__(self, url: str, cache_dir: str, environment: Environment, timeout: float = 20) -> None:
        url = with_credentials(url, environment)
        self._path = local_path(url, environment)
        self._route: Route | None = None
        self._session: Session | None = None
        self._error: RemoteError | None = None
        self._tip: list[str | None] = []
        self._cached: str | None = None
        if self._path is None:
            from contextlib import suppress

            from memsync.git import route, wire

            with suppress(OSError):
                self._cached = read_text(cache_dir, CACHE, BRANCH).strip() or None
            try:
                self._route = route.Route(url, cache_dir, environment, timeout)
                self._path = local_path(self._route.url(wire.FETCH), environment)
                self._session = None if self._path else self._route.open(wire.FETCH)
            except RemoteError as error:
                self._error = error

    def tip(self) -> str | None:
        """The commit of branch `main`; None if there is none. It is asked for once."""
        if not self._tip and not self._error:
            try:
                self._tip = [self._session.tip() if self._session else read_tip(locate(str(self._path)))]
            except RemoteError as error:
                self._error = error
        if self._error:
            raise self._error
        return self._tip[0]

    def take_session(self, cached: str | None) -> "Session | None":
        """The conversation, once. A failure to start it is raised again, and not waited for twice."""
        if self._path or cached != self._cached:
            return None  # Another sync ran meanwhile, so our answer could be older than the cache.
        self.tip()
        session, self._session = self._session, None
        return session

    def close(self) -> None:
        for opened in (self._session, self._route):
            if opened:
                opened.close()
        self._session = None

    def __enter__(self) -> "TipCheck":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
