"""devices, secrets, key and purge, and what `setup` asks and says about them."""

import os
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from memsync.cli.acting import ask_hidden, done, in_history, in_sync, look, secret_value
from memsync.cli.running import here
from memsync.cli.terminal import LISTED, can_ask, confirm, emit, flags, say, warn
from memsync.errors import ERROR, USAGE, MemsyncError
from memsync.wording import count, local_time

if TYPE_CHECKING:
    from memsync.commands.purge import Reach
    from memsync.commands.setup import Setup
    from memsync.reports.report import Report
    from memsync.sync.run import Run

app = typer.Typer()
devices_app, secrets_app, key_app = typer.Typer(), typer.Typer(), typer.Typer()
app.add_typer(devices_app, name="devices", help="See, trust, invite, rename and retire devices.")
app.add_typer(secrets_app, name="secrets", help="See what is masked; supply, release or share a value.")
app.add_typer(key_app, name="key", help="Show or change the recovery key of an encrypted repository.")

Which = Annotated[str, typer.Argument(metavar="DEVICE", help="A name or an id from `memsync devices`.")]
Name = Annotated[str, typer.Argument(help="A name from `memsync secrets list`.")]
Item = Annotated[str, typer.Option(help="Which item's, if several have that name.", show_default=False)]


def prepare_encryption(plan: "Setup", encrypt: bool, dry_run: bool) -> None:
    """Stage the key, the invite or the wish to encrypt for the sync that follows."""
    from memsync.commands import devices, keys
    from memsync.trust.encryption import parsed
    from memsync.trust.membership import JOINING

    key, token = os.environ.get("MEMSYNC_KEY", ""), os.environ.get("MEMSYNC_INVITE", "")
    invite = devices.read_token(token) if token and not key else None
    if not key and not invite and can_ask():
        outlook = keys.look_ahead(plan.paths, plan.config)
        if outlook.needs_key:
            key = ask_hidden("Recovery key (`memsync key show` on another device):")
        elif outlook.is_empty and not (encrypt or dry_run or flags.yes or plan.is_local):
            encrypt = _wants_encryption()
    plan.config.change({(JOINING,): {"key": key and parsed(key), "invite": invite, "encrypt": encrypt}})
    if key or encrypt or (invite and invite["keys"]):
        plan._set({("encrypted",): True})


@cache  # `setup` starts over when a project is left out
def _wants_encryption() -> bool:
    return confirm("Encrypt the repository? Each new device will then need its recovery key.", default=False)


def after_setup(plan: "Setup", report: "Report") -> None:
    from memsync.commands import devices, keys
    from memsync.sync.pipeline import reading
    from memsync.trust.graph import TrustGraph

    if report.dry_run or flags.json:
        return
    with reading(*here()) as run:
        rows, circle = devices.listing(run), TrustGraph.load(run.state)
        me = rows[0]
        say(f"This device's fingerprint is {me['id']}.")
        if me["trust"] == "untrusted" and not plan.config.get("receive_only"):
            first = [f"{row['name']} ({row['id']})" for row in rows if row["id"] in circle.roots]
            if first:
                say(f"It trusts {', '.join(first)}.")
            say("Its servers, skills and choices reach your other devices once you run this on one of them:")
            say(f"  memsync devices trust {me['id']}", "bold")
        if ("encrypted",) in plan._changes and keys.was_made_here(run):
            # Without a terminal, the output may well end up in a log.
            _say_key(keys.show(run) if can_ask() else "memsync key show")


def _say_key(key: str) -> None:
    say("Keep the recovery key in a password manager. New devices need it, and nobody can reset it:")
    say(f"  {key}", "bold")


@devices_app.callback(invoke_without_command=True)
def _devices(context: typer.Context) -> int:
    return 0 if context.invoked_subcommand else list_devices()


