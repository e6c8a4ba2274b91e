"""The worker's two jobs: one sync for all who asked, and the summaries of sessions that have ended."""

from functools import partial

from memsync.automate.arrivals import Arrivals
from memsync.automate.unattended import outcome, sync_unattended
from memsync.events import END, START
from memsync.fast import sessions
from memsync.fast.log import Logged, log
from memsync.fast.queue import CAPTURE, SYNC, Request
from memsync.fast.snapshot import Snapshot
from memsync.fast.start import is_current
from memsync.home import Home
from memsync.memory import briefing
from memsync.memory.capture import after_session
from memsync.system.config import Config
from memsync.system.environment import Environment
from memsync.system.paths import Paths

_CAPTURING = "capturing the session"


def _serve(paths: Paths, environment: Environment, requests: list[Request]) -> None:
    """A request's file stays until its edits are recorded, so a worker that is killed drops none."""
    # Sessions that started during the last round need no sync of their own.
    snapshot = Snapshot.load(environment)
    for request in requests:
        if request.event == START and is_current(snapshot, request.folder):
            request.pull = False
    for request in requests:
        _note_session(paths, request)
        if not request.pull:
            request.close()
    for request in requests:
        if not request.path:
            continue
        # A sync learns of one new folder; those that it knows already, it covers anyway.
        snapshot = Snapshot.load(environment)
        covered = {"", request.folder, *(snapshot.folders if snapshot else ())}
        served = [each for each in requests if each.path and each.folder in covered]
        _sync(paths, environment, request.folder, served)
        for each in served:
            each.close()
    _prepare_briefings(paths, environment, requests)


def _note_session(paths: Paths, request: Request) -> None:
    if request.event not in (START, END):
        return
    with Logged(paths, "journalling the session"):
        if request.event == START:
            sessions.leave(paths, "start", request.agent, request.session, request.folder, request.pid)
        else:
            sessions.leave(paths, "done", request.agent, request.session, request.folder)
    if request.event == END:
        with Logged(paths, _CAPTURING):
            if Config.load(paths.config).get("hooks.capture"):
                request.leave(paths, CAPTURE)


def _capture(paths: Paths, environment: Environment, requests: list[Request]) -> None:
    """A job of its own, since a summary's command may take minutes, and no sync should wait for that."""
    for request in requests:
        with Logged(paths, _CAPTURING):
            done = after_session(
                Home.load(environment, paths), request.agent, request.transcript, request.session
            )
            for warning in done.warnings:
                log(paths, f"{_CAPTURING}: {warning}")
            if done.captured:
                Request(request.folder, CAPTURE, request.agent).submit(paths, environment)
        request.close()


def _sync(paths: Paths, environment: Environment, folder: str, requests: list[Request]) -> None:
    askers = ", ".join(
        dict.fromkeys(f"{each.event or 'a command'} {each.agent}".strip() for each in requests)
    )
    with Logged(paths, f"sync for {askers}"):
        starts = [each for each in requests if each.event == START]
        # Texts always, since a session that starts during this run wants them too.
        report = sync_unattended(environment, paths, partial(Arrivals, starts), folder=folder, texts=True)
        snapshot = Snapshot.load(environment)
        if snapshot and snapshot.complete and snapshot.changed():
            # Edited while the sync ran. After a session's end, no other may come.
            later = sync_unattended(
                environment, paths, partial(Arrivals, []), folder=folder, texts=True, fetch=False
            )
            report.changes += later.changes
            report.published, report.failure = report.published + later.published, later.failure
        log(paths, f"sync for {askers}: {outcome(report)}")


def _prepare_briefings(paths: Paths, environment: Environment, requests: list[Request]) -> None:
    """Catch up now, since a start hook has little time to."""
    with Logged(paths, "the briefing"):
        for folder, agent in {each.folder: each.agent for each in requests if each.folder}.items():
            briefing.for_hook(environment, paths, folder, agent)


JOBS = {SYNC: _serve, CAPTURE: _capture}
