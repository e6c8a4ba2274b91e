"""Syncing at intervals, through whichever scheduler this system has."""

import contextlib
import os
import sys

from memsync.automate import timer
from memsync.automate.schedulers import DAY, Cron, Launchd, Scheduler, Systemd, TaskScheduler
from memsync.errors import USAGE, MemsyncError
from memsync.fast.scheduled import saved_file
from memsync.home import Home
from memsync.system import durations, launcher

_ALL = (Systemd, Launchd, TaskScheduler, Cron)
_USUAL = {"darwin": ("launchd", "cron"), "win32": ("task-scheduler",)}.get(sys.platform, ("systemd", "cron"))


def minutes_of(every: str) -> int:
    minutes, rest = divmod(durations.seconds(every) or durations.seconds(f"{every}m") or 0, durations.MINUTE)
    if rest or not 1 <= minutes <= DAY:
        raise MemsyncError(f"--every takes whole minutes from 1m to 24h, such as 15m, not `{every}`", USAGE)
    return minutes


def _schedulers(home: Home) -> dict[str, Scheduler]:
    return {kind.name: kind(home) for kind in _ALL}


def choose(home: Home, name: str = "", *, must_exist: bool = True) -> Scheduler:
    known = _schedulers(home)
    if name:
        if name not in known:
            raise MemsyncError(f"--scheduler takes {', '.join(known)}, not `{name}`", USAGE)
        return known[name]
    for scheduler in [*installed(home), *(known[each] for each in _USUAL)]:
        if scheduler.is_available():
            return scheduler
    if must_exist:
        raise MemsyncError(f"no scheduler was found ({', '.join(_USUAL)}); use `memsync watch` instead")
    return known[_USUAL[-1]]


def installed(home: Home) -> list[Scheduler]:
    return [scheduler for scheduler in _schedulers(home).values() if scheduler.is_installed()]


def install(home: Home, scheduler: Scheduler, minutes: int) -> None:
    launcher.link(home.environment)
    scheduler.install(minutes)
    timer.save_variables(home.environment)
    for other in installed(home):
        if other.name != scheduler.name:
            other.uninstall()


def uninstall(home: Home, *, dry_run: bool = False) -> list[str]:
    found = installed(home)
    if not dry_run:
        for scheduler in found:
            scheduler.uninstall()
        with contextlib.suppress(FileNotFoundError):
            os.remove(saved_file(home.environment))
    return [scheduler.name for scheduler in found]
