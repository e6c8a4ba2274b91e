"""search and context."""

from typing import Annotated

import typer

from memsync.cli.free_text import QueryCommand
from memsync.cli.memory import common
from memsync.cli.memory.common import Before, Format, Project, Row, Scope, Since, Topic, Type, opened
from memsync.cli.terminal import say
from memsync.memory import briefing, recall, sessions

app = typer.Typer()


@app.command(cls=QueryCommand)
def search(
    query: Annotated[list[str], typer.Argument(help='Words, or a "phrase" in quotes.', show_default=False)],
    kind: Annotated[
        str, typer.Option("--kind", metavar="KIND", help="Such as entry, note, skill or journal.")
    ] = "",
    type_: Type = "",
    topic: Topic = "",
    scope: Scope = "",
    project: Project = "",
    since: Since = "",
    before: Before = "",
    limit: Annotated[int, typer.Option(min=1, help="How many results.")] = 10,
    form: Format = "text",
) -> None:
    """Search entries, notes, instructions, skills, the journal and sessions, from every device."""

    def show_row(row: Row) -> None:
        name = row.get("topic") or row.get("task")
        kind = row.get("type") or row.get("phase") or row["kind"]
        say(f"{kind}  {name}  ({common.origin(row)})  {row['id']}", "bold")
        say(f"  {row['snippet']}")

    form = common.chosen_format(form)
    with opened() as here:
        given = {"kind": kind, "type": type_, "topic": topic, "scope": scope, "project": project}
        wanted = recall.filter_of(here, **given, since=since, before=before)
        rows = recall.find(here, " ".join(query), wanted, limit)
    columns = "id time kind type topic task scope agent device project snippet"
    common.show_rows(rows, form, columns, show_row, "Nothing was found.")


@app.command()
def context(
    budget: Annotated[int | None, typer.Option(metavar="N", min=200, help="At most N characters.")] = None,
    agent: Annotated[
        str, typer.Option("--agent", metavar="ID", help="Leave out what this agent loads by itself.")
    ] = "",
) -> None:
    """Print a short briefing for the project in this folder."""
    with opened() as here:
        sessions.journal_boundaries(here.home, here.store)
        text = briefing.for_command(here, budget or 0, agent)
        common.done({"project": here.project, "text": text}, text or briefing.NOTHING)
