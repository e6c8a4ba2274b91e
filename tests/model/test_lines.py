import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsync.model.content import split_lines
from tests.model.helpers import GUIDE, Item, changed, forked


def lines(words):
    return "".join(word.replace("_", " ").strip(".") + "\n" for word in words.split())


@pytest.mark.parametrize(
    ("base", "first", "second", "merged"),
    [
        pytest.param("a b c", "A b c", "a B c", "A B c", id="adjacent edits"),
        pytest.param("a", "a p q", "a x y", "a p q x y", id="appended blocks stay whole"),
        pytest.param("a", "a both p", "a both x", "a both p x", id="what both add appears once"),
        pytest.param("a", "a p both q", "a x both y", "a p both q y x", id="a shared line takes along"),
        pytest.param("a b", "a B", "a B", "a B", id="the same edit"),
        pytest.param("a b c", "a c", "a B c", "a B c", id="edit beats delete"),
        pytest.param("a b c", "a c", "a b c d", "a c d", id="delete against nothing"),
        pytest.param("a b c", "a c", "a b x c", "a x c", id="insert after a deleted line"),
        pytest.param("a b c", "a b x c", "a B c", "a B x c", id="insert after a reworded line"),
        pytest.param("a b c", "b c a", "b c a", "b c a", id="the same move"),
        pytest.param("a . b", "a . b . p", "a . b . x", "a . b . p . x", id="paragraphs keep their blanks"),
        pytest.param("a . b", "a p b", "a x b", "a p x b", id="a blank is not reworded"),
        pytest.param("a", "a . #_H h", "a x", "a x . #_H h", id="a new section captures nothing"),
        pytest.param("a", "a p #_H", "a x", "a p x #_H", id="nor does it behind a new line"),
        pytest.param("a #_Z", "a #_H h #_Z", "a x #_Z", "a x #_H h #_Z", id="nor in the middle"),
        pytest.param("a", "a #_H p", "a #_H x", "a #_H p x", id="both add one section"),
        pytest.param("a", "a #_H no", "a #_I no", "a #_H no #_I no", id="one text in two sections"),
        pytest.param("#_H a", "#_I A", "#_H A", "#_I A", id="the same edit under a renamed heading"),
    ],
)
def test_merges_without_conflict(base, first, second, merged):
    item = forked(lines(base), lines(first), lines(second))
    assert (item.text, item.sides) == (lines(merged), [])


CHANGES = [
    ("## Style\n", "## Code style\n"),
    ("| lint | `make lint` |\n", "| lint | `make lint` |\n| docs | `make docs` |\n"),
    ("`make test`", "`make check`"),
    ("  - use gofmt\n  - keep it short\n", "  - use gofmt\n"),
    ("  - use ruff\n", "  - use ruff\n    - with the preview rules\n"),
    ("cd app\n", "cd src\n"),
    ("```sh\n", "```bash\n"),
    ("## Snippets\n\n", "## Snippets\n\n```js\nlet x;\n```\n\n"),
    ("function a() {\n  return 1;\n", "function a() {\n  return 2;\n"),
    ("}\n```\n", "}\n\nfunction c() {\n  return 1;\n}\n```\n"),
    ("Read this first.\n\n", ""),
    ("The end.\n", "The end.\n\n## More\n\n- later\n"),
]


@pytest.mark.parametrize("mine", CHANGES)
def test_any_two_changes_to_a_real_document_both_apply(mine):
    for theirs in CHANGES:
        expected = changed(GUIDE, *{mine, theirs})
        for first in (changed(GUIDE, mine), expected):
            item = forked(GUIDE, first, changed(GUIDE, theirs))
            assert (item.text, item.sides) == (expected, []), theirs


def test_all_changes_to_a_real_document_at_once():
    assert forked(GUIDE, *(changed(GUIDE, swap) for swap in CHANGES)).text == changed(GUIDE, *CHANGES)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_an_edit_on_any_base_is_seen_exactly(data):
    item = Item()
    pieces = st.lists(st.sampled_from([*split_lines(GUIDE), "a\x0cb\u2028c\r\n", "~~~\n"]), max_size=4)
    item.edit([], GUIDE)
    for _ in range(5):
        base = data.draw(st.lists(st.sampled_from(list(item.history.records)), max_size=3))
        text = split_lines(item.history.view(base).content.text)
        start = data.draw(st.integers(0, len(text)))
        text[start : start + data.draw(st.integers(0, 4))] = data.draw(pieces)
        base = item.edit(base, "".join(text))
        assert item.history.view(base).content.text == "".join(text)


