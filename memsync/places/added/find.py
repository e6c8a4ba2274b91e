"""The places of the added paths, and asking this device's user about those that have arrived."""

from collections.abc import Sequence

from memsync.home import Home
from memsync.kinds import KINDS
from memsync.model.keys import GLOBAL, Key
from memsync.places.added.paths import DECLINED, FILE, FOLDER, Added, declaration, path_of
from memsync.places.added.place import AddedPlace
from memsync.places.added.refusals import Refusals
from memsync.places.base import Place
from memsync.places.bind import bind
from memsync.places.filters import Filters
from memsync.reports import APPROVE, REJECT, Answers, Pending, Report
from memsync.store.store import Store
from memsync.store.texts import text_of
from memsync.system.environment import is_within
from memsync.wording import count


def is_on(home: Home) -> bool:
    return bool(home.config.remote and home.config.syncs(KINDS[FILE].resource))


def places_of(home: Home, store: Store, others: Sequence[Place] = ()) -> tuple[list[AddedPlace], Report]:
    """A path inside an added folder needs no place of its own, once that folder is written here."""
    added, refusals, report = Added(store), Refusals(home, store, others), Report()
    places: list[AddedPlace] = []
    for name, shape in sorted(added.shapes.items()) if is_on(home) else ():
        if any(place.alone and place.accepts(name) for place in places):
            continue
        if not added.is_agreed(name) and (name in added.answers or _is_for_absent_agent(home, name)):
            continue
        if why := refusals.why(name, is_folder=shape == FOLDER):
            report.news(f"~/{name} is added, but is not synced here: {why}", standing=True)
        else:
            places.append(AddedPlace(home, store, name, added, refusals))
    return places, report


def find(home: Home, store: Store, others: Sequence[Place], filters: Filters) -> tuple[list[Place], Report]:
    places, report = places_of(home, store, others)
    for place in places:
        place.active = not filters.project and filters.allow(place.agents, "global", KINDS[FILE].resource)
    if is_on(home):
        for gone in set(store.slots.places_in(FILE, home.paths.home)) - {place.id for place in places}:
            forget(store, gone)
    return [*places], report


def forget(store: Store, place: str) -> None:
    """Its files stay as they are. If it is added again, that is a first scan."""
    for name in list(store.slots.of(place)):
        store.slots.drop(place, name)
    store.slots.set_identity(place, "")


def _is_for_absent_agent(home: Home, name: str) -> bool:
    """Writing into its folder would also make it look installed."""
    agents, path = home.agents, path_of(home, name)
    roots = {agent: each["root"] for agent, each in agents.roots.items() if each["root"] != home.paths.home}
    owners = {agent for agent, root in roots.items() if root and is_within(path, root)}
    return bool(owners) and owners.isdisjoint(agent.id for agent in agents.enabled)


def ask(store: Store, places: Sequence[Place], answers: Answers) -> tuple[Report, bool]:
    """Before the first write outside the agents' folders, and before any file of this device's is read.

    Also says whether an answer has come since the places were found, so that another pass is due.
    """
    added, report = Added(store), Report()
    waiting = [
        each for each in places if isinstance(each, AddedPlace) and each.is_usable and not each.is_agreed
    ]
    for place in waiting:
        own = [name for name in place.unagreed if bind(place, name).key]
        if (own or (not place.alone and _arriving(place))) and not added.is_agreed(place.name):
            place.blocked.add("")  # so that it is looked at, and asked about, in each sync
            if choice := report.ask(_question(place, own), answers):
                added.answer(place.name, place.shape if choice == APPROVE else DECLINED)
    answered = [place for place in waiting if place.name in added.answers]
    for place in answered:
        place.unfinished = True
        if not place.slots:
            forget(store, place.id)
    return report, bool(answered)


def _arriving(place: AddedPlace) -> list[Key]:
    items = place.store.collection(GLOBAL, FILE)
    names = sorted(name for name, item in items.items() if not item.deleted and place.accepts(name))
    return [key for name in names if (key := bind(place, name).key)]


def _question(place: AddedPlace, own: list[str]) -> Pending:
    store, key = place.store, declaration(place.name)
    history = store.history(key)
    adder = store.device_name(history.records[history.heads[0]].origin.device)
    what = f"The {place.shape} {place.show()} was added on {adder}"
    if own:
        summary = f"{what}. Syncing it here would also send {count(len(own), 'file')} of this device's"
    else:
        summary = f"{what}, and is outside the agents' folders"

    def detail(show_secrets: bool) -> str:
        texts = ((each, text_of(store, each, store.content(each), show_secrets)) for each in _arriving(place))
        lines = [f"Here already: {place.show(name)}" for name in own]
        lines += [f"Arrives: {place.show(each.name)}\n{text.rstrip()}" for each, text in texts]
        return "".join(f"{line}\n" for line in lines)

    options = {APPROVE: "synced here too, in both directions", REJECT: "not synced on this device"}
    return Pending("added", key, summary, options, (place.shape, own), detail)
