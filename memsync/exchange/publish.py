"""The one way out of this device."""

import os
import time
from typing import TYPE_CHECKING

from memsync.exchange.receive import ingest
from memsync.git.failures import MovedError
from memsync.model.keys import Scope
from memsync.places.projects import is_kept
from memsync.sync.run import Run
from memsync.trust.graph import TrustGraph

if TYPE_CHECKING:
    from memsync.git.repository import Repository

_RETRY_SECONDS = 60


def _is_silent(run: Run) -> bool:
    return bool(run.config.get("receive_only")) or run.device.id in TrustGraph.load(run.state).retired


def outgoing(run: Run) -> list[str]:
    """The ids of the records that the next publish would send."""
    if _is_silent(run):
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
    announced = mine.get("tree") and mine.get("name") in (run.device.name, run.device.id)
    return not _is_silent(run) and bool(
        not announced or run.state.get("rewrite") or run.store.notices.unpublished() or outgoing(run)
    )


def publish(run: Run, repository: "Repository") -> None:
    from memsync.exchange.commit import push

    deadline, pause = time.monotonic() + _RETRY_SECONDS, 0.02
    while is_due(run):
        try:
            push(run, repository)
            deadline = time.monotonic() + _RETRY_SECONDS
        except MovedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(pause * os.urandom(1)[0] / 255)
            pause = min(2 * pause, 1)
            repository.fetch()
            ingest(run, repository)
