"""init and import: bringing a project or another store into memsync."""

import os
from functools import partial
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.claude_mem import cm_sync
from memsync.cli.arguments import DryRun, Many, Resources, Tiers, one_of, words
from memsync.cli.home import load_home
from memsync.cli.running import changing, choose, options, run_sync, show
from memsync.commands import import_project as importing
from memsync.commands.init import write_project_config
from memsync.errors import UsageError
from memsync.git.checkout import find_tree
from memsync.kinds import RESOURCES
from memsync.memory import memctl
from memsync.memory.teaching import add_block
from memsync.places.filters import Filters
from memsync.reports import Report
from memsync.store.backups import Backup
from memsync.sync.pipeline import locked
from memsync.system.config import initialised_root
from memsync.terminal import can_ask, flags, say, warn
from memsync.wording import count

app = Typer()


@app.command()
def init(
    providers: Annotated[
        Many, Option(metavar="LIST", help="The team's agents. Default: those found.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a config that is there.")] = False,
    teach: Annotated[
        bool, Option("--teach", help="Add a block about the memory commands to the instructions.")
    ] = False,
) -> int:
    """Make this project's instructions, rules, skills and servers one memory for all its agents."""
    home = load_home()
    folder = home.environment.folder
    path, names, notes = write_project_config(home, words(providers), force=force)
    say(f"{path} is set for {', '.join(names)}. Commit it to share it with your team.")
    for note in notes:
        say(note)
    if teach:
        for changed in add_block(find_tree(os.path.realpath(folder)).root, Backup(home.paths)):
            say(f"{os.path.basename(changed)} now teaches the memory commands.")
    strategy = "" if flags.yes else "prompt"
    filters = Filters(project=folder)
    report = run_sync(load_home(), filters=filters, strategy=strategy, agrees=True)
    for line in report.settled if flags.quiet else ():  # nothing is agreed to in silence
        warn(line, "")
    return show(report)


@app.command("import")
def import_(
    source: Annotated[str, Argument(help="Another project, a memctl store or a cm-sync repository.")],
    from_agents: Annotated[Many, Option("--from", metavar="ID", help="Read only this agent's files.")] = None,
    to_agents: Annotated[Many, Option("--to", metavar="ID", help="Write only this agent's files.")] = None,
    resources: Resources = None,
    tier: Tiers = None,
    strategy: Annotated[
        str, Option(metavar="CHOICE", help="Where both have an item: prompt, skip, replace or append.")
    ] = "prompt",
    dry_run: DryRun = False,
) -> int:
    """Bring another project's memory into this one. Run twice, it adds nothing."""
    home = load_home()
    source = home.environment.expand(source)
    if not os.path.isdir(source):
        raise UsageError(f"{source} is not a folder")
    if cm_sync.device_folders(source):
        with changing(dry_run=dry_run) as sync:
            rows, report = cm_sync.import_repository(sync, source)
            sync.add(report)
        return _show_count(sync.report, rows, "new row")
    # A checkout that holds a memctl store is imported as a project. To import the store, name its folder.
    if memctl.store_at(source) and not os.path.exists(os.path.join(source, ".git")):
        entries = memctl.import_store(home, source, dry_run)
        return _show_count(run_sync(home, dry_run=dry_run), entries, "new item")
    strategy = one_of(strategy, "--strategy", importing.STRATEGIES) or importing.PROMPT
    tiers = words(tier, "--tier", ("project", "project-local"))
    filters = Filters(tiers=tiers, resources=words(resources, "--resources", RESOURCES))
    prompt = partial(choose, home) if can_ask() and not flags.yes and not dry_run else None
    folder = home.environment.folder
    agents = words(from_agents), words(to_agents)
    request = importing.Request(source, folder, *agents, filters, strategy, prompt)
    with locked(home, options(home, dry_run=dry_run)) as store:
        report = importing.import_project(home, store, request)
    if report.changes and not dry_run and (home.config.remote or initialised_root(folder)):
        report = report.followed_by(run_sync(home, filters=Filters(project=folder)))
    return show(report)


def _show_count(report: Report, number: int, noun: str) -> int:
    report.more["imported"] = number
    say(f"{'Would import' if report.dry_run else 'Imported'} {count(number, noun)}.")
    return show(report)
