"""The main files of the home, or of one folder of a checkout, as they will be after a pass."""

import contextlib
import os
from collections.abc import Iterator
from functools import cache, cached_property

from memsync.agents.lookup import expand
from memsync.agents.table import Limit
from memsync.errors import UnreadableError
from memsync.formats.imports import imports
from memsync.formats.inlined import split
from memsync.formats.text import decode
from memsync.model.keys import MAIN, Key
from memsync.places.base import Place
from memsync.places.instructions.files import MainPlace, imported_by
from memsync.sync.render import Action
from memsync.system.real_paths import RealPaths


def families(places: list[Place], actions: list[Action]) -> Iterator["Family"]:
    """Those of the home or of one checkout, each folder before the folders in it."""
    groups: dict[tuple[str, str], list[MainPlace]] = {}
    for place in places:
        if isinstance(place, MainPlace):
            groups.setdefault((folder_of(place), place.row.tier), []).append(place)
    real = RealPaths()
    by_file = {real[each.place.file(each.name)]: each for each in actions}
    planned: dict[MainPlace, str] = {}
    return (Family(groups[each], places, by_file, planned) for each in sorted(groups))


def folder_of(main: MainPlace) -> str:
    """Such as `pkg/api/`, or "" at the top."""
    return main.name.removesuffix(MAIN)


