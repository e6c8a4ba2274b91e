"""The units that `undo` has taken out of a place. There they are neither read nor written."""

from collections.abc import Iterator

from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.store.choices import CHOICE, KEPT
from memsync.store.store import Store

_UNDONE = "undone"


def _choice(key: Key) -> Key:
    """It never leaves this device."""
    return Key(KEPT, CHOICE, f"{_UNDONE}/{key.whole}")


def places_without(store: Store, key: Key) -> dict[str, list[str]]:
    """By each place's id, its agents."""
    if not store.collection(KEPT, CHOICE):
        return {}
    return dict(store.fields(_choice(key)).get("value", {}))


def agents_without(store: Store, key: Key) -> set[str]:
    """They get no new copy in another of their places either."""
    return {agent for agents in places_without(store, key).values() for agent in agents}


def is_left_out(place: Place, *keys: Key | None) -> bool:
    if not place.store.collection(KEPT, CHOICE):
        return False
    return any(place.id in places_without(place.store, key) for key in keys if key)


def leave_out(place: Place, key: Key) -> None:
    place.store.choose(_choice(key), places_without(place.store, key) | {place.id: sorted(place.agents)})


def take_in(store: Store, key: Key) -> None:
    store.delete(_choice(key))


def units_left_out(store: Store) -> Iterator[Key]:
    return map(Key.parse, store.choices.named(_UNDONE, KEPT))
