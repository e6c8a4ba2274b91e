"""Taking in what the other devices' folders hold."""

from typing import TYPE_CHECKING

from memsync import __version__
from memsync.model.keys import Key
from memsync.sync.run import Run
from memsync.trust.graph import TrustGraph

if TYPE_CHECKING:
    from memsync.git.repository import Repository


def ingest(run: Run, repository: "Repository") -> None:
    from memsync.exchange.intake import Intake
    from memsync.trust.purge import STALE_CACHE

    is_new = run.state.get("joined") != run.config.remote
    received: set[Key] = set()
    while True:
        intake = Intake(run, repository)
        if is_new or intake.has_news or run.config.get("joining") is not None:
            intake.read_notices()
            received |= intake.read_records()
        if run.options.dry_run or not run.state.get(STALE_CACHE):
            break
        repository.forget()
        repository.fetch()
        run.state.unset(STALE_CACHE)
    if is_new:
        _give_way(run, received)
        run.state.set("joined", run.config.remote)


def attempt_of(tree: str) -> str:
    """A folder that is set aside is read again once it has changed, or memsync has."""
    return f"{tree} {__version__}"


def report_folders(run: Run) -> None:
    circle = TrustGraph.load(run.state)
    for device, folder in run.folders.items():
        if folder.get("problem") and device != run.device.id and device not in circle.retired:
            name = run.device_name(device)
            run.report.note(
                f"The folder of {name} is set aside: {folder['problem']}. A sync on {name} publishes it again"
            )
    if run.device.id in circle.retired:
        run.report.note("This device has been retired, and publishes nothing. To join again", "memsync setup")
    elif not circle.roots and run.folders.keys() - {run.device.id} and len(circle.members) < 2:
        text = "The devices disagree on which of them came first, so none is trusted here. Compare their ids"
        run.report.note(text, "memsync devices", standing=True)


def _give_way(run: Run, received: set[Key]) -> None:
    """On joining, an item that this device began alone starts over from the remote's history.

    Otherwise an old copy would count as a new item, and bring back what was deleted.
    """
    from memsync.sync.record import start_over

    unpublished = dict(run.store.unpublished())
    for key in received.intersection(unpublished.values()):
        roots = {record.id for record in run.store.history(key).records.values() if not record.parents}
        slots = run.slots.holding(key) if roots & unpublished.keys() and roots - unpublished.keys() else []
        if slots:
            run.store.drop_unpublished(key)
            for slot in slots:
                start_over(run, slot)
