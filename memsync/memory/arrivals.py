"""Noting what a sync has written to the agents' files, for the hooks to tell the sessions that are open."""

import contextlib
import os
import time
from dataclasses import dataclass
from difflib import SequenceMatcher

from memsync.fast.news import LONGEST, MOST_ARRIVALS, Arrival, News
from memsync.formats.blocks import hide
from memsync.kinds import kind_of
from memsync.model.keys import GLOBAL, OWN, Scope
from memsync.places.base import Place
from memsync.places.projects import Checkout
from memsync.reports import DELETED, IN, MIRROR, Change, Report
from memsync.store.backups import Backup
from memsync.store.texts import with_texts
from memsync.sync.options import Source
from memsync.system.environment import is_within

_EVERYWHERE = (GLOBAL, OWN, "agent")  # the tiers of the items that belong to no project


@dataclass(eq=False, repr=False)
class Arrivals(Source):
    _told: int = 0

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        changes, self._told = done.changes[self._told :], len(done.changes)
        paths, new = self.home.paths, list(filter(_is_news, changes))[:MOST_ARRIVALS]
        if new and not self.options.dry_run and os.path.isdir(paths.listeners):
            with contextlib.suppress(OSError):  # the files are written, which is what a sync is for
                News(paths).add([each for change in new if (each := self._arrival(change, places))])
        return Report()

    def _arrival(self, change: Change, places: list[Place]) -> Arrival | None:
        # The innermost, since an agent's folder is a place too, and holds the notes of every project.
        around = (each for each in places if is_within(change.path, each.path))
        place = max(around, key=lambda each: len(each.path), default=None)
        folders: tuple[str, ...] = ()
        if place and place.tree:
            folders = (place.tree.root,)
        elif place and place.checkout:
            folders = (place.checkout.root, *(tree.root for tree in place.checkout.trees))
        elif Scope.parse(change.key.scope).tier not in _EVERYWHERE:
            return None
        what = self.home.paths.show(change.path)
        if place and place.is_main_or_nested and change.key.kind != place.kind:  # a block in that file
            what = f"The {change.key.kind} {change.key.name} in {what}"
        masked = with_texts(self.store, change._replace(texts=None), show_secrets=False)
        text = _describe(masked, what)
        return time.time(), change.agents, folders, change.key.kind, text


def _is_news(change: Change) -> bool:
    key = change.key
    inner = key.kind == "skill" and not key.name.endswith("/SKILL.md")
    return change.direction in (IN, MIRROR) and kind_of(key.kind).announced and not inner


def _describe(change: Change, what: str) -> str:
    """The first line stands by itself. The texts are the masked ones."""
    if change.action == DELETED:
        return f"{what} was deleted, and no longer applies."
    title = f"{what} was {change.action}."
    before, after = (hide(text, change.agents).splitlines() for text in change.texts or ("", ""))
    if change.key.kind == "skill":
        return "\n".join([title, *[line for line in after if line.startswith("description:")][:1]])
    steps = [step for step in SequenceMatcher(None, before, after).get_opcodes() if step[0] != "equal"]
    new = [line for _, _, _, start, end in steps for line in after[start:end]]
    gone = [line for _, start, end, _, _ in steps for line in before[start:end] if line.strip()]
    parts = [title, *(["New text:", *new] if new else []), *(["No longer there:", *gone] if gone else [])]
    return "\n".join(parts)[: LONGEST + 1]
