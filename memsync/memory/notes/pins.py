"""A note's pin is a choice in the note's scope: it goes where the note may go, and changes no file."""

from collections.abc import Iterator

from memsync.model.keys import Key, Scope
from memsync.store.choices import CHOICE
from memsync.store.store import Store

_PIN = "pin"


def pinned(store: Store) -> dict[str, list[str]]:
    """The names of the pinned notes, by project."""
    found: dict[str, list[str]] = {}
    for project, key in _pins(store):
        found.setdefault(project, []).append(key.name.partition("/")[2])
    return found


def pin(store: Store, note: Key, is_on: bool) -> None:
    name = f"{_PIN}/{note.name}"
    if is_on:
        store.choose(Key(note.scope, CHOICE, name), True)
        return
    for project, key in list(_pins(store)):
        if (project, key.name) == (_project(store, note.scope), name):
            store.delete(key)


def _pins(store: Store) -> Iterator[tuple[str, Key]]:
    for scope, kind in store.items.collections():
        for name in store.choices.named(_PIN, scope) if kind == CHOICE else ():
            yield _project(store, scope), Key(scope, CHOICE, f"{_PIN}/{name}")


def _project(store: Store, scope: str) -> str:
    project = Scope.parse(scope).project
    return project and store.choices.project(project)
