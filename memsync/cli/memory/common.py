"""What the memory commands share: their options, their text and their three formats."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from memsync.cli.home import set_up
from memsync.cli.terminal import emit, flags, say
from memsync.errors import USAGE, MemsyncError
from memsync.memory import here as memory
from memsync.memory.entries import MAX_TEXT_BYTES, TYPES

Row = dict[str, Any]
_FORMATS = ("text", "tsv", "json")

Agent = Annotated[str, typer.Option("--agent", metavar="ID", help="The agent that is calling.")]
Before = Annotated[str, typer.Option(metavar="TIME", help="Only what is older than this.")]
Format = Annotated[str, typer.Option("--format", metavar="FORMAT", help="text, tsv or json.")]
Project = Annotated[
    str, typer.Option("--project", metavar="ID", help="Only this project; . is the one here.")
]
Scope = Annotated[str, typer.Option("--scope", metavar="SCOPE", help=f"{memory.SCOPES}.")]
Since = Annotated[str, typer.Option(metavar="TIME", help="Only since then: 12h, 7d, 2026-05-03.")]
Text = Annotated[
    list[str] | None, typer.Argument(help="With none, or -, standard input.", show_default=False)
]
Topic = Annotated[str, typer.Option("--topic", metavar="NAME", help="A topic.")]
_TYPES = f"{', '.join(TYPES[:-1])} or {TYPES[-1]}."
Type = Annotated[str, typer.Option("--type", metavar="TYPE", help=_TYPES)]


@contextlib.contextmanager
def opened(agent: str = "", *, changes: bool = False) -> Iterator[memory.Here]:
    home = set_up()
    with memory.opened(home, home.environment.folder, agent) as spot:
        yield spot
        for note in spot.report.notes:
            print(f"memsync: {note.text}", file=sys.stderr)
        if changes:
            spot.request_sync()


def given_text(arguments: list[str] | None, *, from_input: bool = True) -> str:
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
    return ", ".join(filter(None, (clock(row["time"]), who, row["project"])))


def done(result: Row, text: str) -> None:
    if flags.json:
        emit(result)
    say(text)
