"""keep."""

from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.arguments import Many, words
from memsync.cli.home import load_home
from memsync.cli.running import changing, done, looking, options, run_sync
from memsync.commands import keep as keeping
from memsync.errors import MemsyncError, UsageError
from memsync.home import Home
from memsync.model.keys import Key
from memsync.places.bind import kept_here
from memsync.reports import Name
from memsync.store.choices import declined_here
from memsync.sync.pipeline import locked
from memsync.terminal import emit, say

app = Typer()


@app.command()
def keep(
    item: Annotated[str, Argument(help="A name, a path, or kind/name. With none, list what is kept.")] = "",
    here: Annotated[
        bool, Option("--here", help="This device has its own value: it is neither sent nor overwritten.")
    ] = False,
    devices: Annotated[Many, Option(metavar="LIST", help="Only these devices get it.")] = None,
    agents: Annotated[Many, Option(metavar="LIST", help="Only these agents get it.")] = None,
    undo: Annotated[bool, Option("--undo", help="Sync it everywhere again. No text is lost.")] = False,
) -> int:
    """Let an item differ on purpose."""
    to = words(devices), words(agents)
    if not (item or here or undo or any(to)):
        return _list()
    if not item or any(to) == (here or undo):
        raise UsageError("give an item, and one of --here, --undo, or --devices and --agents")
    with looking() as sync:
        is_pattern = "/" in item and (item in sync.store.choices.table("keep") or item.endswith("*"))
        key = None if is_pattern and not here else keeping.named(sync, Name(item, sync.home.environment))
        pattern = keeping.pattern_of(sync.store, key) if key else item
        is_in_table = pattern in sync.store.choices.table("keep")
    shown, result = key.label if key else item, {"item": str(key or item)}
    if undo:
        return _undo(key, pattern if is_in_table and not here else "", shown, result)
    if key and here:
        home = load_home()
        with locked(home, options(home)) as store:
            keeping.keep_here(home, store, key)
        return done(run_sync(load_home()), result, f"{shown} is this device's own from now on.")
    with changing() as sync:
        keeping.keep_to(sync, pattern, *to)
    return done(sync.report, result, f"{pattern} is kept to {', '.join([*to[0], *to[1]])}.")


def _undo(key: Key | None, pattern: str, shown: str, result: dict[str, str]) -> int:
    home = load_home()
    with locked(home, options(home)) as store:
        was_here = bool(key and keeping.end_here(home, store, key))
        was_here |= keeping.end_without(home.config, f"{key.kind}/{key.name}" if key else shown)
    if not (was_here or pattern):
        raise MemsyncError(f"{shown} is not kept by that name; `memsync keep` lists what is")
    with changing() as sync:
        keeping.end_to(sync.store, pattern)
        keeping.forget_ended(sync.home, sync.store)
    return done(sync.report, result, f"{shown} syncs again.")


def _who(home: Home, field: str, names: list[str]) -> str:
    others = [each for each in home.agents.known if each not in names] if field == "agents" else []
    return f"all but {', '.join(others)}" if 0 < len(others) < len(names) else f"only {', '.join(names)}"


def _list() -> int:
    with looking() as sync:
        here, table = [*map(str, kept_here(sync.home))], sync.store.choices.table("keep")
    declined = declined_here(sync.home.config)
    emit({"here": here, "keep": table, "keep_from": declined})
    lines = [f"{each}  this device has its own" for each in here]
    lines += [f"{unit}  not for {', '.join(agents)} on this device" for unit, agents in declined.items()]
    for name, rule in table.items():
        lines.append(f"{name}  {'; '.join(_who(sync.home, *each) for each in rule.items())}")
    for line in lines or ["Nothing is kept."]:
        say(line)
    return 0
