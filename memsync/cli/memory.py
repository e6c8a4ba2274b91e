"""save, read, list, forget, edit, move, pin, search and context."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from typer import Argument, Option, Typer

from memsync.cli.arguments import Many, QueryCommand, TextCommand
from memsync.cli.home import set_up
from memsync.errors import MemsyncError, UsageError
from memsync.fast.index import ENTRY, WORKSPACE, mark_changed
from memsync.memory import briefing, files, indexing, recall, sessions, topics
from memsync.memory.documents import Found
from memsync.memory.entries import MAX_TEXT_BYTES, TYPES
from memsync.memory.here import SCOPES, Here
from memsync.memory.here import opened as opened_here
from memsync.memory.layout import TEAM
from memsync.memory.notes import editing, names, pins
from memsync.model.keys import Key
from memsync.store.store import Store
from memsync.system.writes import read_if_there
from memsync.terminal import can_ask, confirm, emit, flags, remark, say, warn, wrapped
from memsync.wording import count

app = Typer()

Row = dict[str, Any]
_FORMATS = ("text", "tsv", "json")

Agent = Annotated[
    str, Option("--agent", metavar="ID", help="The agent to name as the author. Default: the caller.")
]
Before = Annotated[str, Option(metavar="TIME", help="Only what is older than this.")]
Format = Annotated[str, Option("--format", metavar="FORMAT", help="text, tsv or json.")]
Ids = Annotated[Many, Argument(help="Entries' ids, or their starts; or notes' names.")]
Project = Annotated[str, Option("--project", metavar="ID", help="Only this project; . is the one here.")]
Scope = Annotated[str, Option("--scope", metavar="SCOPE", help=f"Where entries belong: {SCOPES}.")]
Since = Annotated[str, Option(metavar="TIME", help="Only since then: 12h, 7d, 2026-05-03.")]
Text = Annotated[Many, Argument(help="The text. With none, or -, standard input is read.")]
Topic = Annotated[str, Option("--topic", metavar="NAME", help="The topic under which entries are filed.")]
_TYPES = f"{', '.join(TYPES[:-1])} or {TYPES[-1]}."
Type = Annotated[str, Option("--type", metavar="TYPE", help=_TYPES)]


@contextlib.contextmanager
def opened(agent: str = "", *, changes: bool = False) -> Iterator[Here]:
    home = set_up(or_only=False)
    with opened_here(home, home.environment.folder, agent) as here:
        yield here
        for note in here.report.notes:
            remark(note.text)
        if changes:
            here.request_sync()


def given_text(arguments: Many, *, from_input: bool = True) -> str:
    if arguments and arguments != ["-"]:
        return " ".join(arguments)
    if not arguments and (not from_input or not sys.stdin or sys.stdin.isatty()):
        return ""
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    # Too long a text may be cut inside a character. It should be refused for its size, not its encoding.
    return data.decode(errors="replace" if len(data) > MAX_TEXT_BYTES else "surrogateescape")


def chosen_format(form: str) -> str:
    if form not in _FORMATS:
        raise UsageError(f"--format takes {', '.join(_FORMATS)}, not `{form}`")
    flags.json |= form == "json"
    return "json" if flags.json else form


def show_rows(rows: list[Row], form: str, columns: str, show: Callable[[Row], None], none: str) -> None:
    if form == "json":
        emit(rows)
    elif form == "tsv":
        cells = [[_cell(row.get(name, "")) for name in columns.split()] for row in rows]
        say("\n".join("\t".join(line) for line in [columns.upper().split(), *cells]))
    elif not rows:
        say(none)
    else:
        for row in rows:
            show(row)


def _cell(value: object) -> str:
    return ",".join(value) if isinstance(value, list) else " ".join(str(value).split())


def clock(time: str) -> str:
    return time[:16].replace("T", " ")


def origin(row: Row) -> str:
    who = " on ".join(filter(None, (row["agent"], row["device"])))
    if row["kind"] in (ENTRY, WORKSPACE) and row["scope"] == TEAM:
        who = "from the repository"  # anyone who can commit there can forge an origin
    return ", ".join(filter(None, (clock(row["time"]), who, row["project"])))


@app.command(cls=TextCommand)
def save(
    text: Text = None,
    type_: Type = topics.USUAL_TYPE,
    topic: Topic = topics.USUAL_TOPIC,
    scope: Scope = "",
    agent: Agent = "",
) -> None:
    """Save an entry that every agent can find, on every device."""
    with opened(agent, changes=True) as here:
        saved = topics.save(here, given_text(text), type_, topic, scope)
        commit = f" Commit {here.paths.show(saved['path'])} to share it." * (saved["scope"] == "project")
        emit(saved, f"Saved {saved['id']} in {saved['topic']} ({saved['scope']}).{commit}")


@app.command()
def read(
    ids: Ids = None,
    topic: Topic = "",
    type_: Type = "",
    scope: Scope = "",
    project: Project = "",
    since: Since = "",
    before: Before = "",
    limit: Annotated[
        int, Option("--limit", "-n", min=0, help="Print only that many, the newest. 0 is all.")
    ] = 0,
    reverse: Annotated[bool, Option("--reverse", help="The newest first.")] = False,
    form: Format = "text",
) -> None:
    """Print entries, oldest first, or the whole of a note or a search result."""

    def show(row: Row) -> None:
        labels = (row["id"], row.get("type") or row["kind"], row.get("topic") or row.get("task"))
        say(f"{'  '.join(filter(None, labels))}  ({origin(row)})", "bold")
        say(row["text"] + "\n")

    form = chosen_format(form)
    with opened() as here:
        given = {"topic": topic, "type": type_, "scope": scope, "project": project}
        wanted = recall.filter_of(here, **given, since=since, before=before)
        rows = recall.read(here, wanted, limit, ids or [])
    columns = "id time type topic scope agent device project text"
    show_rows(rows[::-1] if reverse else rows, form, columns, show, "There are no such entries.")


@app.command("list")
def list_(
    type_: Type = "",
    scope: Scope = "",
    project: Project = "",
    since: Since = "",
    before: Before = "",
    form: Format = "text",
) -> None:
    """List the topics and notes, the last changed first."""

    def show(row: Row) -> None:
        types = ", ".join(row["types"] + ["pinned"] * row["pinned"])
        last, number = clock(row["last_updated"]), "note" if row["kind"] == names.NOTE else row["entries"]
        say(f"{row['topic']:<24} {number:>5}  {last}  {row['scope']:<14} {types}")

    form = chosen_format(form)
    with opened() as here:
        wanted = recall.filter_of(here, type=type_, scope=scope, project=project, since=since, before=before)
        rows = recall.listing(here, wanted)
    columns = "topic entries last_updated types scope pinned kind"
    show_rows(rows, form, columns, show, "There are no topics. Start one with `memsync save`.")


def _chosen(here: Here, ids: Many, **given: str) -> list[Found]:
    if any(given.values()) if ids else not given.get("topic"):
        raise UsageError("give either ids or --topic; filters go with --topic")
    with indexing.current(here, here.team) as db:
        if ids:
            return topics.by_ids(db, here, ids)
        return topics.in_topic(db, here, recall.filter_of(here, **given))


def _entries(found: list[Found]) -> str:
    return "1 entry" if len(found) == 1 else f"{len(found)} entries"


def _notes(here: Here, given: list[str], *, or_topic: bool = False) -> dict[str, Key]:
    """Those of these names that are notes."""
    with indexing.current(here, here.team) as db:
        given = [name for name in given if not (or_topic and names.is_topic(db, here, name))]
        return {name: key for name in given if (key := names.to_change(db, here, name))}


@contextlib.contextmanager
def _syncing(changed: Iterable[Key] = ()) -> Iterator[Store]:
    """A note is an item, so it is changed in a sync, which writes its files."""
    from memsync.cli import output  # these load the sync engine
    from memsync.cli.running import managing
    from memsync.memory.notes.checking import check

    with managing() as sync:
        for key in changed:
            check(sync.home, sync.store, key, sync.found.found)
        yield sync.store
    output.show_attention(sync.report, everything=False)
    if sync.report.failure:
        warn(f"! The change is not published yet. {sync.report.failure}")


@app.command()
def forget(
    ids: Ids = None, topic: Topic = "", type_: Type = "", scope: Scope = "", before: Before = ""
) -> None:
    """Remove entries, notes or a whole topic from every device."""
    with opened(changes=True) as here:
        notes = {} if topic or type_ or scope or before else _notes(here, ids or [])
        rest, keys = [each for each in ids or () if each not in notes], sorted(set(notes.values()))
        found = (
            _chosen(here, rest, topic=topic, type=type_, scope=scope, before=before)
            if rest or not notes
            else []
        )
        if not (ids or confirm(f"Forget {_entries(found)} of {topic}?", default=False)):
            return
        if keys:
            _forget_notes(here, keys)
        topics.forget(here, found)
        indexing.clear_vectors(here)
        what = " and ".join([_entries(found)] * bool(found) + [count(len(keys), "note")] * bool(keys))
        emit({"forgotten": [*(each.doc.entry for each in found), *map(str, keys)]}, f"Forgot {what}.")


def _forget_notes(here: Here, keys: list[Key]) -> None:
    known = {key: here.store.content(key) for key in keys}
    with _syncing(keys) as store:
        changed = [key.name for key in keys if store.content(key) != known[key]]
        for key in () if changed else keys:
            editing.forget(store, key)
    if changed:
        raise MemsyncError(
            f"nothing is forgotten, since {changed[0]} has just changed; read it and try again"
        )


@app.command(cls=TextCommand)
def edit(
    id_: Annotated[str, Argument(metavar="ID", help="An entry's id, or a note's name.")] = "",
    text: Annotated[Many, Argument(help="The new text, or - to read standard input.")] = None,
    topic: Topic = "",
    type_: Type = "",
    scope: Scope = "",
    description: Annotated[str, Option(metavar="TEXT", help="A note's summary in one line.")] = "",
) -> None:
    """Give an entry or a note a new text or type. With neither, or with --topic, open it in your editor."""
    with opened(changes=True) as here:
        if id_ and not (topic or scope) and (key := _notes(here, [id_]).get(id_)):
            _edit_note(here, key, given_text(text, from_input=False), type_, description)
            return
        found = _chosen(here, [id_] if id_ else [], topic=topic, scope=scope)[-1]
        new = given_text(text, from_input=False)
        if description:
            raise UsageError("only a note has a description")
        if id_ and (new.strip() or type_):
            topics.edit(here, found, new, type_)
            indexing.clear_vectors(here)
            emit({"id": found.doc.entry, "path": found.source}, f"Changed {found.doc.entry}.")
        elif can_ask() and not type_:
            from memsync.cli.running import open_in_editor  # loads the sync engine

            open_in_editor(here.home, found.source)
            mark_changed(here.paths)
        else:
            raise UsageError(f"give an id and a new text or --type, or edit {found.source} yourself")


@contextlib.contextmanager
def _typed(here: Here, old: str) -> Iterator[str]:
    """What the user makes of a text in the editor. Its file stays if anything fails before that is saved."""
    from memsync.cli.running import open_in_editor  # loads the sync engine

    path = os.path.join(folder := tempfile.mkdtemp(dir=here.paths.state), "note.md")
    files.change(path, lambda _: old, private=True)
    try:
        if not (open_in_editor(here.home, path) and (new := files.read(path)).strip()):
            raise MemsyncError("the editor failed or left no text, so the note stays as it was")
        yield new
    except BaseException:
        if read_if_there(path) in (None, b"", old.encode()):
            shutil.rmtree(folder)
        else:
            warn(f"! Your text is in {path}")
        raise
    shutil.rmtree(folder)


def _edit_note(here: Here, key: Key, text: str, its_type: str, description: str) -> None:
    base, old = here.store.history(key).heads, here.store.content(key)

    def change(new: str) -> None:
        with _syncing([key]) as store:
            editing.edit(store, key, base, new)

    if text.strip() or its_type or description:
        change(editing.rewritten(old, text, its_type and topics.check_type(its_type), description))
    elif can_ask():
        from memsync.memory.notes.checking import check  # loads the agents

        check(here.home, here.store, key)
        with _typed(here, editing.whole(old)) as new:
            change(new)
    else:
        raise UsageError("give a new text, --type or --description")
    emit({"id": str(key)}, f"Changed {key.name}.")


@app.command()
def move(
    ids: Ids = None,
    topic: Topic = "",
    scope: Scope = "",
    to_topic: Annotated[str, Option(metavar="NAME", help="The topic to move to.")] = "",
    to_scope: Annotated[str, Option(metavar="SCOPE", help="The scope to move to.")] = "",
) -> None:
    """Move entries, or a whole topic, to another topic or scope. What is there already stays."""
    if not to_topic and not to_scope:
        raise UsageError("say where to, with --to-topic or --to-scope")
    with opened(changes=True) as here:
        if notes := _notes(here, ids or []):
            raise UsageError(f"`{min(notes)}` is a note, which stays where its agent keeps it")
        found = _chosen(here, ids, topic=topic, scope=scope)
        topics.move(here, found, to_topic, to_scope)
        emit({"moved": [each.doc.entry for each in found]}, f"Moved {_entries(found)}.")


@app.command()
def pin(
    topic: Annotated[str, Argument(help="The name of a topic or a note.")],
    scope: Scope = "",
    off: Annotated[bool, Option("--off", help="Take the pin away.")] = False,
) -> None:
    """Put a topic or a note first in every briefing."""
    with opened(changes=True) as here:
        if key := _notes(here, [topic], or_topic=True).get(topic):
            with _syncing() as store:
                pins.pin(store, key, not off)
        else:
            topics.pin(here, _chosen(here, [], topic=topic, scope=scope), not off)
        emit({"topic": topic, "pinned": not off}, f"{'Unpinned' if off else 'Pinned'} {topic}.")


@app.command(cls=QueryCommand)
def search(
    query: Annotated[Many, Argument(help='Words, or a "phrase". With only filters, the newest.')] = None,
    kind: Annotated[
        str, Option("--kind", metavar="KIND", help="Only one kind, such as entry, note, skill or journal.")
    ] = "",
    type_: Type = "",
    topic: Topic = "",
    scope: Scope = "",
    project: Project = "",
    since: Since = "",
    before: Before = "",
    limit: Annotated[int, Option(min=1, help="How many results.")] = 10,
    form: Format = "text",
) -> None:
    """Search entries, notes, instructions, skills, the journal and sessions, from every device."""

    def show(row: Row) -> None:
        name = row.get("topic") or row.get("task")
        kind = row.get("type") or row.get("phase") or row["kind"]
        say(wrapped(f"{kind}  {name}  ({origin(row)})  {row['id']}"), "bold")
        say(wrapped(row["snippet"], "  "))

    form = chosen_format(form)
    with opened() as here:
        given = {"kind": kind, "type": type_, "topic": topic, "scope": scope, "project": project}
        wanted = recall.filter_of(here, **given, since=since, before=before)
        rows = recall.find(here, " ".join(query or ()), wanted, limit)
    columns = "id time kind type topic task scope agent device project snippet"
    show_rows(rows, form, columns, show, "Nothing was found.")


@app.command()
def context(
    budget: Annotated[int | None, Option(metavar="N", min=200, help="At most N bytes.")] = None,
    agent: Annotated[
        str, Option("--agent", metavar="ID", help="Leave out what this agent loads by itself.")
    ] = "",
) -> None:
    """Print a short briefing for the project in this folder."""
    from memsync.workspace.folder import Workspace  # only this command asks git
    from memsync.workspace.history import files_in_work

    with opened() as here:
        sessions.journal_boundaries(here.home, here.store)
        changed = (
            files_in_work(Workspace(here.paths, here.home.environment, here.folder)) if here.checkout else []
        )
        text = briefing.for_command(here, budget or 0, agent, changed)
        emit({"project": here.project, "text": text}, text or briefing.NOTHING)
