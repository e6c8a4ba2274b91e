"""One sync, from taking the lock to leaving the snapshot. A command is receive, change, publish."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from memsync.errors import NO_PROVIDER, MemsyncError, cause, explained
from memsync.exchange import publish, refused, shedding
from memsync.exchange.connection import Connection
from memsync.exchange.leaving import drop_renamed
from memsync.exchange.receive import folder_problems
from memsync.fast.snapshot import IdleCheck, Snapshot
from memsync.git.failures import RemoteError
from memsync.git.urls import local_path
from memsync.home import Home
from memsync.kinds import SETTINGS
from memsync.model.keys import Key
from memsync.places.left_out import units_left_out
from memsync.places.projects import plain_folders
from memsync.reports import DISMISSED, OR, Note, Report
from memsync.store import backups, intents, runs, state, told
from memsync.store.store import Store, opened
from memsync.sync.changed import Changed
from memsync.sync.old_copies.undone import tell_undone
from memsync.sync.old_copies.uninstalled import follow_uninstalls
from memsync.sync.options import Options
from memsync.sync.passes import Pass, Passes
from memsync.sync.survey import survey
from memsync.sync.upgrades.new_agents import leave_new_agents_off
from memsync.system.config import require_setup
from memsync.system.lock import Lock
from memsync.system.stamp_log import StampLog
from memsync.trust import admission, carrying, new_keys, purge
from memsync.trust.remote import Remote
from memsync.wording import first_few

_REBUILT = "This device's state was damaged, and has been rebuilt"


class DamagedStateError(MemsyncError):
    """The state has been set aside, so the next sync starts a new one."""


class Sync:
    def __init__(self, home: Home, store: Store, options: Options, last: Snapshot) -> None:
        self.home = home
        self.store = store
        self.options = options
        self.remote = Remote(home.config, store, options.joining)
        self.stamps = StampLog()
        self.backup = backups.Backup(home.paths, store.now)
        self.report = Report(device=store.device.name, remote=self.remote.url, dry_run=options.dry_run)
        self.connection = Connection(self.remote, home.environment, interactive=options.interactive)
        self.snapshot = last.voided()  # what the next sync will find
        self._sources = [make(home, store, options, self.stamps) for make in options.sources]
        self._changed = Changed(store, self.stamps)
        self._passes = Passes(home, self.remote, options, self._changed, self._sources)
        self.found = Pass()  # the latest pass, with its checkouts and places
        self._is_observed = self._has_purged = False
        self._history_waits: Note | None = None
        self._before = last  # current or not, it serves for a guess
        self._last = last if last.is_current(home.config.stamp) else None
        self.connection.tip = last.tip if self._last and last.remote == self.remote.url else None

    def fetch(self, is_changing: bool = False) -> None:
        """Take in the other devices' records."""
        report, rules = self.report, purge.rules_of(self.store)
        report.add(leave_new_agents_off(self.home, self.store))
        report.add(follow_uninstalls(self.home, self.store))
        report.providers = [agent.id for agent in self.home.agents.enabled]
        if self.remote.url and not report.providers:
            advice = "name yours with `memsync setup --providers claude-code`"
            raise MemsyncError(f"no agent was found on this device; {advice}", NO_PROVIDER)
        self.home.agents.check(list(self.options.filters.providers))
        report.add(intents.finish_interrupted(self.store, self.backup, self.stamps))
        if self.remote.url:
            admission.hold_unknown_kinds(self.remote)
            fetch, publishes = self.options.fetch, self.options.publish
            to_push = fetch and not self.connection.check and self._expects_push(is_changing)
            report.add(self.connection.receive(fetch=fetch, publishes=publishes, to_push=to_push))
            if self.store.recovering:
                drop_renamed(self.store)
        if rules != purge.rules_of(self.store):
            self._last = None  # a purge, or its end, changes which files are read

    def _expects_push(self, is_changing: bool) -> bool:
        expects = self._before.pushes if is_changing else self._before.expects_push(self.options.folder)
        self._before.forget_changes()  # an edit that is saved while the remote answers is still found
        return expects

    def receive(self) -> None:
        """Also record every edit on this device, so that a command's change comes on top of all there is."""
        self.fetch(is_changing=True)
        self.found, self._is_observed = self._passes.observe(), True

    def add(self, changed: Report) -> None:
        """Report a command's change, after the edits that were recorded before it."""
        self.found.report.add(changed)

    def publish(self) -> Report:
        """Write the slots, and send what this device has recorded."""
        options, report = self.options, self.report
        if self._last and not (self._is_observed or options.survey or options.decisions):
            self._changed.pass_over_unchanged(self._last)
        if not self._write(self.found if self._is_observed else None):
            report.dry_run = True
            return report
        if not options.dry_run:
            shedding.tend(self.remote)
        # A file that a person is about to edit leaves only as they save it.
        if options.publish and not (options.dry_run or report.failure or report.to_edit):
            self._send()
        self._finish()
        return report

    def _write(self, started: Pass | None = None) -> bool:
        report = self.report
        if not (this := self._passes.run(report, self.backup, started)):
            return False
        if not self.options.dry_run and [source for source in self._sources if source.withdraw(report)]:
            this = self._passes.run(report, self.backup) or this
        self.found = this
        self._forget_purged()
        report.add(tell_undone(self.store, report.changes, shown=self.options.shown))
        for source in self._sources:
            report.add(source.apply(this.places, this.checkouts, self.backup, report))
        changed = {change.path for change in report.changes}
        report.add(survey(self.home, self.store, this.places, None if self.options.survey else changed))
        return True

    def _send(self) -> None:
        self.report.add(*(source.send() for source in self._sources))
        for _ in range(2):
            known, rules = self._known(), purge.rules_of(self.store)
            self.report.add(self.connection.send(self._stays, self.options.progress))
            self._forget_purged()
            if rules != purge.rules_of(self.store):
                self._changed.look_at_everything()
            elif known == self._known():
                break
            if self.report.failure or not self._write():  # a lost race has brought news
                self.found.unfinished = True
                break

    def _known(self) -> object:
        store, remote = self.store, self.remote
        return store.items.seq, store.held.waiting(), carrying.arrivals(remote), remote.graph.members

    def _stays(self, key: Key, ids: list[str]) -> bool:
        return self.found.withheld(key, ids)

    def _forget_purged(self) -> None:
        if self.store.state.get(purge.STALE_COPIES):
            for source in self._sources:
                source.forget()
            self._has_purged = True
            self.store.state.unset(purge.STALE_COPIES)

    def _finish(self) -> None:
        store, report = self.store, self.report.add(folder_problems(self.remote))
        new_keys.tell(self.remote, report, is_seen=self.options.shown)
        self._history_waits = refused.tell(self.remote, report)
        report.device_id = store.device.id
        if self.remote.receive_only:
            report.lines["Publishes"] = "nothing; `memsync setup --publish` changes that"
        if self.home.config.is_unasked(SETTINGS):
            report.lines["Settings"] = "not synced; `memsync sync` in a terminal asks about that"
        if self.options.survey and (units := list(units_left_out(store))):
            names = first_few([each.label for each in units])
            report.lines["Undone"] = f"{names}; `memsync restore ITEM` syncs one again"
        report.items = store.items.count() if self.options.survey else None
        report.unpublished = sum(map(len, publish.outgoing(self.remote, self._stays).values()))
        if self.backup.is_used:
            report.backup = self.backup.id
            try:
                backups.prune(self.home.paths.backups)
            except OSError as error:
                report.note(f"Old backups could not be removed: {cause(error)}")
        told.sort_out(store.state, report, is_shown=self.options.shown)
        if not self.options.dry_run:
            if self._has_purged:  # runs name items, and could bring back what was purged
                runs.forget_all(store)
            else:
                runs.remember(store, self.options.command, report)
            self._leave_snapshot()
            store.commit()

    def _leave_snapshot(self) -> None:
        """What hooks and the next sync may want to know without opening the state."""
        config, options, report, snapshot = self.home.config, self.options, self.report, self.snapshot
        self.stamps.unfinished |= publish.is_due(self.remote, self._stays)
        written = options.write and not self.found.unfinished
        snapshot.keep(*self._changed.unchanged(self.found.places, report, written), config.stamp)
        snapshot.folders = [folder for each in self.found.checkouts for folder in each.folders]
        snapshot.folders += plain_folders(self.store)
        snapshot.outlines, snapshot.programs = self.stamps.outlines, sorted(self.stamps.programs)
        snapshot.unagreed = list(report.unagreed)
        snapshot.asks = config.is_unasked(SETTINGS)
        snapshot.remote, snapshot.tip = config.remote, self.connection.tip
        snapshot.variables = self.home.agents.as_set_up()
        snapshot.accounts = self.home.spaces.accounts
        snapshot.settings, snapshot.hands_off = config.get("hooks", {}), config.get("handoff.auto", False)
        snapshot.is_whole = options.write and options.publish and not options.filters.narrows
        snapshot.pending = report.questions
        warnings = [note for note in report.notes if not note.standing]
        snapshot.attention = [f"{summary}: {OR.join(commands)}" for summary, commands in report.questions]
        snapshot.attention += [str(note) for note in warnings if note.level != DISMISSED]
        snapshot.retry_at = refused.retry_at(self.remote)
        # After a failure the tip is asked for as by a fetch, in case it is only pushing that fails.
        is_local = local_path(self.remote.url, self.home.environment) is not None
        snapshot.pushes = not (is_local or report.failure or publish.is_silent(self.remote))
        snapshot.unpublished = report.unpublished
        snapshot.side_refs = self.remote.side_refs
        snapshot.due_at = min(filter(None, (source.due_at() for source in self._sources)), default=0)
        snapshot.denied = list(report.denied)
        snapshot.complete = not (
            self.stamps.unfinished
            or set(warnings) - {self._history_waits, *report.denied.values()}
            or report.failure
            or report.unpublished
            or options.filters.narrows
            or snapshot.seq != self.store.items.seq
            or (report.conflicts and config.get("strategy", "merge") != "merge")
        )
        offline = isinstance(report.failure, RemoteError) and report.failure.offline
        snapshot.note_outcome(str(report.failure or ""), offline, options.fetch)


