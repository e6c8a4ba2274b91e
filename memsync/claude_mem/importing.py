"""Bringing this device's database in line with the items."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

import orjson

from memsync.claude_mem.database import Database
from memsync.claude_mem.exporting import change_of
from memsync.claude_mem.index import FOUND, IMPORTED, LEAVING, Due, Index
from memsync.claude_mem.projects import Folders
from memsync.claude_mem.rows import WORK, Row
from memsync.claude_mem.rules import RULES_LIST
from memsync.claude_mem.writer import Insert, RowWriter, batches
from memsync.errors import UnreadableError
from memsync.reports import ADDED, DELETED, IN, Progress, Report
from memsync.store.backups import Backup
from memsync.store.store import Store


def back_up(backup: Backup, database: Database, rows: list[Row]) -> None:
    """Keep rows as they are here, since their records hold them masked. `restore` gives them as a file."""
    if rows:
        lines = (orjson.dumps(row.columns() | {"session": row.session}) + b"\n" for row in rows)
        backup.save(os.path.join(database.folder, "claude-mem-rows.jsonl"), b"".join(lines))


def _unmasked(copy: Row, originals: list[Row]) -> Row:
    """A row that another device has refiled, with the texts that its original has here."""
    for original in originals:
        if any(copy.in_session(session).is_same(original) for session in copy.earlier_sessions):
            return replace(copy, says=original.in_session(copy.session).says)
    return copy


class Importer:
    def __init__(
        self, store: Store, index: Index, folders: Folders, database: Database, progress: Progress
    ) -> None:
        self.report = Report()
        self._store = store
        self._progress = progress
        self._index = index
        self._folders = folders
        self._database = database

    def due(self) -> list[Due]:
        name_here = self._folders.name_here
        due = self._index.due(self._database.kinds)
        return [each for each in due if self._folders.is_wanted(name_here(each.key.scope, each.project))]

    def pretend(self) -> None:
        for each in self.due():
            self._report(each)

    def _report(self, due: Due) -> None:
        store = self._store
        head = store.history(due.key).records[store.items[due.key].heads[0]] if not due.live else None
        action, device = (DELETED, head.origin.device) if head else (ADDED, due.device)
        self.report.changes.append(change_of(store, IN, action, due.key, device))

    def has_work(self) -> bool:
        return bool(self._index.due(self._database.kinds, 1) or self._misfiled() or self._leaving())

    def _leaving(self) -> list[tuple[str, ...]]:
        groups = self._index.row_groups
        return sorted(each for each in groups if each[2] == LEAVING and self._folders.is_wanted(each[1]))

    def _misfiled(self) -> list[tuple[str, str, str]]:
        """Projects that were imported under one name and now have a checkout here under another."""
        filed, is_wanted = self._index.notes.get("filed", []), self._folders.is_wanted
        groups = [(*each, self._folders.name_here(*each[:2])) for each in filed]
        return [(scope, name, was) for scope, name, was, now in groups if was != now and is_wanted(now)]

    def carry_out(self, writer: RowWriter, backup: Backup) -> None:
        self._withdraw(writer)
        due = self.due()
        deleted = [each for each in due if not each.live]
        doomed = self._doomed(deleted)
        # Rows are added before any is removed, so that a refiled row is never missing.
        wanted = {each.key.name: each for each in due if each.live}
        self._add(writer, wanted, [row for _, row in doomed])
        refused = {name.partition("-")[0] + "-" for name in self._index.problems() if name in wanted}
        for each, row in doomed:
            if row.moment in refused:
                self._index.postpone(each.key.name, "it stays until its refiled copy has arrived")
        self._remove(writer, backup, [(each, row) for each, row in doomed if row.moment not in refused])
        for name in {each.key.name for each in deleted} - {each.key.name for each, _ in doomed}:
            self._index.settle(name)

    def _add(self, writer: RowWriter, wanted: dict[str, Due], doomed: list[Row]) -> None:
        originals: dict[str, list[Row]] = {}
        for row in doomed:
            originals.setdefault(row.moment, []).append(row)
        done = 0
        for batch in batches(self._inserts(wanted.values(), originals)):
            try:
                writer.add(batch)
            finally:
                for insert in batch:
                    self._take_note(insert, wanted[insert.name], insert.row.moment in originals)
            done += len(batch)
            self._progress("Filling claude-mem", done, len(wanted))

    def _inserts(self, wanted: Iterable[Due], originals: dict[str, list[Row]]) -> Iterator[Insert]:
        for due in wanted:
            try:
                row = self._index.row_of(due.key)
            except UnreadableError as error:
                self._index.postpone(due.key.name, str(error))
                continue
            row = _unmasked(row, originals.get(row.moment, []))
            origin = {"origin_device_id": due.device} if row.kind == WORK else {}
            project = self._folders.name_here(due.key.scope, row.project)
            yield Insert(replace(row, project=project, details=origin | row.details), due.key.name)

    def _take_note(self, insert: Insert, due: Due, takes_over: bool) -> None:
        index, row = self._index, insert.arrived
        if row:
            index.see(row, row.project, IMPORTED if insert.sent and not takes_over else FOUND, insert.name)
        elif insert.problem:
            index.postpone(insert.name, insert.problem)
        if row and insert.sent:
            self._report(due)
            self._touched(row)
            filed, group = index.notes.setdefault("filed", []), [due.key.scope, due.project, row.project]
            if group not in filed:
                filed.append(group)

    def _touched(self, row: Row) -> None:
        if row.says.get("list_name") == RULES_LIST:
            self._index.notes["rules changed"] = True
            self._index.notes.pop("ledger stamps", None)

    def _rows(self, name: str) -> list[Row]:
        """An item's rows. Each one's time is checked, in case its id now belongs to another row."""
        rows = self._database.rows(name.partition("/")[0], self._index.holders(name))
        return [row for row in rows if name.startswith(row.moment)]

    def _doomed(self, deleted: list[Due]) -> list[tuple[Due, Row]]:
        index = self._index
        return [
            (due, row)
            for due in deleted
            for row in self._rows(due.key.name)
            if not any(map(index.live_keys, index.names(row.kind, row.id)))
        ]

    def _remove(self, writer: RowWriter, backup: Backup, doomed: list[tuple[Due, Row]]) -> None:
        index = self._index
        back_up(backup, self._database, [row for _, row in doomed])
        for due, row in doomed:
            if problem := writer.remove(row):
                index.postpone(due.key.name, problem)
            else:
                index.forget(row.kind, row.id)
                self._report(due)
                self._touched(row)

    def _withdraw(self, writer: RowWriter) -> None:
        """Remove copies that we imported, so that they come again under the right name."""
        index = self._index
        for scope, project, was in self._misfiled():
            for key in index.keys_in(scope, project):
                index.send_away(key.name, was)
            index.notes["filed"].remove([scope, project, was])
        for group in self._leaving():
            # Commit first, or after a crash the removal would be taken for the user's delete.
            index.save()
            self._store.commit()
            kind, project, _ = group
            for row in self._database.rows(kind, index.ids(*group)):
                is_ours = any(name.startswith(row.moment) for name in index.names(kind, row.id))
                if is_ours and not writer.remove(row):
                    index.forget(kind, row.id)
                else:
                    index.see(row, project, IMPORTED, None)
            index.row_groups.remove(group)
