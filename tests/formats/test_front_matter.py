import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsync.formats.front_matter import join, sequence, split, value

LINES = ["---\n", "--- \n", "a: 1\n", "b:\n", '"a": x: y\n', "  - x\n", "# c\n", "\n", "prose\n", "---"]


@given(st.lists(st.sampled_from(LINES)).map("".join))
def test_any_text_comes_back(rest):
    for text in (rest, "---\n" + rest, f"---\nk: v\n{rest}---\nbody\n"):
        assert join(*split(text)) == text


def test_each_key_is_a_field_with_its_comments():
    fields, body = split("---\nname: x\n# why\nmetadata:\n  type: user\n---\nText\n")
    assert fields == {
        "head.name": "name: x\n",
        "head.metadata": "# why\nmetadata:\n  type: user\n",
        "_order": ["name", "metadata"],
    }
    assert body == "Text\n"


@pytest.mark.parametrize(
    "head", ["Some prose.\n", "# A heading\n", "Note: this\n\nis prose\n", "https://example.com\n", ""]
)
def test_prose_between_rules_is_body(head):
    text = f"---\n{head}---\nmore\n"
    assert split(text) == ({}, text)


def test_merged_fields_need_not_match_the_order():
    fields = {"head.b": "b: 2\n", "head.z": "z: 3", "head.a": "a: 1\n", "_order": ["gone", "z"], "other": 1}
    assert join(fields, "x\n") == "---\nz: 3\na: 1\nb: 2\n---\nx\n"
    assert join({"_order": ["gone"]}, "x\n") == "x\n"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("k: Use when: testing", "Use when: testing"),
        ("# above\nk: C# code # note", "C# code"),
        ('k: "a \\"b\\" #\\u00e9\\ud83d\\ude00" # note', 'a "b" #é😀'),
        ("k: 'it''s'", "it's"),
        ('k: "a" or "b"', '"a" or "b"'),
        ("k: >-\n  one\n  two\n\n  three", "one two\nthree"),
        ("k: |\n  one\n    two", "one\n  two"),
        ("k:\n  one\n  two", "one two"),
        ("k: [WIP] soon", "[WIP] soon"),
        ("k: old\nk: new", "new"),
        ("k:", None),
        ("k: [a]", None),
        ("k:\n  - a", None),
        ("k:\n  a: b", None),
        ("other: 1", None),
    ],
)
def test_value(raw, expected):
    assert value(split(f"---\n{raw}\n---\n")[0], "k") == expected


@pytest.mark.parametrize("raw", ['k: ["*.{a,b}", c/*] # note', "k:\n- '*.{a,b}' # note\n# note\n- c/*"])
def test_sequence(raw):
    assert sequence(split(f"---\n{raw}\n---\n")[0], "k") == ["*.{a,b}", "c/*"]
