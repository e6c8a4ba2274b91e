"""What a sync does about handoffs: it tells the start hook of those that wait, and deletes what is over."""

from collections.abc import Iterable
from contextlib import closing

from memsync.fast.news import Waiting
from memsync.git.failures import RemoteError
from memsync.handoff import ledger
from memsync.handoff.names import Name
from memsync.home import Home
from memsync.places.projects import Checkout, Projects, stays_here
from memsync.reports import Report
from memsync.store.store import Store
from memsync.system.durations import DAY
from memsync.system.environment import UNATTENDED
from memsync.system.stamp_log import StampLog
from memsync.trust.remote import Remote
from memsync.wording import count, local_time


def is_withheld(home: Home, store: Store, roots: Iterable[str], *, is_own: bool = True) -> str:
    """The first of these checkouts that is kept, or another space's; else "".

    One that is not the session's own, and that nobody claims or keeps, is no secret from a named space.
    """
    projects = Projects(home, store, StampLog())
    for root in roots if home.spaces.keep_any else ():
        found = projects.look_up(root)
        if found and found.kept and (is_own or found.space or stays_here(home, store, found.id)):
            return root
    return ""


class Tending:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self._remote = Remote(home.config, store)
        self._ledger = ledger.read(home.paths)
        self._names = sorted(filter(None, map(Name.parse, self._remote.side_refs)))

    def waiting(self, checkouts: list[Checkout]) -> list[Waiting]:
        """Each project's newest from another device, unless it has been taken."""
        remote, waiting = self._remote, list[Waiting]()
        names = [each for each in self._names if each.device != remote.device.id and each.waits(remote)]
        for checkout in (each for each in checkouts if not each.kept):
            newest = max((each for each in names if each.is_for(remote, checkout.id)), default=None)
            if newest and str(newest) not in self._ledger.taken:
                origin = f"from {self._store.device_name(newest.device)} ({local_time(newest.at)})"
                folders = tuple(tree.root for tree in checkout.trees)
                waiting.append((str(newest), folders, newest.ends / 1000, origin))
        return waiting

    def _is_due(self, name: Name) -> bool:
        home, store, remote = self._home, self._store, self._remote
        is_mine = name.device == remote.device.id
        if remote.receive_only or not (is_mine or remote.graph.vouched_for):
            return False
        if name.is_over(remote):
            return True
        own, *others = self._ledger.sent.get(name.id, {}).get("roots", [""]) if is_mine else [""]
        return bool(
            own and (is_withheld(home, store, [own]) or is_withheld(home, store, others, is_own=False))
        )

    def _retry_at(self, due: list[str]) -> int:
        """0 unless the remote has refused just these. Unattended, it is asked once a day."""
        at, _, names = self._ledger.refused or (0, "", [])
        return int(at) + DAY * 1000 if due and names == due else 0

    def due_at(self) -> float:
        """When a sync next has something to do here, in seconds; 0 for never."""
        due = [str(each) for each in self._names if self._is_due(each)]
        times = [each.ends for each in self._names if each.ends > self._store.now]
        return min(times + ([self._retry_at(due) or self._store.now] if due else []), default=0) / 1000

    def delete(self, *, interactive: bool) -> Report:
        from memsync.git.side import SideRefs  # loads dulwich

        home, remote, report = self._home, self._remote, Report()
        if not (due := [str(each) for each in self._names if self._is_due(each)]):
            return report
        why = self._ledger.refused[1] if self._retry_at(due) > self._store.now else ""
        if not why or UNATTENDED not in home.environment.variables:
            try:
                with closing(SideRefs(remote.url, remote.cache, home.environment, interactive)) as refs:
                    refs.delete(due)
            except RemoteError as error:
                if error.offline:
                    report.failure = error
                    return report
                why = str(error)
            else:
                why, remote.side_refs = "", [each for each in remote.side_refs if each not in due]
            with ledger.changing(home.paths) as known:
                known.refused = [self._store.now, why, due] if why else []
                known.sent = {at: each for at, each in known.sent.items() if why or each["name"] not in due}
        if why:
            report.note(f"The repository still holds {count(len(due), 'handoff')} that should go. {why}")
            report.more["handoffs_stay"] = len(due)
        return report
