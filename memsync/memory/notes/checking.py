"""Whether a note may be changed from this device. It loads the agents, which `save` and `search` do not."""

import os
from collections.abc import Iterable

from memsync.errors import MemsyncError
from memsync.home import Home
from memsync.model.keys import Key, Scope
from memsync.places.base import Place
from memsync.places.bind import is_kept_here, is_read, scopes_of
from memsync.places.projects.kept import stays_here
from memsync.store.store import Store


def check(home: Home, store: Store, key: Key, places: Iterable[Place] = ()) -> None:
    """Refuse a change that cannot be made, or that would reach every file but the one here."""
    scope = Scope.parse(key.scope)
    if scope.tier == "agent" and scope.place:
        raise MemsyncError(f"{scope.owner} generates {key.name} on {scope.place}, and memsync only reads it")
    if not store.is_live(key):
        raise MemsyncError(f"the note `{key.name}` has just been removed")
    own = (each for each in places if each.kind == key.kind and key.scope in scopes_of(each))
    if (
        any(os.path.lexists(each.file(key.name)) and not is_read(each, key.name) for each in own)
        or is_kept_here(home, key)
        or not home.config.get("resources.memory", True)
        or (key.travels and scope.project and stays_here(home, store, scope.project))
    ):
        raise MemsyncError(f"{key.name} does not sync from this device, so change its file yourself")
