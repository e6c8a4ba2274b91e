"""Taking in what the other devices' folders hold."""

from typing import TYPE_CHECKING

from memsync.exchange.intake import Intake
from memsync.model.keys import Key
from memsync.reports.report import Report
from memsync.store.store import Store
from memsync.trust.purge import STALE_CACHE
from memsync.trust.remote import Joining, Remote

if TYPE_CHECKING:
    from memsync.git.repository import Repository


def ingest(remote: Remote, repository: "Repository", joining: Joining | None, report: Report) -> None:
    """Store the records that are new at the repository's tip. `report` keeps its notes even if this fails."""
    state, is_new = remote.store.state, not remote.is_joined
    received: set[Key] = set()
    while True:
        intake = Intake(remote, repository, joining, report)
        if is_new or intake.has_news or joining is not None:
            intake.read_notices()
            received |= intake.read_records()
        if state.dry_run or not state.get(STALE_CACHE):
            break
        repository.forget()
        repository.fetch()
        state.unset(STALE_CACHE)
    if is_new:
        _give_way(remote.store, received)
        remote.mark_joined()


def folder_problems(remote: Remote) -> Report:
    graph, me, report = remote.graph, remote.device.id, Report()
    for device, folder in remote.folders.items():
        if folder.get("problem") and device != me and device not in graph.retired:
            name = remote.store.device_name(device)
            report.note(
                f"The folder of {name} is set aside: {folder['problem']}. A sync on {name} publishes it again"
            )
    if me in graph.retired:
        report.note("This device has been retired, and publishes nothing. To join again", "memsync setup")
    elif not graph.roots and remote.has_others and len(graph.members) < 2:
        text = "The devices disagree on which of them came first, so none is trusted here. Compare their ids"
        report.note(text, "memsync devices", standing=True)
    return report


def _give_way(store: Store, received: set[Key]) -> None:
    """On joining, an item that this device began alone starts over from the remote's history.

    Otherwise an old copy would count as a new item, and bring back what was deleted.
    """
    unpublished = dict(store.unpublished())
    for key in received.intersection(unpublished.values()):
        roots = {record.id for record in store.history(key).records.values() if not record.parents}
        slots = store.slots.holding(key) if roots & unpublished.keys() and roots - unpublished.keys() else []
        if slots:
            store.drop_unpublished(key)
            for slot in slots:
                store.slots.start_over(slot)
