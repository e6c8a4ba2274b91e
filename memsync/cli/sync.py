"""sync, pull, push, status, diff and watch."""

import json
import os
import threading
import time
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from memsync.cli import output
from memsync.cli.arguments import DryRun, FilteredCommand, filters, one_of
from memsync.cli.encryption import offer_encryption
from memsync.cli.home import load_home
from memsync.cli.running import run_sync, show
from memsync.cli.settings import offer_settings
from memsync.errors import MemsyncError, UsageError
from memsync.fast.spaces import served, side_by_side
from memsync.home import Home
from memsync.places.filters import Filters
from memsync.reports import DISMISSED, FACT, HERE, OUT, WARNING, Name, Report
from memsync.store.texts import difference
from memsync.system.config import STRATEGIES, require_setup
from memsync.system.environment import DEFAULT_SPACE
from memsync.terminal import emit, flags, for_space, is_read, is_typed, may_agree, say, show_diff, warn
from memsync.wording import count

app = Typer()

NoFetch = Annotated[bool, Option("--no-fetch", help="Use what has been fetched already.")]
Strategy = Annotated[
    str,
    Option(
        metavar="CHOICE", help="For conflicts: merge (the default), lww (the last edit wins), prompt or fail."
    ),
]


def _strategy(value: str) -> str:
    return one_of(value, "--strategy", STRATEGIES)


def _preview(context: Context, home: Home, **settings: Any) -> Report:
    chosen = filters(context, home)
    agrees, idle = _agrees(context, chosen), context.obj["idle"]
    return run_sync(home, idle, dry_run=True, strategy="merge", filters=chosen, agrees=agrees, **settings)


def _agrees(context: Context, chosen: Filters) -> bool:
    """Whether this run mirrors the checkout that it is in. A dry run shows that, and keeps nothing."""
    return context.info_name != "push" and set(chosen.tiers) != {"global"}


@app.command("push", cls=FilteredCommand, help="Publish this device's edits, and write no agent's file.")
@app.command("pull", cls=FilteredCommand, help="Take in the other devices' edits, and publish nothing.")
@app.command(
    "sync", cls=FilteredCommand, help="Sync between this device's agents, and with the other devices."
)
def sync(
    context: Context, dry_run: DryRun = False, no_fetch: NoFetch = False, strategy: Strategy = ""
) -> int:
    home = load_home()
    chosen = filters(context, home)
    report = run_sync(
        home,
        dry_run=dry_run,
        fetch=not no_fetch,
        write=context.info_name != "push",
        publish=context.info_name != "pull",
        strategy=_strategy(strategy),
        filters=chosen,
        agrees=_agrees(context, chosen) and (dry_run or may_agree()),
        once=chosen.narrows,
        typed=lambda: dry_run or is_typed(named=not context.obj["bare"]),
        is_read=is_read,
    )
    if context.info_name != "sync":
        return show(report)
    return show(report) or offer_encryption(home, report) or offer_settings(home, report)


@app.command(cls=FilteredCommand)
def status(context: Context, no_fetch: NoFetch = False) -> None:
    """Show what a sync would do, and what needs you."""
    home = load_home()
    report = _preview(context, home, fetch=not no_fetch, survey=True)
    emit(output.as_json(report))
    if home.spaces.are_several:
        say(f"Space      {home.paths.space or DEFAULT_SPACE}; `memsync spaces` lists them all")
    if report.remote:
        say(f"Device     {report.device} ({report.device_id})")
        say(f"Remote     {report.remote}")
        say(f"Agents     {', '.join(report.providers)}")
    waiting = f"; {len(report.waiting_projects)} more not cloned here" if report.waiting_projects else ""
    say(f"Memory     {count(report.items or 0, 'item')}, {count(len(report.projects), 'project')}{waiting}")
    for label, text in report.lines.items():
        say(f"{label:<10} {text}")
    if dismissed := sum(note.level == DISMISSED for note in report.notes):
        say(f"Dismissed  {count(dismissed, 'warning')}; `{for_space('memsync dismiss')}` shows which")
    output.show_changes(report)
    output.show_attention(report, everything=True)
    if report.failure:
        warn(f"! {report.failure}")
    if any(note.level == WARNING for note in report.notes):
        say(f"To end a warning that you do not want to fix: {for_space('memsync dismiss')}", "dim")
    if report.changes:
        say("To do this: memsync sync")
    elif report.unpublished:
        say(f"{count(report.unpublished, 'record')} to publish: memsync sync")
    elif report.unsent_projects:
        say(output.unsent(report))
    elif not (report.needs_you or report.failure or report.denied):
        say("Up to date.")


