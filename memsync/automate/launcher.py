"""The one name by which hooks and schedules start memsync: a link in the home.

So an agent's settings hold no path of this machine. They can be shared with a container or kept in
dotfiles, and a hook that Codex has approved stays the same when memsync moves.
"""

import os
import sysconfig

import memsync
from memsync.errors import MemsyncError
from memsync.system.paths import Paths

# The same on every system, and nothing in it needs quoting.
LINK = "~/.local/share/memsync/bin/memsync"
WINDOWS = os.name == "nt"


def program() -> str:
    """The installed command."""
    name = "memsync.exe" if WINDOWS else "memsync"
    # As it was typed comes first: a package manager keeps that name across upgrades.
    typed = os.path.abspath(memsync.started_as)
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    candidates = [typed] if os.path.basename(typed) == name and not _is_link(typed) else []
    candidates += [os.path.join(sysconfig.get_path("scripts", scheme), name) for scheme in schemes]
    for path in candidates:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise MemsyncError("the `memsync` command was not found; install memsync with pipx, uv or pip")


def _is_link(path: str) -> bool:
    return os.path.realpath(os.path.dirname(path)) == os.path.realpath(
        os.path.dirname(os.path.expanduser(LINK))
    )


def launcher(paths: Paths) -> str:
    """Windows lets few users make links, so there it is the command itself."""
    return program() if WINDOWS else paths.home + LINK[1:]


def is_linked(paths: Paths) -> bool:
    return os.access(launcher(paths), os.X_OK)


def link(paths: Paths) -> None:
    path, target = launcher(paths), program()
    if WINDOWS or (os.path.islink(path) and os.readlink(path) == target):
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    staged = f"{path}.{os.getpid()}"
    os.symlink(target, staged)
    os.replace(staged, path)


def unlink(paths: Paths) -> None:
    if not WINDOWS and os.path.islink(launcher(paths)):
        os.remove(launcher(paths))


def shell_command(arguments: str, *, powershell: bool = False) -> str:
    """Where memsync is not installed, the command does nothing and succeeds."""
    if WINDOWS:
        return f"{windows_word(program(), powershell=powershell)} {arguments}"
    return f"test ! -x {LINK} || exec {LINK} {arguments}"


def windows_word(path: str, *, powershell: bool) -> str:
    """Agents on Windows run hooks with Git Bash, cmd or PowerShell. All take forward slashes."""
    path = path.replace("\\", "/")
    if all(each.isalnum() or each in ":/._-" for each in path):
        return path
    return "& '{}'".format(path.replace("'", "''")) if powershell else f'"{path}"'
