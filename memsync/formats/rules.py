"""Rules in each agent's front matter, as neutral fields.

`mode` is always, paths, model or manual; `globs` and `description` are present when they say
something. Lines that mean nothing to other agents (unknown keys, comments, globs that the mode
ignores) are `only.<dialect>.<key>`. The hint `_<dialect>` holds how the rest was spelt.
"""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import orjson

from memsync.errors import UnwritableError
from memsync.formats import front_matter
from memsync.formats.front_matter import FENCES, HEAD, ORDER

Fields = dict[str, Any]

_MODE_NAMES = {"paths": "kept to some paths", "model": "that the model chooses", "manual": "called by hand"}
EVERYTHING = ["**"]


class Rule(NamedTuple):
    mode: str
    globs: list[str]
    description: str


def meaning(mode: str, globs: list[str], description: str) -> Rule:
    """One form for rules that behave alike."""
    if mode == "paths" and globs in ([], EVERYTHING):
        mode = "always" if globs else "manual"
    return Rule(mode, globs if mode == "paths" else [], description)


def implied(globs: list[str], description: str) -> Rule:
    """For a dialect in which no key names the mode."""
    return meaning("paths" if globs else "model" if description else "manual", globs, description)


def globs_in(head: Fields, key: str) -> list[str]:
    """A list or a comma-separated string, quoted as a whole, glob by glob or not at all."""
    items = front_matter.sequence(head, key)
    if items is None:
        text = front_matter.scalar(front_matter.written(head, key))
        items = [] if text in ("null", "~") else [text]
    pieces = (piece for item in items for piece in _split_at_commas(item))
    return [glob for piece in pieces if (glob := piece.strip().strip("\"'"))]


def _split_at_commas(text: str) -> list[str]:
    pieces, depth = [""], 0
    for character in text:
        depth = max(0, depth + (character == "{") - (character == "}"))
        if character == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    return pieces


def description_in(head: Fields) -> str:
    return (front_matter.value(head, "description") or "").strip()


def quoted(text: str) -> str:
    return orjson.dumps(text).decode()


def yaml_description(rule: Rule) -> dict[str, str]:
    text = rule.description
    plain = re.fullmatch(r"[^\W\d_][\w .,;()/'-]*", text) and " " in text  # one word could be `no` or `null`
    return {"description": f" {text if plain else quoted(text)}"} if text else {}


class Dialect(NamedTuple):
    name: str  # stored in the records, so it never changes
    keys: tuple[str, ...]  # those that carry the meaning, in the order that they are written
    read: Callable[[Fields], Rule]
    spell: Callable[[Rule], dict[str, str]]  # what follows each key's colon
    modes: tuple[str, ...] = ("always", "paths", "model", "manual")
    own_modes: tuple[str, ...] = ()  # further ones, for rules that were written in this dialect only
    # The keys that name a mode, each with its known values if they are listed.
    words: Mapping[str, Collection[str] | None] = {}
    raw_description: bool = False  # it is the rest of its line, so `:` and `#` are text

    def modes_for(self, fields: Mapping[str, Any]) -> tuple[str, ...]:
        return self.modes + (self.own_modes if f"_{self.name}" in fields else ())


PLAIN = Dialect("plain", (), lambda head: Rule("always", [], ""), lambda rule: {}, ("always",))


def read(dialect: Dialect, text: str) -> tuple[Fields, str]:
    """A rule's neutral fields and its body."""
    if dialect is PLAIN:
        return {"mode": "always"}, text
    head, rest = front_matter.split(text)
    body = rest.lstrip("\n") if head else rest
    rule = dialect.read(head)
    fields: Fields = {name: value for name, value in rule._asdict().items() if value}
    spelt = {}
    for key in head.get(ORDER, ()):
        if _is_spelling(dialect, head, key, rule):
            spelt[key] = head[HEAD + key]
        else:
            fields[f"only.{dialect.name}.{key}"] = head[HEAD + key]
    hint = {ORDER: head.get(ORDER), FENCES: head.get(FENCES), "lines": spelt, "gap": len(rest) - len(body)}
    fields[f"_{dialect.name}"] = {name: value for name, value in hint.items() if value}
    return fields, body


