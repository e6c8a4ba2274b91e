"""Syncing as edits settle. File events only wake us; the snapshot says whether anything changed."""

import contextlib
import os
import time
from collections.abc import Callable, Generator
from functools import partial

import watchfiles

from memsync.automate.unattended import sync_unattended
from memsync.errors import NO_PROVIDER, NOT_SET_UP, USAGE, MemsyncError, explained
from memsync.fast.snapshot import Snapshot
from memsync.home import Home
from memsync.places.filters import Filters
from memsync.reports import Report
from memsync.system.config import Config
from memsync.system.environment import upwards
from memsync.system.lock import BusyError, Lock
from memsync.system.stamps import identity, stamp_of

POLL = 60.0  # seconds between looks at the remote
_SHORTEST_POLL = 0.1
_STEP_MS = 100
_LONGEST_WAIT = 20  # debounce periods, after which edits that never settle are synced anyway


class WatchedError(MemsyncError):
    def __init__(self) -> None:
        where = "in another terminal, or as the service that `memsync schedule uninstall` removes"
        super().__init__(f"`memsync watch` is running already, {where}")


class Watcher:
    def __init__(
        self,
        home: Home,
        filters: Filters,
        debounce: int,
        strategy: str,
        tell: Callable[[Report | str], None],
        shown: bool = True,
    ) -> None:
        self._paths, self._environment = home.paths, home.environment
        unattended = partial(sync_unattended, home.environment, home.paths, shown=shown)
        self._once = partial(unattended, folder=home.environment.folder, filters=filters, strategy=strategy)
        self._debounce = debounce / 1000
        self._tell = tell  # each sync's report, or what stopped it
        self._poll = POLL
        self._polled_at = 0.0
        self._watched = {home.paths.config}
        self._is_set_up = bool(home.config.remote)
        self._covers_all = self._is_set_up and not filters.narrows
        self._started = False
        self._failure: MemsyncError | None = None  # of the remote

    def run(self) -> None:
        with contextlib.ExitStack() as stack:
            if self._covers_all:
                try:
                    stack.enter_context(Lock(os.path.join(self._paths.state, "watch.lock"), 0))
                except BusyError:
                    raise WatchedError from None
            self._run()

    def _run(self) -> None:
        self._sync(fetch=True)
        while True:
            # The watch starts again whenever the set of folders changes.
            folders = self._folders()
            with contextlib.closing(self._events(list(folders))) as events:
                self._follow(events, folders)

    def _follow(self, events: Generator[set[str], None, None], folders: dict[str, str]) -> None:
        relevant = self._relevant()
        first = last = time.monotonic()  # an edit may have come before the watch began
        for paths in events:
            now = time.monotonic()
            if any(path in relevant or os.path.dirname(path) in self._watched for path in paths):
                first, last = first or now, now
            settled = first and (now - last >= self._debounce or now - first > _LONGEST_WAIT * self._debounce)
            # By the wall clock, which goes on while the machine sleeps.
            due = not 0 <= time.time() - self._polled_at < self._poll
            if not (settled if first else due):  # a poll waits for edits that are under way
                continue
            first = 0.0
            # Without `setup` a sync covers one project, so the last snapshot may be about another.
            if due or not self._is_set_up or self._has_changed():
                self._sync(fetch=due)
            else:
                self._learn()
            if self._folders() != folders:
                return
            if (known := self._relevant()) != relevant:
                relevant, first, last = known, now, now

    def _events(self, folders: list[str]) -> Generator[set[str], None, None]:
        """The paths that changed. An empty set comes on each timeout, so that the caller can poll."""
        beat = max(int(min(self._debounce / 2, self._poll, 1) * 1000), 20)
        try:
            for changes in watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=beat,
                step=min(beat, _STEP_MS),
                rust_timeout=beat,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            ):
                yield {path for _, path in changes}
        except FileNotFoundError:  # a folder was removed before the watch began
            time.sleep(beat / 1000)
        except (OSError, RuntimeError) as error:
            self._tell(f"Files cannot be watched ({error}), so they are looked at every few seconds")
            while True:
                time.sleep(max(2, self._debounce))
                yield {self._paths.config}
                time.sleep(self._debounce)
                yield set()

    def _has_changed(self) -> bool:
        snapshot, config = Snapshot.load(self._environment), stamp_of(self._paths.config)
        return not snapshot or not snapshot.is_current(config) or bool(snapshot.changed())

    def _sync(self, *, fetch: bool) -> None:
        """Without `fetch`, the remote is contacted only if there is something to publish."""
        try:
            report = self._once(fetch=fetch)
            self._poll = max(Config.load(self._paths.config).get("watch.poll", POLL), _SHORTEST_POLL)
        except Exception as error:
            hopeless = isinstance(error, MemsyncError) and error.exit_code in (NOT_SET_UP, NO_PROVIDER, USAGE)
            if hopeless and not self._started:
                raise
            self._tell(explained(error))
        else:
            if not (fetch or report.published or report.failure):
                report.failure = self._failure  # the remote was not asked, so its last failure stands
            self._failure = report.failure
            self._tell(report)
        self._started = True
        if fetch:
            self._polled_at = time.time()
        self._learn()

    def _learn(self) -> None:
        snapshot = Snapshot.load(self._environment)
        if snapshot and (stamps := snapshot.stamps()):  # none after a failure, or during another run
            paths = [*stamps, self._paths.config]
            self._watched = {*paths, *(os.path.realpath(path) for path in paths if os.path.islink(path))}

    def _relevant(self) -> set[str]:
        """What is watched, and the folders on the way to it, which may not be there yet."""
        folders = set(map(os.path.dirname, self._watched))
        return self._watched.union(*map(upwards, folders))

    def _folders(self) -> dict[str, str]:
        """The folders to watch, each with its identity, since one that is made anew needs a new watch."""
        wanted = {*map(os.path.dirname, self._watched), *filter(os.path.isdir, self._watched)}
        found = {next(filter(os.path.isdir, upwards(path)), path) for path in wanted}
        return {path: identity(path) for path in found if os.access(path, os.R_OK | os.X_OK)}
