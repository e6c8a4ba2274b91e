"""The line that installs memsync on another device, and joins this one's repository."""

import contextlib
import os
import sys
from typing import Any, NamedTuple

from memsync.automate import update
from memsync.errors import MemsyncError, UnreadableError
from memsync.git import checkout
from memsync.git.urls import is_network, local_path
from memsync.home import Home
from memsync.store.store import opened
from memsync.system import launcher
from memsync.system.environment import Environment
from memsync.trust.remote import Remote


class NextDevice(NamedTuple):
    line: str
    notes: list[str]


def prepare(home: Home) -> NextDevice:
    paths, config = home.paths, home.config
    space = f" --space {paths.space}" if paths.space else ""
    if config.remote == paths.local_remote:
        advice = f"make an empty private repository, and run `memsync setup URL{space}` here first"
        raise MemsyncError(f"your memory is on this machine only, where no other device reaches it; {advice}")
    folder = local_path(config.remote, home.environment)
    setup = ["memsync", "setup", paths.show(folder) if folder else config.remote]
    if paths.space:
        setup += ["--space", paths.space]
        setup += [word for each in config.get("claims.projects", ()) for word in ("--projects", each)]
    setup += ["--allow-public"] * config.get("allow_public", False)

    install = install_command(home.environment)
    notes = [
        f"It needs {install[0]} there. If memsync is installed already, leave out the first command."
        if install
        else "Install memsync there first. This one's source is not at an address that the line could name."
    ]
    if folder:
        notes.append(
            "The repository is a folder. If that device has it at another path, put that in; "
            "if it reaches this machine by ssh, put in HOST:PATH."
        )
    else:
        notes.append("That device needs its own git login for the repository.")
    for variable in config.get("claims.folders", ()):
        notes.append(f"Run it in a shell where {variable} names the folder of this space's account.")
    with opened(home) as store:
        is_encrypted = bool(Remote(config, store).graph.key)
    notes.append(
        f"It asks for the recovery key, which `memsync key show{space}` prints here."
        if is_encrypted
        else "It ends with a `memsync devices trust` command, which you run here."
    )
    # Windows PowerShell has no &&. On a new machine, the installers' folder is often not on the PATH yet.
    between = "; " if launcher.WINDOWS else ' && PATH="$PATH:$HOME/.local/bin" '
    return NextDevice(between.join(update.show(each) for each in (install, setup) if each), notes)


def install_command(environment: Environment) -> list[str]:
    """As a tool, which puts it on the PATH. Never by name: on an index that could be anybody's package."""
    try:
        installer, origin = update.installed_by()
    except MemsyncError:
        return []
    if not (source := _reachable_source(origin, environment)):
        return []
    if installer == "uv" and not os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return ["uv", "tool", "install", "--compile-bytecode", source]
    return ["pipx", "install", source]


def _reachable_source(origin: dict[str, Any], environment: Environment) -> str:
    """Where another machine gets what this one was installed from. For a clone, that is its origin."""
    url = origin.get("url", "")
    if url and is_network(url):
        return update.source_of(origin, environment)
    folder = url and local_path(url, environment)
    if folder and os.path.exists(os.path.join(folder, ".git")):
        with contextlib.suppress(UnreadableError):  # it has no origin
            url = checkout.run(checkout.find_tree(folder), environment, "remote", "get-url", "origin").strip()
            if is_network(url):
                host, _, path = url.partition(":")
                return f"git+{url}" if "://" in url else f"git+ssh://{host}/{path.lstrip('/')}"
    return ""
