"""secrets and purge."""

import os
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.arguments import group, secret_value
from memsync.cli.files.moved import purge_moved
from memsync.cli.home import set_up
from memsync.cli.running import done, looking, managing
from memsync.commands import purge as purging
from memsync.commands import secrets
from memsync.errors import ERROR, UNREACHABLE, MemsyncError, UsageError
from memsync.git.checkout import could_be_committed
from memsync.places.values.advice import secrets_command
from memsync.reports import Name
from memsync.store.store import opened
from memsync.terminal import LISTED, advise, ask, can_ask, confirm, emit, flags, say, warn
from memsync.wording import count, first_few

app = Typer()
secrets_app = group(
    app, "secrets", "See what is masked; supply, review, release or share a value.", default="list"
)

Which = Annotated[str, Argument(help="A name from `memsync secrets list`.")]
Item = Annotated[
    str,
    Option("--item", metavar="ITEM", help="The item that is meant, if several have a secret of that name."),
]
_ANSWERS = ("keep", "release", "show", "later", "quit")


@secrets_app.command("list")
def list_secrets() -> None:
    """List what is masked and where, and what this device lacks. No value is shown."""
    with opened(home := set_up()) as store:
        known = secrets.known(store)
        commands = [secrets_command(store, "set", secret.key, secret.name) for secret in known]
    rows = [secret.as_json() for secret in known]
    emit({"secrets": rows})
    for row, command in zip(rows, commands, strict=True):
        state = f"lacking: {command}" if row["lacking"] else "masked"
        say(f"{row['name']}  {row['item']}  {state}", "yellow" if row["lacking"] else "")
        for path in row["paths"]:
            say(f"    {home.paths.show(path)}", "dim")
    if not rows:
        say("Nothing is masked or lacking.")


@secrets_app.command("set")
def set_secret(name: Which, item: Item = "") -> int:
    """Give this device a value, from a prompt or stdin. It goes into the agents' files, and no further."""
    value = secret_value(f"Value of {name}:")
    with managing() as sync:
        row = secrets.supply(sync.store, name, Name(item, sync.home.environment), value)
    home = sync.home
    exposed = [path for path in row["paths"] if could_be_committed(os.path.realpath(path), home.environment)]
    row["not_written"] = exposed
    is_in_vain = bool(exposed) and exposed == row["paths"]
    code = done(sync.report, row, *([] if is_in_vain else [f"{name} is set for {row['item']}."]))
    if exposed:
        files = first_few([home.paths.show(path) for path in exposed])
        advise("! ", f"{name} is kept here, but is not written into {files}, since git could pick that up")
    return code or (ERROR if is_in_vain else 0)


@secrets_app.command()
def allow(name: Which = "", item: Item = "") -> int:
    """Publish a false alarm as it is. With no name, the text comes from a prompt or stdin."""
    value = "" if name else secret_value("Text that is no secret:")
    with managing() as sync:
        row = secrets.allow(sync.store, name, Name(item, sync.home.environment), value)
    return done(sync.report, row, f"{name or 'That text'} is no longer masked, on any device.")


@secrets_app.command()
def review(
    again: Annotated[bool, Option("--again", help="Also ask about the values that you kept before.")] = False,
) -> int:
    """Go through what is masked, and keep or release each. Without a terminal it only lists them."""
    with opened(home := set_up()) as store:
        waiting = secrets.to_review(store, again=again)
        lines = {value: secrets.surroundings(store, found[0]) for value, found in waiting.items()}
    rows = [each.as_json() | {"lines": lines[value]} for value, found in waiting.items() for each in found]
    emit({"secrets": rows})
    is_asked = can_ask() and not flags.yes
    answers: dict[str, str] = {}
    for number, (value, found) in enumerate(waiting.items(), 1):
        say(f"{number} of {len(waiting)}: {found[0].name} in {found[0].key.label}", "bold")
        for path in sorted({slot.path for each in found for slot in each.slots}):
            say(f"  {home.paths.show(path)}", "dim")
        for line in lines[value]:
            say(f"    {line}")
        if is_asked and (answer := _judge(value)) != "later":
            if answer == "quit":
                break
            answers[value] = answer
    if not waiting:
        say("Nothing is left to review.")
    elif not is_asked:
        say("Nothing was released. Run this on a terminal without --yes, or: memsync secrets allow NAME")
    if not answers:
        return 0
    released = [value for value, answer in answers.items() if answer == "release"]
    with managing() as sync:
        secrets.keep(sync.store, [each for value in answers.keys() - released for each in waiting[value]])
        for value in released:
            secrets.allow(sync.store, "", Name("", sync.home.environment), value)
    return done(sync.report, {}, f"Released {len(released)}, kept {len(answers) - len(released)}.")


