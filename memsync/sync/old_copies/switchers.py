"""What goes from a config as its model provider changes may merely be newer than the switcher's copy."""

import re

from memsync.places.base import Place
from memsync.places.entries import EntriesPlace
from memsync.places.settings.switchers import has_switched
from memsync.store.slots import Slot
from memsync.store.store import Store

_GOES_WITH_A_PROVIDER = r"[^/]+/(env\.|provider|\w*model)"  # the names of such settings


def hold_what_a_switch_lost(store: Store, place: Place, gone: list[Slot]) -> None:
    """Call it at each scan."""
    if isinstance(place, EntriesPlace) and has_switched(store.state, place.id, place.document.table):
        for slot in gone:
            if slot.key.travels and not re.match(_GOES_WITH_A_PROVIDER, slot.name):
                store.slots.hold(slot)
