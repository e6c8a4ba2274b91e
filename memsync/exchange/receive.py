"""Reading the folders that have changed: first their notices, which say whom to trust, then their records."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memsync import __version__
from memsync.errors import UnreadableError
from memsync.git.limits import OversizedError
from memsync.model.content import MAX_LINES
from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.reports import URGENT, Report
from memsync.store.folders import segment_id, segments_in
from memsync.store.histories import from_line, is_with_body
from memsync.store.notices import AMEND, PURGE, Notice
from memsync.store.records import BODIES_CHANGED
from memsync.store.store import Store
from memsync.trust import membership, notices
from memsync.trust.admission import Guard
from memsync.trust.encryption import seal_of
from memsync.trust.manifest import (
    BLOBS,
    MANIFEST,
    FolderError,
    Manifest,
    NewerError,
    hash_of_blobs,
    is_notices,
)
from memsync.trust.purge import STALE_CACHE, PurgeFilter
from memsync.trust.remote import Remote
from memsync.trust.sealing import Seal

if TYPE_CHECKING:
    from memsync.git.repository import Repository

_REMEMBERED = ("name", "counter", "at", "signature", "box", "invite", "since", "obeys_claims")


def ingest(remote: Remote, repository: "Repository", report: Report) -> None:
    """Store the records that are new at the repository's tip. `report` keeps its notes even if this fails."""
    state, is_new = remote.store.state, not remote.is_joined
    received: set[Key] = set()
    while True:
        intake = Intake(remote, repository, report)
        if is_new or intake.is_empty or intake.has_news or remote.joining is not None:
            intake.read_notices()
            received |= intake.read_records()
        if state.dry_run or not state.get(STALE_CACHE):
            break
        repository.forget()
        repository.fetch()
        state.unset(STALE_CACHE)
    membership.send_owed_keys(remote)
    if is_new:
        _give_way(remote.store, received)
        remote.mark_joined()


def folder_problems(remote: Remote) -> Report:
    graph, me, report = remote.graph, remote.device.id, Report()
    for device, folder in remote.folders.items():
        if folder.get("problem") and device != me and device not in graph.retired:
            name = remote.store.device_name(device)
            advice = f"A sync on {name} publishes it again"
            report.note(f"The folder of {name} is set aside: {folder['problem']}. {advice}", level=URGENT)
    if me in graph.retired:
        report.note(
            "This device has been retired, and publishes nothing. To join again",
            "memsync setup",
            level=URGENT,
        )
    elif not graph.roots and remote.has_others and len(graph.members) < 2:
        text = "The devices disagree on which of them came first, so none is trusted here"
        step = "Compare their ids in `memsync devices`, and trust yours with `memsync devices trust ID`"
        report.note(f"{text}. {step}", standing=True)
    return report


def _give_way(store: Store, received: set[Key]) -> None:
    """On joining, an item that this device began alone starts over from the remote's history.

    Otherwise an old copy would count as a new item, and bring back what was deleted.
    """
    for key, ids in store.unpublished().items():
        records = store.history(key).records.values() if key in received else ()
        roots = {record.id for record in records if not record.parents}
        if roots.intersection(ids) and roots.difference(ids) and store.slots.holding(key):
            store.start_over(key)


def manifest_of(remote: Remote, repository: "Repository", device: str, files: dict[str, str]) -> Manifest:
    """A folder's manifest, as the last purge has left it."""
    if MANIFEST not in files:
        raise FolderError(f"it has no {MANIFEST}")
    return _amended(remote, device, Manifest.verified(repository.read(files[MANIFEST]), device))


def _amended(remote: Remote, device: str, manifest: Manifest) -> Manifest:
    for notice in sorted(remote.notices.accepted(AMEND), key=lambda each: each.body["number"]):
        contents = notice.body["folders"].get(device, {})
        if contents.get("signature") == manifest.signature:
            manifest.take_contents(contents)
    return manifest


def remember(remote: Remote, device: str, manifest: Manifest, tree: str, files: dict[str, str]) -> None:
    folder = {name: getattr(manifest, name) for name in _REMEMBERED}
    remote.folders.remember(device, folder | {"tree": tree, "problem": ""}, files)


