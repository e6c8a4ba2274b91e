"""The settings of memento 0.3.2, as ours."""

import os
from collections.abc import Iterator
from typing import Any

from memsync.agents import AGENTS
from memsync.commands.spaces import Changes
from memsync.errors import MemsyncError, UnreadableError, cause
from memsync.formats import documents
from memsync.formats.text import decode
from memsync.system.writes import read_if_there

FILE = os.path.join(".memento", "config.toml")
# Each of its resources, with ours and the kinds that it covers.
_RESOURCES = {
    "memory": ("memory", ("instructions", "rule")),
    "skill": ("skills", ("skill",)),
    "mcp": ("mcp", ("server",)),
}
# What its `init` writes unasked, by a key's last part. These say nothing of the user's wishes.
_USUAL = {
    "version": 1,
    "default_scope": "local",
    "auto": True,
    "include_orphan": False,
    "experimental": True,
    "redact_output": True,
    "project_secret_policy": "wizard",
}
_USUAL_SKILL_FILES = {"SKILL.md", "scripts/**", "assets/**", "references/**"}
_USUAL_SKILL_FILES |= {"node_modules/**", ".*/**", "**/*.log"}


class Memento:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            table = documents.parse(decode(read_if_there(path) or b"")[0].encode(), "toml")
        except (UnreadableError, OSError) as error:
            raise self._error(cause(error)) from None
        self._left = dict(_leaves(table))

    def limits(self) -> Changes:
        """What is not to be read or written at all."""
        used = self._take(("default_resources",), []) or _RESOURCES
        changes: Changes = {
            ("resources", ours): False
            for name, (ours, _) in _RESOURCES.items()
            if not self._take(("resources", name, "enabled"), True) or name not in used
        }
        paths = self._take(("exclude", "paths"), [])
        # Its patterns for skills may name skills, or files in each of them.
        for way in ("include", "exclude"):
            key = ("resources", "skill", way)
            patterns = [each for each in self._take(key, []) if each not in _USUAL_SKILL_FILES]
            files = [each for each in patterns if {"/", "."}.intersection(each)]
            changes["skills", way] = [each for each in patterns if each not in files]
            if way == "exclude":
                paths += [f"skills/**/{each}" for each in files]
            elif files:
                self._left[key] = files
        # It takes a backslash for a slash on every system, and has no character classes.
        changes["exclude",] = [each.replace("\\", "/").replace("[", "[[]") for each in paths]
        return {key: value for key, value in changes.items() if value != []}

    def providers(self, found: list[str]) -> list[str]:
        """Those that it has on or, with none, those of `found` that it does not have off."""
        on = {name: self._take(("providers", name, "enabled"), True) for name in self._named("enabled")}
        return [name for name in AGENTS if on.get(name)] or [name for name in found if name not in on]

    def mirroring(self, providers: list[str]) -> Changes:
        """Which of these agents get what, and which files are one item."""
        changes: Changes = {key: self._take(key, []) for key in list(self._left) if key[:-1] == ("mapping",)}
        for resource, (_, kinds) in _RESOURCES.items():
            # An agent that is read but never written has no counterpart, and is left out too.
            off = {
                name
                for switch in ("enabled", "write")
                for name in self._named("resources", resource, switch)
                if not self._take(("providers", name, "resources", resource, switch), True)
            }
            if off.intersection(providers):
                agents = [name for name in providers if name not in off]
                changes |= {("keep", f"{kind}/*"): {"agents": agents} for kind in kinds}
        return changes

    def untaken(self) -> str:
        """The keys that hold a wish of the user's, and that nothing has asked for so far."""
        return ", ".join(".".join(key) for key, value in self._left.items() if _USUAL.get(key[-1]) != value)

    def _named(self, *below: str) -> list[str]:
        return [name for name in AGENTS if ("providers", name, *below) in self._left]

    def _take(self, key: tuple[str, ...], default: Any) -> Any:
        value = self._left.pop(key, default)
        is_list = isinstance(default, list)
        if type(value) is not type(default) or (is_list and not all(isinstance(n, str) for n in value)):
            raise self._error(
                f"`{'.'.join(key)}` must be {'a list of strings' if is_list else 'true or false'}"
            )
        return value

    def _error(self, text: str) -> MemsyncError:
        return MemsyncError(f"{self.path}: {text}. Its settings would be lost, so mend or remove it first")


def _leaves(table: dict[str, Any], *above: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, *above, name)
        else:
            yield (*above, name), value