@devices_app.command("list")
def list_devices() -> int:
    """Who is trusted, and who last published what."""
    from memsync.commands import devices

    rows, invites = look(lambda run: (devices.listing(run, latest=True), devices.invites(run)))
    if flags.json:
        emit({"devices": rows, "invites": invites})
    width = max(len(row["name"]) for row in rows)
    for row in rows:
        when = f"last published {local_time(row['published_at'])}" if row["published_at"] else "no folder"
        say(f"{'*' if row['this'] else ' '} {row['name']:{width}}  {row['id']}  {row['trust']:9}  {when}")
        if row["latest"]:
            say(f"    {', '.join(row['latest'])}", "dim")
        if row["problem"]:
            say(f"    set aside: {row['problem']}", "yellow")
    for each in invites:
        say(f"Invite {each['name']}  {each['id']}  until {local_time(each['expires'])}")
    return 0


@devices_app.command()
def trust(device: Which) -> int:
    """Apply a device's servers, skills and choices everywhere, from now on without asking."""
    from memsync.commands import devices

    row, report = in_sync(lambda run: devices.trust(run, device))
    where = "" if row["everywhere"] else " here, and elsewhere once this device is"
    return done(report, row, f"{row['name']} ({row['id']}) is trusted{where}.")


@devices_app.command()
def invite(
    name: Annotated[str, typer.Argument(help="What the invite is for.")] = "invite",
    expires: Annotated[str, typer.Option(metavar="TIME", help="How long it lasts: 30m, 12h, 30d.")] = "30d",
    revoke: Annotated[bool, typer.Option("--revoke", help="End the invite with this name or id.")] = False,
) -> int:
    """Print a token with which containers join as trusted, given in MEMSYNC_INVITE."""
    from memsync.commands import devices

    if revoke:
        row, report = in_sync(lambda run: devices.revoke(run, name))
        rotate = ["Its holders can still read the repository until: memsync key rotate"] * row["encrypted"]
        return done(report, row, f"The invite {row['name']} is revoked.", *rotate)
    lasts = devices.seconds(expires)
    row, report = in_sync(lambda run: devices.invite(run, name, lasts), online=True)
    if report.failure:
        raise report.failure
    if flags.json:
        emit(row)
        return 0
    print(row["token"])
    if can_ask():
        say(f"Give it as MEMSYNC_INVITE to `memsync setup`. It lasts until {local_time(row['expires'])}.")
    return 0


@devices_app.command()
def rename(name: Annotated[str, typer.Argument(help="The new name.")]) -> int:
    """Give this device another name."""
    from memsync.commands import devices
    from memsync.sync.pipeline import reading

    paths, config = here()
    with reading(paths, config) as run:
        devices.require_harmless(run, name)

    def work(run: "Run") -> None:
        run.device.name = run.report.device = name
        config.save({("name",): name})

    _, report = in_sync(work, write=False)
    return done(report, {"name": name}, f"This device is now called {name}.")


@devices_app.command()
def retire(device: Which) -> int:
    """Keep what a device has published, and ignore it from now on."""
    from memsync.commands import devices

    row = look(lambda run: devices.retire(run, device))
    if not confirm(f"Retire {row['name']} ({row['id']})?", default=False):
        return ERROR
    row, report = in_sync(lambda run: devices.retire(run, row["id"]))
    lines = [
        f"{row['name']} is retired. If it is lost, also revoke its access to the repository on the host."
    ]
    if row["invite"]:
        lines.append(f"Its invite is still open: memsync devices invite --revoke {row['invite']}")
    if row["encrypted"]:
        lines.append("It can read what follows until you run: memsync key rotate")
    return done(report, row, *lines)


@secrets_app.callback(invoke_without_command=True)
def _secrets(context: typer.Context) -> int:
    return 0 if context.invoked_subcommand else list_secrets()


@secrets_app.command("list")
def list_secrets() -> int:
    """What is masked and where, and what this device lacks. No value is shown."""
    from memsync.commands import secrets
    from memsync.sync.pipeline import reading

    with reading(*here()) as run:
        rows = [secret.as_json() for secret in secrets.known(run)]
    if flags.json:
        emit({"secrets": rows})
    for row in rows:
        state = f"lacking: memsync secrets set {row['name']}" if row["lacking"] else "masked"
        say(f"{row['name']}  {row['item']}  {state}", "yellow" if row["lacking"] else "")
        for path in row["paths"]:
            say(f"    {run.paths.show(path)}", "dim")
    if not rows:
        say("Nothing is masked or lacking.")
    return 0


