"""ls."""

import os
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from memsync.cli.arguments import Many
from memsync.cli.listing.layout import show_left, show_notes, show_units
from memsync.cli.running import changing
from memsync.cli.sync import NoFetch
from memsync.commands.listing.items import Inventory, Unit
from memsync.commands.listing.left import Leftovers
from memsync.errors import MemsyncError
from memsync.home import Home
from memsync.kinds import KINDS
from memsync.model.keys import GLOBAL
from memsync.reports import Name, Note, Project
from memsync.store.naming import short_names, suggestion
from memsync.system.environment import is_within
from memsync.terminal import emit, say, warn

app = Typer()


@app.command()
def ls(
    context: Context,
    words: Annotated[
        Many, Argument(metavar="[FILTER]...", help="A kind, an agent, a project (. is this one) or a name.")
    ] = None,
    left: Annotated[
        bool, Option("--left", help="List what is in the agents' folders and not synced.")
    ] = False,
    no_fetch: NoFetch = False,
) -> None:
    """List what is synced, who has it, and why someone lacks it."""
    idle = context.obj["idle"]
    with changing(idle=idle, dry_run=True, fetch=not no_fetch, strategy="merge", survey=True) as sync:
        inventory = Inventory(sync)
        leftovers = list(Leftovers(sync).all()) if left else []
    home, words = sync.home, words or []
    rest = inventory.explain(sync.report)
    facts = [note for note in sync.report.facts if note in rest]
    facts = [note for note in facts if all(word != "." and word in note.text for word in words)]
    if left:
        rows = [each for each in leftovers if all(word == each.agent or word in each.path for word in words)]
        emit({"left": [each._asdict() for each in rows], "notes": _notes_as_json(facts)})
        show_left(home.paths, rows)
    else:
        units = list(inventory.units.values())
        for word in words:
            units = _fitting(home, sync.report.projects, units, word)
        units.sort(key=lambda each: (each.project, _place_of(each.key.kind), each.key.name, each.key.scope))
        emit({"items": list(map(_as_json, units)), "notes": _notes_as_json(facts)})
        for project, its in groupby(units, lambda each: each.project):
            show_units(project, list(its), is_whole=bool(words))
        if not units:
            say("Nothing is synced yet.")
    show_notes(facts)
    if sync.report.failure:
        warn(f"! {sync.report.failure}")


def _place_of(kind: str) -> int:
    return list(KINDS).index(kind) if kind in KINDS else len(KINDS)


def _fitting(home: Home, projects: list[Project], units: list[Unit], word: str) -> list[Unit]:
    """By the first meaning that finds any, so `codex` is the agent, and not each name that holds it."""
    name, folder = Name(word, home.environment), os.path.realpath(home.environment.folder)
    here = [each.id for each in projects if word == "." and is_within(folder, each.path)]
    meanings: list[Callable[[Unit], object]] = [
        lambda unit: unit.project in here,
        lambda unit: word in (unit.key.kind, f"{unit.key.kind}s", unit.project or GLOBAL),
        lambda unit: word in (*unit.agents, *unit.lacking_agents),
        lambda unit: word != "." and name.fits(unit.key, map(home.environment.expand, unit.paths)),
        lambda unit: word != "." and word.casefold() in f"{unit.project} {unit.key.name}".casefold(),
    ]
    for fits in meanings:
        if found := list(filter(fits, units)):
            return found
    if word == ".":
        raise MemsyncError("this folder is in no project that has items")
    known = {*short_names(each.key for each in units), *(f"{each.key.kind}s" for each in units)}
    known |= {agent for each in units for agent in each.agents}
    raise MemsyncError(f"nothing that is synced fits `{word}`{suggestion(word, known)}")


def _as_json(unit: Unit) -> dict[str, Any]:
    key = unit.key
    named = {"key": str(key), "kind": key.kind, "name": key.name, "label": key.label}
    return vars(unit) | named | {"notes": _notes_as_json(unit.notes)}


def _notes_as_json(notes: Iterable[Note]) -> list[dict[str, str]]:
    return [{"text": note.text, "command": note.command} for note in notes]
