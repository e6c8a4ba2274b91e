"""From the scanned places and the items' views to what should be done. It changes nothing."""

from dataclasses import dataclass, field
from typing import NamedTuple

from memsync import causes
from memsync.kinds import KINDS, SETTINGS, Layout
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bind import is_wanted
from memsync.places.bodies import values_at_stake
from memsync.places.settings.place import SettingsPlace
from memsync.places.values.renames import may_be_renamed
from memsync.reports import APPROVE, REJECT, Answers, Pending, Report
from memsync.store.slots import BY_USER, Slot
from memsync.store.store import Store
from memsync.store.texts import difference, text_of
from memsync.sync import instructions
from memsync.sync.cover import Refused, cover
from memsync.sync.decide import Back, Copy, Do, decide
from memsync.sync.looser.judge import Judge
from memsync.sync.old_copies.by_git import Trees, why_it_waits
from memsync.sync.old_copies.pushed import coming_by_pull
from memsync.wording import first_few


class Step(NamedTuple):
    """One slot that is to hold an item, or with no `key` to go."""

    place: Place
    name: str
    key: Key | None
    slot: Slot | None = None  # as it is now


@dataclass(eq=False, repr=False)
class Plan:
    steps: list[Step] = field(default_factory=list)
    # Records that must be made first. With them the views change, so the plan is made again.
    revive: dict[Key, Content] = field(default_factory=dict)
    delete: list[Key] = field(default_factory=list)
    allow: list[tuple[Key, str, list[str]]] = field(default_factory=list)  # an item, an agent, and what
    waiting: set[Place] = field(default_factory=set)  # places in which a delete or an edit is held
    lagging: set[Place] = field(default_factory=set)  # those that wait for a change to some file
    report: Report = field(default_factory=Report)


def plan(store: Store, places: list[Place], answers: Answers, refused: Refused = frozenset()) -> Plan:
    made = Plan()
    judge = Judge(store, answers, made.report)
    for place in places:
        if place.is_writable:
            _plan_place(store, place, judge, answers, made)
    made.allow = judge.allowed
    copies, made.delete, notes = cover(store, places, judge, refused)
    made.steps += [Step(place, key.name, key) for place, key in copies]
    made.report.add(notes)
    if made.steps:
        _wait_for_git(made, Trees(places[0].home))
        _vet_settings(made, answers)
        _keep_scripts(store, made)
    return made


def _vet_settings(made: Plan, answers: Answers) -> None:
    """They go first, so that a server or a skill finds its restrictions in their file already."""
    by_place: dict[Place, dict[str, Step]] = {}
    for step in made.steps:
        if KINDS[step.place.kind].resource == SETTINGS:
            by_place.setdefault(step.place, {})[step.name] = step
    made.steps = [step for step in made.steps if step.place not in by_place]
    for place, steps in by_place.items():
        from memsync.places.settings import approval, beside

        due = [(name, step.key) for name, step in steps.items()]
        if isinstance(place, SettingsPlace):
            names, asked = approval.vet(place, due, answers)
        else:
            names, asked = beside.vet(place, due, answers)
        made.steps[:0] = [steps[name] for name in names]
        made.report.add(asked)


def _keep_scripts(store: Store, made: Plan) -> None:
    """A hook whose script is gone can block every prompt, so the script goes only after the hook."""
    deletes = [
        step
        for step in made.steps
        if KINDS[step.place.kind].any_file and step.slot and not (step.key or store.is_live(step.slot.key))
    ]
    if not deletes:
        return
    from memsync.places.settings.needs import in_use

    used = in_use(deletes[0].place.home, store)
    for place, name, _, _ in deletes:
        if settings := used.get(place.file(name)):
            unit = place.unit(name)
            made.steps = [s for s in made.steps if s.key or (s.place, s.place.unit(s.name)) != (place, unit)]
            changing = {step.place for step in made.steps if step.slot and step.place.path == settings}
            made.lagging.add(place)
            if changing:
                made.waiting |= {place, *changing}  # the next pass sees whether the hook has gone
            else:
                text = f"was deleted elsewhere, and stays while {store.paths.show(settings)} runs it"
                made.report.news(f"{store.paths.show(place.file(name))} {text}", standing=True)


def _wait_for_git(made: Plan, trees: Trees) -> None:
    steps, made.steps = made.steps, []
    for step in steps:
        place, name, key = step.place, step.name, step.key or (step.slot and step.slot.key)
        commit = coming_by_pull(trees, place, name, key) if key else ""
        if decide(Back(unmerged=trees.is_being_merged(place.file(name)))) is Do.LEAVE:
            made.waiting.add(place)
            made.report.note(why_it_waits(place, name), cause=causes.MERGING)
        elif decide(Copy(cloned=bool(commit))) is Do.NOTHING:
            made.lagging.add(place)
            text = f"A change to {place.show(place.unit(name))} comes with your next `git pull`"
            made.report.news(f"{text}, in {commit[:7]}", standing=True)
        else:
            made.steps.append(step)


