"""uninstall."""

import os
import time
from typing import Annotated

from typer import Option, Typer

from memsync.automate import schedule, skill
from memsync.automate.hooks import SessionHooks
from memsync.cli.arguments import DryRun
from memsync.cli.home import enter, load_home
from memsync.cli.output import change_as_json, show_steps, steps_as_json, tally
from memsync.cli.undoing.undo import say_if_rules_go, say_wrapped
from memsync.commands.remove_space import only_here
from memsync.commands.undoing.tidy import tidy
from memsync.commands.undoing.uninstall import TakenOut, take_out
from memsync.commands.undoing.wipe import folders_of, strangers, wipe
from memsync.errors import ERROR, MemsyncError, UsageError
from memsync.home import Home
from memsync.model.keys import Key
from memsync.system import launcher
from memsync.system.environment import Paths
from memsync.terminal import LISTED, advise, confirm, emit, flags, say, warn

app = Typer()


@app.command()
def uninstall(
    restore: Annotated[
        bool, Option("--restore", help="Also take out what memsync copied in and nobody has edited.")
    ] = False,
    wipe_: Annotated[
        bool, Option("--wipe", help="Also remove all of memsync's data on this device.")
    ] = False,
    dry_run: DryRun = False,
) -> int:
    """Remove the hooks, the schedule, the skill and the MCP server. Nothing is deleted elsewhere."""
    if flags.space:
        raise UsageError("this acts on every space; for one of them, see `memsync spaces remove`")
    enter("")
    home = load_home()
    paths = home.paths
    homes = [home, *(Home.load(home.environment.in_space(n), paths.of(n)) for n in paths.spaces())]
    lost = [line for each in homes for line in _only_here(each)] if wipe_ else []
    result: dict[str, object] = {"dry_run": dry_run, "only_here": lost}
    if (restore or wipe_) and not dry_run:
        _remove(homes, restore=restore, dry_run=True)
        _show_losses(home, lost, wipes=wipe_)
        if not confirm("Go ahead?", default=False):
            say("Nothing was changed.")
            return 0
    code, removed = _remove(
        homes, restore=restore, dry_run=dry_run, is_shown=(restore or wipe_) and not dry_run
    )
    result |= removed | {"wiped": folders_of(home) if wipe_ and not code else []}
    if wipe_ and dry_run:
        _show_losses(home, lost, wipes=True)
    elif wipe_ and code:
        warn("! memsync's data is not removed, since something else could not be. Mend that, and try again")
    elif wipe_:
        wipe(homes)
        say_wrapped("memsync's data is gone from this device. Nothing was deleted anywhere else.")
    kept = {} if wipe_ and not code else _kept(paths)
    emit(result | {"kept": list(kept.values())})
    if not wipe_:
        say("Your agents' own files and the remote stay" + (", and so do these:" if kept else "."))
        for what, path in kept.items():
            say(f"  {what:<32}{paths.show(path)}")
        if kept:
            say("To remove those too: memsync uninstall --wipe")
    return code


def _only_here(home: Home) -> list[str]:
    start = f"in the space {home.paths.space}: " if home.paths.space else ""
    if not folders_of(home):
        return []
    try:
        return [start + line for line in only_here(home)]
    except MemsyncError as error:
        return [f"{start}whatever is in {home.paths.show(home.paths.data)}, which was not checked: {error}"]


def _show_losses(home: Home, lost: list[str], *, wipes: bool) -> None:
    for folder in folders_of(home) if wipes else ():
        say(f"{'Data':<9} {home.paths.show(folder)}: to remove")
    for path in strangers(home) if wipes else ():
        say(f"{'Stays':<9} {home.paths.show(path)}, which is not memsync's")
    if lost:
        warn("These exist only on this device, and would be lost:", "bold")
    for line in lost:
        advise("  ", line, colour="")


def _remove(
    homes: list[Home], *, restore: bool, dry_run: bool, is_shown: bool = False
) -> tuple[int, dict[str, object]]:
    """The hooks and the schedule go first, so that no sync brings the copies back."""
    home, paths, verb = homes[0], homes[0].paths, "to remove" if dry_run else "removed"
    began = time.time_ns() // 1_000_000
    accounts = [each for each in homes if each is home or home.spaces.folders(each.paths.space)]
    hooks = [step for each in accounts for step in SessionHooks(each).uninstall(dry_run=dry_run)]
    skills = [step for each in accounts for step in skill.uninstall(each, dry_run=dry_run)]
    if not dry_run:
        launcher.unlink(home.environment)
    schedulers = schedule.uninstall(home, dry_run=dry_run)
    code = 0
    for title, steps in (("Hooks", hooks), ("Skill", skills)):
        code |= show_steps(paths, title, [each for each in steps if each.error or not is_shown], verb)
    for name in () if is_shown else schedulers:
        say(f"Schedule  {name}: {verb}")
    taken = [take_out(each, copies=restore, dry_run=dry_run) for each in homes]
    if restore and not dry_run:
        tidy(homes, began)
    for each in taken:
        if not is_shown:
            _show_copies(each, verb)
        for note in each.failures:
            warn(f"! {note.text}")
            code = ERROR
    if is_shown and not code:
        say("Removed.")
    return code, {
        "hooks": steps_as_json(hooks),
        "skill": steps_as_json(skills),
        "schedule": schedulers,
        "copies": [change_as_json(change) for each in taken for change in each.removed],
        "staying": [one._asdict() | {"key": str(one.key)} for each in taken for one in each.staying],
    }


def _show_copies(taken: TakenOut, verb: str) -> None:
    by_agents: dict[str, dict[Key, None]] = {}
    for change in taken.removed:
        where = "your home" if change.key.kind == "file" else ", ".join(change.agents)
        by_agents.setdefault(where, {})[change.key.whole] = None
    for agents, units in by_agents.items():
        what = ", ".join(each.label for each in units) if len(units) < 4 else tally(list(units))
        say(f"{'Copies':<9} in {agents}: {verb}")
        say_wrapped(what, " " * 12)
        say_if_rules_go(list(units), " " * 12)
    for each in taken.staying[:LISTED]:
        say(f"{'Stays':<9} {each.path}")
        say_wrapped(each.why, " " * 12)
    if len(taken.staying) > LISTED:
        say(f"{'':<9} and {len(taken.staying) - LISTED} more, which --json lists")


def _kept(paths: Paths) -> dict[str, str]:
    places = {
        "Your entries and journal": paths.memory,
        "This device's key": paths.device_key,
        "The local repository": paths.local_remote,
        "The config": paths.config,
        "Backups": paths.backups,
        "The state": paths.state,
        "The cache, with readable notes": paths.cache,
    }
    return {what: path for what, path in places.items() if os.path.exists(path)}
