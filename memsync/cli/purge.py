"""purge."""

from typing import Annotated

import typer

from memsync.cli.hidden import secret_value
from memsync.cli.home import set_up
from memsync.cli.running import done, looking, managing
from memsync.cli.terminal import LISTED, can_ask, confirm, warn
from memsync.commands import purge as purging
from memsync.errors import ERROR, USAGE, MemsyncError
from memsync.reports.naming import Name
from memsync.wording import count

app = typer.Typer()


def _say_reach(reach: purging.Reach) -> None:
    for labels, effect in (
        (reach.masked, "It will be masked in"),
        (reach.removed, "! It is in their names, so it will remove"),
    ):
        if labels:
            more = ", ..." * (len(labels) > LISTED)
            warn(f"{effect} {count(len(labels), 'item')}: {', '.join(labels[:LISTED])}{more}")
    if reach.unseen:
        warn(
            f"! No version of any item holds {count(reach.unseen, 'secret')} of those given. Is it mistyped?"
        )


@app.command()
def purge(
    item: Annotated[str, typer.Argument(help="An item's name or file.", show_default=False)] = "",
    secret: Annotated[
        bool, typer.Option("--secret", help="Secrets from a prompt or stdin, one a line.")
    ] = False,
    found: Annotated[bool, typer.Option("--found", help="All that `memsync secrets scan` finds.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Let a purged item be published again.")] = False,
) -> int:
    """Remove a secret or an item from the repository's whole history, and from every device's copy of it."""

    if bool(item) + secret + found != 1 or (undo and not item):
        raise MemsyncError("give one of: an item, --secret, --found", USAGE)
    if undo:
        with managing() as sync:
            result = purging.release(sync.remote, sync.places, Name(item, sync.home.environment))
        return done(sync.report, result, f"{item} syncs again.")
    key = None
    if item:
        with looking() as sync:
            key = purging.item_named(sync.store, Name(item, sync.home.environment))
    values = purging.check_values(secret_value("Secret to purge:").split("\n")) if secret else []
    if found:
        values = [
            each.value
            for each in purging.scan(set_up(), can_ask())
            if len(each.value) >= purging.SHORTEST_VALUE
        ]
        if not values:
            raise MemsyncError("the scan finds no text to purge; a binary file is purged by its item's name")
        values = purging.check_values(values)
    if values:
        with looking() as sync:
            _say_reach(purging.reach(sync.remote, values))
    what = key.label if key else count(len(values), "secret")
    if not confirm(f"Replace the repository's history with one commit, without {what}?", default=False):
        return ERROR
    with managing() as sync:
        result = purging.start(sync.remote, values, key)
    if sync.report.failure:
        return done(
            sync.report, result, "The repository still holds it; the next sync that reaches it purges it."
        )
    result["remains"] = purging.remains(sync.home, can_ask())
    code = done(sync.report, result, f"Purged {what}. The agents' own files are as they were.")
    for where in result["remains"]:
        warn(f"! It is still in {where}, which is not memsync's to change")
    warn("Rotate any secret that it held: the host, and whoever had a clone, may have kept a copy.")
    return ERROR if result["remains"] else code