def _judge(value: str) -> str:
    """A value is shown whole only on request, since most are real."""
    say(f"  It starts with {value[: min(len(value) // 4, 6)]!r} and has {count(len(value), 'character')}.")
    while True:
        typed = ask("  [K]eep masked, [r]elease and publish, [s]how, [l]ater or [q]uit?", "keep").lower()
        answer = next((word for word in _ANSWERS if word.startswith(typed)), "")
        if answer == "show":
            say(f"    {value}")
        elif answer:
            return answer


@secrets_app.command()
def share(name: Which, item: Item = "") -> int:
    """Send a value to your trusted devices, present and future, sealed for them alone."""
    with managing() as sync:
        row = secrets.share(sync.remote, name, Name(item, sync.home.environment))
    line = f"{name} of {row['item']} is shared with your trusted devices."
    return done(sync.report, row, line)


@secrets_app.command()
def scan() -> int:
    """Look for secrets in the repository's whole history. Exits with 1 if there are any."""
    leaks = purging.scan(set_up(), can_ask())
    emit({"found": [{"commit": each.commit, "where": each.where, "rule": each.rule} for each in leaks]})
    for each in leaks:
        warn(f"{each.commit[:12]}  {each.where}  ({each.rule})")
    if leaks:
        warn(f"{count(len(leaks), 'secret')} found. Rotate each, then run: memsync purge --found")
    else:
        say("No secret was found in the repository's history.")
    return ERROR if leaks else 0


def _say_reach(reach: purging.Reach) -> None:
    masks, removes = "It will be masked in", "! It is in their names, so it will remove"
    for labels, effect in ((reach.masked, masks), (reach.removed, removes)):
        if labels:
            more = ", ..." * (len(labels) > LISTED)
            warn(f"{effect} {count(len(labels), 'item')}: {', '.join(labels[:LISTED])}{more}")
    if reach.unseen:
        unseen = count(reach.unseen, "secret")
        warn(f"! No version of any item holds {unseen} of those given. Is it mistyped?")


@app.command()
def purge(
    item: Annotated[str, Argument(help="An item's name or file.")] = "",
    secret: Annotated[
        bool, Option("--secret", help="Purge secrets from a prompt or stdin, one a line.")
    ] = False,
    found: Annotated[bool, Option("--found", help="Purge all that `memsync secrets scan` finds.")] = False,
    undo: Annotated[bool, Option("--undo", help="Let a purged item be published again.")] = False,
    moved: Annotated[
        bool, Option("--moved", help="Purge the projects that have moved to another space.")
    ] = False,
    keep: Annotated[
        bool, Option("--keep-history", help="Stop retrying a forced push that the host refuses.")
    ] = False,
) -> int:
    """Remove a secret or an item from the repository's whole history, and from every device's copy of it."""
    if bool(item) + secret + found + moved + keep != 1 or (undo and not item):
        raise UsageError("give one of: an item, --secret, --found, --moved, --keep-history")
    if keep:
        with managing() as sync:
            result = purging.keep_history(sync.remote)
        return done(sync.report, result, "The history stays as it is. Rotate any secret that is in it.")
    if moved:
        return purge_moved()
    if undo:
        with managing() as sync:
            result = purging.release(sync.remote, sync.found.places, Name(item, sync.home.environment))
        return done(sync.report, result, f"{item} syncs again.")
    key = None
    if item:
        with looking() as sync:
            key = purging.item_named(sync.store, Name(item, sync.home.environment))
    values = purging.check_values(secret_value("Secret to purge:").split("\n")) if secret else []
    if found:
        leaks = purging.scan(set_up(), can_ask())
        values = [each.value for each in leaks if len(each.value) >= purging.SHORTEST_VALUE]
        if not values:
            raise MemsyncError("the scan finds no text to purge; a binary file is purged by its item's name")
        values = purging.check_values(values)
    if values:
        with looking() as sync:
            _say_reach(purging.reach(sync.remote, values))
    what = key.label if key else count(len(values), "secret")
    if not confirm(f"Replace memsync's commits in the repository with one, without {what}?", default=False):
        return ERROR
    with managing() as sync:
        result = purging.start(sync.remote, values, key)
    if sync.report.failure:
        line = "The repository still holds it; the next sync that reaches it purges it."
        return done(sync.report, result, line)
    waits = "rewrite_waits" in sync.report.more
    result["remains"] = purging.remains(sync.home, can_ask(), as_rewritten=waits)
    line = f"memsync's latest records are without {what}, and syncing goes on" if waits else f"Purged {what}"
    code = done(sync.report, result, f"{line}. The agents' own files are as they were.")
    for where in result["remains"]:
        warn(f"! It is still in {where}, which is not memsync's to change")
    if waits:
        warn("Rotate any secret that it held: it is in the repository until the forced push is allowed.")
        return UNREACHABLE
    warn("Rotate any secret that it held: the host, and whoever had a clone, may have kept a copy.")
    return ERROR if result["remains"] or "handoffs_stay" in sync.report.more else code
