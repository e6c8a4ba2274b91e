"""The user's config file, and the smaller one that a checkout may hold."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from memsync.errors import NOT_SET_UP, MemsyncError, UnreadableError, cause
from memsync.formats import documents
from memsync.kinds import RESOURCES, SETTINGS
from memsync.system.environment import upwards
from memsync.system.stamps import stamp_of, wait_a_tick
from memsync.system.writes import read_if_there, replace_file

PROJECT_CONFIG = os.path.join(".memsync", "config.toml")
KEEP_HERE = "keep_here"  # not a part of `[keep]`, which is shared
KEEP_FROM = "keep_from"  # nor is this: by agent, the units that it goes without on this device
STRATEGIES = ("merge", "lww", "prompt", "fail")

# A shape is a type, `[str]`, a set of allowed words, a tuple of alternatives, or a table ("*": any key).
_SWITCH = (bool, {"detect"})
_BOTH: dict[str, Any] = {
    "strategy": set(STRATEGIES),
    "exclude": [str],
    "resources": dict.fromkeys(RESOURCES, bool),
    "skills": {"include": [str], "exclude": [str]},
    "mirror": {"*": bool},
    "mapping": {"*": [str]},
}
_PROJECT = _BOTH | {"providers": [str], "keep": {"*": {"agents": [str]}}}
_USER = _BOTH | {
    "remote": str,
    "name": str,
    "receive_only": bool,
    "allow_public": bool,
    KEEP_HERE: [str],
    KEEP_FROM: {"*": [str]},
    "count_leftovers": bool,
    "asked": [str],
    "settings": {"*": [str]},
    "providers": {"*": (*_SWITCH, dict)},
    "environment": {"*": str},
    "projects": {"keep_local": [str], "tell_devices": bool, "names": {"*": str}},
    "claims": {"projects": [str], "folders": {"*": str}},
    "keep": {"*": {"agents": [str], "devices": [str]}},
    "secrets": {"patterns": [str], "carry": bool},
    "trust": {"approve_all": bool},
    "encrypted": bool,
    "hooks": {
        "budget": float,
        "publish_each_turn": bool,
        "pull_every": float,
        "capture": bool,
        "context_budget": int,
    },
    "watch": {"poll": float},
    "profile": {"agent_name": str, "user_name": str, "context": str},
    "journal": {"repositories": [str]},
    "capture": {"command": [str]},
    "handoff": {"auto": bool},
    "claude_mem": {"enabled": bool, "url": str, "database": str, "prompts": bool},
}
_WITHHOLDING = (
    "exclude",
    "projects.keep_local",
    "claims",
    "resources",
    "skills",
    "receive_only",
    "secrets.patterns",
    KEEP_HERE,
)
_TYPES = {bool: "true or false", str: "a string", int: "a whole number", float: "a number", dict: "a table"}


@dataclass(eq=False, repr=False)
class Config:
    path: str
    table: dict[str, Any] = field(default_factory=dict)
    stamp: str = ""  # of the file, while the table is just what it holds

    @classmethod
    def load(cls, path: str) -> "Config":
        stamp = stamp_of(path)
        return cls(path, _read(path, _USER), stamp)

    @classmethod
    def of_checkout(cls, root: str) -> "Config | None":
        path = os.path.join(root, PROJECT_CONFIG)
        return cls(path, _read(path, _PROJECT)) if os.path.isfile(path) else None

    def withholds_otherwise(self) -> bool:
        """Whether the file has come to differ from this in what may leave the device."""
        if self.stamp and self.stamp == stamp_of(self.path):
            return False
        now = Config.load(self.path)
        return any(now.get(name) != self.get(name) for name in _WITHHOLDING)

    def get(self, dotted: str, default: Any = None) -> Any:
        *tables, name = dotted.split(".")
        table = self.table
        for part in tables:
            table = table.get(part, {})
        return table.get(name, default)

    @property
    def remote(self) -> str:
        """Empty until `setup` has run."""
        return str(self.table.get("remote", ""))

    def is_unasked(self, resource: str) -> bool:
        """Whether this device was set up before memsync had the resource, and nobody has chosen since."""
        chosen = (*self.get("asked", ()), *self.get("resources", ()))
        return resource == SETTINGS and bool(self.remote) and resource not in chosen

    def syncs(self, resource: str) -> bool:
        return bool(self.get(f"resources.{resource}", not self.is_unasked(resource)))

    def change(self, changes: Mapping[tuple[str, ...], Any]) -> None:
        """Change the settings for this command alone."""
        documents.apply(self.table, dict(changes))
        self.stamp = ""

    def save(self, changes: Mapping[tuple[str, ...], Any]) -> None:
        old = read_if_there(self.path)
        new = documents.edit(old, "toml", changes)
        if new != old:
            replace_file(self.path, old, new)
            wait_a_tick()
        saved = Config.load(self.path)
        self.table, self.stamp = saved.table, saved.stamp


def check_entry(table: str, name: str, value: Any) -> None:
    """Raise unless the user's config could hold this entry."""
    _check({table: {name: value}}, _USER, "")


def _read(path: str, shape: dict[str, Any]) -> dict[str, Any]:
    try:
        table = documents.parse(read_if_there(path) or b"", "toml")
        _check(table, shape, "")
    except (UnreadableError, OSError) as error:
        raise MemsyncError(f"{path}: {cause(error)}") from None
    return table


def _check(value: Any, shape: Any, where: str) -> None:
    if not _fits(value, shape):
        raise UnreadableError(f"`{where}` must be {_describe(shape)}")
    if isinstance(shape, dict):
        for name, inner in value.items():
            dotted = f"{where}.{name}" if where else name
            if name not in shape and "*" not in shape:
                raise UnreadableError(f"unknown key `{dotted}`; known here: {', '.join(sorted(shape))}")
            _check(inner, shape.get(name, shape.get("*")), dotted)


def _fits(value: Any, shape: Any) -> bool:
    match shape:
        case tuple():
            return any(_fits(value, option) for option in shape)
        case set():
            return isinstance(value, str) and value in shape
        case list():
            return isinstance(value, list) and all(_fits(element, shape[0]) for element in value)
        case dict():
            return isinstance(value, dict)
    return type(value) is shape or (shape is float and type(value) is int)


def _describe(shape: Any) -> str:
    match shape:
        case tuple():
            return " or ".join(map(_describe, shape))
        case set():
            return " or ".join(f'"{word}"' for word in sorted(shape))
        case list():
            return "a list of strings"
        case dict():
            return "a table"
    return _TYPES[shape]


def initialised_root(folder: str) -> str:
    """The nearest folder, from this one up, in which `init` has run."""
    return next((each for each in upwards(folder) if os.path.isfile(os.path.join(each, PROJECT_CONFIG))), "")


def require_setup(config: Config, folder: str = "") -> None:
    """`init` in the given folder will do in place of `setup`."""
    if not config.remote and not initialised_root(folder):
        raise MemsyncError("this device is not set up; run `memsync setup`", NOT_SET_UP)
