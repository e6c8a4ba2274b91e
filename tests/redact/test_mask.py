import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsync.redact.find import Finder, fingerprint
from memsync.redact.mask import mask_text, unmask_text
from memsync.redact.placeholders import is_kept, names_in
from tests.redact import cases
from tests.redact.cases import armoured, draw

ONE, TWO = draw("<h32>", 1), draw("<h32>", 2)
NOTE = f"# Setup\nexport API_TOKEN={ONE}\nDone.\n"
BLOCK = "<!-- memsync:local -->\nmy desk\n<!-- /memsync:local -->"


def mask(text, values=None, before="", **options):
    return mask_text(text, Finder(**options), values or {}, before, markdown=True)


def test_a_name_comes_from_the_place_and_not_from_the_value():
    masked, values = mask(NOTE)
    [name] = names_in(masked)
    assert name.startswith("API_TOKEN_")
    assert (masked, values) == (NOTE.replace(ONE, f"{{{{secret:{name}}}}}"), {name: ONE})
    assert mask(NOTE.replace(ONE, TWO))[0] == masked
    assert names_in(mask(f"In CI, API_TOKEN={ONE}\n")[0]) != [name]


@pytest.mark.parametrize("value", [ONE, draw("<w>")])
def test_a_value_keeps_its_name_when_nothing_gives_it_away_any_more(value):
    before, values = mask(f"PASSWORD={value}\n")
    assert mask(f"see {value} again\n", values, before) == (f"see {before[9:-1]} again\n", values)


def test_a_released_value_is_no_longer_masked():
    before, values = mask(NOTE)
    assert mask(NOTE, values, before, allowed=[fingerprint(ONE)]) == (NOTE, {})


@pytest.mark.parametrize("new", [TWO, draw("<w>"), "admin", "postgres", draw("<w>_<w><d2>"), f"{ONE}-2"])
@pytest.mark.parametrize("had_it", [True, False])
def test_a_rotated_or_typed_value_leaves_the_masked_text_unchanged(new, had_it):
    before, values = mask(NOTE)
    masked, now = mask(NOTE.replace(ONE, new), values if had_it else {}, before)
    assert (masked, now) == (before, dict.fromkeys(values, new))


@pytest.mark.parametrize("new", [draw("my <w> is 7"), draw("<w>.<w>")])
def test_a_quoted_string_typed_over_a_placeholder_is_a_value(new):
    before, values = mask(f'password = "{ONE}"\n')
    assert mask(f'password = "{new}"\n', {}, before) == (before, dict.fromkeys(values, new))


def test_an_untouched_line_is_not_taken_for_a_typed_value():
    text = f"Run:\nlogin({draw('ghp_<a36>')})\nRun:\n{armoured('PRIVATE KEY')}\n"
    before, values = mask(text)
    assert mask(text, values, before) == (before, values)


def test_many_equal_lines_keep_their_names():
    before, values = mask(NOTE * 3000)
    assert mask(NOTE * 3000, values, before) == (before, values)


def test_a_value_rotated_while_its_line_is_edited_keeps_the_name():
    before, values = mask(NOTE)
    assert mask(NOTE.replace(ONE, f"{TWO} # new"), values, before)[1] == dict.fromkeys(values, TWO)


@pytest.mark.parametrize("new", ["$OTHER", "~/.token", "settings.token", "$(cat file)"])
def test_replacing_a_value_by_a_reference_is_an_edit(new):
    before, values = mask(NOTE)
    assert mask(NOTE.replace(ONE, new), values, before) == (NOTE.replace(ONE, new), {})


def test_each_place_of_one_value_is_masked_and_can_be_filled_alone():
    before, _ = mask(f"{NOTE}commit {ONE}\n")
    first, second = names_in(before)
    typed = unmask_text(before, {second: TWO}, before)
    assert f"{{{{secret:{first}}}}}" in typed
    assert mask(typed, {}, before) == (before, {second: TWO})


def test_a_literal_placeholder_keeps_its_name_to_itself():
    before, values = mask(NOTE)
    masked, now = mask(before + NOTE, values, before)
    assert masked.startswith(before)
    assert now.keys().isdisjoint(values)


