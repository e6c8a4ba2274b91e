"""What an imported copy would allow that its original did not."""

from memsync.commands.import_project.unit import Unit
from memsync.formats.restrictions import MANUAL, OFF, manual, powers
from memsync.formats.restrictions.guards import FLAG, POLICY
from memsync.formats.restrictions.manual import POLICY_FILE, SKILL_FILE
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.entries import ServersPlace
from memsync.places.restrictions.powers import limits_in
from memsync.places.restrictions.skills import ADDED_POLICY
from memsync.places.skills import SkillsPlace


def agents_in_use(place: Place) -> set[str]:
    """The agent whose place it is, and those of its other readers that this device has."""
    return {place.provider} | (place.readers & {agent.id for agent in place.home.agents.enabled})


def powers_gained(origin: Place, place: Place, name: str, data: bytes) -> list[str]:
    """What a SKILL.md would let an agent do unasked here, and did not where it stood."""
    if place.kind != "skill" or name.partition("/")[2] != SKILL_FILE:
        return []
    known = place.home.agents.known
    had, has = (
        {each for a in agents_in_use(at) for each in known[a].guards.powers} for at in (origin, place)
    )
    marked = {
        each for agent in known.values() for each in agent.guards.powers if powers.is_without(each, data)
    }
    return sorted(marked | {each for each in has - had if powers.lines_of(each, data)})


def _limits(place: SkillsPlace, skill: Key, main: bytes, policy: bytes) -> dict[str, set[str]]:
    """By agent, what a skill with these two files is kept from in this place."""
    is_manual = {FLAG: manual.says_so(SKILL_FILE, main), POLICY: manual.says_so(POLICY_FILE, policy)}
    found = {}
    for agent in agents_in_use(place):
        ways, switches = place.guarded.ways_of(agent), place.guarded.read(agent, place.guarded.subject(skill))
        switches += [MANUAL] if OFF in switches or is_manual.get(ways.manual) else []
        found[agent] = {each.without for each in switches} | set(limits_in(main, ways.limits).values())
    return found


def _limits_lost(skill: Key, new: Unit, place: Place) -> list[str]:
    origin, names = new.place, [f"{skill.name}/{file}" for file in (SKILL_FILE, POLICY_FILE)]
    if not (isinstance(origin, SkillsPlace) and isinstance(place, SkillsPlace)):
        return []
    main, policy = files = [new.files[name][0].data if name in new.files else b"" for name in names]
    had = _limits(
        origin, skill, main, ADDED_POLICY if skill.name in origin.guarded.added_policies else policy
    )
    has = _limits(place, skill, *map(manual.unmarked, files))  # our marks are not copied
    anywhere = set[str]().union(*had.values())
    return sorted({each for agent, its in has.items() for each in had.get(agent, anywhere) - its})


def allowed_by(key: Key, new: Unit, held: Unit, differing: list[str]) -> str:
    """What a copy would allow an agent that did not read the original, and cannot be kept from it."""
    place, due = held.place, [each for each in new.files if each in differing or each not in held.files]
    found = _limits_lost(key, new, place) if due else []
    for name in due:
        raw, reading = new.files[name]
        if isinstance(place, ServersPlace):
            lacking = place.loosens_for(name, reading.content)
            found += [text for agent, text in lacking.items() if text and agent not in new.place.reach]
        gained = powers_gained(new.place, place, name, raw.data)
        found += [f"its {each}" for each in gained if powers.lines_of(each, powers.without(each, raw.data))]
    return "; ".join(dict.fromkeys(found))
