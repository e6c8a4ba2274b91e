"""Every unit, with the agents and devices that have it, and why the others do not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from memsync.commands import devices
from memsync.kinds import BOOKKEEPING, KINDS, Layout, Trust, kind_of
from memsync.model.keys import GLOBAL, Key, Scope
from memsync.places.added.paths import FILE
from memsync.places.base import Place
from memsync.places.bind import in_use, is_excluded, is_kept_here, scopes_of
from memsync.places.left_out import agents_without, places_without
from memsync.places.projects.spaces import space_of_names
from memsync.reports import DELETED, IN, MIRROR, Note, Report
from memsync.sync.pipeline import Sync

_GITS = "git carries it, or it stays in this checkout"
_NO_COPY = "memsync makes no copy there"
NEXT_SYNC = "it comes with the next sync"
_UNDONE = "that was undone; `memsync restore ITEM` syncs it again"
_WAITS = "it waits for you; see `memsync status`"


@dataclass(eq=False, repr=False)
class Unit:
    key: Key
    project: str
    agents: list[str] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)
    lacking_agents: dict[str, str] = field(default_factory=dict)  # and why
    lacking_devices: dict[str, str] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


class Inventory:
    """Made in a dry run, once the edits are recorded. `explain` then adds what the rest of it has found."""

    def __init__(self, sync: Sync) -> None:
        self._sync, self._store, self._home = sync, sync.store, sync.home
        self._enabled = [agent.id for agent in sync.home.agents.enabled]
        self._places: dict[tuple[str, str], list[Place]] = {}
        for place in sync.found.found:
            for scope in dict.fromkeys(scopes_of(place)):
                self._places.setdefault((scope, place.kind), []).append(place)
        self.units: dict[Key, Unit] = {}
        self._names: dict[str, Unit] = {}  # as a note about it begins
        for key in self._store.items:
            if self._is_listed(key):
                self._names[key.label] = self._unit(key.whole)
        self._add_copies()
        unsent = {key.whole for key in self._store.unpublished()}
        for unit in self.units.values():
            self._add_lacking_agents(unit)
            self._add_devices(unit, is_unsent=unit.key in unsent and self._is_new(unit))
        self._add_held()

    def _is_listed(self, key: Key) -> bool:
        is_in_use = self._store.is_live(key) and in_use(self._store, key) == key
        return key.kind not in BOOKKEEPING and is_in_use and key.scope not in self._other_spaces

    @cached_property
    def _other_spaces(self) -> set[str]:
        """The scopes of the projects that another space has claimed since they were recorded here."""
        home = self._home
        projects = {scope: Scope.parse(scope).project for scope in self._store.scopes()}
        claims = {scope: space_of_names(home, name) for scope, name in projects.items() if name}
        return {scope for scope, space in claims.items() if space not in ("", home.spaces.own)}

    def _unit(self, whole: Key) -> Unit:
        if whole not in self.units:
            scope = Scope.parse(whole.scope)
            project = self._projects.get(scope.owner, scope.owner) if whole.is_of_checkout else scope.project
            self.units[whole] = self._names[whole.label] = Unit(whole, project)
        return self.units[whole]

    @cached_property
    def _projects(self) -> dict[str, str]:
        """By the work tree's path, which is what a checkout's own items are kept under."""
        checkouts = self._sync.found.checkouts
        return {self._home.paths.show(tree.root): each.id for each in checkouts for tree in each.trees}

    def _add_copies(self) -> None:
        places = {place.id: place for place in self._sync.found.found}
        mains = {place.real: place for place in places.values() if place.kind == "instructions"}
        for slot in self._store.slots.all():
            place = mains.get(slot.path) if slot.is_block else places.get(slot.place)
            if not (place and slot.digest and (unit := self.units.get(slot.key.whole))):
                continue
            if not (slot.is_block or slot.name in place.entries):
                continue  # its delete is held
            path = place.show("" if slot.is_block else place.unit(slot.name))
            if place.kind != FILE:  # an added file is no agent's
                readers = place.readers_of(unit.key.name) or place.agents.keys()
                unit.agents = [each for each in self._enabled if each in unit.agents or each in readers]
            unit.paths = list(dict.fromkeys([*unit.paths, path]))
            if not slot.is_block and place.layout not in (Layout.SERVERS, Layout.SETTINGS):
                self._names[path] = self._names[place.show(slot.name)] = unit

    def _add_lacking_agents(self, unit: Unit) -> None:
        places = self._places.get(unit.key[:2], [])
        is_for_all = places and unit.key.scope == GLOBAL and unit.key.kind != "import"
        undone = agents_without(self._store, unit.key) - {*unit.agents}
        for agent in self._enabled if unit.key.kind != FILE else ():
            its = [place for place in places if agent in place.readers]
            if agent in undone:
                unit.lacking_agents[agent] = _UNDONE
            elif agent not in unit.agents and (its or is_for_all):
                unit.lacking_agents[agent] = self._why_not_in(agent, its, unit.key)

    def _why_not_in(self, agent: str, places: list[Place], key: Key) -> str:
        choices, settings = self._store.choices, places[0].settings if places else None
        if not choices.agents_for(key.kind, key.name, [agent], settings):
            return "`memsync keep` keeps it to others"
        if KINDS[key.kind].mirror and not choices.is_mirrored(key.kind, [agent], settings):
            return "mirroring is off for it, under [mirror] in the config"
        if not places:
            return f"it has no place for a {key.kind}"
        if any(is_excluded(place, key.name) for place in places):
            return "the config excludes it"
        if any(place.is_off(key) for place in places):
            return "its link was removed there"
        if key.kind == "instructions" and any(place.entries for place in places):
            is_shared = any(slot.key.scope == each.shared for each in places for slot in each.slots.values())
            return "it has the shared instructions" if is_shared else "it has instructions of its own"
        return _NO_COPY if any(place.is_usable for place in places) else "its files cannot be read"

    @cached_property
    def _others(self) -> list[dict[str, object]]:
        return [row for row in devices.listing(self._sync.remote)[1:] if row["trust"] != "retired"]

    def _is_new(self, unit: Unit) -> bool:
        """Of a unit that has only been edited, the others have an earlier version."""
        return unit.key not in self._published

    @cached_property
    def _published(self) -> set[Key]:
        return {key.whole for key in self._store.unpublished() if self._store.is_published(key)}

    def _add_devices(self, unit: Unit, *, is_unsent: bool) -> None:
        key, me = unit.key, self._store.device.name
        stays = self._why_it_stays(key, is_unsent=is_unsent)
        reasons = {me: self._why_not_here(unit)}
        for row in self._others:
            reasons.setdefault(str(row["name"]), stays or "it waits for the key" * bool(row["waiting"]))
        for name, why in reasons.items():
            if not self._store.choices.agents_for(key.kind, key.name, self._home.agents.known, None, name):
                why = "`memsync keep` keeps it to others"
            if why:
                unit.lacking_devices[name] = why
            else:
                unit.devices.append(name)

    def _why_it_stays(self, key: Key, *, is_unsent: bool) -> str:
        remote, store = self._sync.remote, self._store
        if key.is_of_checkout:
            return _GITS
        if Scope.parse(key.scope).tier.startswith("kept"):
            return "its project is kept on this device"
        if not key.travels or is_kept_here(self._home, key):
            return "this device has its own; `memsync keep --undo` ends that"
        if is_unsent:
            return "this device only receives" if remote.receive_only else "it is not published yet"
        if kind_of(key.kind).trust is not Trust.FREE and not (
            remote.graph.vouched_for or store.device.invite
        ):
            parts = (key._replace(name=name) for name in store.collection(*key[:2]))
            holders = {at for each in parts if each.whole == key for at in store.holders_of(each).values()}
            return "this device is not trusted yet" * (holders == {store.device.id})
        return ""

    def _why_not_here(self, unit: Unit) -> str:
        kind = kind_of(unit.key.kind)
        if unit.paths or kind.layout is Layout.OWN:
            return ""
        if not self._home.config.syncs(kind.resource):
            return f"`{kind.resource}` is not on under [resources] in the config"
        if places_without(self._store, unit.key):
            return _UNDONE
        if unit.lacking_agents or unit.key[:2] in self._places:
            return next(iter(unit.lacking_agents.values()), _NO_COPY)
        if unit.project in self._projects.values() or unit.key.scope == GLOBAL:
            return "no agent here has a place for it"
        return "its project is not cloned here" if unit.project else "its agent is not enabled here"

    def _add_held(self) -> None:
        for holder, text, _ in self._store.held.waiting():
            if (whole := Key.parse(text).whole) not in self.units and whole.kind not in BOOKKEEPING:
                unit = self._unit(whole)
                unit.devices = [self._store.device_name(holder)]
                unit.lacking_devices = {self._store.device.name: _WAITS}

    def explain(self, report: Report) -> list[Note]:
        """Give each unit its notes and the plan's reasons. Returns the notes that are about no unit."""
        rest: list[Note] = []
        for note in (note for note in report.notes if note.standing or note.is_warning):
            unit = next(filter(None, map(self._names.get, _beginnings(note.text))), None)
            (unit.notes if unit else rest).append(note)
        waiting = {each.key.whole for each in report.pending.values() if each.key}
        coming: dict[Key, set[str]] = {}
        for change in report.changes:
            if change.direction in (IN, MIRROR) and change.action != DELETED:
                coming.setdefault(change.key.whole, set()).update(change.agents)
        for key, unit in self.units.items():
            told = "; ".join(note.text for note in unit.notes)
            found = _WAITS if key in waiting else told
            for agent, why in unit.lacking_agents.items():
                if agent in coming.get(key, ()):
                    unit.lacking_agents[agent] = NEXT_SYNC
                elif why == _NO_COPY and found:
                    unit.lacking_agents[agent] = found
            if (me := report.device) in unit.lacking_devices and key in coming:
                unit.lacking_devices[me] = NEXT_SYNC
            elif unit.lacking_devices.get(me) == _NO_COPY and found:
                unit.lacking_devices[me] = found
        return rest


def _beginnings(text: str) -> Iterator[str]:
    """A note about an item starts with its label or its path. The longest comes first."""
    return (text[: found.start()] for found in reversed(list(re.finditer(r"[ :,]", text))))
