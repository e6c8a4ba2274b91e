"""The journal's commands."""

from typing import Annotated

import typer

from memsync.cli.free_text import TextCommand
from memsync.cli.memory import common
from memsync.cli.memory.common import Agent, Format, Project, Row, Since, opened
from memsync.cli.terminal import emit, say
from memsync.memory import journal, recall, worklog

app = typer.Typer()
commands = typer.Typer(help="Record and follow work across agents and devices.")
app.add_typer(commands, name="journal")

Task = Annotated[str, typer.Option("--task", metavar="NAME", help="The task's name.")]
_COLUMNS = "id time kind task phase status agent device project text"


@commands.command(cls=TextCommand)
def append(
    task: Task,
    phase: Annotated[str, typer.Option("--phase", metavar="PHASE", help="start, step, fail or done.")],
    text: Annotated[
        list[str] | None, typer.Argument(help="What happened; - reads it.", show_default=False)
    ] = None,
    status: Annotated[str, typer.Option(metavar="WORD", help="Such as blocked.")] = "",
    agent: Agent = "",
) -> None:
    """Add an event to a task."""
    with opened(agent, changes=True) as here:
        entry = journal.append(here, task, phase, common.given_text(text, from_input=False), status)
        common.done({"id": entry.id, "task": task, "phase": phase}, f"Journalled {task}: {phase}.")


@commands.command()
def status(form: Format = "text") -> None:
    """Show open failures, and what is in progress where."""
    form = common.chosen_format(form)
    with opened() as here:
        groups = recall.journal_status(here)
    if form == "json":
        emit(groups)
    elif form == "tsv" or not any(groups.values()):
        rows = [row for group in groups.values() for row in group]
        common.show_rows(rows, form, _COLUMNS, _show, "Nothing is open.")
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
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many events.")] = 20,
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
        list[str] | None, typer.Option("--repo", metavar="PATH", help="List the commits made here too.")
    ] = None,
) -> None:
    """Print a Markdown work log of events, session summaries and commits."""
    with opened() as here:
        text = worklog.markdown(
            here, recall.filter_of(here, since=since, project=project), repositories or []
        )
        common.done({"text": text}, text)


def _events(form: str, limit: int, **given: str) -> None:
    form = common.chosen_format(form)
    with opened() as here:
        rows = recall.journal_events(here, recall.filter_of(here, **given), limit)
    common.show_rows(rows, form, _COLUMNS, _show, "There are no such events.")


def _show(row: Row, indent: str = "") -> None:
    task = row["task"] if row["kind"] == "journal" else f"session {row['task'][:6]}"
    state = f" [{row['status']}]" if row["status"] else ""
    text = f": {' '.join(row['text'].split())}" if row["text"] else ""
    say(f"{indent}{task} {row['phase']}{state} ({common.origin(row)}){text}")
