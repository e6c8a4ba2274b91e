"""Listing what each place holds now. What cannot be listed is unknown, never empty."""

from memsync import causes
from memsync.errors import UnreadableError, cause
from memsync.kinds import PROMPTS
from memsync.places.base import Place
from memsync.places.bind import bind, share_out
from memsync.places.staying import keep_credentials
from memsync.places.work_tree import WorkTree
from memsync.reports import NEWS, Note, Report
from memsync.store.store import Store
from memsync.system.stamp_log import StampLog
from memsync.trust import purge


def scan(store: Store, places: list[Place], stamps: StampLog) -> Report:
    """The places of a work tree come all together."""
    report = Report()
    trees: dict[WorkTree, list[Place]] = {}
    for place in places:
        if listed(place, stamps) and place.active:
            try:
                _notice_if_anew(store, place)
            except OSError as error:
                _give_up(place, error)
        if place.tree:
            trees.setdefault(place.tree, []).append(place)
    for tree, members in trees.items():
        files = {place.file(name) for place in members for name in place.entries}
        try:
            tree.ask_git(store.state, stamps, {place.path: place.real for place in members}, files)
        except UnreadableError as error:
            report.note(
                f"The files in {store.paths.show(tree.root)} are skipped: {cause(error)}",
                cause=causes.SKIPPED,
            )
            for place in members:
                place.unknown = True
        share_out(tree, members)
    _block_purged(store, places)
    return report


def listed(place: Place, stamps: StampLog) -> bool:
    try:
        if not place.unknown:
            place.scan(stamps)
            keep_credentials(place)
            may_host = place.kind in (*PROMPTS, "skill") and not place.is_translation
            if may_host and place.entries.keys() - place.slots.keys():
                from memsync.places.prompts.marks import leave_translations

                leave_translations(place)
    except (UnreadableError, OSError) as error:
        _give_up(place, error)
    return not place.unknown


def problems(places: list[Place]) -> Report:
    return Report(notes={note: True for place in places for note in place.problems})


def _give_up(place: Place, error: Exception) -> None:
    place.unknown = place.failed = True
    if place.active:
        place.problems.append(Note(f"{place.show()} is skipped: {cause(error)}", cause=causes.SKIPPED))


def _notice_if_anew(store: Store, place: Place) -> None:
    """A place that is gone or made anew has deleted nothing: it starts over, and is refilled."""
    known = store.slots.identity(place.id)
    if not known and not place.entries and not place.slots:
        place.fresh = True
        return
    now = place.identity()
    place.fresh = not known or not now.startswith(known)
    if place.fresh:
        for name, slot in list(place.slots.items()):
            if slot.tracked and name not in place.entries:
                continue  # git took the folder away, and git brings it back
            if not place.checkout or place.checkout.trees:  # not the memory of a checkout that has gone
                place.refill.add(place.unit(name))
            place.former[name] = slot
            store.slots.drop(place.id, name)
    store.slots.set_identity(place.id, now)


def _block_purged(store: Store, places: list[Place]) -> None:
    """A purged item's files stay where they are, and are no longer read."""
    purged = purge.PurgeFilter(store)
    for place in places if purged else ():
        for name in place.entries.keys() - place.slots.keys() if place.is_usable else ():
            if any(key and purged.bans(key) for key in bind(place, name)):
                place.blocked.add(name)
                shown = purged.masked(place.show(place.unit(name)))
                text = f"{shown} has been purged, and stays on this device"
                place.problems.append(Note(text, standing=True, level=NEWS))
