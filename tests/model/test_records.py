import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsync.model.content import Content
from memsync.model.history import History
from memsync.model.records import Record
from tests.model.helpers import GUIDE, KEY, ORIGIN, Item, changed, forked, travelled

LINE = "a" * 12
VALID = {
    "id": "1" * 20,
    "key": KEY,
    "parents": [],
    "origin": ORIGIN._asdict(),
    "at": "2026-01-31T09:30:00.000Z",
}


def test_records_are_readable_and_small():
    item = Item()
    root = item.edit([], GUIDE, at=1_769_851_800_000, name="x")
    item.edit(root, changed(GUIDE, ("The end.", "Fin.")), name="x")
    first, second = item.history.in_order()
    digest = Content({"name": "x"}, GUIDE).digest
    assert first.to_json() == {
        **VALID,
        "id": first.id,
        "digest": digest,
        "fields": {"name": "x"},
        "text": GUIDE,
    }
    assert len(json.dumps(second.to_json())) < 350
    assert [travelled(first), travelled(second)] == [first, second]


def test_derived_ids_are_part_of_the_format():
    record = Record.from_json({**VALID, "text": "# H\n\n- a\n  - b\n- a\n```\nx\n```\n"})
    assert " ".join(add.id for add in record.added[0]) == (
        "e9ad322a3569 30823a9dd2fb 0943cdc005f8 87dda0476411 "
        "1daefc39a905 5c7d3fee5013 4caf38cb7745 267968597c07"
    )


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    "fault",
    [
        {"id": "x" * 20},
        {"id": 5},
        {"key": ""},
        {"parents": [VALID["id"]]},
        {"parents": ["2" * 20] * 2},
        {"parents": "2" * 20},
        {"origin": {"device": "a"}},
        {"at": 5},
        {"at": "2026-01-31T09:30:00+01:00Z"},
        {"at": "1969-01-31T09:30:00.000Z"},
        {"deleted": 1},
        {"deleted": True, "text": "a\n"},
        {"text": "no newline"},
        {"text": "a\n", "parents": ["2" * 20]},
        {"fields": {"a": float("nan")}},
        {"fields": {"a": 2**70}},
        {"fields": {"a": nested(100)}},
        {"replaces": {"a": []}},
        {"add": [{"text": "a\n", "lines": [LINE]}]},
        {"add": [{"text": "", "lines": []}]},
        {"add": [{"text": "a\nb\n", "lines": [{"id": LINE, "after": "start", "rank": 1}]}]},
        {"add": [{"text": "a\n", "lines": [{"id": LINE, "after": "start", "rank": -1}]}]},
        {"add": [{"text": "a\n", "lines": [{"id": LINE, "replaces": "start"}]}]},
        {"remove": [[]]},
        {"surprise": 1},
    ],
)
def test_malformed_records_are_refused(fault):
    with pytest.raises(ValueError):
        Record.from_json({**VALID, **fault})


def test_content_that_could_not_be_read_back_is_refused():
    for fields, text in [({}, "no newline"), ({"a": None}, ""), ({"a": {1: 2}}, ""), ({"a": b""}, "")]:
        with pytest.raises(ValueError):
            History().edit(KEY, [], Content(fields, text), ORIGIN, 1)


line_ids = st.sampled_from([c * 12 for c in "abcd"])
record_ids = st.lists(st.sampled_from([c * 20 for c in "123"]), unique=True, max_size=2)
anchored = st.fixed_dictionaries({"id": line_ids, "replaces": line_ids}) | st.fixed_dictionaries(
    {"id": line_ids, "after": line_ids | st.sampled_from(["start", "end"]), "rank": st.integers(0, 2**63 - 1)}
)
texts = st.sampled_from(["a\n", "# H\n", "```\n", "\n", "", "a\nb\n"])
runs = st.fixed_dictionaries(
    {
        "text": st.lists(texts, min_size=2, max_size=2),
        "lines": st.tuples(anchored, anchored | line_ids).map(list),
    }
)
nonsense = st.fixed_dictionaries(
    {
        "parents": st.just([]) | record_ids,
        "add": st.lists(runs, max_size=2),
        "remove": st.lists(line_ids, max_size=1),
        "keep": st.lists(line_ids, max_size=1),
        "fields": st.fixed_dictionaries({"f": st.sampled_from([None, 1, 2])}),
        "replaces": st.fixed_dictionaries({"f": record_ids}),
        "outranks": st.fixed_dictionaries({"f": record_ids}),
    }
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.tuples(nonsense, nonsense, nonsense), st.lists(texts, max_size=4).map("".join))
def test_well_formed_nonsense_converges_and_can_be_edited(members, text):
    loaded = []
    for digit, extra in zip("123", members, strict=True):
        with suppress(ValueError):
            loaded.append(Record.from_json({**VALID, "id": digit * 20, **extra}))
    item = Item()
    item.history = History(record.rewritten(lambda text: text.replace("b\n", "")) for record in loaded)
    item.history.settle(KEY, {conflict.id: 1 for conflict in item.view.conflicts}, ORIGIN, 1)
    item.sight(GUIDE)
    item.edit(item.heads, text, f=3)
    assert item.view.content == Content({"f": 3}, text)


def test_lines_on_unknown_or_circular_anchors_are_kept():
    a, b, c, unknown = (letter * 12 for letter in "abcd")
    lines = [{"id": i, "after": after, "rank": 1} for i, after in [(a, b), (b, a), (c, unknown)]]
    record = Record.from_json({**VALID, "add": [{"text": "a\nb\nc\n", "lines": lines}]})
    assert History([record]).view().content.text == "a\nb\nc\n"


def test_texts_holds_every_string_and_each_changed_block_whole():
    item = forked("a\nb\nc\nd\n")
    (record_id,) = item.edit(item.heads, "a\nx\n\ny\nz\nd\n", env={"NAME": ["value", 1]})
    assert sorted(item.history.records[record_id].texts()) == ["NAME", "env", "value", "x\n\ny\nz\n"]


@pytest.mark.parametrize("mask", ["[gone]", "", "[gone]\n" * 5])
@pytest.mark.parametrize("in_first_version", [True, False])
def test_a_rewritten_record_still_fits_its_descendants(in_first_version, mask):
    secret = "BEGIN\nhunter2\nEND"
    item = Item()
    base = [] if in_first_version else item.edit([], "a\n")
    leak = item.edit(base, f"a\n{secret}\nb\nc\n", env={"K": [secret]})
    item.edit(leak, f"a\n{secret}\nnext\nB\nc\n", env={"K": [secret]})
    before = item.history.in_order()
    after = [record.rewritten(lambda text: text.replace(secret, mask)) for record in before]
    assert [old is new for old, new in zip(before, after, strict=True)][-2:] == [False, True]
    assert (after[-2].id, after[-2].digest) == (leak[0], "")
    assert "hunter2" not in json.dumps([record.to_json() for record in after])
    item.history = History(after)
    assert item.view.content == Content({"env": {"K": [mask]}}, f"a\n{mask}\nnext\nB\nc\n")
    item.edit(item.heads, "a\nB\n")
    assert item.text == "a\nB\n"
