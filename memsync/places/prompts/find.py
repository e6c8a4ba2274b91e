"""Which agent's subagents and commands are translated into which folder."""

import os
from collections.abc import Iterator

from memsync.formats.prompts import Dialect
from memsync.home import Home
from memsync.model.keys import Scope
from memsync.places.base import Place
from memsync.places.bind import scopes_of
from memsync.places.prompts.place import Source, TranslatedPlace
from memsync.places.work_tree import WorkTree
from memsync.store.store import Store

Dialects = list[tuple[str, Dialect]]  # each with its agent


def translated_places(home: Home, store: Store, found: list[Place]) -> list[Place]:
    """One for each pair of agents, if the first has anything. A checkout has them once `init` has run."""
    dialects = [(name, each) for name, agent in home.agents.known.items() for each in agent.prompt_dialects]
    by_tree: dict[WorkTree | None, list[Place]] = {}
    for place in found:
        if not place.tree or place.tree.config:
            by_tree.setdefault(place.tree, []).append(place)
    translated: list[Place] = []
    for tree, places in by_tree.items():
        listed = (
            tree.config.get("providers", home.agents.known) if tree and tree.config else home.agents.known
        )
        mirrored = [(agent, each) for agent, each in dialects if agent in listed]
        sources = list((_in_checkout if tree else _global)(store, mirrored, places))
        for agent, target in mirrored:
            if target.written and sources and (host := _host(agent, target, places)):
                projects, are_new = (
                    _projects(store, agent, found) if target.plugins and not tree else ([], False)
                )
                guests = [
                    TranslatedPlace(host, agent, target, source, projects)
                    for source in sources
                    if source.dialect.kind == target.kind
                    and (source.agent != agent or not source.dialect.loads)
                ]
                for guest in guests:
                    guest.neighbours += guests
                    guest.dirty |= are_new
                translated += guests
    return translated


def _projects(store: Store, agent: str, found: list[Place]) -> tuple[list[str], bool]:
    """The checkouts with files of an agent's, and whether they are others than last time."""
    roots = sorted({place.tree.root for place in found if place.tree and agent in place.rows})
    if are_new := roots != store.state.get(f"projects of {agent}", []):
        store.state.set(f"projects of {agent}", roots)
    return roots, are_new


def _global(store: Store, dialects: Dialects, places: list[Place]) -> Iterator[Source]:
    """Also of the agents that only other devices have."""
    folders = (place for place in places if place.row.tier == "agent" and os.path.isdir(place.path))
    in_use = store.items.collections() | {(place.own, place.kind) for place in folders}
    for agent, dialect in dialects:
        if not dialect.folders and ((scope := str(Scope("agent", agent))), dialect.kind) in in_use:
            yield Source(agent, dialect, scope)


def _in_checkout(store: Store, dialects: Dialects, places: list[Place]) -> Iterator[Source]:
    """A folder holds two collections: what git carries, and what it ignores."""
    for agent, dialect in dialects:
        for place in places if not dialect.folders else ():
            if (place.provider, place.kind) == (agent, dialect.kind):
                for scope in (each for each in scopes_of(place) if Scope.parse(each).place):
                    if (scope, place.kind) in store.items.collections() or os.path.isdir(place.path):
                        yield Source(agent, dialect, scope, place)


def _host(agent: str, dialect: Dialect, places: list[Place]) -> Place | None:
    for place in (place for place in places if agent in place.rows):
        row = place.rows[agent]
        if row.path in dialect.folders:
            return place
        if not dialect.folders and row.kind == dialect.kind and row.create:
            # A folder that is linked to another agent's would have to be in both dialects.
            return place if len(place.agents) == 1 else None
    return None
