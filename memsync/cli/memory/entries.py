"""read, list, forget, edit, move and pin."""

from typing import Annotated

import typer

from memsync.cli.free_text import TextCommand
from memsync.cli.memory import common
from memsync.cli.memory.common import Before, Format, Project, Row, Scope, Since, Topic, Type, opened
from memsync.cli.terminal import can_ask, confirm, say
from memsync.errors import USAGE, MemsyncError
from memsync.fast.index import mark_changed
from memsync.memory import indexing, recall, topics
from memsync.memory.documents import Found
from memsync.memory.here import Here

app = typer.Typer()

Ids = Annotated[list[str] | None, typer.Argument(help="Ids, or their starts.", show_default=False)]


@app.command()
def read(
    ids: Ids = None,
    topic: Topic = "",
    type_: Type = "",
    scope: Scope = "",
    project: Project = "",
    since: Since = "",
    before: Before = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="Only the newest so many.")] = 0,
    reverse: Annotated[bool, typer.Option("--reverse", help="The newest first.")] = False,
    form: Format = "text",
) -> None:
    """Print entries, oldest first, or the whole of a search result."""

    def show(row: Row) -> None:
        names = (row["id"], row.get("type") or row["kind"], row.get("topic") or row.get("task"))
        say(f"{'  '.join(filter(None, names))}  ({common.origin(row)})", "bold")
        say(row["text"] + "\n")

    form = common.chosen_format(form)
    with opened() as here:
        wanted = recall.filter_of(
            here, topic=topic, type=type_, scope=scope, project=project, since=since, before=before
        )
        rows = recall.read(here, wanted, limit, ids or [])
    columns = "id time type topic scope agent device project text"
    common.show_rows(rows[::-1] if reverse else rows, form, columns, show, "There are no such entries.")


@app.command("list")
def list_(
    type_: Type = "",
    scope: Scope = "",
    project: Project = "",
    since: Since = "",
    before: Before = "",
    form: Format = "text",
) -> None:
    """List the topics, the last changed first."""

    def show(row: Row) -> None:
        types = ", ".join(row["types"] + ["pinned"] * row["pinned"])
        last = common.clock(row["last_updated"])
        say(f"{row['topic']:<24} {row['entries']:>5}  {last}  {row['scope']:<14} {types}")

    form = common.chosen_format(form)
    with opened() as here:
        wanted = recall.filter_of(here, type=type_, scope=scope, project=project, since=since, before=before)
        rows = recall.listing(here, wanted)
    columns = "topic entries last_updated types scope pinned"
    common.show_rows(rows, form, columns, show, "There are no topics. Start one with `memsync save`.")


def _chosen(here: Here, ids: list[str] | None, **given: str) -> list[Found]:
    if any(given.values()) if ids else not given.get("topic"):
        raise MemsyncError("give either ids or --topic; filters go with --topic", USAGE)
    with indexing.current(here, here.team) as db:
        if ids:
            return topics.by_ids(db, here, ids)
        return topics.in_topic(db, here, recall.filter_of(here, **given))


def _entries(found: list[Found]) -> str:
    return "1 entry" if len(found) == 1 else f"{len(found)} entries"


@app.command()
def forget(
    ids: Ids = None, topic: Topic = "", type_: Type = "", scope: Scope = "", before: Before = ""
) -> None:
    """Remove entries, or a whole topic, from every device."""
    with opened(changes=True) as here:
        found = _chosen(here, ids, topic=topic, type=type_, scope=scope, before=before)
        if ids or confirm(f"Forget {_entries(found)} of {topic}?", default=False):
            topics.forget(here, found)
            common.done({"forgotten": [each.doc.entry for each in found]}, f"Forgot {_entries(found)}.")


@app.command(cls=TextCommand)
def edit(
    id_: Annotated[str, typer.Argument(metavar="ID", show_default=False)] = "",
    text: Annotated[
        list[str] | None, typer.Argument(help="The new text; - reads it.", show_default=False)
    ] = None,
    topic: Topic = "",
    type_: Type = "",
    scope: Scope = "",
) -> None:
    """Give an entry a new text or type. With neither, or with --topic, open its file in your editor."""
    with opened(changes=True) as here:
        found = _chosen(here, [id_] if id_ else [], topic=topic, scope=scope)[-1]
        new = common.given_text(text, from_input=False)
        if id_ and (new.strip() or type_):
            topics.edit(here, found, new, type_)
            common.done({"id": found.doc.entry, "path": found.source}, f"Changed {found.doc.entry}.")
        elif can_ask() and not type_:
            from memsync.cli.running import open_in_editor  # loads the whole sync

            open_in_editor(here.home, found.source)
            mark_changed(here.paths)
        else:
            raise MemsyncError(f"give an id and a new text or --type, or edit {found.source} yourself", USAGE)


@app.command()
def move(
    ids: Ids = None,
    topic: Topic = "",
    scope: Scope = "",
    to_topic: Annotated[str, typer.Option(metavar="NAME", help="The topic to move to.")] = "",
    to_scope: Annotated[str, typer.Option(metavar="SCOPE", help="The scope to move to.")] = "",
) -> None:
    """Move entries, or a whole topic, to another topic or scope. What is there already stays."""
    if not to_topic and not to_scope:
        raise MemsyncError("say where to, with --to-topic or --to-scope", USAGE)
    with opened(changes=True) as here:
        found = _chosen(here, ids, topic=topic, scope=scope)
        topics.move(here, found, to_topic, to_scope)
        common.done({"moved": [each.doc.entry for each in found]}, f"Moved {_entries(found)}.")


@app.command()
def pin(
    topic: Annotated[str, typer.Argument(show_default=False)],
    scope: Scope = "",
    off: Annotated[bool, typer.Option("--off", help="Take the pin away.")] = False,
) -> None:
    """Put a topic first in every briefing."""
    with opened(changes=True) as here:
        topics.pin(here, _chosen(here, [], topic=topic, scope=scope), not off)
        common.done({"topic": topic, "pinned": not off}, f"{'Unpinned' if off else 'Pinned'} {topic}.")
