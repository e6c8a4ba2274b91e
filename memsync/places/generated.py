"""Memory that an agent writes about all projects in one folder. A kept project's sections are not read."""

import os
import re
from functools import cached_property

from memsync.formats.text import decode
from memsync.model.markdown import heading_level, prose
from memsync.places.base import Raw
from memsync.places.files import FolderPlace
from memsync.places.projects import Checkout, Projects, kept_roots
from memsync.reports import Note
from memsync.system.stamp_log import StampLog

_LABEL = r"\bcwd\W{0,3}[=:]"
# A folder's name may have spaces, so a path runs on to the next mark that ends one in a list.
_PATH = r"(?<![\w/\\.-])(?:~|[A-Za-z]:)?[/\\](?:(?! and | or )[^;,()`\"'\n])*"
_CWD = rf"{_LABEL}[ `\"']*({_PATH})"
_KEPT = "kept folders"  # in the state: those that sections have named, each with the patterns of that time


class GeneratedPlace(FolderPlace):
    _is_cut = False  # some file has a section that is left out

    @property
    def _keeps_any(self) -> bool:
        return self.home.spaces.keep_any

    def scan(self, stamps: StampLog) -> None:
        super().scan(stamps)
        if not self._keeps_any:
            return
        self.entries = dict.fromkeys(self.entries, "")  # what is kept can change while a file does not
        if (blend := self.row.blend) in self.entries:
            for name in self.entries:
                self.try_read(name)
        if blend in self.entries and (self._is_cut or self._noted()):
            self.blocked.add(blend)
            text = (
                f"{self.show(blend)} stays on this device, since it may tell of a project that is kept local"
            )
            self.problems.append(Note.fact(text))

    def read(self, name: str) -> Raw:
        raw = super().read(name)
        if not self._keeps_any:
            return raw
        text = decode(raw.data)[0]
        rest = self._without_kept(text)
        self._is_cut |= rest != text
        return raw if rest == text else Raw(rest.encode())

    def _without_kept(self, text: str) -> str:
        """A line that names a kept project takes along the largest section that has a `cwd` of its own."""
        lines = text.split("\n")
        levels = {index: level for index, line in prose(text) if (level := heading_level(line))}
        above: list[int] = [-1]  # the first lines of the open sections; -1 is the whole file
        sections, labelled, kept = [], set(), []
        for index, line in enumerate(lines):
            if index in levels:
                above = [*(start for start in above if levels.get(start, 0) < levels[index]), index]
            sections.append(above)
            if has_label := "cwd" in line and re.search(_LABEL, line):
                labelled.add(above[-1])
            paths = (
                re.findall(_PATH, line)
                if has_label or index in levels or any(root in line for root in self._roots)
                else ()
            )
            if any(map(self._is_kept, paths)) or any(map(self._is_doubtful, re.findall(_CWD, line))):
                kept.append(above)
        gone = {next((start for start in each if start in labelled), each[-1]) for each in kept}
        rest = "\n".join(line for line, each in zip(lines, sections, strict=True) if gone.isdisjoint(each))
        return rest + "\n" * bool(rest and not rest.endswith("\n"))

    @cached_property
    def _roots(self) -> list[str]:
        roots = kept_roots(self.store)
        return [*roots, *map(self.home.paths.show, roots)]

    @cached_property
    def _folders(self) -> dict[str, Checkout | None]:
        return {}

    @cached_property
    def _projects(self) -> Projects:
        return Projects(self.home, self.store, StampLog())

    def _readings(self, text: str) -> list[str]:
        """Where a path ends is not known, so each of its words may be the last."""
        ends = [found.start() for found in re.finditer(r"[.:*]*(?:\s|$)", text)][:8]
        return [self.home.environment.expand(text[:end].removeprefix("\\\\?\\")) for end in ends]

    def _checkout(self, folder: str) -> Checkout | None:
        if folder not in self._folders:
            self._folders[folder] = self._projects.look_up(os.path.realpath(folder))
        return self._folders[folder]

    def _noted(self) -> dict[str, list[str]]:
        """The kept folders that sections have ever named, unless a pattern has been dropped since."""
        patterns = set(self.home.spaces.kept)
        return {
            folder: then for folder, then in self.store.state.get(_KEPT, {}).items() if patterns >= set(then)
        }

    def _is_kept(self, text: str) -> bool:
        """A folder that was kept stays so once it is gone, as a worktree soon is."""
        noted = self._noted()
        for folder in self._readings(text):
            if checkout := self._checkout(folder):
                if checkout.kept:
                    self.store.state.set(_KEPT, noted | {folder: self.home.spaces.kept})
                    return True
            elif folder in noted:
                return True
        return False

    def _is_doubtful(self, text: str) -> bool:
        """Of a folder that was gone before it could be looked at, only the name is known, and no remote."""
        folders = self._readings(text)
        if any(os.path.isdir(each) or self._checkout(each) for each in folders):
            return False
        patterns = map(self.home.environment.expand, self.home.spaces.kept)
        names = tuple(map(os.path.basename, self._roots))
        return os.path.basename(folders[0]).startswith(names) or not all(map(os.path.isabs, patterns))
