"""What a scheduler runs: a sync that is silent unless it needs a person."""

import json
import os
from urllib.parse import urlsplit

from memsync.automate.unattended import outcome, sync_unattended
from memsync.fast.idle import IdleCheck
from memsync.fast.log import log
from memsync.fast.scheduled import OF_THE_LOGIN, saved_file
from memsync.fast.snapshot import known_paths
from memsync.git.failures import MovedError, RemoteError
from memsync.git.logins import HOST_TOKENS
from memsync.git.urls import is_http
from memsync.system.environment import Environment
from memsync.system.lock import BusyError, Lock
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


def _proxies(environment: Environment, *, with_login: bool) -> list[str]:
    variables = environment.variables
    return [name for name in variables if name.lower() in _PROXIES and ("@" in variables[name]) == with_login]


def unsaved_logins(remote: str, environment: Environment) -> list[str]:
    """The variables by which this shell may reach the remote, and a scheduled sync cannot."""
    if not is_http(remote):
        return []
    tokens = ["MEMSYNC_TOKEN", *HOST_TOKENS.get(urlsplit(remote).hostname or "", ())]
    return [*filter(environment.get, tokens), *_proxies(environment, with_login=True)]


def save_variables(environment: Environment) -> None:
    """Keep what this shell knows and a scheduler's bare environment does not."""
    names = [*_VARIABLES, *OF_THE_LOGIN, *_proxies(environment, with_login=False)]
    values = {name: environment.get(name) for name in names if name in environment.variables}
    path = saved_file(environment)
    old, new = read_if_there(path), json.dumps(values, indent=2).encode() + b"\n"
    if old != new:
        replace_file(path, old, new, private=True)


def tick(idle: IdleCheck) -> None:
    """Raises only a failure that will not pass by itself."""
    paths = known_paths(idle.environment)
    try:
        with Lock(os.path.join(paths.state, "timer.lock"), 0):
            report = sync_unattended(idle.environment, paths, last=idle.last, check=idle.tip)
        if report.changes or report.failure:
            log(paths, f"sync for the schedule: {outcome(report)}")
        if report.failure:
            raise report.failure
    except (BusyError, MovedError):
        pass  # the last tick is still waiting, or another device has just pushed
    except RemoteError as error:
        if not error.offline:
            raise
