"""key."""

import typer

from memsync.cli.running import done, managing
from memsync.cli.terminal import can_ask, emit, flags, say
from memsync.commands import keys

app = typer.Typer()
key_app = typer.Typer()
app.add_typer(key_app, name="key", help="Show or change the recovery key of an encrypted repository.")


def say_key(key: str) -> None:
    say("Keep the recovery key in a password manager. New devices need it, and nobody can reset it:")
    say(f"  {key}", "bold")


@key_app.command("show")
def show_key() -> int:
    """Print the recovery key, and nothing else."""

    with managing(dry_run=True, write=False) as sync:
        key = keys.show(sync.remote)
    if flags.json:
        emit({"key": key})
    else:
        print(key)
    return 0


@key_app.command()
def rotate() -> int:
    """Change the key. Trusted devices get the new one; retired ones and invites are locked out."""

    with managing(online=True) as sync:
        key = keys.rotate(sync.remote)
    code = done(sync.report, {"rotated": True})
    say_key(key if can_ask() else "memsync key show")
    return code
