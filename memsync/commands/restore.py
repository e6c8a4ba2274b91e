"""Bringing back an earlier version, from a backup or from history. Either is an ordinary new edit."""

import os

from memsync.commands.log import keys_named
from memsync.errors import USAGE, MemsyncError
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.places.base import Place, Raw
from memsync.places.bind import bind, scopes_of
from memsync.places.entries import EntriesPlace
from memsync.reports.naming import is_named
from memsync.reports.report import ADDED, CHANGED, HERE, OUT, Change
from memsync.store import backups
from memsync.store.backups import Saved
from memsync.store.slots import Values
from memsync.sync.record import applied
from memsync.sync.run import OURSELVES, Run
from memsync.system.writes import read_if_there, replace_file


def restore(run: Run, item: str, at: str, version: str) -> None:
    if version:
        _restore_version(run, version)
    elif at or not item:
        _restore_backup(run, item, at)
    else:
        _undo_last_change(run, item)


def _restore_version(run: Run, version: str) -> None:
    """A version of one file of a skill stands for all the files that changed with it."""
    records = run.store.starting_with(version)
    if len(records) != 1:
        raise MemsyncError(f"{len(records) or 'no'} versions start with `{version}`; see `memsync log`")
    (chosen,) = records
    unit = Key.parse(chosen.key)
    for key in [key for key in run.store.items if key[:2] == unit[:2] and key.unit == unit.unit]:
        history = run.store.history(key)
        for record in list(history.records.values()):
            if (record.at, record.origin) == (chosen.at, chosen.origin) and (
                record.parents or not record.deleted
            ):
                _put(run, key, history.view((record.id,)).content, {})


def _restore_backup(run: Run, item: str, at: str) -> None:
    root = run.paths.backups
    start = at.replace(":", "-").replace(" ", "T")
    names = [name for name in backups.backup_ids(root) if name.startswith(start) or at == "latest"]
    for name in reversed(names):
        saved = [each for each in backups.saved_in(root, name) if not item or _is_named(item, each)]
        if saved:
            for each in {each.key: each for each in reversed(saved)}.values():
                _put_saved(run, each)
            return
    raise MemsyncError("there is no such backup; see `memsync restore --list`")


def _is_named(item: str, saved: Saved) -> bool:
    return is_named(item, Key.parse(saved.key), [saved.path])


def _undo_last_change(run: Run, item: str) -> None:
    root = run.paths.backups
    saved = [
        each
        for name in backups.backup_ids(root)
        for each in backups.saved_in(root, name)
        if _is_named(item, each)
    ]
    keys = keys_named(run, item) | {Key.parse(each.key) for each in saved}
    if not keys:  # a file that was deleted here has neither slot nor backup
        path = os.path.realpath(os.path.expanduser(item))
        keys = {key for place in run.places for key in _keys_at(run, place, path)}
    units = sorted({str(key._replace(name=key.unit)) for key in keys})
    if not units:
        raise MemsyncError(f"no item is called `{item}`; `memsync log` lists them")
    if len(units) > 1:
        raise MemsyncError(f"`{item}` could be {' or '.join(units[:5])}; give one of these", USAGE)
    times = {key: _changed_at(run, key) for key in keys if key in run.store.items}
    newest = {each.key: each for each in saved}
    restored = False
    for key in sorted(keys):
        if key in times and times[key] < max(times.values()):
            continue
        history = run.store.history(key)
        backup = newest.get(str(key))
        head = max(
            (history.records[head] for head in history.heads), key=lambda record: record.at, default=None
        )
        if backup and (not head or not head.parents or tuple(backup.replaced_by) == history.heads):
            _put_saved(run, backup)
        elif head and head.parents:
            _put(run, key, history.view(head.parents).content, {})
        else:
            continue
        restored = True
    if not restored:
        raise MemsyncError(f"`{item}` has no earlier version")


def _keys_at(run: Run, place: Place, path: str) -> list[Key]:
    keys = [
        Key(scope, place.kind, name)
        for scope in scopes_of(place)
        for name in run.store.shelf(scope, place.kind)
    ]
    return [key for key in keys if place.accepts(key.name) and is_named(path, key, [place.file(key.name)])]


def _changed_at(run: Run, key: Key) -> int:
    history = run.store.history(key)
    return max(history.records[head].at for head in history.heads)


def _put_saved(run: Run, saved: Saved) -> None:
    place = next((each for each in run.places if each.id == saved.place), None)
    copy = backups.copy_path(run.paths.backups, saved)
    if place is None or not bind(place, saved.name).key:
        _put_file(run, saved, copy)
        return
    if isinstance(place, EntriesPlace) and not saved.entry:
        return  # the file was saved because this entry was added to it
    with open(copy, "rb") as file:
        raw = Raw(saved.entry.encode() or file.read(), saved.executable)
    slot = place.slots.get(saved.name)
    key = slot.key if slot else Key.parse(saved.key)
    now = run.store.history(key).view().content
    reading = place.decode(saved.name, raw, {}, now)
    seen = now.fields if not slot or slot.seen is None else slot.seen
    place.refill.add(place.unit(saved.name))
    _put(run, key, applied(place, now, seen, reading.content) or now, reading.values)


def _put_file(run: Run, saved: Saved, copy: str) -> None:
    """A file that no slot holds, such as one that `import` replaced, is simply put back."""
    old, new = read_if_there(saved.path), read_if_there(copy)
    if saved.entry or Key.parse(saved.key).kind == "server":  # the rest of that file has moved on
        run.report.note(f"{saved.path} is not synced, so it is not restored; its backup is {copy}")
    elif new is not None and new != old:
        if not run.options.dry_run:
            if old is not None:
                run.backup.index(
                    [saved._replace(backup=run.backup.id, copy=run.backup.copy(saved.path, old))]
                )
                run.report.backup = run.backup.id
            replace_file(saved.path, old, new)
        run.report.changes.append(
            Change(HERE, CHANGED, Key.parse(saved.key), run.device.name, OURSELVES, saved.path, ("restore",))
        )


def _put(run: Run, key: Key, content: Content, values: Values) -> None:
    live = run.store.is_live(key)
    if not live or content != run.store.history(key).view().content:
        run.put(key, content)
        run.report.changes.append(
            Change(OUT, CHANGED if live else ADDED, key, run.device.name, OURSELVES, "", ("restore",))
        )
    run.slots.supply(key, values)
    for place in run.places:
        for slot in [
            slot for slot in place.slots.values() if slot.key == key and place.is_blocked(slot.name)
        ]:
            if slot.name not in place.entries:  # its delete was held, and this answers that
                run.slots.drop(place.id, slot.name)
                run.again = True
