"""Every command, in the order of the help."""

from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer

from memsync import __version__
from memsync.cli.terminal import complain
from memsync.errors import USAGE

# Each module's commands, so that a run imports only the module that it needs.
COMMANDS = {
    "setup": "setup init",
    "sync": "sync pull push status diff",
    "resolve": "resolve approve reject",
    "restore": "log restore",
    "import_": "import",
    "hooks": "hook watch hooks schedule skill",
    "doctor": "doctor uninstall update",
    "devices": "purge devices secrets key",
    "gc": "gc",
    "entries": "save read list forget edit move pin",
    "search": "search context profile serve",
    "journal": "journal",
    "capture": "capture",
    "workspace": "workspace",
    "claude_mem": "claude-mem",
}


def _version(wanted: bool) -> None:
    if wanted:
        print(f"memsync {__version__}")
        raise typer.Exit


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
def command_of(*modules: str) -> Any:
    app = typer.Typer(
        add_completion=len(modules) > 1,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_main)
    for module in modules:
        app.add_typer(import_module(f"memsync.cli.{module}").app)
    return typer.main.get_command(app)


def run_command(arguments: list[str]) -> int:
    own = ("--help", "-h", "--version", "--install-completion", "--show-completion")
    if arguments and arguments[0].startswith("-") and arguments[0] not in own:
        arguments = ["sync", *arguments]
    needed = [module for module, names in COMMANDS.items() if "".join(arguments[:1]) in names.split()]
    try:
        return int(
            command_of(*needed or COMMANDS)(arguments, prog_name="memsync", standalone_mode=False) or 0
        )
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        complain(f"{error.format_message().rstrip('.')}. See `memsync --help`", USAGE)
        return USAGE
