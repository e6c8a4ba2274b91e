"""The servers in a file that is restored whole. They are items, so the copy's must not count as new edits."""

import contextlib
import os
from collections.abc import Iterator

from memsync.errors import UnreadableError
from memsync.formats import documents
from memsync.formats.spans import lookup
from memsync.places.base import Place
from memsync.places.bind import bind
from memsync.places.entries import EntriesPlace
from memsync.store.store import Store


def with_servers_of(
    store: Store, places: list[Place], path: str, now: bytes | None, copy: bytes
) -> tuple[bytes, list[str]]:
    """The copy with the file's servers. If those are unreadable it has none, and their places are listed."""
    here = {place.id: place for place in places if isinstance(place, EntriesPlace)}
    syntax = next((each.row.syntax for each in here.values()), "toml" if path.endswith(".toml") else "jsonc")
    # An agent that is switched off has no place now, but its slots wait for it.
    tables = sorted({*here, *store.slots.places_in("server", os.path.realpath(path))})
    if not tables or (then := _parsed(copy, syntax)) is None:
        return copy, []
    live = None if now is None else _parsed(now, syntax)
    for table in tables:
        pointer = tuple(table.split("\n")[1:])
        servers = lookup(then if live is None else live, pointer, None)
        if live is None and isinstance(servers, dict):  # one that is excluded has no item to come back from
            place = here.get(table)
            servers = {name: each for name, each in servers.items() if place and not bind(place, name).key}
        copy = documents.edit(copy, syntax, {pointer: servers})
    return copy, tables if live is None else []


def _parsed(data: bytes, syntax: str) -> dict[str, object] | None:
    try:
        return documents.parse(data, syntax)
    except UnreadableError:
        return None


@contextlib.contextmanager
def starting_over(store: Store, places: list[str]) -> Iterator[None]:
    """Have these places refilled. That is stored first, or after a crash they would seem to be emptied."""
    identities = {place: store.slots.identity(place) for place in places}
    _set(store, dict.fromkeys(places, ""))
    try:
        yield
    except Exception:
        _set(store, identities)
        raise


def _set(store: Store, identities: dict[str, str]) -> None:
    for place, identity in identities.items():
        store.slots.set_identity(place, identity)
        store.commit()
