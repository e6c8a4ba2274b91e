"""`watch` as a service. It ends when it is out of date, and whichever scheduler runs it starts it anew."""

import os
import threading
import time

import memsync
from memsync.automate.unattended import outcome
from memsync.automate.watch import POLL, WatchedError, Watcher
from memsync.errors import explained
from memsync.fast.log import log
from memsync.fast.scheduled import live_file
from memsync.fast.spaces import served
from memsync.home import Home
from memsync.places.filters import Filters
from memsync.reports import Report
from memsync.system.environment import Environment, Paths
from memsync.system.stamps import stamp_of

_DEBOUNCE_MS = 500
_LOOK_SECONDS = 1


def serve(environment: Environment, paths: Paths) -> None:
    def basis() -> object:
        """What changes with `schedule install` and `uninstall`, with an upgrade, and with a new space."""
        files = (live_file(environment), memsync.__file__)
        return [stamp_of(each, settled=False) for each in files], paths.spaces()

    began_with = basis()
    nowhere = Environment(environment.variables, environment.home)  # the scheduler's folder is no project
    for name in served(paths, nowhere):
        threading.Thread(target=_watch, args=(nowhere.in_space(name), paths.of(name)), daemon=True).start()
    # The schedule may have been removed while this process was loading.
    while basis() == began_with and os.path.exists(live_file(environment)):
        time.sleep(_LOOK_SECONDS)


def _watch(environment: Environment, paths: Paths) -> None:
    last = ""

    def tell(done: Report | str) -> None:
        """A trouble that lasts is logged once."""
        nonlocal last
        trouble = done if isinstance(done, str) else str(done.failure or "")
        if trouble != last or (isinstance(done, Report) and (done.changes or done.published)):
            log(paths, f"sync for the service: {done if isinstance(done, str) else outcome(done)}")
        last = trouble

    while True:
        try:
            Watcher(Home.load(environment, paths), Filters(), _DEBOUNCE_MS, "", tell, shown=False).run()
        except Exception as error:
            tell(explained(error))
            # A `watch` that a person started goes first, and this one takes over from it.
            time.sleep(5 * _LOOK_SECONDS if isinstance(error, WatchedError) else POLL)
