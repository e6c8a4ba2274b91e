"""What a process was started with, and memsync's own folders. Entry points read both, and pass them down."""

import os
import sys

SPACE = "MEMSYNC_SPACE"  # the space that a process serves; unset until one is chosen
DEFAULT_SPACE = "default"  # as a person names it; in code its name is ""
UNATTENDED = "MEMSYNC_UNATTENDED"  # set for the syncs of hooks, schedules and `watch`


class Environment:
    def __init__(self, variables: dict[str, str], home: str, folder: str = "", program: str = "") -> None:
        self.variables = variables
        self.home = home  # as the shell spells it, links and all
        self.folder = folder  # the working folder; "" if it has been removed
        self.program = program  # as it was typed

    @classmethod
    def current(cls) -> "Environment":
        try:
            folder = os.getcwd()
        except FileNotFoundError:
            folder = ""
        return cls(dict(os.environ), os.path.expanduser("~"), folder, sys.argv[0])

    def get(self, name: str, default: str = "") -> str:
        return self.variables.get(name, default)

    def with_variables(self, variables: dict[str, str]) -> "Environment":
        return Environment(self.variables | variables, self.home, self.folder, self.program)

    @property
    def space(self) -> str:
        return "" if self.get(SPACE) == DEFAULT_SPACE else self.get(SPACE)

    def in_space(self, name: str) -> "Environment":
        return self.with_variables({SPACE: name or DEFAULT_SPACE})

    def names_folder(self, variable: str, folder: str) -> bool:
        value = self.get(variable)
        return bool(value) and os.path.realpath(self.absolute(value)) == os.path.realpath(self.expand(folder))

    def named_spaces(self, accounts: list[tuple[str, str, str]]) -> dict[str, str]:
        """The spaces that claim the agents' folders which these variables name. See `Spaces.accounts`."""
        return {name: space for name, folder, space in accounts if space and self.names_folder(name, folder)}

    def account(self, accounts: list[tuple[str, str, str]]) -> str:
        """One of those spaces: that which this process serves, if it is among them."""
        named = self.named_spaces(accounts).values()
        return self.space if self.space in named else next(iter(named), "")

    def expand(self, path: str) -> str:
        return os.path.expanduser(expand_home(path, self.home))  # the system's list of users answers `~ann`

    def absolute(self, path: str) -> str:
        """A path as a person typed it."""
        return os.path.normpath(os.path.join(self.folder, self.expand(path)))


class Paths:
    """memsync's own folders, and the files in them that several modules name."""

    def __init__(self, home: str, config: str, state: str, data: str, cache: str, space: str = "") -> None:
        self.home = home
        self.space = space
        self.config = config  # the file
        self.state = state
        self.data = data  # what cannot be rebuilt: keys, entries, and the local repository
        self.cache = cache
        self.backups = os.path.join(state, "backups")
        self.database = os.path.join(state, "state.db")
        self.log = os.path.join(state, "hooks.log")
        self.requests = os.path.join(state, "requests")  # for a sync or a capture, until they are served
        self.spool = os.path.join(state, "sessions")  # where the hooks leave session boundaries
        self.news = os.path.join(state, "news")
        self.listeners = os.path.join(state, "listeners")  # how much of the news each session has heard
        self.claimed = os.path.join(state, "claimed.json")  # a named space's checkouts, for the others
        self.held = os.path.join(data, "held")  # every pattern that has been claimed, on any device
        self.accounts = os.path.join(data, "accounts")  # whose each session is, once there is a second one
        self.git_cache = os.path.join(cache, "git")
        self.index = os.path.join(cache, "index.db")
        self.vectors = os.path.join(cache, "vectors.db")
        self.device_key = os.path.join(data, "device.key")
        self.purged = os.path.join(data, "purged.json")
        self.memory = os.path.join(data, "memory")  # entries, the journal and the daily logs
        self.local_remote = os.path.join(data, "memory.git")

    @classmethod
    def find(cls, space: str = "") -> "Paths":
        from platformdirs import PlatformDirs

        dirs = PlatformDirs("memsync", appauthor=False)
        config = os.path.join(dirs.user_config_dir, "config.toml")
        home = os.path.realpath(os.path.expanduser("~"))
        return cls(home, config, dirs.user_state_dir, dirs.user_data_dir, dirs.user_cache_dir).of(space)

    def of(self, space: str) -> "Paths":
        """A named space has `spaces/NAME` in each of the default one's folders."""
        if space == self.space:
            return self
        folders = [os.path.dirname(self.config), self.state, self.data, self.cache]
        if self.space:
            folders = [os.path.dirname(os.path.dirname(each)) for each in folders]
        config, state, data, cache = (os.path.join(at, "spaces", space) if space else at for at in folders)
        return Paths(self.home, os.path.join(config, "config.toml"), state, data, cache, space)

    @property
    def spaces_folder(self) -> str:
        return os.path.join(os.path.dirname(self.of("").config), "spaces")

    @property
    def model(self) -> str:
        """The folder of the embedding model, which all spaces use."""
        return os.path.join(self.of("").data, "model")

    def spaces(self) -> list[str]:
        """The named spaces that are set up on this device."""
        try:
            names = sorted(os.listdir(self.spaces_folder))
        except FileNotFoundError:
            return []
        return [name for name in names if name[0] != "." and os.path.lexists(self.of(name).config)]

    def as_tuple(self) -> tuple[str, ...]:
        return self.home, self.config, self.state, self.data, self.cache, self.space

    def show(self, path: str) -> str:
        return "~" + path[len(self.home) :] if is_within(path, self.home) else path


def expand_home(path: str, home: str) -> str:
    return home.rstrip(os.sep) + path[1:] if path == "~" or path.startswith(("~/", "~" + os.sep)) else path


def upwards(path: str) -> list[str]:
    """The path, and then each folder above it."""
    parent = os.path.dirname(path)
    return [path] if parent == path else [path, *upwards(parent)]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_text(path: str) -> bool:
    """False for a name with bytes that are not UTF-8, which can be neither stored nor sent."""
    return path.isascii() or path == path.encode(errors="replace").decode()
