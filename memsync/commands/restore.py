"""Bringing back an earlier version, from a backup or from history. Either is an ordinary new edit."""

import os
import stat
from collections.abc import Callable

from memsync.commands.restore_servers import Settings, starting_over
from memsync.commands.undoing.joins import Join, joins_of, take_apart
from memsync.commands.undoing.versions import obstacle
from memsync.errors import MemsyncError, UsageError
from memsync.home import Home
from memsync.kinds import Layout, Meeting, kind_of
from memsync.memory.notes import pointers
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.places.base import Place, Raw
from memsync.places.bind import bind, in_use, scopes_of
from memsync.places.entries import EntriesPlace
from memsync.places.left_out import places_without, take_in, units_left_out
from memsync.places.versions import applied
from memsync.reports import ADDED, CHANGED, HERE, OUT, Change, Name, Report
from memsync.store import backups
from memsync.store.backups import Backup, Saved
from memsync.store.naming import keys_named, no_such_item
from memsync.store.slots import Values
from memsync.store.store import OURSELVES, Store
from memsync.sync.instructions import add_lines, target
from memsync.system.writes import naming, read_if_there
from memsync.trust.purge import PurgeFilter


def copies_of(root: str, item: Name) -> list[Saved]:
    """Oldest first. With no item, all of them."""
    saved = backups.listed(root)
    return [each for each in saved if not item or item.fits(Key.parse(each.key), [each.path or each.copy])]


def restore(
    home: Home, store: Store, places: list[Place], backup: Backup, item: Name, at: str, version: str
) -> Report:
    restoring = _Restoring(home, store, places, backup)
    if version:
        restoring.version(version)
    elif not (item and ((not at and restoring.take_in(item)) or restoring.repair(item, at))):
        if at or not item:
            restoring.backup(item, at)
        else:
            restoring.last_change(item)
    if not restoring.differs:
        raise MemsyncError("nothing is restored: that holds no earlier version of what is here now")
    for write in restoring.writes:  # only now, so that a refusal leaves every file alone
        write()
    return restoring.report


def _at(saved: list[Saved], at: str) -> list[Saved]:
    start = "" if at == "latest" else at.replace(":", "-").replace(" ", "T")
    return [each for each in saved if each.backup.startswith(start)]


_IN_CONFIGS = ("server", "setting")


