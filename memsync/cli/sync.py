"""sync, pull, push, status and diff."""

import os
from dataclasses import replace
from typing import Annotated

import typer

from memsync.cli import arguments, output
from memsync.cli.arguments import (
    DryRun,
    NoFetch,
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
from memsync.cli.running import options, run_sync, show
from memsync.cli.terminal import emit, flags, say, show_diff, warn
from memsync.reports.naming import Name
from memsync.reports.report import HERE, OUT
from memsync.store.texts import difference
from memsync.wording import count

app = typer.Typer()


@app.command("push", help="Publish this device's edits, and write no agent's file.")
@app.command("pull", help="Take in the other devices' edits, and publish nothing.")
@app.command("sync", help="Sync between this device's agents, and with the other devices.")
def sync(
    context: typer.Context,
    dry_run: DryRun = False,
    no_fetch: NoFetch = False,
    strategy: Strategy = "",
    provider: Providers = None,
    tier: Tiers = None,
    resources: Resources = None,
    no_skills: NoSkills = False,
    no_mcp: NoMcp = False,
    project: OnlyProject = False,
    only_global: OnlyGlobal = False,
) -> int:
    asked = options(
        dry_run=dry_run,
        fetch=not no_fetch,
        write=context.info_name != "push",
        publish=context.info_name != "pull",
        strategy=arguments.strategy(strategy),
        filters=arguments.filters(context),
    )
    return show(run_sync(asked))


@app.command()
def status(
    context: typer.Context,
    no_fetch: NoFetch = False,
    provider: Providers = None,
    tier: Tiers = None,
    resources: Resources = None,
    no_skills: NoSkills = False,
    no_mcp: NoMcp = False,
    project: OnlyProject = False,
    only_global: OnlyGlobal = False,
) -> None:
    """Show what a sync would do, and what needs you."""
    asked = options(
        dry_run=True, fetch=not no_fetch, survey=True, strategy="merge", filters=arguments.filters(context)
    )
    report = run_sync(asked)
    if flags.json:
        emit(output.as_json(report))
    if report.remote:
        say(f"Device     {report.device} ({report.device_id})")
        say(f"Remote     {report.remote}")
        say(f"Agents     {', '.join(report.providers)}")
    waiting = f"; {len(report.waiting_projects)} more not cloned here" if report.waiting_projects else ""
    say(f"Memory     {count(report.items or 0, 'item')}, {count(len(report.projects), 'project')}{waiting}")
    for label, text in report.lines.items():
        say(f"{label:<10} {text}")
    output.show_changes(report)
    output.show_attention(report, everything=True)
    if report.failure:
        warn(f"! {report.failure}")
    if report.changes or report.unpublished:
        say(
            "To do this: memsync sync"
            if report.changes
            else f"{count(report.unpublished, 'record')} to publish: memsync sync"
        )
    elif not report.pending and not report.failure:
        say("Up to date.")


@app.command()
def diff(
    context: typer.Context,
    item: Annotated[
        str, typer.Argument(help="A name, key, path or pending id. All, if left out.", show_default=False)
    ] = "",
    unified: Annotated[
        bool, typer.Option("--unified", "-u", help="A unified diff, with the lines around each change.")
    ] = False,
    show_secrets: Annotated[
        bool, typer.Option("--show-secrets", help="Show this device's values, not placeholders.")
    ] = False,
    no_fetch: NoFetch = False,
    provider: Providers = None,
    tier: Tiers = None,
    resources: Resources = None,
    no_skills: NoSkills = False,
    no_mcp: NoMcp = False,
    project: OnlyProject = False,
    only_global: OnlyGlobal = False,
) -> None:
    """Show the text of what a sync would change, and of what needs you."""
    asked = options(dry_run=True, fetch=not no_fetch, texts=True, show_secrets=show_secrets, strategy="merge")
    home = load_home()
    report, name = (
        run_sync(replace(asked, filters=arguments.filters(context)), home),
        Name(item, home.environment),
    )
    changes = [each for each in report.changes if not item or name.fits(each.key, [each.path])]
    pending = [each for each in report.pending.values() if not item or each.is_named(name)]
    diffs = [
        difference(*change.texts or ("", ""), (change.path.replace(os.sep, "/"),) * 2, 3 if unified else 0)
        for change in changes
    ]
    if flags.json:
        listed = [
            output.change_as_json(change) | {"diff": text}
            for change, text in zip(changes, diffs, strict=True)
        ]
        emit(
            {
                "changes": listed,
                "pending": [
                    {"id": each.id, "summary": each.summary, "diff": report.details[each.id]}
                    for each in pending
                ],
            }
        )
    for change, text in zip(changes, diffs, strict=True):
        way = (
            f"edited in {change.path}"
            if change.direction in (OUT, HERE)
            else f"from {change.device}, to {change.path}"
        )
        say(f"\n{change.key.label}: {change.action}, {way}", "bold")
        show_diff(
            text
            if unified
            else "\n".join(line for line in text.splitlines()[2:] if not line.startswith("@@"))
        )
    for each in pending:
        say(f"\n{each.summary}", "bold")
        show_diff(report.details[each.id])
        say(each.command)
    if report.failure:
        warn(f"! {report.failure}")
    if not changes and not pending:
        say(f"Nothing that differs is called {item}." if item else "No differences.")
