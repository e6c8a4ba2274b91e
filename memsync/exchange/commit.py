"""One commit: this device's folder, with as much of what is unpublished as is good to hold in memory."""

from typing import TYPE_CHECKING

import orjson

from memsync.exchange import intake
from memsync.exchange.folder import MANIFEST, NOTICES, Files, Manifest, hash_of_blobs, is_notices
from memsync.exchange.gate import Gate
from memsync.exchange.publish import outgoing
from memsync.exchange.receive import ingest
from memsync.model.keys import Key
from memsync.store.choices import CHOICE, TABLES
from memsync.store.records import to_line
from memsync.sync.run import Run
from memsync.system.crypto import DeviceKey
from memsync.trust import purge
from memsync.trust.encryption import REWRITE, seal_of
from memsync.trust.graph import TrustGraph
from memsync.trust.notices import notice_id
from memsync.trust.sealing import Seal
from memsync.wording import count

if TYPE_CHECKING:
    from memsync.git.repository import Repository

BATCH_BYTES = 16 << 20
MOST_GUESTS = 20
_GUEST_IDLE = 7 * 86_400_000
_AREAS = {"skill": "skills", "subagent": "skills", "command": "skills", "server": "mcp"}
_AREAS |= {"journal": "journal", "session": "journal", "claude-mem": "claude-mem"}
_AREAS |= dict.fromkeys((CHOICE, *TABLES), "choices")


def push(run: Run, repository: "Repository") -> None:
    """Raises MovedError if the remote has moved on."""
    me, store = run.device.id, run.store
    circle, seal, gate = TrustGraph.load(run.state), seal_of(run), Gate(run)
    trees = repository.folders()
    rewriting = bool(run.state.get(REWRITE))
    folders: dict[str, Files] = {device: {} for device in _to_remove(run, circle, trees, rewriting)}
    for device in folders:
        intake.lose(run, device)
    had = intake.files_of(run, me)
    manifest = intake.manifest_of(run, repository, me, had) if had else Manifest("")
    files: Files = dict(had)
    notices = store.notices.unpublished()
    if rewriting:
        from memsync.exchange.rewrite import Rewrite

        rewrite = Rewrite(run, repository, seal)
        files = rewrite.folder(manifest, had)
        folders |= rewrite.others(trees.keys() - folders.keys() - {me})
        notices += rewrite.notices()
    ids, areas = _batch(run, gate, seal, files)
    if notices:
        areas[NOTICES] = [notice.line for notice in notices]
    for area, lines in areas.items():
        manifest.append(files, area, lines, repository.read)
    areas.clear()
    manifest.name, manifest.at = gate.name(run.device.name), run.now
    # Also from the clock, so that it still rises when both the folder and the state have been lost.
    manifest.counter = max(run.folders.get(me, {}).get("counter", 0) + 1, run.now)
    manifest.blobs = hash_of_blobs(files)
    manifest.roots = circle.roots or ([] if trees.keys() - {me} else [me])
    files[MANIFEST] = manifest.signed(run.device.key, _invite(run, circle))
    # If the push lands and its answer is lost, this tells our own work from a copy's.
    run.state.set("attempt", manifest.signature)
    run.commit()
    message = f"{manifest.name}: {count(len(ids), 'record')}"
    repository.push(folders | {me: files}, message, rewrite=rewriting)
    run.report.published += len(ids)
    if not circle.roots:
        circle.roots = manifest.roots
        circle.update(me, store.notices.all())
        circle.save(run.state)
    if rewriting:
        run.state.unset(REWRITE)
        ingest(run, repository)
        purge.scrub(run)  # of what has come in since the purge was asked for
    else:
        tree = repository.folders()[me]
        now = repository.files(tree)
        _note_segments(run, seal, files, had, now)
        intake.remember(run, me, manifest, tree, now)


def _note_segments(run: Run, seal: Seal, files: Files, had: dict[str, str], now: dict[str, str]) -> None:
    """Which segment carries each record and notice that has just been published, or folded."""
    me = run.device.id
    run.store.mark_unpublished(me, intake.segments_in(had) - intake.segments_in(now))
    for path, data in files.items():
        if isinstance(data, bytes) and path.endswith(".jsonl"):
            segment, lines = intake.segment_id(now[path]), data.splitlines()
            if is_notices(path):
                run.store.notices.mark_published(map(notice_id, lines), me, segment)
            else:
                ids = (orjson.loads(seal.open_line(line)[0])["id"] for line in lines)
                run.store.mark_published(ids, me, segment)


def _batch(run: Run, gate: Gate, seal: Seal, files: Files) -> tuple[list[str], dict[str, list[bytes]]]:
    """The ids and the lines, by area, of the oldest unpublished records. Their blobs go into `files`."""
    waiting = outgoing(run)
    ids: list[str] = []
    areas: dict[str, list[bytes]] = {}
    size, done = 0, run.report.published
    for record_id in waiting:
        if size >= BATCH_BYTES:
            break
        run.options.progress("Publishing", done + len(ids) + 1, done + len(waiting))
        record = run.store.has(record_id) and gate.passed(run.store.record(record_id))
        if not record:
            continue
        ids.append(record_id)
        line = seal.line(to_line(record))
        areas.setdefault(_AREAS.get(Key.parse(record.key).kind, "memory"), []).append(line)
        size += len(line)
        if (blob := purge.blob_in(record)) and (path := seal.blob_path(blob, seal.tag)) not in files:
            files[path] = seal.blob(run.store.blob(blob))
            size += len(files[path])
    return ids, areas


def _invite(run: Run, circle: TrustGraph) -> DeviceKey | None:
    invite = DeviceKey(bytes.fromhex(run.device.invite)) if run.device.invite else None
    return invite if invite and not circle.standing and circle.is_open(invite.id, run.now) else None


def _to_remove(run: Run, circle: TrustGraph, trees: dict[str, str], rewriting: bool) -> set[str]:
    """Folders whose accepted records this device takes over. An owner that is still there publishes anew."""
    if not circle.standing:
        return set()
    others = {device: run.folders.get(device, {}) for device in trees.keys() - {run.device.id}}
    # What cannot be read cannot be rewritten, and may hold what is being purged.
    unread = {device for device, folder in others.items() if rewriting and not folder.get("tree")}
    guests = [each for each, folder in others.items() if folder.get("invite") and each not in circle.members]
    guests.sort(key=lambda each: -others[each]["at"])
    idle = {
        each
        for rank, each in enumerate(guests)
        if rank >= MOST_GUESTS
        or run.now - others[each]["at"] > _GUEST_IDLE
        or not circle.is_open(others[each]["invite"], run.now)
    }
    if idle:
        idle -= {device for device, _, _ in run.store.held.waiting()}
    return unread | idle | (others.keys() & circle.retired.keys())