def sync(home: Home, options: Options, idle: IdleCheck | None = None) -> Report:
    """After an `idle` check that failed, the paths are not compared, nor the remote asked, a second time."""
    with contextlib.suppress(DamagedStateError), _started(home, options, idle) as this:
        this.fetch()
        return this.publish()
    with _started(home, options) as this:
        this.report.news(_REBUILT)
        this.fetch()
        return this.publish()


@contextlib.contextmanager
def changing(home: Home, options: Options, idle: IdleCheck | None = None) -> Iterator[Sync]:
    """Receive, let the body make its change, and publish. An error in the body keeps nothing of it."""
    for attempt in range(2):
        is_changing = False
        try:
            with _started(home, options, None if attempt else idle) as this:
                if attempt:
                    this.report.news(_REBUILT)
                this.receive()
                is_changing = True
                try:
                    yield this
                except MemsyncError as error:
                    error.is_refusal = True
                    raise
                this.publish()
            return
        except DamagedStateError:
            if is_changing or attempt:
                raise


@contextlib.contextmanager
def locked(home: Home, options: Options) -> Iterator[Store]:
    """The store, for work that is no sync but must not run beside one. Nothing is kept unless it commits."""
    with _lock(home, options):
        _take_snapshot(home, options)
        with opened(home, dry_run=options.dry_run) as store:
            yield store


