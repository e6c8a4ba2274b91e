"""setup and init."""

import os
from typing import Annotated

import typer

from memsync.cli import claude_mem, output
from memsync.cli import devices as protecting
from memsync.cli.arguments import DryRun, words
from memsync.cli.offers import offer
from memsync.cli.running import here, options, run_sync, show, working_folder
from memsync.cli.terminal import ask, can_ask, confirm, flags, say
from memsync.commands.init import write_project_config
from memsync.commands.setup import Request, Setup, planning
from memsync.git.checkout import find_tree
from memsync.home import Home
from memsync.model.keys import Scope
from memsync.reports.report import OUT, Report
from memsync.sync.options import Filters
from memsync.system.environment import Environment
from memsync.wording import count

app = typer.Typer()

Providers = Annotated[
    list[str] | None, typer.Option(metavar="LIST", help="Agents to enable, even if not installed yet.")
]


@app.command()
def setup(
    remote: Annotated[
        str,
        typer.Argument(
            help="A private git repository. Default: $MEMSYNC_REMOTE, or a local one.", show_default=False
        ),
    ] = "",
    name: Annotated[
        str, typer.Option(help="What to call this device. Default: its host name.", show_default=False)
    ] = "",
    providers: Providers = None,
    exclude_project: Annotated[
        list[str] | None,
        typer.Option(metavar="PROJECT", help="A path, name or remote pattern to keep on this device."),
    ] = None,
    receive_only: Annotated[
        bool | None,
        typer.Option("--receive-only/--publish", help="Never publish from this device.", show_default=False),
    ] = None,
    no_hooks: Annotated[bool, typer.Option("--no-hooks", help="Add no hooks to the agents.")] = False,
    no_skill: Annotated[bool, typer.Option("--no-skill", help="Leave out the memsync skill.")] = False,
    schedule: Annotated[bool, typer.Option("--schedule", help="Also sync every 15 minutes.")] = False,
    encrypt: Annotated[bool, typer.Option("--encrypt", help="Encrypt what the remote holds.")] = False,
    allow_public: Annotated[
        bool, typer.Option("--allow-public", help="Accept an https remote that anyone can read.")
    ] = False,
    dry_run: DryRun = False,
) -> int:
    """Join or start a repository, and sync for the first time."""
    request = Request(remote, name, words(providers), exclude_project or [], receive_only, allow_public)
    while True:
        with planning(*here(), request, dry_run=dry_run) as plan:
            protecting.prepare_encryption(plan, encrypt, dry_run)
            excluded = len(request.excluded)
            asked = options(dry_run=dry_run, search=True, strategy="" if flags.yes else "prompt")
            asked.confirm = lambda report: _agree(plan, report, request, dry_run)
            report = run_sync(asked, plan.config)
        if len(request.excluded) == excluded:
            break
    report.shown = True
    # A refused plan is a dry run too, but one that should promise nothing.
    if dry_run or not report.dry_run:
        home = Home(Environment.current(), plan.paths, plan.config)
        offer(home, report, hooks=not no_hooks, skill=not no_skill, schedule=schedule)
    code = show(report)
    claude_mem.after_setup(plan, report)
    if not report.dry_run and plan.is_local:
        say("Your memory stays on this machine. To share it with others: memsync setup REMOTE")
    protecting.after_setup(plan, report)
    return code


def _agree(plan: Setup, report: Report, request: Request, dry_run: bool) -> bool:
    plan.check(report)
    say(f"Device    {report.device}")
    say(f"Remote    {plan.remote}")
    say(f"Agents    {', '.join(report.providers)}")
    leaving = _show_projects(report, plan)
    output.show_changes(report)
    if dry_run:
        return True
    if leaving and can_ask() and not flags.yes:
        request.excluded += (
            more := words([ask("Projects to keep on this device (names with commas, or Enter for none):")])
        )
        if more:
            return False
    if not confirm("Go ahead?"):
        return False
    plan.save()
    return True


def _show_projects(report: Report, plan: Setup) -> bool:
    if plan.config.get("receive_only"):
        say("Nothing leaves this device: it only receives.")
        return False
    outgoing = [Scope.parse(change.key.scope).project for change in report.changes if change.direction == OUT]
    for kept, title in (
        (False, "Projects whose memory leaves this device"),
        (True, "Projects that stay on this device"),
    ):
        projects = [project for project in report.projects if project.kept == kept]
        if projects:
            say(title, "bold")
        for project in projects:
            items = count(outgoing.count(project.id), "item")
            say(f"  {project.id}  {plan.paths.show(project.path)}  ({items})")
    return any(not project.kept for project in report.projects)


@app.command()
def init(
    providers: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="The team's agents. Default: those found.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a config that is there.")] = False,
    teach: Annotated[
        bool, typer.Option("--teach", help="Add a block about the memory commands to the instructions.")
    ] = False,
) -> int:
    """Make this project's instructions, rules, skills and servers one memory for all its agents."""
    folder = working_folder()
    path, names = write_project_config(*here(), folder, words(providers), force=force)
    say(f"{path} is set for {', '.join(names)}. Commit it to share it with your team.")
    if teach:
        from memsync.memory.teaching import add_block

        for changed in add_block(find_tree(os.path.realpath(folder)).root):
            say(f"{os.path.basename(changed)} now teaches the memory commands.")
    return show(run_sync(options(filters=Filters(project=folder), strategy="" if flags.yes else "prompt")))
