import pytest

from memsync.cli import output
from tests.terminal import converse

RULES = ".claude/CLAUDE.md"
PROMPT = ("sync", "--strategy", "prompt")


@pytest.fixture
def b(world):
    """A device that is about to find that another changed the same line."""
    a, b = world.devices("ab")
    a.write(RULES, "- one\n")
    a.setup()
    b.setup()
    a.write(RULES, "- uno\n")
    a.sync()
    b.write(RULES, "- eins\n")
    return b


@pytest.mark.parametrize(("answer", "lines"), [("a", ["- uno"]), ("both", ["- eins", "- uno"])])
def test_prompt_offers_either_side_or_both(b, answer, lines):
    code, shown = converse(b, PROMPT, [("Which?", "nonsense"), ("Which?", answer)])
    assert code == 0 and "a: - uno" in shown and "b: - eins" in shown
    assert sorted(b.read(RULES).splitlines()) == lines
    assert b.pending() == []


@pytest.mark.parametrize(("script", "code"), [('echo "- edited" > "$1"', 0), ("exit 1", 1)])
def test_prompt_publishes_only_what_comes_out_of_the_editor(world, b, script, code):
    editor = b.write("editor", f"#!/bin/sh\n{script}\n", 0o755)
    commits = world.commits()
    assert converse(b, PROMPT, [("Which?", "edit")], {"EDITOR": str(editor)})[0] == code
    assert sorted(b.read(RULES).splitlines()) == (["- eins", "- uno"] if code else ["- edited"])
    assert world.commits() == commits + (not code)


def test_pull_publishes_nothing_after_the_editor_either(world, b):
    editor = b.write("editor", '#!/bin/sh\necho "- edited" > "$1"\n', 0o755)
    commits = world.commits()
    assert converse(b, ("pull", *PROMPT[1:]), [("Which?", "edit")], {"EDITOR": str(editor)})[0] == 0
    assert b.read(RULES) == "- edited\n" and world.commits() == commits


def test_a_long_stage_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(output, "_PATIENCE_SECONDS", -1)
    bar = output.Bar()
    for done in range(1, 5):
        bar.update("Writing", done, 4)
    assert "Writing" in capsys.readouterr().err


def test_an_answer_does_not_apply_to_what_was_saved_while_the_prompt_was_open(world):
    a, b = world.devices("ab")
    script = a.skill("tool") + "/run.sh"
    a.write(script, "echo one\n")
    a.setup()
    b.setup()
    a.write(script, "echo from a\n")
    a.sync()
    b.write(script, "echo from b\n")
    b.sync()

    def save_then_answer():
        b.write(script, "echo saved meanwhile\n")
        return "a"

    code, shown = converse(b, ["resolve"], [("Which?", save_then_answer), ("Which?", "skip")])
    assert code == 0 and "b: echo saved meanwhile" in shown and "Settled" not in shown
    assert b.read(script) == "echo saved meanwhile\n" and len(b.pending()) == 1


def test_json_lists_what_was_settled(b):
    assert b.json("sync")["settled"] == []
    assert b.json("resolve", "--keep", "mine")["settled"] == ["instructions: the version from b is kept"]


def test_an_approval_offers_no_editor_which_would_approve_it(world):
    a, b = world.devices("ab")
    a.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(*)"]}}')
    a.setup()
    b.setup()
    code, shown = converse(b, ["resolve"], [("Which?", "edit"), ("Which?", "skip")], {"EDITOR": "true"})
    assert code == 0 and "edit:" not in shown and len(b.pending()) == 1


def test_a_narrow_terminal_gets_whole_words_and_whole_commands(b):
    b.run("save", "lantern " * 30)
    for line in ("search lantern", "log", "log --device nobody-of-that-long-name"):
        shown = converse(b, line.split(), [], columns=50)[1].splitlines()
        assert len(shown) > 1 and all(len(each) <= 50 and each.count("`") % 2 == 0 for each in shown), shown