@secrets_app.command("set")
def set_secret(name: Name, item: Item = "") -> int:
    """Give this device a value, from a prompt or stdin. It goes into the agents' files, and no further."""
    from memsync.commands import secrets

    value = secret_value(f"Value of {name}:")
    row, report = in_sync(lambda run: secrets.supply(run, name, item, value))
    return done(report, row, f"{name} is set for {row['item']}.")


@secrets_app.command()
def allow(name: Name = "", item: Item = "") -> int:
    """Publish a false alarm as it is. With no name, the text comes from a prompt or stdin."""
    from memsync.commands import secrets

    value = "" if name else secret_value("Text that is no secret:")
    row, report = in_sync(lambda run: secrets.allow(run, name, item, value))
    return done(report, row, f"{name or 'That text'} is no longer masked, on any device.")


@secrets_app.command()
def share(name: Name, item: Item = "") -> int:
    """Send a value to your trusted devices, present and future. Only in an encrypted repository."""
    from memsync.commands import secrets

    row, report = in_sync(lambda run: secrets.share(run, name, item))
    return done(
        report, row, f"{name} of {row['item']} is shared with the devices that have the recovery key."
    )


@secrets_app.command()
def scan() -> int:
    """Look for secrets in the repository's whole history. Exits with 1 if there are any."""
    from memsync.commands import purge as history

    leaks = in_history(history.scan)
    if flags.json:
        emit({"found": [{"commit": each.commit, "where": each.where, "rule": each.rule} for each in leaks]})
    for each in leaks:
        warn(f"{each.commit[:12]}  {each.where}  ({each.rule})")
    if leaks:
        warn(f"{count(len(leaks), 'secret')} found. Rotate each, then run: memsync purge --found")
    else:
        say("No secret was found in the repository's history.")
    return ERROR if leaks else 0


@key_app.command("show")
def show_key() -> int:
    """Print the recovery key, and nothing else."""
    from memsync.commands import keys

    key, _ = in_sync(keys.show, dry_run=True, write=False)
    if flags.json:
        emit({"key": key})
    else:
        print(key)
    return 0


@key_app.command()
def rotate() -> int:
    """Change the key. Trusted devices get the new one; retired ones and invites are locked out."""
    from memsync.commands import keys

    key, report = in_sync(keys.rotate, online=True)
    code = done(report, {"rotated": True})
    _say_key(key if can_ask() else "memsync key show")
    return code


def _say_reach(reach: "Reach") -> None:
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
    from memsync.commands import purge as history

    if bool(item) + secret + found != 1 or (undo and not item):
        raise MemsyncError("give one of: an item, --secret, --found", USAGE)
    if undo:
        result, report = in_sync(lambda run: history.release(run, item))
        return done(report, result, f"{item} syncs again.")
    key = look(lambda run: history.item_named(run, item)) if item else None
    values = history.check_values(secret_value("Secret to purge:").split("\n")) if secret else []
    if found:
        values = [
            each.value for each in in_history(history.scan) if len(each.value) >= history.SHORTEST_VALUE
        ]
        if not values:
            raise MemsyncError("the scan finds no text to purge; a binary file is purged by its item's name")
        values = history.check_values(values)
    if values:
        _say_reach(look(lambda run: history.reach(run, values)))
    what = key.label if key else count(len(values), "secret")
    if not confirm(f"Replace the repository's history with one commit, without {what}?", default=False):
        return ERROR
    result, report = in_sync(lambda run: history.start(run, values, key))
    if report.failure:
        return done(report, result, "The repository still holds it; the next sync that reaches it purges it.")
    result["remains"] = in_history(history.remains)
    code = done(report, result, f"Purged {what}. The agents' own files are as they were.")
    for where in result["remains"]:
        warn(f"! It is still in {where}, which is not memsync's to change")
    warn("Rotate any secret that it held: the host, and whoever had a clone, may have kept a copy.")
    return ERROR if result["remains"] else code
