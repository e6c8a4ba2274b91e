"""resolve, approve and reject: one way to settle whatever is pending."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from memsync.cli.home import load_home
from memsync.cli.output import as_json
from memsync.cli.running import run_sync, show
from memsync.errors import MemsyncError, UsageError
from memsync.reports import APPROVE, Name, Pending, Report
from memsync.store.naming import short_names, suggestion
from memsync.terminal import can_ask, emit, flags, for_space, say, show_diff

app = Typer()

Which = Annotated[str, Argument(metavar="[ID]", help="An id or item from `memsync status`.")]
All = Annotated[bool, Option("--all", help="Everything pending that this choice fits.")]


@app.command()
def resolve(
    which: Which = "",
    keep: Annotated[
        str, Option(metavar="CHOICE", help="One of the choices that `memsync status` lists.")
    ] = "",
    everything: All = False,
) -> int:
    """Settle a conflict, or join instruction files that are kept apart."""
    return _settle(which, keep or ("both" if flags.yes else ""), everything)


@app.command("reject", help="Undo a held delete, or turn down a held change.")
@app.command("approve", help="Let a held delete or change go ahead.")
def approve(context: Context, which: Which = "", everything: All = False) -> int:
    return _settle(which, str(context.info_name), everything)


def _settle(which: str, choice: str, everything: bool) -> int:
    home = load_home()
    report = run_sync(home, dry_run=True, texts=True, strategy="merge")
    name = Name(which, home.environment)
    named = [each for each in report.pending.values() if not which or each.is_named(name)]
    fitting = [each for each in named if not choice or each.aliases.get(choice, choice) in each.options]
    if which and not named:
        names = short_names(each.key for each in report.pending.values() if each.key) | set(report.pending)
        ending = suggestion(which, names) or "; see `memsync status`"
        raise MemsyncError(f"nothing pending is called `{which}`{ending}")
    if not which:  # instructions that are apart wait for nothing, so they are not joined along with the rest
        fitting = [each for each in fitting if each in report.needs_you] or fitting
        named = report.needs_you if everything else named
    if named and not fitting and (which or choice != APPROVE):
        raise UsageError(f"`{choice}` does not apply; use {named[0].command}")
    if not fitting:
        _list(report, [])
        return 0
    is_clear = choice and (everything or len(fitting) == 1)
    if is_clear and choice == APPROVE:
        _list(report, fitting, commands=False)
    if is_clear or can_ask():
        decisions = dict.fromkeys((each.id for each in fitting), choice if is_clear else "")
        return show(run_sync(home, decisions=decisions, strategy="merge"))
    _list(report, fitting)
    if choice:
        raise UsageError("several things are pending; give an id, or --all")
    return 0


def _list(report: Report, pending: list[Pending], *, commands: bool = True) -> None:
    if commands:
        emit(as_json(report))
    for each in pending:
        say(each.summary, "bold")
        show_diff(report.details[each.id])
        for command in each.commands if commands else ():
            say(f"  {for_space(command)}")
    if not pending:
        say("Nothing is waiting for that.")
