"""gc."""

import typer

from memsync.cli.home import set_up
from memsync.cli.terminal import complain, emit, flags, say
from memsync.commands.gc import collect

app = typer.Typer()


@app.command()
def gc() -> int:
    """Free disk space now. Syncs do it as they go, so this is never needed. Every version stays."""

    parts, failure = collect(set_up())
    freed = sum(part.freed for part in parts)
    if flags.json:
        sizes = {part.name: {"before": part.before, "after": part.after} for part in parts}
        emit({"freed": freed, "parts": sizes, "error": str(failure) if failure else None})
    for part in parts:
        say(f"{part.name:<12}{_amount(part.after):>10}, {_amount(part.freed)} freed")
    say(f"Freed {_amount(freed)}.")
    if failure and not flags.json:
        complain(str(failure), 0)
    return failure.exit_code if failure else 0


def _amount(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} KB"
