from dataclasses import replace

import pytest

from memsync.model.history import History
from memsync.model.withdrawn import Withdrawn
from memsync.sync import deletes
from memsync.sync.repairs import stage
from tests.simulation.__main__ import play

SEEDS = [*range(8), *range(100_000, 100_006), *range(200_000, 200_004), *range(300_000, 300_008)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_history_loses_nothing(seed):
    assert play(seed) == "", f"replay it: python -m tests.simulation {seed}"


def edits_that(change):
    make = History._make

    def faulty(history, key, base, origin, at, digest, **changes):
        return make(history, key, base, origin, at, digest, **change(changes))

    return History, "_make", faulty


def only_the_latest_head():
    view = History.view

    def faulty(history, base=None):
        latest = sorted(history.heads, key=lambda head: history.records[head].at)[-1:]
        return view(history, latest if base is None else base)

    return History, "view", faulty


def tombstones_that_win():
    view = History.view

    def faulty(history, base=None):
        right = view(history, base)
        return replace(right, deleted=right.deleted or right.survived)

    return History, "view", faulty


FAULTS = {
    "the last writer wins": only_the_latest_head,
    "an edit removes no lines": lambda: edits_that(lambda changes: changes | {"removed": ()}),
    "a delete beats an edit": tombstones_that_win,
    "a delete leaves no tombstone": lambda: (
        deletes,
        "_delete",
        lambda store, place, slots, report: None,
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(monkeypatch, fault):
    monkeypatch.setattr(*FAULTS[fault]())
    problem = next(filter(None, map(play, range(40))))
    assert problem.startswith("AssertionError") and "unexpected" not in problem
    assert any(words in problem for words in ("should be", "is back", "not converged"))


def test_withdrawn_text_that_leaves_is_caught(monkeypatch):
    monkeypatch.setattr(Withdrawn, "__bool__", lambda withdrawn: False)
    assert "withdrawn text has left" in next(filter(None, map(play, range(100_000, 100_040))))


def test_a_line_under_the_wrong_heading_is_caught(monkeypatch):
    monkeypatch.setattr(stage, "repair", lambda store, keys: None)
    assert any("should be under" in play(seed) for seed in range(200_000, 200_040))


ONCE_FAILED = [11443, 20396, 20727, 33669, 40215, 40895, 41280, 200132]
ONCE_FAILED += [200406, 200409, 200455, 200528, 200541, 200553, 300130, 300174, 300176, 300193]
ONCE_FAILED += [300390, 301163, 301289, 301300, 302018, 302025, 302228, 302229, 303241, 303265]


@pytest.mark.parametrize("seed", ONCE_FAILED)
def test_histories_that_once_failed(seed):
    """Questions that outlived their reasons, old copies of merges, a forgotten purge, and hidden moves."""
    assert play(seed) == ""
