"""capture."""

from typing import Annotated

import typer

from memsync.cli.arguments import words
from memsync.cli.home import load_home
from memsync.cli.terminal import LISTED, emit, flags, say, warn
from memsync.errors import USAGE, MemsyncError
from memsync.memory.capture import collect
from memsync.system import durations
from memsync.wording import count, local_time

app = typer.Typer()


@app.command()
def capture(
    agent: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only these agents' sessions.")
    ] = None,
    idle: Annotated[
        str, typer.Option(metavar="TIME", help="A session counts as finished after this silence.")
    ] = "30m",
    days: Annotated[int, typer.Option(metavar="N", min=0, help="How far to look back; 0 is no limit.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the summaries and save nothing.")] = False,
) -> None:
    """Put a few lines about each finished session in the daily log."""
    silence = durations.seconds(f"{idle}m" if idle.isdigit() else idle)
    if silence is None:
        raise MemsyncError(
            f"--idle takes minutes or a time such as {durations.EXAMPLES}, not `{idle}`", USAGE
        )
    home = load_home()
    report = collect.capture(home, words(agent), idle=silence / durations.MINUTE, days=days, dry_run=dry_run)
    if flags.json:
        emit(vars(report) | {"captured": [each._asdict() for each in report.captured]})
    for each in report.captured if dry_run else report.captured[-LISTED:]:
        say(f"{local_time(each.at)}  {each.agent}  {home.paths.show(each.folder)}".rstrip(), "bold")
        say(each.text)
    for warning in report.warnings:
        warn(warning)
    if report.running:
        say(f"{count(report.running, 'session')} may still be running: memsync capture --idle 0")
    say(f"{'Would capture' if dry_run else 'Captured'} {count(len(report.captured), 'session')}.")
