"""A remote that is a folder on this machine. It needs no git program."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from dulwich.file import FileLocked
from dulwich.objects import ZERO_SHA, ObjectID
from dulwich.refs import DiskRefsContainer, Ref

from memsync.git import bare, trees
from memsync.git.failures import DamagedError, MovedError, RemoteError, failure
from memsync.git.limits import MB, Allowance
from memsync.git.objects import STORED, Object, Store
from memsync.system.lock import BusyError, Lock

# git holds a ref's lock for a moment. One that stays this many seconds belongs to a killed process.
STALE_LOCK = 2.0
PAUSE = 0.005
LARGE_PACK = 2 * MB  # A push leaves larger ones alone, so that tidying never holds it up for long.


def _tips(folder: str) -> list[str]:
    return sorted({value.decode() for value in DiskRefsContainer(folder).as_dict().values()})


class DiskRemote:
    def __init__(self, path: str, timeout: float) -> None:
        self._path = path
        self._timeout = timeout

    def close(self) -> None:
        """Nothing stays open between calls."""

    def is_public(self) -> bool:
        return False

    def fetch(self, into: Store, have: str | None, started: object = None) -> str | None:
        folder = bare.locate(self._path)
        while (tip := bare.read_tip(folder)) not in (None, have):
            packs = set(Store(folder).packs())
            try:
                self._copy(folder, into, str(tip), have)
                break
            except DamagedError as error:
                # Otherwise a purge, or another device that joins packs, took the objects meanwhile.
                if (bare.read_tip(folder), set(Store(folder).packs())) == (tip, packs):
                    raise failure("damaged", self._path, str(error)) from error
        return tip

    def _copy(self, folder: str, into: Store, tip: str, have: str | None) -> None:
        allowance = Allowance()
        with closing(Store(folder)) as source:

            def load(name: str) -> Object:
                kind, data = source.load(name)
                allowance.take(len(data))
                return kind, data

            try:
                names = trees.snapshot(source, tip, have)
            except DamagedError:  # The remote no longer has our old tip.
                names = trees.snapshot(source, tip)
            # Compressing again would take most of a new device's first sync.
            with into.draft(names, load, STORED) as draft:
                into.keep(draft)

    @contextmanager
    def whole(self, scratch: str) -> Iterator[tuple[Store, list[str]]]:
        folder = bare.locate(self._path)
        with closing(Store(folder)) as store:
            yield store, _tips(folder)

    def push(self, old: str | None, new: str, draft: str, rewrite: bool) -> None:
        folder = bare.locate(self._path)
        if rewrite and not bare.is_bare(folder):
            raise RemoteError(
                f"{self._path} has a working tree, so its history stays. Use a bare repository."
            )
        try:
            with self._turn(folder), closing(Store(folder, durable=True)) as store:
                if bare.read_tip(folder) != old:
                    raise MovedError
                store.sweep()
                # Listed before the swap, so that what git pushes on top of it is not among them.
                packs, loose = (store.packs(), store.loose()) if rewrite else ([], [])
                store.keep_copy(draft)
                if old is None:
                    self._adopt_head(folder)
                self._swap(folder, old, new)
                if rewrite:
                    self._drop_history(folder, store, packs, loose)
                else:
                    with suppress(OSError, DamagedError):  # The push stands, and the next one tries again.
                        store.join(store.crowd(LARGE_PACK))
        except OSError as error:
            raise bare.disk_failure(self._path, error) from error

    def repack(self) -> None:
        folder = bare.locate(self._path)
        try:
            with self._turn(folder), closing(Store(folder, durable=True)) as store:
                store.sweep()
                store.join([base for _, base in store.foldable(float("inf"))])
        except OSError as error:
            raise bare.disk_failure(self._path, error) from error

    @contextmanager
    def _turn(self, folder: str) -> Iterator[None]:
        """One memsync writes at a time, so that cleaning up cannot hit another's work."""
        with ExitStack() as stack:
            try:
                stack.enter_context(Lock(os.path.join(folder, "memsync-turn"), self._timeout))
            except BusyError:
                raise failure("offline", self._path, "another device is still writing to it") from None
            except OSError:
                pass  # A share without locks. The ref's own lock still keeps the swap atomic.
            yield

    def _swap(self, folder: str, old: str | None, new: str) -> None:
        refs = DiskRefsContainer(folder)
        expected = ObjectID(old.encode()) if old else ZERO_SHA
        lock = os.path.join(folder, bare.BRANCH + ".lock")
        holder, since = None, 0.0
        while True:
            try:
                if refs.set_if_equals(Ref(bare.BRANCH.encode()), expected, ObjectID(new.encode())):
                    return
                raise MovedError
            except FileLocked:
                # Timed by our own clock: a share's may differ.
                with suppress(FileNotFoundError):
                    if (made := os.stat(lock).st_mtime_ns) != holder:
                        holder, since = made, time.monotonic()
                    elif time.monotonic() - since > STALE_LOCK:
                        os.remove(lock)
                time.sleep(PAUSE)

    def _adopt_head(self, folder: str) -> None:
        """`git init --bare` points HEAD at master, and a clone would then show no files."""
        if bare.is_bare(folder) and not DiskRefsContainer(folder).follow(Ref(b"HEAD"))[1]:
            bare.write_text(folder, "HEAD", bare.HEAD)

    def _drop_history(self, folder: str, store: Store, packs: list[str], loose: list[str]) -> None:
        for log in ("HEAD", bare.BRANCH):
            with suppress(FileNotFoundError):
                os.remove(os.path.join(folder, "logs", log))
        try:
            store.keep_only({name for _, name, _, _ in trees.everything(store, _tips(folder))}, packs, loose)
        except DamagedError as error:
            raise failure("damaged", self._path, str(error)) from error
