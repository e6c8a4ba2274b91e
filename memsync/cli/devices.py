"""devices and key."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.arguments import group
from memsync.cli.encryption import say_key
from memsync.cli.home import set_up
from memsync.cli.running import done, looking, managing
from memsync.commands import devices, keys
from memsync.commands.setup import next_device
from memsync.errors import ERROR
from memsync.terminal import advise, can_ask, confirm, emit, emit_value, say, warn
from memsync.wording import local_time

app = Typer()
devices_app = group(app, "devices", "Add, see, trust, invite, rename and retire devices.", default="list")
key_app = group(app, "key", "Show or change the recovery key of an encrypted repository.")

Which = Annotated[str, Argument(metavar="DEVICE", help="A name or an id from `memsync devices`.")]


@devices_app.command("list")
def list_devices() -> None:
    """List the devices, whether each is trusted, and what it last published."""
    with looking() as sync:
        rows, invites = devices.listing(sync.remote, latest=True), devices.invites(sync.remote)
    emit({"devices": rows, "invites": invites})
    width = max(len(row["name"]) for row in rows)
    for row in rows:
        when = f"last published {local_time(row['published_at'])}" if row["published_at"] else "no folder"
        say(f"{'*' if row['this'] else ' '} {row['name']:{width}}  {row['id']}  {row['trust']:9}  {when}")
        if row["latest"]:
            say(f"    {', '.join(row['latest'])}", "dim")
        if row["waiting"]:
            say(
                f"    waits for the key. If it shows this id too: memsync devices trust {row['id']}", "yellow"
            )
        if row["problem"]:
            say(f"    set aside: {row['problem']}", "yellow")
    for each in invites:
        say(f"Invite {each['name']}  {each['id']}  until {local_time(each['expires'])}")


@devices_app.command()
def add() -> None:
    """Print the line to paste on your next device. It holds no key and no password."""
    home = set_up(or_init=False)
    invitation = next_device.prepare(home)
    if sys.stdout.isatty():
        say("Paste this on the next device:\n")
    emit_value({"command": invitation.line, "notes": invitation.notes}, invitation.line)
    if sys.stdout.isatty():
        say()
        for note in invitation.notes:
            advise("", note, colour="", warns=False)


@devices_app.command()
def trust(device: Which) -> int:
    """Apply a device's servers, skills and choices everywhere, without asking, and send it the key."""
    with managing() as sync:
        row = devices.trust(sync.remote, device)
    where = "" if row["everywhere"] else " here, and elsewhere once this device is"
    sent = ["It gets the repository's key at its next sync."] * row["key_sent"]
    return done(sync.report, row, f"{row['name']} ({row['id']}) is trusted{where}.", *sent)


@devices_app.command()
def invite(
    name: Annotated[str, Argument(help="What the invite is for.")] = "invite",
    expires: Annotated[str, Option(metavar="TIME", help="How long it lasts: 30m, 12h, 30d.")] = "30d",
    revoke: Annotated[bool, Option("--revoke", help="End the invite with this name or id.")] = False,
) -> int:
    """Print a token with which containers join as trusted, given in MEMSYNC_INVITE."""
    if revoke:
        with managing() as sync:
            row = devices.revoke(sync.remote, name)
        rotate = ["Its holders can still read the repository until: memsync key rotate"] * row["encrypted"]
        return done(sync.report, row, f"The invite {row['name']} is revoked.", *rotate)
    lasts = devices.seconds(expires)
    with managing(online=True) as sync:
        row = devices.invite(sync.remote, name, lasts)
    if sync.report.failure:
        raise sync.report.failure
    emit_value(row, row["token"])
    if can_ask():
        say(f"Give it as MEMSYNC_INVITE to `memsync setup`. It lasts until {local_time(row['expires'])}.")
    return 0


@devices_app.command()
def rename(name: Annotated[str, Argument(help="The new name.")]) -> int:
    """Give this device another name."""
    with managing(write=False) as sync:
        devices.require_harmless(sync.store, name)
        sync.store.device.name = sync.report.device = name
        sync.home.config.save({("name",): name})
    return done(sync.report, {"name": name}, f"This device is now called {name}.")


@devices_app.command()
def retire(device: Which) -> int:
    """Keep what a device has published, and ignore it from now on."""
    with looking() as sync:
        row = devices.retire(sync.remote, device)
    if not confirm(f"Retire {row['name']} ({row['id']})?", default=False):
        return ERROR
    with managing() as sync:
        row = devices.retire(sync.remote, row["id"])
    advice = "If it is lost, also revoke its access to the repository on the host."
    lines = [f"{row['name']} is retired. {advice}"]
    if row["invite"]:
        lines.append(f"Its invite is still open: memsync devices invite --revoke {row['invite']}")
    if row["encrypted"]:
        lines.append("It can read what follows until you run: memsync key rotate")
    return done(sync.report, row, *lines)


@key_app.command("show")
def show_key() -> None:
    """Print the recovery key, and nothing else."""
    with managing(dry_run=True, write=False) as sync:
        key = keys.show(sync.remote)
    emit_value({"key": key}, key)


@key_app.command()
def rotate() -> int:
    """Change the key. Trusted devices get the new one; retired ones and invites are locked out."""
    with managing(online=True) as sync:
        keys.rotate(sync.remote)
    code = done(sync.report, {"rotated": True})
    if can_ask():
        say_key(keys.current(sync.remote))
    else:
        warn("Store the new recovery key in a password manager. `memsync key show` prints it.", "")
    return code
