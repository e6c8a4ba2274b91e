"""One run: fetch, ingest, scan, record, plan, write, publish."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from memsync.errors import NO_PROVIDER, MemsyncError, cause, explained
from memsync.exchange import publish
from memsync.exchange.receive import ingest, report_folders
from memsync.fast.snapshot import Snapshot
from memsync.git.failures import MovedError, RemoteError
from memsync.git.tip import TipCheck
from memsync.model.content import short_hash
from memsync.reports.report import Report
from memsync.store import backups, state
from memsync.sync import apply as write
from memsync.sync.changed import Resting
from memsync.sync.options import Options
from memsync.sync.passes import CalledOffError, sync_slots
from memsync.sync.run import Run
from memsync.system.config import Config, require_setup
from memsync.system.environment import Environment
from memsync.system.lock import Lock
from memsync.system.paths import Paths

if TYPE_CHECKING:
    from memsync.git.repository import Repository

_NOTES_REMEMBERED = 1000


def sync(paths: Paths, config: Config, options: Options) -> Report:
    require_setup(config, options.filters.project or options.folder)
    try:
        return _locked_sync(paths, config, options)
    except sqlite3.DatabaseError as error:
        if not state.is_damage(error):
            raise MemsyncError(f"{paths.show(state.database_path(paths.state))}: {error}") from error
    with _lock(paths, options):
        state.set_aside(paths.state)
    report = _locked_sync(paths, config, options)
    report.note("This device's state was damaged, and has been rebuilt")
    return report


def _lock(paths: Paths, options: Options) -> contextlib.AbstractContextManager[None]:
    if options.dry_run and not os.path.isdir(paths.state):
        return contextlib.nullcontext()
    return Lock(os.path.join(paths.state, "lock"), options.wait)


@contextlib.contextmanager
def _run(paths: Paths, config: Config, options: Options) -> Iterator[Run]:
    with contextlib.closing(state.State(paths.state, dry_run=options.dry_run)) as database:
        yield Run(paths, config, options, database)


def _take_snapshot(paths: Paths, options: Options) -> Snapshot:
    """The last snapshot. On disk it is void from here on, in case this run changes the state and dies."""
    last = Snapshot.load(Environment.current()) or Snapshot(paths, Environment.current())
    if options.last and options.last.database == last.database:
        last = options.last
    if not options.dry_run and last.database:
        with contextlib.suppress(OSError):
            last.voided().save()
    return last


@contextlib.contextmanager
def opened(paths: Paths, config: Config, options: Options) -> Iterator[Run]:
    """A run that has the device to itself. Nothing is kept unless it commits."""
    with _lock(paths, options):
        _take_snapshot(paths, options)
        with _run(paths, config, options) as run:
            yield run


@contextlib.contextmanager
def reading(paths: Paths, config: Config) -> Iterator[Run]:
    """A look at the state that waits for no sync."""
    require_setup(config, os.getcwd())
    with _run(paths, config, Options(dry_run=True)) as run:
        yield run


@contextlib.contextmanager
def repository_of(run: Run) -> Iterator["Repository"]:
    from memsync.git.repository import Repository

    with contextlib.ExitStack() as stack:
        cache = run.paths.git_cache
        if run.options.dry_run and not os.path.isdir(run.paths.state):
            from tempfile import TemporaryDirectory

            cache = stack.enter_context(TemporaryDirectory())
        yield stack.enter_context(
            Repository(run.config.remote, cache, Environment.current(), interactive=run.options.interactive)
        )


class _Exchange(contextlib.ExitStack):
    """A run's dealings with the remote. The repository is opened only if something comes or goes."""

    def __init__(self, run: Run, last: Snapshot) -> None:
        super().__init__()
        self._run = run
        known = last.is_current(run.config.stamp) and last.remote == run.config.remote
        self._check = run.options.check if known and last is run.options.last else None
        self.tip = last.tip if known else None

    @cached_property
    def _repository(self) -> "Repository":
        run = self._run
        repository = self.enter_context(repository_of(run))
        if run.options.fetch or repository.tip != self.tip or not self.tip:
            repository.fetch(self._check)
            ingest(run, repository)
            self.tip = repository.tip
        return repository

    def receive(self) -> None:
        run = self._run
        try:
            if run.options.fetch and not self._is_unmoved():
                _ = self._repository
        except (RemoteError, MovedError) as error:
            run.report.failure = error
        if run.state.get("joined") != run.config.remote:
            # Without the other devices' history, an old copy here could not be told from a new edit.
            never = MemsyncError("this device has never fetched; sync once without --no-fetch")
            raise run.report.failure or never

    def _is_unmoved(self) -> bool:
        run = self._run
        if not self.tip or (run.options.interactive and not self._check):
            return False
        self._check = self._check or self.enter_context(
            TipCheck(run.config.remote, run.paths.git_cache, Environment.current())
        )
        try:
            return self._check.tip() == self.tip
        except RemoteError as error:
            if error.offline or not run.options.interactive:
                raise
            self._check = None  # a login that needs a password, which this run may ask for
            return False

    def _known(self) -> object:
        return self._run.store.items.seq, list(self._run.store.held.waiting())

    def send(self, resting: Resting) -> None:
        run = self._run
        try:
            for _ in range(2):
                known = self._known()
                if publish.is_due(run):
                    publish.publish(run, self._repository)
                    self.tip = self._repository.tip
                if known != self._known():  # a lost race brought news
                    sync_slots(run, resting)
        except (RemoteError, MovedError) as error:
            run.report.failure, self.tip = error, None


