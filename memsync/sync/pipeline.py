"""One run: fetch, ingest, scan, record, plan, write, publish."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memsync.errors import NO_PROVIDER, NOT_SET_UP, MemsyncError, cause
from memsync.local import backups, state
from memsync.local.config import Config, initialised_root
from memsync.local.lock import Lock
from memsync.local.paths import Paths
from memsync.remote.failures import MovedError, RemoteError
from memsync.remote.repository import Repository
from memsync.remote.urls import public_url
from memsync.sync import cover, instructions, plan, projects, publish, write
from memsync.sync.conflicts import settle_conflicts
from memsync.sync.deletes import revive_skills
from memsync.sync.edits import record_edits
from memsync.sync.first_sight import record_newcomers
from memsync.sync.ingest import ingest, report_folders
from memsync.sync.options import Options
from memsync.sync.places.find import PlaceFinder, choice_places
from memsync.sync.pointers import keep_fallbacks_loaded
from memsync.sync.report import Report
from memsync.sync.run import Run
from memsync.sync.scan import scan
from memsync.sync.survey import survey

if TYPE_CHECKING:
    from memsync.sync.places.base import Place

REMOTE_VARIABLE = "MEMSYNC_REMOTE"
_PASSES = 4


class CalledOffError(Exception):
    """The plan was refused, so nothing is written, published or remembered."""


def require_setup(config: Config, folder: str = "") -> None:
    """`init` in the given folder will do in place of `setup`."""
    if not config.remote and not initialised_root(folder):
        raise MemsyncError("memsync is not set up on this device; run `memsync setup`", NOT_SET_UP)


def sync(paths: Paths, config: Config, options: Options) -> Report:
    require_setup(config, options.filters.project or options.folder)
    try:
        return _sync(paths, config, options)
    except sqlite3.DatabaseError as error:
        if not state.is_damage(error) or options.dry_run:
            raise MemsyncError(f"{paths.show(state.database_path(paths.state))}: {error}") from error
    with Lock(os.path.join(paths.state, "lock"), options.wait):
        state.set_aside(paths.state)
    report = _sync(paths, config, options)
    report.note("This device's state was damaged, and has been rebuilt")
    return report


@contextlib.contextmanager
def opened(paths: Paths, config: Config, options: Options) -> Iterator[Run]:
    """A run that has the device to itself. Nothing is kept unless it commits."""
    with contextlib.ExitStack() as stack:
        if not options.dry_run or os.path.isdir(paths.state):
            stack.enter_context(Lock(os.path.join(paths.state, "lock"), options.wait))
        database = stack.enter_context(contextlib.closing(state.State(paths.state, dry_run=options.dry_run)))
        yield Run(paths, config, options, database)


@contextlib.contextmanager
def reading(paths: Paths, config: Config) -> Iterator[Run]:
    """A look at the state that waits for no sync."""
    require_setup(config, os.getcwd())
    with contextlib.closing(state.State(paths.state, dry_run=True)) as database:
        yield Run(paths, config, Options(dry_run=True), database)


@contextlib.contextmanager
def repository_of(run: Run) -> Iterator[Repository]:
    with contextlib.ExitStack() as stack:
        cache = os.path.join(run.paths.cache, "git")
        if run.options.dry_run and not os.path.isdir(run.paths.state):
            from tempfile import TemporaryDirectory

            cache = stack.enter_context(TemporaryDirectory())
        # The variable may hold the same URL with its credentials, which the config never does.
        preset = os.environ.get(REMOTE_VARIABLE, "")
        url = preset if preset and public_url(preset) == run.config.remote else run.config.remote
        yield stack.enter_context(Repository(url, cache, interactive=run.options.interactive))


def _sync(paths: Paths, config: Config, options: Options) -> Report:
    with opened(paths, config, options) as run, contextlib.ExitStack() as stack:
        report = run.report
        report.providers = [provider.id for provider in run.agents.enabled]
        if config.remote and not report.providers:
            text = (
                "no agent was found on this device; name yours with `memsync setup --providers claude-code`"
            )
            raise MemsyncError(text, NO_PROVIDER)
        run.agents.check(list(options.filters.providers))
        write.finish_interrupted(run)
        repository = stack.enter_context(repository_of(run)) if config.remote else None
        if repository:
            _receive(run, repository)
        try:
            _sync_slots(run)
        except CalledOffError:
            report.dry_run = True
            return report
        if repository and options.publish and not options.dry_run and not report.failure:
            _send(run, repository)
        _finish(run)
        return report


def _receive(run: Run, repository: Repository) -> None:
    if run.options.fetch:
        try:
            repository.fetch()
            ingest(run, repository)
        except RemoteError as error:
            run.report.failure = error
    if run.state.get("joined") != run.config.remote:
        # Without the other devices' history, an old copy here could not be told from a new edit.
        raise run.report.failure or MemsyncError(
            "this device has never fetched; sync once without --no-fetch"
        )


def _send(run: Run, repository: Repository) -> None:
    run.store.touched.clear()
    try:
        publish.publish(run, repository)
        if run.store.touched:  # a lost race brought news
            _sync_slots(run)
            publish.publish(run, repository)
    except (RemoteError, MovedError) as error:
        run.report.failure = error


def _sync_slots(run: Run) -> None:
    """Pass over the slots, again if a file changed between our read and our write."""
    for number in range(1, _PASSES + 1):
        run.again, run.last_pass = False, number == _PASSES
        run.report.pending.clear()
        active = _record(run)
        actions = _plan(run, active) if run.options.write else []
        _approve_plan(run, actions)
        if run.options.dry_run:
            run.report.changes += [action.change for action in actions]
            for action in actions:
                if action.slot:
                    run.slots.save(action.slot)
            break
        run.commit()
        write.back_up_clashes(run)
        write.write(run, actions)
        keep_fallbacks_loaded(run, actions)
        for checkout in {
            id(p.checkout): p.checkout for p in active if p.checkout and p.checkout.leaving
        }.values():
            projects.forget(run, checkout)
            run.again = True
        run.commit()
        if not run.again:
            break
    for source in run.options.sources:
        source.apply(run)
    survey(run, active)


def _record(run: Run) -> "list[Place]":
    """Find the places, and turn what changed in them into records."""
    run.to_back_up.clear()
    # The choices in our own config come first, since they say what the other slots stand for.
    choices = choice_places(run)
    scan(run, choices)
    record_edits(run, [place for place in choices if not place.unknown])
    record_newcomers(run, [place for place in choices if not place.unknown])
    run.choices.load_tables()

    finder = PlaceFinder(run)
    run.checkouts = projects.Projects(run).find()
    places = finder.find(run.checkouts)
    places += [place for source in run.options.sources for place in source.places(run)]
    run.places = choices + places
    scan(run, places)
    for tree in finder.trees:
        tree.ask_git()
    active = [place for place in places if place.active and not place.unknown]
    readable = [place for place in active if not (place.checkout and place.checkout.leaving)]
    record_edits(run, readable)
    record_newcomers(run, readable)
    if act := run.options.act:
        run.options.act = None
        act(run)
    for source in run.options.sources:
        source.record(run)
    revive_skills(run)
    instructions.settle_apart(run, readable)
    settle_conflicts(run, active)
    return [place for place in choices if not place.unknown] + active


def _plan(run: Run, places: "list[Place]") -> list[plan.Action]:
    actions = [action for place in places if not place.row.read_only for action in plan.updates(run, place)]
    return actions + list(cover.creations(run, run.places))


def _approve_plan(run: Run, actions: list[plan.Action]) -> None:
    report, confirm = run.report, run.options.confirm
    report.stopped = run.strategy == "fail" and bool(report.conflicts) and not run.options.decisions
    if not confirm and not report.stopped:
        return
    run.options.confirm = None
    recorded = list(report.changes)
    report.changes += [action.change for action in actions]
    if report.stopped or not (confirm and confirm(report)):
        raise CalledOffError
    report.changes = recorded


def _finish(run: Run) -> None:
    report = run.report
    report_folders(run)
    report.device_id = run.device.id
    report.items = run.store.items.count() if run.options.survey else None
    report.unpublished = len(publish.outgoing(run)) if run.config.remote else 0
    said = set(run.state.get("said", ()))
    report.notes = {note: not note.standing or note.text not in said for note in report.notes}
    run.state.set("said", sorted(note.text for note in report.notes if note.standing))
    run.commit()
    if report.backup:
        try:
            backups.prune(run.paths.backups)
        except OSError as error:
            report.note(f"Old backups could not be removed: {cause(error)}")
