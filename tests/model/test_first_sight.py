import pytest

from tests.model.helpers import GUIDE, Item, changed, forked
from tests.model.test_lines import CHANGES


@pytest.mark.parametrize("mine", [swap for swap in CHANGES if len(swap[1]) > len(swap[0])])
def test_an_old_copy_brings_its_own_line_and_nothing_stale(mine):
    extra = ("- Go\n", "- Rust\n  - keep it short\n- Go\n")
    for theirs in CHANGES:
        item = forked(GUIDE, changed(GUIDE, mine))
        item.edit(item.heads, changed(GUIDE, *{mine, theirs}))
        before = item.text
        for old in (GUIDE, changed(GUIDE, mine)):
            assert item.sight(old)[0] is None, theirs
        item.sight(changed(GUIDE, mine, extra))
        assert item.text == changed(before, extra), theirs
        assert item.sight(changed(GUIDE, mine, extra))[0] is None


def test_deleted_lines_are_reported():
    item = forked("a\n\nb\n\nc\n", "a\n\nc\n")
    _, skipped = item.sight("a\n\nb\n\nc\n\nd\n")
    assert (item.text, skipped) == ("a\n\nc\n\nd\n", ["b"])


@pytest.mark.parametrize(
    ("copy", "joined", "skipped"),
    [
        ("# A\n- a\n# B\n- b\n- x\n- new\n", "# A\n- a\n# B\n- b\n- new\n", ["- x"]),
        ("# A\n- a\n- x\n# B\n- b\n- x\n", "# A\n- a\n# B\n- b\n- x\n", ["- x"]),
        ("# A\n- a\n# B\n- b\n- x\n  - why\n", "# A\n- a\n# B\n- b\n- x\n  - why\n", []),
        ("# Mine\n- x\n", "# A\n- a\n# B\n- b\n\n# Mine\n- x\n", []),
    ],
    ids=["moved", "written again", "with a new child", "unrelated"],
)
def test_a_deleted_line_stays_deleted_where_the_copy_has_moved_it(copy, joined, skipped):
    item = forked("# A\n- a\n- x\n# B\n- b\n", "# A\n- a\n# B\n- b\n")
    assert (item.sight(copy)[1], item.text) == (skipped, joined)
    assert item.sight(copy)[0] is None


@pytest.mark.parametrize(
    ("moved", "joined", "skipped"),
    [
        ("## B\n- b\n# A\n- 1\n- 2\n- 3\n", "## B\n- b\n- new\n# A\n- 1\n- 2\n- 3\n", []),
        ("## B\n- c\n# A\n- 1\n- 2\n- 3\n", "## B\n- c\n# A\n- 1\n- 2\n- 3\n## B\n- new\n", ["- b"]),
        ("# A\n- 1\n- 2\n- 3\n", "# A\n- 1\n- 2\n- 3\n## B\n- new\n", ["- b"]),
        ("# A\n- 1\n- 2\n- 3\n- b\n", "# A\n- 1\n- 2\n- 3\n- b\n- new\n", ["## B"]),
    ],
    ids=["moved", "another of that name", "deleted", "only its heading deleted"],
)
def test_a_new_line_follows_its_section_that_has_moved(moved, joined, skipped):
    old = "# A\n- 1\n- 2\n- 3\n## B\n- b\n"
    item = forked(old, moved)
    assert (item.sight(old + "- new\n")[1], item.text) == (skipped, joined)
    assert item.sight(old + "- new\n")[0] is None


def test_a_new_line_does_not_follow_a_removed_one_to_where_its_section_was():
    item = forked("# A\n- a\n- x\n# B\n- 1\n- 2\n- 3\n", "# B\n- 1\n- 2\n- 3\n# A\n- a\n")
    item.sight("# A\n- a\n- x\n- new\n# B\n- 1\n- 2\n- 3\n")
    assert item.text == "# B\n- 1\n- 2\n- 3\n# A\n- a\n- new\n"


def test_a_new_line_keeps_its_heading_though_its_neighbour_has_left():
    item = forked("# A\n- a\n## B\n- b\n", "# A\n- a\n- b\n# C\n## B\n")
    item.sight("# A\n- a\n## B\n- b\n- new\n")
    assert item.text == "# A\n- a\n- b\n## B\n- new\n# C\n## B\n"


def test_lines_are_known_through_two_renamings():
    item = Item()
    item.edit(item.edit(item.edit([], "# One\na\nb\n"), "# Two\na\nb\n"), "# Three\na\n")
    _, skipped = item.sight("# Two\na\nb\nc\n")
    assert (item.text, skipped) == ("# Three\na\nc\n", ["# Two", "b"])


@pytest.mark.parametrize(
    ("there", "copy", "joined"),
    [
        ("# A\n\n- a\n\n# B\n\n- b\n", "# A\n\n- x\n", "# A\n\n- a\n- x\n\n# B\n\n- b\n"),
        ("# A\n\n- a\n", "# M\n\n- a\n", "# A\n\n- a\n\n# M\n\n- a\n"),
        ("## A\n### S\ns\n", "## A\n## N\nn\n", "## A\n### S\ns\n## N\nn\n"),
        ("# A\na\n# B\nb\n", "# A\n## N\nn\n", "# A\na\n## N\nn\n# B\nb\n"),
        ("- a\n  - child\n", "- a\n- x\n", "- a\n  - child\n- x\n"),
        ("- a\n- b\n", "- a\n  - x\n", "- a\n  - x\n- b\n"),
        ("|h|\n|-|\n|a|\n\nend\n", "|h|\n|-|\n|x|\n", "|h|\n|-|\n|a|\n|x|\n\nend\n"),
        ("# A\n\n```\na\n```\n", "# A\n\n```\nx\n```\n", "# A\n\n```\na\n```\n\n```\nx\n```\n"),
        ("a\n\nb\n", "a\n\nx\n\nb\n", "a\n\nx\n\nb\n"),
        ("# A\na\n", "intro\n\n# A\n", "intro\n\n# A\na\n"),
        ("a\n---\nb\n", "a\n---\nc\n---\nd\n", "a\n---\nb\nc\n---\nd\n"),
        ("a\n# B\n", "a\n```\nopen\n", "a\n# B\n```\nopen\n"),
    ],
)
def test_new_lines_land_in_their_own_sections(there, copy, joined):
    item = forked(there)
    assert item.sight(copy)[1] == []
    assert item.text == joined
    assert item.sight(copy) == (None, [])


def test_fields():
    item = Item()
    item.edit(item.edit([], stale=1, clash=1, gone=1, _eol="lf"), stale=2, clash=1, _eol="lf")
    copy = {"stale": 1, "clash": 9, "gone": 1, "new": 1, "_eol": "crlf", "_bom": True}
    item.sight(**copy)
    assert item.view.content.fields == {"stale": 2, "clash": 1, "new": 1, "_eol": "lf"}
    assert item.sides == [[1, 9]]
    item.settle(0)
    assert item.sight(**copy) == (None, [])


def test_with_no_live_head_it_is_an_ordinary_edit():
    item = Item()
    item.sight("a\n")
    item.delete(item.heads)
    item.sight("b\n")
    assert (item.text, item.view.deleted) == ("b\n", False)
