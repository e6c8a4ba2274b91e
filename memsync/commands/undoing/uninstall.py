"""Taking memsync's copies off this device. Nothing is deleted anywhere else."""

from typing import NamedTuple

from memsync.commands.undoing.copies import ORIGINAL, blocks_in, copies_in, must_stay
from memsync.fast.snapshot import Snapshot
from memsync.home import Home
from memsync.memory.teaching import SERVER
from memsync.model.keys import Key
from memsync.reports import DELETED, IN, MIRROR, Change, Note
from memsync.store import runs
from memsync.store.store import opened
from memsync.sync import pipeline
from memsync.sync.options import Options


class Staying(NamedTuple):
    key: Key
    path: str  # as it is shown
    why: str


class TakenOut(NamedTuple):
    removed: list[Change]
    staying: list[Staying]
    failures: list[Note]


def take_out(home: Home, *, copies: bool, dry_run: bool) -> TakenOut:
    """memsync's own server and, with `copies`, all that it has copied in. The items stay as they are."""
    with opened(home) as store:
        if not home.config.remote or not (copies or store.slots.holding(SERVER)):
            return TakenOut([], [], [])
    options = Options(dry_run=dry_run, fetch=False, publish=False, strategy="merge", command=runs.UNINSTALL)
    with pipeline.changing(home, options) as sync:
        store, places = sync.store, sync.found.places
        found = [*copies_in(places), *blocks_in(store, places)]
        wanted = [copy for copy in found if copies and copy.unit != SERVER]
        staying = must_stay(store, found, wanted)
        store.makes_copies = False
        if copies:
            blocks = (copy for copy in staying if copy.is_block)
            store.kept_blocks = {(copy.place.id, f"{copy.unit.kind}/{copy.unit.name}") for copy in blocks}
        kept = [Staying(copy.unit, copy.shown, why) for copy, why in staying.items() if why != ORIGINAL]
        going = [copy for copy in found if copy.unit == SERVER or (copies and copy not in staying)]
        for copy in going:
            copy.remove()
    if not dry_run and (last := Snapshot.load(home.environment)):
        last.voided().save()  # or a later sync would pass over the places that now lack a copy
    written = [each for each in sync.report.changes if each.direction in (IN, MIRROR)]
    removed = [each for each in written if each.action == DELETED]
    gone = {(each.key.whole, each.path) for each in removed}
    left = [copy for copy in going if (copy.unit, copy.place.file(copy.name)) not in gone]
    kept += [Staying(copy.unit, copy.shown, "it could not be removed safely") for copy in left]
    failures = [note for note in sync.report.notes if left and not note.standing]
    return TakenOut(removed, kept, failures)
