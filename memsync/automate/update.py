"""Upgrading with the installer, and from the source, that memsync was installed with.

It is never asked for by name: on an index that name could be anybody's package.
"""

import json
import os
import shlex
import subprocess
import sys
from importlib import metadata
from typing import Any

from memsync.errors import MemsyncError
from memsync.git.urls import local_path, public_url
from memsync.system import launcher
from memsync.system.environment import Environment

_INSIDE = "#subdirectory="
_BY_HAND = "install the new version the way you installed this one"


def commands(environment: Environment) -> list[list[str]]:
    installer, origin = installed_by()
    return plan(installer, source_of(origin, environment), sys.prefix, sys.executable)


def installed_by() -> tuple[str, dict[str, Any]]:
    """The installer's name, and its record of the source."""
    try:
        installed = metadata.distribution("memsync")
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        raise MemsyncError(f"no installer has a record of this memsync; {_BY_HAND}") from None
    return (installed.read_text("INSTALLER") or "").strip(), origin


def plan(installer: str, source: str, prefix: str, python: str) -> list[list[str]]:
    if os.path.exists(os.path.join(prefix, "uv-receipt.toml")):
        # The receipt holds that same source, with the extras that were chosen.
        return [["uv", "tool", "upgrade", "--reinstall-package", "memsync", "--compile-bytecode", "memsync"]]
    if os.path.exists(os.path.join(prefix, "pipx_metadata.json")):
        return [["pipx", "install", "--force", source]]
    if installer == "uv":
        again = ["--reinstall-package", "memsync", "--compile-bytecode"]
        return [["uv", "pip", "install", "--python", python, *again, source]]
    if installer == "pip":
        # The first replaces memsync even at the same version; the second adds only what that one lacks.
        pip = [python, "-P", "-m", "pip", "install"]
        return [[*pip, "--force-reinstall", "--no-deps", source], [*pip, source]]
    raise MemsyncError(f"memsync was installed by {installer or 'an unknown installer'}; {_BY_HAND}")


def source_of(origin: dict[str, Any], environment: Environment) -> str:
    url = origin.get("url", "")
    if not url:
        raise MemsyncError(f"its installer did not record where memsync came from; {_BY_HAND}")
    path = local_path(url, environment)
    if origin.get("dir_info", {}).get("editable"):
        raise MemsyncError(f"memsync runs from the checkout {path}; update that with git")
    if path and not os.path.exists(path):
        raise MemsyncError(f"memsync was installed from {path}, which is gone; {_BY_HAND}")
    if vcs := origin.get("vcs_info"):
        revision = vcs.get("requested_revision")
        url = f"{vcs['vcs']}+{url}" + (f"@{revision}" if revision else "")
    inside = origin.get("subdirectory")
    return str(url) + (f"{_INSIDE}{inside}" if inside else "")


def show(command: list[str]) -> str:
    words = [" ".join(map(_without_login, word.split(" "))) for word in command]
    if not launcher.WINDOWS:
        return shlex.join(words)
    program = launcher.windows_word(words[0], powershell=True)
    return " ".join([program, *map(_for_powershell, words[1:])])


def _without_login(word: str) -> str:
    url, mark, inside = word.partition(_INSIDE)
    return public_url(url) + mark + inside


def _for_powershell(word: str) -> str:
    is_plain = all(each.isalnum() or each in ":/\\._-" for each in word)
    return word if is_plain else "'{}'".format(word.replace("'", "''"))


def check_replaceable(commands: list[list[str]]) -> None:
    """An installer that meets a file in use may stop with memsync half removed."""
    if launcher.WINDOWS:
        typed = "; ".join(map(show, commands))
        raise MemsyncError(f"Windows cannot replace a running program, so type this in PowerShell: {typed}")


def run(command: list[str], environment: Environment, *, quietly: bool) -> None:
    output = subprocess.DEVNULL if quietly else None
    try:
        # In the home, since an installer takes settings from the folder that it runs in.
        code = subprocess.call(command, stdout=output, cwd=environment.home, env=environment.variables)
    except FileNotFoundError:
        raise MemsyncError(f"`{command[0]}` installed memsync, but is not on the PATH") from None
    if code:
        raise MemsyncError(f"`{show(command)}` failed with exit code {code}")
