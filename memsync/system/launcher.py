"""The one name by which hooks and schedules start memsync: a link in the home.

So an agent's settings hold no path of this machine. They can be shared with a container or kept in
dotfiles, and a hook that Codex has approved stays the same when memsync moves.
"""

import os
import sysconfig

from memsync.errors import MemsyncError
from memsync.system.environment import Environment

# The same on every system, and nothing in it needs quoting.
LINK = "~/.local/share/memsync/bin/memsync"
WINDOWS = os.name == "nt"


def program(environment: Environment) -> str:
    """The installed command."""
    name = "memsync.exe" if WINDOWS else "memsync"
    # As it was typed comes first: a package manager keeps that name across upgrades.
    typed = environment.absolute(environment.program)
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folder, own = (os.path.realpath(os.path.dirname(each)) for each in (typed, environment.expand(LINK)))
    candidates = [typed] if os.path.basename(typed) == name and folder != own else []
    candidates += [os.path.join(sysconfig.get_path("scripts", scheme), name) for scheme in schemes]
    for path in candidates:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise MemsyncError("the `memsync` command was not found; install memsync with pipx, uv or pip")


def launcher(environment: Environment) -> str:
    """Windows lets few users make links, so there it is the command itself."""
    return program(environment) if WINDOWS else os.path.realpath(environment.home) + LINK[1:]


def is_linked(environment: Environment) -> bool:
    return os.access(launcher(environment), os.X_OK)


def link(environment: Environment) -> None:
    path, target = launcher(environment), program(environment)
    if WINDOWS or (os.path.islink(path) and os.readlink(path) == target):
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    staged = f"{path}.{os.getpid()}"
    os.symlink(target, staged)
    os.replace(staged, path)


def unlink(environment: Environment) -> None:
    if not WINDOWS and os.path.islink(launcher(environment)):
        os.remove(launcher(environment))


def shell_command(arguments: str, environment: Environment, *, powershell: bool = False) -> str:
    """Where memsync is not installed, the command does nothing and succeeds."""
    if WINDOWS:
        return f"{windows_word(program(environment), powershell=powershell)} {arguments}"
    return f"test ! -x {LINK} || exec {LINK} {arguments}"


def windows_word(path: str, *, powershell: bool) -> str:
    """Agents on Windows run hooks with Git Bash, cmd or PowerShell. All take forward slashes."""
    path = path.replace("\\", "/")
    if all(each.isalnum() or each in ":/._-" for each in path):
        return path
    return "& '{}'".format(path.replace("'", "''")) if powershell else f'"{path}"'
