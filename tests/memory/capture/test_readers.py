import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memsync.agents import transcripts
from tests.memory.capture.samples import GOAL, ID, OUTCOME, RECORDS, claude_line, lines, result, use

NO_RESULTS = ("cursor", "antigravity")
FUZZ = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def expected(form):
    commit = "Greet" if form in NO_RESULTS else "30139cf Greet"
    work = "" if form == "lm-studio" else f"- Files: src/hello.py\n- Commits: {commit}\n"
    return f"- Goal: {GOAL}\n{work}- Outcome: {OUTCOME}"


@pytest.mark.parametrize("form", RECORDS)
def test_each_format_is_captured_once(desk, form):
    desk.store(desk.sample(form), form)
    (captured,) = desk.capture(form).captured
    assert captured.text == expected(form)
    assert (captured.session, captured.folder) == (ID, "" if form == "lm-studio" else str(desk.folder))
    assert desk.capture(form).captured == []


def test_lines_as_windows_saves_them_among_lines_that_are_not_understood(desk):
    junk = b'{"type": "user", "mess\n\xff\xfe\x00\n[1]\n\n' + b"[" * 100_000 + b"\n"
    data = lines(desk.sample("claude-code")[2:-1]).encode().replace(b"\n", b"\r\n" + junk, 2)
    desk.store([]).write_bytes(b"\xef\xbb\xbf" + data.rstrip())
    assert desk.summary() == expected("claude-code")


def test_half_a_character_and_control_codes(desk):
    desk.talk("Fix \ud83d the\x1b[31m\n## bug")
    assert desk.summary() == "- Goal: Fix ? the [31m ## bug"


@pytest.mark.parametrize(
    ("command", "output", "failed", "commits"),
    [
        ("git commit -qam 'Quiet one'", "", False, "Quiet one"),
        ("git -C x commit -m \"$(cat <<'EOF'\nSubject\n\nBody\nEOF\n)\"", "", False, "Subject"),
        ("git commit -F msg && git push", "[fix/a 1234567] Made\nrejected", True, "1234567 Made"),
        ("git commit -m 'Refused'", "a hook said no", True, ""),
        ("git commit -m 'Refused'", "Process exited with code 1", False, ""),
        ("git commit -m 'Empty'; true", "nothing to commit, working tree clean", False, ""),
        ("grep -r 'git commit -m x' .", "[main 1234567] From a document", False, ""),
    ],
)
def test_only_commits_that_were_made_are_listed(desk, command, output, failed, commits):
    desk.talk(GOAL, use("1", "Bash", command=command), result("1", output, is_error=failed))
    assert desk.summary().partition("\n- Commits: ")[2] == commits


def test_a_failed_edit_is_not_listed_and_a_long_list_is_counted(desk):
    edits = [use(str(number), "Edit", file_path=f"{number}.py")[0] for number in range(15)]
    desk.talk(GOAL, edits, result("0", "no match", is_error=True))
    names = ", ".join(f"{number}.py" for number in range(1, 13))
    assert desk.summary() == f"- Goal: {GOAL}\n- Files: {names} and 2 more"


def test_only_what_is_new_is_read(desk, monkeypatch):
    path = desk.store(desk.sample("claude-code"))
    more = lines([claude_line("user", "And a farewell"), claude_line("assistant", "Both are there.")])
    with path.open("a") as file:
        file.write(more[:20])
    assert desk.summary() == expected("claude-code")
    with path.open("a") as file:
        file.write(more[20:])
    read, parse = [], transcripts.parse
    monkeypatch.setattr(transcripts, "parse", lambda line: read.append(line) or parse(line))
    assert desk.summary().splitlines() == [
        f"- Goal: {GOAL}",
        "- Last request: And a farewell",
        "- Files: src/hello.py",
        "- Commits: 30139cf Greet",
        "- Outcome: Both are there.",
    ]
    assert b"".join(read).decode().splitlines() == more.splitlines()


def test_a_transcript_that_was_written_anew_is_read_from_its_start(desk):
    desk.talk("First")
    desk.capture()
    desk.talk("Other", "and longer than it was")
    assert desk.summary() == "- Goal: Other\n- Outcome: and longer than it was"


@pytest.mark.parametrize("line_size", [50_000, 100_000_000])
def test_100_mb_in_bounded_memory(desk, line_size):
    first, *rest = desk.sample("claude-code")[2:]
    path = desk.store([first])
    opening, closing = lines([claude_line("assistant", "@")]).split("@")
    with path.open("a") as file:
        for _ in range(100_000_000 // line_size):
            file.writelines([opening, *["word " * 10_000] * (line_size // 50_000), closing])
        file.write(lines(rest))
    tracemalloc.start()
    try:
        summary = desk.summary()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        path.unlink()
    assert summary == expected("claude-code")
    assert peak < 40 * 2**20


@pytest.mark.parametrize("form", ["opencode", "cursor editor"])
def test_a_giant_row_is_skipped(desk, form):
    desk.store([*desk.sample(form), {"type": "text", "text": "x" * transcripts.RECORD_LIMIT}], form)
    assert desk.summary(form) == expected(form)


@pytest.mark.parametrize("form", ["opencode", "cursor editor", "lm-studio"])
def test_what_cannot_be_read_is_named(desk, form):
    with desk.store([], form).open("wb") as file:
        file.truncate(transcripts.DOCUMENT_LIMIT + 1)
    report = desk.capture(form)
    assert report.captured == []
    assert ["is skipped" in warning for warning in report.warnings] == [True]


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in inner:
        yield (*path, key)
        yield from places(child, (*path, key))


ODD = st.sampled_from(["\ud800", "\0", "/\0", "/" + "x" * 300, '"', "0001-01-01", "<private>", 10**30, "{}"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | ODD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "type"]), inner),
    max_leaves=4,
)


@pytest.mark.parametrize("form", RECORDS)
@settings(FUZZ, max_examples=60)
@given(data=st.data())
def test_any_value_in_any_place_of_a_record(desk, form, data):
    records = json.loads(json.dumps(desk.sample(form)))
    for _ in range(4):
        *path, last = data.draw(st.sampled_from(list(places(records))))
        holder = records
        for key in path:
            holder = holder[key]
        holder[last] = data.draw(VALUES)
    desk.store(records, form)
    desk.config.change({("projects", "keep_local"): ["elsewhere"]})
    for captured in desk.capture(form, dry_run=True).captured:
        assert all(line.startswith("- ") for line in captured.text.encode().decode().split("\n"))


@pytest.mark.parametrize("form", RECORDS)
@settings(FUZZ, max_examples=15)
@given(start=st.floats(0, 1), length=st.integers(0, 40), noise=st.binary(max_size=40))
def test_any_damage_to_the_bytes(desk, form, start, length, noise):
    path = desk.store(desk.sample(form), form)
    data = bytearray(path.read_bytes())
    data[int(start * len(data)) : int(start * len(data)) + length] = noise
    path.write_bytes(data)
    assert len(desk.capture(form, dry_run=True).captured) <= 1
