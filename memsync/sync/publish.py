"""The one way out of this device. Whatever leaves is checked for secrets once more here."""

import os
import time

from memsync.local.store import to_line
from memsync.model.keys import Key, Scope
from memsync.model.records import Record
from memsync.remote.failures import MovedError
from memsync.remote.folder import MANIFEST, Files, Manifest
from memsync.remote.repository import Repository
from memsync.sync.choices import CHOICE, TABLES
from memsync.sync.ingest import folder_entry, ingest
from memsync.sync.places.bodies import blob_of
from memsync.sync.projects import is_kept
from memsync.sync.run import Run
from memsync.wording import count

_RETRY_SECONDS = 60
_AREAS = {"skill": "skills", "subagent": "skills", "command": "skills", "server": "mcp"}
_AREAS |= dict.fromkeys((CHOICE, *TABLES), "choices")


def outgoing(run: Run) -> list[str]:
    """The ids of the records that the next publish would send."""
    if run.config.get("receive_only"):
        return []
    records = run.store.unpublished()
    kept = {project.id for project in run.report.projects if project.kept}
    projects = {scope: Scope.parse(scope).project for scope in {key.scope for _, key in records}}
    staying = {
        scope for scope, name in projects.items() if name and (name in kept or is_kept(run.config, name))
    }
    return [record_id for record_id, key in records if key.scope not in staying]


def is_due(run: Run) -> bool:
    mine = run.folders.get(run.device.id, {})
    announced = mine.get("tree") and mine.get("name") == run.device.name
    return not run.config.get("receive_only") and (not announced or bool(outgoing(run)))


def publish(run: Run, repository: Repository) -> None:
    deadline = time.monotonic() + _RETRY_SECONDS
    pause = 0.02
    while is_due(run):
        try:
            _push(run, repository)
            return
        except MovedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(pause * os.urandom(1)[0] / 255)
            pause = min(2 * pause, 1)
            repository.fetch()
            ingest(run, repository)


def _push(run: Run, repository: Repository) -> None:
    me = run.device.id
    folder = run.folders.get(me, {})
    files: Files = dict(folder.get("files", {}))
    old = files.pop(MANIFEST, None)
    manifest = Manifest.verified(repository.read(old), me) if isinstance(old, str) else Manifest("")
    manifest.name, manifest.at = _checked(run, run.device.name), run.now
    manifest.counter = folder.get("counter", 0) + 1
    ids = outgoing(run)
    areas: dict[str, list[bytes]] = {}
    for done, record_id in enumerate(ids):
        run.options.progress("Publishing", done + 1, len(ids))
        record = _gated(run, run.store.record(record_id))
        areas.setdefault(_AREAS.get(Key.parse(record.key).kind, "memory"), []).append(to_line(record))
        if blob := blob_of({name: write.value for name, write in record.writes.items()}):
            files.setdefault(f"blobs/{blob}", run.store.blob(blob))
    for area, lines in areas.items():
        manifest.append(files, area, lines, repository.read)
    files[MANIFEST] = manifest.signed(run.device.key)
    # If the push lands and its answer is lost, this tells our own work from a copy's.
    run.state.set("attempt", manifest.signature)
    run.commit()
    repository.push({me: files}, f"{manifest.name}: {count(len(ids), 'record')}")
    run.store.mark_published(ids, me, manifest.counter)
    tree = repository.folders()[me]
    run.folders[me] = folder_entry(manifest, tree, repository.files(tree))
    run.state.set("folders", run.folders)
    run.report.published += len(ids)


def _checked(run: Run, name: str) -> str:
    return run.device.id if run.finder.find(name) else name


def _gated(run: Run, record: Record) -> Record:
    """Mask what has become known as a secret since the record was made, in the store too."""
    from memsync.redact.mask import mask_text

    key = Key.parse(record.key)
    fields = {name: write.value for name, write in record.writes.items()}
    found: dict[str, str] = {}

    def mask(text: str) -> str:
        masked, values = mask_text(text, run.finder, {}, "", markdown=False)
        found.update(values)
        return masked

    if blob := blob_of(fields):
        data = run.store.blob(blob)
        if run.finder.find_in_bytes(data):
            masked = run.store.put_blob(mask(data.decode(errors="replace")).encode())
            record = record.rewritten(lambda text: masked if text == blob else text)
    elif key.kind == "server" or any(run.finder.find(text) for text in record.texts()):
        record = record.rewritten(mask)
    if found:
        run.store.replace(record)
        run.slots.remember(key, found)
        for slot in run.slots.holding(key):
            slot.values |= found
            run.slots.save(slot)
        run.report.masked[key.label] = list(found)
    return record
