"""Finding an agent's folders, and reading its own lists."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from memsync.errors import UnreadableError
from memsync.formats.documents import parse
from memsync.system.environment import expand_home
from memsync.system.writes import naming, read_if_there

MAX_CONFIG_BYTES = 64 << 20


def expand(template: str, folders: Mapping[str, str]) -> str:
    """The path that a row's template stands for."""
    root, _, rest = template[1:].partition("}")
    return os.path.join(folders[root], *filter(None, rest.split("/")))


def relocated(home: str, env: Mapping[str, str], variable: str, *default: str) -> str:
    """The folder that `variable` names, else `default` under the home."""
    if path := env.get(variable):
        return os.path.abspath(expand_home(path, home))
    return os.path.join(home, *default)


def in_home(folder: str, variable: str = "") -> Callable[[str, Mapping[str, str], str], dict[str, str]]:
    """The `roots` of an agent that has one folder in the home, which `variable` may move."""

    def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
        return {"home": home, "root": relocated(home, env if variable else {}, variable, folder)}

    return roots


def config_home(home: str, env: Mapping[str, str], platform: str) -> str:
    if platform == "win32":
        return relocated(home, env, "APPDATA", "AppData", "Roaming")
    return relocated(home, env, "XDG_CONFIG_HOME", ".config")


def editor_folder(home: str, env: Mapping[str, str], platform: str, editor: str) -> str:
    """Where VS Code, or an editor built on it, keeps a user's settings and state."""
    if platform == "darwin":
        return os.path.join(home, "Library", "Application Support", editor, "User")
    return os.path.join(config_home(home, env, platform), editor, "User")


def holds_any(folder: str, *names: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def names_in(folder: str) -> list[str]:
    with naming(folder), suppress(FileNotFoundError, NotADirectoryError):
        return sorted(os.listdir(folder))
    return []


def read_key(path: str, syntax: str, key: str, expected: type) -> Any:
    """One top-level value of an agent's file; an empty one when the file or the key is missing."""
    with naming(path), suppress(NotADirectoryError):
        data = read_if_there(path, MAX_CONFIG_BYTES)
        if data is not None and (found := parse(data, syntax).get(key)) is not None:
            if not isinstance(found, expected):
                raise UnreadableError(f"`{key}` has the wrong type")
            return found
    return expected()
