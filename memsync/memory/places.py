"""The shelves as places, so that the engine masks, merges, backs up and syncs their files."""

import contextlib
import os
from contextlib import AbstractContextManager

from memsync.agents.table import Row
from memsync.home import Home
from memsync.memory import layout, shelves
from memsync.memory.shelves import AGENT, LOCAL, Shelf
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Scope
from memsync.places.base import Place, Raw
from memsync.places.files import FolderPlace
from memsync.places.filters import Filters
from memsync.places.projects import Checkout, is_kept
from memsync.store.store import OURSELVES, Store
from memsync.system.stamp_log import StampLog
from memsync.system.writes import read_if_there


class ShelfPlace(FolderPlace):
    def __init__(self, home: Home, store: Store, shelf: Shelf, filters: Filters) -> None:
        row = Row(shelf.kind, shelf.tier, "", deep=False)
        super().__init__(home, store, row, shelf.folder, os.path.realpath(shelf.folder), OURSELVES)
        self.own, self.group, self.create = str(Scope(shelf.tier, shelf.owner)), self.id, True
        self.agents, self.readers = {OURSELVES: 0}, {OURSELVES}
        tier = LOCAL if shelf.project else GLOBAL
        self.active = not filters.project and filters.allow((), tier, "memory")

    def may_shrink(self, name: str, raw: Raw) -> bool:
        from memsync.memory import files

        note = files.shortened_note(self.file(name))
        left = read_if_there(note) or b""
        return left.isdigit() and raw.data.count(b"\n") + 1 >= int(left)

    def steps(self, base: Content, content: Content) -> list[Content]:
        """What was forgotten or replaced goes first, or a new entry would count as a rewording of it."""
        from memsync.memory import entries

        before, now = entries.versions(base.text), entries.versions(content.text)
        gone = [each for version, each in before.items() if version not in now]
        if not gone or now.keys() <= before.keys():
            return [content]
        return [Content(base.fields, entries.without(base.text, gone)), content]

    def writing(self) -> AbstractContextManager[None]:
        from memsync.memory import files

        return files.locked(self.home.paths)

    def clear_notes(self) -> None:
        """A note that a command shortened a file has served once the slot holds what the file does."""
        from memsync.memory import files

        for note in [name for name in os.listdir(self.path) if name.endswith(".md.lines")]:
            name = note[1:].removesuffix(".lines")
            with contextlib.suppress(OSError), files.locked(self.home.paths):
                if name in self.slots and self.slots[name].digest == self.read(name).digest:
                    os.remove(os.path.join(self.path, note))


def places(
    home: Home, store: Store, checkouts: list[Checkout], filters: Filters, stamps: StampLog
) -> list[Place]:
    paths = home.paths
    parents = shelves.parents(paths)
    owners = [os.path.join(parents[t], name) for t in (AGENT, LOCAL) for name in layout.names_in(parents[t])]
    stamps.add(os.path.join(layout.root(paths), GLOBAL), parents[AGENT], parents[LOCAL], *owners)
    found = set(shelves.on_disk(paths))
    for scope, kind in store.items.collections():
        if kind in layout.FOLDERS:
            tier, owner, place = Scope.parse(scope)
            if not place and (scope == GLOBAL or (owner and tier in (AGENT, LOCAL))):
                found.add(shelves.shelf(paths, kind, tier, owner))
    return [
        ShelfPlace(home, store, shelf, filters)
        for shelf in sorted(found)
        if shelf.tier != shelves.KEPT
        and not (shelf.project and stays_here(home, store, checkouts, shelf.project))
    ]


def stays_here(home: Home, store: Store, checkouts: list[Checkout], project: str) -> bool:
    names = {project, store.choices.project(project)}
    return any(each.kept and each.id in names for each in checkouts) or is_kept(home, *names)
