"""A body in another dialect. What that cannot spell is said in words, and no text becomes a command."""

import re

from memsync.errors import UnreadableError
from memsync.formats.prompts import Dialect
from memsync.model.content import split_lines

_ALL = "[the user's arguments]"
_ONE = r"\[argument ([1-9]\d?)\]"
_NUMBERED = r"\$ARGUMENTS\[(\d)\]|\$(\d)(?!\w|[.,]\d)"


def carried(body: str, source: Dialect, target: Dialect, old: str) -> str:
    """What the target's `old` body says already keeps its spelling. Raises UnreadableError."""
    lines = {_respelt(line, target, source): line for line in split_lines(old)}
    patterns = [*(pattern for pattern, _ in target.inserts), r"(?<!\S)(?=\S*[!$])\S{3,}"]
    parts = [found[0] for pattern in patterns for found in re.finditer(pattern, old)]
    spellings = {_respelt(_respelt(part, target, source), source, target): part for part in parts}

    def one(line: str) -> str:
        line = _respelt(line, source, target)
        for said, spelt in spellings.items():
            line = line.replace(said, spelt)
        return line

    new = "".join(lines.get(line) or one(line) for line in split_lines(body))
    if not commands_in(target, new) <= commands_in(target, old):
        raise UnreadableError("that would change a shell command in the other agent's file; edit that one")
    return new


def commands_in(dialect: Dialect, body: str) -> set[str]:
    return {found[0] for found in re.finditer(dialect.runs, body, re.DOTALL)} if dialect.runs else set()


def _respelt(line: str, source: Dialect, target: Dialect) -> str:
    def in_words(found: re.Match[str]) -> str:
        number = int(found[1] or found[2]) + 1 - (source.first or 0)
        return f"[argument {number}]" if number else found[0]

    for pattern, words in source.inserts:
        line = re.sub(pattern, words, line)
    if source.first is not None:
        line = re.sub(_NUMBERED, in_words, line)
    if source.arguments:
        line = line.replace(source.arguments, _ALL)
    if (first := target.first) is not None:
        line = re.sub(_ONE, lambda found: f"${int(found[1]) - 1 + first}", line)
    line = line.replace(_ALL, target.arguments or _ALL)
    for pattern, escaped in target.escapes:
        line = re.sub(pattern, escaped, line)
    return line
