"""Every command, and the options that all of them have."""

import os
import re
from functools import cache, partial
from importlib import import_module
from itertools import takewhile
from typing import Annotated, Any

import typer
from typer import Option, Typer

from memsync import __version__
from memsync.cli.arguments import shared_option
from memsync.cli.guidance.help import Sectioned, with_example
from memsync.cli.home import enter, enter_account, refuse_purged
from memsync.errors import USAGE, UsageError
from memsync.fast.snapshot import IdleCheck
from memsync.terminal import FLAGS, complain, flags

# The commands, each with its module. A run imports only the one that it needs.
_ROWS = {
    "setup": "setup.command",
    "init": "setup.projects",
    "sync pull push status diff": "sync",
    "resolve approve reject": "resolve",
    "dismiss": "warnings",
    "allow": "allow",
    "add drop": "files.added",
    "keep": "files.keep",
    "plugins": "files.plugins",
    "ls": "listing",
    "log restore": "log",
    "undo": "undoing.undo",
    "import": "setup.projects",
    "export": "export",
    "hook": "automate",
    "watch": "sync",
    "hooks schedule skill": "automate",
    "doctor update": "doctor",
    "uninstall": "undoing.uninstall",
    "purge": "secrets",
    "devices": "devices",
    "secrets": "secrets",
    "key": "devices",
    "spaces": "spaces",
    "gc": "doctor",
    "save read list forget edit move pin search context": "memory",
    "semantic": "semantic",
    "profile serve": "automate",
    "journal capture": "journal",
    "handoff resume": "handoff",
    "workspace": "workspace",
    "claude-mem": "claude_mem",
}
COMMANDS = {name: module for names, module in _ROWS.items() for name in names.split()}
_FLAG_HELP = {
    "json": "Print one JSON document.",
    "quiet": "Print only what needs you.",
    "debug": "Show the traceback of an error.",
    "yes": "Go ahead without asking.",
}
_GLOBAL = ("profile", "plugins")  # these are about no project
# These only look something up or take it away, so they may name a purged value.
_KEEP_NO_TEXT = (
    "search",
    "read",
    "list",
    "ls",
    "tail",
    "log",
    "diff",
    "forget",
    "drop",
    "purge",
    "retire",
    "remove",
)
# An entry's text is masked instead, and `move` may empty a topic. A topic is checked where it is written.
_CHECKED_LATER = ("text", "topic")
# An empty argument, as from a variable that is not set, would have any other act on more than was meant.
_TAKE_EMPTY = {"save", "edit", "profile", "journal", "claude-mem"}
_TAKE_EMPTY |= {"search", "read", "list", "context", "ls", "log", "diff", "status"}
_OWN_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")


def _set_flag(_context: Any, option: Any, given: bool) -> None:
    if given:
        setattr(flags, option.name, True)


def _set_space(context: Any, _option: Any, names: list[str]) -> None:
    """`setup` never goes by the folder: there it would give a claimed project's space another remote."""
    is_setup = context.info_name == "setup"
    if "" in names:  # as from a variable that is not set
        raise UsageError("--space needs a name; see `memsync spaces`")
    if names or is_setup:
        enter(names[-1] if names else "", may_be_new=is_setup)
    elif context.info_name in _GLOBAL:
        enter_account()


def _checked(run: Any, /, **given: Any) -> Any:
    values = [value for name, value in given.items() if name not in _CHECKED_LATER]
    texts = [each for value in values for each in (value if isinstance(value, list | tuple) else [value])]
    refuse_purged([each for each in texts if each and isinstance(each, str)])
    return run(**given)


def _add_flags(command: Any) -> None:
    """Give a command, and every command under it, the options and the check that all of them have."""
    if command.callback and command.name not in _KEEP_NO_TEXT:
        command.callback = partial(_checked, command.callback)
    command.params += [
        shared_option([word for word in FLAGS if FLAGS[word] == name], _set_flag, None, text)
        for name, text in _FLAG_HELP.items()
    ]
    command.params.append(
        shared_option(["--space"], _set_space, "NAME", "Act on this space; see `memsync spaces`.")
    )
    for each in getattr(command, "commands", {}).values():
        _add_flags(each)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"memsync {__version__}")
        raise typer.Exit


def _main(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """One memory for your AI coding agents, on all your machines.

    With no command, memsync syncs. --json, --quiet, --debug and --yes go with any command.
    """


@cache
def command_of(*names: str) -> Any:
    """The program with only these commands, in this order. typer takes a millisecond to build each."""
    app = Typer(
        cls=Sectioned,
        add_completion=len(names) > 1,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_main)
    for module in {COMMANDS[name] for name in names}:
        declared = import_module(f"memsync.cli.{module}").app
        app.registered_groups += [each for each in declared.registered_groups if each.name in names]
        app.registered_commands += [
            each for each in declared.registered_commands if (each.name or each.callback.__name__) in names
        ]
    command: Any = typer.main.get_command(app)
    command.commands = {name: command.commands[name] for name in names}
    _add_flags(command)
    for each in command.commands.values():
        with_example(each)
    return command


def run_command(arguments: list[str], idle: IdleCheck) -> int:
    if arguments[:1] == ["--space"] and "".join(arguments[2:3]) in COMMANDS:
        arguments = [arguments[2], *arguments[:2], *arguments[3:]]
    first = next((word for word in arguments if word not in FLAGS), "")
    is_bare = first.startswith("-") and first not in _OWN_OPTIONS
    if is_bare:
        first, arguments = "sync", ["sync", *arguments]
    flags.command = first
    command = command_of(first) if first in COMMANDS else command_of(*COMMANDS)
    if "_MEMSYNC_COMPLETE" in os.environ:
        from memsync.cli.guidance.completion import complete_names

        complete_names(command)
    if first not in _TAKE_EMPTY and any(re.fullmatch(r"(--[\w-]+=)?", word) for word in arguments):
        flags.json |= "--json" in arguments
        raise UsageError("an argument is empty; give it a value, or leave it out")
    given = {"bare": is_bare, "idle": idle}
    try:
        return int(command(arguments, prog_name="memsync", standalone_mode=False, obj=given) or 0)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        # The parser stops at the first mistake, which may come before --json.
        flags.json |= "--json" in takewhile("--".__ne__, arguments)
        complain(f"{error.format_message().rstrip('.')}. See `memsync --help`", USAGE)
        return USAGE