class _Restoring:
    def __init__(self, home: Home, store: Store, places: list[Place], backup: Backup) -> None:
        self._home = home
        self._store = store
        self._places = places
        self._backup = backup
        self.report = Report()
        self.writes: list[Callable[[], None]] = []
        self.differs = False
        self._parted: set[Key] = set()  # joined instructions that have been taken apart

    def version(self, version: str) -> None:
        """A version of one file of a skill stands for all the files that changed with it."""
        store = self._store
        records = store.starting_with(version)
        if len(records) != 1:
            raise MemsyncError(f"{len(records) or 'no'} versions start with `{version}`; see `memsync log`")
        (chosen,) = records
        unit = Key.parse(chosen.key).whole
        for key in [key for key in store.items if key.whole == unit]:
            history = store.history(key)
            for record in list(history.records.values()):
                is_chosen = (record.at, record.origin) == (chosen.at, chosen.origin)
                if is_chosen and (base := history.versions((record.id,))):
                    self._put(key, store.content(key, base), {})

    def take_in(self, item: Name) -> bool:
        """What `undo` has left out syncs again. That was its last change."""
        store = self._store
        for unit in list(units_left_out(store)):
            places = [each for each in self._places if each.id in places_without(store, unit)]
            own = [each for each in places if each.kind == unit.kind and not each.row.pointer]
            if item.fits(unit, [place.file(unit.name) for place in own]):
                take_in(store, unit)
                self._changed(HERE, ADDED, unit, "")
                for place in own if kind_of(unit.kind).meeting is Meeting.JOIN else ():
                    raw = unit.name in place.entries and place.try_read(unit.name)
                    if raw and (reading := place.try_decode(unit.name, raw, {}, store.content(unit))):
                        add_lines(store, unit, reading.content, place.provider)
        return self.differs

    def repair(self, item: Name, at: str) -> bool:
        """A file of servers that is broken or gone comes back whole. Undoing a server would not mend it."""
        saved = copies_of(self._store.paths.backups, item)
        keyed = ((each, Key.parse(each.key)) for each in saved if each.path)
        saved = [each for each, key in keyed if backups.is_mere_file(key) or key.kind in _IN_CONFIGS]
        configs = (
            each for each in self._places if each.row.pointer and (each.slots or each.kind == "server")
        )
        paths = {each.path for each in saved} or {each.path for each in configs}
        paths = {p for p in paths if item.word == os.path.basename(p) or item.path == os.path.realpath(p)}
        if all(not self._settings(path).rows or self._parses(path, path) for path in paths):
            return False
        if len(paths) > 1:
            raise UsageError(f"`{item}` could be {' or '.join(sorted(paths)[:5])}; give one of these")
        (path,) = paths
        last = next((each for each in reversed(_at(saved, at)) if self._parses(path, each.copy)), None)
        if not last:
            raise MemsyncError(f"{path} is broken or gone, and there is no such backup of it that is sound")
        self._put_file(Saved(last.backup, path, last.copy, backups.file_key(path)))
        return True

    def backup(self, item: Name, at: str) -> None:
        root = self._store.paths.backups
        saved = _at(copies_of(root, item), at)
        if at in ("", "latest") and not item:  # a workspace's checkpoints would always be the latest
            own = set(backups.backup_ids(root))
            saved = [each for each in saved if each.backup in own and each.path]
        if not saved:
            raise MemsyncError("there is no such backup; see `memsync restore --list`")
        for each in {each.key: each for each in reversed(saved) if each.backup == saved[-1].backup}.values():
            self._put_saved(each)

    def last_change(self, item: Name) -> None:
        store = self._store
        saved = copies_of(store.paths.backups, item)
        newest = {
            in_use(store, Key.parse(s.key)): s for s in saved if s.place or self._parses(s.path, s.copy)
        }
        files = set(filter(backups.is_mere_file, newest))
        # A file that was deleted here has neither slot nor backup.
        keys = keys_named(store, item) | (newest.keys() - files) or self._keys_at(item)
        keys = {in_use(store, key) for key in keys}
        if files:  # reading a setting for the first time did not change its file
            unsaved = keys - newest.keys()
            keys -= {key for key in unsaved if key.kind == "setting" and len(store.history(key).records) == 1}
        times = {key: store.changed_at(key) for key in keys if key in store.items}
        # A file of items may also have been changed whole, as by `hooks install`. The later change counts.
        backed_up = [newest[key].backup for key in keys & newest.keys()]
        last = max([*map(backups.name_at, times.values()), *backed_up], default="")
        files = {key for key in files if newest[key].backup > last and (newest[key].path or not keys)}
        keys = {key for key in files if newest[key].path} or files or keys
        units = sorted({str(key.whole) for key in keys})
        if not units:
            raise no_such_item(store, item)
        if len(units) > 1:
            has_copy = any(map(backups.is_mere_file, newest))
            whole = ", or add --at BACKUP for the whole file" * has_copy
            raise UsageError(f"`{item}` could be {' or '.join(units[:5])}; give one of these{whole}")
        changed_last = [key for key in sorted(keys) if key not in times or times[key] == max(times.values())]
        if not [key for key in changed_last if self._undo(key, newest.get(key))] or not self.differs:
            raise MemsyncError(f"`{item}` has no earlier version")

    def _undo(self, key: Key, saved: Saved | None) -> bool:
        history = self._store.history(key)
        heads = [history.records[each] for each in history.heads]
        head = max(heads, key=lambda record: record.at, default=None)
        if joins := [each for each in joins_of(self._store, key) if head and each.at >= head.at]:
            self._take_apart(joins[-1])
        elif saved and (not head or not head.parents or tuple(saved.replaced_by) == history.heads):
            self._put_saved(saved)
        elif head and (before := history.versions(head.parents)):
            self._put(key, history.view(before).content, {})
        else:
            return False
        return True

    def _is_from_before(self, join: Join, saved: Saved, content: Content) -> bool:
        """On another device, the backup is made only when the join arrives."""
        store = self._store
        times = [store.record(each).at for each in saved.replaced_by if store.has(each)]
        is_earlier = max(times) <= join.at if times else saved.backup <= backups.name_at(join.at)
        is_own = any(store.history(own).match(content.digest) for own in join.owns)
        return is_earlier or (is_own and not store.history(join.shared).match(content.digest))

    def _take_apart(self, join: Join) -> None:
        """One agent's text must not take the place of all that were joined."""
        self._parted.add(join.shared)
        for key, _ in take_apart(self._store, self._places, join):
            self._changed(OUT, CHANGED, key, "")

    def _keys_at(self, item: Name) -> set[Key]:
        return {
            key
            for place in self._places
            for scope in scopes_of(place)
            for name in self._store.collection(scope, place.kind)
            if place.accepts(name) and item.fits(key := Key(scope, place.kind, name), [place.file(name)])
        }

    def _in_file(self, path: str) -> list[Place]:
        return [place for place in self._places if place.real == os.path.realpath(path)]

    def _settings(self, path: str) -> Settings:
        return Settings(self._home, self._in_file(path), path)

    def _parses(self, path: str, copy: str) -> bool:
        return self._settings(path).parsed(read_if_there(copy)) is not None

    def _put_saved(self, saved: Saved) -> None:
        place = next((each for each in self._places if each.id == saved.place), None)
        # A command may have saved, as a mere file, one that is an item.
        for each in self._in_file(saved.path) if not saved.place else ():
            if each.row.name in each.slots:
                place, saved = each, saved._replace(name=each.row.name)
        if place is None or not bind(place, saved.name).key:
            self._put_file(saved)
            return
        if isinstance(place, EntriesPlace) and not saved.entry:
            return  # the file was saved because this entry was added to it
        with open(saved.copy, "rb") as file:
            raw = Raw(saved.entry.encode() or file.read(), saved.executable)
        slot = place.slots.get(saved.name)
        key = slot.key if slot else in_use(self._store, Key.parse(saved.key))
        now = self._store.content(key)
        reading = place.decode(saved.name, raw, {}, now)
        for join in joins_of(self._store, key):
            if self._is_from_before(join, saved, reading.content):
                self._take_apart(join)
        if key in self._parted:
            key = target(self._store, place, slot) or key
            reading = place.decode(saved.name, raw, self._store.slots.values(key), self._store.content(key))
            self._put(key, Content(self._store.content(key).fields, reading.content.text), {})
            return
        seen = now.fields if not slot or slot.seen is None else slot.seen
        place.refill.add(place.unit(saved.name))
        self.differs |= saved.name not in place.entries
        self._put(key, applied(place, now, seen, reading.content) or now, reading.values)

    def _put_file(self, saved: Saved) -> None:
        """A file that no slot holds, such as one that `hooks install` changed, is simply put back."""
        key = Key.parse(saved.key)
        if not os.path.isabs(saved.path):
            raise MemsyncError(f"{key.name} cannot be put back by itself; its backup is {saved.copy}")
        if saved.entry or kind_of(key.kind).layout is Layout.SERVERS:  # the rest of that file has moved on
            raise MemsyncError(
                f"{saved.path} is not synced, so it is not restored; its backup is {saved.copy}"
            )
        with naming(saved.path), open(saved.copy, "rb") as file:
            old = read_if_there(saved.path)
            new = self._settings(saved.path).with_servers(file.read(), old)
        if (whole := PurgeFilter(self._store).unmasked(new, old or b"")) is None:
            raise MemsyncError(f"{saved.path} is not restored, since a secret was purged from {saved.copy}")
        if whole != old:
            self._changed(HERE, CHANGED, key, saved.path)
            self.writes.append(lambda: self._write(saved, old, whole))

    def _write(self, saved: Saved, old: bytes | None, new: bytes) -> None:
        real = os.path.realpath(saved.path)
        tables = [each for kind in _IN_CONFIGS for each in self._store.slots.places_in(kind, real)]
        emptied = tables if self._settings(saved.path).parsed(old) is None else []
        if not self._store.state.dry_run:
            with naming(saved.path), starting_over(self._store, emptied):
                slot = {"key": saved.key, "place": saved.place, "name": saved.name}
                # The mode of a file that is gone is unknown, and it may hold secrets.
                private = old is None or self._withholds(new.decode(errors="replace"))
                self._backup.replace(saved.path, old, new, private=private, **slot)
            self.report.backup = self._backup.id if self._backup.is_used else ""
            if saved.executable and old is None:
                os.chmod(saved.path, os.stat(saved.path).st_mode | stat.S_IXUSR)
        for place in self._in_file(saved.path):
            place.problems.clear()  # of the file that has just been replaced

    def _withholds(self, text: str) -> bool:
        from memsync.redact.kept import kept_spans  # loads re2

        return bool(self._store.finder.find(text) or kept_spans(text))

    def _put(self, key: Key, content: Content, values: Values) -> None:
        store = self._store
        live, now = store.is_live(key), store.content(key)
        if why := obstacle(store, key, content):
            raise MemsyncError(f"{key} is not restored, since {why}")
        if not live or content != now:
            pointers.follow(store, key, content)
            store.put(key, content)
            self._changed(OUT, CHANGED if live else ADDED, key, "")
        self.differs |= not values.items() <= store.slots.values(key).items()
        store.slots.supply(key, values)
        for place in self._places:
            for slot in list(place.slots.values()):
                if slot.key == key and place.is_blocked(slot.name) and slot.name not in place.entries:
                    store.slots.drop(place.id, slot.name)  # its delete was held, and this answers that
                    self.differs = True

    def _changed(self, direction: str, action: str, key: Key, path: str) -> None:
        change = Change(direction, action, key, self._store.device.name, OURSELVES, path, ("restore",))
        self.report.changes.append(change)
        self.differs = True
