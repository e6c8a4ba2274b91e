"""Choices about items. They are records, so each is made once for all devices."""

import os
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

from memsync.errors import UnreadableError
from memsync.kinds import KINDS, TABLES, Layout, kind_of
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.store.records import Records
from memsync.system.config import KEEP_FROM, Config, check_entry

CHOICE = "choice"
KEPT = "kept"


def apart_key(shared_scope: str, own_scope: str) -> Key:
    return Key(shared_scope, CHOICE, f"apart/{own_scope}")


def alias_key(project: str, *, kept: bool) -> Key:
    return Key(KEPT if kept else GLOBAL, CHOICE, f"alias/{project}")


def declined_here(config: Config) -> dict[str, list[str]]:
    """By `kind/name`, the agents that go without a unit on this device."""
    found: dict[str, list[str]] = {}
    for agent, units in config.get(KEEP_FROM, {}).items():
        for unit in units:
            found.setdefault(unit, []).append(agent)
    return found


class Choices:
    def __init__(self, store: Records, config: Config) -> None:
        self._store = store
        self._device = config.get("name", "")
        self._tables: dict[str, dict[str, Any]] = {}
        self._declined = declined_here(config)

    def load_tables(self) -> None:
        """Until this is called again, the tables stay as they are now."""
        for table in TABLES:
            self._tables[table] = {}
            for name in self._store.collection(GLOBAL, table):
                value = self._store.fields(Key(GLOBAL, table, name)).get("value")
                try:
                    check_entry(table, name, value)
                except UnreadableError:
                    continue  # deleted, or from a newer release
                self._tables[table][name] = value

    def table(self, name: str, checkout: Config | None = None) -> dict[str, Any]:
        """A checkout's entries hold inside it, and the user's own come first."""
        if not self._tables:
            self.load_tables()
        mine = self._tables[name]
        return {**checkout.get(name, {}), **mine} if checkout else mine

    def named(self, prefix: str, scope: str = GLOBAL) -> dict[str, Any]:
        names = [name for name in self._store.collection(scope, CHOICE) if name.startswith(prefix + "/")]
        values = {name: self._store.fields(Key(scope, CHOICE, name)).get("value") for name in names}
        return {name[len(prefix) + 1 :]: value for name, value in values.items() if value is not None}

    def project(self, project: str) -> str:
        """The id under which a project's items are kept."""
        if not any(self._store.collection(scope, CHOICE) for scope in (KEPT, GLOBAL)):
            return project
        chain: list[str] = []
        while project not in chain:
            chain.append(project)
            for kept in (True, False):
                project = str(self._store.fields(alias_key(chain[-1], kept=kept)).get("value", project))
        return min(chain[chain.index(project) :])  # two devices may have aliased each id to the other

    @staticmethod
    def alias(project: str, target: str, former: str, *, kept: bool) -> tuple[Key, Content]:
        """An id that leads to `target`, and has taken the place of `former`. It may lead to itself."""
        return alias_key(project, kept=kept), Content({"value": target, "after": former})

    def aliases(self) -> set[str]:
        return {*self.named("alias"), *self.named("alias", KEPT)}

    def has_kept_alias(self, project: str) -> bool:
        return self._store.is_live(alias_key(project, kept=True))

    def _alias_key(self, project: str) -> Key:
        return alias_key(project, kept=self.has_kept_alias(project))

    def former(self, project: str) -> str:
        """The id whose place this one took, or ""."""
        fields = self._store.fields(self._alias_key(project))
        return str(fields.get("after", fields.get("value", "")))

    def retired(self) -> set[str]:
        """The ids that still lead to a project which goes by another now."""
        found = set()
        for each in self.aliases():
            former = self.former(each)
            if not former or (former != each and self.project(former) == self.project(each)):
                found.add(former or each)
        return found

    def is_old_alias(self, project: str) -> bool:
        """Whether a release that could not tell a rename from a new project has made it."""
        return self._store.fields(self._alias_key(project)).keys() == {"value"}

    def alias_author(self, project: str) -> str:
        history = self._store.history(self._alias_key(project))
        return history.records[history.heads[0]].origin.device

    def is_mirrored(self, kind: str, agents: Collection[str], checkout: Config | None) -> bool:
        switches = self.table("mirror", checkout)
        return switches.get(kind_of(kind).mirror, True) and any(switches.get(a, True) for a in agents)

    def keeps_any(self, checkout: Config | None) -> bool:
        return bool(self._declined or self.table("keep", checkout))

    def agents_for(
        self, kind: str, unit: str, agents: Collection[str], checkout: Config | None, device: str = ""
    ) -> set[str]:
        """Which of these agents get an item on this device, or on the one that is named."""
        wanted, device = set(agents), device or self._device
        if device == self._device:
            wanted.difference_update(self._declined.get(f"{kind}/{unit}", ()))
        for pattern, rule in self.table("keep", checkout).items():
            if fnmatchcase(f"{kind}/{unit}", _item(pattern)):
                wanted &= set(rule.get("agents", wanted))
                if device not in rule.get("devices", [device]):
                    return set()
        return wanted

    def mapped(self, kind: str, name: str, path: str, checkout: Config | None) -> str:
        """The item that a file stands for. A source is another item's name, or the end of a path."""
        for target, sources in self.table("mapping", checkout).items():
            target_kind, _, target_name = _item(target).partition("/")
            if target_kind == kind and kind_of(kind).layout is not Layout.FOLDERS and target_name:
                for source in sources:
                    ending = "/" + source.rpartition(":")[2].removeprefix("~/").removeprefix("./")
                    if _item(source) == f"{kind}/{name}" or path.replace(os.sep, "/").endswith(ending):
                        return target_name
        return name


def names_no_item(store: Records, pattern: str, projects: list[str]) -> bool:
    """Whether a pattern of `[keep]` starts with no kind, or matches projects and nothing else."""
    pattern = _item(pattern)
    start = re.split(r"[*?[]", pattern)[0]
    if not any(f"{kind}/".startswith(start) or start.startswith(f"{kind}/") for kind in KINDS):
        return True
    names = (f"{key.kind}/{key.unit}" for key in store.items if key.kind not in (*TABLES, CHOICE))
    is_project = any(fnmatchcase(each, pattern) for each in projects)
    return is_project and not any(fnmatchcase(name, pattern) for name in names)


def _item(text: str) -> str:
    """`rule/x`, also from the spelling `rule:x`."""
    kind, colon, name = text.partition(":")
    if not colon or "/" in kind:
        return text
    return f"{ {'mcp': 'server', 'agents-md': 'instructions'}.get(kind, kind) }/{name}"
