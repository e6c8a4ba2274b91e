"""log and restore."""

from typing import Annotated

import typer

from memsync.cli.arguments import DryRun
from memsync.cli.running import here, options, show, sync_and_show, working_folder
from memsync.cli.terminal import confirm, emit, flags, say
from memsync.commands import restore as restoring
from memsync.commands.log import entries
from memsync.model.keys import Key
from memsync.reports.naming import is_named
from memsync.store import backups
from memsync.sync.pipeline import opened, reading
from memsync.system.config import initialised_root
from memsync.wording import count, local_time

app = typer.Typer()

Item = Annotated[str, typer.Argument(help="A name, key or path.", show_default=False)]


@app.command()
def log(
    item: Item = "", limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many lines.")] = 30
) -> None:
    """Show who changed what, newest first."""
    with reading(*here()) as run:
        found = entries(run, item, limit)
    if flags.json:
        emit([entry._asdict() | {"key": str(entry.key)} for entry in found])
    for entry in found:
        who = f"{entry.device}/{entry.provider}"
        say(f"{entry.version[:8]}  {local_time(entry.at)}  {who:<24} {entry.action:<8} {entry.key.label}")
    if not found:
        say("Nothing has been recorded yet.")


@app.command()
def restore(
    item: Item = "",
    at: Annotated[
        str, typer.Option(metavar="BACKUP", help="A backup from --list, or the start of its name.")
    ] = "",
    version: Annotated[str, typer.Option(metavar="ID", help="A version from `memsync log`.")] = "",
    list_: Annotated[bool, typer.Option("--list", help="List the backups.")] = False,
    prune: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Remove all but the newest N backups.")
    ] = None,
    dry_run: DryRun = False,
) -> int:
    """Undo an item's last change, or put back a backup. It syncs like any edit."""
    paths, config = here()
    if list_:
        _list(paths.backups, item)
    elif prune is not None:
        removed = (
            max(len(backups.backup_ids(paths.backups)) - prune, 0)
            if dry_run
            else backups.prune(paths.backups, prune)
        )
        if flags.json:
            emit({"removed": removed, "dry_run": dry_run})
        say(f"{'Would remove' if dry_run else 'Removed'} {count(removed, 'backup')}.")
    elif item or at or version or dry_run or confirm("Put back every file of the latest backup?"):
        if not config.remote and not initialised_root(working_folder()) and backups.backup_ids(paths.backups):
            with opened(paths, config, options(dry_run=dry_run)) as run:  # `import` needs no setup either
                restoring.restore(run, item, at, version)
            return show(run.report)
        return sync_and_show(
            options(dry_run=dry_run, act=lambda run: restoring.restore(run, item, at, version))
        )
    return 0


def _list(root: str, item: str) -> None:
    saved = [each for name in reversed(backups.backup_ids(root)) for each in backups.saved_in(root, name)]
    saved = [each for each in saved if not item or is_named(item, Key.parse(each.key), [each.path])]
    if flags.json:
        emit(
            [
                {
                    "backup": each.backup,
                    "key": each.key,
                    "path": each.path,
                    "copy": backups.copy_path(root, each),
                }
                for each in saved
            ]
        )
    for each in saved:
        say(f"{each.backup}  {Key.parse(each.key).label}  {each.path}")
    say(f"The copies are in {root}" if saved else "There are no backups.")
