"""What `setup` claims for a space, and what it refuses."""

import os
import shlex
import sys
from itertools import product
from typing import Any

from memsync.agents.table import Agent
from memsync.errors import UsageError
from memsync.git.checkout import normalise_url
from memsync.home import Home
from memsync.system.environment import DEFAULT_SPACE, is_within
from memsync.system.spaces import covers

Changes = dict[tuple[str, ...], Any]
# A new space starts with the default one's agents, and with all that holds something back.
_INHERITED = "providers exclude resources skills secrets.patterns trust hooks claude_mem count_leftovers"


def relocated(home: Home) -> dict[str, str]:
    """The agents' folders that this shell puts elsewhere than the default space has them, by variable."""
    found, usual = {}, home.spaces.usual_variables
    for agent in home.agents.known.values():
        variable = "".join(agent.variables[:1])
        if not variable.startswith("XDG_") and (value := home.environment.get(variable)):
            folder = home.environment.absolute(value)
            if _root(home, agent, usual | {variable: folder}) != _root(home, agent, usual):
                found[variable] = folder
    return found


def _root(home: Home, agent: Agent, variables: dict[str, str]) -> str:
    return os.path.realpath(agent.roots(home.paths.home, variables, sys.platform)["root"])


def inherited(home: Home) -> Changes:
    default = home.spaces.configs[""]
    values = {tuple(name.split(".")): default.get(name) for name in _INHERITED.split()}
    return {key: value for key, value in values.items() if value is not None and not home.config.remote}


def claims(home: Home, patterns: list[str], *, moved: bool) -> Changes:
    """For a named space. Claims add to those that it has."""
    spaces, changes = home.spaces, Changes()
    for name, theirs in spaces.projects.items():
        for mine, other in product(patterns, theirs if name != spaces.own else ()):
            if covers(mine, other) or covers(other, mine):
                raise UsageError(f"`{mine}` overlaps `{other}`, which the space {name} claims")
    if patterns:
        changes["claims", "projects"] = list(dict.fromkeys([*spaces.projects.get(spaces.own, ()), *patterns]))
    for variable, folder in relocated(home).items():
        check_unclaimed(home, folder)
        if (patterns or moved) and not (spaces.configs[""].remote or variable in spaces.folders(spaces.own)):
            # With no default space to compare with, it may be the personal account's folder.
            if not home.config.remote or moved:
                continue
            text = f"{variable} is not what it was at setup. If the folder has moved, add --moved"
            raise UsageError(f"{text}. If it is a second account, claim it without --projects")
        before = spaces.folders(spaces.own).get(variable, folder)
        if os.path.realpath(before) != os.path.realpath(folder) and not moved:
            text = f"the space {spaces.own} has {home.paths.show(before)}. If that has moved, add --moved"
            raise UsageError(f"{text}; a further account needs a space of its own")
        if is_within(home.paths.home, os.path.realpath(folder)):
            raise UsageError(
                f"{variable} names a folder that holds your whole home, so no space can claim it"
            )
        changes["claims", "folders", variable] = folder
    if not changes and not home.config.remote:
        raise UsageError(
            "a space needs something to claim: add --projects PATTERN, "
            "or set the variable that names a second account's folder, such as CLAUDE_CONFIG_DIR"
        )
    return changes


def check_unclaimed(home: Home, folder: str) -> None:
    spaces, real = home.spaces, os.path.realpath(folder)
    for name in spaces.configs.keys() - {spaces.own}:
        for other in map(os.path.realpath, spaces.folders(name).values()):
            if is_within(real, other) or is_within(other, real):
                raise UsageError(f"the space {name} claims {home.paths.show(other)}; add --space {name}")


def check_only_account(home: Home) -> None:
    """Before the default space takes a folder that has moved. It may be a second account's that did."""
    moved = relocated(home)
    if others := [space for variable, _, space in home.spaces.accounts if space and variable in moved]:
        options = " or ".join(f"--space {name}" for name in (DEFAULT_SPACE, *dict.fromkeys(others)))
        raise UsageError(f"that agent has several accounts; to say whose folder has moved, add {options}")


def check_remote(home: Home, url: str) -> None:
    for name, config in home.spaces.configs.items():
        if name != home.spaces.own and config.remote and _address(config.remote) == _address(url):
            raise UsageError(f"{url} is the remote of the space {name or DEFAULT_SPACE}; each needs its own")


def _address(url: str) -> str:
    return normalise_url(os.path.realpath(url) if os.path.isabs(url) else url)


def both_commands(variable: str, folder: str) -> str:
    start = f"{variable}={shlex.quote(folder)} memsync setup"
    return (
        f"If the folder has moved: `{start} --moved`. If it is a second account: `{start} URL --space NAME`"
    )


def claimed_by(home: Home, name: str) -> list[str]:
    folders = map(home.paths.show, home.spaces.folders(name).values())
    return [*home.spaces.projects.get(name, ()), *folders]
