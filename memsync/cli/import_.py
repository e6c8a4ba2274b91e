"""import."""

import os
from typing import Annotated

import typer

from memsync.claude_mem import cm_sync
from memsync.cli.arguments import DryRun, Resources, Tiers, words
from memsync.cli.home import load_home
from memsync.cli.running import changing, choose, options, run_sync, show
from memsync.cli.terminal import can_ask, flags, say
from memsync.commands import import_project as importing
from memsync.errors import USAGE, MemsyncError
from memsync.kinds import RESOURCES
from memsync.memory import memctl
from memsync.places.filters import Filters
from memsync.reports.report import Report
from memsync.sync.pipeline import locked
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

    home = load_home()
    source = home.environment.expand(source)
    if not os.path.isdir(source):
        raise MemsyncError(f"{source} is not a folder", USAGE)
    if cm_sync.is_repository(source):
        with changing(dry_run=dry_run) as sync:
            rows, report = cm_sync.import_repository(
                sync.home, sync.store, sync.checkouts, sync.options, source
            )
            sync.add(report)
        return _show_count(sync.report, rows, "new row")
    # A project that holds a store is imported as a project; its store can be named by itself.
    if memctl.is_store(source) and not os.path.exists(os.path.join(source, ".git")):
        entries = memctl.import_store(home, source, dry_run)
        return _show_count(run_sync(options(dry_run=dry_run)), entries, "new item")
    words([strategy], "--strategy", importing.STRATEGIES)
    filters = Filters(
        tiers=words(tier, "--tier", ("project", "project-local")),
        resources=words(resources, "--resources", RESOURCES),
    )
    prompt = choose if can_ask() and not flags.yes and not dry_run else None
    folder = home.environment.folder
    request = importing.Request(
        source, folder, words(from_agents), words(to_agents), filters, strategy, prompt
    )
    with locked(home, options(dry_run=dry_run)) as store:
        report = importing.import_project(home, store, request)
    if report.changes and not dry_run and (home.config.remote or initialised_root(folder)):
        report = report.followed_by(run_sync(options(filters=Filters(project=folder))))
    return show(report)


def _show_count(report: Report, number: int, noun: str) -> int:
    report.more["imported"] = number
    say(f"{'Would import' if report.dry_run else 'Imported'} {count(number, noun)}.")
    return show(report)
