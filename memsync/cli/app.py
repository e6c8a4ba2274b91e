"""Every command, in the order of the help."""

from functools import cache
from typing import Annotated, Any

import typer

from memsync import __version__
from memsync.cli import (
    automating,
    capturing,
    caring,
    claude_mem,
    history,
    importing,
    joining,
    protecting,
    remembering,
    settling,
    syncing,
    workspace,
)
from memsync.cli.terminal import complain
from memsync.errors import USAGE

app = typer.Typer(
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    joining,
    syncing,
    settling,
    history,
    importing,
    automating,
    caring,
    protecting,
    remembering,
    capturing,
    workspace,
    claude_mem,
):
    app.add_typer(module.app)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"memsync {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    # `terminal.flags` has taken these four already. They are declared for the help.
    json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only what needs you.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """One memory for your AI coding agents, on all your machines.

    With no command, memsync syncs. --json, --quiet, --debug and --yes go with any command.
    """


@cache
def _command() -> Any:
    return typer.main.get_command(app)


def run_command(arguments: list[str]) -> int:
    own = ("--help", "-h", "--version", "--install-completion", "--show-completion")
    if arguments and arguments[0].startswith("-") and arguments[0] not in own:
        arguments = ["sync", *arguments]
    try:
        return int(_command()(arguments, prog_name="memsync", standalone_mode=False) or 0)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        complain(f"{error.format_message()} See `memsync --help`", USAGE)
        return USAGE
