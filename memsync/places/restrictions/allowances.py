"""What a person has allowed an agent in spite of an item's restrictions. It holds on all devices."""

import shlex
from collections.abc import Iterable

from memsync.model.content import short_hash
from memsync.model.keys import GLOBAL, Key
from memsync.places.bind import shared_version
from memsync.store.choices import CHOICE, KEPT
from memsync.store.store import Store

_NO_AGENT = ""


def _key(item: Key, agent: str) -> Key:
    """Hashed, like the value, since the item itself may never leave this device."""
    item = shared_version(item)
    return Key(GLOBAL if item.travels else KEPT, CHOICE, f"looser/{short_hash(str(item.whole), agent)}")


def word_for(item: Key) -> str:
    return f"{item.kind}/{item.unit}" if item.scope == GLOBAL else str(item.whole)


def command(item: Key, agents: Iterable[str]) -> str:
    return f"memsync allow {shlex.quote(word_for(item))}" + "".join(f" --agent {a}" for a in sorted(agents))


def _given(store: Store, item: Key, agent: str) -> list[str]:
    given = store.fields(_key(item, agent)).get("value")
    return [each for each in given if isinstance(each, str)] if isinstance(given, list) else []


def unallowed(store: Store, item: Key, agent: str, excess: Iterable[str]) -> list[str]:
    given = _given(store, item, agent)
    return [each for each in excess if short_hash(each) not in given]


def allow(store: Store, item: Key, agent: str, excess: Iterable[str]) -> None:
    """Exactly this is allowed, so a restriction that comes later is not covered."""
    store.choose(_key(item, agent), sorted({*_given(store, item, agent), *map(short_hash, excess)}))


def is_given(store: Store, item: Key, agent: str) -> bool:
    return store.is_live(_key(item, agent))


def undo(store: Store, item: Key, agent: str) -> None:
    store.delete(_key(item, agent))


def disown(store: Store, skill: Key, power: str) -> None:
    """From now on, the agent in which this power was written says nothing about who may have it."""
    allow(store, skill, _NO_AGENT, [power])


def is_disowned(store: Store, skill: Key, power: str) -> bool:
    return not unallowed(store, skill, _NO_AGENT, [power])
