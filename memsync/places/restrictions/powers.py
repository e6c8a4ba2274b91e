"""A skill gets no power in one agent that it did not have where it was written, and loses no limit."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from memsync.errors import UnreadableError
from memsync.formats import front_matter
from memsync.formats.restrictions import powers
from memsync.formats.restrictions.guards import COMMANDS, Guards
from memsync.formats.restrictions.manual import SKILL_FILE
from memsync.model.content import Content, short_hash
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.restrictions import allowances
from memsync.places.versions import is_linked, key_of
from memsync.store.slots import BY_US, Slot

_MEMO = "skills with powers"
_LACKING = "it goes without "
_SHOWN = 60  # characters


class Part(NamedTuple):
    """A power or a limit of one skill."""

    key: str
    words: str
    is_limit: bool
    is_meant: bool  # it was written in an agent that acts on it
    can_go: bool = False


def _words(lines: list[str], power: str = "") -> str:
    """They differ whenever the lines do, since allowances are kept by them."""
    text = " ".join(lines).replace("; ", ";")
    shown = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}... ({short_hash(text)[:12]})"
    return f"its {'commands ' * (power == COMMANDS)}{shown}"


def limits_in(data: bytes, patterns: Mapping[str, str]) -> dict[str, str]:
    """Those of these limits that a SKILL.md has, each with what an agent allows that ignores it."""
    lines = {limit: powers.lines_of(limit, data) for limit in patterns}
    return {
        limit: f"what {_words(its)} forbids"
        for limit, its in lines.items()
        if re.search(patterns[limit], " ".join(its).partition(":")[2].strip())
    }


def _whole(content: Content) -> bytes:
    """The first release publishes the marks of a copy that reaches it."""
    return powers.whole(front_matter.join(content.fields, content.text).encode())


def _is_by(agents: set[str], history: History, lines: list[str]) -> bool:
    """Whether the skill began in one of these agents, or else each of the lines did."""
    records = [each for each in history.in_order() if not each.deleted]
    starts = [each for each in records if all(history.records[p].deleted for p in each.parents)]
    if starts and starts[-1].origin.provider in agents:
        return True
    texts = [(each, "".join(each.texts())) for each in records]
    having = ([each for each, text in texts if line in text] for line in lines)
    return all(
        any(e.origin.provider in agents for e in its if e is its[0] or not e.parents) for its in having
    )


class Powers:
    """Those of the skills in one place."""

    def __init__(self, place: Place, ways: Callable[[str], Guards]) -> None:
        self._place, self._store, self._ways = place, place.store, ways
        self._seq, self._parts = -1, dict[str, list[Any]]()

    def _read(self, key: Key) -> Iterator[Part]:
        known = {name: agent.guards for name, agent in self._place.home.agents.known.items()}
        try:
            data = _whole(self._store.content(key))
        except (TypeError, AttributeError, ValueError):  # a malformed record is not written
            return
        for power in sorted({each for ways in known.values() for each in ways.powers}):
            if lines := powers.lines_of(power, data):
                agents = {name for name, ways in known.items() if power in ways.powers}
                is_meant = _is_by(agents, self._store.history(key), lines)
                can_go = not powers.lines_of(power, powers.without(power, data))
                yield Part(power, _words(lines, power), False, is_meant, can_go)
        patterns = {k: v for ways in known.values() for k, v in ways.limits.items()}
        for limit, words in limits_in(data, patterns).items():
            agents = {name for name, ways in known.items() if limit in ways.limits}
            is_meant = _is_by(agents, self._store.history(key), powers.lines_of(limit, data))
            yield Part(limit, words, True, is_meant)

    def catch_up(self) -> None:
        store = self._store
        if self._seq != store.items.seq:
            seq, parts = store.state.get(_MEMO, (0, {}))
            changed = store.items.changed_since(seq) if seq != store.items.seq else []
            for key in changed:
                if key.kind == "skill" and key.name.partition("/")[2] == SKILL_FILE:
                    parts[str(key.whole)] = list(map(list, self._read(key))) if store.is_live(key) else []
            self._seq, self._parts = store.items.seq, {name: its for name, its in parts.items() if its}
            if changed:
                store.state.set(_MEMO, (self._seq, self._parts))

    def _of(self, skill: Key) -> list[Part]:
        store = self._store
        self.catch_up()
        found = [Part(*each) for each in self._parts.get(str(skill), ())]
        disowned = {e for e in found if not e.is_limit and allowances.is_disowned(store, skill, e.key)}
        return [each._replace(is_meant=False) if each in disowned else each for each in found]

    def _gaining(self, part: Part) -> list[str]:
        agents = () if part.is_limit else sorted(self._place.reach)
        return [agent for agent in agents if part.key in self._ways(agent).powers]

    def _unallowed(self, skill: Key, part: Part) -> list[str]:
        return [a for a in self._gaining(part) if allowances.unallowed(self._store, skill, a, [part.words])]

    def _is_ours(self, name: str) -> bool:
        """Whether we take a power from a copy that has it, unasked."""
        slot = self._place.slots.get(name)
        return bool(slot and slot.made == BY_US and not slot.tracked and not is_linked(self._place, slot))

    def _data(self, name: str) -> bytes:
        try:
            return self._place.read(name).data if name in self._place.entries else b""
        except (UnreadableError, OSError):
            return b""

    def _keeps(self, name: str, part: Part) -> bool:
        return not self._is_ours(name) and bool(powers.lines_of(part.key, self._data(name)))

    def _was_whole(self, before: Slot, part: Part) -> bool:
        lines = powers.lines_of(part.key, _whole(self._store.content(before.key, before.base)))
        return _words(lines, part.key) == part.words and not any(part.words in each for each in before.notes)

    def record(self, slot: Slot, before: Slot | None) -> None:
        """Of a file that a person has saved. A power under our mark is not meant, and one freed of it is."""
        name, parts = slot.name, self._parts_of(slot.name)
        data = self._data(name) if parts else b""
        for skill, part in parts:
            is_there = _words(powers.lines_of(part.key, data), part.key) == part.words
            if powers.is_without(part.key, data):
                if part.is_meant:
                    allowances.disown(self._store, skill, part.key)
            elif is_there and self._is_ours(name) and not (before and self._was_whole(before, part)):
                for agent in self._unallowed(skill, part):
                    allowances.allow(self._store, skill, agent, [part.words])
        notes = [each for each in slot.notes if not each.startswith(_LACKING)] + self.notes(name, data)
        if notes != slot.notes:
            self._store.slots.save(replace(slot, notes=notes))

    def may_loosen(self, skill: Key) -> bool:
        return any(part.is_limit == part.is_meant for part in self._of(skill))

    def given(self, skill: Key) -> dict[str, list[str]]:
        """By agent, what a whole copy here lets it do."""
        pairs = [(agent, part.words) for part in self._of(skill) for agent in self._gaining(part)]
        return {agent: [words for each, words in pairs if each == agent] for agent, _ in pairs}

    def excess(self, skill: Key) -> Iterator[tuple[str, str]]:
        """Each agent with what a copy here allows it, even without all that can be taken from it."""
        reach, owner = sorted(self._place.reach), self._ways(self._place.provider)
        for part in self._of(skill):
            if part.is_limit:
                # Whoever reads an agent's own folder reads it on the first device too.
                is_looser = part.is_meant and part.key not in owner.limits
                agents = [agent for agent in reach if part.key not in self._ways(agent).limits]
            else:
                agents = [] if part.is_meant else self._gaining(part)
                is_looser = bool(agents) and (
                    not part.can_go or self._keeps(f"{skill.name}/{SKILL_FILE}", part)
                )
            yield from ((agent, part.words) for agent in agents if is_looser)

    def may_differ(self, skill: Key) -> bool:
        """Whether a copy here may have to gain or lose a mark."""
        parts = (part for part in self._of(skill) if self._gaining(part))
        return any(not part.is_meant or self._is_allowed(skill, part) for part in parts)

    def _is_allowed(self, skill: Key, part: Part) -> bool:
        return bool(self._gaining(part)) and not self._unallowed(skill, part)

    def _parts_of(self, name: str) -> list[tuple[Key, Part]]:
        key = key_of(self._place, name) if name.partition("/")[2] == SKILL_FILE else None
        return [(key.whole, part) for part in self._of(key.whole) if part.can_go] if key else []

    def marked(self, name: str, data: bytes, old: bytes) -> bytes:
        """A mark stays until it is allowed: it may have come through a link, or with a team's commit."""
        for skill, part in self._parts_of(name):
            is_due = not part.is_meant and self._gaining(part) and not self._keeps(name, part)
            if (is_due or powers.is_without(part.key, old)) and not self._is_allowed(skill, part):
                data = powers.without(part.key, data)
        return data

    def notes(self, name: str, data: bytes) -> list[str]:
        lacking = [each for each in self._parts_of(name) if powers.is_without(each[1].key, data)]
        if not (agents := {agent for each in lacking for agent in self._unallowed(*each)}):
            return []
        words, command = (
            "; ".join(part.words for _, part in lacking),
            allowances.command(lacking[0][0], agents),
        )
        return [f"{_LACKING}{words}. To send it whole: {command}"]
