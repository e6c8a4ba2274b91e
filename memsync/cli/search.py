"""search, context, profile and serve."""

from typing import Annotated

import typer

from memsync.cli.free_text import QueryCommand
from memsync.cli.home import load_home
from memsync.cli.memory_common import (
    Before,
    Format,
    Project,
    Row,
    Scope,
    Since,
    Topic,
    Type,
    chosen_format,
    done,
    opened,
    origin,
    show_rows,
)
from memsync.cli.running import changing, options, run_sync, show
from memsync.cli.terminal import say
from memsync.errors import USAGE, MemsyncError
from memsync.system.config import require_setup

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
    from memsync.memory import recall

    def show_row(row: Row) -> None:
        name = row.get("topic") or row.get("task")
        say(
            f"{row.get('type') or row.get('phase') or row['kind']}  {name}  ({origin(row)})  {row['id']}",
            "bold",
        )
        say(f"  {row['snippet']}")

    form = chosen_format(form)
    with opened() as spot:
        given = {"kind": kind, "type": type_, "topic": topic, "scope": scope, "project": project}
        rows = recall.find(
            spot, " ".join(query), recall.filter_of(spot, **given, since=since, before=before), limit
        )
    columns = (
        "id",
        "time",
        "kind",
        "type",
        "topic",
        "task",
        "scope",
        "agent",
        "device",
        "project",
        "snippet",
    )
    show_rows(rows, form, columns, show_row, "Nothing was found.")


@app.command()
def context(
    budget: Annotated[int | None, typer.Option(metavar="N", min=200, help="At most N characters.")] = None,
    agent: Annotated[
        str, typer.Option("--agent", metavar="ID", help="Leave out what this agent loads by itself.")
    ] = "",
) -> None:
    """Print a short briefing for the project in this folder."""
    from memsync.memory import boundaries, briefing

    with opened() as spot:
        boundaries.settle(spot.home, spot.store)
        text = briefing.for_command(spot, budget or 0, agent)
        done({"project": spot.project, "text": text}, text or "Nothing has been saved for this project yet.")


@app.command()
def profile(
    agent_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="What every agent is called.")
    ] = None,
    user_name: Annotated[str | None, typer.Option(metavar="NAME", help="What you are called.")] = None,
    line: Annotated[
        str | None, typer.Option("--context", metavar="TEXT", help="A line for every agent.")
    ] = None,
) -> int:
    """Show or set what every agent is told about itself and you. An empty value removes one."""

    config = load_home().config
    require_setup(config)
    given = {"agent_name": agent_name, "user_name": user_name, "context": line}
    changes: dict[tuple[str, ...], str | None] = {
        ("profile", name): value or None for name, value in given.items() if value is not None
    }
    if changes:
        config.save(changes)
        return show(run_sync(options()))
    table = config.get("profile", {})
    done(table, "\n".join(f"{name}: {value}" for name, value in table.items()) or "No profile is set.")
    return 0


@app.command()
def serve(
    register: Annotated[bool, typer.Option("--register", help="Add this server to the agents.")] = False,
    unregister: Annotated[bool, typer.Option("--unregister", help="Take it away from them.")] = False,
) -> int:
    """Offer memory to an agent as an MCP server, on standard input and output."""
    from importlib.util import find_spec

    from memsync.memory import registering

    require_setup(load_home().config)
    if register and unregister:
        raise MemsyncError("give --register or --unregister, not both", USAGE)
    if unregister:
        with changing() as sync:
            registering.unregister(sync.store)
        return show(sync.report)
    if not find_spec("mcp"):
        raise MemsyncError("this needs the MCP SDK; install memsync with its extra, as `memsync[serve]`")
    if register:
        from memsync.system.launcher import program

        with changing() as sync:
            registering.register(sync.store, program(sync.home.environment))
        return show(sync.report)
    from memsync.memory.serve import server

    server.run()
    return 0
