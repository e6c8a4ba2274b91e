"""The work on this device. A pass calls the stages: find, scan, record, plan, render, apply."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from memsync.exchange.publish import Stays
from memsync.git.checkout import could_be_committed
from memsync.home import Home
from memsync.model.keys import GLOBAL, Key
from memsync.places import projects
from memsync.places.base import Place
from memsync.places.bind import is_yet_to_join
from memsync.places.find import PlaceFinder, choice_places
from memsync.places.folders.clones import following_clones
from memsync.places.restrictions import allowances
from memsync.places.values.renames import follow_renames
from memsync.places.values.variables import give_up_taken_variables
from memsync.reports import ADDED, OUT, Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.store.texts import with_texts
from memsync.sync import instructions, scan
from memsync.sync.apply import apply, back_up_clashes, close_files_with_secrets
from memsync.sync.asking import Asking
from memsync.sync.changed import Changed
from memsync.sync.changes import is_synced
from memsync.sync.claims.holding import end_holds, settle_claims, take_claims
from memsync.sync.conflicts import settle_conflicts
from memsync.sync.deletes import revive_skills
from memsync.sync.edits import Edit
from memsync.sync.options import Options, Source
from memsync.sync.plan import plan
from memsync.sync.pointers import keep_fallbacks_loaded, may_double, settle_doubles
from memsync.sync.record import record
from memsync.sync.render import Action, render
from memsync.sync.steps import Step, due
from memsync.sync.withheld import Withheld, mark_dirty
from memsync.trust import carrying, claims
from memsync.trust.approval import ask_about_held
from memsync.trust.remote import Remote

_PASSES = 4


@dataclass(eq=False, repr=False)
class Pass:
    """What one pass has found, and what it will write."""

    checkouts: list[projects.Checkout] = field(default_factory=list)
    found: list[Place] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)  # those of them that have been scanned
    clashes: list[Edit] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    ended_holds: dict[str, str] = field(default_factory=dict)  # each pattern with its answer
    withheld: Stays = lambda key, ids: True  # nothing leaves before a pass has looked
    unfinished: bool = False  # something changed under it, so another must follow
    report: Report = field(default_factory=Report)


class Passes:
    """Calls the stages in order. A person is asked only between them."""

    def __init__(
        self, home: Home, remote: Remote, options: Options, changed: Changed, sources: Sequence[Source]
    ) -> None:
        self._home = home
        self._remote = remote
        self._store = remote.store
        self._options = options
        self._changed = changed
        self._sources = sources
        self._asking = Asking(home.config, options)
        self._confirm = options.confirm

    def run(self, report: Report, backup: Backup, started: Pass | None = None) -> Pass | None:
        """Pass over the slots until nothing changes under a pass. None if the plan was refused.

        `started` was observed before a command made its change, so another pass always follows it.
        """
        for number in range(1, _PASSES + 1):
            is_started = started is not None and number == 1
            this = self._planned(started) if started and is_started else self._planned_with_answers(report)
            settled = bool(this.report.settled.keys() - report.settled.keys())
            report.pending, report.projects, report.gone_projects, report.waiting_projects = {}, [], [], []
            report.add(self._described(this.report))
            if not self._is_agreed(report, this):
                return None
            if self._options.dry_run:
                report.changes += [change for step in this.steps for change in step.changes]
                report.add(self._described(_pretend(self._store, this.actions)))
                break
            report.add(self._described(self._write(this, backup, is_last=number == _PASSES)))
            # One answer can make another question needless.
            this.unfinished |= is_started or (settled and bool(report.pending))
            if not this.unfinished:
                break
        if self._options.texts:
            show = self._options.show_secrets
            report.details = {id: each.detail(show) for id, each in report.pending.items()}
        return this

    def observe(self) -> Pass:
        """Find the places, and turn what changed in them into records."""
        home, store, options, stamps = self._home, self._store, self._options, self._changed.stamps
        this = Pass()
        # The choices in our own config come first, since they say what the other slots stand for.
        self._look_at(this, choice_places(home, store))
        store.choices.load_tables()
        _follow_rename(store)
        if take_claims(home, self._remote):
            self._changed.look_at_everything()
        finder = projects.Projects(home, store, stamps, self._asking.answers)
        this.checkouts, named = finder.find([options.folder, options.filters.project], search=options.search)
        place_finder = PlaceFinder(home, store, stamps, options.filters, options.folder)
        this.found, found = place_finder.find(
            this.checkouts,
            self._asking.answers,
            agrees=options.agrees,
            typed=options.typed,
            once=options.once,
        )
        this.report.add(named, found)
        for source in self._sources:
            places, found = source.places(this.checkouts)
            this.found += places
            this.report.add(found)
        self._add_places_of_steps(this)
        self._changed.start(this.found)
        self._look_at_found(this)
        if any(key.kind == "added" for key in store.touched):  # what was just recorded may name a script
            self._changed.add(self._add_places_of_steps(this))
            self._look_at_found(this)
        return this

    def _steps(self, this: Pass, kinds: Iterable[type[Step]]) -> list[Step]:
        """The pass's steps of these kinds. Those that it lacks join it."""
        made = {type(step): step for step in this.steps}
        values = self._home, self._store, self._changed.stamps, this.found
        steps = [made.get(kind) or kind(*values) for kind in kinds]
        this.steps += [step for step in steps if type(step) not in made]
        return steps

    def _add_places_of_steps(self, this: Pass) -> list[Place]:
        new: list[Place] = []
        for step in self._steps(this, due.for_found(self._store, this.found)):
            places, found = step.places(self._options.filters)
            new += places
            this.report.add(found)
        this.found += new
        return new

    def _look_at_found(self, this: Pass) -> None:
        self._store.slots.is_synced = partial(is_synced, {place.id: place for place in this.found})
        mark_dirty(self._store, this.found)
        self._catch_up(this)

    def _catch_up(self, this: Pass) -> None:
        while places := self._changed.next():
            self._look_at(this, places)

    def _look_at(self, this: Pass, places: list[Place]) -> None:
        scanned = scan.scan(self._store, places, self._changed.stamps)
        with following_clones([place for place in places if place.is_usable]):
            recorded, clashes = record(self._store, places, self._asking.answers, self._options.progress)
        this.report.add(scanned, recorded)
        for step in self._steps(this, due.for_scanned(places)):
            this.report.add(step.record(places, self._asking.answers))
        this.places += places
        this.clashes += clashes

    def _planned(self, this: Pass) -> Pass:
        """Settle what concerns whole items, then work out the writes."""
        store, answers, narrows = self._store, self._asking.answers, self._options.filters.narrows
        this.report.add(*(source.record(this.checkouts, answers) for source in self._sources))
        listed = {project.id for project in this.report.projects}  # a source may know one with no checkout
        this.report.waiting_projects = [each for each in this.report.waiting_projects if each not in listed]
        this.report.add(ask_about_held(self._remote, answers))
        follow_renames(store, this.places)
        this.report.add(
            give_up_taken_variables(store),
            carrying.take(self._remote, answers),
            revive_skills(store),
            instructions.settle_apart(store, this.places, answers),
            settle_doubles(store, this.places, answers),
            settle_conflicts(store, [place for place in this.found if place.active], answers, narrows),
        )
        carrying.ask_for_scans(self._remote)
        self._catch_up(this)
        for step in this.steps:
            step.mark_dirty()
        self._catch_up(this)
        this.report.add(*(step.settle(this.places, answers) for step in this.steps))
        withheld, claimed = Withheld(self._home, store, this.found, self._sources), self._home.spaces.held
        about_claims, this.ended_holds = settle_claims(self._home, self._remote, this.checkouts, answers)
        this.report.add(about_claims)
        this.withheld = lambda key, ids: self._has_new_claims() or withheld(key, ids)
        this.report.add(scan.problems(this.places), withheld.ask(answers))
        told = this.report.changes
        this.report.changes = [
            each for each in told if each.direction != OUT or not withheld.is_orphan(each.key)
        ]
        # A delete that was held needs no answer once a mirror's delete has done the same.
        held = [s for p in this.places for s in p.slots.values() if s.held and s.name not in p.entries]
        this.unfinished = not all(store.is_live(slot.key) for slot in held)
        if claimed != self._home.spaces.held:
            self._changed.look_at_everything()
            this.unfinished = True
        if self._options.write:
            for step in this.steps:
                step.mark_stale()
            self._plan_writes(this)
            this.report.add(*(step.plan(this.actions) for step in this.steps))
        return this

    def _has_new_claims(self) -> bool:
        """A lost race has brought them, so nothing more leaves until the next sync has read them."""
        has_news = not self._home.spaces.own and claims.has_news(self._remote)
        self._changed.stamps.unfinished |= has_news
        return has_news

    def _plan_writes(self, this: Pass) -> None:
        store = self._store
        while (made := plan(store, this.places, self._asking.answers)).revive or made.delete or made.allow:
            for allowed in made.allow:
                allowances.allow(store, *allowed)
            for key, content in made.revive.items():
                store.put(key, content)
            for key in made.delete:
                store.delete(key)
            this.report.settled |= made.report.settled
            this.unfinished = True
        for place in made.waiting:
            place.unfinished = True
        for place in made.lagging:
            place.lagging = True
        this.report.add(made.report)
        steps, tried, refused = made.steps, set(), set()
        while steps:
            rendered = render(store, steps)
            for slot in rendered.moved:
                store.slots.save(slot)
            this.actions += rendered.actions
            this.unfinished |= rendered.outdated
            this.report.add(rendered.report)
            # What one place cannot hold may fit another that reaches the same agent.
            refused |= rendered.refused
            tried |= {(place, name) for place, name, key, _ in steps if (place, key) not in refused}
            steps = plan(store, this.places, self._asking.answers, refused).steps if rendered.refused else []
            steps = [step for step in steps if not step.slot and (step.place, step.name) not in tried]

    def _planned_with_answers(self, report: Report) -> Pass:
        """A pass that leaves questions for a prompt is rolled back, and made again with the answers."""
        store = self._store
        touched, made = set(store.touched), set(store.made)
        if self._asking.prompt:
            store.state.set_savepoint()
        while True:
            this = self._planned(self.observe())
            if not self._asking.ask(list(this.report.pending.values()), report):
                return this
            store.roll_back(touched, made)

    def _is_agreed(self, report: Report, this: Pass) -> bool:
        options, confirm, self._confirm = self._options, self._confirm, None
        if self._asking.strategy == "fail" and not options.decisions:
            report.stopped = len(report.conflicts) + (_drift(self._home, this) if options.dry_run else 0)
        recorded = report.changes
        report.changes = recorded + [action.change for action in this.actions]
        if report.stopped or (confirm and not confirm(report, self._store, this.found)):
            return False
        report.changes = recorded
        return True

    def _write(self, this: Pass, backup: Backup, *, is_last: bool) -> Report:
        store = self._store
        store.commit()
        if this.ended_holds:
            end_holds(self._home, this.ended_holds)
            self._changed.look_at_everything()
            this.unfinished = True
        back_up_clashes(store, backup, this.clashes)
        report = Report().add(*(step.write(this.actions, backup) for step in this.steps))
        applied = apply(store, this.actions, backup, self._changed.stamps, self._options.progress)
        for step in this.steps:
            step.remember()
            this.unfinished |= step.unfinished
        report.add(applied.report, keep_fallbacks_loaded(self._home, this.actions))
        if self._options.write:
            report.add(close_files_with_secrets(this.places))
        # A file that could not be made may fit now, if what stood in its way was removed.
        cleared = any(action.new is None and action.place.unfinished for action in this.actions)
        leaving = [checkout for checkout in this.checkouts if checkout.leaving]
        for checkout in leaving:
            projects.forget(store, checkout)
        cleared |= any(action.place.is_leaving for action in this.actions)
        made = (each for each in this.actions if not each.old and each.name in each.place.slots)
        this.unfinished |= any(is_yet_to_join(each.place, each.key) for each in made)
        this.unfinished |= may_double(this.places, this.actions)
        this.unfinished |= bool(applied.overtaken or applied.raced.notes or cleared or leaving)
        store.commit()
        return report.add(applied.raced) if is_last else report

    def _described(self, report: Report) -> Report:
        if self._options.texts:
            show = self._options.show_secrets
            report.changes = [with_texts(self._store, each, show) for each in report.changes]
        return report


def _follow_rename(store: Store) -> None:
    """Items that were kept to this device under its old name stay its own."""
    old, new = store.state.get("name", store.device.name), store.device.name
    store.state.set("name", new)
    for pattern, rule in store.choices.table("keep").items():
        if old != new and old in rule.get("devices", ()):
            names = [new if each == old else each for each in rule["devices"]]
            store.choose(Key(GLOBAL, "keep", pattern), rule | {"devices": names})
            store.choices.load_tables()


def _pretend(store: Store, actions: list[Action]) -> Report:
    for action in actions:
        if action.slot:
            store.slots.save(action.slot)
    return Report(changes=[action.change for action in actions])


def _drift(home: Home, this: Pass) -> int:
    """How many of a checkout's files cannot be read, or are out of step with mirrors that git carries."""
    # A block may have been removed on purpose, which only the device that saw it knows.
    due = (each for each in this.actions if each.change.key == each.key or each.change.action != ADDED)
    paths = {action.change.path for action in due if action.key.is_the_teams}
    unread = [place for place in this.places if place.settings and place.active and place.failed]
    return sum(could_be_committed(path, home.environment) for path in paths) + len(unread)
