"""The work on this device: scan the slots, record edits, plan, write."""

from memsync.git.checkout import could_be_committed
from memsync.model.keys import GLOBAL, Key
from memsync.places import projects
from memsync.places.base import Place
from memsync.places.find import PlaceFinder, choice_places
from memsync.sync import apply as write
from memsync.sync import cover, instructions, plan
from memsync.sync.changed import Resting
from memsync.sync.conflicts import settle_conflicts
from memsync.sync.deletes import revive_skills
from memsync.sync.first_sight import record_newcomers
from memsync.sync.pointers import keep_fallbacks_loaded
from memsync.sync.record import record_edits
from memsync.sync.run import Run
from memsync.sync.scan import scan
from memsync.sync.survey import survey
from memsync.trust import admission as trust
from memsync.trust import purge

_PASSES = 4


class CalledOffError(Exception):
    """The plan was refused, so nothing is written, published or remembered."""


def sync_slots(run: Run, resting: Resting) -> None:
    """Pass over the slots, and again if a file changed between our read and our write."""
    for number in range(1, _PASSES + 1):
        run.again, run.last_pass = False, number == _PASSES
        run.report.pending.clear()
        settled = len(run.report.settled)
        _record(run, resting)
        actions = _plan(run) if run.options.write else []
        _approve_plan(run, actions)
        if run.options.dry_run:
            _pretend(run, actions)
            break
        run.commit()
        write.back_up_clashes(run)
        write.write(run, actions)
        keep_fallbacks_loaded(run, actions)
        # One answer can make another question needless.
        run.again |= len(run.report.settled) > settled and bool(run.report.pending)
        # What could not be made may have had a file or folder in its way that has now gone.
        run.again |= any(action.new is None and action.place.unfinished for action in actions)
        for checkout in run.checkouts:
            if checkout.leaving:
                projects.forget(run, checkout)
                run.again = True
        run.commit()
        if not run.again:
            break
    for source in run.options.sources:
        source.apply(run)
    survey(run, _usable(run.places))


def _usable(places: list[Place]) -> list[Place]:
    return [place for place in places if place.active and not place.unknown]


def _record(run: Run, resting: Resting) -> None:
    """Find the places, and turn what changed in them into records."""
    run.to_back_up.clear()
    run.places = []
    # The choices in our own config come first, since they say what the other slots stand for.
    _look_at(run, choice_places(run))
    run.choices.load_tables()
    _follow_rename(run)
    run.checkouts = projects.Projects(run).find()
    places = PlaceFinder(run).find(run.checkouts)
    places += [place for source in run.options.sources for place in source.places(run)]
    resting.start(places)
    while woken := resting.wake():
        _look_at(run, woken)
    if act := run.options.act:
        run.options.act = None
        act(run)
    for source in run.options.sources:
        source.record(run)
    trust.ask_about_held(run)
    revive_skills(run)
    instructions.settle_apart(run, _usable(run.places))
    settle_conflicts(run, [place for place in places if place.active])
    while woken := resting.wake():
        _look_at(run, woken)
    purge.recall_values(run)
    # A delete that was held needs no answer once a mirror's delete has done the same.
    held = (
        slot
        for place in run.places
        for slot in place.slots.values()
        if slot.held and slot.name not in place.entries
    )
    run.again |= not all(run.store.is_live(slot.key) for slot in held)


def _follow_rename(run: Run) -> None:
    """Items that were kept to this device under its old name stay its own."""
    old, new = run.state.get("name", run.device.name), run.device.name
    run.state.set("name", new)
    for pattern, rule in run.choices.table("keep", None).items():
        if old != new and old in rule.get("devices", ()):
            names = [new if each == old else each for each in rule["devices"]]
            run.choose(Key(GLOBAL, "keep", pattern), rule | {"devices": names})
            run.choices.load_tables()


def _look_at(run: Run, places: list[Place]) -> None:
    run.places += places
    scan(run, places)
    for tree in dict.fromkeys(place.tree for place in places):
        if tree:
            tree.ask_git()
    purge.block_purged(run, _usable(places))
    readable = [place for place in _usable(places) if not (place.checkout and place.checkout.leaving)]
    record_edits(run, readable)
    record_newcomers(run, readable)


def _plan(run: Run) -> list[plan.Action]:
    writable = [place for place in _usable(run.places) if not place.row.read_only]
    updates = [action for place in writable for action in plan.updates(run, place)]
    return updates + list(cover.creations(run, run.places))


def _pretend(run: Run, actions: list[plan.Action]) -> None:
    for action in actions:
        run.report.changes.append(action.change)
        if action.slot:
            run.slots.save(action.slot)


def _drift(run: Run, actions: list[plan.Action]) -> int:
    """How many of a checkout's files cannot be read, or are out of step with mirrors that git carries."""
    paths = {action.change.path for action in actions if action.key.scope.startswith("checkout:")}
    unread = [
        place for place in run.places if place.tree and place.tree.config and place.active and place.failed
    ]
    return sum(map(could_be_committed, paths)) + len(unread)


def _approve_plan(run: Run, actions: list[plan.Action]) -> None:
    report, confirm = run.report, run.options.confirm
    if run.strategy == "fail" and not run.options.decisions:
        report.stopped = len(report.conflicts) + (_drift(run, actions) if run.options.dry_run else 0)
    if not confirm and not report.stopped:
        return
    run.options.confirm = None
    recorded = list(report.changes)
    report.changes += [action.change for action in actions]
    if report.stopped or not (confirm and confirm(report)):
        raise CalledOffError
    report.changes = recorded
