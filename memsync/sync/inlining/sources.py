"""The rules and imported files that the readers of a main file would not get by themselves."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsync import causes
from memsync.agents.lookup import expand
from memsync.errors import UnreadableError
from memsync.formats import inlined
from memsync.formats.blocks import hide
from memsync.formats.imports import imports, is_pointer
from memsync.formats.text import MAX_MARKDOWN_BYTES, decode
from memsync.git.checkout import could_be_committed
from memsync.model.keys import GLOBAL, MAIN, Key, Scope
from memsync.places.bind import is_excluded_path, is_kept_here
from memsync.places.files import read_file
from memsync.places.imported import MAX_IMPORTS, ImportsPlace
from memsync.places.instructions.files import (
    MainPlace,
    added_key,
    holds_rule,
    imported_by,
    path_of,
    was_imported_here,
)
from memsync.reports import Report
from memsync.store.backups import FILE
from memsync.sync.inlining.family import Family, folder_of
from memsync.sync.inlining.reading import Host
from memsync.system.environment import is_within
from memsync.system.stamp_log import StampLog

RECALL = "memsync/recall"
_HOW_TO_RECALL = """\
The user's agents share one memory. Unless the `memsync` command is missing, start a session with
`memsync context`. Before you work something out again, try `memsync search WORDS`, then `memsync read NAME`.
"""


class Source(NamedTuple):
    id: str
    lacking: set[str]  # the agents that need it
    text: str  # masked if it is an item's
    files: list[str]  # that hold it on this device
    key: Key | None = None
    when: str = ""  # its condition, if it has one
    is_on_request: bool = False  # the model decides whether to read it


def recall_for(family: Family, host: Host, agents: set[str]) -> Iterator[Source]:
    """For agents that no hook briefs. A file that any other agent loads too does not get it."""
    main, home = host.place, family.home
    is_due = agents and main.is_main and main.row.tier == "global" and home.config.remote
    if is_due and not any(home.agents.known[each].hooks.briefs for each in family.audience(main)):
        yield Source(RECALL, agents, _HOW_TO_RECALL, [])


def rules_for(family: Family, host: Host, agents: set[str]) -> Iterator[Source]:
    store, tier, settings = family.store, host.place.row.tier, host.place.settings
    known = family.home.agents.known
    if not host.place.is_main or tier == "project-local":
        return
    agents = {agent for agent in agents if store.choices.is_mirrored("rule", [agent], settings)}
    rows = {agent: [row for row in known[agent].rows if row[:2] == ("rule", tier)] for agent in agents}
    for scope in host.scopes if agents else ():
        for name in sorted(store.collection(scope, "rule")):
            if not store.is_live(key := Key(scope, "rule", name)):
                continue
            content = store.content(key)
            unable = {
                agent for agent in rows if not any(holds_rule(row, name, content) for row in rows[agent])
            }
            if not unable:
                continue
            files = family.files_of(key)
            mode, globs = content.fields.get("mode", "always"), content.fields.get("globs")
            if mode == "paths" and isinstance(globs, list):
                when = "for files that match " + ", ".join(f"`{each}`" for each in globs)
            elif mode == "model":
                when = f"where this applies ({content.fields.get('description')})"
            elif mode == "always":
                when = ""
            else:
                continue
            if files or not key.is_of_checkout:  # else git has taken it away
                lacking = store.choices.agents_for("rule", name, unable, settings)
                when = " ".join(when.split())
                yield Source(f"rule/{name}", lacking, content.text, files, key, when, mode == "model")


class _Importer(NamedTuple):
    text: str
    folder: str
    key: Key | None  # the item through which its imports may have arrived
    followers: set[str]  # the agents that load it, and follow imports
    rule: Source | None = None  # through which it is loaded


class Imports:
    """What one main file imports, and what the files that hold nothing but imports do."""

    def __init__(self, family: Family, host: Host, stamps: StampLog, report: Report) -> None:
        self._family, self._main, self._stamps, self._report = family, host.place, stamps, report
        self._home, self._store, self._tree = family.home, family.store, family.tree
        self._known = family.home.agents.known
        self.waits = False  # for a file that this pass has yet to write

    def sources(
        self, agents: set[str], rules: list[Source], instead: Sequence[MainPlace] = ()
    ) -> Iterator[Source]:
        """Also what these `rules` import. `instead` are files that count as imported by the main file."""
        family, main = self._family, self._main
        own = "\n".join(f"@{os.path.basename(each.path)}" for each in instead) or family.text(main)
        followers = {each for each in agents if self._known[each].follows_imports and not instead}
        queue = [_Importer(own, os.path.dirname(main.path), family.key(main), followers)]
        first = len(queue + (pointers := list(self._pointers(agents))))
        queue += pointers
        if self._tree and main.row.tier == "project-local":  # it may be the mirror of one in another folder
            queue.append(queue[0]._replace(folder=self._tree.root, followers=set()))
        queue += [
            _Importer(rule.text, self._folder_of(rule), rule.key, set(), rule)
            for rule in rules
            if "@" in rule.text and rule.lacking and not rule.is_on_request
        ]
        if not any("@" in each.text for each in queue):
            return
        seen = self._loaded_anyway | {os.path.realpath(path) for rule in rules for path in rule.files}
        for number, importer in enumerate(queue):
            for word in imports(hide(importer.text, main.readers), prose_too=True):
                path = path_of(main, importer.folder, word)
                real = os.path.realpath(path)
                is_a_main = 0 < number < first and any(real == each.real for each in family.mains)
                if real in seen or is_a_main or number >= MAX_IMPORTS:
                    continue
                if (source := self._source(importer, word, path)) and source.id not in seen:
                    seen |= {real, source.id}
                    natives = {each for each in importer.followers if self._follows(each, word, path)}
                    key, rule = source.key or added_key(main, path), importer.rule
                    queue.append(_Importer(source.text, os.path.dirname(path), key, natives, rule))
                    kind, _, name = source.id.partition("/")
                    wanted = self._store.choices.agents_for(kind, name, agents, main.settings) - natives
                    yield source._replace(
                        lacking=wanted & rule.lacking if rule else wanted, when=rule.when if rule else ""
                    )

    @property
    def _loaded_anyway(self) -> set[str]:
        """The file itself, its mirrors, and the instructions of the folders above it with their imports."""
        family, main = self._family, self._main
        mirrors = (each for each in family.mains if family.key(main) and family.key(each) == family.key(main))
        above = [each for each in family.elsewhere if main.name.startswith(folder_of(each))]
        theirs = (path for each in above for path in imported_by(each, family.text(each)).values())
        return {main.real, *(each.real for each in (*mirrors, *above)), *map(os.path.realpath, theirs)}

    def _folder_of(self, rule: Source) -> str:
        """Where a rule's imports start: beside its copy for an agent that follows them, if it has one."""
        places = (each for each in self._family.places if each.kind == "rule")
        own = [each.path for each in places if any(self._known[a].follows_any_import for a in each.agents)]
        files = sorted(rule.files, key=lambda path: not any(is_within(path, each) for each in own))
        return os.path.dirname(files[0] if files else self._main.path)

    def as_here(self, source: Source) -> Source:
        """Of an item that is kept here, a block shows and edits this device's own file."""
        if not is_kept_here(self._home, source.key):
            return source
        for path in source.files[:1]:
            name = self._tree.relative(path) if self._tree else self._home.paths.show(path)
            if own := self._file(path, name):
                return source._replace(id=own.id, text=own.text, files=own.files, key=None)
        return source._replace(text="")

    def _pointers(self, agents: set[str]) -> Iterator[_Importer]:
        """Other agents' files of imports alone, also those of agents that are only on another device."""
        family, store, main = self._family, self._store, self._main
        texts = {each.path: (family.text(each), family.key(each), [*each.agents]) for each in family.mains}
        for name, agent in self._known.items() if not self._tree else ():
            if store.is_live(key := Key(str(Scope("agent", name)), "instructions", MAIN)):
                for row in [row for row in agent.rows if row[:2] == ("instructions", "global")][:1]:
                    path = expand(row.path, self._home.agents.roots[name])
                    texts.setdefault(path, (store.content(key).text, key, [name]))
        for path, (text, item, owners) in texts.items():
            is_mirrored = all(
                store.choices.is_mirrored("import", each, main.settings) for each in (owners, agents)
            )
            if path != main.path and is_pointer(text) and is_mirrored:
                followers = {each for each in agents & {*owners} if self._known[each].follows_imports}
                yield _Importer(text, os.path.dirname(path), item, followers)

    def _follows(self, name: str, word: str, path: str) -> bool:
        root = self._tree.root if self._tree else self._home.agents.roots[name]["root"]
        is_near = is_within(path, root) and not word.startswith("~")
        return (self._known[name].follows_any_import or is_near) and self._family.exists(path)

    def _source(self, importer: _Importer, word: str, path: str) -> Source | None:
        family = self._family
        if self._tree:
            real = os.path.realpath(path)
            is_ours = self._tree.holds(real) and (
                was_imported_here(self._store, importer.key, word)
                or could_be_committed(real, self._home.environment)
            )
            return self._file(path, self._tree.relative(path)) if is_ours else None
        folders = [each for each in family.places if isinstance(each, ImportsPlace)]
        names = [
            (each, name) for each in folders for name in each.names_imported(f"@{word}", importer.folder)
        ]
        is_here, shown, added = family.exists(path), self._home.paths.show(path), added_key(self._main, path)
        if (names or not is_here) and (source := self._item(path)):
            return source
        if any(name in each.entries or each.is_blocked(name) for each, name in names):
            return None  # it stays on the device, or with its agent
        is_a_main = any(os.path.realpath(path) == each.real for each in family.mains)
        if not (added or is_a_main) and (is_here or not (names or word[0].isalnum())):
            there = "stays on this device. To carry it" if is_here else "is not here. Where it is"
            text, command = f"{shown} is imported, but {there}, run", f"memsync add {shown}"
            if is_here and not is_within(path, self._home.paths.home):  # `add` would refuse it
                text, command = f"{shown} is imported, but stays on this device: it is outside the home", ""
            self._report.news(text, command, standing=True, cause=causes.IMPORTS)
        if (added and family.files_of(added)) or was_imported_here(self._store, importer.key, word, shown):
            return self._file(path, shown)
        return None

    def _item(self, path: str) -> Source | None:
        """An import has one name in the folder of every agent."""
        roots = [
            self._home.agents.roots[name]["root"]
            for name, each in self._known.items()
            if each.follows_imports
        ]
        for root in (*roots, os.path.dirname(self._main.path)):
            name = path[len(root) + 1 :].replace(os.sep, "/")
            if is_within(path, root) and self._store.is_live(key := Key(GLOBAL, "import", name)):
                text = self._store.content(key).text
                return Source(f"import/{name}", set(), text, self._family.files_of(key), key)
        return None

    def _file(self, path: str, name: str) -> Source | None:
        main, real = self._main, os.path.realpath(path)
        main.stamp(self._stamps, path)
        if any(
            is_excluded_path(self._home, each, path) for each in (self._home.config, main.settings) if each
        ):
            return None
        other = next((each for each in self._family.mains if each.real == real), None)
        self.waits |= real in self._family.actions
        try:
            if other:
                text = self._family.text(other)
            else:
                text = inlined.split(decode(read_file(path, MAX_MARKDOWN_BYTES)[0])[0])[0]
        except (UnreadableError, OSError):
            return None
        return Source(f"{FILE}/{name.replace(os.sep, '/')}", set(), text, [path])