def test_two_functions_added_to_one_fence_keep_their_braces():
    one, two = (f"}}\n\nfunction {name}() {{\n  return 1;\n}}\n```\n" for name in "cd")
    text = forked(GUIDE, changed(GUIDE, ("}\n```\n", one)), changed(GUIDE, ("}\n```\n", two))).text
    for name in "abcd":
        assert text.count(f"function {name}() {{\n  return 1;\n}}\n") == 1
    assert (text.count("}"), text.count("```")) == (4, 4)


def test_two_new_fences_stay_whole():
    one, two = "```\ncd x\nmake\n```\n", "```\ncd x\ntest\n```\n"
    assert forked("a\n", "a\n" + one, "a\n" + two).text == "a\n" + one + two
    assert forked("a\n", "a\n" + one, "a\n" + one).text == "a\n" + one


def test_a_new_fence_borrows_no_bar_from_a_deleted_one():
    old, new = "```\nold\n```\n", "```\nnew\n```\n"
    assert forked("a\n" + old, "a\n" + new + old, "a\n").text == "a\n" + new


def test_a_section_appended_later_captures_nothing():
    item = Item()
    root = item.edit([], "a\n")
    item.edit(item.edit(root, "a\np\n"), "a\np\n# H\n")
    item.edit(root, "a\nx\n")
    assert item.text == "a\np\nx\n# H\n"


def test_two_first_versions_share_their_common_lines():
    item = Item()
    item.edit([], lines("#_H a b #_I c"))
    item.edit([], lines("#_H a b x #_I c"))
    assert item.text == lines("#_H a b x #_I c")


def test_a_deleted_line_can_be_written_again():
    item = Item()
    item.edit(item.edit(item.edit([], "a\nb\n"), "a\n"), "a\nb\n")
    assert item.text == "a\nb\n"


def test_removing_a_line_removes_its_hidden_twin():
    item = forked(lines("#_H a"), lines("#_I A"), lines("#_H A"))
    item.edit(item.heads, "# I\n")
    assert item.text == "# I\n"


@pytest.fixture
def clash():
    return forked("a\nb\nc\n", "a\none\nc\n", "a\ntwo\nc\n")


def test_a_line_changed_differently_stays_listed_through_edits(clash):
    assert (clash.text, clash.sides) == ("a\none\ntwo\nc\n", [["one\n", "two\n"]])
    (before,) = clash.view.conflicts
    assert before.field is None
    assert {side.record_id for side in before.sides} == set(clash.heads)
    clash.edit(clash.heads, "a\none more\ntwo\nc\nd\n")
    assert (clash.sides, clash.view.conflicts[0].id) == ([["one more\n", "two\n"]], before.id)
    clash.edit(clash.heads, "a\ntwo\nc\nd\n")
    assert clash.sides == []


def test_a_rewording_is_paired_with_the_line_that_it_resembles():
    item = forked("be brief\nuse two spaces\n", "use four spaces\n", "be brief\nnew\nuse eight spaces\n")
    assert item.sides == [["use four spaces\n", "use eight spaces\n"]]


@pytest.mark.parametrize(
    ("choices", "text"),
    [
        ((0,), "one\n"),
        ((1,), "two\n"),
        ((1, 1), "two\n"),
        ((None,), "one\ntwo\n"),
        ((None, None), "one\ntwo\n"),
    ],
)
def test_settling_lines(clash, choices, text):
    clash.settle(*choices)
    assert (clash.text, clash.sides) == (f"a\n{text}c\n", [])
    clash.edit(clash.heads, clash.text.replace("two", "too"))
    assert clash.sides == []


def test_settling_differently_loses_neither_line(clash):
    clash.settle(0, 1)
    assert clash.sides == [["one\n", "two\n"]]


def test_a_stray_fence_bar_moves_no_line():
    empty = "```\n```\n"
    item = forked(f"{empty}a\n{empty}", f"```\na\n{empty}```\n", f"{empty}{empty}")
    assert "a" not in item.text
    item = forked(f"{empty}a\n", f"a\n{empty}", empty)
    assert item.text == empty
