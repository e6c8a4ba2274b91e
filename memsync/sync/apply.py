"""Carrying out a plan: back up, stage, note the intent, then rename."""

import contextlib
import os
from dataclasses import dataclass, field

from memsync import causes
from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.formats import documents
from memsync.formats.spans import lookup
from memsync.git import checkout as git
from memsync.model.keys import Key
from memsync.places import credentials
from memsync.places.base import Place, Raw
from memsync.places.bind import in_git
from memsync.places.entries import Document, EntriesPlace
from memsync.places.files import FolderPlace
from memsync.places.skills import SkillsPlace
from memsync.redact.placeholders import is_kept
from memsync.reports import Progress, Report
from memsync.store import intents
from memsync.store.backups import Backup, Saved
from memsync.store.store import Store
from memsync.sync.edits import Edit, loaded
from memsync.sync.old_copies.times import note_time
from memsync.sync.render import Action, batches, load, unload
from memsync.system.real_paths import RealPaths
from memsync.system.stamp_log import StampLog
from memsync.system.writes import (
    ChangedError,
    Write,
    close_if_ours,
    flush,
    flush_names,
    read_if_there,
    replace_file,
)

_FAILURES = (UnreadableError, UnwritableError, OSError)

FileWrite = tuple[Write, list[Action]]  # links can lead several slots to one file


@dataclass(eq=False, repr=False)
class Applied:
    report: Report = field(default_factory=Report)
    raced: Report = field(default_factory=Report)  # files left alone, since another program wrote them first
    overtaken: bool = False  # another program wrote into a file just as we replaced it


def apply(
    store: Store, actions: list[Action], backup: Backup, stamps: StampLog, progress: Progress
) -> Applied:
    writer = _Writer(store, backup, stamps, progress)
    for batch in batches(actions):
        writer.write([action for action in batch if writer.has_loaded(action)])
        for action in batch:
            unload(action)
    for action in actions:
        action.place.unfinished |= action.place.slots.get(action.name) is not action.slot
    for place in {action.place for action in actions}:
        if place.fresh:
            with contextlib.suppress(*_FAILURES):
                store.slots.set_identity(place.id, place.identity())
    return writer.applied


