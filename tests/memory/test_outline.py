import pytest

from memsync.formats import front_matter
from memsync.memory.outline import PASSAGE, outline, passages


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\nname: A\ndescription: Use when: x\ntype: user\n---\n# B\nC", ("A", "Use when: x", "user")),
        (
            "---\ndescription: >\n  a\n  b\nmetadata:\n  node_type: x\n  type: 'User'\n---\n",
            ("", "a b", "user"),
        ),
        ('---\ntitle: "A"\nmetadata: {id: 1, type: project}\n---\nC', ("A", "C", "project")),
        ("<!-- a\nb -->\n```\n# code\n```\n## B\n\n- C\nD", ("B", "C", "")),
        ("<!-- memsync:only codex -->\n# A\nB\n<!-- /memsync:only -->\nC\n", ("", "C", "")),
        ("", ("", "", "")),
    ],
)
def test_a_page_has_a_title_a_description_and_a_type(text, expected):
    assert outline(*front_matter.split(text))[:3] == expected


@pytest.mark.parametrize(
    "head", ["tags: [go, 'a b']", "keywords:\n  - go\n  - a b", "tags: go\nid: 1\naliases: a b\nkeywords: []"]
)
def test_labels_in_the_front_matter_are_searched_with_the_text(head):
    assert outline(*front_matter.split(f"---\n{head}\n---\nBody\n")) == ("", "Body", "", "Body\n\ngo, a b")


def test_fields_that_another_device_malformed_are_passed_over():
    assert outline({"head.name": 1, "description": ["x"]}, "A") == ("", "A", "", "A")


@pytest.mark.parametrize("piece", ["A sentence. ", "a line\n", "# Heading\nbody\n", "word ", "東京。", "x"])
def test_passages_are_the_whole_text_and_end_between_pieces(piece):
    text = piece * 500
    found = [text[start:stop] for start, stop in passages(text)]
    assert "".join(found) == text
    assert all(len(each) <= PASSAGE and each.endswith(piece) for each in found)
