"""Reading the folders that have changed: first their notices, which say whom to trust, then their records."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from memsync.errors import UnreadableError
from memsync.exchange.folder import (
    BLOBS,
    MANIFEST,
    FolderError,
    Manifest,
    NewerError,
    hash_of_blobs,
    is_notices,
)
from memsync.exchange.receive import attempt_of
from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.places.bodies import MAX_LINES
from memsync.store.records import from_line
from memsync.sync.run import Run
from memsync.trust import membership, notices
from memsync.trust.admission import Guard
from memsync.trust.encryption import REWRITE, seal_of
from memsync.trust.graph import TrustGraph
from memsync.trust.purge import PurgeFilter, blob_in
from memsync.trust.sealing import Seal

if TYPE_CHECKING:
    from memsync.git.repository import Repository


def files_of(run: Run, device: str) -> dict[str, str]:
    """The blob id of each file that has been taken in from a folder."""
    return dict(run.state.get(f"files/{device}", {}))


def segment_id(blob: str) -> str:
    return blob[:12]


def segments_in(files: dict[str, str]) -> set[str]:
    return {segment_id(blob) for path, blob in files.items() if path.endswith(".jsonl")}


def manifest_of(run: Run, repository: "Repository", device: str, files: dict[str, str]) -> Manifest:
    """A folder's manifest, as the last purge has left it."""
    if MANIFEST not in files:
        raise FolderError(f"it has no {MANIFEST}")
    return _amended(run, device, Manifest.verified(repository.read(files[MANIFEST]), device))


def _amended(run: Run, device: str, manifest: Manifest) -> Manifest:
    for notice in sorted(run.store.notices.accepted(notices.AMEND), key=lambda each: each.body["number"]):
        contents = notice.body["folders"].get(device, {})
        if contents.get("signature") == manifest.signature:
            manifest.take_contents(contents)
    return manifest


def remember(run: Run, device: str, manifest: Manifest, tree: str, files: dict[str, str]) -> None:
    members = ("name", "counter", "at", "signature", "box", "invite")
    run.folders[device] = {name: getattr(manifest, name) for name in members} | {"tree": tree, "problem": ""}
    run.state.set(f"files/{device}", files)
    run.state.set("folders", run.folders)


def forget(run: Run, device: str, **members: Any) -> None:
    """Nothing in this folder counts as read any more."""
    run.folders[device] = run.folders.get(device, {}) | {"tree": "", "problem": "", "tried": ""} | members
    run.state.unset(f"files/{device}")
    run.state.set("folders", run.folders)


