"""Moving published projects to the space that claims them, and `purge --moved`."""

from memsync.cli import output
from memsync.cli.home import enter, load_home
from memsync.cli.running import done, looking, managing, run_sync
from memsync.commands import purge as purging
from memsync.errors import ERROR, UNREACHABLE, MemsyncError
from memsync.home import Home
from memsync.memory.moving.purging import COMMAND, Published
from memsync.reports import Report
from memsync.store.store import opened
from memsync.terminal import can_ask, confirm, say, warn


def _home_of(space: str) -> Home:
    enter(space)
    return load_home()


def _sync(space: str) -> Report:
    """A space that is out of reach catches up at its next sync."""
    try:
        report = run_sync(_home_of(space), strategy="merge")
    except MemsyncError as error:
        report = Report(failure=error)
    report.notes = {note: is_news for note, is_news in report.notes.items() if note.command != COMMAND}
    output.show_attention(report, everything=False)
    if report.failure:
        warn(f"! The space {space or 'default'}: {report.failure}")
    return report


def _published() -> list[str]:
    home = _home_of("")
    with opened(home) as store:
        return Published(home, store).projects


def after_claiming(home: Home, report: Report) -> None:
    """Tell the other devices at once, and move what the default space's remote has."""
    space = home.paths.space
    if report.dry_run or space not in home.spaces.projects or not home.spaces.configs[""].remote:
        return
    _sync("")
    if projects := _published():
        if not (_sync(space).failure or _sync("").failure):
            say(f"Moved to the space {space}: {', '.join(projects)}.")
        # A purge cannot be undone, so it takes a command of its own.
        warn(f"! The default space's remote still has it. To remove that, with its name: {COMMAND}")
    enter(space)


def purge_moved() -> int:
    _sync("")
    if not _published():
        raise MemsyncError("the default space's remote has nothing of a project that a space here claims")
    for space in _home_of("").spaces.projects:
        _sync(space)
    return _purge()


def _purge() -> int:
    enter("")
    with looking() as sync:
        (published := Published(sync.home, sync.store)).check_moved()
    what = ", ".join(published.projects)
    if not confirm(f"Purge {what} from the default space's remote, and its whole history?", default=False):
        say(f"To do that later: {COMMAND}")
        return ERROR
    with managing(online=True) as sync:
        (now := Published(sync.home, sync.store)).check_moved()
        if now.projects != published.projects:
            raise MemsyncError("the claims have changed meanwhile, so nothing is purged; run it again")
        purging.issue(sync.remote, now.rules())
    result: dict[str, object] = {"projects": now.projects}
    if sync.report.failure:
        return done(sync.report, result, "The next sync that reaches the repository purges it.")
    if sync.report.more.get("rewrite_waits"):
        done(sync.report, result, f"{what} is in the repository's history until the forced push is allowed.")
        return UNREACHABLE
    result["remains"] = remains = purging.naming(sync.home, now.projects, can_ask())
    code = done(sync.report, result, f"Purged {what}. The host, or an old clone, may have kept a copy.")
    for where in remains:
        warn(f"! Its name is still in {where}; `memsync purge ITEM` removes an item")
    return code
