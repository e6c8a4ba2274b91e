"""Finding the copies that would allow more than their item does, and what becomes of them."""

from memsync import causes
from memsync.model.keys import Key, unit_of
from memsync.places.base import Place
from memsync.places.restrictions import allowances
from memsync.places.versions import is_linked, is_original
from memsync.reports import APPROVE, REJECT, Answers, Pending, Report
from memsync.store.slots import BY_US, BY_USER, Slot
from memsync.store.store import Store
from memsync.sync.decide import Do, Looser, decide

Excess = dict[str, list[str]]  # by agent, what it could do and should not


def excess_of(store: Store, place: Place, keys: list[Key]) -> Excess:
    """What a copy of a unit's items would allow here, whatever a person has said to that."""
    found: Excess = {}
    for key in keys:
        if place.may_restrict(key.name) and store.is_live(key):
            for agent, text in place.loosens_for(key.name, store.content(key)).items():
                if text:
                    found.setdefault(agent, []).extend(text.split("; "))
    return found


def units_in(store: Store, scope: str, kind: str) -> dict[Key, list[Key]]:
    units: dict[Key, list[Key]] = {}
    for name, item in store.collection(scope, kind).items():
        if not item.deleted:
            units.setdefault(Key(scope, kind, unit_of(kind, name)), []).append(Key(scope, kind, name))
    return units


def in_words(excess: Excess) -> str:
    return "; ".join(dict.fromkeys(each for its in excess.values() for each in its))


class Judge:
    """For one plan. It changes nothing."""

    def __init__(self, store: Store, answers: Answers, report: Report) -> None:
        self._store = store
        self._answers = answers
        self._report = report
        self._units: dict[tuple[str, str], dict[Key, list[Key]]] = {}
        self._excess: dict[tuple[Place, Key], Excess] = {}
        self.leaving: set[tuple[Place, Key]] = set()  # units whose copy there is taken away
        self.allowed: list[tuple[Key, str, list[str]]] = []  # the answers that are to be recorded

    def excess(self, place: Place, item: Key) -> Excess:
        """What a copy of this unit would allow here, and nobody has agreed to."""
        store, whole = self._store, item.whole
        if (place, whole) not in self._excess:
            if item[:2] not in self._units:
                self._units[item[:2]] = units_in(store, *item[:2])
            found = excess_of(store, place, self._units[item[:2]].get(whole, []))
            left = {agent: allowances.unallowed(store, whole, agent, its) for agent, its in found.items()}
            self._excess[place, whole] = {agent: its for agent, its in left.items() if its}
        return self._excess[place, whole]

    def look_at(self, place: Place) -> bool:
        """Decide about the copies that a place has. True if the place needs another look."""
        units: dict[Key, list[Slot]] = {}
        for name, slot in {**place.slots, **place.stale}.items():
            if slot.digest and name in place.entries:
                units.setdefault(slot.key.whole, []).append(slot)
        steps = [
            self._decide(place, whole, slots)
            for whole, slots in units.items()
            if any(place.may_restrict(slot.name) and not place.is_blocked(slot.name) for slot in slots)
            and self.excess(place, whole)
        ]
        return any(step is not Do.NOTHING for step in steps)

    def _decide(self, place: Place, whole: Key, slots: list[Slot]) -> Do:
        excess, shown = self.excess(place, whole), place.show(place.unit(slots[0].name))
        telling = [slot for slot in slots if place.may_restrict(slot.name)]
        is_cloned = place.unit(slots[0].name) in place.clones
        facts = Looser(
            own=is_cloned or any(self._is_the_users(place, s) or is_linked(place, s) for s in telling),
            ours=all(map(self._is_ours, slots)),
        )
        powers = [(whole, a, its) for a, its in place.gives(whole).items() if {*its} & {*excess.get(a, ())}]
        if powers and facts.own:
            self.allowed += powers  # the user has it whole in that agent, and so on other devices too
            return Do.ALLOW
        text = f"{shown} allows {', '.join(sorted(excess))} more than {whole.label} does: {in_words(excess)}"
        if decide(facts) is Do.ASK:
            fate = "that copy loses it" if powers else "that copy is taken away"
            options = {APPROVE: fate, REJECT: "that copy stays"}
            question = Pending("looser", whole, text, options, (place.id, sorted(excess.items())))
            facts = facts._replace(answer=self._report.ask(question, self._answers) or "")
        match step := decide(facts):
            case Do.REMOVE:
                self.leaving.add((place, whole))
            case Do.ALLOW:
                self.allowed += [(whole, agent, its) for agent, its in excess.items()]
            case Do.NOTHING if not all(is_original(place, slot.key) for slot in telling):
                text += ". It is your own copy, so it stays. If that is meant"
                self._report.note(text, allowances.command(whole, excess), standing=True, cause=causes.LOOSER)
        return step

    def _is_the_users(self, place: Place, slot: Slot) -> bool:
        """Format 1 did not note who made a copy, but an item began in the user's."""
        began = (record.origin for record in self._store.history(slot.key).in_order() if not record.parents)
        return slot.made == BY_USER or (not slot.made and self._store.origin(place.provider) in began)

    def _is_ours(self, slot: Slot) -> bool:
        """We made it, and nothing goes with it that a new copy would not get again."""
        is_spare = not slot.values or slot.values.items() <= self._store.slots.values(slot.key).items()
        return slot.made == BY_US and is_spare and not slot.tracked

    def tell_withheld(self, item: Key, places: list[Place], agents: set[str]) -> None:
        """Of these agents, which lack an item, name those that lack it because of a restriction."""
        if any((place, item.whole) in self.leaving for place in places):
            return  # the next pass may put a tighter copy there
        blamed: Excess = {}
        lacking: dict[str, str] = {}  # with the program, where an agent has two
        for agent in sorted(agents):
            reasons = [self.excess(place, item) for place in places if agent in place.reach]
            if reasons and all(reasons):
                lacking[agent] = next((p.rows[agent].app for p in places if agent in p.rows), "") or agent
                blamed.update(sorted(reasons, key=len)[0])
        if lacking:
            who = "it" if list(blamed) == list(lacking) else ", ".join(sorted(blamed))
            text = f"{item.whole.label} is withheld from {', '.join(lacking.values())}"
            text += f", as {who} would allow {in_words(blamed)}. To send it anyway"
            self._report.news(text, allowances.command(item, blamed), standing=True, cause=causes.WITHHELD)
