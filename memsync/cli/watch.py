"""watch."""

import json
import time
from typing import Annotated

import typer

from memsync.automate.watch import Watcher
from memsync.cli import arguments, output
from memsync.cli.arguments import (
    NoMcp,
    NoSkills,
    OnlyGlobal,
    OnlyProject,
    Providers,
    Resources,
    Strategy,
    Tiers,
)
from memsync.cli.home import load_home
from memsync.cli.terminal import flags, say, warn
from memsync.errors import USAGE, MemsyncError
from memsync.reports.report import Report
from memsync.system.config import require_setup

app = typer.Typer()


@app.command()
def watch(
    context: typer.Context,
    debounce: Annotated[
        int, typer.Option(metavar="MS", min=0, max=600_000, help="How long edits must have rested.")
    ] = 500,
    strategy: Strategy = "",
    provider: Providers = None,
    tier: Tiers = None,
    resources: Resources = None,
    no_skills: NoSkills = False,
    no_mcp: NoMcp = False,
    project: OnlyProject = False,
    only_global: OnlyGlobal = False,
) -> None:
    """Sync whenever edits settle, and poll the remote, until stopped. --json prints a line for each sync."""
    if arguments.strategy(strategy) == "prompt":
        raise MemsyncError("watch never prompts; use --strategy merge, lww or fail", USAGE)
    home, filters = load_home(), arguments.filters(context)
    require_setup(home.config, home.environment.folder)
    say("Watching. Stop with Ctrl-C.")
    Watcher(home, filters, debounce, arguments.strategy(strategy), _Teller().tell).run()


class _Teller:
    """Says what is new, and a lasting trouble only once."""

    def __init__(self) -> None:
        self._troubles: set[str] = set()
        self._failure = ""

    def tell(self, outcome: Report | str) -> None:
        report = outcome if isinstance(outcome, Report) else Report(failure=MemsyncError(outcome))
        troubles = {*report.pending, *(note.text for note in report.notes)}
        failure = str(report.failure or "")
        new_trouble, new_failure = troubles - self._troubles, failure not in ("", self._failure)
        mended = self._failure and not failure
        self._troubles |= troubles
        if report.changes or report.published or new_trouble or new_failure or mended:
            if flags.json:
                print(json.dumps(output.as_json(report)), flush=True)
            say(time.strftime("%H:%M:%S"), "dim")
            output.show_changes(report)
            if new_trouble:
                output.show_attention(report, everything=False)
            if new_failure:
                warn(f"! {failure}")
            elif not failure:
                say(output.last_line(report))
        self._failure = failure
