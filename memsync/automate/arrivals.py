"""Telling the start hooks that wait what a sync has just written."""

import time
from difflib import SequenceMatcher

from memsync.fast.news import LONGEST, Arrival, News
from memsync.fast.queue import Request
from memsync.fast.snapshot import Snapshot
from memsync.reports.report import DELETED, OUT, Change
from memsync.sync.run import Run
from memsync.sync.source import Source
from memsync.system.environment import Environment
from memsync.system.paths import is_within

_LOADED_AT_START = ("instructions", "import", "rule", "note", "skill")
_MOST = 200


class Arrivals(Source):
    """The last source of a run: its turn comes once the slots are written, and before the push."""

    def __init__(self, starts: list[Request]) -> None:
        self._starts = starts
        self._told = 0

    def apply(self, run: Run) -> None:
        report = run.report
        changes, self._told = report.changes[self._told :], len(report.changes)
        arrivals: list[Arrival] = []
        for change in [each for each in changes if _is_news(each)][:_MOST]:
            place = next((each for each in run.places if is_within(change.path, each.path)), None)
            folders: tuple[str, ...] = ()
            if place and place.tree:
                folders = (place.tree.root,)
            elif place and place.checkout:
                folders = (place.checkout.root, *(tree.root for tree in place.checkout.trees))
            text = _describe(change, run.paths.show(change.path))
            arrivals.append((time.time(), change.agents, folders, change.key.kind, text))
        attention = [f"{each.summary}: {each.command}" for each in report.pending.values()]
        News(run.paths).add(arrivals, attention)
        # After a failure the hooks wait for the push too, to learn whether the failure has passed.
        snapshot = Snapshot.load(Environment.current())
        if not report.failure and not (snapshot and snapshot.failure):
            run.commit()
            for request in self._starts:
                request.close()


def _is_news(change: Change) -> bool:
    key = change.key
    inner = key.kind == "skill" and not key.name.endswith("/SKILL.md")
    return change.direction != OUT and key.kind in _LOADED_AT_START and not inner


def _describe(change: Change, path: str) -> str:
    """The first line stands by itself. The texts are the masked ones."""
    if change.action == DELETED:
        return f"{path} was deleted, and no longer applies."
    title = f"{path} was {change.action}."
    before, after = (text.splitlines() for text in change.texts or ("", ""))
    if change.key.kind == "skill":
        return "\n".join([title, *[line for line in after if line.startswith("description:")][:1]])
    steps = [step for step in SequenceMatcher(None, before, after).get_opcodes() if step[0] != "equal"]
    new = [line for _, _, _, start, end in steps for line in after[start:end]]
    gone = [line for _, start, end, _, _ in steps for line in before[start:end] if line.strip()]
    parts = [title, *(["New text:", *new] if new else []), *(["No longer there:", *gone] if gone else [])]
    return "\n".join(parts)[: LONGEST + 1]
