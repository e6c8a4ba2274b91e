"""journal, and capture, which writes the daily log."""

from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli import memory
from memsync.cli.arguments import Many, TextCommand, group, words
from memsync.cli.home import load_home
from memsync.cli.memory import Agent, Format, Project, Row, Since, opened
from memsync.errors import UsageError
from memsync.memory import journal, recall, worklog
from memsync.system import durations
from memsync.terminal import LISTED, emit, say, warn
from memsync.wording import count, local_time

app = Typer()
commands = group(app, "journal", "Record and follow work across agents and devices.")

Task = Annotated[str, Option("--task", metavar="NAME", help="The task's name.")]
_COLUMNS = "id time kind task phase status agent device project text"


@commands.command(cls=TextCommand)
def append(
    task: Task,
    phase: Annotated[str, Option("--phase", metavar="PHASE", help="start, step, fail or done.")],
    text: Annotated[Many, Argument(help="What happened, or - to read standard input.")] = None,
    status: Annotated[
        str, Option(metavar="WORD", help="A word for how the task stands, such as blocked.")
    ] = "",
    agent: Agent = "",
) -> None:
    """Add an event to a task."""
    with opened(agent, changes=True) as here:
        entry = journal.append(here, task, phase, memory.given_text(text, from_input=False), status)
        emit({"id": entry.id, "task": task, "phase": phase}, f"Journalled {task}: {phase}.")


@commands.command()
def status(form: Format = "text") -> None:
    """Show open failures, and what is in progress where."""
    form = memory.chosen_format(form)
    with opened() as here:
        groups = recall.journal_status(here)
    if form == "json":
        emit(groups)
    elif form == "tsv" or not any(groups.values()):
        rows = [row for each in groups.values() for row in each]
        memory.show_rows(rows, form, _COLUMNS, _show, "Nothing is open.")
    else:
        for name, rows in groups.items():
            if rows:
                say(name.replace("_", " ").capitalize(), "bold")
            for row in rows:
                _show(row, "  ")


@commands.command()
def read(task: Task, project: Project = "", form: Format = "text") -> None:
    """Print every event of a task, oldest first."""
    _events(form, 0, topic=task, project=project)


@commands.command()
def tail(
    limit: Annotated[int, Option("--limit", "-n", min=1, help="How many events.")] = 20,
    project: Project = "",
    form: Format = "text",
) -> None:
    """Print the last events, sessions' starts and ends included."""
    _events(form, limit, project=project)


@commands.command()
def log(
    since: Since = "7d",
    project: Project = "",
    repositories: Annotated[
        Many, Option("--repo", metavar="PATH", help="List the commits made here too.")
    ] = None,
) -> None:
    """Print a Markdown work log of events, session summaries and commits."""
    with opened() as here:
        wanted = recall.filter_of(here, since=since, project=project)
        text = worklog.markdown(here, wanted, repositories or [])
        emit({"text": text}, text)


def _events(form: str, limit: int, **given: str) -> None:
    form = memory.chosen_format(form)
    with opened() as here:
        rows = recall.journal_events(here, recall.filter_of(here, **given), limit)
    memory.show_rows(rows, form, _COLUMNS, _show, "There are no such events.")


def _show(row: Row, indent: str = "") -> None:
    task = row["task"] if row["kind"] == "journal" else f"session {row['task'][:6]}"
    state = f" [{row['status']}]" if row["status"] else ""
    text = f": {' '.join(row['text'].split())}" if row["text"] else ""
    say(f"{indent}{task} {row['phase']}{state} ({memory.origin(row)}){text}")


@app.command()
def capture(
    agent: Annotated[Many, Option(metavar="ID", help="Only these agents' sessions.")] = None,
    idle: Annotated[
        str, Option(metavar="TIME", help="A session counts as finished after this silence.")
    ] = "30m",
    days: Annotated[int, Option(metavar="N", min=0, help="How far to look back; 0 is no limit.")] = 30,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the summaries and save nothing.")] = False,
) -> None:
    """Put a few lines about each finished session in the daily log."""
    from memsync.memory.capture import collect  # loads the secret scanner

    silence = durations.seconds(idle, bare="m")
    if silence is None:
        raise UsageError(f"--idle takes minutes or a time such as {durations.EXAMPLES}, not `{idle}`")
    home = load_home()
    report = collect.capture(home, words(agent), idle=silence / durations.MINUTE, days=days, dry_run=dry_run)
    emit(vars(report) | {"captured": [each._asdict() for each in report.captured]})
    for each in report.captured if dry_run else report.captured[-LISTED:]:
        say(f"{local_time(each.at)}  {each.agent}  {home.paths.show(each.folder)}".rstrip(), "bold")
        say(each.text)
    for warning in report.warnings:
        warn(warning)
    if report.running:
        say(f"{count(report.running, 'session')} may still be running: memsync capture --idle 0")
    say(f"{'Would capture' if dry_run else 'Captured'} {count(len(report.captured), 'session')}.")
