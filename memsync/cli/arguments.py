"""Options that several commands share."""

import os
from collections.abc import Collection
from typing import Annotated

import typer

from memsync.errors import USAGE, MemsyncError
from memsync.kinds import RESOURCES
from memsync.places.filters import Filters
from memsync.system.config import STRATEGIES

TIERS = ("global", "project", "project-local")

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")]
NoFetch = Annotated[bool, typer.Option("--no-fetch", help="Use what has been fetched already.")]
Strategy = Annotated[
    str, typer.Option(help="For conflicts: merge (the default), lww, prompt or fail.", show_default=False)
]
Providers = Annotated[
    list[str] | None, typer.Option("--provider", metavar="ID", help="Only these agents' files.")
]
Tiers = Annotated[
    list[str] | None, typer.Option("--tier", metavar="TIER", help="Only global, project or project-local.")
]
Resources = Annotated[list[str] | None, typer.Option(metavar="LIST", help="Only some of memory,skills,mcp.")]
NoSkills = Annotated[bool, typer.Option("--no-skills", help="Leave skills, subagents and commands alone.")]
NoMcp = Annotated[bool, typer.Option("--no-mcp", help="Leave MCP servers alone.")]
OnlyProject = Annotated[bool, typer.Option("--project", help="Only the project in this folder.")]
OnlyGlobal = Annotated[bool, typer.Option("--global", help="Only what belongs to no project.")]


def words(values: list[str] | None, option: str = "", allowed: Collection[str] = ()) -> list[str]:
    """The values of an option that may be repeated, or given with commas."""
    found = [word.strip() for value in values or () for word in value.split(",") if word.strip()]
    for word in found:
        if allowed and word not in allowed:
            raise MemsyncError(f"{option} takes {', '.join(allowed)}, not `{word}`", USAGE)
    return found


def strategy(value: str) -> str:
    return "".join(words([value], "--strategy", STRATEGIES)[:1])


def filters(context: typer.Context) -> Filters:
    given = context.params
    resources = words(given["resources"], "--resources", RESOURCES)
    left_out = {name for name in ("skills", "mcp") if given[f"no_{name}"]}
    if left_out:
        resources = [name for name in resources or RESOURCES if name not in left_out]
    tiers = words(given["tier"], "--tier", TIERS)
    if (left_out and not resources) or (
        given["only_global"] and (given["project"] or set(tiers) - {"global"})
    ):
        raise MemsyncError("those options together leave nothing to sync", USAGE)
    project = os.getcwd() if given["project"] else ""
    return Filters(
        words(given["provider"]), ["global"] if given["only_global"] else tiers, resources, project
    )
