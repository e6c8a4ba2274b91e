"""What the memory commands share: their options, their text and their three formats."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsync.cli.home import load_home
from memsync.cli.terminal import emit, flags, say
from memsync.errors import USAGE, MemsyncError
from memsync.system.config import require_setup

if TYPE_CHECKING:
    from memsync.memory.here import Here

Row = dict[str, Any]
_FORMATS = ("text", "tsv", "json")

Agent = Annotated[str, typer.Option("--agent", metavar="ID", help="The agent that is calling.")]
Before = Annotated[str, typer.Option(metavar="TIME", help="Only what is older than this.")]
Format = Annotated[str, typer.Option("--format", metavar="FORMAT", help="text, tsv or json.")]
Project = Annotated[
    str, typer.Option("--project", metavar="ID", help="Only this project; . is the one here.")
]
Scope = Annotated[
    str, typer.Option("--scope", metavar="SCOPE", help="global, project, project-local or agent:ID.")
]
Since = Annotated[str, typer.Option(metavar="TIME", help="Only since then: 12h, 7d, 2026-05-03.")]
Text = Annotated[
    list[str] | None, typer.Argument(help="With none, or -, standard input.", show_default=False)
]
Topic = Annotated[str, typer.Option("--topic", metavar="NAME", help="A topic.")]
Type = Annotated[
    str,
    typer.Option(
        "--type", metavar="TYPE", help="lesson, decision, fact, feedback, reference, user or project."
    ),
]


@contextlib.contextmanager
def opened(agent: str = "", *, changes: bool = False) -> Iterator["Here"]:
    from memsync.memory import here as memory

    home = load_home()
    folder = home.environment.folder
    require_setup(home.config, folder)
    with memory.opened(home, folder, agent) as spot:
        yield spot
        for note in spot.report.notes:
            print(f"memsync: {note.text}", file=sys.stderr)
        if changes:
            memory.request_sync(spot)


def given_text(arguments: list[str] | None, *, from_input: bool = True) -> str:
    from memsync.memory.entries import MAX_TEXT_BYTES

    if arguments and arguments != ["-"]:
        return " ".join(arguments)
    if not arguments and (not from_input or not sys.stdin or sys.stdin.isatty()):
        return ""
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    # What is over the limit may be cut inside a character, and is refused for its size.
    return data.decode(errors="replace" if len(data) > MAX_TEXT_BYTES else "surrogateescape")


def chosen_format(form: str) -> str:
    if form not in _FORMATS:
        raise MemsyncError(f"--format takes {', '.join(_FORMATS)}, not `{form}`", USAGE)
    flags.json |= form == "json"
    return "json" if flags.json else form


def show_rows(
    rows: list[Row], form: str, columns: Sequence[str], show: Callable[[Row], None], none: str
) -> None:
    if form == "json":
        emit(rows)
    elif form == "tsv":
        cells = [[_cell(row.get(name, "")) for name in columns] for row in rows]
        say("\n".join("\t".join(line) for line in [[name.upper() for name in columns], *cells]))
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
    return ", ".join(filter(None, (clock(row["time"]), who, row["project"])))


def done(result: Row, text: str) -> None:
    if flags.json:
        emit(result)
    say(text)
