"""What a session's calls have reached: which other checkouts, and which results should not travel."""

import os
import re
from functools import cached_property

from memsync.agents.transcripts import Step
from memsync.git import checkout as git
from memsync.handoff.conversation import mapped
from memsync.handoff.tending import is_withheld
from memsync.home import Home
from memsync.memory.capture import tools
from memsync.places.projects import is_kept, memory_folders, space_of
from memsync.store.store import Store
from memsync.system.environment import is_within, upwards

_WORD = r"""[^\s"'`;&|<>(),=]+"""
_LONGEST_PATH = 1_000
_SEEN = 20_000  # paths that are remembered as looked up
_SKILL_TOOLS = ("skill", "activate_skill")
_PRINTS = r"(?i)\b(?:cat|sed|head|tail|nl|bat|type|Get-Content)\s([^;&|>\n]{1,1000})"
_SEARCHES = r"(?i)(?<![a-z])(?:[ef]?grep|rg|ag|find|glob|search|Select-String)(?![a-z])"
_OUR_COMMAND = r"""\bmemsync(?:\.exe)?["']? +[a-z-]"""


class Reach:
    """`stores` are this space's and then the others', which know of other checkouts."""

    def __init__(self, home: Home, stores: list[Store], folder: str) -> None:
        self._home, self._stores, self._folder = home, stores, folder
        self._seen: set[str] = set()
        self._may_withhold = home.spaces.keep_mixed
        rows = (row for agent in home.agents.known.values() for row in agent.rows)
        self._instructions = {"SKILL.md"} | {
            os.path.basename(row.path) for row in rows if row.kind == "instructions"
        }
        self.roots: dict[str, None] = {}

    def called(self, step: Step) -> bool:
        """Note where a call went. False if its result stays on this device."""

        def look(text: str) -> str:
            words = (each for each in re.findall(_WORD, text) if "/" in each or "\\" in each)
            for path in (text, *words):  # a path that is a whole argument may have spaces
                self.add(path, is_word=True)
            return text

        mapped(step.given, look)
        return not (self._loads_instructions(step) or (self._may_withhold and self._mixes_projects(step)))

    def add(self, path: str, *, is_word: bool = False) -> None:
        if path in self._seen or not (whole := self._whole(path)):
            return
        if len(self._seen) > _SEEN:
            self._seen.clear()
        self._seen.add(path)
        path = os.path.realpath(whole)
        if owner := next((self._notes[each] for each in upwards(path) if each in self._notes), ""):
            self.roots[owner] = None
        elif is_word and not os.path.isdir(os.path.dirname(whole)):
            return  # most words with a slash are no path
        elif (tree := git.find_tree(path)).git_dir and tree.root != self._home.paths.home:
            self.roots[tree.root] = None
        elif _is_set_apart(self._home, path):
            self.roots[path] = None

    def _whole(self, path: str) -> str:
        """Empty for a text that cannot be a path."""
        if len(path) > _LONGEST_PATH or not path.isprintable():
            return ""
        path = re.sub(r"^\$(HOME\b|\{HOME\})", "~", path)
        return os.path.join(self._folder, self._home.environment.expand(path))

    @cached_property
    def _checkouts(self) -> set[str]:
        known = {root for store in self._stores for root in store.state.get("checkouts", {})}
        return known - {self._home.paths.home}

    @cached_property
    def _notes(self) -> dict[str, str]:
        """The checkout that each folder of an agent's notes is about. Its transcripts are beside them."""
        home, found = self._home, {}
        for agent in home.agents.enabled:
            own = home.agents.roots[agent.id]["root"]
            for root, memories in memory_folders(home, agent, {each: [] for each in self._checkouts}).items():
                for path in (each.path for each in memories if not each.claim):
                    is_usual = is_within(path, own) and os.path.basename(path) == "memory"
                    found[os.path.realpath(os.path.dirname(path) if is_usual else path)] = root
        return found

    def _loads_instructions(self, step: Step) -> bool:
        """The other device has its own. What a call that edits such a file answers is no part of it."""
        if step.tool.lower() in _SKILL_TOOLS:
            return True
        printed = " ".join(re.findall(_PRINTS, tools.command_given(step.arguments)))
        paths = [tools.path_given(step.arguments), *re.findall(_WORD, printed)]
        is_named = any(re.split(r"[/\\]", each)[-1] in self._instructions for each in paths)
        return is_named and not tools.files_changed(step.tool, step.arguments)

    def _mixes_projects(self, step: Step) -> bool:
        """Whether a result may hold what is kept or another space's, with no such project named."""
        command = tools.command_given(step.arguments)
        if "memsync" in step.tool or re.search(_OUR_COMMAND, command):
            return True
        words = [tools.path_given(step.arguments), *re.findall(_WORD, command)]
        paths = {os.path.normpath(whole) for each in words if (whole := self._whole(_above_wildcard(each)))}
        # Most words are no path, and so fall within the session's folder.
        paths = {os.path.realpath(each) for each in paths if not is_within(each, self._folder)}
        if any(is_within(path, folder) for path in paths for folder in self._others):
            return True
        is_search = "*" in command or re.search(_SEARCHES, f"{step.tool} {command}")
        searched = {*paths, self._folder} if is_search else set()
        return any(is_within(each, folder) for folder in searched for each in self._withheld)

    @cached_property
    def _others(self) -> list[str]:
        """memsync's own folders, which hold all projects, and the agents' folders that other spaces claim."""
        paths, spaces = self._home.paths.of(""), self._home.spaces
        claimed = [folder for _, folder, space in spaces.accounts if space not in ("", spaces.own)]
        return list(map(os.path.realpath, [paths.data, paths.state, paths.cache, *claimed]))

    @cached_property
    def _withheld(self) -> list[str]:
        """Every folder with something in it that may not leave through this space."""
        home, store = self._home, self._stores[0]
        roots = {each for each in self._checkouts if is_withheld(home, store, [each], is_own=False)}
        return [*roots, *(folder for folder, root in self._notes.items() if root in roots), *self._others]


def _is_set_apart(home: Home, path: str) -> bool:
    """For a folder that is no repository, and is kept or claimed by its path."""
    if not home.spaces.keep_any or path == home.paths.home:
        return False
    return bool(is_kept(home, path) or space_of(home, path))


def _above_wildcard(path: str) -> str:
    return os.path.dirname(path.partition("*")[0]) if "*" in path else path
