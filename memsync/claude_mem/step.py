"""claude-mem's part in one run, on a device that has it."""

import contextlib
import os
import time
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

from memsync.claude_mem import ledger_files, rules
from memsync.claude_mem.courier import Courier
from memsync.claude_mem.database import Database
from memsync.claude_mem.exporting import Exporter
from memsync.claude_mem.importing import Importer
from memsync.claude_mem.index import IMPORTED, LEAVING, Index
from memsync.claude_mem.installation import Installation
from memsync.claude_mem.projects import Folders
from memsync.claude_mem.rows import KIND, WORK
from memsync.claude_mem.worker import Worker, WorkerError
from memsync.errors import MemsyncError, cause
from memsync.sync.run import Run
from memsync.system.stamps import stamp_of, wait_a_tick
from memsync.wording import count

if TYPE_CHECKING:
    from memsync.claude_mem.ledger import Ledger

FULL = "memsync claude-mem import --full"


def compare_all(run: Run) -> None:
    """Make due whatever the database lacks, even a row whose delete has not been recorded yet."""
    with Step(run, Installation(run.paths, run.config)) as step:
        step.index.look_again()
        step.scan()
        for row in step.index.gone():
            step.index.forget(row.kind, row.id)
        step.index.save()


class Step(contextlib.ExitStack):
    def __init__(self, run: Run, installation: Installation) -> None:
        super().__init__()
        self.run = run
        self.installation = installation
        self.index = Index(run)
        self.folders = Folders(run)
        self.exporter = Exporter(run, self.index, self.folders)
        self.waiting = 0

    @cached_property
    def database(self) -> Database:
        """Opened once, since that can touch its -wal file, which must not read as a change next time."""
        run, files = self.run, self.installation.database_files
        database = self.enter_context(Database(self.installation.database, traceless=run.options.dry_run))
        if not run.options.dry_run and not all(map(stamp_of, files)):
            wait_a_tick()
        run.watch.add(*files)
        return database

    def scan(self) -> None:
        self.index.catch_up()
        self.exporter.scan(self.database)

    def record(self) -> None:
        try:
            self.scan()
            self.exporter.record_deletes()
            self.exporter.release()
            if self._ledger_stamps() is not None:
                self._ledger()
        finally:
            self.index.save()
            # Publishing holds back what this lists as kept, so it is listed even after a failure.
            groups = self.index.row_groups
            self.folders.report(
                project for _, project, standing in groups if standing not in (IMPORTED, LEAVING)
            )

    def apply(self, seconds: float) -> None:
        run, index = self.run, self.index
        try:
            index.catch_up()
            self._fill(seconds)
            if run.options.write:
                self._write_ledger()
        finally:
            index.save()
        if problems := index.problems():
            run.watch.restless = True  # or a device on which nothing changes would never try again
            text = f"claude-mem did not take {count(len(problems), 'change')}"
            # The worker's reason can quote a row, and the text of a standing note is stored.
            if run.options.survey:
                run.report.note("{} ({}: {})".format(text, *min(problems.items())), FULL)
            else:
                run.report.note(text, "memsync claude-mem status", standing=True)

    def _fill(self, seconds: float) -> None:
        run = self.run
        importer = Importer(run, self.index, self.folders, self.database)
        has_work = importer.has_work() or self._are_rules_stale()
        if has_work and run.options.write and run.options.dry_run:
            importer.pretend()
        elif has_work and run.options.write:
            self._use_worker(importer, seconds)
        self.waiting = len(importer.due()) if run.options.survey else 0

    def _use_worker(self, importer: Importer, seconds: float) -> None:
        run = self.run
        try:
            worker = Worker(self.installation)
            importer.carry_out(Courier(self.database, worker, time.monotonic() + seconds))
            if self._are_rules_stale():
                status = rules.rebuild(worker)
                if status not in (200, 404):
                    raise WorkerError(f"claude-mem's worker answered {status} when asked to rebuild My Rules")
                self.index.notes |= {"rules changed": False, "rules built": True}
        except WorkerError as error:
            run.watch.restless = True
            run.report.note(f"{error}; its rows wait for a later sync", standing=seconds != inf)

    def _are_rules_stale(self) -> bool:
        notes = self.index.notes
        if WORK not in self.database.kinds or (notes.get("rules built") and not notes.get("rules changed")):
            return False
        instructions = rules.instructions_file(self.run.paths, self.run.config)
        return rules.is_loaded(instructions, self.installation)

    def _ledger_stamps(self) -> list[Any] | None:
        """What the ledger depends on, if that has changed since it was last in line with its items."""
        run, folder = self.run, self.installation.ledger
        run.watch.add(folder)
        if run.options.filters.project or not (WORK in self.database.kinds or os.path.isdir(folder)):
            return None
        paths = [os.path.join(folder, name) for name in ("progress", *ledger_files.names_in(folder))]
        run.watch.add(*paths)
        stamps = [run.watch.stamps[path] for path in paths]
        now = [stamps, self.index.notes["marks"].get(WORK), run.config.get("projects.keep_local")]
        return None if all(stamps) and now == self.index.notes.get("ledger stamps") else now

    def _ledger(self) -> "Ledger":
        """The ledger as it is now, with its edits recorded."""
        from memsync.claude_mem.ledger import Ledger

        ledger = Ledger(self.run, self.index, self.installation.ledger)
        ledger.record()
        return ledger

    def _write_ledger(self) -> None:
        if (stamps := self._ledger_stamps()) is not None:
            ledger = self._ledger()
            ledger.write(rules.resolved(self.database))
            self.index.catch_up()
            if ledger.is_whole:
                self.index.notes["ledger stamps"] = stamps

    def describe(self) -> None:
        """For `status`: the worker, and how many rows each device has made."""
        run = self.run
        try:
            version, problem = Worker(self.installation).version, None
        except MemsyncError as error:
            version, problem = None, cause(error)
        devices: dict[str, dict[str, int]] = {}
        for device, kind, number in self.index.counts():
            kinds = devices.setdefault(run.device_name(device), {})
            kinds[kind] = kinds.get(kind, 0) + number
        url = self.installation.url
        parts = [problem or f"worker {version} at {url}"]
        parts += [
            f"{count(sum(kinds.values()), 'row')} from {name}" for name, kinds in sorted(devices.items())
        ]
        parts += [f"{self.waiting} to import"] * bool(self.waiting)
        run.report.lines[KIND] = "; ".join(parts)
        run.report.more["claude_mem"] = {
            "database": self.installation.database,
            "worker": {"url": url, "running": not problem, "version": version, "problem": problem},
            "devices": devices,
            "waiting": self.waiting,
            "refused": self.index.problems(),
        }
