"""memsync's own folders."""

import os


class Paths:
    def __init__(self, home: str, config: str, state: str, data: str, cache: str) -> None:
        self.home = home
        self.config = config  # the file
        self.state = state
        self.data = data  # what cannot be rebuilt: keys, entries, and the local repository
        self.cache = cache
        self.backups = os.path.join(state, "backups")
        self.spool = os.path.join(state, "sessions")  # where the hooks leave session boundaries
        self.git_cache = os.path.join(cache, "git")
        self.local_remote = os.path.join(data, "memory.git")

    @classmethod
    def find(cls) -> "Paths":
        from platformdirs import PlatformDirs

        dirs = PlatformDirs("memsync", appauthor=False)
        config = os.path.join(dirs.user_config_dir, "config.toml")
        home = os.path.realpath(os.path.expanduser("~"))
        return cls(home, config, dirs.user_state_dir, dirs.user_data_dir, dirs.user_cache_dir)

    def as_tuple(self) -> tuple[str, ...]:
        return self.home, self.config, self.state, self.data, self.cache

    def show(self, path: str) -> str:
        return "~" + path[len(self.home) :] if is_within(path, self.home) else path


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_text(path: str) -> bool:
    """False for a name with bytes that are not UTF-8, which can be neither stored nor sent."""
    return path.isascii() or path == path.encode(errors="replace").decode()
