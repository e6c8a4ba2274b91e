"""A progress bar that appears only once a sync has become long enough to wonder about."""

import sys
import time
from typing import TYPE_CHECKING

from memsync.cli.terminal import flags

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.5


class Bar:
    def __init__(self) -> None:
        self._wanted = sys.stderr.isatty() and not flags.quiet and not flags.json
        self._from = time.monotonic() + _PATIENCE_SECONDS
        self._bar: Progress | None = None

    def update(self, stage: str, done: int, total: int) -> None:
        if done >= total:
            self.close()
        elif self._bar:
            self._bar.update(self._bar.task_ids[0], description=stage, completed=done, total=total)
        elif self._wanted and time.monotonic() > self._from:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(stage, completed=done, total=total)
            self._bar.start()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
