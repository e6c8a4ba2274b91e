"""Carrying out a plan: back up, stage, note the intent, then rename."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson

from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.formats import documents
from memsync.git import checkout as git
from memsync.places.base import Place, Raw
from memsync.places.entries import Document, EntriesPlace, value_at
from memsync.places.files import FolderPlace
from memsync.places.skills import SkillsPlace
from memsync.store.backups import Saved
from memsync.store.slots import Slot
from memsync.sync.plan import Action, will_be_ignored
from memsync.sync.run import Run
from memsync.system import writes
from memsync.system.interrupted import outcome
from memsync.system.writes import ChangedError, Write, flush, read_if_there, replace_file

_FAILURES = (UnreadableError, UnwritableError, OSError)
_LOCKED = "agent lock"


@dataclass(eq=False, repr=False)
class _Step:
    """One file's write, and the slots that it moves. Links can lead several slots to one file."""

    write: Write
    actions: list[Action] = field(default_factory=list)


def finish_interrupted(run: Run) -> None:
    """Move the slots whose files a crashed run had already written."""
    repair = not run.options.dry_run
    if repair and (locked := run.state.get(_LOCKED)):
        with contextlib.suppress(OSError):  # then it goes stale, and the agent breaks it
            writes.drop_left_lock(locked)
        run.state.unset(_LOCKED)
    intents = run.state.db.execute("SELECT path, staged, slots FROM intents").fetchall()
    for path, staged, slots in intents:
        if not slots:
            continue
        happened, stray = outcome(path, staged, repair=repair)
        for place, name, row in orjson.loads(slots) if happened else ():
            _move(run, place, name, row and Slot.from_row(row))
        if repair:
            _keep_stray(run, path, stray)
    if intents and repair:
        _clear_intents(run)


def _clear_intents(run: Run) -> None:
    # A staged file is the proof of whether its write happened, so it goes only after the intent.
    db = run.state.db
    db.execute("DELETE FROM intents WHERE slots IS NOT NULL")
    run.state.commit()
    intents = db.execute("SELECT rowid, staged FROM intents").fetchall()
    cleared = [(row,) for row, staged in intents if writes.discard(staged)]
    db.executemany("DELETE FROM intents WHERE rowid = ?", cleared)
    run.watch.restless |= len(cleared) < len(intents)


def _keep_stray(run: Run, path: str, data: bytes | None) -> None:
    if data is not None:
        copy = run.paths.show(os.path.join(run.backup.folder, run.backup.copy(path, data)))
        run.report.note(f"{run.paths.show(path)} was rewritten twice at once; one version is in {copy}")


@contextlib.contextmanager
def _locked(run: Run, path: str) -> Iterator[None]:
    run.state.set(_LOCKED, path)
    run.state.commit()
    try:
        with writes.agent_lock(path):
            yield
    except BaseException:
        run.watch.restless = True  # the next run looks whether the lock is left
        raise
    run.state.unset(_LOCKED)


def _move(run: Run, place: str, name: str, slot: Slot | None) -> None:
    if slot:
        run.slots.save(slot)
    else:
        run.slots.drop(place, name)


def write(run: Run, actions: list[Action]) -> None:
    files: dict[str, _Step] = {}
    entries: dict[Document, list[Action]] = {}
    for action in actions:
        if not isinstance(action.place, EntriesPlace):
            _expect(run, action.place, action.place.file(action.name), action.new and action.new.data)
    for action in _prepared(run, actions):
        if isinstance(action.place, EntriesPlace):
            entries.setdefault(action.place.document, []).append(action)
        else:
            one = _file_write(run, action)
            step = files.setdefault(one.path, _Step(one))
            if step.write.new == one.new:
                step.actions.append(action)
    _carry_out(run, list(files.values()))
    for document, its_actions in entries.items():
        lock = _locked(run, document.path) if its_actions[0].place.row.lock else contextlib.nullcontext()
        try:
            with lock:
                step = _Step(_document_write(document), its_actions)
                _expect(run, its_actions[0].place, document.path, step.write.new)
                _carry_out(run, [step])
        except _FAILURES as error:
            _failed(run, document.path, error)
    for action in actions:
        action.place.unfinished |= action.place.slots.get(action.name) is not action.slot
    for place in {action.place for action in actions}:
        if place.fresh:
            with contextlib.suppress(*_FAILURES):
                run.slots.set_identity(place.id, place.identity())


def _expect(run: Run, place: Place, path: str, data: bytes | None) -> None:
    with contextlib.suppress(OSError):  # then the next run looks at the place again
        run.watch.expect(path, data, place.watch_group)


def _prepared(run: Run, actions: list[Action]) -> list[Action]:
    """Do what must come before a new file: hide it from git, and claim its folder for the project."""
    arriving: dict[Place, list[Action]] = {}
    for action in actions:
        if action.old is None:
            arriving.setdefault(action.place, []).append(action)
    refused = set()
    for place, new in arriving.items():
        try:
            if place.claim and read_if_there(place.claim[0]) != place.claim[1]:
                _expect(run, place, *place.claim)
                replace_file(place.claim[0], None, place.claim[1])
            if place.tree and place.tree.git.git_dir:
                paths = [place.file(each.name) for each in new if will_be_ignored(each.key)]
                paths = [os.path.realpath(path) for path in paths if not os.path.lexists(path)]
                git.exclude(place.tree.git, map(place.tree.relative, filter(place.tree.holds, paths)))
        except _FAILURES as error:
            _failed(run, place.path, error)
            refused.add(place)
    return [action for action in actions if action.old or action.place not in refused or _is_entry(action)]


def _is_entry(action: Action) -> bool:
    return isinstance(action.place, EntriesPlace) and action.place.document.data is not None


