"""Fetching from and pushing to an ssh or http(s) remote, with dulwich's client."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from shutil import rmtree

from dulwich.client import TraditionalGitClient
from dulwich.errors import GitProtocolError, SendPackError
from dulwich.object_store import ObjectStoreGraphWalker
from dulwich.objects import ZERO_SHA, Blob
from dulwich.pack import UnpackedObject, full_unpacked_object
from dulwich.protocol import Protocol
from dulwich.refs import Ref

from memsync.git import limits, trees
from memsync.git.bare import BRANCH, SIDE, create_bare
from memsync.git.failures import DamagedError, MovedError, explain_rejection, failure
from memsync.git.objects import SidePlan, Store, as_id
from memsync.git.route import Route
from memsync.git.wire import FETCH, PUSH, Session

UNPACK_LIMIT = 100  # A git server keeps a push as a pack from this many objects on.
LARGE_PUSH = limits.MB
# What a server says when another push held or moved the branch.
_RACE = ("but expected", "file exists", "already exists", "incorrect old value")


class Client(TraditionalGitClient):
    """One client for ssh and http, because dulwich's own two cannot take over from an open tip check."""

    def __init__(self, session: Session) -> None:
        super().__init__(quiet=True)
        self._fetch_capabilities.add(b"no-progress")
        self._session = session

    def _connect(
        self, cmd: bytes, path: str | bytes, protocol_version: int | None = None
    ) -> tuple[Protocol, Callable[[], bool], None]:
        return Protocol(self._session.read, self._session.write), lambda: False, None

    @contextmanager
    def _asking(self) -> Iterator[None]:
        if not self._session.offers & {b"side-band-64k", b"version 2"}:
            raise failure("other", self._session.url, "its git server is too old")
        self._session.finished = False
        try:
            yield
        except (GitProtocolError, AssertionError, LookupError, TypeError, ValueError) as error:
            # dulwich has no one exception for an answer that it cannot parse.
            raise self._session.not_git(str(error)) from error
        self._session.finished = True

    def _fetch(
        self, wants: list[str], have: str | None, shallow: bool, write: Callable[[bytes], int]
    ) -> None:
        """The request names its one `have` and ends with `done`, so it takes one round trip."""
        shallow = shallow and bool(self._session.offers & {b"shallow", b"version 2"})
        ids = list(map(as_id, wants))
        haves = {as_id(have)} if have else set()
        walker = ObjectStoreGraphWalker(haves, lambda _: [], haves if shallow else None)
        with self._asking():
            self.fetch_pack("", lambda *_: ids, walker, write, depth=1 if shallow else None)

    def download(
        self, into: Store, wants: list[str], have: str | None, allowance: limits.Allowance, shallow: bool
    ) -> None:
        with into.receiving(allowance) as write:
            self._fetch(wants, have, shallow, write)

    def ask_ahead(self, tip: str, have: str | None) -> None:
        """Send the request of `NetworkRemote.fetch`, which needs no cache until it reads the answer."""
        self._session.send_ahead(lambda: self._fetch([tip], have, True, len))

    def upload(self, old: str | None, new: str, objects: list[UnpackedObject]) -> str | None:
        """Move the branch if it is still at `old`. Returns the server's reason if it refuses."""
        if self._session.tip() != old:  # The server checks it again, as it moves the branch.
            raise MovedError
        reason = self.update({BRANCH: new}, objects)
        if reason and "hook declined" not in reason and any(sign in reason.lower() for sign in _RACE):
            raise MovedError
        return reason

    def update(self, refs: Mapping[str, str | None], objects: list[UnpackedObject]) -> str | None:
        """Set refs, or delete those with None. Returns the server's reason if it refuses any."""
        pack, now = (len(objects), iter(objects)), self._session.refs()
        wanted = {Ref(ref.encode()): as_id(tip) if tip else ZERO_SHA for ref, tip in refs.items()}
        with self._asking():
            try:
                status = self.send_pack(b"", lambda _: wanted, lambda *_, **__: pack).ref_status or {}
                # dulwich sends nothing, and so has no status, for a ref that is as it should be.
                reasons = [status.get(Ref(ref.encode()), "") for ref in refs if refs[ref] != now.get(ref)]
            except SendPackError:
                reasons = ["unpacker error"]
        if (reason := next((each for each in reasons if each is not None), None)) is None:
            return None
        said = self._session.said.decode(errors="replace")
        return f"{reason}: {said}" if said else reason


