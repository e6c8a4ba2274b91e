"""What a rule says about servers and skills, while its removal waits for this device's user."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from memsync.agents.lookup import expand
from memsync.errors import UnreadableError, UnwritableError
from memsync.formats import documents
from memsync.formats.restrictions import Restriction, implies, matches
from memsync.formats.restrictions.guards import Guard, Subject, Table
from memsync.model.content import Content
from memsync.places.base import Place
from memsync.places.bodies import value_bytes
from memsync.places.settings.names import put_item
from memsync.store.slots import Slot


class Waiting(NamedTuple):
    """A change that a guard's file has not had. The tables hold only what it is about."""

    guard: Guard
    slot: Slot
    old: Table
    new: Table

    def lifts(self, subject: Subject) -> list[Restriction]:
        left = self.guard.rules.read(self.new, subject)
        return [each for each in self.guard.rules.read(self.old, subject) if not implies(left, each)]


def changes(place: Place, root: str, behind: list[Slot]) -> Iterator[Waiting]:
    """Those of these slots that bear on a place, whichever agent's they are."""
    store = place.store
    for pattern, guard in _guards(place, root):
        for slot in (each for each in behind if matches(pattern, os.path.realpath(each.path))):
            with contextlib.suppress(UnreadableError, UnwritableError):  # it restricts nothing then
                old, new = _table(place, slot, store.content(slot.key, slot.base)), {}
                with contextlib.suppress(UnreadableError, UnwritableError):
                    new = _table(place, slot, store.content(slot.key)) if store.is_live(slot.key) else {}
                yield Waiting(guard, slot, old, new)


def _guards(place: Place, root: str) -> Iterator[tuple[str, Guard]]:
    agents, tier = place.home.agents, place.row.tier
    for agent, roots in agents.roots.items():
        ways = agents.known[agent].guards
        for guard in ways.skills if place.kind == "skill" else ways.servers:
            if guard.file and tier in (guard.tiers or [tier]) and (root or "{project}" not in guard.file):
                yield os.path.realpath(expand(guard.file, {**roots, "project": root})), guard


def _table(place: Place, slot: Slot, content: Content) -> Table:
    if slot.key.kind != "setting":
        return dict(documents.parse(value_bytes(place, content), "toml"))
    table = Table()
    put_item(table, slot.name, content.fields.get("value"))
    return table
