"""Whose a memory folder is, where an agent's name for it fits several checkouts."""

import os
from dataclasses import replace

from memsync.errors import UnreadableError
from memsync.model.keys import Scope
from memsync.places.base import Place
from memsync.places.projects import Checkout
from memsync.places.projects.checkout import may_hold_files
from memsync.reports import APPROVE, Answers, Pending, Report
from memsync.store.slots import Slot

_RELEASED = "released folders"  # in the state: places that a kept project has left, each with its root


def owner_of(place: Place, checkouts: list[Checkout], answers: Answers, report: Report) -> Checkout | None:
    """None while it is held. A checkout that has gone takes its own notes out, and leaves the rest."""
    first, *others = sorted(checkouts, key=lambda each: (not each.trees, not each.disowned))
    rivals = [each for each in others if (each.id, each.kept) != (first.id, first.kept)]
    if first.disowned or (rivals and not first.trees):
        return None
    for rival in rivals:
        if rival.trees or (rival.disowned and os.path.isdir(rival.root)):
            both = " and ".join(place.home.paths.show(each.root) for each in (first, rival))
            report.note(
                f"{place.show()} is held: the agent uses it for both {both}. Rename one of the two folders"
            )
            return None
    for gone in (each for each in rivals if each.id != first.id):
        if any(_is_copy(place, slot, gone) for slot in place.slots.values()):
            return replace(gone, leaving=True)
    is_free = first.kept or all(
        _is_released(place, first, each, answers, report) for each in rivals if each.kept
    )
    return first if is_free else None


def _is_copy(place: Place, slot: Slot, gone: Checkout) -> bool:
    """Whether the file holds nothing but what is recorded for that project."""
    if place.store.choices.project(Scope.parse(slot.key.scope).project) != gone.id:
        return False
    try:
        return place.read(slot.name).digest == slot.digest
    except (UnreadableError, OSError):
        return False


def _is_released(place: Place, heir: Checkout, kept: Checkout, answers: Answers, report: Report) -> bool:
    """What was written while both used the folder may tell of the kept project."""
    state, show = place.store.state, place.home.paths.show
    released = state.get(_RELEASED, [])
    if [place.id, kept.root] in released:
        return True
    summary = f"{place.show()} is held: it may have notes of {show(kept.root)}, which is kept local"
    options = {APPROVE: f"its notes are synced as those of {show(heir.root)}"}
    question = Pending("project", None, summary, options, (place.id, kept.root, heir.id))
    if may_hold_files(place.path) and not report.ask(question, answers):
        return False
    state.set(_RELEASED, [*released, [place.id, kept.root]])
    return True
