"""Listing what each place holds now. What cannot be listed is unknown, never empty."""

from memsync.errors import UnreadableError, cause
from memsync.places.base import Place, Raw
from memsync.sync.run import Run


def scan(run: Run, places: list[Place]) -> None:
    for place in places:
        if listed(run, place) and place.active:
            try:
                _notice_if_anew(run, place)
            except OSError as error:
                _give_up(run, place, error)


def listed(run: Run, place: Place) -> bool:
    try:
        if not place.unknown:
            place.scan()
    except (UnreadableError, OSError) as error:
        _give_up(run, place, error)
    return not place.unknown


def _give_up(run: Run, place: Place, error: Exception) -> None:
    place.unknown = place.failed = True
    if place.active:
        run.report.note(f"{place.show()} is skipped: {cause(error)}")


def _notice_if_anew(run: Run, place: Place) -> None:
    """A place that is gone or made anew has deleted nothing: it starts over, and is refilled."""
    known = run.slots.identity(place.id)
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
            run.slots.drop(place.id, name)
    run.slots.set_identity(place.id, now)


def read(place: Place, name: str) -> Raw | None:
    try:
        return place.read(name)
    except (UnreadableError, OSError) as error:
        skip(place, name, error)
        return None


def skip(place: Place, name: str, error: Exception) -> None:
    place.blocked.add(name)
    place.failed = True
    place.run.report.note(f"{place.show(name)} is skipped: {cause(error)}")