class _Writer:
    def __init__(self, store: Store, backup: Backup, stamps: StampLog, progress: Progress) -> None:
        self._store = store
        self._backup = backup
        self._stamps = stamps
        self._progress = progress
        self.applied = Applied()

    def has_loaded(self, action: Action) -> bool:
        try:
            load(self._store, action)
        except _FAILURES as error:
            self._failed(action.place.file(action.name), error)
            return False
        return True

    def write(self, actions: list[Action]) -> None:
        files: dict[str, FileWrite] = {}
        entries: dict[Document, list[Action]] = {}
        for action in actions:
            if not isinstance(action.place, EntriesPlace):
                self._expect(action.place, action.place.file(action.name), action.new and action.new.data)
        prepared, real = self._prepared(actions), RealPaths()
        for action in prepared:
            if isinstance(action.place, EntriesPlace):
                entries.setdefault(action.place.document, []).append(action)
            else:
                one = _file_write(self._store, action, real)
                write, its_actions = files.setdefault(one.path, (one, []))
                if write.new == one.new:
                    its_actions.append(action)
        self._carry_out(list(files.values()))
        for document, its_actions in entries.items():
            place = its_actions[0].place
            lock = intents.agent_lock(self._store, document.path, self._stamps)
            try:
                with lock if place.row.lock else contextlib.nullcontext():
                    write = _document_write(document, _is_private(self._store, its_actions))
                    self._expect(place, document.path, write.new)
                    self._carry_out([(write, its_actions)])
            except _FAILURES as error:
                self._failed(document.path, error)

    def _expect(self, place: Place, path: str, data: bytes | None) -> None:
        with contextlib.suppress(OSError):  # then the next sync looks at the place again
            self._stamps.expect(path, data, place.scan_group)

    def _prepared(self, actions: list[Action]) -> list[Action]:
        """Do what must come before a new file: hide it from git, and claim its folder for the project."""
        arriving: dict[Place, list[Action]] = {}
        for action in actions:
            action.place.before_writing(action.name)
            if action.old is None:
                arriving.setdefault(action.place, []).append(action)
        refused = set()
        for place, new in arriving.items():
            try:
                if place.claim and read_if_there(place.claim[0]) != place.claim[1]:
                    self._expect(place, *place.claim)
                    replace_file(place.claim[0], None, place.claim[1])
                if place.tree and place.tree.git.git_dir:
                    names = [each.name for each in new if not each.key.is_the_teams]
                    paths = [path for name in names for path in (place.file(name), *place.beside(name))]
                    paths = [os.path.realpath(path) for path in paths if not os.path.lexists(path)]
                    git.exclude(place.tree.git, map(place.tree.relative, filter(place.tree.holds, paths)))
                for path, data in (file for each in new for file in place.beside(each.name).items()):
                    if read_if_there(path) != data:
                        replace_file(path, None, data)
            except _FAILURES as error:
                self._failed(place.path, error)
                if not isinstance(place, EntriesPlace) or place.document.data is None:
                    refused.add(place)
        return [action for action in actions if action.old or action.place not in refused]

    def _carry_out(self, files: list[FileWrite]) -> None:
        if not files:
            return
        store, applied = self._store, self.applied
        intents.note(store, ((write, None) for write, _ in files))
        ready = self._staged(files)
        moves = {write: [(a.place.id, a.name, a.slot) for a in actions] for write, actions in ready}
        intents.note(store, moves.items())
        written = []
        for write, actions in ready:
            try:
                with actions[0].place.writing():
                    write.apply()
            except _FAILURES as error:
                self._failed(write.path, error)
                intents.keep_stray(store, self._backup, write.path, write.stray, applied.report)
            else:
                written += [(action, write) for action in actions]
                applied.overtaken |= write.overtaken
        # After a power cut, an old file under a slot that has moved would pass for an edit.
        flush_names(write.path for write, _ in ready)
        for action, write in written:
            store.slots.move(action.place.id, action.name, action.slot)
            applied.report.changes.append(action.change)
            _tidy(action, write)
            if action.new is None or action.place.row.pointer:
                note_time(action.place, action.name)
        intents.clear(store, self._stamps)

    def _staged(self, files: list[FileWrite]) -> list[FileWrite]:
        """Those whose new bytes, and the backup of whose old ones, are safely on disk."""
        ready, saved = [], []
        checked: set[str] = set()
        for done, (write, actions) in enumerate(files, 1):
            self._progress("Writing", done, len(files))
            try:
                _check_folders(actions[0], checked)
                write.stage()
                if write.old is not None:
                    copy = self._backup.copy(write.path, write.old)
                    saved += [_saved(self._backup, a.place, a.name, a.key, a.old, copy) for a in actions]
                ready.append((write, actions))
            except _FAILURES as error:
                self._failed(write.path, error)
        staged = [write.staged for write, _ in ready if write.new is not None]
        try:
            flush([*self._backup.index(saved), *staged])
        except OSError as error:
            self._failed(self._store.paths.backups, error)
            return []
        return ready

    def _failed(self, path: str, error: Exception) -> None:
        report = self.applied.raced if isinstance(error, ChangedError) else self.applied.report
        report.note(f"{self._store.paths.show(path)} is not written: {cause(error)}", cause=causes.UNWRITTEN)


def _file_write(store: Store, action: Action, real: RealPaths) -> Write:
    place, old, new = action.place, action.old, action.new
    path = place.file(action.name)
    if new is None:
        link = place.link_of(action.name) if isinstance(place, SkillsPlace) else ""
        if link and _is_leaving_whole(store, action.key):
            return Write(link, None, None)
        folder, name = os.path.split(path)
        return Write(os.path.join(real[folder], name), old and old.data, None)
    return Write(real[path], old and old.data, new.data, new.executable, action.private, action.dated)


def _is_leaving_whole(store: Store, key: Key) -> bool:
    """Whether the whole skill is deleted, or is live and only no longer wanted here."""
    items = store.collection(key.scope, key.kind).items()
    return store.is_live(key) or all(item.deleted for name, item in items if name.startswith(key.unit + "/"))


