"""Every command, in the order of the help."""

from functools import cache
from importlib import import_module
from itertools import takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperOption

from memsync import __version__
from memsync.cli.terminal import FLAGS, complain, flags
from memsync.errors import USAGE

# Each module's commands, so that a run imports only the module that it needs.
COMMANDS = {
    "setup": "setup",
    "init": "init",
    "sync": "sync pull push status diff",
    "resolve": "resolve approve reject",
    "restore": "log restore",
    "import_": "import",
    "hooks": "hook hooks",
    "watch": "watch",
    "schedule": "schedule",
    "skill": "skill",
    "doctor": "doctor uninstall update",
    "purge": "purge",
    "devices": "devices",
    "secrets": "secrets",
    "key": "key",
    "gc": "gc",
    "memory.save": "save",
    "memory.entries": "read list forget edit move pin",
    "memory.search": "search context",
    "memory.agents": "profile serve",
    "memory.journal": "journal",
    "capture": "capture",
    "workspace": "workspace",
    "claude_mem": "claude-mem",
}
_FLAG_HELP = {
    "json": "Print one JSON document.",
    "quiet": "Print only what needs you.",
    "debug": "Show the traceback of an error.",
    "yes": "Go ahead without asking.",
}
_OWN_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")


def _set_flag(_context: Any, option: Any, given: bool) -> None:
    if given:
        setattr(flags, option.name, True)


def _add_flags(command: Any) -> None:
    """Give a command, and every command under it, the options that all of them take."""
    command.params += [
        TyperOption(
            param_decls=[word for word in FLAGS if FLAGS[word] == name],
            is_flag=True,
            default=False,
            callback=_set_flag,
            expose_value=False,
            help=text,
        )
        for name, text in _FLAG_HELP.items()
    ]
    for each in getattr(command, "commands", {}).values():
        _add_flags(each)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"memsync {__version__}")
        raise typer.Exit


def _main(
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
    command = typer.main.get_command(app)
    _add_flags(command)
    return command


def run_command(arguments: list[str]) -> int:
    first = next((word for word in arguments if word not in FLAGS), "")
    if first.startswith("-") and first not in _OWN_OPTIONS:
        first, arguments = "sync", ["sync", *arguments]
    needed = [module for module, names in COMMANDS.items() if first in names.split()]
    try:
        return int(
            command_of(*needed or COMMANDS)(arguments, prog_name="memsync", standalone_mode=False) or 0
        )
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        # The parser stops at the first mistake, which may come before --json.
        flags.json |= "--json" in takewhile("--".__ne__, arguments)
        complain(f"{error.format_message().rstrip('.')}. See `memsync --help`", USAGE)
        return USAGE
