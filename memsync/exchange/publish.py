"""The one way out of this device."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from memsync.exchange.commit import push
from memsync.exchange.receive import ingest
from memsync.git.failures import MovedError, RemoteError
from memsync.model.keys import Scope
from memsync.reports.report import Progress, Report
from memsync.trust.remote import Joining, Remote

if TYPE_CHECKING:
    from memsync.git.repository import Repository

Stays = Callable[[str], bool]  # whether a project is kept on this device
_RETRY_SECONDS = 60


def _is_silent(remote: Remote) -> bool:
    return not remote.url or remote.receive_only or remote.device.id in remote.graph.retired


def outgoing(remote: Remote, stays: Stays) -> list[str]:
    """The ids of the records that the next publish would send."""
    records = [] if _is_silent(remote) else remote.store.unpublished()
    projects = {scope: Scope.parse(scope).project for scope in {key.scope for _, key in records}}
    staying = {scope for scope, project in projects.items() if project and stays(project)}
    return [record_id for record_id, key in records if key.scope not in staying]


def is_due(remote: Remote, stays: Stays) -> bool:
    mine = remote.folders.of(remote.device.id)
    announced = mine.get("tree") and mine.get("name") in (remote.device.name, remote.device.id)
    return not _is_silent(remote) and bool(
        not announced or remote.rewrite or remote.store.notices.unpublished() or outgoing(remote, stays)
    )


def publish(
    remote: Remote, repository: "Repository", stays: Stays, joining: Joining | None, progress: Progress
) -> Report:
    """Push until nothing is due. The loser of a race takes in the winner's records, and tries again."""
    report = Report()
    deadline, pause = time.monotonic() + _RETRY_SECONDS, 0.02
    try:
        while is_due(remote, stays):
            try:
                push(remote, repository, lambda: outgoing(remote, stays), report, progress)
                deadline = time.monotonic() + _RETRY_SECONDS
            except MovedError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(pause * os.urandom(1)[0] / 255)
                pause = min(2 * pause, 1)
                repository.fetch()
                ingest(remote, repository, joining, report)
    except (RemoteError, MovedError) as error:
        report.failure = error
    return report
