"""One sync's dealings with the remote. The repository is opened only if something comes or goes."""

import contextlib
import os
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from memsync.errors import MemsyncError
from memsync.exchange import publish, refused, waiting
from memsync.exchange.receive import ingest
from memsync.git.failures import MovedError, RemoteError
from memsync.git.tip import TipCheck
from memsync.reports import Progress, Report
from memsync.system.environment import UNATTENDED, Environment
from memsync.trust import purge
from memsync.trust.encryption import LockedError, standing
from memsync.trust.manifest import OWNED
from memsync.trust.remote import Joining, Remote

if TYPE_CHECKING:
    from memsync.git.repository import Repository


@contextlib.contextmanager
def repository_of(remote: Remote, environment: Environment, interactive: bool) -> Iterator["Repository"]:
    from memsync.git.repository import Repository

    with contextlib.ExitStack() as stack:
        cache, store = remote.cache, remote.store
        if store.state.dry_run and not os.path.isdir(store.paths.state):
            cache = stack.enter_context(TemporaryDirectory())
        yield stack.enter_context(
            Repository(remote.url, cache, environment, interactive=interactive, owned=OWNED)
        )


class Connection(contextlib.ExitStack):
    def __init__(self, remote: Remote, environment: Environment, *, interactive: bool) -> None:
        super().__init__()
        self._remote = remote
        self._environment = environment
        self._interactive = interactive
        self._repository: Repository | None = None
        self._fetches = self._announces = False
        self.tip: str | None = None  # the commit that the store has taken in, if that is known
        self.check: TipCheck | None = None  # a question to the remote that is under way already

    def _opened(self, report: Report) -> "Repository":
        if self._repository is None:
            repository = self.enter_context(repository_of(self._remote, self._environment, self._interactive))
            if self._fetches or repository.tip != self.tip or not self.tip:
                repository.fetch(self.check)
                self._remote.side_refs = repository.side_refs
                try:
                    ingest(self._remote, repository, report)
                except LockedError:
                    if self._announces:
                        waiting.announce_again(self._remote, repository)
                    raise
                self.tip = repository.tip
            self._repository = repository
        return self._repository

    def receive(self, *, fetch: bool, publishes: bool, to_push: bool = False) -> Report:
        """`to_push` is the caller's guess that there will be something to send."""
        report, self._fetches, remote = Report(), fetch, self._remote
        self._announces = publishes and remote.joining is None and not remote.store.state.dry_run
        purge.finish_earlier(remote.store, remote.url)
        known = set(remote.device.recovery_keys.values())
        try:
            to_push = to_push and self._announces and not publish.is_silent(remote)
            if fetch and not self._is_unmoved(to_push):
                self._opened(report)
        except (RemoteError, MovedError) as error:
            report.failure = error
        key, invite, _ = remote.joining or Joining()
        if not remote.is_joined and (key or invite or remote.waits_at != remote.url):
            # Without the other devices' history, an old copy here could not be told from a new edit.
            never = MemsyncError("this device has never fetched; sync once without --no-fetch")
            raise report.failure or never
        if remote.joining is not None:
            report.more["encryption"] = standing(remote, {*known, key})
        return report

    def _is_unmoved(self, to_push: bool) -> bool:
        remote = self._remote
        if not self.check:
            if (self._interactive or not self.tip) and not to_push:
                return False  # the fetch asks anyway
            check = TipCheck(remote.url, remote.cache, self._environment, to_push=to_push)
            self.check = self.enter_context(check)
        try:
            tip = self.check.tip()
            remote.side_refs = self.check.side_refs
            return bool(tip) and tip == self.tip
        except RemoteError as error:
            if error.offline or not self._interactive:
                raise
            self.check = None  # a login that needs a password, which this sync may ask for
            return False

    def send(self, stays: publish.Stays, progress: Progress) -> Report:
        report, remote = Report(), self._remote
        is_typed = UNATTENDED not in self._environment.variables
        if publish.is_due(remote, stays) or refused.is_to_retry(remote, is_typed=is_typed):
            try:
                repository = self._opened(report)
                publish.publish(remote, repository, stays, report, progress)
                if refused.is_to_retry(remote, is_typed=is_typed):
                    refused.retry(remote, repository, report)
                    publish.publish(remote, repository, stays, report, progress)  # the notice of its end
                self.tip = repository.tip
            except (RemoteError, MovedError) as error:
                report.failure, self.tip = error, None
        return report
