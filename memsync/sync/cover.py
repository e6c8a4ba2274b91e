"""Choosing where an item's missing copies go: the fewest that reach every enabled agent."""

import os
from collections.abc import Set

from memsync.agents.cover import fewest_copies
from memsync.kinds import PROMPTS, Layout
from memsync.model.keys import MAIN, OWN, Key, Scope, unit_of
from memsync.places.base import Place
from memsync.places.bind import bind, scopes_of
from memsync.places.imported import ImportsPlace
from memsync.places.instructions.files import comes_as_block
from memsync.places.left_out import agents_without
from memsync.reports import Report
from memsync.store.store import Store
from memsync.sync.decide import Do, Lacking, decide
from memsync.sync.instructions import target
from memsync.sync.looser.judge import Judge

Refused = Set[tuple[Place, Key]]  # copies that a place has turned out unable to hold


def cover(
    store: Store, places: list[Place], judge: Judge, refused: Refused
) -> tuple[list[tuple[Place, Key]], list[Key], Report]:
    """The copies to make, and the items that were in truth deleted."""
    groups: dict[tuple[str, str, str], list[Place]] = {}
    for place in places if store.makes_copies else ():
        for scope in scopes_of(place):
            if store.collection(scope, place.kind):
                groups.setdefault((place.group, scope, place.kind), []).append(place)
    covering = _Cover(store, places, judge, refused)
    for (_, scope, kind), members in groups.items():
        covering.add(members, scope, kind)
    copies = [(place, key) for (place, _), key in covering.copies.items()]
    return copies, list(covering.deleted), covering.report


