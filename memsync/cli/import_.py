"""import."""

import os
from typing import Annotated

import typer

from memsync.cli.arguments import DryRun, Resources, Tiers, words
from memsync.cli.progress import Bar
from memsync.cli.running import Prompter, here, options, run_sync, show, working_folder
from memsync.cli.terminal import can_ask, flags, say
from memsync.errors import USAGE, MemsyncError
from memsync.kinds import RESOURCES
from memsync.reports.report import Report
from memsync.sync.options import Filters
from memsync.sync.pipeline import opened
from memsync.system.config import initialised_root
from memsync.wording import count

app = typer.Typer()


@app.command("import")
def import_(
    source: Annotated[str, typer.Argument(help="Another project, a memctl store or a cm-sync repository.")],
    from_agents: Annotated[
        list[str] | None, typer.Option("--from", metavar="ID", help="Read only this agent's files.")
    ] = None,
    to_agents: Annotated[
        list[str] | None, typer.Option("--to", metavar="ID", help="Write only this agent's files.")
    ] = None,
    resources: Resources = None,
    tier: Tiers = None,
    strategy: Annotated[
        str, typer.Option(help="Where both have an item: prompt, skip, replace or append.")
    ] = "prompt",
    dry_run: DryRun = False,
) -> int:
    """Bring another project's memory into this one. Run twice, it adds nothing."""
    from memsync.claude_mem import cm_sync
    from memsync.commands import import_project as importing
    from memsync.memory import memctl

    source = os.path.expanduser(source)
    if not os.path.isdir(source):
        raise MemsyncError(f"{source} is not a folder", USAGE)
    paths, config = here()
    if cm_sync.is_repository(source):
        rows: list[int] = []
        report = run_sync(
            options(dry_run=dry_run, act=lambda run: rows.append(cm_sync.import_repository(run, source)))
        )
        return _show_count(report, sum(rows), "new row")
    # A project that holds a store is imported as a project; its store can be named by itself.
    if memctl.is_store(source) and not os.path.exists(os.path.join(source, ".git")):
        entries = memctl.import_store(paths, config, source, dry_run)
        return _show_count(run_sync(options(dry_run=dry_run)), entries, "new item")
    words([strategy], "--strategy", importing.STRATEGIES)
    filters = Filters(
        tiers=words(tier, "--tier", ("project", "project-local")),
        resources=words(resources, "--resources", RESOURCES),
    )
    prompt = Prompter(Bar(), options()).choose if can_ask() and not flags.yes and not dry_run else None
    folder = working_folder()
    request = importing.Request(source, folder, words(from_agents), words(to_agents), strategy, prompt)
    with opened(paths, config, options(dry_run=dry_run, filters=filters)) as run:
        importing.import_project(run, request)
    report = run.report
    if report.changes and not dry_run and (config.remote or initialised_root(folder)):
        report.take_in(run_sync(options(filters=Filters(project=folder))))
    return show(report)


def _show_count(report: Report, number: int, noun: str) -> int:
    report.more["imported"] = number
    say(f"{'Would import' if report.dry_run else 'Imported'} {count(number, noun)}.")
    return show(report)
