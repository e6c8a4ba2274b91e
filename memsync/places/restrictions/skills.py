"""Skills that are switched off, or kept from the model.

A switch is no file of its skill, so it travels as a choice. An agent's switch follows each change of that
choice, and in between keeps the state that it has.
"""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property

from memsync.errors import UnreadableError
from memsync.formats import front_matter
from memsync.formats.restrictions import MANUAL, OFF, Restriction, manual, powers
from memsync.formats.restrictions.guards import FLAG, POLICY, SWITCH, Subject
from memsync.formats.restrictions.manual import POLICY_FILE, SKILL_FILE
from memsync.formats.spans import lookup
from memsync.model.content import DATA, short_hash
from memsync.model.keys import GLOBAL, Key
from memsync.places.base import Place
from memsync.places.restrictions.powers import Powers
from memsync.places.restrictions.settings import Draft, Guarded
from memsync.places.versions import is_original, key_of
from memsync.store.choices import CHOICE, KEPT
from memsync.store.slots import BY_USER, Slot
from memsync.store.store import Store
from memsync.system.writes import read_if_there

ADDED_POLICY = manual.marked(POLICY_FILE, b"")  # the whole file, for a skill that has none
_SWITCHED = "switched by"  # in the notes: the choice that each skill with a switch has followed
_WAYS = {SKILL_FILE: FLAG, POLICY_FILE: POLICY}


def _choice(skill: Key) -> Key:
    return Key(GLOBAL if skill.travels else KEPT, CHOICE, f"switch/{short_hash(str(skill))}")


def _switches(store: Store, skill: Key) -> list[str]:
    return _chosen(store, _choice(skill))


def _chosen(store: Store, choice: Key) -> list[str]:
    found = store.fields(choice).get("value")
    return [each.kind for each in (OFF, MANUAL) if isinstance(found, list) and each.kind in found]


def _file(skill: Key, file: str) -> Key:
    return skill._replace(name=f"{skill.name}/{file}")


def _head(store: Store, key: Key) -> bytes:
    """As much of a SKILL.md or a policy file as can say that the skill is manual."""
    fields = store.fields(key)
    with contextlib.suppress(TypeError, AttributeError, ValueError):  # a malformed record is not written
        is_policy = key.name.endswith(POLICY_FILE)
        return (str(fields.get(DATA, "")) if is_policy else front_matter.join(fields, "")).encode()
    return b""


def _unusual(store: Store) -> dict[str, tuple[str, bool]]:
    """The skills whose files say that they are manual, or give them another name than their folder's."""
    seq, found = store.state.get("unusual skills", (0, {}))
    changed = store.items.changed_since(seq) if seq != store.items.seq else []
    files = [key for key in changed if key.kind == "skill" and key.name.partition("/")[2] in _WAYS]
    for skill in {key.whole for key in files}:
        heads = {file: _head(store, _file(skill, file)) for file in _WAYS}
        title = front_matter.value(front_matter.split(heads[SKILL_FILE].decode())[0], "name") or skill.name
        found[str(skill)] = title, any(manual.says_so(*each) for each in heads.items())
        if found[str(skill)] == (skill.name, False):
            del found[str(skill)]
    if changed:
        store.state.set("unusual skills", (store.items.seq, found))
    return dict(found)


