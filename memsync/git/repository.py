"""The remote's branch `main`, read through a local cache and changed by compare-and-swap."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, Self, TypeVar

from dulwich.objects import Blob
from dulwich.pack import UnpackedObject

from memsync.errors import MemsyncError
from memsync.git import trees
from memsync.git.cache import Cache
from memsync.git.disk import DiskRemote
from memsync.git.failures import DamagedError, MovedError, failure
from memsync.git.history import oldest_first, without_folders
from memsync.git.limits import Allowance, LimitError
from memsync.git.objects import STORED, Store, as_id
from memsync.git.route import Route
from memsync.git.tip import TipCheck
from memsync.git.urls import absolute_url, local_path, public_url, with_credentials
from memsync.git.wire import FETCH, PUSH, Session
from memsync.system.environment import Environment

if TYPE_CHECKING:
    from memsync.git.hosting.identity import Identity
    from memsync.git.network import NetworkRemote

T = TypeVar("T")


class Repository:
    """The caller holds a lock on `cache_dir`. Ids stay readable until the `with` block ends."""

    def __init__(
        self,
        url: str,
        cache_dir: str,
        environment: Environment,
        timeout: float = 20,
        interactive: bool = False,
        owned: str = ".+",  # a pattern for the folders under `devices/` that are memsync's
    ) -> None:
        self._owned = owned
        self._url = absolute_url(with_credentials(url, environment), environment)
        self._path = local_path(self._url, environment)
        self._cache_dir = environment.absolute(cache_dir)
        self._timeout = timeout
        self._route = Route(self._url, cache_dir, environment, timeout, interactive)
        with self._explained():
            self._cache = Cache(self._cache_dir, public_url(self._url))
        self.tip: str | None = self._cache.tip
        self.side_refs: list[str] = []  # their names, as the last fetch found them

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # The next run tries again.
            self._cache.tidy()
        self._cache.store.close()
        self._route.close()

    def _remote(self, service: str, started: Session | None = None) -> "DiskRemote | NetworkRemote":
        if path := self._route.path(service):
            return DiskRemote(path, self._timeout)
        from memsync.git.network import NetworkRemote  # dulwich's client takes 11 ms to load.

        return NetworkRemote(self._route, started)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except LimitError as error:
            raise failure("limit", self._url, str(error)) from error
        except DamagedError as error:
            raise failure("damaged", self._url, str(error)) from error
        except OSError as error:
            advice = "Check its permissions and free space."
            raise MemsyncError(f"Cannot write {self._cache_dir} ({error.strerror}). {advice}") from error

    def _update_cache(self, check: TipCheck | None = None, any_size: bool = False) -> None:
        cache, started = self._cache, None
        # If another sync has run since the check began, its answer could be older than the cache.
        if check and not check.path and check.cached == cache.tip:
            check.tip()  # Raises if the check has failed, so that the remote is not waited for twice.
            started, check.session = check.session, None
            started, waiting = (None, started) if check.to_push else (started, None)
            if check.route:
                self._route.take_over(check.route, waiting)
            if waiting and waiting.tip() == cache.tip:
                self.side_refs = check.side_refs
                return
        remote = self._remote(FETCH, started)
        tip = remote.fetch(cache.store, cache.tip, Allowance(any_size))
        self.side_refs = sorted(remote.side_refs)
        if tip != cache.tip:
            cache.move_to(tip)

    def fetch(self, check: TipCheck | None = None, *, any_size: bool = False) -> str | None:
        """Bring the remote's tip into the cache. None when there is no branch `main`.

        Given a `check` of the same URL, this or the next push carries on that conversation.
        """
        with self._explained():
            try:
                self._update_cache(check, any_size)
                trees.root(self._cache.store, self._cache.tip)
            except DamagedError:
                self._cache.clear()
                self._update_cache(any_size=any_size)
        self.tip = self._cache.tip
        return self.tip

    def _repairing(self, work: Callable[[Store], T]) -> T:
        """Run `work`, on a rebuilt cache if this one is damaged. `tip` stays what the caller last saw."""
        with self._explained():
            with suppress(DamagedError):
                return work(self._cache.store)
            self._cache.clear()
            self._update_cache()
            try:
                return work(self._cache.store)
            except DamagedError as error:
                if self._cache.tip != self.tip:
                    raise MovedError from error
                raise MemsyncError(f"The remote's branch main does not have it: {error}.") from error

    def folders(self) -> dict[str, str]:
        """The tree id of each folder under `devices/`, at `tip`."""
        return self._repairing(lambda store: trees.folders(store, self.tip, self._owned))

    def files(self, tree_id: str) -> dict[str, str]:
        """The blob id of each regular file below a tree. Raises UnreadableError past a limit."""
        return self._repairing(lambda store: trees.files(store, tree_id))

    def read(self, blob_id: str) -> bytes:
        return self._repairing(lambda store: store.read(as_id(blob_id)))

    def push(self, folders: Mapping[str, trees.Files], message: str, *, rewrite: bool = False) -> str:
        """Commit `tip`'s tree with each named folder replaced by these files: new bytes, or a blob id.

        Raises MovedError unless the remote is still at `tip`. With `rewrite`, memsync's
        earlier commits and folders leave the history.
        """

        def attempt(store: Store) -> str:
            if self._cache.tip != self.tip:
                raise MovedError
            identity = self._route.identity()
            parent, past = self._foreign_past(identity) if rewrite else (self.tip, [])
            text = message + (trees.MADE_HERE if identity else "")
            text += trees.REWRITTEN if rewrite and parent else ""
            commit, objects = trees.commit(store, self.tip, folders, text, parent, identity)
            objects = list({each.sha(): each for each in objects + past}.values()) if past else objects
            self._remote(PUSH).push(self.tip, commit, objects, rewrite)
            store.write_pack(len(objects), iter(objects), STORED)  # Compressing again would slow the sync.
            return commit

        self.tip = commit = self._repairing(attempt)
        with self._explained():
            try:
                self._cache.move_to(commit)
            except DamagedError:
                self._cache.clear()
            if rewrite:
                self._cache.tidy()
        return commit

    def _foreign_past(self, identity: "Identity | None") -> tuple[str | None, list[UnpackedObject]]:
        if not self.tip:
            return None, []
        with self._remote(FETCH).whole(self._cache.scratch) as (store, tips):
            if self.tip not in tips:
                raise MovedError
            return without_folders(store, self.tip, self._owned, identity)

    def leads_to(self, commits: set[str]) -> bool:
        """Whether any of the commits is in the history of `tip`."""
        with self._explained(), self._remote(FETCH).whole(self._cache.scratch) as (store, tips):
            if not self.tip or self.tip not in tips:
                raise MovedError
            return not commits.isdisjoint(oldest_first(store, self.tip))

    def repack(self) -> None:
        """Drop from the cache all that the tip does not need, and join the packs of a remote on disk."""
        with self._explained():
            self._cache.tidy(everything=True)
            if self._path:
                DiskRemote(self._path, self._timeout).repack()

    def forget(self) -> None:
        """Empty the cache."""
        with self._explained():
            self._cache.clear()
        self.tip = None

    def history(self, *, as_rewritten: bool = False) -> Iterator[tuple[str, str, bytes]]:
        """Commit, path and content of every distinct file on any branch or tag. Messages have the path "".

        `as_rewritten` leaves out memsync's folders on `main`, which a rewrite replaces.
        """
        main = {self.fetch()} if as_rewritten else set()
        is_ours = re.compile(f"devices/(?:{self._owned.partition('/')[0]})/".encode()).match
        with self._explained(), self._remote(FETCH).whole(self._cache.scratch) as (store, tips):
            on_main = trees.everything(store, [tip for tip in tips if tip in main])
            for commit, name, path in chain(
                trees.everything(store, [tip for tip in tips if tip not in main]),
                (each for each in on_main if not is_ours(each[2] or b"")),
            ):
                if path is not None and (not store.is_partial or store.has(name)):
                    found = store.load(name)
                    [data] = found.decomp_chunks
                    content = data if found.pack_type_num == Blob.type_num else data.partition(b"\n\n")[2]
                    yield commit.decode(), path.decode(errors="replace"), content

    def is_public(self) -> bool:
        """Whether anyone can read it over http(s), without logging in."""
        return self._route.is_public()
