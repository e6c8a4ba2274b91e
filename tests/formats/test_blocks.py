from hypothesis import given
from hypothesis import strategies as st

from memsync.formats.blocks import hide, reveal

OPEN, CLOSE = "<!-- memsync:only claude-code, cursor -->\n", "<!-- /memsync:only -->\n"
BLOCK = f"{OPEN}for claude\n{CLOSE}"
FULL = f"a\nb\n{BLOCK}c\n"
CODEX = ["codex"]
LINES = [OPEN, CLOSE, "<!--memsync:only codex-->\n", "```\n", "a\n", "b\n", "\n"]
TEXTS = st.lists(st.sampled_from(LINES)).map("".join)


@given(TEXTS, st.sets(st.sampled_from(["codex", "cursor"])))
def test_reveal_undoes_hide(text, readers):
    assert reveal(hide(text, readers), text, readers) == text


@given(st.lists(st.sampled_from(["a\n", "b\n", "```\n", "new\n", hide(BLOCK, CODEX)])).map("".join))
def test_no_edit_loses_or_doubles_a_hidden_block(edited):
    assert reveal(edited, FULL, CODEX).count(BLOCK) == 1


def test_only_the_named_agents_see_a_block():
    assert hide(FULL, ["codex", "cursor"]) == FULL
    a, b, marker, c = hide(FULL, CODEX).splitlines()
    assert (a, b, c) == ("a", "b", "c")
    assert marker.startswith("<!-- memsync:hidden")


def test_a_block_moves_with_its_marker():
    assert reveal(hide(BLOCK, CODEX) + "new\n", FULL, CODEX) == BLOCK + "new\n"


def test_a_deleted_marker_brings_the_block_back_in_its_place():
    assert reveal("new\na\nb\nc\nend\n", FULL, CODEX) == f"new\n{FULL}end\n"
    assert reveal("a\nB\nC\n", FULL, CODEX) == f"a\nB\n{BLOCK}C\n"


def test_a_shown_block_can_be_deleted():
    assert reveal("a\nb\nc\n", FULL, ["cursor"]) == "a\nb\nc\n"


def test_a_marker_from_an_older_version_does_not_travel():
    newer = FULL.replace("for claude", "changed")
    assert reveal(hide(FULL, CODEX), newer, CODEX) == newer


def test_an_unclosed_block_runs_to_the_end_and_swallows_nothing():
    full = f"a\n{OPEN}for claude\n"
    hidden = hide(full, CODEX)
    assert "for claude\n" not in hidden
    assert reveal(hidden + "new\n", full, CODEX) == f"a\n{BLOCK}new\n"


def test_markers_in_code_are_text():
    example = f"~~~\n{BLOCK}~~~\n"
    assert hide(example, CODEX) == example
    assert "inside" not in hide(f"{OPEN}{example}inside\n{CLOSE}", CODEX)
