"""Each place belongs to one space."""

import os
import sys

from memsync.home import Home
from memsync.places.projects.spaces import space_of
from memsync.system.environment import is_within


def is_own_place(home: Home, path: str, project_space: str) -> bool:
    """For a place outside the checkouts. `project_space` claims the project that it is about."""
    spaces, real = home.spaces, os.path.realpath(path)
    if not spaces.are_several:
        return True
    if real != path and leads_elsewhere(home, path, real):
        return False
    account = spaces.of_folder(real) or spaces.of_folder(path)
    return {account, project_space or account} - {""} == {spaces.own} - {""}


def leads_elsewhere(home: Home, link: str, target: str) -> bool:
    """Whether a link leads to what is another space's."""
    spaces = home.spaces
    if not spaces.are_several:
        return False
    if claimant := spaces.of_folder(target) or space_of(home, target):
        return claimant != spaces.own
    account = spaces.of_folder(link)
    return bool(account) and _is_the_usual_one(home, account, link, target)


def is_own_file(home: Home, path: str) -> bool:
    """For any file or folder, in a checkout or not."""
    return not home.spaces.are_several or is_own_place(home, path, space_of(home, path))


def _is_the_usual_one(home: Home, account: str, path: str, real: str) -> bool:
    """Whether a link leads from a second account's folder to what the first account has."""
    for variable in home.spaces.folders(account):
        for agent in (each for each in home.agents.known.values() if variable in each.variables):
            usual = agent.roots(home.paths.home, home.spaces.usual_variables, sys.platform)["root"]
            same = os.path.join(usual, os.path.relpath(path, home.agents.roots[agent.id]["root"]))
            if is_within(real, os.path.realpath(usual)) or real == os.path.realpath(same):
                return True
    return False
