"""Which writes to the whole files beside the settings may go ahead."""

import contextlib
from collections.abc import Sequence

from memsync import causes
from memsync.agents.settings.beside.checks import READERS
from memsync.agents.settings.beside.permits import Permit, widening
from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.formats import homes
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bodies import value_bytes
from memsync.places.settings.approval import is_agreed
from memsync.reports import Answers, Report
from memsync.wording import first_few


def vet(place: Place, steps: Sequence[tuple[str, Key | None]], answers: Answers) -> tuple[list[str], Report]:
    """Gives their names. A step with no key is a removal."""
    report, ahead = Report(), []
    for name, key in steps:
        try:
            opened = _opened(place, name, key) if place.row.syntax else []
        except (UnreadableError, UnwritableError) as error:
            assert key
            text = f"{key.label} is not written to {place.show(name)}: {cause(error)}"
            report.news(text, standing=True, cause=causes.NOT_HELD)
            continue
        why = f"it {first_few(opened)}" if opened else ""
        if is_agreed(place, name, key, why, answers, report):
            ahead.append(name)
    return ahead, report


def _opened(place: Place, name: str, key: Key | None) -> list[str]:
    """Raises if the agent would not load the new version."""
    after = READERS[place.row.syntax](_as_here(place, key)) if key else []
    others = [permit for other in place.entries if other != name for permit in _in_force(place, other)]
    return widening(_in_force(place, name), after, others)


def _in_force(place: Place, name: str) -> list[Permit]:
    """As recorded, if it is, so that a masked value reads the same before and after."""
    slot = place.slots.get(name)
    with contextlib.suppress(UnreadableError, UnwritableError, OSError):
        data = _as_here(place, slot.key, slot.base) if slot else place.read(name).data
        return READERS[place.row.syntax](data)
    return []


def _as_here(place: Place, key: Key, base: tuple[str, ...] | None = None) -> bytes:
    return homes.native(value_bytes(place, place.store.content(key, base)), place.home.environment.home)
