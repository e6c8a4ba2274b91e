"""The translations of one agent's subagents or commands, in another agent's folder.

A slot here holds the original's item, under the original's name. So nothing new is published, and a device
that does not translate never sees a second item.
"""

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from memsync.errors import UnreadableError
from memsync.formats import front_matter
from memsync.formats.prompts import Dialect
from memsync.formats.restrictions import MANUAL
from memsync.formats.text import decode
from memsync.model.content import DATA, Content
from memsync.model.keys import Key
from memsync.places import bodies
from memsync.places.base import Place, Raw, Reading, Rendering
from memsync.places.files import FolderPlace
from memsync.places.folders.roots import SKILL_FILE
from memsync.places.prompts.marks import Mark, label, leave_translations, mark_of, stem, text_of, unmarked
from memsync.places.prompts.settings import AgentSettings
from memsync.reports import Note
from memsync.store.slots import BY_US, Slot, Values
from memsync.system.stamp_log import StampLog

if TYPE_CHECKING:
    from memsync.formats.prompts.translation import Translation


class Source(NamedTuple):
    """One collection of an agent's subagents or commands."""

    agent: str
    dialect: Dialect
    scope: str
    place: Place | None = None  # that holds it, in a checkout


class TranslatedPlace(FolderPlace):
    is_translation = True

    def __init__(self, host: Place, agent: str, target: Dialect, source: Source, projects: list[str]) -> None:
        """`host` is the agent's own place in that folder."""
        row = host.rows[agent]._replace(kind=target.kind, limit=None)
        super().__init__(host.home, host.store, row, host.path, host.real, agent)
        self.host, self.target, self.source = host, target, source
        self.id = self.group = f"{self.id}\n{source.scope}"
        self.own, self.active, self.unknown = source.scope, host.active, host.unknown
        self.create = self.in_use = True
        self.checkout, self.tree = host.checkout, host.tree
        self.agents, self.readers = {agent: 0}, {agent}
        self.neighbours: list[TranslatedPlace] = []  # those that have slots in this folder
        self.passed_over: set[str] = set()  # the names that are to have no copy here
        self._our_settings = AgentSettings(self, agent, target, projects)
        self._its_settings = AgentSettings(self, source.agent, source.dialect)
        self._translations: dict[tuple[str, str], Translation] = {}

    @property
    def scan_group(self) -> str:
        return self.tree.root if self.tree else f"translated {self.kind}"

    def label(self, name: str) -> str:
        return label(self.kind, name)

    def file(self, name: str) -> str:
        if self.target.folders:
            return os.path.join(self.path, self.label(name), SKILL_FILE)
        called = stem(name) if self.target.nests else self.label(name)
        return os.path.join(self.path, *(called + self.row.suffix).split("/"))

    def beside(self, name: str) -> dict[str, bytes]:
        folder = os.path.dirname(self.file(name))
        return {
            os.path.join(folder, *path.split("/")): text.encode() for path, text in self.target.beside.items()
        }

    def accepts(self, name: str) -> bool:
        inner = (
            f"{self.label(name)}/{SKILL_FILE}" if self.target.folders else self.label(name) + self.row.suffix
        )
        is_inside = not self.target.nests or self.host.accepts(stem(name) + self.row.suffix)
        return name.isprintable() and is_inside and self.host.accepts(inner)

    def takes(self, key: Key) -> bool:
        return key.name not in self.passed_over

    def is_markdown(self, name: str) -> bool:
        return True  # TOML too is masked and written by lines

    def is_unlinked(self, slot: Slot) -> bool:
        return False

    def scan(self, stamps: StampLog) -> None:
        self.stamp(stamps, self.path)
        for path in (*self._our_settings.plugins, *dict(self._its_settings.guards)):
            self.stamp(stamps, path)
        own = {self.host.file(name): name for name in self.host.slots}
        others = {each.file(name) for each in self.neighbours if each is not self for name in each.slots}
        names = {*self.slots, *self.store.collection(self.own, self.kind)}
        names.update(self.source.place.entries if self.source.place else ())
        for name in filter(self.accepts, sorted(names)):
            path, slot = self.file(name), self.slots.get(name)
            taken = self.stamp(stamps, path)
            is_same = slot and taken and slot.stamp == taken
            if is_same or (path not in others and mark_of(path) == self.mark(name)):
                if path in own:
                    self._take_over(self.host.unit(own[path]))
                self.entries[name] = taken
                for each in self.beside(name):
                    self.stamp(stamps, each)
                    if slot and not os.path.lexists(each):
                        self.surplus.add(name)  # it goes, and is made anew
            elif slot and os.path.lexists(path):  # it has become the agent's own
                self.store.slots.drop(self.id, name)

    def _take_over(self, unit: str) -> None:
        """Version 0.1 took a copy that came with dotfiles for the agent's own."""
        for name in [name for name in self.host.slots if self.host.unit(name) == unit]:
            self.store.slots.drop(self.host.id, name)
        leave_translations(self.host)

    def mark(self, name: str) -> Mark:
        return Mark(self.provider, self.source.agent, name)

    def own_copies(self) -> None:
        """Whoever has put a marked file here, it is one that we can make again."""
        for slot in [slot for slot in self.slots.values() if slot.made != BY_US]:
            slot.made = BY_US
            self.store.slots.save(slot)

    def translation(self, name: str, content: Content) -> "Translation":
        """Raises UnreadableError."""
        from memsync.formats.prompts.translation import Translation

        known = name, text_of(content)
        if known not in self._translations:
            self._translations[known] = Translation(
                self.source.dialect, self.target, self.label(name), known[1]
            )
        return self._translations[known]

    def loosens(self, name: str, content: Content) -> str:
        if name in self.passed_over:
            return ""
        try:
            translation = self.translation(name, content)
        except UnreadableError:
            return ""  # nor can it be written
        more = translation.excess
        if not translation.has_other_tools:
            more += self._our_settings.plugin_tools
        called = (
            stem(name).replace("/", ":") if self.kind == "command" else translation.own_name or stem(name)
        )
        if any(
            each != MANUAL or not translation.is_manual for each in self._its_settings.restrictions(called)
        ):
            more.append(f"what the settings of {self.source.agent} forbid")
        return "; ".join(more)

    def as_read(self, name: str, content: Content) -> dict[str, Any]:
        return content.fields

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        translation, key = self.translation(name, before), Key(self.own, self.kind, name)
        reading = bodies.read_markdown(
            self, name, raw.data, values, self._as_copy(name, translation.written())
        )
        for each, value in reading.values.items():
            translation.check_private(value, values.get(each, self.store.slots.values(key).get(each, "")))
        copy = unmarked(text_of(reading.content))
        if more := translation.allows_more(copy):
            text = f"{self.show(name)} now allows {'; '.join(more)}. That lasts until it is next updated"
            self.problems.append(Note(f"{text}: to keep it, change the original", standing=True))
        text = translation.edited(copy)
        if DATA in before.fields:
            return Reading(Content(before.fields | {DATA: text}), reading.values)
        fields, body = front_matter.split(text)
        kept = {n: v for n, v in before.fields.items() if n not in front_matter.split(text_of(before))[0]}
        return Reading(Content(kept | fields, body), reading.values)

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        if old is None:
            self._check_new(name)
        translation, old_text = self.translation(name, content), decode(old.data)[0] if old else ""
        previous, held = None, Content({})
        if old and text_of(was):
            previous = self.translation(name, was)
            last = self._as_copy(name, previous.written())
            held = bodies.read_markdown(self, name, old.data, values, last).content
        copy = self._as_copy(name, translation.written(unmarked(text_of(held)), previous))
        rendering = bodies.write_markdown(self, name, copy, values, old, held)
        if values:
            translation.check(decode(rendering.raw.data)[0], old_text)
        lacking = [f"it goes without these tools: {translation.lacking}"] if translation.lacking else []
        return rendering._replace(seen=dict(content.fields), notes=rendering.notes + lacking)

    def _as_copy(self, name: str, text: str) -> Content:
        return Content(*front_matter.split(self.mark(name).put_in(text)))
