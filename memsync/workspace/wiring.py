"""Pointing each agent's own instruction file at the workspace memory, with the fewest copies of the block."""

import posixpath

from memsync.agents import AGENTS
from memsync.agents.installed import used_in
from memsync.agents.table import Row
from memsync.errors import UnreadableError, UsageError
from memsync.formats.imports import imports, is_pointer
from memsync.memory.teaching import WITH_WORKSPACE, is_taught, taught
from memsync.model.keys import MAIN
from memsync.model.markdown import prose
from memsync.store.backups import Step
from memsync.system.config import Config
from memsync.workspace import hooks, skeleton
from memsync.workspace.folder import FOLDER, Workspace

_OTHERS_BLOCK = ("<!-- <agent-memory> -->", "<agent-memory>", "## Agent Memory")
_MOST_HOPS = 4


def _name(template: str) -> str:
    return template.removeprefix("{project}/")


def _is_wirable(row: Row) -> bool:
    """A file that memsync may not create is one that some editions of the agent do not read."""
    return (row.kind, row.tier) == ("instructions", "project") and row.create


ROWS = {name: rows for name, agent in AGENTS.items() if (rows := list(filter(_is_wirable, agent.rows)))}
# For a project that shows no agent: the first that prefers the file that most agents read.
USUAL = next(agent for agent, rows in ROWS.items() if _name(rows[0].path) == "AGENTS.md")
_FILES = list(dict.fromkeys(_name(row.path) for rows in ROWS.values() for row in rows))
_MAIN = {_name(row.path) for rows in ROWS.values() for row in rows if row.name == MAIN}


def mirrored(workspace: Workspace) -> list[str]:
    """The agents whose files `memsync init` has made mirrors of one another."""
    config = Config.of_checkout(workspace.root)
    return [agent for agent in (config.get("providers", []) if config else []) if agent in ROWS]


def detected(workspace: Workspace) -> list[str]:
    found = {*mirrored(workspace), *used_in(workspace.root), *hooks.usual_targets(workspace)}
    return [agent for agent in ROWS if agent in found]


def set_up(workspace: Workspace, agents: list[str]) -> tuple[list[Step], list[str]]:
    """What was done, and what the user should know."""
    workspace.require_project()
    for agent in agents:
        if agent not in ROWS:
            choice = f"choose from {', '.join(ROWS)}"
            raise UsageError(f"`{agent}` is no agent with project instructions; {choice}")
    workspace.check_folder()
    with workspace.locked():
        wiring = _Wiring(workspace, agents)
        return [*skeleton.lay_out(workspace), *wiring.write(), *wiring.refresh()], wiring.notes


def update(workspace: Workspace) -> list[Step]:
    workspace.require()
    with workspace.locked():
        return [*skeleton.lay_out(workspace), *_Wiring(workspace, []).refresh()]


class _Wiring:
    def __init__(self, workspace: Workspace, agents: list[str]) -> None:
        self._workspace = workspace
        self._mirrored = mirrored(workspace) if agents else []
        self._readers: dict[str, list[str]] = {}  # the files that get the block
        self.notes: list[str] = []
        # One agent at a time, since a new file changes which files the next one reads. Those with least
        # choice go first, so that the others can share their files.
        for agent in sorted(dict.fromkeys(agents), key=lambda agent: len(ROWS[agent])):
            self._readers.setdefault(self._file_for(agent), []).append(agent)

    def write(self) -> list[Step]:
        readers = self._readers.items()
        return [self._workspace.edit_text(name, _with_block, tuple(agents)) for name, agents in readers]

    def refresh(self) -> list[Step]:
        """The blocks in the other files, which must not give other advice."""
        names = dict.fromkeys(
            self._holder(name, follows=False) for name in _FILES if self._workspace.has(name)
        )
        steps = (self._workspace.edit_text(name, _refreshed) for name in names if name not in self._readers)
        return [step for step in steps if step.changed or step.error]

    def _has(self, name: str) -> bool:
        return name in self._readers or self._workspace.has(name)

    def _loaded(self, agent: str) -> list[str]:
        rows = (row for row in ROWS[agent] if not any(self._has(_name(each)) for each in row.unless))
        return [_name(row.path) for row in rows if self._has(_name(row.path))]

    def _file_for(self, agent: str) -> str:
        """Of the files that reach the agent, the first that has the block, else the one that it prefers."""
        if not (loaded := self._loaded(agent)):
            return self._new_file(agent)
        follows = AGENTS[agent].follows_imports
        holders = [self._holder(name, follows=follows) for name in loaded]
        name = next((n for n in holders if n in self._readers or _is_wired(self._text(n))), holders[0])
        through = loaded[holders.index(name)]
        if not follows and is_pointer(self._text(through)):
            self.notes.append(f"{through} only imports {name}, and {AGENTS[agent].title} follows no imports")
        return name

    def _new_file(self, agent: str) -> str:
        row = ROWS[agent][0]
        name = _name(row.path)
        for hiding in filter(self._has, map(_name, row.unless)):
            self.notes.append(f"{AGENTS[agent].title} does not read {name} while {hiding} is there")
        if self._has(name):
            return self._holder(name, follows=False)
        mirrors = [each for other in self._mirrored for each in self._loaded(other) if each in _MAIN]
        if agent in self._mirrored and mirrors:  # a file with only the block would clash with the mirrors
            self.notes.append(f"{AGENTS[agent].title} gets its copy of {mirrors[0]} from `memsync sync`")
            return self._holder(mirrors[0], follows=True)
        for other in (each for each in ROWS if each != agent):
            for hidden in (_name(each.path) for each in ROWS[other] if row.path in each.unless):
                if hidden in self._loaded(other):
                    lost = f"With {name} there, {AGENTS[other].title} no longer reads {hidden}"
                    self.notes.append(f"{lost}; `memsync init` mirrors the two")
        return name

    def _holder(self, name: str, *, follows: bool) -> str:
        """The file in which the text of `name` stands, past links, pointers and imported main files."""
        for _ in range(_MOST_HOPS):
            try:
                name = self._workspace.name_of(self._workspace.path(name))
            except UnreadableError:
                break  # the error is reported when the file is written
            text = self._text(name)
            # Where git cannot make links, it checks one out as a file that holds the target's name.
            written = [text.strip()] if text.strip() in _FILES else imports(text)
            paths = (posixpath.normpath(posixpath.join(posixpath.dirname(name), each)) for each in written)
            targets = [each for each in paths if self._is_instructions(each)]
            if text.strip() not in _FILES and not is_pointer(text):
                targets = [each for each in targets if follows and each in _FILES and not _is_wired(text)]
            if not targets:
                break
            name = targets[0]
        return name

    def _is_instructions(self, name: str) -> bool:
        return not name.startswith(("../", "/", "~", f"{FOLDER}/")) and (name in _FILES or self._has(name))

    def _text(self, name: str) -> str:
        try:
            return self._workspace.read(name)
        except UnreadableError:
            return ""


def _is_wired(text: str) -> bool:
    return is_taught(text) or _has_others_block(text)


def _has_others_block(text: str) -> bool:
    """Another tool's block that leads to the same folder."""
    return FOLDER in text and any(line.strip() in _OTHERS_BLOCK for _, line in prose(text))


def _refreshed(text: str) -> str:
    return taught(text, WITH_WORKSPACE) if is_taught(text) else text


def _with_block(text: str) -> str:
    return _refreshed(text) if _has_others_block(text) else taught(text, WITH_WORKSPACE)
