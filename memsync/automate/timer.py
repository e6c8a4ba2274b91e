"""What a scheduler runs: a sync that is silent unless it needs a person."""

import json
import os
import sys

from memsync.automate.launcher import LINK
from memsync.errors import ERROR, MemsyncError, explained
from memsync.fast.log import log
from memsync.git.failures import MovedError, RemoteError
from memsync.system.lock import BusyError, Lock
from memsync.system.paths import Paths
from memsync.system.writes import read_if_there, replace_file

# What decides where memsync's folders are, and how git reaches the remote. No token is among them.
_VARIABLES = (
    "PATH",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSL_NO_VERIFY",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "MEMSYNC_SSH_REUSE",
)
_PROXIES = ("https_proxy", "http_proxy", "all_proxy", "no_proxy")
# These belong to a login, so a scheduler that has its own knows better.
_OF_THE_LOGIN = ("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


def _environment_file() -> str:
    # Beside the launcher, since where memsync's own folders are may depend on what this file says.
    return os.path.expanduser(LINK.removesuffix("bin/memsync") + "schedule.json")


def _proxies(*, with_login: bool) -> list[str]:
    return [
        name for name in os.environ if name.lower() in _PROXIES and ("@" in os.environ[name]) == with_login
    ]


def unsaved_logins(remote: str) -> list[str]:
    """The variables by which this shell may reach the remote, and a scheduled sync cannot."""
    from urllib.parse import urlsplit

    from memsync.git.logins import HOST_TOKENS
    from memsync.git.urls import is_http

    if not is_http(remote):
        return []
    tokens = ["MEMSYNC_TOKEN", *HOST_TOKENS.get(urlsplit(remote).hostname or "", ())]
    return [name for name in tokens if os.environ.get(name)] + _proxies(with_login=True)


def save_environment() -> None:
    """Keep what this shell knows and a scheduler's bare environment does not."""
    names = [*_VARIABLES, *_OF_THE_LOGIN]
    names += _proxies(with_login=False)
    values = {name: os.environ[name] for name in names if name in os.environ}
    path = _environment_file()
    old, new = read_if_there(path), json.dumps(values, indent=2).encode() + b"\n"
    if old != new:
        replace_file(path, old, new, private=True)


def forget_environment() -> None:
    if os.path.exists(_environment_file()):
        os.remove(_environment_file())


def _restore_environment() -> None:
    try:
        saved = dict(json.loads(read_if_there(_environment_file()) or b"{}"))
    except (ValueError, TypeError):
        raise MemsyncError(f"{_environment_file()} is damaged; run `memsync schedule install`") from None
    for name, value in saved.items():
        ended = name in _OF_THE_LOGIN and os.path.isabs(value) and not os.path.exists(value)
        if not ended and not (name in _OF_THE_LOGIN and name in os.environ):
            os.environ[name] = value


def tick() -> int:
    failure: Exception | None
    try:
        _restore_environment()
        from memsync.automate.unattended import outcome, sync_unattended

        paths = Paths.find()
        with Lock(os.path.join(paths.state, "timer.lock"), 0):
            report = sync_unattended(paths)
        failure = report.failure
        if report.changes or failure:
            log(paths, f"sync for the schedule: {outcome(report)}")
    except BusyError:
        return 0  # the last tick has not had its turn yet
    except Exception as error:
        failure = error
    if (
        not failure
        or isinstance(failure, MovedError)
        or (isinstance(failure, RemoteError) and failure.offline)
    ):
        return 0
    print(f"memsync: {explained(failure)}", file=sys.stderr)
    return failure.exit_code if isinstance(failure, MemsyncError) else ERROR
