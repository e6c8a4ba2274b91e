"""Syncing at intervals or live, through whichever scheduler this system has."""

import contextlib
import json
import os
import sys
import time
from urllib.parse import urlsplit

from memsync.automate.schedulers import ALWAYS, DAY, Cron, Launchd, Scheduler, Systemd, TaskScheduler
from memsync.errors import MemsyncError, UsageError
from memsync.fast.scheduled import OF_THE_LOGIN, live_file, live_lock, saved_file
from memsync.git.logins import HOST_TOKENS
from memsync.git.urls import is_http
from memsync.home import Home
from memsync.system import durations, launcher
from memsync.system.environment import Environment
from memsync.system.lock import BusyError, Lock
from memsync.system.writes import read_if_there, replace_file

_ALL = (Systemd, Launchd, TaskScheduler, Cron)
_USUAL = {"darwin": ("launchd", "cron"), "win32": ("task-scheduler",)}.get(sys.platform, ("systemd", "cron"))
# What decides where memsync's folders are, and how git reaches the remote. No token is among them.
_VARIABLES = (
    *("PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "GIT_SSH", "GIT_SSH_COMMAND"),
    *("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_SSL_NO_VERIFY", "GIT_SSL_CERT", "GIT_SSL_KEY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "GNUPGHOME", "MEMSYNC_SSH_REUSE"),
)
_PROXIES = ("https_proxy", "http_proxy", "all_proxy", "no_proxy")
_STARTING_SECONDS = 120  # cron and Task Scheduler start the service within a minute
_STOPPING_SECONDS = 30


def minutes_of(every: str) -> int:
    minutes, rest = divmod(durations.seconds(every, bare="m") or 0, durations.MINUTE)
    if rest or not 1 <= minutes <= DAY:
        raise UsageError(f"--every takes a time from 1m to 24h, such as 15m, not `{every}`")
    return minutes


def choose(home: Home, name: str, *, must_exist: bool = True) -> Scheduler:
    known = {kind.name: kind(home) for kind in _ALL}
    if name:
        if name not in known:
            raise UsageError(f"--scheduler takes {', '.join(known)}, not `{name}`")
        return known[name]
    for scheduler in [*installed(home), *(known[each] for each in _USUAL)]:
        if scheduler.is_available():
            return scheduler
    if must_exist:
        raise MemsyncError(f"no scheduler was found ({', '.join(_USUAL)}); use `memsync watch` instead")
    return known[_USUAL[-1]]


def installed(home: Home) -> list[Scheduler]:
    return [scheduler for kind in _ALL if (scheduler := kind(home)).is_installed()]


def install(home: Home, scheduler: Scheduler, minutes: int) -> None:
    launcher.link(home.environment)
    scheduler.texts(minutes)  # what it cannot do is refused before anything is removed
    if is_live(home) != (minutes == ALWAYS) and scheduler.is_installed():
        scheduler.uninstall()
    scheduler.install(minutes)
    _save_variables(home.environment)
    for other in installed(home):
        if other.name != scheduler.name:
            other.uninstall()
    _stop_service(home)
    if minutes == ALWAYS:
        replace_file(live_file(home.environment), None, b"")


def is_live(home: Home) -> bool:
    return os.path.exists(live_file(home.environment))


def command(home: Home) -> str:
    """The one that installs it again."""
    return "memsync schedule install" + " --live" * is_live(home)


def is_running(home: Home, scheduler: Scheduler) -> bool:
    """A service that has only just been installed is given time to start."""
    if not is_live(home):
        return scheduler.is_running()
    try:
        with Lock(live_lock(home.environment), 0):
            return time.time() - os.path.getmtime(live_file(home.environment)) < _STARTING_SECONDS
    except BusyError:
        return True


def _stop_service(home: Home) -> None:
    """It ends by itself when its file goes. cron and Task Scheduler would leave it running."""
    if is_live(home):
        os.remove(live_file(home.environment))
        with Lock(live_lock(home.environment), _STOPPING_SECONDS):
            pass


def uninstall(home: Home, *, dry_run: bool = False) -> list[str]:
    found = installed(home)
    if not dry_run:
        for scheduler in found:
            scheduler.uninstall()
        _stop_service(home)
        with contextlib.suppress(FileNotFoundError):
            os.remove(saved_file(home.environment))
    return [scheduler.name for scheduler in found]


def _proxies(environment: Environment, *, with_login: bool) -> list[str]:
    variables = environment.variables
    return [name for name in variables if name.lower() in _PROXIES and ("@" in variables[name]) == with_login]


def unsaved_logins(remote: str, environment: Environment) -> list[str]:
    """The variables by which this shell may reach the remote, and a scheduled sync cannot."""
    if not is_http(remote):
        return []
    tokens = ["MEMSYNC_TOKEN", *HOST_TOKENS.get(urlsplit(remote).hostname or "", ())]
    return [*filter(environment.get, tokens), *_proxies(environment, with_login=True)]


def _save_variables(environment: Environment) -> None:
    """Keep what this shell knows and a scheduler's bare environment does not."""
    names = [*_VARIABLES, *OF_THE_LOGIN, *_proxies(environment, with_login=False)]
    values = {name: environment.get(name) for name in names if name in environment.variables}
    path = saved_file(environment)
    old, new = read_if_there(path), json.dumps(values, indent=2).encode() + b"\n"
    if old != new:
        replace_file(path, old, new, private=True)