def _is_private(store: Store, actions: list[Action]) -> bool:
    """A config file is written whole, so the secrets of the entries that do not change count too."""
    place, changing = actions[0].place, {(action.place.id, action.name) for action in actions}
    slots = (
        slot for at in store.slots.places_in(place.kind, place.real) for slot in store.slots.of(at).values()
    )
    stays = any(slot.values for slot in slots if (slot.place, slot.name) not in changing)
    return stays or any(action.private or action.place.row.private for action in actions)


def _document_write(document: Document, private: bool) -> Write:
    """The agent may have rewritten the file since it was read. That matters only where we change it."""
    path = os.path.realpath(document.path)
    data = read_if_there(path)
    if data != document.data:
        then, now = (
            documents.parse(each, document.syntax) if each is not None else {}
            for each in (document.data, data)
        )
        if any(lookup(then, where, None) != lookup(now, where, None) for where in document.changes):
            raise ChangedError
    new = documents.edit(data, document.syntax, document.changes)
    return Write(path, data, new, private=document.private or private)


def _check_folders(action: Action, checked: set[str]) -> None:
    """Where letter case is ignored, a file put into `docs` beside `Docs` would be read back as moved."""
    if action.old or not isinstance(action.place, FolderPlace):
        return
    above = action.place.path
    for name in os.path.relpath(action.place.file(action.name), above).split(os.sep)[:-1]:
        folder = os.path.join(above, name)
        if folder not in checked and os.path.isdir(folder) and name not in os.listdir(above):
            raise UnwritableError("a folder here has that name in another letter case")
        checked.add(folder)
        above = folder


def _tidy(action: Action, done: Write) -> None:
    place = action.place
    if isinstance(place, EntriesPlace):
        vars(place.document)["data"] = done.new
    elif action.new is None and isinstance(place, FolderPlace):
        folder = os.path.dirname(place.file(action.name))
        for path, data in place.beside(action.name).items():
            with contextlib.suppress(*_FAILURES):
                if read_if_there(path) == data:
                    os.unlink(path)
                    os.rmdir(os.path.dirname(path))
        with contextlib.suppress(OSError):  # it ends at the first folder that still holds something
            while folder != place.path:
                os.rmdir(folder)
                folder = os.path.dirname(folder)


def _saved(backup: Backup, place: Place, name: str, key: Key, old: Raw | None, copy: str) -> Saved:
    entry = old.data.decode() if old and isinstance(place, EntriesPlace) else ""
    heads, executable = place.store.items[key].heads, bool(old and old.executable)
    return Saved(backup.id, place.file(name), copy, str(key), place.id, name, executable, entry, heads)


def close_files_with_secrets(places: list[Place]) -> Report:
    """Also those that we do not write now. What git tracks is open to all who can clone it."""
    report = Report()
    for place in (place for place in places if place.is_writable):
        names = [n for n, slot in place.slots.items() if not (all(map(is_kept, slot.values)) or slot.tracked)]
        staying = [*place.secret, *(name for name, why in place.staying.items() if why == credentials.WHY)]
        names += [name for name in staying if not (place.tree and in_git(place, place.tree, name))]
        for name in names:
            if place.unit(name) not in place.clones and close_if_ours(path := place.file(name)):
                text = f"{place.home.paths.show(path)} holds a secret, so other users can no longer read it"
                report.news(text, standing=True)
    return report


def back_up_clashes(store: Store, backup: Backup, clashes: list[Edit]) -> None:
    """A copy that clashes is saved when first seen, before anyone decides about it."""
    known = set(store.state.get("clashes", ()))
    saved = []
    for place, slot, raw in loaded(clashes):
        if raw.digest not in known:
            data = place.document.data if isinstance(place, EntriesPlace) else raw.data
            copy = backup.copy(place.file(slot.name), data or b"")
            saved.append(_saved(backup, place, slot.name, slot.key, raw, copy))
    flush(backup.index(saved))
    store.state.set("clashes", sorted({raw.digest for _, _, raw in clashes}))