def _padding(objects: list[UnpackedObject]) -> list[UnpackedObject]:
    """Tiny blobs that nothing refers to, which make a server keep a large push as a pack.

    As loose objects, it would be compressed again and searched for deltas at every fetch.
    """
    size = sum(each.decomp_len or 0 for each in objects)
    count = UNPACK_LIMIT - len(objects) if size >= LARGE_PUSH else 0
    return [full_unpacked_object(Blob.from_string(b"padding %d\n" % number)) for number in range(count)]


class NetworkRemote:
    def __init__(self, route: Route, started: Session | None = None) -> None:
        self._route = route
        self._started = started
        self.side_refs: dict[str, str] = {}  # as the last fetch found them

    def fetch(self, into: Store, have: str | None, allowance: limits.Allowance) -> str | None:
        with closing(self._started or self._route.open(FETCH)) as session:
            session.catch_up()
            tip, self.side_refs = session.tip(), session.side_refs()
            self._route.confirm(session)
            if tip is None or tip == have:
                return tip
            Client(session).download(into, [tip], have, allowance, shallow=True)
        missing = {name for name in trees.snapshot(into, tip, have) if not into.has(name)}
        if missing and not into.is_partial and missing - into.oversized():
            raise DamagedError("it sent only part of a commit")
        into.do_without(missing)
        return tip

    @contextmanager
    def whole(self, scratch: str) -> Iterator[tuple[Store, list[str]]]:
        """All of the remote's history, and its tips. Side refs are no part of it."""
        create_bare(scratch)
        try:
            with closing(Store(scratch)) as store:
                with closing(self._route.open(FETCH)) as session:
                    refs = {ref: tip for ref, tip in session.refs().items() if not ref.startswith(SIDE)}
                    tips = sorted({tip for ref, tip in refs.items() if not ref.endswith("^{}")})
                    if tips:
                        Client(session).download(
                            store, tips, None, limits.Allowance(any_size=True), shallow=False
                        )
                yield store, tips
        finally:
            rmtree(scratch, ignore_errors=True)

    def push(self, old: str | None, new: str, objects: list[UnpackedObject], rewrite: bool) -> None:
        with closing(self._route.open(PUSH)) as session:
            reason = Client(session).upload(old, new, objects + _padding(objects))
        if reason is not None:
            # Hosts word a lost race in many ways, so look whether the branch has moved.
            with closing(self._route.open(PUSH)) as session:
                raise MovedError if session.tip() != old else explain_rejection(session.url, reason)

    @contextmanager
    def side(self, wanted: Callable[[str], bool], scratch: str) -> Iterator[tuple[Store, dict[str, str]]]:
        """The wanted side refs, with their objects."""
        create_bare(scratch)
        with closing(Store(scratch)) as store:
            with closing(self._route.open(FETCH)) as session:
                refs = {name: tip for name, tip in session.side_refs().items() if wanted(name)}
                if tips := sorted(set(refs.values())):
                    Client(session).download(store, tips, None, limits.Allowance(), shallow=True)
            yield store, refs

    def change_side(self, plan: SidePlan) -> None:
        with closing(self._route.open(PUSH)) as session:
            refs, objects = plan(session.side_refs())
            named = {SIDE + name: tip for name, tip in refs.items()}
            reason = Client(session).update(named, objects) if named else None
        if reason is not None:
            with closing(self._route.open(PUSH)) as session:  # Another device may have deleted the same.
                if any(session.refs().get(ref) != tip for ref, tip in named.items()):
                    raise explain_rejection(session.url, reason, otherwise="side refs")
