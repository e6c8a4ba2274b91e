"""What commands are declared with: groups, shared options, and the reading of secrets."""

import sys
from collections.abc import Collection
from functools import cache
from getpass import getpass
from typing import Annotated, Any, cast

import typer
from typer.core import TyperCommand, TyperOption

from memsync.errors import USAGE, MemsyncError
from memsync.home import Home
from memsync.kinds import RESOURCES
from memsync.places.filters import Filters

TIERS = ("global", "project", "project-local")
# Each filter's metavar and help. One without a metavar is a flag.
_FILTERS = {
    "--provider": ("ID", "Only these agents' files."),
    "--tier": ("TIER", "Only global, project or project-local."),
    "--resources": ("LIST", "Only some of memory,skills,mcp."),
    "--no-skills": (None, "Leave skills, subagents and commands alone."),
    "--no-mcp": (None, "Leave MCP servers alone."),
    "--project": (None, "Only the project in this folder."),
    "--global": (None, "Only what belongs to no project."),
}


Many = list[str] | None  # the values of an option that may be repeated, or of an argument
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")]
Tiers = Annotated[Many, typer.Option(metavar="TIER", help=_FILTERS["--tier"][1])]
Resources = Annotated[Many, typer.Option(metavar="LIST", help=_FILTERS["--resources"][1])]


def group(parent: typer.Typer, name: str, text: str, *, default: str = "") -> typer.Typer:
    """A command with subcommands. `default` is the one to run when none is given."""
    commands = typer.Typer(name=name, help=text, invoke_without_command=bool(default))
    parent.add_typer(commands)

    @commands.callback()
    def run_default(context: typer.Context) -> Any:
        if not context.invoked_subcommand:
            return cast(Any, context.command).commands[default].callback()
        return None

    return commands


def words(values: Many, option: str = "", allowed: Collection[str] = ()) -> list[str]:
    """The values of an option that may be repeated, or given with commas."""
    found = [word.strip() for value in values or () for word in value.split(",") if word.strip()]
    for word in found:
        if allowed and word not in allowed:
            raise MemsyncError(f"{option} takes {', '.join(allowed)}, not `{word}`", USAGE)
    return found


def _keep_filter(context: Any, option: Any, value: Any) -> None:
    context.meta[option.opts[0]] = value


class FilteredCommand(TyperCommand):
    """A command that takes the filters after its own options, and reads them with `filters`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.params += [
            TyperOption(
                param_decls=[name],
                metavar=metavar,
                multiple=bool(metavar),
                is_flag=not metavar,
                default=None if metavar else False,
                callback=_keep_filter,
                expose_value=False,
                help=text,
            )
            for name, (metavar, text) in _FILTERS.items()
        ]


def filters(context: typer.Context, home: Home) -> Filters:
    given, folder = context.meta, home.environment.folder
    resources = words(given["--resources"], "--resources", RESOURCES)
    left_out = {name for name in ("skills", "mcp") if given[f"--no-{name}"]}
    if left_out:
        resources = [name for name in resources or RESOURCES if name not in left_out]
    tiers = words(given["--tier"], "--tier", TIERS)
    beyond_global = given["--project"] or set(tiers) - {"global"}
    if (left_out and not resources) or (given["--global"] and beyond_global):
        raise MemsyncError("those options together leave nothing to sync", USAGE)
    if given["--project"] and not folder:  # an empty folder would mean every project
        raise MemsyncError("no such file or directory")
    project = folder if given["--project"] else ""
    return Filters(words(given["--provider"]), ["global"] if given["--global"] else tiers, resources, project)


@cache
def ask_hidden(question: str) -> str:
    try:
        return getpass(f"{question} ").strip()
    except EOFError:
        raise KeyboardInterrupt from None


def secret_value(question: str) -> str:
    """Never from an argument, which the shell's history and the process list would show."""
    try:
        value = ask_hidden(question) if sys.stdin.isatty() else sys.stdin.read()
        value = value.encode().decode("utf-8-sig")
    except UnicodeError:
        raise MemsyncError("the value is not UTF-8 text", USAGE) from None
    value = value.replace("\r\n", "\n").strip()
    if not value:
        raise MemsyncError("no value was given; type it at the prompt, or pipe it in", USAGE)
    return value
