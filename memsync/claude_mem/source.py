"""The claude-mem plugin as a source. Every sync imports this, so the rest loads only where it is used."""

from typing import TYPE_CHECKING

from memsync.agents.claude_code import AGENT
from memsync.claude_mem.installation import Installation
from memsync.errors import MemsyncError, cause
from memsync.places.base import Place
from memsync.places.filters import Filters
from memsync.places.projects import Checkout
from memsync.reports.pending import Answers
from memsync.reports.report import Report
from memsync.store.backups import Backup
from memsync.sync.source import Source
from memsync.system.config import Config

if TYPE_CHECKING:
    from memsync.claude_mem.step import Step


class ClaudeMemSource(Source):
    _step: "Step | None" = None

    def record(self, checkouts: list[Checkout], answers: Answers) -> Report:
        self._drop_step()
        if not _is_wanted(self.home.config, self.options.filters):
            return Report()
        installation = Installation(self.home)
        self.stamps.add(installation.first_settings, installation.settings_file)
        if not installation.is_here:
            self.stamps.add(*installation.database_files)
            return Report()
        from memsync.claude_mem.step import Step

        step = self._step = Step(self.home, self.store, self.options, self.stamps, checkouts)
        try:
            step.record(answers)
        except (MemsyncError, OSError) as error:
            _skip(step.report, error)
            self._drop_step()
        return step.report

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        if (step := self._step) is None:
            return Report()
        step.report = Report()
        try:
            step.apply(backup)
            if self.options.survey:
                step.describe()
        except (MemsyncError, OSError) as error:
            _skip(step.report, error)
        finally:
            self._drop_step()
        return step.report

    def forget(self) -> None:
        from memsync.claude_mem.index import forget_problems

        forget_problems(self.store.state)

    def _drop_step(self) -> None:
        if self._step is not None:
            self._step.close()
        self._step = None


def _is_wanted(config: Config, filters: Filters) -> bool:
    return bool(
        config.remote
        and config.get("claude_mem.enabled", True)
        and config.get("resources.memory", True)
        and filters.allow([AGENT.id], "project-local", "memory")
    )


def _skip(report: Report, error: Exception) -> None:
    report.note(f"claude-mem is skipped: {cause(error)}", "memsync doctor")
