"""One commit: this device's folder, with as much of what is unpublished as is good to hold in memory."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import orjson

from memsync.exchange import intake
from memsync.exchange.gate import Gate
from memsync.exchange.receive import ingest
from memsync.exchange.rewrite import Rewrite
from memsync.kinds import kind_of
from memsync.model.bodies import blob_in
from memsync.model.keys import Key
from memsync.model.notices import notice_id
from memsync.reports.report import Progress, Report
from memsync.store.folders import segment_id, segments_in
from memsync.store.records import to_line
from memsync.store.store import Store
from memsync.system.crypto import DeviceKey
from memsync.trust import purge
from memsync.trust.encryption import seal_of
from memsync.trust.manifest import MANIFEST, NOTICES, Files, Manifest, hash_of_blobs, is_notices
from memsync.trust.remote import Remote
from memsync.trust.sealing import Seal
from memsync.wording import count

if TYPE_CHECKING:
    from memsync.git.repository import Repository

BATCH_BYTES = 16 << 20
MOST_GUESTS = 20
_GUEST_IDLE = 7 * 86_400_000


def push(
    remote: Remote,
    repository: "Repository",
    outgoing: Callable[[], list[str]],
    report: Report,
    progress: Progress,
) -> None:
    """Publish the first of the outgoing records. Raises MovedError if the remote has moved on."""
    me, store = remote.device.id, remote.store
    graph, seal, gate = remote.graph, seal_of(remote), Gate(store, report)
    trees = repository.folders()
    rewriting = bool(remote.rewrite)
    folders: dict[str, Files] = {device: {} for device in _to_remove(remote, trees, rewriting)}
    for device in folders:
        intake.lose(remote, device)
    had = remote.folders.files(me)
    manifest = intake.manifest_of(remote, repository, me, had) if had else Manifest("")
    files: Files = dict(had)
    notices = store.notices.unpublished()
    if rewriting:
        rewrite = Rewrite(remote, repository, seal)
        files = rewrite.folder(manifest, had)
        folders |= rewrite.others(trees.keys() - folders.keys() - {me})
        notices += rewrite.notices()
    ids, areas = _batch(store, outgoing(), gate, seal, files, report.published, progress)
    if notices:
        areas[NOTICES] = [notice.line for notice in notices]
    for area, lines in areas.items():
        manifest.append(files, area, lines, repository.read)
    areas.clear()
    manifest.name, manifest.at = gate.name(remote.device.name), remote.store.now
    # The clock keeps the counter rising when both the folder and the state have been lost.
    manifest.counter = max(remote.folders.of(me).get("counter", 0) + 1, remote.store.now)
    manifest.blobs = hash_of_blobs(files)
    manifest.roots = graph.roots or ([] if trees.keys() - {me} else [me])
    files[MANIFEST] = manifest.signed(remote.device.key, _invite(remote))
    # If the push lands and its answer is lost, this tells our own work from a copy's.
    remote.store.state.set("attempt", manifest.signature)
    store.commit()
    message = f"{manifest.name}: {count(len(ids), 'record')}"
    repository.push(folders | {me: files}, message, rewrite=rewriting)
    report.published += len(ids)
    if not graph.roots:
        graph.roots = manifest.roots
        graph.update(me, store.notices.all())
        remote.save_graph()
    if rewriting:
        remote.rewrite = ""
        ingest(remote, repository, None, report)
        purge.scrub(store)  # of what has come in since the purge was asked for
    else:
        tree = repository.folders()[me]
        now = repository.files(tree)
        _note_segments(remote, seal, files, had, now)
        intake.remember(remote, me, manifest, tree, now)


def _note_segments(
    remote: Remote, seal: Seal, files: Files, had: dict[str, str], now: dict[str, str]
) -> None:
    """Which segment carries each record and notice that has just been published, or folded."""
    me = remote.device.id
    remote.store.mark_unpublished(me, segments_in(had) - segments_in(now))
    for path, data in files.items():
        if isinstance(data, bytes) and path.endswith(".jsonl"):
            segment, lines = segment_id(now[path]), data.splitlines()
            if is_notices(path):
                remote.store.notices.mark_published(map(notice_id, lines), me, segment)
            else:
                ids = (orjson.loads(seal.open_line(line)[0])["id"] for line in lines)
                remote.store.mark_published(ids, me, segment)


def _batch(
    store: Store, waiting: list[str], gate: Gate, seal: Seal, files: Files, done: int, progress: Progress
) -> tuple[list[str], dict[str, list[bytes]]]:
    """The ids and the lines, by area, of the oldest unpublished records. Their blobs go into `files`."""
    ids: list[str] = []
    areas: dict[str, list[bytes]] = {}
    size = 0
    for record_id in waiting:
        if size >= BATCH_BYTES:
            break
        progress("Publishing", done + len(ids) + 1, done + len(waiting))
        record = store.has(record_id) and gate.passed(store.record(record_id))
        if not record:
            continue
        ids.append(record_id)
        line = seal.line(to_line(record))
        areas.setdefault(kind_of(Key.parse(record.key).kind).area, []).append(line)
        size += len(line)
        if (blob := blob_in(record)) and (path := seal.blob_path(blob, seal.tag)) not in files:
            files[path] = seal.blob(store.blob(blob))
            size += len(files[path])
    return ids, areas


def _invite(remote: Remote) -> DeviceKey | None:
    graph = remote.graph
    invite = DeviceKey(bytes.fromhex(remote.device.invite)) if remote.device.invite else None
    return invite if invite and not graph.vouched_for and graph.is_open(invite.id, remote.store.now) else None


def _to_remove(remote: Remote, trees: dict[str, str], rewriting: bool) -> set[str]:
    """Folders whose accepted records this device takes over. An owner that is still there publishes anew."""
    graph = remote.graph
    if not graph.vouched_for:
        return set()
    others = {device: remote.folders.of(device) for device in trees.keys() - {remote.device.id}}
    # What cannot be read cannot be rewritten, and may hold what is being purged.
    unread = {device for device, folder in others.items() if rewriting and not folder.get("tree")}
    guests = [each for each, folder in others.items() if folder.get("invite") and each not in graph.members]
    guests.sort(key=lambda each: -others[each]["at"])
    idle = {
        each
        for rank, each in enumerate(guests)
        if rank >= MOST_GUESTS
        or remote.store.now - others[each]["at"] > _GUEST_IDLE
        or not graph.is_open(others[each]["invite"], remote.store.now)
    }
    if idle:
        idle -= {device for device, _, _ in remote.store.held.waiting()}
    return unread | idle | (others.keys() & graph.retired.keys())
