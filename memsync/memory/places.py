"""The shelves as places, so that the engine masks, merges, backs up and syncs their files."""

import contextlib
import os
from contextlib import AbstractContextManager

from memsync.local.writes import read_if_there
from memsync.memory import layout, shelves
from memsync.memory.shelves import AGENT, LOCAL, Shelf
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Scope
from memsync.providers.table import Row
from memsync.sync.places.base import Place, Raw
from memsync.sync.places.files import FolderPlace
from memsync.sync.projects import is_kept
from memsync.sync.run import OURSELVES, Run


class ShelfPlace(FolderPlace):
    joins = True

    def __init__(self, run: Run, shelf: Shelf) -> None:
        row = Row(shelf.kind, shelf.tier, "", deep=False)
        super().__init__(run, row, shelf.folder, os.path.realpath(shelf.folder), OURSELVES)
        self.own, self.group, self.create = str(Scope(shelf.tier, shelf.owner)), self.id, True
        self.agents, self.readers = {OURSELVES: 0}, {OURSELVES}
        filters = run.options.filters
        self.active = (
            not (filters.providers or filters.project)
            and "memory" in (filters.resources or ["memory"])
            and (not filters.tiers or (LOCAL if shelf.project else GLOBAL) in filters.tiers)
        )

    def may_shrink(self, name: str, raw: Raw) -> bool:
        from memsync.memory import files

        note = files.shortened_note(self.file(name))
        left = read_if_there(note) or b""
        return left.isdigit() and raw.data.count(b"\n") + 1 >= int(left)

    def steps(self, base: Content, content: Content) -> list[Content]:
        """What was forgotten goes first, or a new entry would count as a rewording of it."""
        from memsync.memory import entries

        now = {each.id for each in entries.sections(content.text, "")}
        before = entries.sections(base.text, "")
        gone = [each for each in before if each.id not in now and each.id in base.text[each.start : each.end]]
        if not gone or not now - {each.id for each in before}:
            return [content]
        return [Content(base.fields, entries.without(base.text, gone)), content]

    def writing(self) -> AbstractContextManager[None]:
        from memsync.memory import files

        return files.locked(self.run.paths)

    def clear_notes(self) -> None:
        """A note that a command shortened a file has served once the slot holds what the file does."""
        from memsync.memory import files

        for note in [name for name in os.listdir(self.path) if name.endswith(".md.lines")]:
            name = note[1:].removesuffix(".lines")
            with contextlib.suppress(OSError), files.locked(self.run.paths):
                if name in self.slots and self.slots[name].digest == self.read(name).digest:
                    os.remove(os.path.join(self.path, note))


def places(run: Run) -> list[Place]:
    paths = run.paths
    parents = shelves.parents(paths)
    owners = [os.path.join(parents[t], name) for t in (AGENT, LOCAL) for name in layout.names_in(parents[t])]
    run.watch.add(os.path.join(layout.root(paths), GLOBAL), parents[AGENT], parents[LOCAL], *owners)
    found = set(shelves.on_disk(paths))
    for scope, kind in run.store.items.shelves():
        if kind in layout.FOLDERS:
            tier, owner, place = Scope.parse(scope)
            if not place and (scope == GLOBAL or (owner and tier in (AGENT, LOCAL))):
                found.add(shelves.shelf(paths, kind, tier, owner))
    kept = {checkout.id for checkout in run.checkouts if checkout.kept}

    def travels(shelf: Shelf) -> bool:
        names = {shelf.project, run.choices.project(shelf.project)} if shelf.project else set()
        return shelf.tier != shelves.KEPT and kept.isdisjoint(names) and not is_kept(run.config, *names)

    return [ShelfPlace(run, shelf) for shelf in sorted(found) if travels(shelf)]
