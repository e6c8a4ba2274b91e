"""Every kind of item: how it is stored, merged, trusted, mirrored and indexed."""

from enum import Enum, auto
from typing import NamedTuple

SETTINGS = "settings"  # a resource that is off until a device has been asked about it
RULES = ("setting", "policy")  # the kinds that can restrict a server or a skill


class Trust(Enum):
    FREE = auto()  # applied from every device that can push
    RUNNABLE = auto()  # an agent runs it: only from trusted devices, and `trust.approve_all` holds even those
    GUARDED = auto()  # only from trusted devices


class Layout(Enum):
    """How an agent keeps it. Each has a class in `places`."""

    FILES = auto()  # a file each
    NAMED = auto()  # a file each, whose suffix is the agent's and no part of the item's name
    FOLDERS = auto()  # a folder each, with all its files
    IMPORTS = auto()  # the files that a main instruction file imports
    SERVERS = auto()  # entries of a config file
    SETTINGS = auto()  # keys of a settings file
    EXTENSIONS = auto()  # a folder each, of which only a note about its source is read
    TABLE = auto()  # entries of a table in our own config
    OWN = auto()  # in no agent's table: a source or a command keeps it


class Meeting(Enum):
    """What is done when a copy that matches no known version meets an item of its name."""

    JOIN = auto()  # they are one thing, so the lines of both are kept
    JOIN_OWN = auto()  # likewise, if this agent has written the item before
    JOIN_FIELDS = auto()  # likewise, unless a field differs
    ASK = auto()  # they may be different things, which a merge would garble


class Kind(NamedTuple):
    area: str  # its folder within a device's folder in the repository
    trust: Trust
    layout: Layout = Layout.OWN
    meeting: Meeting = Meeting.ASK
    resource: str = ""  # its switch under `[resources]`
    mirror: str = ""  # its switch under `[mirror]`
    markdown: bool = False  # merged by line whatever its file is called
    indexed: bool = False  # `search` finds it
    dated: bool = False  # agents judge it by its age, so its file keeps the time of the last edit
    announced: bool = False  # agents load it as a session starts, so a start hook tells of its arrival
    any_file: bool = False  # it may be a program or a large binary, and keeps its executable bit
    from_guests: bool = True  # an open invite is trust enough
    native: bool = False  # it is stored as one agent spells it, so two agents' files are never one item


_PROSE = Kind("memory", Trust.FREE, Layout.FILES, Meeting.JOIN, "memory", indexed=True, announced=True)
_PROMPT = Kind("skills", Trust.RUNNABLE, Layout.FILES, resource="skills", indexed=True)
_BESIDE = Kind("settings", Trust.RUNNABLE, Layout.FILES, resource=SETTINGS, any_file=True, from_guests=False)
_TABLE = Kind("choices", Trust.GUARDED, Layout.TABLE)

KINDS = {
    "instructions": _PROSE._replace(mirror="instructions", markdown=True),
    "import": _PROSE._replace(layout=Layout.IMPORTS, mirror="instructions", markdown=True),
    "rule": _PROSE._replace(layout=Layout.NAMED, meeting=Meeting.JOIN_OWN, mirror="rules", markdown=True),
    "note": _PROSE._replace(mirror="notes", dated=True),
    "skill": _PROMPT._replace(layout=Layout.FOLDERS, mirror="skills", announced=True, any_file=True),
    "server": Kind("mcp", Trust.RUNNABLE, Layout.SERVERS, Meeting.JOIN_FIELDS, "mcp", mirror="mcp"),
    "subagent": _PROMPT._replace(mirror="subagents", native=True),
    "command": _PROMPT._replace(mirror="commands", native=True),
    "subagent-note": _PROSE._replace(dated=True, announced=False, native=True),
    "setting": _BESIDE._replace(layout=Layout.SETTINGS, any_file=False, native=True),
    "output-style": _BESIDE._replace(any_file=False),
    **dict.fromkeys(("keybindings", "theme", "policy", "lsp", "plugin", "tool"), _BESIDE),
    "extension": _BESIDE._replace(layout=Layout.EXTENSIONS),
    "file": Kind("files", Trust.RUNNABLE, Layout.FILES, resource="files", any_file=True, from_guests=False),
    "added": Kind("choices", Trust.GUARDED, from_guests=False),
    "entry": Kind("memory", Trust.FREE, meeting=Meeting.JOIN),
    "journal": Kind("journal", Trust.FREE, meeting=Meeting.JOIN),
    "session": Kind("journal", Trust.FREE, meeting=Meeting.JOIN),
    "claude-mem": Kind("claude-mem", Trust.FREE, indexed=True),
    "choice": Kind("choices", Trust.GUARDED),
    "keep": _TABLE,
    "mapping": _TABLE,
    "mirror": _TABLE,
    "profile": _TABLE,
}
# What a newer release publishes may be something that an agent runs.
UNKNOWN = Kind("memory", Trust.GUARDED)

PROMPTS = ("subagent", "command")  # what is translated between agents
TABLES = tuple(name for name, kind in KINDS.items() if kind.layout is Layout.TABLE)
BOOKKEEPING = ("choice", "added", *TABLES)  # what a person would not count among their items
RESOURCES = tuple(dict.fromkeys(kind.resource for kind in KINDS.values() if kind.resource))


def kind_of(name: str) -> Kind:
    return KINDS.get(name, UNKNOWN)
