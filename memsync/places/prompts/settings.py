"""What limits a subagent or command from outside its file: its agent's settings, and a copy's plugins."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property
from itertools import product

from memsync.agents.lookup import expand, names_in, read_key
from memsync.errors import UnreadableError, UnwritableError
from memsync.formats.prompts import Dialect
from memsync.formats.restrictions import Restriction
from memsync.formats.restrictions.guards import Subject, Table
from memsync.model.keys import Key, Scope
from memsync.places.base import Place
from memsync.places.settings.names import path_in, put_item


class AgentSettings:
    """Those of one agent that bear on a place."""

    def __init__(self, place: Place, agent: str, dialect: Dialect, projects: Sequence[str] = ()) -> None:
        """A global copy is used in these `projects` too, and so with their plugins."""
        self._store, self._agent = place.store, agent
        folders = {**place.home.agents.roots[agent], "project": place.tree.root if place.tree else ""}

        def is_here(template: str) -> bool:
            return bool(place.tree) or not template.startswith("{project}")

        self.plugins = {expand(each, folders): "" for each in dialect.plugins if is_here(each)}
        for root, each in product(projects, dialect.plugins):
            self.plugins.setdefault(
                expand(each, folders | {"project": root}), f" in {os.path.basename(root)}"
            )
        self.guards = [(expand(g.file, folders), g.rules) for g in dialect.guards if is_here(g.file)]

    @cached_property
    def plugin_tools(self) -> list[str]:
        found = (where for path, where in self.plugins.items() if _has_plugin(path))
        return [f"the tools of its plugins{where}" for where in sorted(set(found))]

    def restrictions(self, name: str) -> list[Restriction]:
        subject = Subject(name, name)
        return [
            each
            for path, rules in self.guards
            for table in (self._tables[path], self._synced)
            for each in rules.read(table, subject)
        ]

    @cached_property
    def _tables(self) -> dict[str, Table]:
        from memsync.places.restrictions.settings import Settings

        return {path: Settings(path).load().table for path in dict(self.guards)}

    @cached_property
    def _synced(self) -> Table:
        """The user's settings as they travel, since the agent may be only on another device."""
        scope, table = str(Scope("agent", self._agent)), Table()
        for name, item in self._store.collection(scope, "setting").items():
            is_read = any(path_in(name)[:1] == rules.path[:1] for _, rules in self.guards)
            if name.startswith(f"{self._agent}/") and is_read and not item.deleted:
                with contextlib.suppress(UnwritableError):  # no file could hold it, so it restricts nothing
                    put_item(table, name, self._store.fields(Key(scope, "setting", name)).get("value"))
        return table


def _has_plugin(path: str) -> bool:
    """Of a config file or a folder. Our own add no tool."""
    try:
        if path.endswith((".json", ".jsonc")):
            return bool(read_key(path, "jsonc", "plugin", list))
        return any(
            each.endswith((".js", ".ts")) and not each.startswith("memsync") for each in names_in(path)
        )
    except (UnreadableError, OSError):
        return True
