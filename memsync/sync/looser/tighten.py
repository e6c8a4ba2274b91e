"""Keeping the settings that restrict servers and skills in step. A restriction is written before its item."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from memsync import causes
from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.formats.restrictions.manual import POLICY_FILE, SKILL_FILE
from memsync.git import checkout as git
from memsync.kinds import KINDS, SETTINGS
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.entries import ServersPlace
from memsync.places.restrictions.skills import ADDED_POLICY
from memsync.places.skills import SkillsPlace
from memsync.places.versions import key_of
from memsync.reports import CHANGED, MIRROR, Answers, Change, Report
from memsync.store.backups import Backup
from memsync.sync.changes import report_edit
from memsync.sync.looser.lifts import settle_lifts
from memsync.sync.render import Action
from memsync.sync.steps import Step
from memsync.system.environment import is_within
from memsync.system.writes import read_if_there, replace_file


class Guarding(NamedTuple):
    """One file beside a place that has to change."""

    place: Place
    path: str
    edited: Callable[[bytes | None], bytes | None]
    units: set[str]
    change: Change


@dataclass(eq=False, repr=False)
class Tightening(Step):
    def __post_init__(self) -> None:
        self._places: list[ServersPlace | SkillsPlace] = []
        self._files: list[Guarding] = []
        self._switched: list[tuple[SkillsPlace, Key]] = []

    def record(self, places: list[Place], answers: Answers) -> Report:
        """Record the skills' switches. A server's are in its slot."""
        self._places += [p for p in places if isinstance(p, ServersPlace | SkillsPlace) and p.is_writable]
        report, skills = Report(), [p for p in places if isinstance(p, SkillsPlace) and p.is_usable]
        for place in skills:
            for slot in place.guarded.record():
                report_edit(report, place, slot, CHANGED, slot.base, slot.base)
        for place in skills:
            place.guarded.keep_states()
        for each in self._places:
            for path, units in each.guarded.wiped.items():
                text = f"{each.home.paths.show(path)} was rewritten without the restrictions of {each.kind}"
                text += f" {', '.join(sorted(units))}, so they are put back. To lift one, change only that"
                report.news(text)
        return report

    def settle(self, places: list[Place], answers: Answers) -> Report:
        return settle_lifts(self.store, [p for p in self._places if isinstance(p, ServersPlace)], answers)

    def mark_stale(self) -> None:
        """Have the copies written again that lack a restriction which they could have."""
        for place in self._places:
            place.guarded.forget_gone_clauses()
            for name, slot in place.slots.items():
                is_there = name in place.entries and not place.is_blocked(name)
                if is_there and self.store.is_live(slot.key) and place.lags(name, slot.key):
                    place.stale.setdefault(name, slot)

    def plan(self, actions: list[Action]) -> Report:
        """Rendering a server has planned its settings already."""
        by_place: dict[Place, list[Action]] = {}
        for action in actions:
            by_place.setdefault(action.place, []).append(action)
        for place in self._places:
            its = by_place.get(place, [])
            place.guarded.tidy()
            if isinstance(place, SkillsPlace):
                self._plan_skills(place, [each for each in its if each.name.partition("/")[2] == SKILL_FILE])
            # Another pass then follows the removal, and sees to what is left over.
            marked = {*place.guarded.noted("manual"), *(each.unit for each in place.guarded.clauses())}
            place.unfinished |= any({each.name, each.key.unit} & marked for each in its if not each.new)
            place.lagging |= place.guarded.is_holding
            for settings in place.guarded.files.values():
                if units := {edit.unit for edit in settings.edits}:
                    self._files.append(_guarding(place, settings.path, settings.edited, units))
        self.changes = [each.change for each in self._files]
        return Report()

    def _may_lift(self, actions: list[Action]) -> bool:
        """Whether another pass must follow, as a rule that all agents have kept may be going."""
        holding = [place for place in self._places if place.guarded.is_holding]
        return bool(holding) and any(
            each.place in holding or KINDS[each.place.kind].resource == SETTINGS for each in actions
        )

    def _plan_skills(self, place: SkillsPlace, mains: list[Action]) -> None:
        arriving = [each.key for each in mains if not each.old]
        leaving = {each.key.unit for each in mains if not each.new}
        self._switched += [(place, key) for key in place.guarded.plan_switches(arriving, leaving).values()]
        for unit, skill in place.guarded.plan_policies(arriving, leaving).items():
            path = place.file(f"{unit}/{POLICY_FILE}")
            self._files.append(_guarding(place, path, partial(_policy, bool(skill)), {unit}))

    def write(self, actions: list[Action], backup: Backup) -> Report:
        """No action follows for a unit whose restrictions could not be written."""
        report, failed = Report(), set[tuple[Place, str]]()
        for each in self._files:
            each.place.unfinished = True
            try:
                if _write(each, backup):
                    report.changes.append(each.change)
            except (UnreadableError, UnwritableError, OSError) as error:
                failed.update((each.place, unit) for unit in each.units)
                shown, units = each.place.home.paths.show(each.path), ", ".join(sorted(each.units))
                report.note(
                    f"{shown} is not written, so neither is {units}: {cause(error)}", cause=causes.UNWRITTEN
                )
        for place, skill in self._switched:
            if (place, skill.name) not in failed:
                place.guarded.followed(skill)
        # A config file is written whole, with all that is planned for it.
        configs = {place.real for place, _ in failed if isinstance(place, ServersPlace)}
        stopped = {a for a in actions if a.place.real in configs or (a.place, a.key.unit) in failed}
        for action in stopped:
            action.place.unfinished = True
        actions[:] = [action for action in actions if action not in stopped]
        # Other places may read the same settings.
        self.unfinished = bool(report.changes) or self._may_lift(actions)
        return report


def _policy(is_due: bool, old: bytes | None) -> bytes | None:
    return (
        (ADDED_POLICY if is_due else None) if old is None or old.replace(b"\r", b"") == ADDED_POLICY else old
    )


def _guarding(
    place: Place, path: str, edited: Callable[[bytes | None], bytes | None], units: set[str]
) -> Guarding:
    name = f"{min(units)}/{SKILL_FILE}" if isinstance(place, SkillsPlace) else min(units)
    key = key_of(place, name) or Key(place.own, place.kind, name)
    change = Change(MIRROR, CHANGED, key, place.store.device.name, place.provider, path, (*place.agents,))
    return Guarding(place, path, edited, units, change)


def _write(guarding: Guarding, backup: Backup) -> bool:
    place, path = guarding.place, os.path.realpath(guarding.path)
    old = read_if_there(path)
    if (new := guarding.edited(old)) == old:
        return False
    if old is not None:
        backup.save(path, old)
    elif place.checkout and not (guarding.change.key.is_the_teams and _is_shared(guarding)):
        for tree in (each for each in place.checkout.trees if each.git_dir and is_within(path, each.root)):
            git.exclude(tree, [os.path.relpath(path, tree.root).replace(os.sep, "/")])
    replace_file(path, old, new)
    with contextlib.suppress(OSError):  # a folder that still holds something stays
        for folder in (os.path.dirname(path), os.path.dirname(os.path.dirname(path))) if new is None else ():
            os.rmdir(folder)
    return True


def _is_shared(guarding: Guarding) -> bool:
    """A skill's switch is always one person's."""
    return isinstance(guarding.place, ServersPlace) or is_within(guarding.path, guarding.place.path)
