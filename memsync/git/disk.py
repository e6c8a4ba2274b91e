"""A remote that is a folder on this machine. It needs no git program."""

import os
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import copy
from glob import glob

from dulwich.file import FileLocked
from dulwich.objects import ZERO_SHA, ObjectID, object_header
from dulwich.pack import UnpackedObject
from dulwich.refs import DiskRefsContainer, Ref

from memsync.git import bare, limits, trees
from memsync.git.failures import DamagedError, MovedError, RemoteError, failure
from memsync.git.limits import MB, Allowance
from memsync.git.objects import MAIN, STORED, SidePlan, Store, as_id, remove
from memsync.system.lock import BusyError, Lock
from memsync.system.writes import replace_file

# git holds a ref's lock for a moment. One that stays this many seconds belongs to a killed process.
STALE_LOCK = 2.0
PAUSE = 0.005
LARGE_PACK = 2 * MB  # A push leaves larger ones alone, so that tidying never holds it up for long.


def _tips(folder: str, *, with_side: bool = True) -> list[str]:
    refs = DiskRefsContainer(folder).as_dict().items()
    return sorted({tip.decode() for ref, tip in refs if with_side or not ref.startswith(bare.SIDE.encode())})


def _loose(folder: str, name: str) -> str:
    return os.path.join(folder, "objects", name[:2], name[2:])


def _objects_of(store: Store, tips: Collection[str]) -> set[ObjectID]:
    found: set[ObjectID] = set()
    for tip in tips:
        with suppress(DamagedError):
            found.update(trees.snapshot(store, tip))
    return found


