"""The claude-mem plugin as a source. Every sync imports this, so the rest loads only where it is used."""

from typing import TYPE_CHECKING

from memsync.claude_mem.installation import Installation
from memsync.errors import MemsyncError, cause
from memsync.sync.source import Source

if TYPE_CHECKING:
    from memsync.claude_mem.step import Step
    from memsync.sync.run import Run


class ClaudeMemSource(Source):
    seconds = 60.0  # that one sync gives the worker; what is left goes on in the next
    _step: "Step | None" = None

    def record(self, run: "Run") -> None:
        self._drop_step()
        if not _is_wanted(run):
            return
        installation = Installation(run.paths, run.config)
        run.watch.add(installation.first_settings, installation.settings_file)
        if not installation.is_here:
            run.watch.add(*installation.database_files)
            return
        from memsync.claude_mem.step import Step

        self._step = Step(run, installation)
        try:
            self._step.record()
        except (MemsyncError, OSError) as error:
            _skip(run, error)
            self._drop_step()

    def apply(self, run: "Run") -> None:
        if self._step is None:
            return
        try:
            self._step.apply(self.seconds)
            if run.options.survey:
                self._step.describe()
        except (MemsyncError, OSError) as error:
            _skip(run, error)
        finally:
            self._drop_step()

    def forget(self, run: "Run") -> None:
        from memsync.claude_mem.index import forget_problems

        forget_problems(run)

    def _drop_step(self) -> None:
        if self._step is not None:
            self._step.close()
        self._step = None


def _is_wanted(run: "Run") -> bool:
    config, filters = run.config, run.options.filters
    return bool(
        config.remote
        and config.get("claude_mem.enabled", True)
        and config.get("resources.memory", True)
        and (not filters.providers or "claude-code" in filters.providers)
        and (not filters.tiers or "project-local" in filters.tiers)
        and (not filters.resources or "memory" in filters.resources)
    )


def _skip(run: "Run", error: Exception) -> None:
    run.report.note(f"claude-mem is skipped: {cause(error)}", "memsync doctor")
