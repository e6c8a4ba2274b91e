"""The home in which a command runs. This is where commands read the environment."""

import os
import re

from memsync.errors import NOT_SET_UP, MemsyncError, UsageError
from memsync.fast.snapshot import known_paths
from memsync.home import Home
from memsync.redact.purged import PurgedValues
from memsync.store import purge_rules
from memsync.system.config import initialised_root, require_setup
from memsync.system.environment import DEFAULT_SPACE, SPACE, Environment, Paths
from memsync.terminal import flags


def locate(*, or_only: bool = True) -> tuple[Environment, Paths]:
    """As much of the home as is known without its config.

    Its space is the one that was named, or else the folder's. With `or_only`, a device's only space will do.
    """
    environment = Environment.current()
    paths = known_paths(environment)
    if environment.get(SPACE) or not (names := paths.spaces()):
        return environment, paths
    from memsync.places.projects.spaces import home_here

    home = home_here(environment, paths)
    if or_only and len(names) == 1 and not (home.config.remote or initialised_root(environment.folder)):
        return environment.in_space(names[0]), paths.of(names[0])
    return home.environment, home.paths


def enter(name: str, *, may_be_new: bool = False) -> None:
    """Have the rest of this command act on a space."""
    if name not in ("", DEFAULT_SPACE):
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,31}", name):
            raise UsageError(f"a space's name is up to 32 small letters, digits and hyphens, not `{name}`")
        if not may_be_new and name not in known_paths(Environment.current()).spaces():
            raise MemsyncError(f"this device has no space `{name}`; see `memsync spaces`", NOT_SET_UP)
    os.environ[SPACE], flags.space = name or DEFAULT_SPACE, name


def enter_account() -> None:
    """For a command about global memory, which a claim of the folder's project has no bearing on."""
    environment = Environment.current()
    if (paths := known_paths(environment)).spaces():
        from memsync.places.projects.spaces import account_here

        enter(account_here(Home.load(environment, paths)))


def enter_for(path: str) -> None:
    """For a command about a file, which acts on that file's space unless it names one."""
    environment = Environment.current()
    if not environment.get(SPACE) and (paths := known_paths(environment)).spaces():
        from memsync.places.projects.spaces import DOUBT, space_of

        home, path = Home.load(environment, paths), environment.absolute(path)
        enter(home.spaces.of_folder(path) or space_of(home, path).replace(DOUBT, ""))


def refuse_purged(texts: list[str]) -> None:
    """What a command is given may end up in the config, a file's name or a record."""
    if not (texts or flags.space):
        return
    paths = locate()[1]
    if paths.space and paths.space not in paths.spaces():  # a new one has no purges of its own yet
        paths, texts = paths.of(""), [paths.space]
    if PurgedValues(purge_rules.lasting(paths)).values_in("\n".join(texts).encode(errors="replace")):
        raise UsageError("that holds a value that has been purged, and memsync does not store it again")


def load_home() -> Home:
    return Home.load(*locate())


def set_up(*, or_init: bool = True, or_only: bool = True) -> Home:
    """The home, for a command that needs `setup`. With `or_init`, `init` in this folder will do."""
    home = Home.load(*locate(or_only=or_only))
    folder = home.environment.folder if or_init else ""
    if not (home.config.remote or initialised_root(folder)) and (names := home.paths.spaces()):
        text = f"no space claims this folder, and there is no default one; add --space {names[0]}"
        raise MemsyncError(f"{text}, or run `memsync setup`", NOT_SET_UP)
    require_setup(home.config, folder)
    return home
