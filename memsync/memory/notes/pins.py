"""A note's pin is a choice in the note's scope: it goes where the note may go, and changes no file."""

from collections.abc import Callable, Iterator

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


def take_over(store: Store, old: Store, is_claimed: Callable[[str], bool]) -> None:
    """The pins of a project that was kept local in the `old` space. Each comes once: it may be taken away."""
    for project, key in _pins(old):
        scope = Scope.parse(key.scope)
        new = key._replace(scope=str(scope._replace(tier=scope.tier.replace("kept", "project"))))
        if new != key and is_claimed(project) and not store.holders_of(new):
            store.choose(new, True)


def _pins(store: Store) -> Iterator[tuple[str, Key]]:
    for scope, kind in store.items.collections():
        for name in store.choices.named(_PIN, scope) if kind == CHOICE else ():
            yield _project(store, scope), Key(scope, CHOICE, f"{_PIN}/{name}")


def _project(store: Store, scope: str) -> str:
    project = Scope.parse(scope).project
    return project and store.choices.project(project)