class GuardedSkills(Guarded):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.added_policies: set[str] = set()  # the skills in which the scan has found one
        self.powers = Powers(place, self.ways_of)
        self.before: dict[str, Slot] = {}  # the slots, before anything was recorded
        self._unusual: tuple[int, dict[str, tuple[str, bool]]] = -1, {}

    def is_our_policy(self, relative: str, entry: os.DirEntry[str]) -> bool:
        """Whether a file that the scan has found is one that we have added, and so no part of its skill."""
        skill, _, inner = relative.partition("/")
        if inner != POLICY_FILE or relative in self.place.slots:
            return False
        self.watch(entry.path)
        is_small = entry.stat().st_size < 2 * len(ADDED_POLICY)
        if is_ours := is_small and (read_if_there(entry.path) or b"").replace(b"\r", b"") == ADDED_POLICY:
            self.added_policies.add(skill)
        return is_ours

    def is_in_the_way(self, key: Key) -> bool:
        """Our policy file has to go before the skill's own can come."""
        return key.name == f"{key.unit}/{POLICY_FILE}" and key.unit in self.added_policies

    def _catch_up(self) -> None:
        store = self.place.store
        if self._unusual[0] != store.items.seq:
            self._unusual = store.items.seq, _unusual(store)

    def _about(self, skill: Key) -> tuple[str, bool]:
        self._catch_up()
        return self._unusual[1].get(str(skill), (skill.name, False))

    def subject(self, skill: Key) -> Subject:
        file = os.path.realpath(self.place.file(f"{skill.name}/{SKILL_FILE}"))
        return Subject(skill.name, self._about(skill)[0], file, (), self.root, self.place.home.paths.home)

    def _mains(self) -> Iterator[Slot]:
        place = self.place
        for name, slot in {**place.slots, **place.stale}.items():
            if name.partition("/")[2] == SKILL_FILE and name in place.entries and not place.is_blocked(name):
                yield slot

    @cached_property
    def _agents(self) -> list[str]:
        return sorted(self.place.reach)

    def _switches_here(self, skill: Key) -> list[str]:
        held = self.held(self.subject(skill)) if self._waiting else []
        return [*_switches(self.place.store, skill), *self._kinds(held)]

    def is_restricted(self, skill: Key) -> bool:
        return self._about(skill)[1] or bool(self._switches_here(skill))

    def _is_manual_in_files(self, skill: Key) -> bool:
        """One person's switch is not written into what a team commits."""
        by_switch = MANUAL.kind in _switches(self.place.store, skill) and not skill.is_the_teams
        return self._about(skill)[1] or by_switch

    def _for_switch(self, agent: str, skill: Key) -> list[Restriction]:
        """What an agent's switch should say, as the skill's files do not say it to that agent."""
        switches, way = self._switches_here(skill), self.ways_of(agent).manual
        is_manual = self._about(skill)[1] or MANUAL.kind in switches
        if OFF.kind in switches or (is_manual and way == SWITCH):
            return [OFF]
        return [MANUAL] if is_manual and not self._files_tell(agent, skill) else []

    def _files_tell(self, agent: str, skill: Key) -> bool:
        files = [file for file, way in _WAYS.items() if way == self.ways_of(agent).manual]
        heads = ((file, _head(self.place.store, _file(skill, file))) for file in files)
        can = any(manual.says_so(file, manual.marked(file, head)) for file, head in heads)
        return can and self._is_manual_in_files(skill)

    def loosens_for(self, skill: Key) -> dict[str, str]:
        lacking = {}
        for agent in self._agents:
            draft = Draft(self.subject(skill), skill)
            left = [e for e in self._for_switch(agent, skill) if not draft.add(self.guards(agent), e)]
            is_off = OFF.kind in self._switches_here(skill)
            lacking[agent] = (OFF if is_off else MANUAL).without if left else ""
        for agent, words in self.powers.excess(skill):
            lacking[agent] = "; ".join(filter(None, (lacking[agent], words)))
        return lacking

    def record(self) -> Iterator[Slot]:
        """Turn the switches that a person has changed into choices. Gives the slots of those skills."""
        store, mains = self.place.store, list(self._mains())
        self._catch_up()
        self.powers.catch_up()  # here, so that planning writes nothing
        for slot in mains:
            self._carry_switches(slot.key.whole)
            before = self.before.get(slot.name)
            if not (before and before.digest == slot.digest) and slot.name not in self.place.stale:
                self.powers.record(slot, before)
        for agent in self._agents if mains else ():
            says_any = any(lookup(file.table, guard.rules.path, None) for guard, file in self.guards(agent))
            for slot in mains:
                skill = slot.key.whole
                last, followed = self.noted(agent).get(skill.name, ([], []))
                now = self._kinds(self.read(agent, self.subject(skill))) if says_any or last else []
                if now != last:
                    ours, old = self._kinds(self._for_switch(agent, skill)), _switches(store, skill)
                    new = {*old, *(set(now) - set(last) - set(ours))} - (set(last) - set(now))
                    self._note_switch(agent, skill, now, followed)
                    if new != set(old):
                        store.choose(_choice(skill), sorted(new))
                        yield slot
        for skill in (slot.key.whole for slot in mains):
            self.note(_SWITCHED, skill.name, str(_choice(skill)) if _switches(store, skill) else None)

    def _carry_switches(self, skill: Key) -> None:
        """A copy that comes to stand for another item, such as one that is kept here, is not switched on."""
        store, former = self.place.store, self.noted(_SWITCHED).get(skill.name)
        if former and (choice := _choice(skill)) not in store.touched:
            old = set(_chosen(store, choice))
            if (new := old.union(_chosen(store, Key.parse(former)))) != old:
                store.choose(choice, sorted(new))

    def keep_states(self) -> None:
        """At first sight, a copy of the user's that no agent has switched off stays on."""
        for slot in self._mains():
            skill = slot.key.whole
            is_new = slot.name not in self.before and slot.made == BY_USER
            is_off = is_new and _switches(self.place.store, skill)
            if is_off and not any(self.noted(agent).get(skill.name, [[]])[0] for agent in self._agents):
                for agent in self._agents:
                    self._note_switch(agent, skill, [], self._kinds(self._for_switch(agent, skill)))

    @staticmethod
    def _kinds(restrictions: list[Restriction]) -> list[str]:
        return sorted({each.kind for each in restrictions})

    def _note_switch(self, agent: str, skill: Key, says: list[str], followed: list[str]) -> None:
        self.note(agent, skill.name, [says, followed] if says or followed else None)

    def plan_switches(self, arriving: list[Key], leaving: set[str]) -> dict[str, Key]:
        """Gives the skills to pass to `followed`, once their settings are written."""
        skills = {key.unit: key.whole for key in (*(slot.key for slot in self._mains()), *arriving)}
        new, due = {key.unit for key in arriving}, {}
        known = {unit for agent in self._agents for unit in self.noted(agent)}
        for unit, skill in skills.items():
            if unit in leaving or not (unit in known or unit in new or self.is_restricted(skill)):
                continue
            draft, due[unit] = Draft(self.subject(skill), skill), skill
            for agent in self._agents:
                wanted, guards = self._for_switch(agent, skill), self.guards(agent)
                last, followed = ([], []) if unit in new else self.noted(agent).get(unit, ([], []))
                if set(followed) - set(self._kinds(wanted)):
                    draft.switch_on(guards)
                if followed != self._kinds(wanted) or last != self._kinds(draft.read(guards)):
                    for each in wanted:
                        draft.add(guards, each)
            self.plan(draft)
        return due

    def tidy(self) -> None:
        """Our switches go once their skill has been deleted, or `uninstall` has taken out its last copy."""
        store = self.place.store
        for unit in {each.unit for each in self.clauses()}:
            key = key_of(self.place, name := f"{unit}/{SKILL_FILE}")
            is_due = key and store.is_live(key) and (store.makes_copies or store.slots.holding(key))
            if key and name not in self.place.entries and not is_due:
                self.lift_ours(draft := Draft(self.subject(key.whole), key))
                self.plan(draft)
                for agent in self._agents:
                    self._note_switch(agent, key.whole, [], [])

    def followed(self, skill: Key) -> None:
        for agent in self._agents:
            says, wanted = self.read(agent, self.subject(skill)), self._for_switch(agent, skill)
            is_done = not wanted or says or self.noted(agent).get(skill.name, [[], []])[1]
            self._note_switch(agent, skill, self._kinds(says), self._kinds(wanted) if is_done else [])

    def _needs_mark(self, file: str, skill: Key) -> bool:
        is_read = any(self.ways_of(agent).manual == _WAYS[file] for agent in self._agents)
        return is_read and self._is_manual_in_files(skill) and skill.name not in self.place.clones

    @staticmethod
    def unmarked(name: str, data: bytes) -> bytes:
        return powers.whole(manual.unmarked(data)) if name.partition("/")[2] in _WAYS else data

    def marked(self, name: str, data: bytes, old: bytes) -> bytes:
        """A file as it is to be written. Another place's mark stays, since a link may lead there."""
        file, key, slot = name.partition("/")[2], key_of(self.place, name), self.place.slots.get(name)
        data = self.powers.marked(name, data, old)
        if file not in _WAYS or not key or not self._is_manual_in_files(key.whole):
            return data
        self.note("manual", name, True)
        is_needed = self._needs_mark(file, key.whole) and not (slot and self._is_untouched(slot))
        return manual.marked(file, data) if is_needed or manual.unmarked(old) != old else data

    def _is_untouched(self, slot: Slot) -> bool:
        """The text of a skill that was only ever written here is the user's alone."""
        return slot.made == BY_USER and slot.name.endswith(SKILL_FILE) and is_original(self.place, slot.key)

    def lags(self, name: str, key: Key) -> bool:
        """Whether a file lacks our mark, or has one that is no longer due."""
        if name.partition("/")[2] not in _WAYS:
            return False
        is_manual = self._is_manual_in_files(key.whole)
        if not is_manual and name not in self.noted("manual") and not self.powers.may_differ(key.whole):
            return False
        try:
            data = self.place.read(name).data
        except (UnreadableError, OSError):
            return False
        lags = self.marked(name, self.unmarked(name, data), data) != data
        self.note("manual", name, is_manual or lags)
        return lags

    def plan_policies(self, arriving: list[Key], leaving: set[str]) -> dict[str, Key | None]:
        """The skills that get a policy file of ours, and with None those that lose it."""
        place, store = self.place, self.place.store
        skills = {key.unit: key.whole for key in (*(slot.key for slot in self._mains()), *arriving)}
        due: dict[str, Key | None] = {}
        for unit in self.added_policies:
            skill = skills.get(unit)
            is_due = (
                skill and self._is_manual_in_files(skill) and not store.is_live(_file(skill, POLICY_FILE))
            )
            if not is_due and (skill or not os.path.lexists(place.file(f"{unit}/{SKILL_FILE}"))):
                due[unit] = None
        for unit, skill in skills.items():
            if unit not in leaving and self._needs_mark(POLICY_FILE, skill):
                is_there = os.path.lexists(place.file(f"{unit}/{POLICY_FILE}"))
                if not is_there and not store.is_live(_file(skill, POLICY_FILE)):
                    due[unit] = skill
        return due
