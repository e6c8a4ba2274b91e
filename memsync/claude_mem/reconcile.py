"""Bringing claude-mem's database and the store in line, on a device that has claude-mem."""

import contextlib
import os
import time
from functools import cached_property
from math import inf
from typing import Any

from memsync.claude_mem import ledger_files, rules
from memsync.claude_mem.database import Database
from memsync.claude_mem.exporting import Exporter
from memsync.claude_mem.importing import Importer
from memsync.claude_mem.index import IMPORTED, LEAVING, UNTOLD
from memsync.claude_mem.installation import Installation
from memsync.claude_mem.ledger import Ledger
from memsync.claude_mem.rows import KIND, WORK, document
from memsync.claude_mem.worker import Worker, WorkerError
from memsync.claude_mem.writer import RowWriter
from memsync.errors import MemsyncError, cause
from memsync.home import Home
from memsync.places.projects import Checkout
from memsync.reports import DELETED, Answers, Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.sync.options import Options
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import stamp_of, wait_a_tick
from memsync.system.writes import read_if_there
from memsync.wording import count


class Reconciler(contextlib.ExitStack):
    def __init__(
        self, home: Home, store: Store, options: Options, stamps: StampLog, checkouts: list[Checkout]
    ) -> None:
        super().__init__()
        self._home = home
        self._store = store
        self._options = options
        self._stamps = stamps
        self.installation = Installation(home)
        self.exporter = exporter = Exporter(home, store, checkouts, options)
        self.index, self.folders, self.report = exporter.index, exporter.folders, exporter.report

    @cached_property
    def database(self) -> Database:
        """Stamped after opening, which can touch the -wal file and would look like a change next time."""
        files = self.installation.database_files
        database = self.enter_context(Database(self.installation.database, traceless=self._options.dry_run))
        if not self._options.dry_run and not all(map(stamp_of, files)):
            wait_a_tick()
        self._stamps.add(*files)
        return database

    def take_report(self) -> Report:
        """What has been done since the last call, with the rows' texts if they were asked for."""
        report, self.report = self.report, Report()
        for at, change in enumerate(report.changes if self._options.texts else ()):
            text = (document(change.key, self._store.content(change.key)) or ("", ""))[1]
            report.changes[at] = change._replace(texts=(text, "") if change.action == DELETED else ("", text))
        return report

    def scan(self) -> None:
        self.index.catch_up()
        self.exporter.scan(self.database)

    def compare_all(self) -> None:
        """Make due whatever the database lacks, even a row whose delete has not been recorded yet."""
        self.index.look_again()
        self.scan()
        for row in self.index.gone():
            self.index.forget(row.kind, row.id)
        self.index.save()

    def record(self, answers: Answers) -> None:
        try:
            self.scan()
            self.exporter.record_deletes(answers)
            self.exporter.release()
            self._sync_ledger()
        finally:
            self.index.save()
            # Publishing holds back what this lists as kept, so it is listed even after a failure.
            groups = self.index.row_groups
            own = (project for _, project, status in groups if status not in (IMPORTED, LEAVING))
            self.report.add(self.folders.report(own))

    def apply(self, backup: Backup) -> None:
        index, options = self.index, self._options
        importer = Importer(self._store, index, self.folders, self.database, options.progress)
        self.report = importer.report
        try:
            index.catch_up()
            if (importer.has_work() or self._are_rules_stale()) and options.write:
                if options.dry_run:
                    importer.pretend()
                else:
                    self._use_worker(importer, backup)
            if options.write:
                self._sync_ledger(backup)
        finally:
            index.save()
        if problems := index.problems():
            self._stamps.unfinished = True  # or a device on which nothing changes would never try again
            text = f"claude-mem did not take {count(len(problems), 'change')}"
            # The worker's reason can quote a row, and the text of a standing note is stored.
            if self._options.survey:
                name, problem = min(problems.items())
                self.report.note(f"{text} ({name}: {problem})", "memsync claude-mem import --full")
            else:
                self.report.note(f"{text}. To try again", "memsync claude-mem import --full", standing=True)
        if self._options.survey:
            self._describe(len(importer.due()))

    def _use_worker(self, importer: Importer, backup: Backup) -> None:
        try:
            worker = Worker(self.installation)
            deadline = time.monotonic() + self._options.patience
            importer.carry_out(RowWriter(self.database, worker, deadline), backup)
            if self._are_rules_stale():
                status = rules.rebuild(worker)
                if status not in (200, 404):
                    raise WorkerError(f"claude-mem's worker answered {status} when asked to rebuild My Rules")
                self.index.notes |= {"rules changed": False, "rules built": True}
        except WorkerError as error:
            self._stamps.unfinished = True
            standing = self._options.patience != inf
            self.report.note(f"{error}; its rows wait for a later sync", standing=standing)

    def _are_rules_stale(self) -> bool:
        notes = self.index.notes
        if WORK not in self.database.kinds or (notes.get("rules built") and not notes.get("rules changed")):
            return False
        data = read_if_there(rules.instructions_file(self._home)) or b""
        return rules.loads_rules(data.decode("utf-8-sig", "replace"), self.installation)

    def _ledger_stamps(self) -> list[Any] | None:
        """What the ledger depends on, if that has changed since it was last in line with its items."""
        folder = self.installation.ledger
        self._stamps.add(folder)
        if self._options.filters.project or not (WORK in self.database.kinds or os.path.isdir(folder)):
            return None
        paths = [os.path.join(folder, name) for name in ("progress", *ledger_files.names_in(folder))]
        self._stamps.add(*paths)
        stamps = [self._stamps.taken[path] for path in paths]
        now = [stamps, self.index.notes["marks"].get(WORK), self._home.spaces.kept or None]
        return None if all(stamps) and now == self.index.notes.get("ledger stamps") else now

    def _sync_ledger(self, backup: Backup | None = None) -> None:
        """Record the ledger's edits. Given a backup, also write the other devices' entries to it."""
        if (stamps := self._ledger_stamps()) is None:
            return
        ledger = Ledger(self._home, self._store, self.index, self.installation.ledger)
        try:
            ledger.record()
            if backup:
                ledger.write(rules.resolved(self.database), backup)
                self.index.catch_up()
                if not ledger.unreadable:
                    self.index.notes["ledger stamps"] = stamps
        finally:
            self.report.add(ledger.report)

    def _describe(self, waiting: int) -> None:
        """For `status`: the worker, and how many rows each device has made."""
        try:
            version, problem = Worker(self.installation).version, None
        except MemsyncError as error:
            version, problem = None, cause(error)
        devices: dict[str, dict[str, int]] = {}
        for device, kind, number in self.index.counts():
            kinds = devices.setdefault(self._store.device_name(device), {})
            kinds[kind] = kinds.get(kind, 0) + number
        url = self.installation.url
        parts = [problem or f"worker {version} at {url}"]
        totals = {name: sum(kinds.values()) for name, kinds in sorted(devices.items())}
        parts += [f"{count(total, 'row')} from {name}" for name, total in totals.items()]
        parts += [f"{waiting} to import"] * bool(waiting)
        untold = sum(len(self.index.ids(*group)) for group in self.index.row_groups if group[-1] == UNTOLD)
        parts += [f"{count(untold, 'row')} kept on this device, whose account cannot be told"] * bool(untold)
        self.report.lines[KIND] = "; ".join(parts)
        self.report.more["claude_mem"] = {
            "database": self.installation.database,
            "worker": {"url": url, "running": not problem, "version": version, "problem": problem},
            "devices": devices,
            "waiting": waiting,
            "untold": untold,
            "refused": self.index.problems(),
        }
