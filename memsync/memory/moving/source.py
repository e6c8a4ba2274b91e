"""A named space takes over what the default one has of its projects: records first, then entries' files."""

import os
from dataclasses import dataclass

from memsync.errors import MemsyncError, cause
from memsync.fast.index import ENTRY
from memsync.home import Home
from memsync.memory import entries, files, layout
from memsync.memory.layout import LOCAL, Collection
from memsync.memory.moving.claimed import Claimed
from memsync.memory.notes import pins
from memsync.model.keys import Key
from memsync.reports import Report
from memsync.store import purge_rules
from memsync.store.records import to_line
from memsync.store.store import Store, former_name, opened
from memsync.sync.options import Source
from memsync.system.writes import read_if_there, replace_file
from memsync.trust.purge import PurgeFilter, covers, rules_of

_MOVED = "moved"  # in the state: how the default space stood when all was last moved. Also a record's segment
_LEFT = "left in the default space"  # in the state: whether it has items of this space's projects


@dataclass(eq=False, repr=False)
class Moving(Source):
    def __post_init__(self) -> None:
        """Before the first scan, so that each file is known as the version that it is."""
        home = self.home
        self._mark: object = None
        self._known: dict[Key, set[str]] = {}
        self._old = Home(home.environment, home.paths.of(""), home.spaces.configs[""])
        if home.config.get("receive_only") or not os.path.exists(self._old.paths.database):
            return
        kept = layout.parents(self._old.paths)[layout.KEPT]
        with opened(self._old) as old:
            mark = [
                old.items.seq,
                home.spaces.projects,
                layout.names_in(kept),
                len(old.state.get("checkouts", ())),
            ]
            if mark != (last := self.store.state.get(_MOVED)):
                self._mark = mark
                if not last or last[1] != home.spaces.projects:
                    self._take_over_purges()
                claimed, own = Claimed(home, old), home.spaces.own
                items = claimed.items(own)
                self.store.state.set(_LEFT, bool(items))
                for key in items:
                    self._copy(old, key)
                pins.take_over(self.store, old, lambda project: claimed.space(project) == own)
        self.stamps.add(kept)
        if self.store.state.get(_LEFT):  # a device that has not heard of the claim may add to them
            self.stamps.add(self._old.paths.database)

    def _take_over_purges(self) -> None:
        """A purged secret stays in its file, where nothing but its rule may tell that it is one."""
        store, own = self.store, rules_of(self.store)
        if new := [rule for rule in purge_rules.lasting(self._old.paths) if rule not in own]:
            purge_rules.save(store.state, store.paths, own + new)
            store.purged.follow(own + new)

    def _copy(self, old: Store, key: Key) -> None:
        """What has never left is in its file, and is read from there."""
        store, unshared = self.store, old.unshared(key)
        missing = [each for each in old.holders_of(key) if each not in unshared and not store.has(each)]
        purged, is_new = PurgeFilter(store), not store.holders_of(key)
        for record in filter(None, (purged.sift(old.record(each)) for each in missing)):
            if record.blob and old.has_blob(record.blob):
                store.put_blob(old.blob(record.blob))
            store.receive(record, to_line(record), None, _MOVED)
            # Other devices' names are not for this space's remote.
            if record.origin.device == old.device.id and not store.marked(former_name(old.device.id)):
                store.mark(former_name(old.device.id), store.device.name)
        if missing:
            store.refresh(key)
        # An agent's file goes on from its base, so an edit that was not synced yet stays the edit that it is.
        for slot in old.slots.holding(key) if is_new and key.kind not in layout.FOLDERS else ():
            if slot.base and all(map(store.has, slot.base)):
                store.slots.set_identity(slot.place, old.slots.identity(slot.place))
                store.slots.save(slot)
                store.slots.remember(key, slot.values)

    def withdraw(self, report: Report) -> bool:
        mark, self._mark = self._mark, None
        if mark is None:
            return False
        if not self.options.write or self.options.filters.narrows:  # the moved records are in no file yet
            self.stamps.unfinished = True
            return False
        moved = False
        try:
            with opened(self._old) as old, files.locked(self._old.paths), files.locked(self.home.paths):
                claimed = Claimed(self.home, old)
                for collection in list(layout.on_disk(self._old.paths)):
                    moved |= self._move(collection, claimed, old)
            self.store.state.set(_MOVED, mark)
        except (MemsyncError, OSError) as error:
            report.note(f"Some entries are still in the default space: {cause(error)}")
            return True
        return moved

    def _move(self, collection: Collection, claimed: Claimed, old: Store) -> bool:
        """All of a project's own collection, and from a shared one the entries that were saved in it."""
        own, moved = self.home.spaces.own, False
        if claimed.space(collection.project) != own if collection.project else collection.kind != ENTRY:
            return False
        for path in collection.files():
            text, name = files.read(path), os.path.basename(path)
            found, sections = {}, entries.sections(text, name)
            for each in sections:
                project = collection.project or entries.parse(each.id, text[each.start : each.end]).project
                if claimed.space(project) == own:
                    found[each] = old.choices.project(project)
            files.check_no_span_is_cut(path, text, list(found))
            for each, project in found.items():
                target = layout.collection(self.home.paths, collection.kind, LOCAL, project)
                self._add(target, name, each.id, text[each.start : each.end].rstrip("\n") + "\n")
                if entries.is_pinned(text) and len(found) == len(sections):
                    self._pin(target, name)
            if collection.project:
                os.remove(path)
            elif found:
                files.remove(self._old.paths, collection, path, {each.id for each in found}, back_up=False)
            moved |= bool(found)
        if collection.project and not os.listdir(collection.folder):
            os.removedirs(collection.folder)
        return moved

    def _add(self, target: Collection, name: str, entry_id: str, section: str) -> None:
        """Unless the records have brought it, or have since changed or deleted it."""
        known = self._lines(target.key(name))
        if known.issuperset(section.splitlines()):
            return
        topic = files.split_name(name)[0]
        for path in files.parts(target, topic):
            text = files.read(path)
            for each in entries.sections(text, os.path.basename(path)):
                there = text[each.start : each.end].rstrip("\n") + "\n"
                if each.id == entry_id and there == section:
                    return
                if each.id == entry_id and known.issuperset(there.splitlines()):  # it was edited since
                    new = text[: each.start] + section + text[each.start + len(there) :]
                    replace_file(path, read_if_there(path), new.encode(), private=True)
                    return
        rules = rules_of(self.store)  # not `bans`: a purged value in the name would rule out every part
        files.append(target, topic, [section], lambda key: any(covers(rule, key) for rule in rules))

    def _pin(self, target: Collection, name: str) -> None:
        """Unless the records have brought the pin, or have since taken it away."""
        if entries.PINNED not in self._lines(target.key(name)):
            for path in files.parts(target, files.split_name(name)[0])[:1]:
                files.change(path, lambda text: entries.with_pin(text, True), private=True)

    def _lines(self, key: Key) -> set[str]:
        if key not in self._known:
            records = map(self.store.record, self.store.holders_of(key))
            texts = (text for each in records for text in each.texts())
            self._known[key] = {"", *(line for text in texts for line in text.splitlines())}
        return self._known[key]
