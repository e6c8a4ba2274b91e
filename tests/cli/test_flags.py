"""--json, --quiet, --debug and --yes go with every command, and never take a word of the user's silently."""

import json

import pytest

from memsync.cli.app import COMMANDS, command_of
from memsync.terminal import FLAGS
from tests.memory.helpers import joined, save, texts

SAVE = ("save", "--type", "fact", "--topic", "t")
APPEND = ("journal", "append", "--task", "t", "--phase", "step")


def test_every_command_has_each_flag_once():
    commands = [command_of(*COMMANDS)]
    for command in commands:
        names = [name for option in command.params for name in option.opts if name in FLAGS]
        assert sorted(names) == sorted(FLAGS), command.name
        commands += getattr(command, "commands", {}).values()
    assert {"append", "trust", "lint"} < {command.name for command in commands}


def test_a_flag_may_stand_before_between_or_after_the_commands(world):
    (a,) = joined(world, "a")
    for line in ("--json journal status", "journal --json status", "journal status --json"):
        assert json.loads(a.run(*line.split())) == a.json("journal", "status", "--format", "json")
    for line in ("--json", "--json pull", "--json --dry-run", "--dry-run --json", "-y --json status"):
        assert json.loads(a.run(*line.split()))["pending"] == []
    assert a.run("-q") == a.run("push", "--quiet") == a.run("-q", "devices") == a.run("list", "-qy") == ""


def test_debug_shows_the_traceback_of_a_failure_but_not_of_a_usage_error(world):
    (a,) = joined(world, "a")
    assert "Traceback" in a.process("resolve", "nothing", "--debug").stderr
    for words in (["read", "--since", "soon"], [*SAVE, "always", "pass"], ["status", "--bogus"]):
        done = a.process(*words, "--debug")
        assert done.returncode == 64 and "Traceback" not in done.stderr


def test_a_mistake_is_reported_as_json_wherever_the_flag_stands(world):
    (a,) = joined(world, "a")
    for line in ("stats", "status --bogus", "journal", "search x --limit none", "move x", "read --since x"):
        for words in (["--json", *line.split()], [*line.split(), "--json"]):
            assert json.loads(a.process(*words).stdout)["exit_code"] == 64, words
    assert a.json(*SAVE, "always", "pass", "-y", code=64)["error"].startswith("-y may be")
    assert a.process("move", "--", "--json").stdout == ""


@pytest.mark.installed
def test_a_plain_sync_with_flags_loads_no_typer(world):
    (a,) = joined(world, "a")
    for words in (["-q"], ["--yes", "sync"], ["pull", "--json"]):
        done = a.process(*words, env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0 and "memsync.git.tip" in done.stderr and "typer" not in done.stderr


@pytest.mark.parametrize("command", ["save", "edit", "append"])
def test_stored_text_is_kept_whole_or_refused_or_the_option_is_pointed_out(world, command):
    (a,) = joined(world, "a")
    start = {"save": SAVE, "append": APPEND, "edit": ("edit", save(a, "first", topic="t"))}[command]

    def stored():
        return a.json("journal", "tail")[-1]["text"] if command == "append" else texts(a)[-1]

    for words, text, option in [
        (["always pass -y"], "always pass -y", ""),
        (["--", "always", "pass", "-y", "--", "--json"], "always pass -y -- --json", ""),
        (["-q", "--", "--yes"], "--yes", ""),
        (["-q", "always pass", "-y"], "always pass", ""),
        (["rm", "-rf", "-query", "-qy", "-h", "-y=1"], "rm -rf -query -qy -h -y=1", ""),
        (["- a quiet yes"], "- a quiet yes", ""),
        (["use", "tabs", "--json"], "use tabs", "--json"),
        (["tabs", "-q"], "tabs", "-q"),
        (["flags", "are", "--json", "-y"], "flags are", "-y"),
        (["-y", "-q", "are", "flags"], "are flags", "-y"),
        (["-y", "is", "risky"], "is risky", "-y"),
    ]:
        done = a.process(*start, *words)
        assert (done.returncode, stored()) == (0, text), done.stderr
        assert f"{option} was read as an option" in done.stderr if option else not done.stderr
    for line, message in [
        *((f"always pass {flag}", f"{flag} may be an option") for flag in ("-y", "--yes", "-q", "--quiet")),
        ("pass --json to it", "inside the text"),
        ("git checkout -- file", "inside the text"),
        ("pass --force", "No such option: --force"),
    ]:
        assert message in a.run(*start, *line.split(), code=64)
    assert "--debug may be an option" in a.process(*start, "always", "pass", "--debug").stderr
    assert stored() == "is risky"


def test_options_with_values_around_a_text(world):
    (a,) = joined(world, "a")
    assert "--topic was read as an option" in a.run("save", "use", "tabs", "--topic=t", "--type", "fact")
    assert a.run(*SAVE, "-", "-q", stdin="from a pipe") == ""
    assert "requires an argument" in a.run(*SAVE, "text", "--scope", code=64)
    assert "Usage:" in a.run("save", "--help")
    assert texts(a) == ["use tabs", "from a pipe"]


def test_a_text_in_quotes_that_is_also_an_option_with_its_value_is_pointed_out(world):
    (a,) = joined(world, "a")
    assert "--status was read as an option" in a.run(*APPEND, "--status=ok was printed")
    assert "as an option" not in a.run(*APPEND, "--status=in review", "the text")
    a.run(*APPEND, "--", "--status=ok was printed")
    assert a.json("journal", "tail")[-1]["text"] == "--status=ok was printed"


def test_an_options_value_may_look_like_a_flag(world):
    (a,) = joined(world, "a")
    assert a.run(*APPEND, "--status", "-q", "waiting").startswith("Journalled")
    assert a.json("journal", "tail")[-1]["status"] == "-q"
    a.run("profile", "--user-name", "-y", "--context", "--json")
    assert a.json("profile") == {"user_name": "-y", "context": "--json"}


def test_search_refuses_nothing_and_points_out_a_flag_that_touches_the_query(world):
    (a,) = joined(world, "a")
    entry = save(a, "pass --force to the query")
    for line, option in [
        ("pass --json", ""),
        ("--json -query", ""),
        ("pass --kind entry --force --json", ""),
        ("pass --json query", "--json"),
        ("pass -y --json", "-y"),
    ]:
        done = a.process("search", *line.split())
        assert [row["id"] for row in json.loads(done.stdout)] == [entry]
        assert f"{option} was read as an option" in done.stderr if option else not done.stderr
    assert "-q was read as an option" in a.run("search", "git", "push", "-q")
