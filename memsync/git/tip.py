"""Has the remote moved? This never imports dulwich, and for a path it needs only `os`."""

from memsync.git.bare import BRANCH, CACHE, locate, read_side_refs, read_text, read_tip
from memsync.git.failures import RemoteError
from memsync.git.urls import local_path, with_credentials
from memsync.system.environment import Environment


class TipCheck:
    """Starts ssh at once, so that it connects while the caller works. Only `tip` waits or raises.

    `Repository.fetch` can take over the open `session`. Close the check in any case.
    """

    def __init__(self, url: str, cache_dir: str, environment: Environment, timeout: float = 20) -> None:
        url = with_credentials(url, environment)
        self.path = local_path(url, environment)
        self.session = None
        self.cached: str | None = None  # The cache's tip when the remote was asked.
        self.side_refs: list[str] = []  # Their names, once `tip` has answered.
        self._route = None
        self._answer: str | RemoteError | None = ""  # Empty until the remote has been asked.
        if self.path is None:
            from memsync.git.route import Route  # It loads subprocess and threading.
            from memsync.git.wire import FETCH

            try:
                self.cached = read_text(environment.absolute(cache_dir), CACHE, BRANCH).strip() or None
            except OSError:
                self.cached = None
            self._route = Route(url, cache_dir, environment, timeout)
            try:
                self.path = self._route.path(FETCH)
                self.session = None if self.path else self._route.open(FETCH)
            except RemoteError as error:
                self._answer = error

    def tip(self) -> str | None:
        """The commit of branch `main`, or None. The remote is asked only once, even if that fails."""
        if self._answer == "":
            try:
                if self.session:
                    self._answer, side = self.session.tip(), self.session.side_refs()
                else:
                    self._answer, side = read_tip(folder := locate(str(self.path))), read_side_refs(folder)
                self.side_refs = sorted(side)
            except RemoteError as error:
                self._answer = error
        if isinstance(self._answer, RemoteError):
            raise self._answer
        return self._answer

    def close(self) -> None:
        for opened in (self.session, self._route):
            if opened:
                opened.close()
        self.session = None

    def __enter__(self) -> "TipCheck":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
