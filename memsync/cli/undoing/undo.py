"""undo."""

from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.arguments import DryRun
from memsync.cli.home import set_up
from memsync.cli.output import SIGNS, tally
from memsync.cli.running import changing, show
from memsync.commands.undoing.undo import EVERYWHERE, HERE, STAYS, Effect, undo
from memsync.errors import MemsyncError
from memsync.home import Home
from memsync.kinds import RULES
from memsync.model.keys import Key
from memsync.reports import DELETED, IN
from memsync.store import backups, runs
from memsync.store.runs import Run
from memsync.store.store import opened
from memsync.sync.pipeline import Sync
from memsync.system.environment import DEFAULT_SPACE
from memsync.terminal import LISTED, advise, confirm, emit, say
from memsync.wording import count, first_few, local_time

app = Typer()

_TITLES = {
    EVERYWHERE: "On all your devices",
    HERE: "Only on this device",
    STAYS: "Stays as it is",
}
_LINES = 8  # of each item's difference
_WIDTH = 75


@app.command("undo")
def undo_run(
    run: Annotated[str, Argument(help="An id from --list. Default: the latest.")] = "",
    list_: Annotated[bool, Option("--list", help="List what can be undone.")] = False,
    dry_run: DryRun = False,
) -> int:
    """Take back the last sync or command that changed files. It shows what it will do, and asks."""
    home = set_up()
    if list_:
        _list(home)
        return 0
    with changing(dry_run=True, strategy="merge") as sync:
        chosen, effects = _undone(sync, run)
        is_new = chosen.at == sync.store.now
        others = _changed_otherwise(sync, chosen)
    say(f"Undo {_named(chosen)} of {local_time(chosen.at)}", "bold")
    _show(effects)
    if chosen.command == "setup":
        say_wrapped("What it published stays in the repository. For the hooks, see `memsync uninstall`.")
    elif others:
        say_wrapped(f"This leaves a later change to {first_few(others)}; see `memsync restore --list`.")
    for space in _spaces_changed_since(home, chosen):
        say_wrapped(f"Another space has a later run: memsync undo --space {space}")
    result = {
        "run": _as_json(chosen),
        "effects": [each._asdict() | {"key": str(each.key)} for each in effects],
    }
    changes = any(each.where != STAYS for each in effects)
    if not changes:
        say("Nothing of it can be undone. For earlier runs: memsync undo --list")
    if dry_run or not changes or not confirm("Undo it?", default=False):
        emit(result | {"undone": False, "dry_run": dry_run}, "Nothing was changed.")
        return 0
    with changing(strategy="merge") as sync:
        again, done = _undone(sync, "" if is_new else _id(chosen))
        if done != effects:
            raise MemsyncError("something has changed meanwhile, so nothing was undone; run it again")
        runs.forget(sync.store, again.at)
    sync.report.more |= result | {"undone": True}
    sync.report.shown = all(each.direction != IN for each in sync.report.changes)
    say("Undone.")
    return show(sync.report)


def _undone(sync: Sync, word: str) -> tuple[Run, list[Effect]]:
    """The run of this id, or else the latest of which anything is left."""
    for run in _runs(sync):
        if word in ("", _id(run)) and ((effects := undo(sync, run)) or word):
            return run, effects
    raise MemsyncError(f"no run is called `{word}`; see `memsync undo --list`" if word else "nothing to undo")


def _runs(sync: Sync) -> Iterator[Run]:
    """Newest first. That may be what a command has done to the entries, which no sync has read yet."""
    store = sync.store
    if unsynced := runs.run_of(store, "", sync.found.report):
        yield unsynced._replace(changes=list(filter(runs.is_write, unsynced.changes)), made=[])
    for at in runs.times(store):
        yield runs.load(store, at)


def _changed_otherwise(sync: Sync, run: Run) -> list[str]:
    """The files that have been changed outside any sync, as by `hooks install`."""
    paths = sync.home.paths
    later = [each for each in backups.backup_ids(paths.backups) if each > backups.name_at(run.at)]
    saved = (each for backup in later for each in backups.saved_in(paths.backups, backup))
    return [paths.show(each.path) for each in saved if backups.is_mere_file(Key.parse(each.key))]


def _spaces_changed_since(home: Home, run: Run) -> Iterator[str]:
    for space in ("", *home.paths.spaces()):
        if space != home.paths.space:
            with opened(Home.load(home.environment.in_space(space), home.paths.of(space))) as store:
                if any(at > run.at for at in runs.times(store)):
                    yield space or DEFAULT_SPACE


def _id(run: Run) -> str:
    return f"{run.at:x}"[-7:]


def _named(run: Run) -> str:
    if all(each.key.kind == "entry" for each in run.changes):
        return "the change to your entries"
    return f"`memsync {run.command}`" if run.command else "the background sync"


def _as_json(run: Run) -> dict[str, object]:
    files = sorted({each.path for each in run.changes if runs.is_write(each)})
    return {"id": _id(run), "at": run.at, "command": run.command or None, "files": files}


def _list(home: Home) -> None:
    with opened(home) as store:
        found = [runs.load(store, at) for at in runs.times(store)]
    emit(list(map(_as_json, found)))
    for run in found:
        units = list(dict.fromkeys(each.key.whole for each in run.changes if runs.is_write(each)))
        what = ", ".join(each.label for each in units) if len(units) < 3 else count(len(units), "item")
        say(f"{_id(run)}  {local_time(run.at)}  {run.command or 'background':<11} {what}")
    if not found:
        say("There is nothing to undo.")


def _show(effects: list[Effect]) -> None:
    for where, title in _TITLES.items():
        its = [each for each in effects if each.where == where]
        if its:
            say(title, "bold")
        copies = list(filter(_is_copy, its))
        for effect in (each for each in its if not _is_copy(each)):
            sign, colour = ("=", "") if where == STAYS else SIGNS[effect.action]
            say(f"  {sign} {_subject(effect)}", colour)
            say_wrapped(effect.remark, "    ")
            lines = [each for each in effect.lines.splitlines() if each[1:].strip() and len(its) <= LISTED]
            for line in lines[:_LINES]:
                shown = line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "..."
                say(f"    {shown}", "green" if line[0] == "+" else "red")
            if len(lines) > _LINES:
                say(f"    and {count(len(lines) - _LINES, 'more line')}")
        if len(copies) > LISTED:
            say_wrapped(f"- {tally(list(dict.fromkeys(each.key for each in copies)))}", "  ", "red")
        for effect in copies if len(copies) <= LISTED else ():
            say(f"  - {_subject(effect)}", "red")
        say_if_rules_go([each.key for each in copies], "  ")
        if where == HERE and any(each.path for each in its):
            text = "The originals stay. These no longer sync there, until `memsync restore ITEM`."
            say_wrapped(text, "  ")


def _is_copy(effect: Effect) -> bool:
    return effect.where == HERE and effect.action == DELETED and bool(effect.path)


def _subject(effect: Effect) -> str:
    return f"{effect.key.label}  {effect.path}".rstrip()


def say_if_rules_go(keys: list[Key], indent: str) -> None:
    if any(key.kind in RULES for key in keys):
        say_wrapped("Deny rules go too, if those settings have any.", indent, "yellow")


def say_wrapped(text: str, indent: str = "", colour: str = "") -> None:
    if text:
        advise(indent, text, colour=colour, warns=False)
