"""Front matter as one field per top-level key.

A field holds its key's raw lines. No YAML parser sees them, because agents accept headers that
YAML refuses, and those must come back byte for byte.
"""

import re
from collections import Counter
from collections.abc import Mapping
from textwrap import dedent
from typing import Any

from memsync.model.content import split_lines

HEAD = "head."
ORDER = "_order"
FENCES = "_fences"

_PLAIN_FENCES = ["---\n", "---\n"]
_FENCE = re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""^([\w$][\w$.-]*|"[^"\n#]+"|'[^'\n#]+')[ \t]*:(?!//)""", re.MULTILINE)
_QUOTED = r"""(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')"""
_ESCAPES = dict(zip('ntrbf"\\/ ', '\n\t\r\b\f"\\/ ', strict=True))


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields and the body. A repeated key is named `head.<key>#2`, and so on."""
    opening = _FENCE.match(text)
    closing = opening and _FENCE.search(text, opening.end())
    if not opening or not closing:
        return {}, text
    entries = _entries(text[opening.end() : closing.start()])
    if not entries:
        return {}, text
    fields: dict[str, Any] = {HEAD + name: "".join(lines) for name, lines in entries.items()}
    fields[ORDER] = list(entries)
    if (fences := [opening[0], closing[0]]) != _PLAIN_FENCES:
        fields[FENCES] = fences
    return fields, text[closing.end() :]


def _entries(head: str) -> dict[str, list[str]]:
    """Each key's lines, with the comments above it. Empty when `head` is prose between two rules."""
    entries: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    current: list[str] = []
    waiting: list[str] = []
    for line in split_lines(head):
        if not line.strip() or line.startswith("#") or (not current and line.lstrip().startswith("#")):
            waiting.append(line)
            continue
        if match := _KEY.match(line):
            key = match[1].strip("\"'")
            seen[key] += 1
            current = entries[key if seen[key] == 1 else f"{key}#{seen[key]}"] = []
        elif not current or (waiting and line[0] not in " \t-]}"):
            return {}
        current += [*waiting, line]
        waiting = []
    current += waiting
    return entries


def join(fields: Mapping[str, Any], body: str) -> str:
    """The text. Keys that the order does not name, as after a merge, come last."""
    entries = {name.removeprefix(HEAD): raw for name, raw in fields.items() if name.startswith(HEAD) and raw}
    if not entries:
        return body
    names = dict.fromkeys([*fields.get(ORDER, ()), *sorted(entries)])
    head = "".join(entries[name].removesuffix("\n") + "\n" for name in names if name in entries)
    opening, closing = fields.get(FENCES) or _PLAIN_FENCES
    if body and not closing.endswith("\n"):
        closing += "\n"
    return f"{opening}{head}{closing}{body}"


def written(fields: Mapping[str, Any], key: str) -> str:
    """What stands after the key's colon, on that line and the following ones. The last repeat counts."""
    raw, repeat = fields.get(HEAD + key, ""), 2
    while (name := f"{HEAD}{key}#{repeat}") in fields:
        raw, repeat = fields[name], repeat + 1
    match = _KEY.search(raw)
    return raw[match.end() :] if match else ""


def value(fields: Mapping[str, Any], key: str) -> str | None:
    """A key's scalar. None when the key is missing or empty, or holds a list or a table."""
    text = written(fields, key)
    first, _, rest = text.partition("\n")
    if block := re.fullmatch(r"\s*([|>])[-+\d]{0,2}\s*(?:#.*)?", first):
        return _block(rest, folded=block[1] == ">")
    if not uncommented(first) and re.match(r"-\s|[\w.-]+:\s", uncommented(rest) + "\n"):
        return None
    if re.fullmatch(r"(?s)\[[^\]]*\]|\{.*\}|~|null|", uncommented(text)):
        return None
    return scalar(text)


def scalar(text: str) -> str:
    """A quoted or plain YAML scalar. What YAML would refuse (`Use when: testing`) is plain text."""
    quoted = re.fullmatch(rf"\s*({_QUOTED})(?:\s+#[^\n]*+)*+\s*", text)
    if not quoted:
        return _fold(uncommented(text))
    inner = quoted[1][1:-1]
    if quoted[1][0] == "'":
        return _fold(inner).replace("''", "'")
    inner = re.sub(r"(\\\\)|\\\n[ \t]*", r"\1", inner)
    inner = re.sub(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", _unescape, _fold(inner))
    # Joins the halves of a character that was escaped as a surrogate pair.
    return inner.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def sequence(fields: Mapping[str, Any], key: str) -> list[str] | None:
    """The items of a key's block or `[flow]` list. None when it holds something else."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", written(fields, key)).strip()
    if re.match(r"-\s", text):
        return [scalar(item) for item in re.split(r"(?m)^[ \t]*-(?=\s|$)", text)[1:]]
    if flow := re.fullmatch(r"(?s)\[(.*)\](?:\s+#[^\n]*)?", text):
        items = re.findall(rf"#[^\n]*|({_QUOTED}|(?:\{{[^{{}}]*\}}|[^,\s])(?:\{{[^{{}}]*\}}|[^,])*)", flow[1])
        return [scalar(item) for item in items if item]
    return None


def uncommented(text: str) -> str:
    return re.sub(r"(?<!\S)#.*", "", text).strip()


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, match[0])


def _fold(text: str) -> str:
    return re.sub(r"(?<![ \t])[ \t]*\n\s*", lambda gap: "\n" * (gap[0].count("\n") - 1) or " ", text)


def _block(text: str, folded: bool) -> str:
    text = dedent(re.sub(r"(?m)^#.*", "", text)).strip()
    return _fold(text) if folded else text
