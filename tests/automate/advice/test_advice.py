"""Every command that a warning advises ends that warning."""

import ast
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import memsync
from tests.automate.advice.rows import ROWS
from tests.claude_mem.conftest import plugin  # noqa: F401
from tests.released.test_fleet import release, tree  # noqa: F401
from tests.terminal import converse

SOURCE = Path(memsync.__file__).parent
COMMAND = r"(?:memsync|chmod)\b"
TYPED_AHEAD = [("", "y\n" * 8)]
# These hand on a command that is counted where it is made, or take no text at all.
NO_ADVICE = {"reports.py:news", "commands/doctor.py:note", "sync/apply.py:_carry_out"}
# A question that exists only at a prompt has no command.
NO_ADVICE |= {"commands/import_project/__init__.py:_strategy"}


def printed_commands(output, phrase):
    """Those of the first message with that phrase: at the end of its line, or indented under it."""
    line, *rest = output[output.index(phrase) :].splitlines()
    if at_the_end := re.search(rf".*: ({COMMAND}[^`]*)$", line):
        return [at_the_end[1]]
    commands = []
    while rest and (below := re.fullmatch(rf" +(?:fix: )?({COMMAND}.*)", rest.pop(0))):
        commands.append(below[1])
    return commands


def run_as_printed(warned, command):
    words = list(shlex.shlex(command, posix=True, punctuation_chars=True))
    assert not {"|", ";", "&&", "<", ">"} & set(words), "a shell would take it for something else"
    program, *arguments = shlex.split(command)
    device = warned.run_on or warned.device
    if program == "chmod":
        subprocess.run([f"/bin/{program}", *arguments], check=True)
    elif warned.asks:
        code, shown = converse(device, arguments, TYPED_AHEAD, env=warned.env, cwd=warned.cwd)
        assert code == 0, shown
    else:
        device.run(*arguments, cwd=warned.cwd, stdin=warned.stdin, env=warned.env)


@pytest.mark.long
@pytest.mark.posix
@pytest.mark.parametrize(
    ("row", "choice"),
    [
        pytest.param(row, choice, id=f"{row.provoke.__name__}-{choice}")
        for row in ROWS
        for choice in range(row.commands)
    ],
)
def test_the_advised_command_ends_its_warning(request, row, choice):
    warned = row.provoke(*map(request.getfixturevalue, row.fixtures))
    output = warned.said or warned.look()
    assert warned.phrase in output
    commands = printed_commands(output, warned.phrase)
    assert len(commands) == row.commands, output
    warned.first()
    run_as_printed(warned, commands[choice])
    warned.then()
    assert warned.phrase not in warned.look()
    assert warned.has_worked()


def advising(function, is_doctors):
    """The parts of a function that give a warning or a question its command."""
    nodes = list(ast.walk(function))
    if is_doctors:
        texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
        return [text for text in texts if isinstance(text, str) and re.match(COMMAND, text)]
    found = []
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name = getattr(call.func, "id", "") or getattr(call.func, "attr", "")
        given = {each.arg: ast.unparse(each.value) for each in call.keywords}
        is_unpacked = any(isinstance(each, ast.Starred) for each in call.args)
        has_command = len(call.args) == 2 or is_unpacked or "command" in given
        is_warning = name in ("Note", "note") and given.get("level") not in ("FACT", "NEWS")
        found += [call] * (name == "Pending" or (is_warning and has_command))
    return found


def test_every_advised_command_in_the_source_has_a_row():
    sites = Counter()
    for path in SOURCE.rglob("*.py"):
        name = path.relative_to(SOURCE).as_posix()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef) and f"{name}:{node.name}" not in NO_ADVICE:
                sites[f"{name}:{node.name}"] += len(advising(node, name == "commands/doctor.py"))
    rows = Counter(row.site for row in ROWS)
    lacking, outdated = sorted(sites - rows), sorted(rows.keys() - (+sites).keys())
    assert not lacking, "add a row to rows.py for each of these"
    assert not outdated, "these rows name no advice in the source"
