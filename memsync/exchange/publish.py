"""The one way out of this device: commits of its folder, each with as many records as fit in memory."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import orjson

from memsync.exchange import receive, refused, shedding
from memsync.exchange.gate import Gate
from memsync.exchange.leaving import leaving
from memsync.git.failures import MovedError, failure
from memsync.kinds import kind_of
from memsync.model.keys import Key
from memsync.reports import Progress, Report
from memsync.store.folders import segment_id, segments_in
from memsync.store.notices import notice_id
from memsync.store.records import SINCE, to_line
from memsync.store.store import Store
from memsync.system.crypto import DeviceKey
from memsync.trust import carrying, purge, shares
from memsync.trust.encryption import seal_of
from memsync.trust.manifest import MANIFEST, NOTICES, Files, Manifest, hash_of_blobs, is_notices
from memsync.trust.remote import Remote
from memsync.trust.sealing import Seal
from memsync.wording import count

if TYPE_CHECKING:
    from memsync.git.repository import Repository

Stays = Callable[[Key, list[str]], bool]  # whether an item with these unpublished records is withheld
BATCH_BYTES = 16 << 20
MOST_GUESTS = 20
_GUEST_IDLE = 7 * 86_400_000
_RETRY_SECONDS = 60


def is_silent(remote: Remote) -> bool:
    return not remote.url or remote.receive_only or remote.device.id in remote.graph.retired


def outgoing(remote: Remote, stays: Stays) -> dict[Key, list[str]]:
    """The ids of the records that are due, by item."""
    waiting = {} if is_silent(remote) else remote.store.unpublished()
    return {key: ids for key, ids in waiting.items() if not stays(key, ids)}


def _is_announced(remote: Remote) -> bool:
    mine = remote.folders.of(remote.device.id)
    return bool(mine.get("tree")) and mine.get("name") in (remote.device.name, remote.device.id)


def is_due(remote: Remote, stays: Stays) -> bool:
    return not is_silent(remote) and bool(
        not _is_announced(remote)
        or remote.rewrite
        or remote.store.state.get(shedding.CONFIRMED)
        or remote.notices.unpublished()
        or outgoing(remote, stays)
        or carrying.outgoing(remote, lambda key: stays(key, []))
    )


def publish(
    remote: Remote, repository: "Repository", stays: Stays, report: Report, progress: Progress
) -> None:
    """Push until nothing is due. The loser of a race takes in the winner's records, and tries again."""
    deadline, pause = time.monotonic() + _RETRY_SECONDS, 0.02
    while is_due(remote, stays):
        if remote.config.withholds_otherwise():  # a remote can take many seconds to answer
            report.news("The config changed during this sync, so nothing more is published", "memsync sync")
            return
        # A host may make a deleted repository anew, and public, as soon as a push asks for its refs.
        if not (remote.may_fill or repository.folders()) and repository.is_public():
            raise failure("public", remote.url)
        try:
            _push(remote, repository, stays, report, progress)
            deadline = time.monotonic() + _RETRY_SECONDS
        except MovedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(pause * os.urandom(1)[0] / 255)
            pause = min(2 * pause, 1)
            repository.fetch()
            receive.ingest(remote, repository, report)
            shedding.tend(remote)
    remote.store.state.unset(shedding.DUE)


