"""Finding a folder's space for a hook. `fast/routes.py` remembers the answer."""

import os
from functools import partial

from memsync.fast.routes import Found, Stamps
from memsync.git import checkout as git
from memsync.home import Home
from memsync.places.projects.spaces import DOUBT, space_of
from memsync.system.environment import Environment, Paths, upwards
from memsync.system.stamps import stamp_of


def find(environment: Environment, paths: Paths, folder: str) -> tuple[Found, Stamps]:
    """A folder that is in doubt is the default space's, which keeps it here and says so."""
    stamps = {path: stamp_of(path) for path in _deciding(paths, folder)}
    home = Home.load(environment, paths)
    remotes = partial(git.remotes, environment=environment, stamps=stamps)
    claimed = folder and space_of(home, folder, remotes=remotes)
    served = [name for name, config in home.spaces.configs.items() if config.remote]
    accounts = home.spaces.accounts
    agents = home.agents.known.values() if accounts else ()
    variables = {agent.id: agent.variables[0] for agent in agents if agent.variables}
    if claimed == DOUBT:
        return ("", served, accounts, variables), {folder: ""}  # the doubt may pass with no file changing
    return (claimed or None, served, accounts, variables), stamps


def _deciding(paths: Paths, folder: str) -> list[str]:
    spaces = map(paths.of, ("", *paths.spaces()))
    files = [path for each in spaces for path in (each.config, each.claimed)]
    for above in upwards(folder) if folder else ():
        own = os.path.join(above, ".git")
        files.append(os.path.join(own, "config"))
        if os.path.isfile(own):  # a worktree's or a submodule's
            files.append(own)
    return files