def _locked_sync(paths: Paths, config: Config, options: Options) -> Report:
    with _lock(paths, options):
        last = _take_snapshot(paths, options)
        snapshot = last.voided()
        try:
            with _run(paths, config, options) as run:
                _sync(run, last, snapshot)
            snapshot.seal()
        except Exception as error:
            snapshot = last.voided()
            snapshot.note_outcome(explained(error), False, False)
            raise
        finally:
            if not options.dry_run and os.path.exists(config.path):
                with contextlib.suppress(OSError):  # without it the next run is only slower
                    snapshot.save()
        return run.report


def _sync(run: Run, last: Snapshot, snapshot: Snapshot) -> None:
    report, options, remote = run.report, run.options, run.config.remote
    report.providers = [provider.id for provider in run.agents.enabled]
    if remote and not report.providers:
        text = "no agent was found on this device; name yours with `memsync setup --providers claude-code`"
        raise MemsyncError(text, NO_PROVIDER)
    run.agents.check(list(options.filters.providers))
    resting = Resting(run, last)
    with _Exchange(run, last) as exchange:
        write.finish_interrupted(run)
        if remote:
            exchange.receive()
        try:
            sync_slots(run, resting)
        except CalledOffError:
            report.dry_run = True
            return
        if remote and options.publish and not options.dry_run and not report.failure:
            exchange.send(resting)
    _finish(run)
    if not options.dry_run:
        resting.remember(snapshot)
        run.commit()
        _describe(run, snapshot, exchange.tip)


def _finish(run: Run) -> None:
    report = run.report
    report_folders(run)
    report.device_id = run.device.id
    if run.config.get("receive_only"):
        report.lines["Publishes"] = "nothing; `memsync setup --publish` changes that"
    report.items = run.store.items.count() if run.options.survey else None
    report.unpublished = len(publish.outgoing(run)) if run.config.remote else 0
    run.watch.restless |= bool(run.config.remote) and publish.is_due(run)
    said = run.state.get("said", [])
    report.notes = {note: not note.standing or short_hash(note.text) not in said for note in report.notes}
    news = [short_hash(note.text) for note, is_news in report.notes.items() if is_news and note.standing]
    run.state.set("said", (said + news)[-_NOTES_REMEMBERED:])
    if report.backup:
        try:
            backups.prune(run.paths.backups)
        except OSError as error:
            report.note(f"Old backups could not be removed: {cause(error)}")


def _describe(run: Run, snapshot: Snapshot, tip: str | None) -> None:
    """What hooks and the next run may want to know without opening the state."""
    report, failure = run.report, run.report.failure
    snapshot.remote, snapshot.tip = run.config.remote, tip
    snapshot.variables = run.agents.as_set_up()
    snapshot.settings = run.config.get("hooks", {})
    snapshot.pending = [(each.summary, each.command) for each in report.pending.values()]
    warnings = [(note.text, note.command) for note in report.notes if not note.standing]
    snapshot.attention = [": ".join(filter(None, line)) for line in snapshot.pending + warnings]
    snapshot.complete &= not (report.conflicts and run.config.get("strategy", "merge") != "merge")
    offline = isinstance(failure, RemoteError) and failure.offline
    snapshot.note_outcome(str(failure or ""), offline, run.options.fetch)
