"""What memsync knows of one agent: its places, dialects, hooks and transcripts."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from memsync.agents.hooks import Hooks
from memsync.agents.transcripts import Listing, Writer
from memsync.formats import prompts, rules, servers
from memsync.formats.restrictions.guards import Guards
from memsync.system.environment import Environment

Roots = Mapping[str, str]
# Each main checkout's root, with its other known working folders (subfolders and worktrees).
Checkouts = Mapping[str, Sequence[str]]


class Limit(NamedTuple):
    """How much of a file the agent loads. 0 is no limit."""

    file: str = ""  # a base name; "" is each file of the row
    lines: int = 0
    size: int = 0
    unit: str = "bytes"  # or "characters"


class Row(NamedTuple):
    """One file or folder. Rows of one kind and tier hold the same items, the most preferred first."""

    kind: str
    tier: str  # "agent" is global, for this agent alone
    path: str  # posix template that starts with {home}, {project}, {memory} or one of the roots
    name: str = ""  # the item's name, for a row that is one file
    suffix: str = ".md"  # of a folder's files; "" is any
    deep: bool = True  # the agent reads subfolders
    dialect: str = ""  # of rules or servers; for settings, the name of the table of their keys
    syntax: str = ""  # of a config: "json", "jsonc" or "toml". `settings/beside/checks.py` has the others
    pointer: tuple[str, ...] = ()  # the keys down to the table of servers; may hold "{project}"
    create: bool = True  # False: synced where it exists, never created
    loads: bool = True  # False: a copy here does not count as reaching the agent
    read_only: bool = False  # exported, never written
    blend: str = ""  # of a folder that the agent generates: the file that sums up all the others
    rebuilds: str = ""  # of a folder of notes: the index that the agent makes anew from them
    skip: tuple[str, ...] = ()  # top-level names that never sync
    unless: tuple[str, ...] = ()  # templates of files whose existence stops the agent reading this row
    everywhere: tuple[str, ...] = ()  # what those files end in every folder, above the project and below it
    besides: bool = False  # the agent loads this file in addition to its other one, even if they are equal
    verbatim: bool = False  # the agent follows no import in this file, though it does in others
    limit: Limit | None = None
    lock: bool = False  # writers hold a `<file>.lock` folder
    private: bool = False  # the agent keeps this file from other users, so a new one is made that way
    birth: str = ""  # a top-level key whose value changes when the agent makes this config anew
    resolves: bool = False  # the agent writes variables' values over their references
    evidence: str = "docs"  # "run" when tried on the real program
    app: str = ""  # a second program of this agent that alone reads the row, as VS Code does


class Memory(NamedTuple):
    """What {memory} stands for in one checkout."""

    path: str
    claim: tuple[str, bytes] | None = None  # a marker file to write with the first note, and its bytes


class OwnServer(NamedTuple):
    """An entry that an app writes and keeps up for its own installation. It fits no other device or agent."""

    name: str = ".*"  # patterns: for the whole name,
    command: str = ""  # and for a part of the command


def has_root(roots: Roots) -> bool:
    return os.path.isdir(roots["root"])


class Agent(NamedTuple):
    id: str
    title: str
    rows: tuple[Row, ...]
    # (home, environment, sys.platform) -> folders by name; "root" is the agent's own.
    roots: Callable[[str, Mapping[str, str], str], dict[str, str]]
    variables: tuple[str, ...] = ()  # those that `roots` reads
    programs: tuple[str, ...] = ()
    rule_dialects: tuple[rules.Dialect, ...] = ()  # those that it brings; rows name them
    server_dialects: tuple[servers.Dialect, ...] = ()
    prompt_dialects: tuple[prompts.Dialect, ...] = ()  # without one, a kind is not translated for it
    own_servers: tuple[OwnServer, ...] = ()  # they stay in whichever agent's config they are
    guards: Guards = Guards()  # how it restricts servers and skills, outside their own entries
    as_server: str = ""  # a pattern for the command line that starts the agent itself as a server
    hooks: Hooks = Hooks()
    caller_variable: str = ""  # set for the commands that the agent runs
    presets: str = ""  # template of a folder of system prompts, for an agent with no instruction file
    follows_imports: bool = False  # from its own folder
    follows_any_import: bool = False  # from other folders too
    shows_failed_imports: bool = False  # it tries any `@word`, and its model gets an error in place of it
    folds_equal_files: bool = False  # it loads equal instruction files once
    skips_comments: bool = False  # its model gets no HTML comment of an instruction file
    finds_nested_skills: bool = False  # such as `design/logo`
    takes_bom: bool = False  # it loads a skill that starts with a byte order mark
    project_settings: tuple[str, ...] = ()  # a checkout's files that can move the project's memory folder
    # An empty file that the agent must find beside the first files that we write for it, or "".
    marker: Callable[[Roots], str] = lambda roots: ""
    installed: Callable[[Roots], bool] = has_root
    # The names that the user has set for a folder's instructions, read where the agent's own file is missing.
    stand_ins: Callable[[Roots], list[str]] = lambda roots: []
    # The files and folders whose change means that `projects` must be asked again.
    project_lists: Callable[[Roots], list[str]] = lambda roots: []
    # Working folders from the agent's own lists. Raises UnreadableError for a broken list.
    projects: Callable[[Roots], list[str]] = lambda roots: []
    memory_folders: Callable[[Roots, Checkouts, Environment], dict[str, list[Memory]]] = lambda *_: {}
    transcripts: Listing | None = None
    new_session: Writer | None = None  # one that it can resume, from the steps of another
    injected: str = ""  # a pattern for what it adds to messages and results, such as instruction files
    # The ids of sessions whose transcripts may be gone, each with the real path of the file that names it.
    past_sessions: Callable[[Roots], list[tuple[str, str]]] = lambda roots: []

    @property
    def has_projects(self) -> bool:
        return any(row.tier.startswith("project") for row in self.rows)
