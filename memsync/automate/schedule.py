"""Syncing at intervals, through whichever scheduler this system has."""

import sys

from memsync.automate import launcher, timer
from memsync.automate.schedulers import DAY, Cron, Launchd, Scheduler, Systemd, TaskScheduler
from memsync.errors import USAGE, MemsyncError
from memsync.system import durations
from memsync.system.paths import Paths

_ALL = (Systemd, Launchd, TaskScheduler, Cron)
_USUAL = {"darwin": ("launchd", "cron"), "win32": ("task-scheduler",)}.get(sys.platform, ("systemd", "cron"))


def minutes_of(every: str) -> int:
    minutes, rest = divmod(durations.seconds(every) or durations.seconds(f"{every}m") or 0, durations.MINUTE)
    if rest or not 1 <= minutes <= DAY:
        raise MemsyncError(f"--every takes whole minutes from 1m to 24h, such as 15m, not `{every}`", USAGE)
    return minutes


def _schedulers(paths: Paths) -> dict[str, Scheduler]:
    return {kind.name: kind(paths) for kind in _ALL}


def choose(paths: Paths, name: str = "", *, must_exist: bool = True) -> Scheduler:
    known = _schedulers(paths)
    if name:
        if name not in known:
            raise MemsyncError(f"--scheduler takes {', '.join(known)}, not `{name}`", USAGE)
        return known[name]
    for scheduler in [*installed(paths), *(known[each] for each in _USUAL)]:
        if scheduler.is_available():
            return scheduler
    if must_exist:
        raise MemsyncError(f"no scheduler was found ({', '.join(_USUAL)}); use `memsync watch` instead")
    return known[_USUAL[-1]]


def installed(paths: Paths) -> list[Scheduler]:
    return [scheduler for scheduler in _schedulers(paths).values() if scheduler.is_installed()]


def install(paths: Paths, scheduler: Scheduler, minutes: int) -> None:
    launcher.link(paths)
    scheduler.install(minutes)
    timer.save_environment()
    for other in installed(paths):
        if other.name != scheduler.name:
            other.uninstall()


def uninstall(paths: Paths, *, dry_run: bool = False) -> list[str]:
    found = installed(paths)
    if not dry_run:
        for scheduler in found:
            scheduler.uninstall()
        timer.forget_environment()
    return [scheduler.name for scheduler in found]