def lose(run: Run, device: str) -> None:
    """A folder is gone. This device will carry what it had accepted from it."""
    run.store.mark_unpublished(device)
    forget(run, device)
    if run.folders[device].get("invite") and device != run.device.id:
        del run.folders[device]  # guests come and go
        run.state.set("folders", run.folders)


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
    def __init__(self, run: Run, repository: "Repository") -> None:
        self._run = run
        self._repository = repository
        self._trees = trees = repository.folders()
        known, retired = run.folders, TrustGraph.load(run.state).retired
        self._gone = [
            each for each in known.keys() - trees.keys() if known[each]["tree"] or known[each]["problem"]
        ]
        self._changed = [
            device
            for device, tree in sorted(trees.items())
            if device not in retired
            and known.get(device, {}).get("tree") != tree
            and (
                known.get(device, {}).get("tried") != attempt_of(tree)
                or run.config.get("joining") is not None
            )
        ]
        self._opened: dict[str, tuple[Manifest, dict[str, str]]] = {}
        self.has_news = bool(self._gone or self._changed)
        self.is_empty = not trees

    @contextlib.contextmanager
    def _reading(self, device: str) -> Iterator[None]:
        """A folder is kept whole or not at all."""
        run = self._run
        try:
            with run.state.all_or_nothing():
                yield
        except (FolderError, UnreadableError) as error:
            self._opened.pop(device, None)
            if device == run.device.id or not isinstance(error, NewerError):
                run.store.mark_unpublished(device)  # its owner may never come back
            forget(run, device, problem=str(error), tried=attempt_of(self._trees[device]))

    def _lines(self, device: str, *, of_notices: bool) -> Iterator[tuple[str, str, bytes]]:
        """The path, the segment's id and each line of the segments that are new.

        What was in a segment that has gone counts as lost, unless it turns up again among these.
        """
        manifest, files = self._opened[device]
        had = files_of(self._run, device)
        now = {path: files.get(path, "") for path in manifest.segments if is_notices(path) == of_notices}
        before = {path: blob for path, blob in had.items() if is_notices(path) == of_notices}
        self._run.store.mark_unpublished(device, segments_in(before) - segments_in(now))
        for path, blob in now.items():
            if not blob:
                raise FolderError(f"{path} is missing")
            if had.get(path) != blob:
                lines = manifest.lines_of(path, self._repository.read(blob))
                yield from ((path, segment_id(blob), line) for line in lines)

    def read_notices(self) -> None:
        """Raises LockedError if the records cannot be read."""
        run = self._run
        for device in self._gone:
            lose(run, device)
        carried: list[tuple[str, str, notices.Notice]] = []
        for device in self._changed:
            with self._reading(device):
                files = self._repository.files(self._trees[device])
                self._opened[device] = manifest_of(run, self._repository, device, files), files
                if not files_of(run, device):
                    run.store.mark_unpublished(device)
                lines = self._lines(device, of_notices=True)
                found = [(device, segment, _notice(path, line)) for path, segment, line in lines]
                for _, segment, notice in found:
                    run.store.notices.add(notice, device, segment)
                carried += found
        claims = {device: manifest.roots for device, (manifest, _) in self._opened.items()}
        membership.join(run, claims, is_empty=self.is_empty)
        circle = TrustGraph.load(run.state)
        for device, segment, notice in carried:
            if device in circle.members or (notice.by == device and device not in circle.retired):
                run.store.notices.mark_published([notice.id], device, segment)
        seal_of(run)

    def _is_behind(self, device: str) -> bool:
        return bool(self._opened[device][0].counter < self._run.folders.get(device, {}).get("counter", 0))

    def read_records(self) -> set[Key]:
        run, me = self._run, self._run.device.id
        circle, seal, sieve = TrustGraph.load(run.state), seal_of(run), PurgeFilter(run)
        signatures = run.folders.get(me, {}).get("signature"), run.state.get("attempt")
        is_copy = (
            me in self._opened and self._opened[me][0].signature not in signatures and not self._is_behind(me)
        )
        received: set[Key] = set()
        for device in sorted(self._opened, key=lambda each: (each != me, each not in circle.members, each)):
            if device not in circle.retired:
                with self._reading(device):
                    received |= self._read_folder(device, seal, sieve)
        for key in received:
            run.store.refresh(key)
        if is_copy and me not in circle.retired:
            membership.renew(run)
            run.recovering = True
            run.report.note("This device's state was copied, restored or lost, so it has taken a new id")
        return received

    def _read_folder(self, device: str, seal: Seal, sieve: PurgeFilter) -> set[Key]:
        run = self._run
        manifest, files = self._opened[device]
        _amended(run, device, manifest)
        had = files_of(run, device)
        if hash_of_blobs(files) != manifest.blobs:
            raise FolderError("its blobs are not the ones that its device signed")
        blobs = [path for path in files if path.startswith(BLOBS)]
        for path in blobs:
            if had.get(path) != files[path]:
                run.store.put_blob(seal.open_blob(path, self._repository.read(files[path])))
        guard = Guard(run, device, manifest.invite)
        for path, segment, sealed in self._lines(device, of_notices=False):
            line, tag = seal.open_line(sealed)
            record, key = parse(line, path)
            if (blob := blob_in(record)) and seal.blob_path(blob, tag) not in files:
                raise FolderError(f"{path} needs a blob that is missing")
            if not sieve or not sieve.bans(key):
                guard.admit(record, key, line, segment)
        kept = {path: files[path] for path in (MANIFEST, *manifest.segments, *blobs)}
        if self._is_behind(device):
            self._rolled_back(device, manifest, sieve)
        remember(run, device, manifest, self._trees[device], kept)
        return guard.received

    def _rolled_back(self, device: str, manifest: Manifest, sieve: PurgeFilter) -> None:
        """An older state is harmless to read, as long as nothing is taken away by it."""
        run = self._run
        manifest.counter = run.folders[device]["counter"]
        if device != run.device.id:
            manifest.name = run.folders[device]["name"]
        name = run.device_name(device)
        run.report.note(
            f"The folder of {name} has gone back to an older state; what it lost is published again"
        )
        if sieve and TrustGraph.load(run.state).standing and not run.state.get(REWRITE):
            run.state.set(REWRITE, notices.PURGE)  # what was purged may be back with it


def _notice(path: str, line: bytes) -> notices.Notice:
    try:
        return notices.verified(line)
    except ValueError as error:
        raise FolderError(f"{path} is bad ({error})") from None
