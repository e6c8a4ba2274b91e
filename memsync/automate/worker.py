"""One round of the worker: journal the sessions, then sync once for all who asked."""

from functools import partial

from memsync.automate.starts import Starts
from memsync.automate.unattended import outcome, sync_unattended
from memsync.events import END, START, TURN
from memsync.fast import sessions
from memsync.fast.briefing import if_current
from memsync.fast.log import Logged, log
from memsync.fast.news import forget_listeners
from memsync.fast.queue import CAPTURE, HANDOFF, Request
from memsync.fast.snapshot import Snapshot
from memsync.fast.start import is_current
from memsync.memory import briefing
from memsync.sources import SOURCES
from memsync.system.config import Config
from memsync.system.environment import Environment, Paths
from memsync.workspace.folder import Workspace
from memsync.workspace.history import files_in_work


def serve(paths: Paths, environment: Environment, requests: list[Request]) -> None:
    """A request's file stays until its edits are recorded, so a worker that is killed drops none."""
    # Sessions that started during the last round need no sync of their own.
    snapshot = Snapshot.load(environment)
    for request in requests:
        if request.event == START and is_current(snapshot, request.folder):
            request.pull = False
    for request in requests:
        _note_session(paths, request)
        _ask_for_handoff(paths, request)
        if not request.pull:
            request.close()
    for request in requests:
        if not request.path:
            continue
        # One sync covers this folder and all known ones. Another new folder needs a sync of its own.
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
        phase, pid = ("start", request.pid) if request.event == START else ("done", 0)
        sessions.leave(paths, phase, request.agent, request.session, request.folder, pid)
        forget_listeners(paths)
    if request.event == END:
        with Logged(paths, "capturing the session"):
            if Config.load(paths.config).get("hooks.capture"):
                request.leave(paths, CAPTURE)


def _ask_for_handoff(paths: Paths, request: Request) -> None:
    with Logged(paths, "handing off the session"):
        if request.event in (TURN, END) and request.folder and Config.load(paths.config).get("handoff.auto"):
            request.leave(paths, HANDOFF)


def _sync(paths: Paths, environment: Environment, folder: str, requests: list[Request]) -> None:
    names = (f"{each.event or 'a command'} {each.agent}".strip() for each in requests)
    askers = ", ".join(dict.fromkeys(names))
    with Logged(paths, f"sync for {askers}"):
        starts = [each for each in requests if each.event == START]
        ended = [each.folder for each in requests if each.event == END]
        sync = partial(sync_unattended, environment, paths, folder=folder, ended=ended)
        telling = partial(Starts, mentioned=[])
        report = sync(sources=(*SOURCES, partial(telling, starts=starts)))
        snapshot = Snapshot.load(environment)
        if snapshot and snapshot.complete and snapshot.changed():
            # A file was edited during the sync, and after a session's end no hook may come to publish it.
            later = sync(sources=(*SOURCES, telling), fetch=False)
            report.changes += later.changes
            report.published, report.failure = report.published + later.published, later.failure
        log(paths, f"sync for {askers}: {outcome(report)}")


def _prepare_briefings(paths: Paths, environment: Environment, requests: list[Request]) -> None:
    """Update the index now, since a start hook has little time to."""
    with Logged(paths, "the briefing"):
        for folder in {each.folder for each in requests if each.folder and each.event in (START, END)}:
            briefing.prepare(environment, paths, folder, files_in_work(Workspace(paths, environment, folder)))
        for folder, request in {each.folder: each for each in requests if each.folder}.items():
            if if_current(paths, folder, request.agent, request.with_default) is None:
                briefing.for_hook(environment, paths, folder, request.agent)