@app.command(cls=FilteredCommand)
def diff(
    context: Context,
    item: Annotated[str, Argument(help="A name, key, path or pending id. All, if left out.")] = "",
    unified: Annotated[
        bool, Option("--unified", "-u", help="A unified diff, with the lines around each change.")
    ] = False,
    show_secrets: Annotated[
        bool, Option("--show-secrets", help="Show this device's values, not placeholders.")
    ] = False,
    no_fetch: NoFetch = False,
) -> None:
    """Show the text of what a sync would change, and of what needs you."""
    home = load_home()
    report = _preview(context, home, fetch=not no_fetch, texts=True, show_secrets=show_secrets)
    name = Name(item, home.environment)
    changes = [each for each in report.changes if not item or name.fits(each.key, [each.path])]
    pending = [each for each in report.pending.values() if not item or each.is_named(name)]
    diffs = [
        difference(*change.texts or ("", ""), (change.path.replace(os.sep, "/"),) * 2, 3 if unified else 0)
        for change in changes
    ]
    listed = [output.change_as_json(each) | {"diff": text} for each, text in zip(changes, diffs, strict=True)]
    waiting = [{"id": each.id, "summary": each.summary, "diff": report.details[each.id]} for each in pending]
    emit({"changes": listed, "pending": waiting})
    for change, text in zip(changes, diffs, strict=True):
        way = "edited in" if change.direction in (OUT, HERE) else f"from {change.device}, to"
        say(f"\n{change.key.label}: {change.action}, {way} {change.path}", "bold")
        changed_lines = [line for line in text.splitlines()[2:] if not line.startswith("@@")]
        show_diff(text if unified else "\n".join(changed_lines))
    for each in pending:
        say(f"\n{each.summary}", "bold")
        show_diff(report.details[each.id])
        say("\n".join(map(for_space, each.commands)))
    if report.failure:
        warn(f"! {report.failure}")
    if not changes and not pending:
        say(f"Nothing that differs is called {item}." if item else "No differences.")


@app.command(cls=FilteredCommand)
def watch(
    context: Context,
    debounce: Annotated[
        int, Option(metavar="MS", min=0, max=600_000, help="Milliseconds to wait after the last edit.")
    ] = 500,
    strategy: Strategy = "",
) -> None:
    """Sync whenever edits settle, and poll the remote, until stopped. --json prints a line for each sync."""
    from memsync.automate.watch import Watcher  # loads watchfiles

    if _strategy(strategy) == "prompt":
        raise UsageError("watch never prompts; use --strategy merge, lww or fail")
    home = load_home()
    chosen = filters(context, home)
    is_for_all = home.spaces.are_several and not (flags.space or chosen.project or chosen.providers)
    if not is_for_all:
        require_setup(home.config, home.environment.folder)
    say("Watching. Stop with Ctrl-C.")

    def watch_space(name: str) -> None:
        inside = Home.load(home.environment.in_space(name), home.paths.of(name))
        shown = _WatchOutput((name or DEFAULT_SPACE) * is_for_all)
        try:
            Watcher(inside, chosen, debounce, _strategy(strategy), shown.show).run()
        except MemsyncError as error:
            if is_for_all:  # the others go on
                shown.show(str(error))
            raise

    if is_for_all:
        side_by_side(served(home.paths, home.environment), watch_space)
    else:
        watch_space(home.paths.space)


class _WatchOutput:
    """Prints the syncs of `watch` that did something. A problem that lasts is printed only once."""

    _printing = threading.Lock()

    def __init__(self, space: str) -> None:
        self._space = space  # if several are watched
        self._troubles: set[str] = set()
        self._failure = ""

    def show(self, outcome: Report | str) -> None:
        with self._printing:
            flags.space = self._space or flags.space
            self._show(outcome)

    def _show(self, outcome: Report | str) -> None:
        report = outcome if isinstance(outcome, Report) else Report(failure=MemsyncError(outcome))
        troubles = {
            *report.pending,
            *(note.text for note in report.notes if note.level not in (FACT, DISMISSED)),
        }
        failure = str(report.failure or "")
        new_trouble, new_failure = troubles - self._troubles, failure not in ("", self._failure)
        mended = self._failure and not failure
        self._troubles |= troubles
        if report.changes or report.published or new_trouble or new_failure or mended:
            if flags.json:
                print(
                    json.dumps(output.as_json(report) | ({"space": self._space} if self._space else {})),
                    flush=True,
                )
            say(f"{time.strftime('%H:%M:%S')} {self._space}".strip(), "dim")
            output.show_changes(report)
            if new_trouble:
                output.show_attention(report, everything=False)
            if new_failure:
                warn(f"! {failure}")
            elif not failure:
                say(output.last_line(report))
        self._failure = failure
