"""Restrictions that stand outside their item: where an agent keeps them, and how we add and lift one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memsync.errors import UnwritableError
from memsync.formats.restrictions import Restriction
from memsync.formats.spans import Sections, lookup, same

Table = dict[str, Any]
# An item is of no project, in a project's git, or beside it.
GLOBAL, TEAM, OWN = ANY = "global", "team", "own"
FLAG, POLICY, SWITCH = "flag", "policy", "switch"
COMMANDS = "commands"  # in a skill's text. Its other powers are called by their keys


class Subject(NamedTuple):
    """A server or skill, by all that an agent's rules may call it."""

    name: str
    title: str = ""  # a skill's name in its front matter
    file: str = ""  # its SKILL.md, with links resolved
    entry: tuple[str, ...] = ()  # the keys down to a server's entry
    project: str = ""
    home: str = ""
    longer: tuple[str, ...] = ()  # the other servers whose names start with its own


class Clause(NamedTuple):
    """A value in a settings file, or a member of a list there."""

    path: tuple[str, ...]
    value: Any
    is_member: bool = False
    old: Any = None  # the value that it took the place of

    def is_in(self, table: Table) -> bool:
        found = lookup(table, self.path, None)
        members = found if isinstance(found, list) else []
        return any(same(each, self.value) for each in (members if self.is_member else [found]))

    def changes(self, table: Table, *, adds: bool) -> dict[tuple[str, ...], Any]:
        """Those that put it there, or take it away."""
        if self.is_in(table) == adds:
            return {}
        path, value = self.path, self._new(table, adds)
        while value is None and len(path) > 1 and len(lookup(table, path[:-1])) == 1:
            path = path[:-1]  # an emptied table goes too
        return {path: value}

    def _new(self, table: Table, adds: bool) -> Any:
        if not self.is_member:
            return self.value if adds else self.old
        members = lookup(table, self.path, [])
        if not isinstance(members, list):
            raise UnwritableError(f"{'.'.join(self.path)} is not a list")
        others = [each for each in members if not same(each, self.value)]
        kind = Sections if isinstance(self.value, dict) and not members else list
        return kind([*others, self.value]) if adds else others or None


class Rules:
    """One way to spell restrictions. What is not of the expected type says nothing."""

    is_exact = False  # the agent goes by a tool's real name, and not by its plain spelling

    def __init__(self, *path: str) -> None:
        self.path = path  # where they stand; with nothing there, they need not be read

    def read(self, table: Table, subject: Subject) -> list[Restriction]:
        raise NotImplementedError

    def clauses(self, table: Table, subject: Subject, wanted: Restriction) -> list[Clause]:
        """What would add a restriction, if anything. The caller checks the result by reading it."""
        return []

    def switches(self, table: Table, subject: Subject) -> list[Clause]:
        """What is only this item's switch, and so is lifted whoever has set it."""
        return []


class Guard(NamedTuple):
    file: str  # a template like a row's, whose last part may be `*.suffix`; "" is the servers' own file
    rules: Rules
    writes: tuple[str, ...] = ()  # the items for which we write here: GLOBAL, TEAM, OWN
    tiers: tuple[str, ...] = ()  # of the rows that it bears on, if not all

    @property
    def is_personal(self) -> bool:
        """Whether its file is none that a team shares."""
        return bool(self.file) and ("{project}" not in self.file or ".local." in self.file)


class Guards(NamedTuple):
    """How one agent restricts. Of the guards that can take a restriction, the first gets it."""

    servers: tuple[Guard, ...] = ()
    skills: tuple[Guard, ...] = ()
    asks: bool = False  # before every call of a server's tool, unless the user has told it otherwise
    patterns: bool = False  # a `*` in its entries' list of blocked tools is one
    # What keeps a skill from its model: FLAG in SKILL.md, POLICY in agents/openai.yaml, or its SWITCH.
    manual: str = ""
    powers: tuple[str, ...] = ()  # the keys of a skill that make it do more, and COMMANDS if it runs those
    limits: Mapping[str, str] = {}  # those that make it do less, with a pattern for the values that do