def _plan_place(store: Store, place: Place, judge: Judge, answers: Answers, made: Plan) -> None:
    for scope in {slot.key.scope for slot in place.slots.values()}:
        store.collection(scope, place.kind)  # one query, not one a slot
    if not place.is_leaving and judge.look_at(place):
        made.waiting.add(place)  # once a copy has gone, another place may get one
    due: list[tuple[Slot, Key | None, Do]] = []
    held: dict[str, Do] = {}  # one file that waits, or comes back, speaks for its whole unit
    for name, slot in {**place.slots, **place.stale}.items():
        if not slot.digest or name not in place.entries:
            continue
        if judge.leaving and (place, slot.key.whole) in judge.leaving:
            made.steps.append(Step(place, name, None, slot))
            continue
        key = instructions.target(store, place, slot) if place.is_main_or_nested else slot.key
        facts = _facts(store, place, slot, key)
        step = decide(facts)
        if step is Do.ASK and facts.overwrites:
            step = _ask_about_overwrite(place, slot, facts, answers, made)
        elif step is Do.ASK and held.get(place.unit(name)) is not Do.REVIVE:
            step = decide(facts._replace(answer=made.report.ask(_question(store, slot), answers) or ""))
            if step is not Do.REMOVE:
                held[place.unit(name)] = step
        if facts.cloned and not facts.current:
            text = f"{place.show(place.unit(name))} is a git clone, so changes from elsewhere are left to git"
            made.report.news(text, standing=True)
        if step is not Do.NOTHING:
            due.append((slot, key, step))
    for slot, key, step in due:
        fate = held.get(place.unit(slot.name))
        if step is Do.WRITE or not fate:
            made.steps.append(Step(place, slot.name, key if step is Do.WRITE else None, slot))
        elif fate is Do.REVIVE and not store.is_live(slot.key):
            made.revive[slot.key] = store.content(slot.key)
    if held:
        made.waiting.add(place)


def _ask_about_overwrite(place: Place, slot: Slot, facts: Copy, answers: Answers, made: Plan) -> Do:
    store, key = place.store, slot.key
    was, now = store.content(key, slot.base), store.content(key)
    names = values_at_stake(place, slot)
    why = f"another device wrote over the line with {first_few(names)}"
    summary = f"{place.show(slot.name)} is not updated: {why}"
    options = {
        APPROVE: "updated, with the value left in a backup",
        REJECT: "that edit is taken back everywhere",
    }

    def detail(show_secrets: bool) -> str:
        return difference(text_of(store, key, was, show_secrets), text_of(store, key, now, show_secrets))

    question = Pending("overwritten", key, summary, options, store.history(key).heads, detail)
    step = decide(facts._replace(answer=made.report.ask(question, answers) or ""))
    if step is Do.WRITE:
        return step
    if step is Do.REVIVE:
        from memsync.sync.repairs.undo import with_values_back  # loads parsers

        made.revive[key] = with_values_back(store, slot, names)
    made.waiting.add(place)
    return Do.NOTHING


def _facts(store: Store, place: Place, slot: Slot, key: Key | None) -> Copy:
    item, blocked = key and store.items.get(key), place.is_blocked(slot.name)
    live = bool(item and not item.deleted)
    withholds = bool(key and not live and slot.values and _deleters(store, slot.key))
    is_behind = bool(item and item.heads != slot.base)
    return Copy(
        current=bool(item and not is_behind and not slot.owed and slot.name not in place.stale),
        overwrites=bool(live and is_behind and slot.values and values_at_stake(place, slot)),
        live=live,
        blocked=blocked,
        unwanted=blocked and _is_unwanted(store, place, slot),
        leaving=place.is_leaving,
        cloned=place.unit(slot.name) in place.clones,
        surplus=slot.name in place.surplus,
        withholds=withholds and (place.layout is not Layout.SERVERS or may_be_renamed(store, slot)),
    )


def _is_unwanted(store: Store, place: Place, slot: Slot) -> bool:
    if slot.tracked or slot.made == BY_USER or is_wanted(place, slot.key.name):
        return False
    origin = store.origin(place.provider)
    return all(record.origin != origin for record in store.history(slot.key).records.values())


def _deleters(store: Store, key: Key) -> set[str]:
    """The other devices that have deleted an item."""
    history = store.history(key)
    devices = {history.records[head].origin.device for head in history.heads}
    return set() if store.is_live(key) else devices - {store.device.id}


def _question(store: Store, slot: Slot) -> Pending:
    deleter = store.device_name(min(_deleters(store, slot.key)))
    summary = f"{slot.key.label} was deleted on {deleter}, but holds private text or a secret here"
    options = {APPROVE: "deleted here too", REJECT: "brought back everywhere"}
    return Pending("incoming-delete", slot.key, summary, options, store.history(slot.key).heads)
