"""Side refs: each is one commit without parents that holds a list of blobs, and can go without a trace.

They need no cache, and so no lock.
"""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import NamedTuple

from dulwich.objects import Blob, Tree
from dulwich.pack import UnpackedObject, full_unpacked_object

from memsync.errors import UnreadableError
from memsync.git import limits, trees
from memsync.git.disk import DiskRemote
from memsync.git.failures import DamagedError, failure
from memsync.git.network import NetworkRemote
from memsync.git.objects import Store, as_id
from memsync.git.route import Route
from memsync.git.urls import absolute_url, with_credentials
from memsync.git.wire import FETCH, PUSH
from memsync.system.environment import Environment

_TIMEOUT = 20
_LARGEST = 16 * limits.MB  # all of one ref's blobs
_WORD = trees.SIDE_MARK[1:]


class Pushed(NamedTuple):
    commit: str
    blobs: list[str]


class SideRefs:
    def __init__(self, url: str, cache_dir: str, environment: Environment, interactive: bool = False) -> None:
        self._url = absolute_url(with_credentials(url, environment), environment)
        self._route = Route(self._url, cache_dir, environment, _TIMEOUT, interactive)

    def _remote(self, service: str) -> DiskRemote | NetworkRemote:
        path = self._route.path(service)
        return DiskRemote(path, _TIMEOUT) if path else NetworkRemote(self._route)

    def read(self, wanted: Callable[[str], bool]) -> dict[str, list[bytes]]:
        """The blobs of each wanted ref. One that is damaged or too large has none."""
        try:
            with (
                TemporaryDirectory() as scratch,
                self._remote(FETCH).side(wanted, os.path.join(scratch, "side")) as (store, refs),
            ):
                return {name: _blobs(store, tip) for name, tip in refs.items()}
        except (limits.LimitError, DamagedError) as error:
            raise failure("other", self._url, str(error)) from error

    def put(self, name: str, data: list[bytes], replaces: Callable[[str], bool], last: Pushed) -> Pushed:
        """Make a ref and delete those that it replaces. Blobs that `last` has there are not sent again."""
        blobs, tree = [Blob.from_string(trees.SIDE_MARK + each) for each in data], Tree()
        for number, blob in enumerate(blobs):
            tree.add(b"%s-%05d" % (_WORD, number), trees.FILE, blob.id)
        commit = trees.commit_of(tree, _WORD.decode(), None, self._route.identity())

        def plan(refs: dict[str, str]) -> tuple[dict[str, str | None], list[UnpackedObject]]:
            there = set(last.blobs if last.commit in refs.values() else ())
            new = {blob.id: blob for blob in blobs if blob.id.decode() not in there}
            changes: dict[str, str | None] = {name: commit.sha().hex()}
            changes |= {old: None for old in refs if old != name and replaces(old)}
            return changes, [commit, *map(full_unpacked_object, [tree, *new.values()])]

        self._remote(PUSH).change_side(plan)
        return Pushed(commit.sha().hex(), [blob.id.decode() for blob in blobs])

    def delete(self, names: Collection[str]) -> None:
        self._remote(PUSH).change_side(lambda refs: ({name: None for name in names if name in refs}, []))

    def close(self) -> None:
        self._route.close()


def _blobs(store: Store, commit: str) -> list[bytes]:
    with suppress(DamagedError, UnreadableError):
        files = trees.files(store, (trees.root(store, commit) or b"").decode())
        names = [as_id(files[path]) for path in sorted(files)]
        if sum(map(store.size, names)) <= _LARGEST:
            return [store.read(name).removeprefix(trees.SIDE_MARK) for name in names]
    return []
