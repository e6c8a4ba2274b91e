"""`memsync`, `sync`, `pull` and `push` with no options: the commands that run all day."""

import os

from memsync.cli.terminal import flags, say, show_pending
from memsync.fast.snapshot import Snapshot
from memsync.git.failures import RemoteError
from memsync.git.tip import TipCheck
from memsync.system.environment import Environment


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def sync(command: str) -> int:
    last = Snapshot.load(Environment.current())
    if not last or not last.remote:
        return _run(command, None, None)
    # The remote is asked first, so that its answer travels while the files are compared and Python loads.
    with TipCheck(last.remote, last.paths.git_cache, Environment.current()) as check:
        if flags.json or not last.unchanged(working_folder()) or not _is_unmoved(check, last):
            return _run(command, last, check)
    last.touch()
    show_pending(last.pending, everything=False)
    say("Synced." if last.pending else "Up to date.")
    return 0


def _is_unmoved(check: TipCheck, last: Snapshot) -> bool:
    try:
        return check.tip() == last.tip
    except RemoteError:
        return False  # the full run reports it


def _run(command: str, last: Snapshot | None, check: TipCheck | None) -> int:
    from memsync.cli.running import options, sync_and_show

    return sync_and_show(options(write=command != "push", publish=command != "pull", last=last, check=check))
