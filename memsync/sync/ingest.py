"""Taking in what the other devices' folders hold."""

import hashlib
from typing import Any

from memsync.errors import UnreadableError
from memsync.local.store import from_line
from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.remote.folder import MANIFEST, FolderError, Manifest
from memsync.remote.repository import Repository
from memsync.sync.edits import start_over
from memsync.sync.places.bodies import blob_of
from memsync.sync.run import Run


def ingest(run: Run, repository: Repository) -> None:
    known, trees = run.folders, repository.folders()
    me = run.device.id
    for device in known.keys() - trees.keys():
        run.store.mark_unpublished(device)
        known[device] |= {"tree": "", "files": {}, "problem": ""}
    received: set[Key] = set()
    for device in sorted(trees, key=lambda device: (device != me, device)):
        folder = known.get(device, {})
        if folder.get("tree") == trees[device] and not folder.get("problem"):
            continue
        try:
            received |= _ingest_folder(run, repository, device, trees[device])
        except (FolderError, UnreadableError) as error:
            if device == me:
                run.store.mark_unpublished(me)
            known[device] = folder | {"tree": "", "files": {}, "problem": str(error)}
    for key in received:
        run.store.refresh(key)
    if run.state.get("joined") != run.config.remote:
        _give_way(run, received)
        run.state.set("joined", run.config.remote)
    run.state.set("folders", known)


def report_folders(run: Run) -> None:
    for device, folder in run.folders.items():
        if folder.get("problem") and device != run.device.id:
            name = run.device_name(device)
            run.report.note(
                f"The folder of {name} is set aside: {folder['problem']}. A sync on {name} publishes it again"
            )


def _ingest_folder(run: Run, repository: Repository, device: str, tree: str) -> set[Key]:
    files = repository.files(tree)
    if MANIFEST not in files:
        raise FolderError(f"it has no {MANIFEST}")
    manifest = Manifest.verified(repository.read(files[MANIFEST]), device)
    folder = run.folders.get(device, {})
    if manifest.counter < folder.get("counter", 0):
        run.store.mark_unpublished(device, after=manifest.counter)
        raise FolderError("it has gone back to an older state")
    had: dict[str, str] = folder.get("files", {})
    if missing := (manifest.segments.keys() | {p for p in had if p.startswith("blobs/")}) - files.keys():
        raise FolderError(f"{min(missing)} is missing")
    changed = [path for path in files if had.get(path) != files[path]]
    # The whole folder is checked before any of it is kept.
    records = [
        _parse(line, path)
        for path in changed
        if path in manifest.segments
        for line in manifest.lines_of(path, repository.read(files[path]))
    ]
    blobs = {"blobs/" + blob_of({n: w.value for n, w in record.writes.items()}) for record, _, _ in records}
    for path in (blobs - {"blobs/"}) | {
        path for path in changed if path in had and path.startswith("blobs/")
    }:
        data = repository.read(files[path]) if path in files else b""
        if "blobs/" + hashlib.sha256(data).hexdigest() != path:
            raise FolderError(f"{path[:22]} is missing or changed")
        run.store.put_blob(data)
    if device == run.device.id and manifest.signature not in (
        folder.get("signature"),
        run.state.get("attempt"),
    ):
        run.device.renew()
        run.report.note("This device's state was copied, restored or lost, so it has taken a new id")
    received = {
        key for record, key, line in records if run.store.receive(record, line, device, manifest.counter)
    }
    kept = {
        path: blob
        for path, blob in files.items()
        if path in manifest.segments or path in had or path in blobs
    }
    run.folders[device] = folder_entry(manifest, tree, kept | {MANIFEST: files[MANIFEST]})
    return received


def folder_entry(manifest: Manifest, tree: str, files: dict[str, str]) -> dict[str, Any]:
    summary = {"name": manifest.name, "counter": manifest.counter, "at": manifest.at}
    return summary | {"signature": manifest.signature, "tree": tree, "files": files, "problem": ""}


def _parse(line: bytes, path: str) -> tuple[Record, Key, bytes]:
    try:
        record = from_line(line)
        key = Key.parse(record.key)
    except ValueError as error:
        raise FolderError(f"{path} holds a bad record ({error})") from None
    if not key.travels:
        raise FolderError(f"{path} holds a record that is aimed at one device's own checkout")
    return record, key, line


def _give_way(run: Run, received: set[Key]) -> None:
    """On joining, an item that this device began alone starts over from the remote's history.

    Otherwise an old copy would count as a new item, and bring back what was deleted.
    """
    unpublished = {record_id for record_id, _ in run.store.unpublished()}
    for key in received:
        roots = {record.id for record in run.store.history(key).records.values() if not record.parents}
        slots = run.slots.holding(key) if roots & unpublished and roots - unpublished else []
        if slots:
            run.store.drop_unpublished(key)
            for slot in slots:
                start_over(run, slot)