class Family:
    def __init__(
        self,
        mains: list[MainPlace],
        places: list[Place],
        actions: dict[str, Action],
        planned: dict[MainPlace, str],
    ) -> None:
        self.mains = mains
        self.places = places  # all that are in the same checkout
        self.actions = actions  # by the real path of each one's file
        self.planned = planned  # the texts, with their blocks, of the checkout's files so far
        self.home, self.store, self.tree = mains[0].home, mains[0].store, mains[0].tree
        self._own_text = cache(lambda data: split(decode(data)[0])[0])  # asked for again with each block

    @cached_property
    def elsewhere(self) -> list[MainPlace]:
        """The main files of the checkout's other folders, in the same tier."""
        mains = (each for each in self.places if isinstance(each, MainPlace))
        here = self.mains[0]
        return [each for each in mains if each.row.tier == here.row.tier and each.name != here.name]

    def exists(self, path: str) -> bool:
        action = self.actions.get(os.path.realpath(path))
        return bool(action.new) if action else os.path.isfile(path)

    def text(self, main: MainPlace) -> str:
        """Without its blocks."""
        if action := self.actions.get(main.real):
            return decode(action.new.data)[0] if action.new else ""
        with contextlib.suppress(UnreadableError):
            if main.data is not None:
                return self._own_text(main.data)
        return self.store.content(key).text if (key := self.key(main)) else ""

    @property
    def is_partly_filtered(self) -> bool:
        """Whether a file that may hold imports is neither read in this sync nor known from an item."""
        return any(not each.active and not self.key(each) and self.exists(each.path) for each in self.mains)

    @property
    def is_plain(self) -> bool:
        """Whether it is a subfolder with nothing to put into blocks. A monorepo has hundreds of those."""
        texts = [self.text(main).strip() for main in self.mains]
        return not self.mains[0].is_main and "@" not in "".join(texts) and (all(texts) or not any(texts))

    def key(self, main: MainPlace) -> Key | None:
        slot = action.slot if (action := self.actions.get(main.real)) else main.slots.get(main.name)
        return slot.key if slot else None

    def files_of(self, key: Key) -> list[str]:
        """Where an item is a file here. A block's own slot is in no place of the family."""
        by_id = {place.id: place for place in self.places}
        paths = [by_id[s.place].file(s.name) for s in self.store.slots.holding(key) if s.place in by_id]
        paths += [each.place.file(each.name) for each in self.actions.values() if each.key == key]
        return sorted(filter(self.exists, set(paths)))

    def _opens(self, agent: str, main: MainPlace) -> bool:
        row = main.rows[agent]
        folders = {**self.home.agents.roots[agent], **({"project": self.tree.root} if self.tree else {})}
        return row.loads and not any(self.exists(expand(each, folders)) for each in row.unless)

    @cached_property
    def readers(self) -> dict[MainPlace, set[str]]:
        """The agents that load each file, or would once it is there."""
        readers = {main: {each for each in main.agents if self._opens(each, main)} for main in self.mains}
        if not self.tree:  # a file of its own ends an agent's fallback, and keeps its blocks from the others
            for agent in {each for agents in readers.values() for each in agents}:
                own, *others = self._files_of(agent, readers)
                for main in others:
                    key = self.key(main)
                    if main.rows[agent].unless and own.create and (not key or key.scope == own.shared):
                        readers[main].remove(agent)
        return readers

    def _files_of(self, agent: str, readers: dict[MainPlace, set[str]]) -> list[MainPlace]:
        return sorted(
            (main for main in readers if agent in readers[main]), key=lambda main: main.agents[agent]
        )

    def served_by(self, main: MainPlace) -> set[str]:
        """The agents whose blocks belong in this file: it is the first of theirs that is there."""
        listed = (
            self.tree.config.get("providers", main.agents) if self.tree and self.tree.config else main.agents
        )
        first = {
            agent: min(self._files_of(agent, self.readers), key=lambda each: not self.exists(each.path))
            for agent in self.readers[main]
        }
        return {agent for agent in first if first[agent] is main and agent in listed}

    def hidden_by(self, main: MainPlace) -> dict[MainPlace, set[str]]:
        """The files that agents read for want of this one, while it can have no instructions of its own."""
        known, hidden = self.home.agents.known, dict[MainPlace, set[str]]()
        # One that follows imports gets a file that only imports the other.
        agents = {agent for agent in self.readers[main] if not known[agent].follows_imports}
        for other in self.mains if self.tree and not self.text(main).strip() else ():
            losers = {agent for agent in agents & other.agents.keys() if other.rows[agent].unless}
            if losers and other is not main and self.key(other):
                hidden[other] = losers
        return hidden

    def twins(self, main: MainPlace) -> list[MainPlace]:
        """It, and the copies that some agent reads with it, and takes for one only while they are equal."""
        found = [main]
        for each in found if self.key(main) else ():
            same = (other for other in self.mains if other not in found and self.key(other) == self.key(main))
            found += [other for other in same if self._are_folded(each, other)]
        return found

    def _are_folded(self, one: MainPlace, other: MainPlace) -> bool:
        text = self.text(one)
        return text == self.text(other) and any(
            one.rows[agent].verbatim == other.rows[agent].verbatim or not imports(text)
            for agent in self.readers[one] & self.readers[other]
            if self.home.agents.known[agent].folds_equal_files
        )

    def audience(self, main: MainPlace) -> set[str]:
        """Every agent that loads this file's blocks: from it, from a twin, or by importing either."""
        twins, known = self.twins(main), self.home.agents.known
        agents = {agent for each in twins for agent in self.readers[each]}
        for other in self.mains:
            imported = set(map(os.path.realpath, imported_by(other, self.text(other)).values()))
            if any(each.real in imported for each in twins):
                agents |= {agent for agent in self.readers[other] if known[agent].follows_imports}
        return agents

    def limits(self, main: MainPlace) -> list[Limit]:
        rows = (each.rows[agent] for each in self.twins(main) for agent in self.readers[each])
        return [row.limit for row in rows if row.limit and row.limit.size]

    def loaded_with(self, main: MainPlace) -> str:
        """The most that one session loads of other folders' files of this name. It counts against a limit."""
        name, here = os.path.basename(main.path), folder_of(main)
        texts = {
            folder_of(each): self.planned.get(each) or self.text(each)
            for each in self.elsewhere
            if os.path.basename(each.path) == name
            and (here.startswith(folder_of(each)) or folder_of(each).startswith(here))
        }
        ends = (here, *(folder for folder in texts if folder.startswith(here)))
        return max(("".join(texts[each] for each in texts if end.startswith(each)) for end in ends), key=len)
