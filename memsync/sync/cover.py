"""Choosing where an item's missing copies go: the fewest that reach every enabled agent."""

import os
from collections.abc import Iterator

from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.model.keys import MAIN, Key, Scope, unit_of
from memsync.places.base import Place
from memsync.places.bind import bind, scopes_of, settings_of
from memsync.places.files import NameTakenError
from memsync.places.imported import ImportsPlace
from memsync.places.work_tree import is_of_checkout
from memsync.sync.instructions import target
from memsync.sync.plan import Action, can_create, creation
from memsync.sync.run import Run


def creations(run: Run, places: list[Place]) -> Iterator[Action]:
    groups: dict[tuple[str, str, str], list[Place]] = {}
    for place in places:
        for scope in scopes_of(place):
            if run.store.shelf(scope, place.kind):
                groups.setdefault((place.group, scope, place.kind), []).append(place)
    planned: set[tuple[str, str]] = set()
    for (_, scope, kind), members in groups.items():
        for action in _Group(run, members, scope, kind).creations(planned):
            planned.add((action.place.id, action.name))
            yield action


def is_writable(place: Place) -> bool:
    return place.active and not place.unknown and not place.row.read_only


class _Group:
    """The places that can hold the items of one scope and kind."""

    def __init__(self, run: Run, places: list[Place], scope: str, kind: str) -> None:
        self._run = run
        self._places = places
        self._scope = scope
        self._kind = kind
        self._units = {place.id: self._units_in(place) for place in places}
        self._agents = {agent for place in places for agent in place.readers}

    def _units_in(self, place: Place) -> set[str]:
        names = (
            *place.entries,
            *place.blocked,
            *place.slots,
            *(slot.key.name for slot in place.slots.values()),
        )
        return {unit_of(self._kind, name) for name in names} | place.refill

    def creations(self, planned: set[tuple[str, str]]) -> Iterator[Action]:
        self._planned = planned
        units: dict[str, list[str]] = {}
        for name, item in self._run.store.shelf(self._scope, self._kind).items():
            if not item.deleted:
                units.setdefault(unit_of(self._kind, name), []).append(name)
        for unit, names in units.items():
            holders = [place for place in self._places if unit in self._units[place.id]]
            for place in holders:
                entries = place.entries
                if lacking := [name for name in names if name not in entries]:
                    yield from self._fill(place, lacking) if self._is_incomplete(place, unit) else ()
            if len(holders) < len(self._places):
                yield from self._spread(unit, names, holders)

    def _is_incomplete(self, place: Place, unit: str) -> bool:
        return unit in place.refill or (
            self._kind == "skill" and any(n.startswith(unit + "/") for n in place.entries)
        )

    def _spread(self, unit: str, names: list[str], holders: list[Place]) -> Iterator[Action]:
        run = self._run
        if Scope.parse(self._scope).place:  # not mirrored: it goes where it stood on the other device
            for place in self._places:
                if place.in_use or any(row.loads or row.app for row in place.rows.values()):
                    yield from self._fill(place, names)
            return
        reached = {agent for place in holders for agent in place.readers}
        settings = settings_of(self._places[0])
        wanted = run.choices.agents_for(self._kind, unit, self._agents, settings)
        if not self._scope.startswith("agent:") and len(self._places) > 1:
            wanted = {agent for agent in wanted if run.choices.is_mirrored(self._kind, [agent], settings)}
        unwanted = self._agents - wanted
        for place in self._places:
            if (
                place.alone
                and place not in holders
                and run.choices.agents_for(self._kind, unit, place.agents, settings)
            ):
                yield from self._fill(place, names)
        options = {
            agent: [
                place
                for place in self._places
                if agent in place.readers and place.create and place not in holders
            ]
            for agent in sorted(wanted - reached)
        }
        for agent in sorted(options, key=lambda agent: len(options[agent])):
            for place in _best_first(options[agent], agent, reached, unwanted):
                if agent in reached:
                    break
                actions = list(self._fill(place, names))
                # A place that is out of reach for now gets its copy later, and one copy is enough.
                if actions or not is_writable(place):
                    reached |= place.readers
                    yield from actions

    def _fill(self, place: Place, names: list[str]) -> Iterator[Action]:
        run = self._run
        if not is_writable(place) or (place.checkout and place.checkout.leaving):
            return
        for name in names:
            key = Key(self._scope, self._kind, name)
            if self._kind == "rule" and "/" in name and not place.row.name and not place.row.deep:
                run.report.note(
                    f"{key.label} is not written to {place.show()}: no subfolder is read there", standing=True
                )
            if (place.id, name) in self._planned or not can_create(run, place, key):
                continue
            if isinstance(place, ImportsPlace) and name not in imported_by(run, place):
                continue
            if _deleted_meanwhile(run, place, key):
                run.delete(key)
                run.again = True
                continue
            try:
                if action := creation(run, place, key):
                    yield action
            except (UnreadableError, UnwritableError, OSError) as error:
                place.unfinished |= isinstance(error, OSError | NameTakenError)
                run.report.note(
                    f"{key.label} is not written to {place.show()}: {cause(error)}", standing=True
                )


def _deleted_meanwhile(run: Run, place: Place, key: Key) -> bool:
    """Whether this very text was deleted later, while mirroring was off or its project was kept local."""
    store = run.store
    scopes = {*scopes_of(place), key.scope.replace("project", "kept", 1)} - {key.scope}
    for other in (key._replace(scope=scope) for scope in scopes if key.kind != "instructions"):
        if other in store.items and not store.is_live(other) and not is_of_checkout(other):
            then, now = store.history(other), store.history(key)
            deleted, changed = (max(each.records[head].at for head in each.heads) for each in (then, now))
            if deleted > changed and then.view().content.digest == now.view().content.digest:
                return True
    return False


def _best_first(places: list[Place], agent: str, reached: set[str], unwanted: set[str]) -> list[Place]:
    """Best is the copy that reaches no agent that it is kept from, most that lack it, and none twice."""

    def rank(place: Place) -> tuple[int, ...]:
        readers = place.readers
        return (
            len(readers & unwanted),
            -len(readers - reached),
            len(readers & reached),
            not place.in_use,
            place.agents[agent],
        )

    return sorted(places, key=rank)


def imported_by(run: Run, place: ImportsPlace) -> list[str]:
    """The files that an agent's instructions will import once they are written."""
    main = next(
        (each for each in run.places if each.kind == "instructions" and each.path == place.main), None
    )
    queue = [(target(run, main, main.slots.get(MAIN)), place.main)] if main else []
    names: list[str] = []
    for key, path in queue:
        text = run.store.history(key).view().content.text if key and run.store.is_live(key) else ""
        for name in place.names_imported(text, os.path.dirname(path)):
            if name not in names:
                names.append(name)
                queue.append((bind(place, name).key, place.file(name)))
    return names
