"""Files in which `@path` is an import, and among them the main files, whose blocks are no part of them."""

import contextlib
import os
from functools import partial

from memsync.agents import RULE_DIALECTS
from memsync.agents.table import Row
from memsync.errors import UnreadableError
from memsync.formats import imports, inlined
from memsync.formats.text import BOM, decode, edited
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.places.base import Place, Raw, Reading, Rendering
from memsync.places.bind import is_excluded, is_personal, scopes_of
from memsync.places.files import FilePlace, WholeFiles
from memsync.store.backups import FILE
from memsync.store.slots import BLOCKS, Values
from memsync.store.store import Store
from memsync.system.stamp_log import StampLog

INLINED = ("rule", "import")  # the kinds of the items that get blocks


class Importing(WholeFiles):
    """An item has `~` for the home in its imports. A file has a backslash before what must not be one."""

    def leads_to(self, name: str, word: str) -> str:
        return path_of(self, os.path.dirname(self.file(name)), word)

    def escapes(self, name: str, word: str) -> bool:
        """Whether `@word` here would be a loop, or would reach a model as a failed import."""
        if path := imports.path_in(word):
            return os.path.realpath(self.leads_to(name, path)) == os.path.realpath(self.file(name))
        known = self.home.agents.known
        # An agent that reads this file through a link gets it as it is.
        is_its_own = len({row.path.partition("/")[2] for row in self.rows.values()}) == 1
        fails = is_its_own and any(known[each].shows_failed_imports for each in self.readers)
        return fails and imports.could_be_a_path(word) and not os.path.isfile(self.leads_to(name, word))

    def respelt(self, name: str, text: str, old: str = "") -> str:
        """A line that is in the `old` file with this home's path keeps that."""
        spelt = {self._portable(line): line for line in old.split("\n") if "@" in line}
        text = "\n".join(spelt.get(line, line) for line in text.split("\n"))
        return imports.escaped(text, partial(self.escapes, name))

    def _portable(self, text: str) -> str:
        travels = self.kind != "rule" and not (self.tree and self.row.tier == "project")
        return imports.with_tilde(text, self.home.paths.home) if travels else text

    def _as_in_the_item(self, name: str, before: Content, text: str) -> str:
        known = set(before.text.split("\n"))
        text = imports.unescaped(text, partial(self.escapes, name), known)
        pairs = zip(text.split("\n"), self._portable(text).split("\n"), strict=True)
        # A first sight must find the lines that an earlier release recorded with the home's path.
        is_new = name not in self.slots
        return "\n".join(line if is_new and line in known else portable for line, portable in pairs)

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        if b"@" in raw.data:
            raw = raw._replace(data=edited(partial(self._as_in_the_item, name, before), raw.data) or b"")
        return super().decode(name, raw, values, before)

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        rendering = super().render(name, content, values, old, was)
        if b"@" not in rendering.raw.data:
            return rendering
        respell = partial(self.respelt, name, old=decode(old.data)[0] if old else "")
        return rendering._replace(raw=Raw(edited(respell, rendering.raw.data) or b""))


class InstructionsPlace(Importing, FilePlace):
    pass


class MainPlace(InstructionsPlace):
    """It is read and rendered without its blocks. `sync.inlining` puts them into whatever is written."""

    data: bytes | None = None  # all of the file, as this pass first read it

    @property
    def name(self) -> str:
        """Of its one slot: `main`, or in a subfolder such as `pkg/api/main`."""
        return self.row.name

    def has_outdated_blocks(self, changed: set[tuple[str, str]]) -> bool:
        """Whether a change to these collections, or to a masked value, may be one to its blocks."""
        scopes = {scope for scope, kind in changed if kind in (*INLINED, FILE, self.kind)}
        is_ours = (
            not scopes.isdisjoint(scopes_of(self))
            if self.tree
            else any(each.startswith((GLOBAL, "agent:")) for each in scopes)
        )
        return is_ours or any(self.block_place(kind) in self.store.slots.owing for kind in INLINED)

    def block_place(self, kind: str) -> str:
        """The id under which the slots of its blocks are kept."""
        return f"{kind}:{self.real}\n{BLOCKS}"

    def scan(self, stamps: StampLog) -> None:
        super().scan(stamps)
        if (name := self.name) in self.entries and self.active and not is_excluded(self, name):
            with contextlib.suppress(UnreadableError, OSError):  # it is named when it is to be recorded
                own = self.read(name).data
                if own != self.data and not own.strip(BOM.encode()).strip() and name not in self.slots:
                    del self.entries[name]  # blocks alone are no instructions

    def read(self, name: str) -> Raw:
        raw = super().read(name)
        if self.data is None:
            self.data = raw.data
        return raw._replace(data=inlined.without_blocks(raw.data))

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        return super().decode(name, raw._replace(data=inlined.without_blocks(raw.data)), values, before)

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        return super().render(
            name, Content(content.fields, inlined.without_copies(content.text)), values, old, was
        )

    def _check_new(self, name: str) -> None:
        if self.data is None:
            super()._check_new(name)


def gets_blocks(main: Place) -> bool:
    """In a checkout that takes `init`, as every mirror does."""
    return main.row.tier == "global" or bool(main.tree and main.tree.config)


def holds_rule(row: Row, name: str, rule: Content) -> bool:
    """Whether an agent's own place for rules can have this one."""
    modes = RULE_DIALECTS[row.dialect].modes_for(rule.fields)
    fits = row.name == name if row.name else row.deep or "/" not in name
    return row.loads and fits and rule.fields.get("mode", "always") in modes


def comes_as_block(place: Place, key: Key) -> bool:
    """Whether it is a rule that this place cannot hold, and that its agents get in their main files."""
    if key.kind != "rule" or not gets_blocks(place) or is_personal(place, key.name):
        return False
    rule, known = place.store.content(key), place.home.agents.known
    return rule.fields.get("mode") != "manual" and all(
        not holds_rule(row, key.name, rule)
        and any(each[:2] == ("instructions", row.tier) and each.loads for each in known[agent].rows)
        for agent, row in place.rows.items()
    )


def path_of(place: Place, folder: str, word: str) -> str:
    return os.path.normpath(os.path.join(folder, place.home.environment.expand(word)))


def imported_by(main: Place, text: str) -> dict[str, str]:
    """The imports of an instruction file with this text, each with its path."""
    return {word: path_of(main, os.path.dirname(main.path), word) for word in imports.imports(text)}


def added_key(place: Place, path: str) -> Key | None:
    """The item that `add` has made of a file."""
    name = place.home.paths.show(path).removeprefix("~" + os.sep).replace(os.sep, "/")
    return key if place.store.is_live(key := Key(GLOBAL, FILE, name)) else None


def was_imported_here(store: Store, key: Key | None, *spellings: str) -> bool:
    """Whether this device wrote an import into an item. Another cannot pick the files that are read here."""
    records = store.history(key).records.values() if key else ()
    ours = [record for record in records if record.origin.device == store.device.id]
    texts = (text.replace("\\ ", " ") for record in ours for text in record.texts())
    return len(ours) == len(records) or any(f"@{each}" in text for text in texts for each in spellings)
