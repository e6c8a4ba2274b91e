"""A rule that is missing from its file has lifted nothing, for as long as its removal is not recorded."""

from memsync.formats.restrictions import implies
from memsync.formats.restrictions.guards import Subject
from memsync.places.base import Place
from memsync.places.entries import ServersPlace
from memsync.places.restrictions.waiting import changes
from memsync.places.skills import SkillsPlace
from memsync.store.slots import Slot


def loosened(place: Place, missing: list[Slot]) -> set[str]:
    """The servers or skills that read as less restricted, only because these rules are missing."""
    if not isinstance(place, ServersPlace | SkillsPlace):
        return set()
    guarded, found = place.guarded, set()
    for change in changes(place, guarded.root, missing):
        readers = [a for a in place.reach if any(guard == change.guard for guard, _ in guarded.guards(a))]
        for subject in _subjects(place) if readers else ():
            said = change.guard.rules.read(change.old, subject)
            if not all(implies(guarded.read(agent, subject), each) for each in said for agent in readers):
                found.add(subject.name)
    return found


def _subjects(place: ServersPlace | SkillsPlace) -> set[Subject]:
    slots = [slot for name, slot in place.slots.items() if name in place.entries]
    if isinstance(place, ServersPlace):
        return {place.guarded.subject(slot.name) for slot in slots}
    return {place.guarded.subject(skill) for skill in {slot.key.whole for slot in slots}}
