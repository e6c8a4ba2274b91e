"""The corners of Markdown's structure, on which stored ids depend."""

import pytest

from memsync.model.content import split_lines
from memsync.model.markdown import fence_after, heading_level, headings, open_fence, prose, title_of
from memsync.model.outline import first_ids, outline


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        ("", "\t ````py\n", "````"),
        ("", "~~~ `x`", "~~~"),
        ("", "```a`b", ""),
        ("", "``", ""),
        ("", "\xa0```", ""),
        ("```", "  ```` \r\n", ""),
        ("```", "```py", "```"),
        ("```", "~~~", "```"),
        ("````", "```", "````"),
    ],
)
def test_what_opens_and_closes_a_fence(before, line, after):
    assert fence_after(line, before) == after


@pytest.mark.parametrize(
    ("line", "level", "title"),
    [
        ("## T", 2, " T"),
        ("#\tT", 1, "\tT"),
        ("   # T", 0, " T"),
        ("    # T", 0, None),
        ("### T", 3, None),
        ("####### T", 0, None),
        ("#\xa0T", 1, None),
        ("#\n", 1, None),
        ("#T", 0, None),
    ],
)
def test_what_is_a_heading(line, level, title):
    assert (heading_level(line), title_of(line, deepest=2)) == (level, title)


def test_a_fence_hides_what_is_in_it():
    text = "## a\n### b\n```\n## c\n```\n## d\n~~~\n## e\n## f"
    assert [index for index, _ in prose(text)] == [0, 1, 5]
    assert open_fence(text) == "~~~"
    assert list(headings(text, 2)) == [(0, "## a"), (24, "## d")]
    assert [line for _, line in headings(text, 2, "## e".__eq__)] == ["## a", "## d", "## e", "## f"]


def test_only_a_newline_ends_a_line():
    assert split_lines("a\x0cb\u2028c\r\n\nd") == ["a\x0cb\u2028c\r\n", "\n", "d"]


def test_line_ids_are_those_of_format_1():
    lines = outline(split_lines("#\ta\n\xa0```\n# b\n\x0c```\n # c\n\n##\n- d\n"))
    assert " ".join(line.kind for line in lines) == "heading open code close prose blank heading prose"
    assert (
        " ".join(each[:6] for each in first_ids(lines))
        == "bfe2a8 2b9b78 810054 004354 66b3ea e47757 3d5657 f1330f"
    )
