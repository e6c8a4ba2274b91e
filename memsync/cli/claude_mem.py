"""claude-mem url, status, refile and import, and claude-mem's part in `setup`."""

import contextlib
from collections.abc import Collection
from math import inf
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.claude_mem import refile as refiling
from memsync.claude_mem.checks import checks
from memsync.claude_mem.installation import DATA_VARIABLE, Installation, address_of
from memsync.claude_mem.offers import Offers
from memsync.claude_mem.reconcile import Reconciler
from memsync.claude_mem.worker import WorkerError
from memsync.cli import output
from memsync.cli.arguments import group
from memsync.cli.home import load_home, set_up
from memsync.cli.running import changing, run_sync, show
from memsync.errors import ERROR, MemsyncError, cause
from memsync.home import Home
from memsync.reports import Report
from memsync.sync.pipeline import Sync
from memsync.terminal import emit, flags, say, warn
from memsync.wording import count

app = Typer()
commands = group(app, "claude-mem", "See and manage the syncing of the claude-mem plugin's memory.")
_RULES, _REDACTION = "rules", "redaction"


def _require_claude_mem() -> None:
    home = set_up(or_init=False)
    paths, config, installation = home.paths, home.config, Installation(home)
    if not installation.enabled or not config.get("resources.memory", True):
        raise MemsyncError(f"claude-mem is switched off in {paths.show(config.path)}")
    if not installation.is_here:
        fix = "if it is elsewhere, set `claude_mem.database` in the config"
        raise MemsyncError(f"there is no {paths.show(installation.database)}; {fix}")


def _reconciler(sync: Sync) -> Reconciler:
    return Reconciler(sync.home, sync.store, sync.options, sync.stamps, sync.found.checkouts)


@commands.command()
def url(
    address: Annotated[str, Argument(metavar="[URL]", help="A loopback address, or `auto`.")] = "",
) -> None:
    """Print the worker's address, or set it."""
    home = load_home()
    if address:
        if address != "auto":
            address_of(address)
        home.config.save({("claude_mem", "url"): None if address == "auto" else address.rstrip("/")})
    found = Installation(home).url
    emit({"url": found}, found)


@commands.command()
def status() -> None:
    """Show the worker, and how many rows each device has made."""
    _require_claude_mem()
    report = run_sync(load_home(), dry_run=True, fetch=False, survey=True)
    about = report.more.get("claude_mem")
    if not isinstance(about, dict):
        raise MemsyncError("; ".join(note.text for note in report.notes if "claude-mem" in note.text))
    emit(about)
    worker = about["worker"]
    say(f"Database  {about['database']}")
    say(f"Worker    {worker['problem'] or worker['version'] + ' at ' + worker['url']}")
    for device, kinds in sorted(about["devices"].items()):
        say(f"  {device}: {', '.join(f'{number} {kind}' for kind, number in kinds.items())}")
    say(f"Waiting   {count(about['waiting'], 'row')}")
    output.show_attention(report, everything=True)


@commands.command()
def refile(
    session: Annotated[str, Argument(help="The agent's or claude-mem's id of the session.")],
    project: Annotated[str, Argument(help="The project as claude-mem names it: its folder's name.")],
) -> int:
    """Move a session's rows to another project, on every device."""
    _require_claude_mem()
    with changing() as sync, _reconciler(sync) as reconciler:
        reconciler.report.more["refiled"] = moved = refiling.refile(reconciler, sync.backup, session, project)
        sync.add(reconciler.report)
        say(f"Moved {count(moved, 'row')} to {project}.")
    return show(sync.report)


@commands.command("import")
def import_(
    full: Annotated[
        bool, Option("--full", help="Compare every row again, and bring back what is missing.")
    ] = False,
) -> int:
    """Give claude-mem the other devices' rows now, however long that takes."""
    _require_claude_mem()
    with changing(publish=False, survey=True, patience=inf) as sync:
        if full:
            with _reconciler(sync) as reconciler:
                reconciler.compare_all()
                sync.add(reconciler.report)
    report = sync.report
    about = report.more.get("claude_mem")
    unfinished = not isinstance(about, dict) or about["waiting"] or about["refused"]
    report.notes = dict.fromkeys(report.notes, True) if unfinished else report.notes
    return show(report) or (ERROR if unfinished else 0)


def offers_for(home: Home) -> dict[str, str]:
    """What `setup` can change in the installed version, in the words of its plan."""
    installation = Installation(home)
    found = {}
    if installation.enabled and installation.is_here:
        with contextlib.suppress(MemsyncError, OSError):  # `after_setup` says why
            offers = Offers(home, installation)
            if offers.can_load_rules():
                found[_RULES] = f"{home.paths.show(offers.instructions)} loads its My Rules"
            if offers.can_redact():
                found[_REDACTION] = "its redaction is turned on, and its worker restarted"
    return found


def after_setup(home: Home, report: Report, agreed: Collection[str]) -> None:
    """Say what was found of claude-mem, and make the changes that were agreed to. --yes agrees to all."""
    paths, config, installation = home.paths, home.config, Installation(home)
    if report.dry_run or not installation.enabled or not installation.is_here:
        return
    if home.environment.get(DATA_VARIABLE) and not config.get("claude_mem.database"):
        # Hooks and schedules do not have this shell's variables.
        config.save({("claude_mem", "database"): paths.show(installation.database)})
    for ok, text, fix in checks(home):
        say(text if ok else f"{text}: {fix}")
    agreed = (_RULES, _REDACTION) if flags.yes else agreed
    try:
        offers = Offers(home, installation)
        shown = paths.show(offers.instructions)
        if _RULES in agreed and offers.can_load_rules():
            loaded = offers.load_rules()
            say(f"{shown} loads My Rules." if loaded else "This claude-mem cannot write My Rules.")
        if _REDACTION in agreed and offers.can_redact():
            offers.redact()
            say("claude-mem's redaction is on.")
    except WorkerError:
        return  # the checks above have said why
    except (MemsyncError, OSError) as error:
        warn(f"! claude-mem was left as it is: {cause(error)}")
