"""Taking memsync's copies, and its own data, off this device. Nothing is deleted anywhere else."""

import os
import shutil
from typing import NamedTuple

from memsync.commands.undoing.copies import ORIGINAL, copies_in, must_stay
from memsync.fast.snapshot import cache_folder
from memsync.home import Home
from memsync.memory.teaching import SERVER
from memsync.model.keys import Key
from memsync.reports import DELETED, IN, MIRROR, Change, Note
from memsync.store import runs
from memsync.store.store import opened
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system.lock import Lock

_WAIT = 30  # seconds, for a sync that is running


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
        store.makes_copies, store.keeps_blocks = False, not copies
        found = copies_in(places)
        wanted = [copy for copy in found if copies and copy.unit != SERVER]
        staying = must_stay(store, found, wanted)
        kept = [Staying(copy.unit, copy.shown, why) for copy, why in staying.items() if why != ORIGINAL]
        going = [copy for copy in found if copy.unit == SERVER or (copies and copy not in staying)]
        for copy in going:
            copy.remove()
    written = [each for each in sync.report.changes if each.direction in (IN, MIRROR)]
    removed = [each for each in written if each.action == DELETED]
    gone = {(each.key.whole, each.path) for each in removed}
    left = [copy for copy in going if (copy.unit, copy.place.file(copy.slots[0].name)) not in gone]
    kept += [Staying(copy.unit, copy.shown, "it could not be removed safely") for copy in left]
    failures = [note for note in sync.report.notes if left and not note.standing]
    return TakenOut(removed, kept, failures)


def folders_of(home: Home) -> list[str]:
    """All that memsync keeps on this device, for every space."""
    paths = home.paths.of("")
    folders = (os.path.dirname(paths.config), paths.state, paths.data, paths.cache)
    return [
        each for each in dict.fromkeys((*folders, cache_folder(home.environment))) if os.path.lexists(each)
    ]


def wipe(homes: list[Home]) -> None:
    """The configs go first: a device that has one, and no state, takes itself for a damaged one."""
    folders = folders_of(homes[0])
    for home in homes:
        if os.path.lexists(home.paths.config):
            with Lock(os.path.join(home.paths.state, "lock"), _WAIT):
                if os.path.islink(os.path.dirname(home.paths.config)):
                    os.remove(os.path.dirname(home.paths.config))
                else:
                    os.remove(home.paths.config)
    for folder in {*folders, *folders_of(homes[0])}:
        if os.path.islink(folder):  # what it leads to may be in someone's dotfiles
            os.remove(folder)
        elif os.path.isdir(folder):
            shutil.rmtree(folder)
