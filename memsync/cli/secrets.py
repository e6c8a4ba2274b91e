"""secrets."""

from typing import Annotated

import typer

from memsync.cli.hidden import secret_value
from memsync.cli.home import set_up
from memsync.cli.running import done, managing
from memsync.cli.terminal import can_ask, emit, flags, say, warn
from memsync.commands import purge as purging
from memsync.commands import secrets
from memsync.errors import ERROR
from memsync.reports.naming import Name
from memsync.store.store import opened
from memsync.wording import count

app = typer.Typer()
secrets_app = typer.Typer()
app.add_typer(secrets_app, name="secrets", help="See what is masked; supply, release or share a value.")

Which = Annotated[str, typer.Argument(help="A name from `memsync secrets list`.")]
Item = Annotated[str, typer.Option(help="Which item's, if several have that name.", show_default=False)]


@secrets_app.callback(invoke_without_command=True)
def _secrets(context: typer.Context) -> int:
    return 0 if context.invoked_subcommand else list_secrets()


@secrets_app.command("list")
def list_secrets() -> int:
    """What is masked and where, and what this device lacks. No value is shown."""

    with opened(home := set_up()) as store:
        rows = [secret.as_json() for secret in secrets.known(store)]
    if flags.json:
        emit({"secrets": rows})
    for row in rows:
        state = f"lacking: memsync secrets set {row['name']}" if row["lacking"] else "masked"
        say(f"{row['name']}  {row['item']}  {state}", "yellow" if row["lacking"] else "")
        for path in row["paths"]:
            say(f"    {home.paths.show(path)}", "dim")
    if not rows:
        say("Nothing is masked or lacking.")
    return 0


@secrets_app.command("set")
def set_secret(name: Which, item: Item = "") -> int:
    """Give this device a value, from a prompt or stdin. It goes into the agents' files, and no further."""

    value = secret_value(f"Value of {name}:")
    with managing() as sync:
        row = secrets.supply(sync.store, name, Name(item, sync.home.environment), value)
    return done(sync.report, row, f"{name} is set for {row['item']}.")


@secrets_app.command()
def allow(name: Which = "", item: Item = "") -> int:
    """Publish a false alarm as it is. With no name, the text comes from a prompt or stdin."""

    value = "" if name else secret_value("Text that is no secret:")
    with managing() as sync:
        row = secrets.allow(sync.store, name, Name(item, sync.home.environment), value)
    return done(sync.report, row, f"{name or 'That text'} is no longer masked, on any device.")


@secrets_app.command()
def share(name: Which, item: Item = "") -> int:
    """Send a value to your trusted devices, present and future. Only in an encrypted repository."""

    with managing() as sync:
        row = secrets.share(sync.remote, name, Name(item, sync.home.environment))
    return done(
        sync.report, row, f"{name} of {row['item']} is shared with the devices that have the recovery key."
    )


@secrets_app.command()
def scan() -> int:
    """Look for secrets in the repository's whole history. Exits with 1 if there are any."""

    leaks = purging.scan(set_up(), can_ask())
    if flags.json:
        emit({"found": [{"commit": each.commit, "where": each.where, "rule": each.rule} for each in leaks]})
    for each in leaks:
        warn(f"{each.commit[:12]}  {each.where}  ({each.rule})")
    if leaks:
        warn(f"{count(len(leaks), 'secret')} found. Rotate each, then run: memsync purge --found")
    else:
        say("No secret was found in the repository's history.")
    return ERROR if leaks else 0