def test_a_weak_password_is_not_masked_where_it_is_only_a_word():
    word = draw("<w>")
    text = f"amqp://{word}:{word}@queue\nThe {word} service\n"
    masked, values = mask(text)
    assert masked.count(word) == 2
    assert mask(text, values, masked) == (masked, values)


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("a § b\n", "<private>my desk</private>"),
        ("a\n§\nb\n", BLOCK),
        ("a\n§\n", "<PRIVATE>never\nclosed"),
        ("§ b", "<private>a <private>b</private> c</private>"),
        ("§ b", '<private reason="work">a</private >'),
        ("§ b", "<!--  memsync: local  -->a<!-- / memsync:local -->"),
        ("§ d", "<private>a <!-- memsync:local --> b</private> c <!-- /memsync:local -->"),
        ("`ssh § b", "<private>jump7` as root</private>"),
        ("`ssh §`", "<private>jump7.corp</private>"),
        ("§\n", f"<private>API_TOKEN={ONE} `</private>` x</private>"),
    ],
)
def test_kept_spans(text, span):
    masked, values = mask(text.replace("§", span))
    [(name, value)] = values.items()
    assert is_kept(name)
    assert (masked, value, names_in(masked)) == (text.replace("§", f"<!-- kept:{name} -->"), span, [])


def test_mentions_and_other_files_hold_no_kept_span():
    text = "Use `<private>`, `<private>...</private>` or `<!-- memsync:local -->`.\n"
    assert mask(text) == (text, {})
    assert mask_text("<private>x", Finder(), {}, "") == ("<private>x", {})


def test_editing_inside_a_kept_span_changes_nothing_outside():
    before, values = mask(f"a\n{BLOCK}\n")
    assert mask(f"a\n{BLOCK}\n".replace("desk", "chair"), values, before)[0] == before


@pytest.mark.parametrize(
    ("incoming", "expected"),
    [("new\na\nb\n", "new\na\n§\nb\n"), ("b\n", "§\nb\n"), ("a\n", "a\n§\n"), ("", "§\n")],
)
def test_a_kept_span_outlives_its_placeholder(incoming, expected):
    before, values = mask(f"a\n{BLOCK}\nb\n")
    assert unmask_text(incoming, values, before) == expected.replace("§", BLOCK)


def test_an_open_marker_holds_in_a_file_that_ends_with_inline_code():
    assert "desk" not in mask("a\n# memsync:local\nmy desk is `4B`\n")[0]


@pytest.mark.parametrize(
    "span",
    [
        "<private>my desk",
        "<private>my <private>desk</private>",
        "# memsync:local\nmy\n# memsync:local\ndesk",
        "<!-- memsync:local -->\n<private>desk</private>",
    ],
)
def test_an_unclosed_span_does_not_swallow_what_another_device_appends(span):
    before, values = mask(f"a\n{span}\n")
    incoming = before + "theirs\n"
    assert mask(unmask_text(incoming, values, before), values, incoming)[0] == incoming


PIECES = st.one_of(
    st.sampled_from([case.text.removeprefix("# Notes").strip() for case in cases.cases("tuned.txt", 0)]),
    st.sampled_from(["<private>", "</private>", BLOCK, "`", "{{secret:A}}", "password", "é", ONE, "=", '"']),
    st.sampled_from([armoured("PRIVATE KEY", size=100), armoured("CERTIFICATE", size=130)]),
)
TEXTS = st.lists(st.tuples(PIECES, st.sampled_from(["\n", "\n", " ", ""])).map("".join), max_size=6).map(
    "".join
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS, TEXTS)
def test_masking_is_reversible_and_leaves_nothing_to_find(old, added):
    before, held = mask(old)
    text = added + old
    masked, values = mask(text, held, before)
    assert unmask_text(masked, values, masked) == text
    lines = masked.splitlines(keepends=True)
    for start in range(len(lines)):
        for end in range(start + 1, min(start + 5, len(lines)) + 1):
            assert Finder().find("".join(lines[start:end]), is_piece=True) == []
    assert mask(old, held, before) == (before, held)


def test_placeholders_are_read_without_loading_re2():
    program = "import sys, memsync.redact.placeholders; sys.exit('re2' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