@contextlib.contextmanager
def _started(home: Home, options: Options, idle: IdleCheck | None = None) -> Iterator[Sync]:
    require_setup(home.config, options.filters.project or options.folder)
    with _lock(home, options):
        last = _take_snapshot(home, options, idle.last if idle else None)
        snapshot = last.voided()
        try:
            with _explaining_damage(home), opened(home, dry_run=options.dry_run) as store:
                this = Sync(home, store, options, last)
                with this.connection:
                    if idle and last is idle.last and last.remote == this.remote.url:
                        this.connection.check = idle.tip
                    yield this
            snapshot = this.snapshot
            snapshot.seal()
        except Exception as error:
            if not (isinstance(error, MemsyncError) and error.is_refusal):
                snapshot.note_outcome(explained(error), False, False)
            raise
        finally:
            if not options.dry_run:
                with contextlib.suppress(OSError):  # without it the next sync is only slower
                    snapshot.save()


@contextlib.contextmanager
def _explaining_damage(home: Home) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if not state.is_damage(error):
            raise MemsyncError(f"{home.paths.show(home.paths.database)}: {error}") from error
        state.set_aside(home.paths.database)
        text = "this device's state was damaged, so the command may not have taken effect; run it again"
        raise DamagedStateError(text) from error


def _lock(home: Home, options: Options) -> contextlib.AbstractContextManager[None]:
    if options.dry_run and not os.path.isdir(home.paths.state):
        return contextlib.nullcontext()
    return Lock(os.path.join(home.paths.state, "lock"), options.wait)


def _take_snapshot(home: Home, options: Options, compared: Snapshot | None = None) -> Snapshot:
    """The last snapshot. On disk it is void from here on, in case this sync changes the state and dies."""
    last = Snapshot.load(home.environment) or Snapshot(home.paths, home.environment)
    if compared and compared.database == last.database:
        last = compared
    if not options.dry_run and last.database:
        with contextlib.suppress(OSError):
            last.voided().save()
    return last