def lose(remote: Remote, device: str) -> None:
    """A folder is gone. This device will carry what it had accepted from it."""
    remote.store.mark_unpublished(device)
    remote.folders.forget(device)
    folder = remote.folders[device]
    if (folder.get("invite") or "name" not in folder) and device != remote.device.id:
        remote.folders.remove(device)  # guests come and go, and one that was never read is no device


def _attempt_of(tree: str) -> str:
    """A folder that is set aside is read again once it has changed, or memsync has."""
    return f"{tree} {__version__}"


def parse(line: bytes, path: str) -> tuple[Record, Key]:
    try:
        record = from_line(line)
        key = Key.parse(record.key)
    except ValueError as error:
        raise FolderError(f"{path} holds a bad record ({error})") from None
    if record.text.count("\n") + sum(map(len, record.runs)) > MAX_LINES:
        raise FolderError(f"{path} holds a record of more than {MAX_LINES} lines")
    if not key.travels:
        raise FolderError(f"{path} holds a record that is aimed at one device's own checkout")
    return record, key


class Intake:
    def __init__(self, remote: Remote, repository: "Repository", report: Report) -> None:
        self._remote = remote
        self._report = report
        self._repository = repository
        self._trees = trees = repository.folders()
        known, retired = remote.folders, remote.graph.retired
        missing = known.keys() - trees.keys()
        self._gone = [each for each in missing if known[each]["tree"] or known[each]["problem"]]
        self._changed = [
            device
            for device, tree in sorted(trees.items())
            if device not in retired
            and known.of(device).get("tree") != tree
            and (known.of(device).get("tried") != _attempt_of(tree) or remote.joining is not None)
        ]
        self._opened: dict[str, tuple[Manifest, dict[str, str]]] = {}
        self.has_news = bool(self._gone or self._changed)
        self.is_empty = not trees

    @contextlib.contextmanager
    def _reading(self, device: str) -> Iterator[None]:
        """If anything in a folder is wrong, nothing of it is stored, and it is set aside."""
        remote = self._remote
        try:
            with remote.store.state.all_or_nothing():
                yield
        except (FolderError, UnreadableError) as error:
            self._opened.pop(device, None)
            if device == remote.device.id or not isinstance(error, NewerError):
                remote.store.mark_unpublished(device)  # its owner may never come back
            remote.folders.forget(device, str(error), _attempt_of(self._trees[device]))

    def _lines(self, device: str, *, of_notices: bool) -> Iterator[tuple[str, str, bytes]]:
        """The path, the segment's id and each line of the segments that are new.

        What was in a segment that has gone counts as lost, unless it turns up again among these.
        """
        manifest, files = self._opened[device]
        had = self._remote.folders.files(device)
        now = {path: files.get(path, "") for path in manifest.segments if is_notices(path) == of_notices}
        before = {path: blob for path, blob in had.items() if is_notices(path) == of_notices}
        self._remote.store.mark_unpublished(device, segments_in(before) - segments_in(now))
        for path, blob in now.items():
            if not blob:
                raise FolderError(f"{path} is missing")
            if had.get(path) != blob:
                lines = manifest.lines_of(path, self._repository.read(blob))
                yield from ((path, segment_id(blob), line) for line in lines)

    def read_notices(self) -> None:
        """Raises LockedError if the records cannot be read."""
        remote = self._remote
        if remote.waits_at and (
            remote.waits_at != remote.url
            or (remote.device.id not in self._trees and remote.joining is not None)
        ):
            membership.stop_waiting(remote)
        for device in self._gone:
            lose(remote, device)
        carried: list[tuple[str, str, Notice]] = []
        for device in self._changed:
            with self._reading(device):
                files = self._repository.files(self._trees[device])
                self._opened[device] = manifest_of(remote, self._repository, device, files), files
                if not remote.folders.files(device):
                    remote.store.mark_unpublished(device)
                lines = self._lines(device, of_notices=True)
                found = [(device, segment, _notice(path, line)) for path, segment, line in lines]
                for _, segment, notice in found:
                    remote.notices.add(notice, device, segment)
                carried += found
        claims = {device: manifest.roots for device, (manifest, _) in self._opened.items()}
        arrived = [notice for _, _, notice in carried]
        membership.join(remote, claims, arrived, self._report, is_empty=self.is_empty)
        graph = remote.graph
        for device, segment, notice in carried:
            if device in graph.members or (notice.by == device and device not in graph.retired):
                remote.notices.mark_published([notice.id], device, segment)
        seal_of(remote)

    def _is_behind(self, device: str) -> bool:
        return bool(self._opened[device][0].counter < self._remote.folders.of(device).get("counter", 0))

    def read_records(self) -> set[Key]:
        remote, me = self._remote, self._remote.device.id
        graph, seal, purged = remote.graph, seal_of(remote), PurgeFilter(remote.store)
        signatures = remote.folders.of(me).get("signature"), remote.store.state.get("attempt")
        is_foreign = me in self._opened and self._opened[me][0].signature not in signatures
        is_copy = is_foreign and not self._is_behind(me)
        received: set[Key] = set()
        # First, so that whichever folder carries a lost record now can claim it.
        for device in self._opened.keys() - graph.retired:
            lost = segments_in(remote.folders.files(device)) - segments_in(self._opened[device][1])
            remote.store.mark_unpublished(device, lost)
        for device in sorted(self._opened, key=lambda each: (each != me, each not in graph.members, each)):
            if device not in graph.retired:
                with self._reading(device):
                    received |= self._read_folder(device, seal, purged)
        for key in sorted(received):  # new entries of a config are written in this order
            remote.store.refresh(key)
        if is_copy and me not in graph.retired:
            membership.renew(remote)
            remote.store.recovering = True
            self._report.news("This device's state was copied, restored or lost, so it has taken a new id")
        return received

    def _read_folder(self, device: str, seal: Seal, purged: PurgeFilter) -> set[Key]:
        remote = self._remote
        manifest, files = self._opened[device]
        _amended(remote, device, manifest)
        had = remote.folders.files(device)
        if hash_of_blobs(files) != manifest.blobs:
            raise FolderError("its blobs are not the ones that its device signed")
        blobs = [path for path in files if path.startswith(BLOBS)]
        arrived = {self._take_blob(seal, path, files) for path in blobs if had.get(path) != files[path]}
        if any(path.startswith(BLOBS) for path in had.keys() - files.keys()):
            remote.store.state.set(BODIES_CHANGED, True)
        guard = Guard(remote, device, files, manifest.invite)
        for path, segment, sealed in self._lines(device, of_notices=False):
            line, tag = seal.open_line(sealed)
            record, key = parse(line, path)
            if (blob := record.blob) and (place := seal.blob_path(blob, tag)) not in files:
                if is_with_body(line):
                    raise FolderError(f"{path} needs a blob that is missing")
            elif blob:
                if not remote.store.has_blob(blob):  # it was old here, and may be in use again
                    arrived.add(self._take_blob(seal, place, files))
                if blob in arrived and remote.store.has(record.id):
                    guard.received.add(key)
            if not purged or not purged.bans(key):
                guard.admit(record, key, line, segment)
        kept = {path: files[path] for path in (MANIFEST, *manifest.segments, *blobs)}
        if self._is_behind(device):
            self._rolled_back(device, manifest, purged)
        remember(remote, device, manifest, self._trees[device], kept)
        return guard.received

    def _take_blob(self, seal: Seal, path: str, files: dict[str, str]) -> str:
        """Its digest. Without one that is too large, only its own file is not written."""
        try:
            return self._remote.store.put_blob(seal.open_blob(path, self._repository.read(files[path])))
        except OversizedError:
            return ""

    def _rolled_back(self, device: str, manifest: Manifest, purged: PurgeFilter) -> None:
        """A folder in an older state is still read, but its counter and name do not go back."""
        remote = self._remote
        manifest.counter = remote.folders[device]["counter"]
        if device != remote.device.id:
            manifest.name = remote.folders[device]["name"]
        name = remote.store.device_name(device)
        text = f"The folder of {name} has gone back to an older state; what it lost is published again"
        self._report.news(text)
        if purged and remote.graph.vouched_for and not remote.rewrite:
            remote.rewrite = PURGE  # what was purged may be back with it


def _notice(path: str, line: bytes) -> Notice:
    try:
        return notices.verified(line)
    except ValueError as error:
        raise FolderError(f"{path} is bad ({error})") from None
