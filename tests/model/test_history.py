import random
from dataclasses import replace

import pytest

from memsync.model import records
from memsync.model.changes import Add
from memsync.model.content import Content
from memsync.model.diff import matches
from memsync.model.history import History
from memsync.model.records import Record
from tests.model.helpers import GUIDE, KEY, ORIGIN, Item, forked


def test_a_delete_sticks_until_the_item_is_made_again():
    item = forked("a\nb\n")
    item.delete(item.heads)
    assert (item.view.deleted, item.view.survived, item.text) == (True, False, "a\nb\n")
    assert item.history.view(list(item.history.records)).deleted
    item.edit(item.heads, "b\nc\n")
    assert (item.view.deleted, item.text) == (False, "b\nc\n")


def test_an_edit_survives_a_delete():
    item = forked("a\n")
    root = item.heads
    item.edit(root, "a\nb\n")
    item.delete(root)
    assert (item.view.deleted, item.view.survived, item.text) == (False, True, "a\nb\n")
    item.edit(item.heads, "a\nb\n")
    assert (len(item.heads), item.view.survived) == (1, False)


def test_an_unrelated_tombstone_counts_for_nothing():
    item = Item()
    item.delete(item.edit(item.edit([], "old\nshared\n", a=1), "old\n", a=1))
    fresh = item.edit([], "shared\nnew\n")
    assert (item.view.content, item.view.survived) == (Content({}, "shared\nnew\n"), False)
    item.edit(item.heads, "shared\nnew\nmore\n")
    item.edit(fresh, "new\n")
    assert item.view.content == Content({}, "new\nmore\n")


def test_match():
    item = Item()
    first = item.edit([], "a\n")
    again = item.edit(item.edit(first, "b\n"), "a\n", _eol="crlf")
    item.edit(again, "a\nx\n")
    item.edit(again, "a\ny\n")
    assert item.history.match(Content({}, "a\nx\ny\n").digest) == item.heads
    assert item.history.match(Content({}, "a\n").digest) == tuple(again)
    assert item.history.match(Content({}, "other\n").digest) is None
    last = item.edit(item.heads, "z\n")
    item.delete(last)
    assert item.history.match(Content({}, "z\n").digest) == tuple(last)
    assert item.history.match("") is None
    assert History().match(Content({}).digest) is None


def test_match_checks_a_claimed_digest():
    (record,) = forked("a\n").history.records.values()
    claimed = Content({}, "b\n").digest
    assert History([replace(record, digest=claimed)]).match(claimed) is None


def test_order_and_descent():
    item = Item()
    root = item.edit([], "a\n", at=50)
    late, early = item.edit(root, "b\n", at=40), item.edit(root, "c\n", at=30)
    join = item.edit(late + early, "d\n", at=10)
    assert [record.id for record in item.history.in_order()] == root + early + late + join
    assert all(item.history.descends(join, record_id) for record_id in item.history.records)
    assert not item.history.descends(late + root, early[0])
    assert not item.history.descends(join, "unknown")


def test_records_in_a_cycle_stay_out():
    a, b = "a" * 20, "b" * 20
    history = History([Record(a, KEY, (b,), ORIGIN, 1), Record(b, KEY, (a,), ORIGIN, 1)])
    assert (history.records, history.heads, history.view().content) == ({}, (), Content({}))


def test_an_unedited_body_needs_no_line_ids(monkeypatch):
    monkeypatch.delattr(records, "outline")
    item = Item()
    item.delete(item.edit(item.edit([], GUIDE), GUIDE, name="x"))
    assert item.text == GUIDE


def test_five_thousand_versions():
    chain = [Record(f"{0:020x}", KEY, (), ORIGIN, 0, runs=((Add(f"{0:012x}", "0\n", "start"),),))]
    for n in range(1, 5000):
        run = (Add(f"{n:012x}", f"{n}\n", f"{n - 1:012x}", 1),)
        chain.append(Record(f"{n:020x}", KEY, (chain[-1].id,), ORIGIN, n, runs=(run,)))
    history = History(reversed(chain))
    assert history.view().content.text == "".join(f"{n}\n" for n in range(5000))
    assert history.in_order() == chain


@pytest.mark.parametrize("kinds", [1, 2, 50, 10**9])
def test_a_small_edit_to_a_long_repetitive_text_is_small(kinds):
    chance = random.Random(kinds)
    lines = [f"line {chance.randrange(kinds)}\n" for _ in range(20_000)]
    item = forked("".join(lines))
    lines[100], lines[19_000] = "one\n", "two\n"
    record = item.history.records[item.edit(item.heads, "".join(lines))[0]]
    assert record.texts() == ["one\n", "two\n"]
    assert len(record.removed) <= 2


class Counted(int):
    uses = 0

    def __eq__(self, other):
        Counted.uses += 1
        return int(self) == int(other)

    def __hash__(self):
        Counted.uses += 1
        return int(self)


@pytest.mark.parametrize("shape", ["noise", "one unique line at a time"])
def test_the_diff_does_linear_work_on_hard_input(shape):
    chance = random.Random(1)
    if shape == "noise":
        a, b = ([chance.randrange(3) for _ in range(4000)] for _ in "ab")
    else:
        a, b = ([k for n in range(1400) for k in (n + 1, n, filler)] for filler in (9998, 9999))
        a = [9997, *a]
    Counted.uses = 0
    pairs = matches(list(map(Counted, a)), list(map(Counted, b)))
    assert Counted.uses < 400 * (len(a) + len(b))
    assert len(pairs) > len(a) / 4
    assert all(a[i] == b[j] for i, j in pairs)
    assert all(list(side) == sorted(set(side)) for side in zip(*pairs, strict=True))
