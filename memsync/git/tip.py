"""Has the remote moved? Asking never imports dulwich, and for a path it needs only `os`."""

from memsync.git.bare import BRANCH, CACHE, locate, read_side_refs, read_text, read_tip
from memsync.git.failures import RemoteError
from memsync.git.urls import local_path, with_credentials
from memsync.system.environment import Environment

# Failures that a fetch would meet just as a push has.
_OF_THE_CONNECTION = ("ssh login", "host key", "changed host key", "certificate", "proxy login")
_WAITED = ("timed out", "not responding", "in time")
_HUNG_UP = ("dropped", "closed", "reset", "broken pipe", "http 5")


class TipCheck:
    """Starts ssh at once, so that it connects while the caller works. Only `tip` waits or raises.

    A server lists its refs before a fetch and before a push alike. A caller that expects `to_push` gets the
    tip from the push's conversation, and so needs no second one. A wrong guess costs only time.

    `Repository.fetch` can take over the open `session` and `route`. Close the check in any case.
    """

    def __init__(
        self,
        url: str,
        cache_dir: str,
        environment: Environment,
        timeout: float = 20,
        to_push: bool = False,
    ) -> None:
        url = with_credentials(url, environment)
        self.path = local_path(url, environment)
        self.session = None
        self.route = None
        self.to_push = False
        self.cached: str | None = None  # The cache's tip when the remote was asked.
        self.side_refs: list[str] = []  # Their names, once `tip` has answered.
        self._answer: str | RemoteError | None = ""  # Empty until the remote has been asked.
        if self.path is None:
            from memsync.git.route import Route  # It loads subprocess and threading.
            from memsync.git.wire import FETCH, PUSH

            try:
                self.cached = read_text(environment.absolute(cache_dir), CACHE, BRANCH).strip() or None
            except OSError:
                self.cached = None
            self.route = route = Route(url, cache_dir, environment, timeout)
            try:
                self.path = route.path(FETCH)
                if not self.path:
                    self.to_push = to_push and route.is_one_place()
                    self.session = route.open(PUSH if self.to_push else FETCH, is_guess=self.to_push)
            except RemoteError as error:
                self._answer = error

    def go_ahead(self) -> None:
        """Take the conversation's next step while the caller works: list the refs, or ask for a new tip."""
        if not (session := self.session):
            return
        if (tip := self._answer) == "":
            session.meanwhile(session.refs)
        has_moved = isinstance(tip, str) and tip not in ("", self.cached)
        if has_moved or self.to_push:
            from memsync.git.network import Client  # For a push, it loads now instead of after the answer.

            if not self.to_push:
                session.meanwhile(lambda: Client(session).ask_ahead(str(tip), self.cached))

    def is_waiting(self) -> bool:
        """Whether the step that `go_ahead` has begun still waits for the server."""
        return bool(self.session and self.session.is_busy())

    def _ask(self) -> str | None:
        if not self.session:
            tip, side = read_tip(folder := locate(str(self.path))), read_side_refs(folder)
        else:
            try:
                self.session.catch_up()
                tip, side = self.session.tip(), self.session.side_refs()
            except RemoteError as error:
                if not (self.route and self.to_push and _may_still_fetch(error)):
                    raise
                from memsync.git.wire import FETCH

                self.close()
                self.to_push, self.session = False, self.route.open(FETCH)
                return self._ask()
        self.side_refs = sorted(side)
        return tip

    def tip(self) -> str | None:
        """The commit of branch `main`, or None. The remote is asked only once, even if that fails."""
        if self._answer == "":
            try:
                self._answer = self._ask()
            except RemoteError as error:
                self._answer = error
        if isinstance(self._answer, RemoteError):
            raise self._answer
        return self._answer

    def close(self) -> None:
        for opened in (self.session, self.route):
            if opened:
                opened.close()
        self.session = None

    def __enter__(self) -> "TipCheck":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _may_still_fetch(refusal: RemoteError) -> bool:
    """Hosts refuse a login that may only read in many ways, and some just hang up.

    One that was never reached is not waited for twice.
    """
    said = str(refusal).lower()
    if refusal.kind in _OF_THE_CONNECTION or any(sign in said for sign in _WAITED):
        return False
    return not refusal.offline or any(sign in said for sign in _HUNG_UP)
