"""The claude-mem plugin as a source. The rest is imported only on a device that has it."""

from typing import TYPE_CHECKING

from memsync.agents.builtin.claude_code import AGENT
from memsync.claude_mem.installation import Installation
from memsync.errors import MemsyncError, cause
from memsync.model.keys import Key, Scope
from memsync.places.base import Place
from memsync.places.filters import Filters
from memsync.places.projects import Checkout
from memsync.reports import Answers, Report
from memsync.store.backups import Backup
from memsync.sync.options import Source
from memsync.system.config import Config

if TYPE_CHECKING:
    from memsync.claude_mem.exporting import Exporter
    from memsync.claude_mem.reconcile import Reconciler


class ClaudeMemSource(Source):
    _reconciler: "Reconciler | None" = None
    _kept: set[str] | None = None  # the projects that stay, once its database has been read
    _exporter: "Exporter | None" = None  # likewise

    def record(self, checkouts: list[Checkout], answers: Answers) -> Report:
        self._close()
        if not _is_wanted(self.home.config, self.options.filters):
            return Report()
        installation = Installation(self.home)
        self.stamps.add(installation.first_settings, installation.settings_file)
        if not installation.is_here:
            self.stamps.add(*installation.database_files)
            return Report()
        from memsync.claude_mem.reconcile import Reconciler

        self._reconciler = Reconciler(self.home, self.store, self.options, self.stamps, checkouts)
        try:
            self._reconciler.record(answers)
        except (MemsyncError, OSError) as error:
            return self._close(error)
        report = self._reconciler.take_report()
        self._kept = {project.id for project in report.projects if project.kept}
        self._exporter = self._reconciler.exporter
        return report

    def withholds(self, key: Key, ids: list[str]) -> bool:
        if key.kind != "claude-mem":
            return False
        config, project = self.home.config, Scope.parse(key.scope).project
        if self._kept and project in self._kept:
            return True
        # The work view mixes all projects, and only the database tells whose a row is.
        if project and self._exporter:
            is_doubtful = self._exporter.withholds(key)
        else:
            is_doubtful = self.home.spaces.keep_mixed
        return (is_doubtful or not config.get("claude_mem.enabled", True)) and bool(self.store.own(key, ids))

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        try:
            if self._reconciler:
                self._reconciler.apply(backup)
        except (MemsyncError, OSError) as error:
            return self._close(error)
        return self._close()

    def forget(self) -> None:
        from memsync.claude_mem.index import forget_problems

        forget_problems(self.store.state)

    def _close(self, error: Exception | None = None) -> Report:
        """Returns what the reconciler had done, also when `error` stopped it part way."""
        report = Report()
        if self._reconciler:
            with self._reconciler as reconciler:
                report, self._reconciler = reconciler.take_report(), None
        if error:
            report.note(f"claude-mem is skipped: {cause(error)}. `memsync doctor` says how to mend it")
        return report


def _is_wanted(config: Config, filters: Filters) -> bool:
    return bool(
        config.remote
        and config.get("claude_mem.enabled", True)
        and config.get("resources.memory", True)
        and filters.allow([AGENT.id], "project-local", "memory")
    )