def _push(remote: Remote, repository: "Repository", stays: Stays, report: Report, progress: Progress) -> None:
    """Publish the first of the outgoing records. Raises MovedError if the remote has moved on."""
    me, store = remote.device.id, remote.store
    graph, seal, gate = remote.graph, seal_of(remote), Gate(store, report)
    trees = repository.folders()
    rewriting = bool(remote.rewrite)
    folders: dict[str, Files] = {device: {} for device in _to_remove(remote, trees, rewriting)}
    for device in folders:
        receive.lose(remote, device)
    had = remote.folders.files(me)
    manifest = receive.manifest_of(remote, repository, me, had) if had else Manifest("")
    files: Files = dict(had)
    notices = store.notices.unpublished()
    if rewriting:
        from memsync.exchange.rewrite import Rewrite  # few syncs need it

        anew = Rewrite(remote, repository, seal)
        files = anew.folder(manifest, had)
        folders |= anew.others(trees.keys() - folders.keys() - {me})
        notices += anew.notices()
    ids, areas = _batch(remote, outgoing(remote, stays), gate, seal, files, report.published, progress)
    carried = list(shares.sealed(remote, carrying.outgoing(remote, lambda key: stays(key, []), set(ids))))
    amended: dict[str, Files] = {}
    has_shed, confirmed = False, not rewriting and store.state.get(shedding.CONFIRMED)
    if confirmed or (not rewriting and store.state.get(shedding.DUE)):
        shed = shedding.Shedding(remote, repository, seal, ids)
        has_shed = shed.folder(manifest, files, areas)
        amended, amendments = shed.others(folders)
        notices += amendments
    if notices or carried:
        areas[NOTICES] = [notice.line for notice in notices + carried]
    if not (areas or rewriting or folders or has_shed) and _is_announced(remote):
        store.state.unset(shedding.CONFIRMED)
        return  # all that was due has turned out to stay
    for area, lines in areas.items():
        manifest.append(files, area, lines, repository.read)
    areas.clear()
    manifest.name, manifest.at = gate.device_name(), store.now
    # The clock keeps the counter rising when both the folder and the state have been lost.
    manifest.counter = max(remote.folders.of(me).get("counter", 0) + 1, store.now)
    manifest.blobs, manifest.since = hash_of_blobs(files), store.state.get(SINCE, 0)
    manifest.roots = graph.roots or ([] if trees.keys() - {me} else [me])
    files[MANIFEST] = manifest.signed(remote.device.key, _invite(remote))
    # If the push lands and its answer is lost, this tells our own work from a copy's.
    store.state.set("attempt", manifest.signature)
    store.mark_sent(ids)
    store.commit()
    message = f"{manifest.name}: {count(len(ids), 'record')}"
    if rewriting:
        refused.push(remote, repository, folders | {me: files}, message)
    else:
        repository.push(folders | amended | {me: files}, message)
    if confirmed:
        store.state.unset(shedding.CONFIRMED)
    report.published += len(ids)
    carrying.sent(remote, carried)
    report.shared += len(carried)
    if not graph.roots:
        graph.roots = manifest.roots
        remote.update_graph()
    if rewriting:
        remote.rewrite = ""
        receive.ingest(remote, repository, report)
        purge.scrub(store)  # of what has come in since the purge was asked for
    elif amended:
        receive.ingest(remote, repository, report)
    else:
        tree = repository.folders()[me]
        now = repository.files(tree)
        _note_segments(store, seal, files, had, now)
        receive.remember(remote, me, manifest, tree, now)


def _note_segments(store: Store, seal: Seal, files: Files, had: dict[str, str], now: dict[str, str]) -> None:
    """Which segment carries each record and notice that has just been published, or folded."""
    me = store.device.id
    store.mark_unpublished(me, segments_in(had) - segments_in(now))
    for path, data in files.items():
        if isinstance(data, bytes) and path.endswith(".jsonl"):
            segment, lines = segment_id(now[path]), data.splitlines()
            if is_notices(path):
                store.notices.mark_published(map(notice_id, lines), me, segment)
            else:
                ids = (orjson.loads(seal.open_line(line)[0])["id"] for line in lines)
                store.mark_published(ids, me, segment)


def _batch(
    remote: Remote,
    waiting: dict[Key, list[str]],
    gate: Gate,
    seal: Seal,
    files: Files,
    done: int,
    progress: Progress,
) -> tuple[list[str], dict[str, list[bytes]]]:
    """The ids and the lines, by area, of the oldest items that are due. Their blobs go into `files`.

    An item's records go together, since an abridged one is no version that another device could use.
    """
    ids: list[str] = []
    areas: dict[str, list[bytes]] = {}
    size, total = 0, done + sum(map(len, waiting.values()))
    for key, due in waiting.items():
        if size >= BATCH_BYTES:
            break
        progress("Publishing", done + len(ids) + 1, total)
        for record in leaving(remote, gate, key, due):
            ids.append(record.id)
            with_body = bool(record.blob) and remote.store.has_blob(record.blob)
            line = seal.line(to_line(record, with_body=with_body))
            areas.setdefault(kind_of(key.kind).area, []).append(line)
            size += len(line)
            if with_body and (path := seal.blob_path(record.blob, seal.tag)) not in files:
                files[path] = seal.blob(remote.store.blob(record.blob))
                size += len(files[path])
    return ids, areas


def _invite(remote: Remote) -> DeviceKey | None:
    invite = DeviceKey(bytes.fromhex(remote.device.invite)) if remote.device.invite else None
    return invite if invite and not remote.graph.vouched_for and remote.is_open(invite.id) else None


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
    idle = set(guests[MOST_GUESTS:])
    for each in guests:
        if remote.store.now - others[each]["at"] > _GUEST_IDLE or not remote.is_open(others[each]["invite"]):
            idle.add(each)
    if idle:
        idle -= {device for device, _, _ in remote.store.held.waiting()}
    return unread | idle | (others.keys() & graph.retired.keys())
