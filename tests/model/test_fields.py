import pytest

from memsync.model.content import Content
from tests.model.helpers import KEY, ORIGIN, Item


def forked(base, *edits):
    item = Item()
    root = item.edit([], **base)
    for fields in edits:
        item.edit(root, **fields)
    return item


@pytest.fixture
def clash():
    return forked({"url": "old"}, {"url": "early"}, {"url": "late"})


def test_different_fields_both_apply():
    item = forked({"a": 1, "b": 1, "c": 1}, {"a": 2, "b": 1}, {"a": 1, "b": [2], "c": 1})
    assert (item.view.content.fields, item.sides) == ({"a": 2, "b": [2]}, [])


def test_the_later_is_used_and_the_loser_stays_listed_through_edits(clash):
    assert (clash.view.content.fields, clash.sides) == ({"url": "late"}, [["late", "early"]])
    before = clash.view.conflicts[0]
    clash.edit(clash.edit(clash.heads, url="late", other=1), url="newer", at=1)
    assert (clash.view.content.fields, clash.sides) == ({"url": "newer"}, [["newer", "early"]])
    assert (clash.view.conflicts[0].id, before.field) == (before.id, "url")
    clash.edit(clash.heads)
    assert (clash.view.content.fields, clash.sides) == ({}, [[None, "early"]])


def test_writing_the_losing_value_ends_the_conflict(clash):
    clash.edit(clash.heads, url="early")
    assert clash.sides == []


def test_a_clock_never_beats_causality():
    item = Item()
    item.edit(item.edit([], url="old", at=10**12), url="new", at=5)
    assert (item.view.content.fields, item.sides) == ({"url": "new"}, [])


def test_equal_values_are_no_conflict_but_one_is_not_true():
    assert forked({}, {"a": {"x": 1, "y": 2}}, {"a": {"y": 2, "x": 1}}).sides == []
    assert len(forked({}, {"a": [1]}, {"a": [True]}).sides) == 1


def test_a_change_made_twice_is_replaced_once():
    item = Item()
    item.edit(item.edit([], url="old"), url="new")
    item.edit([], url="old")
    assert (item.view.content.fields, item.sides) == ({"url": "new"}, [])


def test_an_edit_beats_a_later_removal():
    item = forked({"a": 1}, {"a": 2}, {})
    assert (item.view.content.fields, item.sides) == ({"a": 2}, [[2, None]])
    item.settle(1)
    assert (item.view.content.fields, item.sides) == ({}, [])


def test_hints_merge_without_conflict_or_digest():
    item = forked({"a": 1}, {"a": 1, "_eol": "lf"}, {"a": 1, "_eol": "crlf"})
    assert (item.view.content.fields, item.sides) == ({"a": 1, "_eol": "crlf"}, [])
    assert item.view.content.digest == Content({"a": 1}).digest != Content({"a": 2}).digest


@pytest.mark.parametrize(("choices", "url"), [((0,), "late"), ((None,), "late"), ((1, 1), "early")])
def test_settling(clash, choices, url):
    clash.settle(*choices)
    assert (clash.view.content.fields, clash.sides) == ({"url": url}, [])


def test_settling_differently_is_a_new_conflict(clash):
    clash.settle(0, 1)
    assert clash.sides == [["early", "late"]]


def test_settling_needs_a_real_conflict_and_side(clash):
    conflict_id = clash.view.conflicts[0].id
    for choices in ({"nothing": 0}, {conflict_id: 2}, {conflict_id: -1}):
        with pytest.raises(ValueError, match="no conflict"):
            clash.history.settle(KEY, choices, ORIGIN, 9)
