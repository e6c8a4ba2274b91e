"""Differences on purpose: an item that this device has its own value of, or that only some get."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from memsync.commands.spaces import Changes
from memsync.errors import MemsyncError, UsageError
from memsync.home import Home
from memsync.kinds import KINDS, SETTINGS, Layout
from memsync.model.keys import GLOBAL, OWN, Key
from memsync.places.base import Place
from memsync.places.bind import is_kept_here, kept_here, own_version, scopes_of, shared_version
from memsync.reports import Name
from memsync.store.naming import no_such_item
from memsync.store.store import OURSELVES, Store
from memsync.sync.claims.new_projects import NO_PROJECTS
from memsync.sync.pipeline import Sync
from memsync.system.config import KEEP_FROM, KEEP_HERE, Config


def named(sync: Sync, name: Name) -> Key:
    """One unit, or a part of a name that stands for all below it, such as an added folder."""
    found = {key for place in sync.found.found for key in _fitting(sync.store, place, name)}
    found |= {key for key in kept_here(sync.home) if name.fits(key)}
    found = {key for key in found if not any(key.is_under(other) for other in found - {key})}
    exact = {
        key for key in found if name.word in (str(key), f"{key.kind}/{key.name}" * (key.scope == GLOBAL))
    }
    store = sync.store
    alive = (key._replace(name=each) for key in found for each in store.collection(key.scope, key.kind))
    live = found & {key.whole for key in alive if store.is_live(key)}
    found = exact or live or found
    if not found:
        raise no_such_item(store, name)
    if len(found) > 1:
        raise UsageError(f"`{name}` could be {' or '.join(sorted(map(str, found))[:5])}; give one of these")
    return found.pop()


def _fitting(store: Store, place: Place, name: Name) -> Iterator[Key]:
    if place.layout is Layout.TABLE:
        return
    slots = {slot.key: slot.name for slot in place.slots.values()}
    for scope in filter(lambda each: Key(each, "", "").travels, scopes_of(place)):
        for item in store.collection(scope, place.kind):
            key = Key(scope, place.kind, item)
            here = slots.get(key, item if item in place.entries else "")
            for end in re.finditer(r"[./]|$", key.unit):
                part = key._replace(name=key.unit[: end.start()])
                # A typed folder names the part that it is, and none above that.
                is_by_path = here and (part == key.whole or place.file(part.name) == name.path)
                paths = [place.file(here)] if is_by_path else []
                if key.is_under(part) and (name.word in _short_names(place, part) or name.fits(part, paths)):
                    yield part


def _short_names(place: Place, part: Key) -> tuple[str, ...]:
    """A setting without its agent, and a file without its suffix."""
    if place.layout is Layout.SETTINGS:
        return (part.name.partition("/")[2],)
    stem = os.path.splitext(part.name)[0]
    return (stem, f"{part.kind}/{stem}") if place.layout is Layout.FILES else ()


def keep_here(home: Home, store: Store, item: Key) -> None:
    """Before the next sync reads anything, so that an edit which is made already stays too."""
    forget_ended(home, store)
    bases: dict[tuple[Key, tuple[str, ...]], tuple[str, ...]] = {}
    slots = [slot for slot in store.slots.all() if slot.key.is_under(item) and slot.base]
    for slot in sorted(slots, key=lambda slot: slot.base == store.items[slot.key].heads):
        if own := own_version(slot.key):
            if (slot.key, slot.base) not in bases:
                origin = store.history(slot.key).records[slot.base[0]].origin
                provider = origin.provider if origin.device == store.device.id else OURSELVES
                bases[slot.key, slot.base] = (
                    store.put(own, store.content(slot.key, slot.base), provider).id,
                )
                store.slots.remember(own, store.slots.values(slot.key))
            store.slots.save(replace(slot, key=own, base=bases[slot.key, slot.base]))
    _save(home, {*kept_here(home), item})
    store.commit()


def end_here(home: Home, store: Store, item: Key) -> bool:
    """Its copies then start over: lines are joined, and values that differ are asked about."""
    left = {each for each in kept_here(home) if not each.is_under(item)}
    if outer := sorted(filter(item.is_under, left)):
        raise MemsyncError(f"{item.label} is kept here as a part of {outer[0]}; undo that")
    if not (ended := set(kept_here(home)) - left):
        return False
    for slot in store.slots.all():
        key = shared_version(slot.key)
        if any(map(key.is_under, ended)):
            store.slots.remember(key, slot.values)
            store.slots.start_over(slot)
    store.commit()
    _save(home, left)
    return True


def forget_ended(home: Home, store: Store) -> None:
    """This device's own versions of what is no longer kept here. Their files have started over."""
    for key in [key for key in store.items if key.scope == OWN]:
        if not is_kept_here(home, shared_version(key)):
            store.drop(key)
            store.slots.forget(key)


def _save(home: Home, items: set[Key]) -> None:
    home.config.save({(KEEP_HERE,): sorted(map(str, items)) or None})


def pattern_of(store: Store, item: Key) -> str:
    """Its name in `[keep]`."""
    is_unit = any(item._replace(name=name).whole == item for name in store.collection(*item[:2]))
    below = "" if is_unit else "[./]*" if item.is_table else "/*"
    return f"{item.kind}/{glob.escape(item.name)}{below}"


def keep_to(sync: Sync, pattern: str, devices: list[str], agents: list[str]) -> None:
    """What is not given stays as the entry has it."""
    store = sync.store
    sync.home.agents.check(agents)
    known = {store.device.name, *(str(each["name"]) for each in store.folders.values() if each.get("name"))}
    if unknown := [each for each in devices if each not in known]:
        raise UsageError(f"no device is called `{unknown[0]}`; there are {', '.join(sorted(known))}")
    if not (kinds := fnmatch.filter(KINDS, pattern.partition("/")[0])):
        raise UsageError(f"`{pattern}` starts with no kind of item, such as `skill/`. {NO_PROJECTS}")
    if agents and all(KINDS[kind].resource in (SETTINGS, "files") for kind in kinds):
        raise UsageError(f"{pattern} does not go from one agent to another, so --agents does not apply")
    given = {name: names for name, names in (("devices", devices), ("agents", agents)) if names}
    store.choose(Key(GLOBAL, "keep", pattern), store.choices.table("keep").get(pattern, {}) | given)
    store.choices.load_tables()


def keep_from(sync: Sync, item: Key, agent: str) -> None:
    """Every other agent gets it, also those that only another device has."""
    pattern = pattern_of(sync.store, item)
    getting = sync.store.choices.table("keep").get(pattern, {}).get("agents", sync.home.agents.known)
    keep_to(sync, pattern, [], [each for each in getting if each != agent])


def without_here(config: Config, declined: list[tuple[str, Key]]) -> Changes:
    """Each agent goes without its unit on this device alone."""
    table = {agent: set(units) for agent, units in config.get(KEEP_FROM, {}).items()}
    for agent, item in declined:
        table.setdefault(agent, set()).add(f"{item.kind}/{item.name}")
    return {(KEEP_FROM, agent): sorted(units) for agent, units in table.items()}


def end_without(config: Config, unit: str) -> bool:
    """`unit` is a `kind/name`."""
    changes: Changes = {
        (KEEP_FROM, agent): [each for each in units if each != unit] or None
        for agent, units in config.get(KEEP_FROM, {}).items()
        if unit in units
    }
    if changes:
        config.save(changes)
    return bool(changes)


def end_to(store: Store, pattern: str) -> bool:
    if is_there := pattern in store.choices.table("keep"):
        store.delete(Key(GLOBAL, "keep", pattern))
        store.choices.load_tables()
    return is_there