def _is_spelling(dialect: Dialect, head: Fields, key: str, rule: Rule) -> bool:
    """Whether a key's lines say nothing that the neutral fields do not."""
    if key not in dialect.keys or f"{HEAD}{key}#2" in head or _comments(dialect, head[HEAD + key]):
        return False
    said = front_matter.written(head, key).strip()
    if key == "description":
        return not said or (bool(rule.description) and not (dialect.raw_description and "\n" in said))
    if key in dialect.words:
        known = dialect.words[key]
        return known is None or front_matter.value(head, key) in known
    return globs_in(head, key) in ([], EVERYTHING, rule.globs)


def _comments(dialect: Dialect, raw: str) -> str:
    if dialect.raw_description and re.search(r"(?m)^description", raw):
        found = re.findall(r"(?m)^[ \t]*(#.*)", raw)
    else:
        found = re.findall(r"""(?<![^\s:\[,])(?:"(?:[^"\\]|\\.)*"|'[^']*')|(?<!\S)(#.*)""", raw)
    return "".join(f"{comment}\n" for comment in found if comment)


def write(dialect: Dialect, fields: Mapping[str, Any], body: str) -> tuple[str, list[str]]:
    """A rule's text, and notes on what this dialect cannot express."""
    globs = [" ".join(glob.splitlines()) for glob in fields.get("globs") or ()]
    rule = meaning(fields.get("mode", "always"), globs, fields.get("description") or "")
    if rule.mode not in dialect.modes_for(fields):
        kind = _MODE_NAMES.get(rule.mode, f"of mode {rule.mode!r}")
        raise UnwritableError(f"a rule {kind} has no form here, and would always load")
    if dialect is PLAIN:
        return body, ["the description is left out"] if rule.description else []
    notes = []
    if rule.mode == "manual" and dialect.read(_head(_spelling(dialect, rule))).mode != "manual":
        rule = rule._replace(description="")
        notes.append("the description is left out, because the model would then choose this manual rule")
    hint = fields.get(f"_{dialect.name}")
    prefix = f"only.{dialect.name}."
    own = {name.removeprefix(prefix): raw for name, raw in fields.items() if name.startswith(prefix)}
    old = _spelling(dialect, rule) if hint is None else hint.get("lines", {})
    head = _head(_respelt(dialect, old | own, rule))
    if dialect.read(head).mode != rule.mode:
        notes.append("without a description the model cannot choose this rule, so it is manual")
    if not head:
        # An empty header keeps a body that looks like front matter from being obeyed as such.
        return "---\n---\n" + body if front_matter.split(body)[0] else body, notes
    hint = hint or {}
    head |= {ORDER: [*hint.get(ORDER, ()), *dialect.keys], FENCES: hint.get(FENCES)}
    return front_matter.join(head, "\n" * min(hint.get("gap", 0), 1000) + body), notes


def _spelling(dialect: Dialect, rule: Rule) -> dict[str, str]:
    return {key: f"{key}:{text}\n" for key, text in dialect.spell(rule).items()}


def _head(lines: Mapping[str, str]) -> Fields:
    return {HEAD + key: raw for key, raw in lines.items()}


def _respelt(dialect: Dialect, old: dict[str, str], rule: Rule) -> dict[str, str]:
    """The old lines, with the fewest keys written anew that make them mean `rule`."""
    fresh = _spelling(dialect, rule)
    nearest = dialect.read(_head(fresh))
    for count in range(len(dialect.keys) + 1):
        for keys in combinations(dialect.keys, count):
            lines = {name: raw for name, raw in old.items() if name.partition("#")[0] not in keys}
            lines |= {key: _comments(dialect, old.get(key, "")) + fresh[key] for key in keys if key in fresh}
            if dialect.read(_head(lines)) in (rule, nearest):
                return lines
    return lines
