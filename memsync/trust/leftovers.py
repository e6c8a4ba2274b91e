"""Clearing what has been purged out of memsync's files beside the state."""

import contextlib
import os
from collections.abc import Collection, Iterator
from tempfile import TemporaryDirectory

from memsync.formats.inlined import without_these
from memsync.redact.purged import PurgedValues
from memsync.store import backups
from memsync.system.environment import Environment, Paths
from memsync.system.writes import ChangedError, read_if_there, replace_file
from memsync.trust.manifest import OWNED


def clear(paths: Paths, purged: PurgedValues, dropped: Collection[str]) -> None:
    """`dropped` are the keys of the items that go whole."""
    for root in backups.roots(paths.backups):
        _clear_backups(root, purged, dropped)
    with contextlib.suppress(FileNotFoundError):
        os.remove(paths.news)  # it quotes items, and the agents' files have the rest
    for path in _small_files(paths):
        old = read_if_there(path) or b""
        while (new := purged.scrubbed(old, same_size=True)) != old:
            with contextlib.suppress(ChangedError):  # by a hook
                replace_file(path, old, new, private=True)
            old = read_if_there(path) or b""


def _small_files(paths: Paths) -> Iterator[str]:
    """Logs, queues and whatever else there is, except the databases, which their owners clear."""
    for top in (paths.state, paths.cache):
        for folder, inner, names in os.walk(top):
            others = (
                paths.backups,
                paths.git_cache,
                paths.memory,
                paths.model,
                paths.local_remote,
                os.path.join(top, "spaces"),
            )  # one folder may hold all
            inner[:] = [each for each in inner if os.path.join(folder, each) not in others]
            found = (
                os.path.join(folder, name)
                for name in names
                if ".db" not in name and not name.endswith("lock")
            )
            yield from (path for path in found if path not in (paths.config, paths.device_key, paths.purged))


def _clear_backups(root: str, purged: PurgedValues, dropped: Collection[str]) -> None:
    blocks = [key.partition("/")[2] for key in dropped]
    for backup in backups.backup_ids(root):
        folder = os.path.join(root, backup)
        saved = backups.saved_in(root, backup)
        gone = {each.copy for each in saved if each.key in dropped}
        kept = [each for each in saved if each.copy not in gone]
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            old = read_if_there(path) or b""
            if name in gone or purged.values_in(os.fsencode(name)):
                os.remove(path)
                continue
            rest = backups.as_index(kept) if name == backups.INDEX else without_these(old, blocks)
            if (new := purged.scrubbed(rest)) != old:
                replace_file(path, old, new, private=True)


def empty_local_repository(paths: Paths, remote: str) -> None:
    """It holds all that was recorded before the device moved to `remote`, which has those records now."""
    path = paths.local_remote
    if not os.path.isdir(path) or os.path.realpath(remote.removeprefix("file://")) == os.path.realpath(path):
        return
    from memsync.git.repository import Repository

    with (
        TemporaryDirectory(dir=paths.data) as cache,
        Repository(path, cache, Environment({}, paths.home), owned=OWNED) as local,
    ):
        if local.fetch() and (folders := local.folders()):
            local.push({device: {} for device in folders}, "Purge", rewrite=True)
