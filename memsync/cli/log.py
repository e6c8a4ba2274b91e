"""log and restore."""

from collections.abc import Iterable
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.arguments import DryRun
from memsync.cli.home import load_home, set_up
from memsync.commands.log import Wanted, entries
from memsync.memory.here import Here
from memsync.memory.recall import moment, named_project
from memsync.model.keys import Key
from memsync.reports import Name, Report
from memsync.store import backups
from memsync.store.store import OURSELVES, opened
from memsync.system.config import initialised_root
from memsync.terminal import confirm, emit, say, wrapped
from memsync.wording import count, local_time

app = Typer()

Item = Annotated[str, Argument(help="A name, key or path.")]


@app.command()
def restore(
    item: Item = "",
    at: Annotated[str, Option(metavar="BACKUP", help="A backup from --list, or the start of its name.")] = "",
    version: Annotated[str, Option(metavar="ID", help="A version from `memsync log`.")] = "",
    list_: Annotated[bool, Option("--list", help="List the backups.")] = False,
    prune: Annotated[
        int | None, Option(metavar="N", min=0, help="Remove all but the newest N backups.")
    ] = None,
    dry_run: DryRun = False,
) -> int:
    """Undo an item's last change, or put back a backup. It syncs like any edit."""
    # These load the sync engine, which `log` does without.
    from memsync.cli.running import changing, options, show
    from memsync.commands import restore as restoring
    from memsync.sync.pipeline import locked

    home = load_home()
    paths, name = home.paths, Name(item, home.environment)
    if list_:
        _list(paths.backups, restoring.copies_of(paths.backups, name))
    elif prune is not None:
        removed = sum(backups.prune(root, prune, dry_run) for root in backups.roots(paths.backups))
        verb = "Would remove" if dry_run else "Removed"
        emit({"removed": removed, "dry_run": dry_run}, f"{verb} {count(removed, 'backup')}.")
    elif item or at or version or dry_run or confirm("Put back every file of the latest backup?"):
        syncs = home.config.remote or initialised_root(home.environment.folder)
        # `import` and `workspace` make backups without a setup, and those can be restored too.
        if not syncs and backups.listed(paths.backups):
            with locked(home, options(home, dry_run=dry_run)) as store:
                report = restoring.restore(home, store, [], backups.Backup(paths), name, at, version)
            return show(Report(store.device.name, dry_run=dry_run).add(report))
        with changing(dry_run=dry_run) as sync:
            sync.add(restoring.restore(home, sync.store, sync.found.places, sync.backup, name, at, version))
        return show(sync.report)
    return 0


@app.command()
def log(
    item: Item = "",
    since: Annotated[str, Option(metavar="TIME", help="Only since then: 12h, 7d, 2026-05-03.")] = "",
    device: Annotated[str, Option(metavar="NAME", help="Only what the device of that name changed.")] = "",
    project: Annotated[str, Option(metavar="ID", help="Only this project; . is the one here.")] = "",
    limit: Annotated[int, Option("--limit", "-n", min=1, help="How many lines.")] = 30,
) -> None:
    """Show who changed what, newest first."""
    with opened(home := set_up()) as store:
        project = project and named_project(Here(home, store, home.environment.folder), project)
        found = entries(store, Wanted(Name(item, home.environment), moment(since), device, project), limit)
    emit([entry._asdict() | {"key": str(entry.key)} for entry in found])
    authors = [entry.device + f"/{entry.provider}" * (entry.provider != OURSELVES) for entry in found]
    for entry, who in zip(found, authors, strict=True):
        who, what = who.ljust(max(map(len, authors))), entry.key.label + " (binary body gone)" * entry.gone
        say(wrapped(f"{local_time(entry.at)}  {who}  {entry.action:<7}  {what}", f"{entry.version[:8]}  "))
    if not found:
        say("No change fits that." if since or device or project else "Nothing has been recorded yet.")


def _list(root: str, copies: Iterable[backups.Saved]) -> None:
    saved = sorted(copies, key=lambda each: each.backup, reverse=True)
    emit([{name: getattr(each, name) for name in ("backup", "key", "path", "copy")} for each in saved])
    for each in saved:
        key = Key.parse(each.key)
        say(
            f"{each.backup}  {key.kind if backups.is_mere_file(key) else key.label}  {each.path or each.copy}"
        )
    say(f"The copies are in {root}" if saved else "There are no backups.")
