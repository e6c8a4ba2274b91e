"""What in a SKILL.md makes some agents do more: a key that approves tools or runs hooks, or a command in it.

A copy goes without one by a mark, which is taken out again when the copy is read.
"""

import re

from memsync.formats.restrictions.guards import COMMANDS
from memsync.formats.restrictions.manual import HEAD

_COMMENT, _NOT_RUN = b"# memsync: not allowed here: ", b"(memsync: not run)"
_ENTRY = rb"(?m)^%s['\"]?%s['\"]?[ \t]*:.*\n(?:%s(?:[ \t\r#\]}-].*)?\n)*"
_UNUSUAL = rb"\A(?:[ \t]*(?:#.*)?\r?\n)*+[ \t]|(?m:^[<?&!{])"  # indented, in braces, or with a merged table
_COMMAND = rb"(?s)!(?=(`[^`]+`))|```(?=!(.*?)```)"


def _commands(data: bytes) -> list[re.Match[bytes]]:
    """Not the `!` that ends a code span, as in `#REF!`."""

    def is_one(at: int) -> bool:
        line = data[data.rfind(b"\n", 0, at) + 1 : at]
        return line[-1:].isspace() or line.count(b"`") % 2 == 0

    return [found for found in re.finditer(_COMMAND, data) if found[2] or is_one(found.start())]


def _entry(key: str, start: bytes = b"") -> bytes:
    return _ENTRY % (start, re.escape(key).encode(), start)


def lines_of(power: str, data: bytes) -> list[str]:
    """What a file says for a power. Of a header in a form that we do not edit, that is all of it."""
    head = found[1] if (found := re.match(HEAD, data)) else b""
    if power == COMMANDS:
        parts = [found[1] or found[2] or b"" for found in _commands(data)]
    elif re.search(_UNUSUAL, head):
        parts = [head] if power.encode() in head else []
    else:
        parts = re.findall(_entry(power), head)
    lines = (line.strip() for part in parts for line in part.decode(errors="replace").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def without(power: str, data: bytes) -> bytes:
    if power == COMMANDS:
        for found in reversed(_commands(data)):
            data = data[: found.end()] + _NOT_RUN + data[found.end() :]
    elif head := re.match(HEAD, data):
        new = re.sub(_entry(power), lambda entry: re.sub(rb"(?m)^(?=.|\n)", _COMMENT, entry[0]), head[1])
        data = data[: head.start(1)] + new + data[head.end(1) :]
    return data


def _is_replaced(key: str, data: bytes) -> bool:
    """Whether a person has written the key anew, beside the one that has our mark."""
    head = re.match(HEAD, data)
    return bool(head and re.search(_entry(key), head[1]))


def is_without(power: str, data: bytes) -> bool:
    if power == COMMANDS:
        return _NOT_RUN in data
    return bool(re.search(_entry(power, _COMMENT), data)) and not _is_replaced(power, data)


def whole(data: bytes) -> bytes:
    """An editor may have taken the space from the end of a comment."""
    if b"memsync: not " not in data:
        return data
    for key in map(bytes.decode, re.findall(rb"(?m)^%s['\"]?(\w[\w-]*)" % _COMMENT, data)):
        if _is_replaced(key, data):  # the old one becomes a plain comment, as no header may have a key twice
            data = re.sub(_entry(key, _COMMENT), lambda entry: entry[0].replace(_COMMENT, b"# "), data)
    return re.sub(rb"(?m)^%s?|(?:(?<=!)|(?<=```))%s" % (_COMMENT, re.escape(_NOT_RUN)), b"", data)
