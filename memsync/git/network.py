"""A remote named by a URL, which the user's git settings may turn into another URL, or a path."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memsync.git import trees
from memsync.git.bare import create_bare
from memsync.git.disk import DiskRemote
from memsync.git.failures import DamagedError, MovedError
from memsync.git.incoming import measure
from memsync.git.limits import LimitError
from memsync.git.objects import Store
from memsync.git.route import Route
from memsync.git.urls import local_path
from memsync.git.wire import CHUNK, FETCH, PUSH, Session
from memsync.system.environment import Environment


def _download(session: Session, into: Store, wants: list[str], have: str | None, shallow: bool) -> None:
    file, commit, abort = into.objects.add_pack()
    try:
        session.fetch(wants, have, shallow, file.write)
        try:
            measure(file)
            commit()
        except (LimitError, OSError):
            raise
        except Exception as error:  # dulwich has no one exception for a bad pack, or a missing delta base
            raise DamagedError("it sent a pack that cannot be read") from error
    finally:
        abort()  # Only removes the temporary file, if that is still there.


class NetworkRemote:
    def __init__(
        self, url: str, cache_dir: str, environment: Environment, timeout: float, interactive: bool
    ) -> None:
        self._route = Route(url, cache_dir, environment, timeout, interactive)
        self._environment = environment
        self._timeout = timeout

    def close(self) -> None:
        self._route.close()

    def is_public(self) -> bool:
        return self._route.is_public()

    def _on_disk(self, service: str) -> DiskRemote | None:
        path = local_path(self._route.url(service), self._environment)
        return DiskRemote(path, self._timeout) if path else None

    def fetch(self, into: Store, have: str | None, started: Session | None = None) -> str | None:
        if disk := self._on_disk(FETCH):
            return disk.fetch(into, have)
        with closing(started or self._route.open(FETCH)) as session:
            tip = session.tip()
            if tip is None or tip == have:
                return tip
            _download(session, into, [tip], have, shallow=True)
        if not all(map(into.has, trees.snapshot(into, tip, have))):
            raise DamagedError("it sent only part of a commit")
        return tip

    @contextmanager
    def whole(self, scratch: str) -> Iterator[tuple[Store, list[str]]]:
        from shutil import rmtree

        if disk := self._on_disk(FETCH):
            with disk.whole(scratch) as found:
                yield found
            return
        create_bare(scratch)
        try:
            with closing(Store(scratch)) as store:
                with closing(self._route.open(FETCH)) as session:
                    tips = sorted(
                        {value for name, value in session.refs().items() if not name.endswith("^{}")}
                    )
                    if tips:
                        _download(session, store, tips, None, shallow=False)
                yield store, tips
        finally:
            rmtree(scratch, ignore_errors=True)

    def push(self, old: str | None, new: str, draft: str, rewrite: bool) -> None:
        if disk := self._on_disk(PUSH):
            return disk.push(old, new, draft, rewrite)
        with open(draft + ".pack", "rb") as pack, closing(self._route.open(PUSH)) as session:
            rejection = session.push(
                old, new, iter(lambda: pack.read(CHUNK), b""), os.path.getsize(pack.name)
            )
        if rejection is None:
            return None
        # Hosts word a lost race in many ways. The branch itself tells.
        with closing(self._route.open(PUSH)) as session:
            raise MovedError if session.tip() != old else rejection
