"""Taking back one run. Items go back by a new edit, and new copies are left out of their places."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from memsync.commands.undoing.copies import Copy, blocks_in, copies_in, must_stay
from memsync.commands.undoing.joins import joins_of, take_apart
from memsync.commands.undoing.versions import Merged, obstacle, taken_back
from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.fast.briefing import is_index
from memsync.formats.inlined import without_blocks
from memsync.kinds import TABLES
from memsync.model.content import Content
from memsync.model.graph import Base
from memsync.model.keys import Key
from memsync.places.base import Place, Raw
from memsync.places.entries import EntriesPlace
from memsync.places.left_out import leave_out
from memsync.places.skills import SKILL_FILE
from memsync.reports import ADDED, CHANGED, DELETED, IN, MIRROR, Change
from memsync.store import backups
from memsync.store.choices import CHOICE
from memsync.store.runs import Run, has_won, is_write
from memsync.store.slots import Slot
from memsync.store.store import OURSELVES
from memsync.store.texts import difference, text_of
from memsync.sync.pipeline import Sync
from memsync.sync.render import Action
from memsync.system.writes import read_if_there
from memsync.trust.purge import PurgeFilter
from memsync.wording import first_few

EVERYWHERE, HERE, STAYS = "everywhere", "here", "stays"
_CHOICES = ("apart", "looser", "twice")  # those that are answers about files; trust and claims stay
_OVERLAP = "a later edit changed the same place, and is kept"
_GONE = "its earlier version is no longer here"


class Effect(NamedTuple):
    """One thing that an undo does, or leaves."""

    where: str
    action: str
    key: Key
    path: str = ""  # as it is shown
    remark: str = ""
    lines: str = ""  # the difference, masked


def undo(sync: Sync, run: Run) -> list[Effect]:
    """Make the records, and prepare the writes, which follow when the sync goes on."""
    undoing = _Undoing(sync, run)
    undoing.take_back()
    return undoing.effects


class _Undoing:
    def __init__(self, sync: Sync, run: Run) -> None:
        self._sync, self._store, self._run = sync, sync.store, run
        self._show = sync.home.paths.show
        self._places = [place for place in sync.found.places if place.is_usable]
        self._copies = copies_in(self._places)
        self._slots = {
            (slot.key, copy.place.file(slot.name)): (copy, slot)
            for copy in self._copies
            for slot in copy.slots
        }
        self._mains = {place.path: place for place in self._places if place.is_main_or_nested}
        self._is_setup = run.command == "setup"  # the entries that it read were there before
        changes = [each for each in run.changes if not self._is_setup or each.direction in (IN, MIRROR)]
        # Undoing what was saved here leaves the entries that the same sync has brought.
        saved = {each.key for each in changes if each.key.kind == "entry" and each.direction != IN}
        changes = [each for each in changes if each.key not in saved or each.direction != IN]
        self._writes = _net(filter(is_write, changes))
        self._edits: dict[Key, list[Change]] = {}
        for change in run.changes:
            if not is_write(change):
                self._edits.setdefault(change.key, []).append(change)
        self._by_command = self._made_by_command()
        self._done: set[Key] = set()
        self._own: list[Copy] = []  # those that get their own text back
        self.effects: list[Effect] = []

    def take_back(self) -> None:
        self._take_joins_apart()
        writes = self._give_own_texts_back([each for each in self._writes if each.key not in self._done])
        blocks = [each for each in writes if each.path in self._mains and each.key.kind != "instructions"]
        blocks = [each for each in blocks if each.action == ADDED]
        writes = [each for each in writes if each not in blocks]
        new = self._new_copies(writes)
        by_key: dict[Key, list[Change]] = {}
        for write in writes:
            if self._copy_of(write) not in new:
                by_key.setdefault(write.key, []).append(write)
        with_new_notes = {copy.unit.scope for copy in new if copy.unit.kind == "note"}
        for key, its_writes in by_key.items():
            if key.scope in with_new_notes and is_index(key.name, self._store.content(key).text):
                self.effects.append(Effect(STAYS, CHANGED, key, remark="it lists notes whose originals stay"))
            else:
                self._take_item_back(key, its_writes)
        for key, ids in self._by_command.items():
            if key.kind == CHOICE and key.name.partition("/")[0] in _CHOICES and key not in self._done:
                self._revert(key, self._parents(ids), tuple(ids))
        self._remove(list(new), blocks)
        for copy in self._own:  # only now, since they vouch for the values in the copies that go
            leave_out(copy.place, copy.unit)
            for slot in copy.slots:
                self._store.slots.drop(copy.place.id, slot.name)

    def _made_by_command(self) -> dict[Key, list[str]]:
        """The run's records that come from no file."""
        store, found = self._store, dict[Key, list[str]]()
        for record in map(store.record, filter(store.has, self._run.made)):
            if record.origin.provider == OURSELVES:
                found.setdefault(Key.parse(record.key), []).append(record.id)
        return found

    def _parents(self, ids: Iterable[str]) -> Base:
        ids = set(ids)
        return tuple({parent for each in ids for parent in self._store.record(each).parents} - ids)

    def _copy_of(self, change: Change) -> Copy | None:
        found = self._slots.get((change.key, change.path))
        return found[0] if found else None

    def _take_joins_apart(self) -> None:
        moved = {each.versions[0][0] for each in self._writes if each.versions and each.versions[0]}
        for shared in {each.key for each in self._writes}:
            for join in joins_of(self._store, shared):
                if not (moved | self._by_command.keys()).isdisjoint(join.owns):
                    now = self._store.content(shared)
                    for key, merged in take_apart(self._store, self._places, join):
                        self._tell(key, CHANGED, now, merged, "gets its own text back, and stays apart")
                    self._done |= {shared, *join.owns}

    def _give_own_texts_back(self, writes: list[Change]) -> list[Change]:
        """To the copies that were someone's own until the run met them. Returns the other writes."""
        overwritten = [each for each in writes if each.action == CHANGED and self._was_unsynced(each)]
        edits = [each for changes in self._edits.values() for each in changes]
        winners = [each for each in edits if has_won(each) and each.key not in self._done]
        copies = dict.fromkeys(filter(None, map(self._copy_of, overwritten + winners)))
        copies = {copy: None for copy in copies if not copy.place.is_generated}
        saved = backups.saved_in(self._store.paths.backups, backups.name_at(self._run.at))
        first_saved = {(each.place, each.name): each for each in reversed(saved)}
        for copy in copies:
            place, shown = copy.place, copy.shown
            its = [each for each in writes if self._copy_of(each) == copy]
            try:
                slots = [self._slots[each.key, each.path][1] for each in its]
                actions = [
                    self._giving_back(place, slot, each, first_saved.get((place.id, slot.name)))
                    for each, slot in zip(its, slots, strict=True)
                ]
            except (UnreadableError, UnwritableError, OSError) as error:
                self.effects.append(Effect(STAYS, CHANGED, copy.unit, shown, cause(error)))
                continue
            self._sync.found.actions += actions
            self.effects.append(Effect(HERE, CHANGED, copy.unit, shown, "has its own text again"))
            for edit in (each for each in edits if self._copy_of(each) == copy and each.versions):
                before, after = edit.versions or (None, None)
                if after and all(map(self._store.has, after[1])):
                    self._revert(edit.key, before[1] if before else self._parents(after[1]), after[1])
            self._own.append(copy)
        return [each for each in writes if self._copy_of(each) not in copies]

    def _was_unsynced(self, write: Change) -> bool:
        before = write.versions and write.versions[0]
        return bool(before and (not before[1] or self._is_setup))

    def _giving_back(self, place: Place, slot: Slot, write: Change, saved: backups.Saved | None) -> Action:
        store, name, key = self._store, slot.name, slot.key
        after = write.versions and write.versions[1]
        if not after or not all(map(store.has, after[1])):
            raise UnreadableError(_GONE)
        old, then, now = place.read(name), store.content(*after), store.content(key, slot.base)
        change = Change(MIRROR, CHANGED, key, store.device.name, OURSELVES, write.path, write.agents)
        if write.action == ADDED:
            if then.digest != now.digest:
                raise UnwritableError(f"{name} has been edited since")
            return Action(place, name, key, old, None, None, change._replace(action=DELETED))
        data = saved and read_if_there(backups.copy_path(store.paths.backups, saved))
        if saved is None or data is None:
            raise UnreadableError("its backup is gone")
        data = saved.entry.encode() or (without_blocks(data) if place.is_main_or_nested else data)
        if (whole := PurgeFilter(store).unmasked(data, old.data)) is None:
            raise UnreadableError("a secret was purged from its backup")
        new = Raw(whole, saved.executable if old.executable is not None else None)
        own, values = place.decode(name, new, slot.values, now)
        if then.digest != now.digest:
            merged = taken_back(own, then, now)
            new = place.rendered(name, merged.content, slot.values | values, new, own).raw
            if merged.overlaps:
                self.effects.append(Effect(STAYS, CHANGED, key, place.show(name), _OVERLAP))
        elif isinstance(place, EntriesPlace):
            place.set(name, orjson.loads(new.data))
        return Action(place, name, key, old, new, None, change, private=bool(values))

    def _new_copies(self, writes: list[Change]) -> dict[Copy, None]:
        """The units that the run put into a place, unless a command had made them from nothing."""
        new: dict[Copy, None] = {}
        for write in writes:
            if write.action == ADDED and (copy := self._copy_of(write)) and not self._is_commands(write.key):
                # One more file of a skill is a change to it. A folder with no main file is taken as new.
                main = f"{copy.unit.name}/{SKILL_FILE}"
                is_part = write.key.name != main and any(slot.key.name == main for slot in copy.slots)
                if not is_part or self._is_setup:
                    new[copy] = None
        return new

    def _is_commands(self, key: Key) -> bool:
        ids = self._by_command.get(key)
        is_new = bool(ids) and not self._store.history(key).before(ids or ())
        return is_new and key not in self._edits

    def _take_item_back(self, key: Key, writes: list[Change]) -> None:
        store = self._store
        pairs = [(each, *each.versions) for each in writes if each.versions]
        befores = [(write, before[1]) for write, before, _ in pairs if before and before[1]]
        afters = [after[1] for _, _, after in pairs if after]
        if key in self._done or key not in store.items:
            return
        if not all(store.has(each) for base in (*afters, *(base for _, base in befores)) for each in base):
            self.effects.append(Effect(STAYS, CHANGED, key, remark=_GONE))
        elif not afters:
            self._bring_back(key, writes)
        elif self._is_setup or (key.kind == "entry" and not befores and writes[0].direction == IN):
            # Taking it back would take it from the devices whose it is.
            if not self._copy_of(writes[0]):
                self.effects.append(Effect(STAYS, writes[0].action, key, remark="it came from elsewhere"))
        elif befores:
            # An edit that was made here stays, if the run wrote something else into its file.
            edited = {each.path for each in self._edits.get(key, ())}
            _, before = max(befores, key=lambda each: (each[0].path in edited, self._time(each[1])))
            if before == afters[-1]:
                self._leave_to_restore(writes[0], "only its secrets or its spelling changed")
            else:
                self._revert(key, before, afters[-1], kept=edited & {write.path for write, _ in befores})
        elif (key != key.whole and self._copy_of(writes[0])) or key.kind == "entry" or self._is_commands(key):
            self._revert(key, (), afters[-1])

    def _time(self, base: Base) -> int:
        return max(self._store.record(each).at for each in base)

    def _bring_back(self, key: Key, writes: list[Change]) -> None:
        store, removed = self._store, [each for each in writes if each.action == DELETED]
        if removed and not store.is_live(key):
            self._put(key, Merged(store.content(key), False))
        elif removed and not any(record.deleted for record in store.history(key).in_order()):
            is_undone = any(each.kind in (*TABLES, CHOICE) for each in self._by_command)
            if not is_undone and not self._copy_of(removed[0]):
                self._leave_to_restore(removed[0], "it is no longer wanted in that place")

    def _leave_to_restore(self, write: Change, why: str) -> None:
        remark = f"{why}; see `memsync restore --list`"
        self.effects.append(Effect(STAYS, write.action, write.key, self._show(write.path), remark))

    def _revert(self, key: Key, before: Base, after: Base, kept: Iterable[str] = ()) -> None:
        store = self._store
        if key in self._done:
            return
        self._done.add(key)
        earlier, then, now = store.history(key).view(before), store.content(key, after), store.content(key)
        was_there = bool(before) and not earlier.deleted
        if not store.is_live(key):
            if was_there:
                self.effects.append(Effect(STAYS, DELETED, key, remark="it has been deleted since"))
        elif was_there:
            self._put(key, taken_back(earlier.content, then, now), kept)
        elif then.digest != now.digest:
            self.effects.append(Effect(STAYS, ADDED, key, remark="it has been edited since"))
        else:
            store.delete(key)
            self._tell(
                key, DELETED, now, Merged(Content({}), False), self._whose(key, "deletes the original too,")
            )

    def _put(self, key: Key, merged: Merged, kept: Iterable[str] = ()) -> None:
        store = self._store
        is_live, now = store.is_live(key), store.content(key)
        if why := obstacle(store, key, merged.content):
            self.effects.append(Effect(STAYS, CHANGED, key, remark=why))
        elif not is_live or merged.content.digest != now.digest:
            store.put(key, merged.content)
            action, shown = (CHANGED, now) if is_live else (ADDED, merged.content)
            self._tell(key, action, shown, merged, self._whose(key, "also undoes the change made", kept))
        elif merged.overlaps:
            self.effects.append(Effect(STAYS, CHANGED, key, remark=_OVERLAP))

    def _whose(self, key: Key, what: str, kept: Iterable[str] = ()) -> str:
        """Whose work goes with it, which a person must be told."""
        devices = [each.device for each in self._writes if each.key == key and each.direction == IN]
        files = [self._show(each.path) for each in self._edits.get(key, ()) if each.path not in kept]
        places = [f"on {first_few(devices)}"] * bool(devices) + [f"in {first_few(files)}"] * bool(files)
        return f"{what} {' and '.join(places)}" if places else ""

    def _tell(self, key: Key, action: str, now: Content, merged: Merged, remark: str) -> None:
        old, new = (text_of(self._store, key, each) for each in (now, merged.content))
        lines = difference(old, new, context=0).splitlines(keepends=True)[2:]
        changed = "".join(line for line in lines if not line.startswith("@@"))
        where = EVERYWHERE if key.travels else HERE
        self.effects.append(Effect(where, action, key, "", remark, changed))
        if merged.overlaps:
            self.effects.append(Effect(STAYS, CHANGED, key, remark=_OVERLAP))

    def _remove(self, new: list[Copy], added_blocks: list[Change]) -> None:
        changed = {each.path for each in self._writes if each.key in self._done}
        blocks = {(each.unit, each.place.path): each for each in blocks_in(self._store, self._places)}
        copies = [copy for copy in new if any(self._store.is_live(slot.key) for slot in copy.slots)]
        for block in added_blocks:
            if block.key in self._done or (block.key.kind == "import" and block.path in changed):
                continue  # it goes by itself
            if copy := blocks.get((block.key, block.path)):
                copies.append(copy)
            else:  # it only points to a file
                self._leave_out(self._mains[block.path], block.key, self._show(block.path))
        staying = must_stay(self._store, [*self._copies, *blocks.values()], copies, self._done)
        for copy in copies:
            if copy in staying:
                self.effects.append(Effect(STAYS, ADDED, copy.unit, copy.shown, staying[copy]))
            else:
                self._leave_out(copy.place, copy.unit, copy.shown)
                copy.remove()

    def _leave_out(self, place: Place, unit: Key, shown: str) -> None:
        leave_out(place, unit)
        self.effects.append(Effect(HERE, DELETED, unit, shown))


def _net(writes: Iterable[Change]) -> list[Change]:
    """One change for each slot, though several passes wrote it."""
    found: dict[tuple[Key, str], Change] = {}
    for write in writes:
        first = found.setdefault((write.key, write.path), write)
        if first.versions and write.versions and first is not write:
            before, after = first.versions[0], write.versions[1]
            action = CHANGED if before and after else ADDED if after else DELETED
            found[write.key, write.path] = first._replace(action=action, versions=(before, after))
    return list(found.values())