class DiskRemote:
    def __init__(self, path: str, timeout: float) -> None:
        self._path = path
        self._timeout = timeout
        self.side_refs: dict[str, str] = {}  # as the last fetch found them

    def fetch(self, into: Store, have: str | None, allowance: Allowance) -> str | None:
        folder = bare.locate(self._path)
        self.side_refs = bare.read_side_refs(folder)
        while (tip := bare.read_tip(folder)) not in (None, have):
            packs = Store(folder).pack_paths()
            try:
                self._copy(folder, into, str(tip), have, copy(allowance))
                break
            except DamagedError as error:
                # If either changed, a purge or a fold took the objects away meanwhile, so try again.
                if (bare.read_tip(folder), Store(folder).pack_paths()) == (tip, packs):
                    raise failure("damaged", self._path, str(error)) from error
        return tip

    def _copy(self, folder: str, into: Store, tip: str, have: str | None, allowance: Allowance) -> None:
        with closing(Store(folder)) as source:
            try:
                names = trees.snapshot(source, tip, have)
            except DamagedError:  # The remote no longer has our old tip.
                names = trees.snapshot(source, tip)
            sizes = {name: source.size(name) for name in names}
            names = [name for name in names if sizes[name] <= limits.MAX_OBJECT]
            for name in names:
                allowance.take(sizes[name])
            into.do_without(sizes.keys() - names)
            # Compressing again would take most of a new device's first sync.
            into.write_pack(len(names), map(source.load, names), STORED)

    @contextmanager
    def whole(self, scratch: str) -> Iterator[tuple[Store, list[str]]]:
        folder = bare.locate(self._path)
        with closing(Store(folder)) as store:
            yield store, _tips(folder, with_side=False)

    def push(self, old: str | None, new: str, objects: list[UnpackedObject], rewrite: bool) -> None:
        folder = bare.locate(self._path)
        if rewrite and not bare.is_bare(folder):
            advice = "Use a bare repository."
            raise RemoteError(f"{self._path} has a working tree, so its history stays. {advice}")
        with self._writing(folder) as store:
            if bare.read_tip(folder) != old:
                raise MovedError
            # Listed before the swap, so that what git pushes on top of it is not among them.
            packs = store.pack_paths() if rewrite else set()
            loose = glob("objects/??/*", root_dir=folder) if rewrite else []
            store.write_pack(len(objects), iter(objects))
            # `git init --bare` points HEAD at master, and a clone would then show no files.
            if old is None and bare.is_bare(folder) and not DiskRefsContainer(folder).follow(Ref(b"HEAD"))[1]:
                bare.write_text(folder, "HEAD", bare.HEAD)
            self._swap(folder, old, new)
            if rewrite:
                self._drop_history(folder, store, packs, loose)
            else:
                with suppress(OSError, DamagedError):  # The push stands, and the next one tries again.
                    store.join(store.due_for_folding(LARGE_PACK))

    @contextmanager
    def side(self, wanted: Callable[[str], bool], scratch: str) -> Iterator[tuple[Store, dict[str, str]]]:
        folder = bare.locate(self._path)
        with closing(Store(folder)) as store:
            yield store, {name: tip for name, tip in bare.read_side_refs(folder).items() if wanted(name)}

    def change_side(self, plan: SidePlan) -> None:
        """Their objects are loose, so that they go with their ref: nothing here collects garbage."""
        folder = bare.locate(self._path)
        with self._writing(folder) as store:
            before, container = bare.read_side_refs(folder), DiskRefsContainer(folder)
            refs, objects = plan(before)
            for each in objects:
                data = b"".join(each.decomp_chunks)
                if not os.path.exists(path := _loose(folder, each.sha().hex())):
                    replace_file(
                        path, None, zlib.compress(object_header(each.pack_type_num, len(data)) + data)
                    )
            for name, tip in refs.items():
                ref = Ref((bare.SIDE + name).encode())
                remove(os.path.join(folder, f"{bare.SIDE}{name}.lock"))  # a killed run's, as it is our turn
                if tip:
                    container[ref] = as_id(tip)
                else:
                    del container[ref]
            unused = _objects_of(store, [before[name] for name in refs if name in before])
            unused -= _objects_of(store, bare.read_side_refs(folder).values())
            for each_id in unused:
                with suppress(DamagedError):
                    # A side ref that someone has pointed at a branch must not take that branch's objects.
                    if trees.is_side(store.load(each_id)):
                        remove(_loose(folder, each_id.decode()))

    def repack(self) -> None:
        with self._writing(bare.locate(self._path)) as store:
            store.join([base for _, base in store.foldable()])

    @contextmanager
    def _writing(self, folder: str) -> Iterator[Store]:
        """One memsync writes at a time, so that none removes another's unfinished files."""
        try:
            with ExitStack() as stack:
                with suppress(OSError):  # On a share without locks, the ref's own lock keeps the swap atomic.
                    stack.enter_context(Lock(os.path.join(folder, "memsync-turn"), self._timeout))
                store = stack.enter_context(closing(Store(folder, durable=True)))
                store.sweep()
                yield store
        except BusyError:
            raise failure("offline", self._path, "another device is still writing to it") from None
        except OSError as error:
            raise bare.disk_failure(self._path, error) from error

    def _swap(self, folder: str, old: str | None, new: str) -> None:
        refs = DiskRefsContainer(folder)
        expected = as_id(old) if old else ZERO_SHA
        lock = os.path.join(folder, bare.BRANCH + ".lock")
        holder, since, began = None, 0.0, time.monotonic()
        while True:
            try:
                if refs.set_if_equals(MAIN, expected, as_id(new)):
                    return
                raise MovedError
            except FileLocked:
                # The lock's age is measured on our own clock, because a share's may differ.
                with suppress(FileNotFoundError):
                    if (made := os.stat(lock).st_mtime_ns) != holder:
                        holder, since = made, time.monotonic()
                    elif time.monotonic() - since > STALE_LOCK:
                        os.remove(lock)
            except PermissionError:
                # Windows replaces no file while another device is reading it.
                if os.name != "nt" or time.monotonic() - began > STALE_LOCK:
                    raise
            time.sleep(PAUSE)

    def _drop_history(self, folder: str, store: Store, packs: Collection[str], loose: list[str]) -> None:
        for log in ("HEAD", bare.BRANCH):
            remove(os.path.join(folder, "logs", log))
        try:
            store.fold(packs, {name for _, name, _ in trees.everything(store, _tips(folder))})
        except DamagedError as error:
            raise failure("damaged", self._path, str(error)) from error
        # A commit graph would name commits that are gone.
        graphs = ["objects/info/commit-graph", *glob("objects/info/commit-graphs/*", root_dir=folder)]
        for path in [*loose, *graphs]:
            remove(os.path.join(folder, path))
