"""The remote's branch `main`, read through a local cache and changed by compare-and-swap."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

from memsync.errors import MemsyncError
from memsync.git import trees
from memsync.git.bare import create_bare
from memsync.git.cache import Cache
from memsync.git.disk import DiskRemote
from memsync.git.failures import DamagedError, MovedError, failure
from memsync.git.limits import LimitError
from memsync.git.objects import BLOB, TREE, Store
from memsync.git.urls import absolute_url, local_path, public_url, with_credentials
from memsync.system.environment import Environment

if TYPE_CHECKING:
    from memsync.git.network import NetworkRemote
    from memsync.git.tip import TipCheck
    from memsync.git.wire import Session

__all__ = ["Repository", "create_bare"]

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
    ) -> None:
        self._url = absolute_url(with_credentials(url, environment), environment)
        self._environment = environment
        self._cache_dir = environment.absolute(cache_dir)
        self._timeout = timeout
        self._interactive = interactive
        with self._explained():
            self._cache = Cache(self._cache_dir, public_url(self._url))
        self.tip: str | None = self._cache.tip

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # The next run tries again.
            self._cache.tidy()
        self._cache.store.close()
        if "_remote" in vars(self):
            self._remote.close()

    @cached_property
    def _remote(self) -> "DiskRemote | NetworkRemote":
        if path := local_path(self._url, self._environment):
            return DiskRemote(path, self._timeout)
        from memsync.git.network import NetworkRemote

        return NetworkRemote(self._url, self._cache_dir, self._environment, self._timeout, self._interactive)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except LimitError as error:
            raise failure("limit", self._url, str(error)) from error
        except DamagedError as error:
            raise failure("damaged", self._url, str(error)) from error
        except OSError as error:
            raise MemsyncError(
                f"Cannot write {self._cache_dir} ({error.strerror}). Check its permissions and free space."
            ) from error

    def _update_cache(self, started: "Session | None" = None) -> None:
        cache = self._cache
        tip = self._remote.fetch(cache.store, cache.tip, started)
        if tip != cache.tip:
            cache.move_to(tip)

    def fetch(self, check: "TipCheck | None" = None) -> str | None:
        """Bring the remote's tip into the cache. None when there is no branch `main`.

        Given a `check` of the same URL, it carries on that conversation and saves up to two round trips.
        """
        with self._explained():
            try:
                self._update_cache(check.take_session(self._cache.tip) if check else None)
                trees.root(self._cache.store, self._cache.tip)
            except DamagedError:
                self._cache.clear()
                self._update_cache()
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
        return self._repairing(lambda store: trees.folders(store, self.tip))

    def files(self, tree_id: str) -> dict[str, str]:
        """The blob id of each regular file below a tree. Raises UnreadableError past a limit."""
        return self._repairing(lambda store: trees.files(store, tree_id))

    def read(self, blob_id: str) -> bytes:
        return self._repairing(lambda store: store.read(blob_id, BLOB))

    def push(self, folders: Mapping[str, trees.Files], message: str, *, rewrite: bool = False) -> str:
        """Commit `tip`'s tree with each named folder replaced by these files: new bytes, or a blob id.

        Raises MovedError unless the remote is still at `tip`. With `rewrite` the commit has no parent.
        """

        def attempt(store: Store) -> str:
            if self._cache.tip != self.tip:
                raise MovedError
            change = trees.Change(store, self.tip, folders, message, parent=None if rewrite else self.tip)
            if not isinstance(self._remote, DiskRemote):
                change.pad()
            with store.draft(change.objects, change.load) as draft:
                self._remote.push(self.tip, change.commit, draft, rewrite)
                store.keep(draft)
            return change.commit

        self.tip = commit = self._repairing(attempt)
        with self._explained():
            try:
                self._cache.move_to(commit)
            except DamagedError:
                self._cache.clear()
            if rewrite:
                self._cache.tidy()
        return commit

    def repack(self) -> None:
        """Drop from the cache all that the tip does not need, and join the packs of a remote on disk."""
        with self._explained():
            self._cache.tidy(everything=True)
            if isinstance(self._remote, DiskRemote):
                self._remote.repack()

    def forget(self) -> None:
        """Empty the cache."""
        with self._explained():
            self._cache.clear()
        self.tip = None

    def history(self) -> Iterator[tuple[str, str, bytes]]:
        """Commit, path and content of every distinct file on any branch or tag. Messages have the path ""."""
        with self._explained(), self._remote.whole(self._cache.scratch) as (store, tips):
            for commit, name, kind, path in trees.everything(store, tips):
                if kind != TREE:
                    data = store.read(name, kind)
                    content = data if kind == BLOB else data.partition(b"\n\n")[2]
                    yield commit, path.decode(errors="replace"), content

    def is_public(self) -> bool:
        """Whether this is an http(s) remote that anyone can read without logging in."""
        return self._remote.is_public()