def _file_write(run: Run, action: Action) -> Write:
    place, old, new = action.place, action.old, action.new
    path = place.file(action.name)
    if new is None:
        link = place.link_of(action.name) if isinstance(place, SkillsPlace) else ""
        if link and _is_leaving_whole(run, action):
            return Write(link, None, None)
        folder, name = os.path.split(path)
        return Write(os.path.join(os.path.realpath(folder), name), old and old.data, None)
    private = bool(action.slot and action.slot.values)
    return Write(os.path.realpath(path), old and old.data, new.data, new.executable, private)


def _is_leaving_whole(run: Run, action: Action) -> bool:
    shelf = run.store.shelf(action.key.scope, action.key.kind)
    gone = all(item.deleted for name, item in shelf.items() if name.startswith(action.key.unit + "/"))
    return gone or run.store.is_live(action.key)


def _document_write(document: Document) -> Write:
    """The agent may have rewritten the file since it was read. That matters only where we change it."""
    path = os.path.realpath(document.path)
    data = read_if_there(path)
    if data != document.data:
        then, now = (
            documents.parse(each, document.syntax) if each is not None else {}
            for each in (document.data, data)
        )
        if any(value_at(then, where) != value_at(now, where) for where in document.changes):
            raise ChangedError
    new = documents.edit(data, document.syntax, document.changes)
    return Write(path, data, new, private=document.private or os.path.basename(path) == ".claude.json")


def _carry_out(run: Run, steps: list[_Step]) -> None:
    if not steps:
        return
    db = run.state.db
    db.executemany("INSERT INTO intents VALUES (?, ?, NULL)", ((s.write.path, s.write.staged) for s in steps))
    run.state.commit()
    ready, saved = [], []
    checked: set[str] = set()
    for done, step in enumerate(steps):
        run.options.progress("Writing", done + 1, len(steps))
        try:
            _check_folders(step.actions[0], checked)
            step.write.stage()
            saved += _back_up(run, step)
            ready.append(step)
        except _FAILURES as error:
            _failed(run, step.write.path, error)
    try:
        flush(
            [*run.backup.index(saved), *(step.write.staged for step in ready if step.write.new is not None)]
        )
    except OSError as error:
        _failed(run, run.paths.backups, error)
        ready = []
    db.executemany("INSERT INTO intents VALUES (?, ?, ?)", map(_intent, ready))
    run.state.commit()
    applied = set()
    for step in ready:
        try:
            with step.actions[0].place.writing():
                step.write.apply()
        except _FAILURES as error:
            _failed(run, step.write.path, error)
            _keep_stray(run, step.write.path, step.write.stray)
        else:
            applied.add(id(step))
            run.again |= step.write.overtaken
    # After a power cut, an old file under a slot that has moved would pass for an edit.
    writes.flush_names(step.write.path for step in ready)
    for step in ready:
        for action in step.actions if id(step) in applied else ():
            _finish(run, action, step.write)
    _clear_intents(run)


def _check_folders(action: Action, checked: set[str]) -> None:
    """Where letter case is ignored, a file put into `docs` beside `Docs` would be read back as moved."""
    if action.old or not isinstance(action.place, FolderPlace):
        return
    above = action.place.path
    for name in action.name.split("/")[:-1]:
        folder = os.path.join(above, name)
        if folder not in checked and os.path.isdir(folder) and name not in os.listdir(above):
            raise UnwritableError("a folder here has that name in another letter case")
        checked.add(folder)
        above = folder


def _intent(step: _Step) -> tuple[str, str, bytes]:
    slots = [(action.place.id, action.name, action.slot and action.slot.to_row()) for action in step.actions]
    return step.write.path, step.write.staged, orjson.dumps(slots)


def _finish(run: Run, action: Action, done: Write) -> None:
    place = action.place
    _move(run, place.id, action.name, action.slot)
    run.report.changes.append(action.change)
    if isinstance(place, EntriesPlace):
        vars(place.document)["data"] = done.new
    elif action.new is None and isinstance(place, FolderPlace):
        folder = os.path.dirname(place.file(action.name))
        with contextlib.suppress(OSError):  # it ends at the first folder that still holds something
            while folder != place.path:
                os.rmdir(folder)
                folder = os.path.dirname(folder)


def _back_up(run: Run, step: _Step) -> list[Saved]:
    if step.write.old is None:
        return []
    copy = run.backup.copy(step.write.path, step.write.old)
    run.report.backup = run.backup.id
    return [_saved(run, action.place, action.name, action, action.old, copy) for action in step.actions]


def _saved(run: Run, place: Place, name: str, item: Action | Slot, old: Raw | None, copy: str) -> Saved:
    entry = old.data.decode() if old and isinstance(place, EntriesPlace) else ""
    heads = list(run.store.items[item.key].heads)
    executable = bool(old and old.executable)
    return Saved(
        run.backup.id, place.file(name), copy, str(item.key), place.id, name, executable, entry, heads
    )


def back_up_clashes(run: Run) -> None:
    """A copy that clashes is saved when first seen, before anyone decides about it."""
    known = set(run.state.get("clashes", ()))
    saved = []
    for place, slot, raw in run.to_back_up:
        if raw.digest not in known:
            data = place.document.data if isinstance(place, EntriesPlace) else raw.data
            copy = run.backup.copy(place.file(slot.name), data or b"")
            saved.append(_saved(run, place, slot.name, slot, raw, copy))
            run.report.backup = run.backup.id
    flush(run.backup.index(saved))
    run.state.set("clashes", sorted({raw.digest for _, _, raw in run.to_back_up}))


def _failed(run: Run, path: str, error: Exception) -> None:
    if isinstance(error, ChangedError) and not run.last_pass:
        run.again = True
    else:
        run.report.note(f"{run.paths.show(path)} is not written: {cause(error)}")
