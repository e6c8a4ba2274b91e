"""Sending an item to an agent that cannot express its restrictions."""

from memsync.errors import MemsyncError, UsageError
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bind import scopes_of
from memsync.places.restrictions import allowances
from memsync.places.restrictions.allowances import word_for
from memsync.reports import Name
from memsync.store.naming import no_such_item
from memsync.store.store import Store
from memsync.sync.looser.judge import Excess, excess_of, units_in


def allow(store: Store, places: list[Place], name: Name, agents: list[str]) -> tuple[Key, Excess]:
    """Gives the item, and what each agent may now do with it."""
    named = _named(store, places, name, agents)
    item = _the_one([item for item, excess in named.items() if excess], name, "is not withheld from", agents)
    for agent, excess in named[item].items():
        allowances.allow(store, item, agent, excess)
    return item, named[item]


def undo(store: Store, places: list[Place], name: Name, agents: list[str]) -> Key:
    given = {
        item: its
        for item in _named(store, places, name, agents)
        if (its := [agent for agent in agents if allowances.is_given(store, item, agent)])
    }
    item = _the_one(list(given), name, "has no allowance for", agents)
    for agent in given[item]:
        allowances.undo(store, item, agent)
    return item


def _named(store: Store, places: list[Place], name: Name, agents: list[str]) -> dict[Key, Excess]:
    named: dict[Key, Excess] = {}
    for place in places:
        for scope in scopes_of(place):
            for item, keys in units_in(store, scope, place.kind).items():
                if name.fits(item):
                    its = named.setdefault(item, {})
                    for agent, excess in (*excess_of(store, place, keys).items(), *place.gives(item).items()):
                        if agent in agents:
                            its[agent] = list(dict.fromkeys([*its.get(agent, ()), *excess]))
    if not named:
        raise no_such_item(store, name)
    return {item: its for item, its in named.items() if word_for(item) == name.word} or named


def _the_one(items: list[Key], name: Name, otherwise: str, agents: list[str]) -> Key:
    if not items:
        raise MemsyncError(f"`{name}` {otherwise} {', '.join(agents)} on this device")
    if len(items) > 1:
        raise UsageError(f"several items are called `{name}`; name one of {', '.join(map(word_for, items))}")
    return items[0]