class _Cover:
    def __init__(self, store: Store, places: list[Place], judge: Judge, refused: Refused) -> None:
        self._judge = judge
        self._store = store
        self._mains = {place.path: place for place in places if place.is_main}
        self._refused = refused
        self._echoes: dict[Key, bool] = {}  # by unit
        self.copies: dict[tuple[Place, str], Key] = {}
        self.deleted: dict[Key, None] = {}
        self.report = Report()

    def add(self, places: list[Place], scope: str, kind: str) -> None:
        """Cover the items of one scope and kind, with the places that can hold them."""
        present = {place: _units_in(place) for place in places}
        units: dict[str, list[str]] = {}
        for name, item in self._store.collection(scope, kind).items():
            if not item.deleted and any(place.is_for(name) for place in places):
                units.setdefault(unit_of(kind, name), []).append(name)
        for unit, names in units.items():
            whole = Key(scope, kind, unit)
            holders = [place for place in places if unit in present[place] and self._keeps(place, whole)]
            for place in holders:
                lacking = [Key(scope, kind, name) for name in names if name not in place.entries]
                if lacking and (unit in place.refill or _has_part_of(place, unit)):
                    self._fill(place, lacking)
            if len(holders) < len(places):
                self._spread([Key(scope, kind, name) for name in names], places, holders)

    def _keeps(self, place: Place, whole: Key) -> bool:
        is_gone = whole.name in place.refill and whole.name not in place.entries
        return (place, whole) not in self._judge.leaving and not (is_gone and self._loosens(place, whole))

    def _loosens(self, place: Place, key: Key) -> bool:
        """A copy that stays although it is looser is kept whole."""
        stays = _has_part_of(place, key.unit) and (place, key.whole) not in self._judge.leaving
        return not stays and bool(self._judge.excess(place, key))

    def _spread(self, keys: list[Key], places: list[Place], holders: list[Place]) -> None:
        (scope, kind, unit), choices, settings = keys[0].whole, self._store.choices, places[0].settings
        if Scope.parse(scope).place:  # not mirrored: it goes where it stood on the other device
            for place in places:
                if place.in_use or any(row.loads or row.app for row in place.rows.values()):
                    self._offer(place, keys)
            return
        agents = {agent for place in places for agent in place.readers}
        wanted = choices.agents_for(kind, unit, agents, settings) - agents_without(self._store, keys[0])
        if not scope.startswith("agent:") and len(places) > 1:
            wanted = {agent for agent in wanted if choices.is_mirrored(kind, [agent], settings)}
        others = [place for place in places if place not in holders]
        for place in others:
            if place.alone and choices.agents_for(kind, unit, place.agents, settings):
                self._offer(place, keys)
        reached = {agent for place in holders for agent in place.readers_of(unit)}
        chosen = fewest_copies(
            {place: place.readers for place in others if place.create},
            wanted,
            reached=reached,
            preference=lambda place, agent: (not place.in_use, place.agents[agent]),
            # A place that is out of reach for now gets its copy later, and one copy is enough.
            takes=lambda place: self._fill(place, keys) or not place.is_writable,
        )
        lacking = wanted - reached - {agent for place in chosen for agent in place.readers}
        self._judge.tell_withheld(keys[0], [place for place in others if place.create], lacking)

    def _offer(self, place: Place, keys: list[Key]) -> None:
        """To a place that no other can stand in for."""
        if not self._fill(place, keys) and place.is_writable and keys[0].unit not in _units_in(place):
            self._judge.tell_withheld(keys[0], [place], place.reach)

    def _fill(self, place: Place, keys: list[Key]) -> bool:
        """Whether the place gets any of them."""
        before = len(self.copies)
        for key in keys if place.is_writable and not place.is_leaving else ():
            is_flat = place.layout is Layout.NAMED and not place.row.name and not place.row.deep
            if is_flat and "/" in key.name and not comes_as_block(place, key):
                text = f"{key.label} is not written to {place.show()}: no subfolder is read there"
                self.report.fact(text)
            fits = self._fits(place, key)
            deleted = fits and _deleted_meanwhile(self._store, place, key)
            match decide(
                Lacking(fits, deleted, key.unit in place.clones, fits and self._loosens(place, key))
            ):
                case Do.DELETE:
                    self.deleted[key] = None
                case Do.WRITE:
                    self.copies[place, key.name] = key
        return len(self.copies) > before

    def _fits(self, place: Place, key: Key) -> bool:
        name = key.name
        taken = name in place.entries or name in place.slots or (place, name) in self.copies
        if taken or (place, key) in self._refused or place.is_blocked(name) or not place.takes(key):
            return False
        if key.kind in (*PROMPTS, "skill") and self._is_echo(key.whole):
            return False
        if isinstance(place, ImportsPlace) and name not in self._imported_by(place):
            return False
        return (target(self._store, place, None) if place.is_main_or_nested else bind(place, name).key) == key

    def _is_echo(self, whole: Key) -> bool:
        from memsync.places.prompts.marks import is_echo

        if whole not in self._echoes:
            self._echoes[whole] = is_echo(self._store, whole)
        return self._echoes[whole]

    def _imported_by(self, place: ImportsPlace) -> list[str]:
        """The files that an agent's instructions will import once they are written."""
        store, main = self._store, self._mains.get(place.main)
        queue = [(target(store, main, main.slots.get(MAIN)), place.main)] if main else []
        names: list[str] = []
        for key, path in queue:
            text = store.content(key).text if key and store.is_live(key) else ""
            for name in place.names_imported(text, os.path.dirname(path)):
                if name not in names:
                    names.append(name)
                    queue.append((bind(place, name).key, place.file(name)))
        return names


def _units_in(place: Place) -> set[str]:
    names = (*place.entries, *place.blocked, *place.slots, *(slot.key.name for slot in place.slots.values()))
    return place.units_of(names) | place.refill


def _has_part_of(place: Place, unit: str) -> bool:
    return place.layout is Layout.FOLDERS and any(name.startswith(unit + "/") for name in place.entries)


def _deleted_meanwhile(store: Store, place: Place, key: Key) -> bool:
    """Whether this very text was deleted later, while mirroring was off or its project was kept local.

    What happens to this device's own version of an item says nothing about the item.
    """
    scopes = {*scopes_of(place), key.scope.replace("project", "kept", 1)} - {key.scope, OWN}
    if key.kind == "instructions" or key.scope == OWN:
        return False
    for other in (key._replace(scope=scope) for scope in scopes):
        if other in store.items and not store.is_live(other) and not other.is_of_checkout:
            later = store.changed_at(other) > store.changed_at(key)
            if later and store.content(other).digest == store.content(key).digest:
                return True
    return False
