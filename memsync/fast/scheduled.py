"""The shell's variables that `schedule install` saved, since a scheduler starts with next to none."""

import os
import sys

from memsync.errors import MemsyncError
from memsync.fast.plain_json import parse
from memsync.system.environment import Environment

_SSH_AGENT = "SSH_AUTH_SOCK"
# These belong to a login, so a scheduler that has its own knows better.
OF_THE_LOGIN = (_SSH_AGENT, "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


def saved_file(environment: Environment) -> str:
    # At a fixed path, since where memsync's own folders are may depend on what this file says.
    return environment.expand("~/.local/share/memsync/schedule.json")


def live_file(environment: Environment) -> str:
    """It is there while the schedule is a live one."""
    return environment.expand("~/.local/share/memsync/schedule.live")


def live_lock(environment: Environment) -> str:
    """The service holds it while it runs."""
    return live_file(environment) + ".lock"


def restore(environment: Environment) -> Environment:
    path = saved_file(environment)
    try:
        with open(path, "rb") as file:
            saved = parse(file.read())
    except FileNotFoundError:
        return environment
    if not isinstance(saved, dict):
        raise MemsyncError(f"{path} is damaged; run `memsync schedule install`")
    for name in saved.keys() & OF_THE_LOGIN:
        if name == _SSH_AGENT and _answers(saved[name]):
            continue  # launchd always names Apple's agent, which lacks the keys of the user's own
        if name in environment.variables or (os.path.isabs(saved[name]) and not os.path.exists(saved[name])):
            del saved[name]
    os.environ.update(saved)  # platformdirs, OpenSSL and the search for programs read only this
    return environment.with_variables(saved)


def _answers(path: str) -> bool:
    """A socket's file outlives an agent that was killed."""
    if sys.platform == "win32":
        return False
    import _socket  # the module around it takes as long to load as an idle sync

    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(1)
        connection.connect(path)
    except OSError:
        return False
    finally:
        connection.close()
    return True
