"""Rules in each agent's front matter, as neutral fields.

`mode` is always, paths, model or manual; `globs` and `description` are present when they say
something. Lines that mean nothing to other agents (unknown keys, comments, globs that the mode
ignores) are `only.<dialect>.<key>`. The hint `_<dialect>` holds how the rest was spelt.
"""

import re
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import orjson

from memsync.errors import UnwritableError
from memsync.formats import front_matter
from memsync.formats.front_matter import FENCES, HEAD, ORDER

Fields = dict[str, Any]

_TRIGGERS = {"always": "always_on", "paths": "glob", "model": "model_decision", "manual": "manual"}
_MODE_NAMES = {"paths": "kept to some paths", "model": "that the model chooses", "manual": "called by hand"}
_EVERYTHING = ["**"]


class _Meaning(NamedTuple):
    mode: str
    globs: list[str]
    description: str


def _meaning(mode: str, globs: list[str], description: str) -> _Meaning:
    """One form for rules that behave alike."""
    if mode == "paths" and globs in ([], _EVERYTHING):
        mode = "always" if globs else "manual"
    return _Meaning(mode, globs if mode == "paths" else [], description)


def _first_line(head: Fields, key: str) -> str:
    return front_matter.written(head, key).partition("\n")[0].strip()


def _globs(head: Fields, key: str) -> list[str]:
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


def _description(head: Fields) -> str:
    return (front_matter.value(head, "description") or "").strip()


def _quoted(text: str) -> str:
    return orjson.dumps(text).decode()


def _yaml_description(rule: _Meaning) -> dict[str, str]:
    text = rule.description
    plain = re.fullmatch(r"[^\W\d_][\w .,;()/'-]*", text) and " " in text  # one word could be `no` or `null`
    return {"description": f" {text if plain else _quoted(text)}"} if text else {}


def _read_claude(head: Fields) -> _Meaning:
    globs = _globs(head, "paths")
    return _meaning("paths" if globs else "always", globs, _description(head))


def _spell_claude(rule: _Meaning) -> dict[str, str]:
    paths = "".join(f"\n  - {_quoted(glob)}" for glob in rule.globs)
    return _yaml_description(rule) | ({"paths": paths} if paths else {})


def _read_copilot(head: Fields) -> _Meaning:
    globs, description = _globs(head, "applyTo"), _description(head)
    return _meaning("paths" if globs else "model" if description else "manual", globs, description)


def _spell_copilot(rule: _Meaning) -> dict[str, str]:
    globs = _EVERYTHING if rule.mode == "always" else rule.globs
    return _yaml_description(rule) | ({"applyTo": " " + _quoted(",".join(globs))} if globs else {})


def _read_cursor(head: Fields) -> _Meaning:
    """Cursor takes the rest of the line as it stands, so `:` and `#` are text."""
    description = _first_line(head, "description")
    if re.fullmatch(r"""[|>][-+]?|".*"|'.*'""", description):
        description = _description(head)
    globs = _globs(head, "globs")
    if front_matter.scalar(_first_line(head, "alwaysApply")).lower() == "true":
        return _meaning("always", globs, description)
    return _meaning("paths" if globs else "model" if description else "manual", globs, description)


def _spell_cursor(rule: _Meaning) -> dict[str, str]:
    description = " ".join(rule.description.split())
    if description.startswith(("'", '"', "|", ">")):
        description = _quoted(description)
    return {
        "description": f" {description}".rstrip(),
        "globs": f" {','.join(rule.globs)}".rstrip(),
        "alwaysApply": " true" if rule.mode == "always" else " false",
    }


def _read_trigger(head: Fields) -> _Meaning:
    trigger = front_matter.value(head, "trigger")
    mode = next((mode for mode, name in _TRIGGERS.items() if name == trigger), "manual")
    return _meaning(mode, _globs(head, "globs") or _globs(head, "glob"), _description(head))


def _spell_trigger(rule: _Meaning) -> dict[str, str]:
    globs = {"globs": " " + _quoted(", ".join(rule.globs))} if rule.globs else {}
    return {"trigger": f" {_TRIGGERS[rule.mode]}"} | _yaml_description(rule) | globs


class _Dialect(NamedTuple):
    keys: tuple[str, ...]  # those that carry the meaning, in the order that they are written
    read: Callable[[Fields], _Meaning]
    spell: Callable[[_Meaning], dict[str, str]]  # what follows each key's colon
    modes: tuple[str, ...] = tuple(_TRIGGERS)


_TRIGGERED = _Dialect(("trigger", "description", "globs", "glob"), _read_trigger, _spell_trigger)
_DIALECTS = {
    "claude": _Dialect(("description", "paths"), _read_claude, _spell_claude, ("always", "paths")),
    "copilot": _Dialect(("description", "applyTo"), _read_copilot, _spell_copilot),
    "cursor": _Dialect(("description", "globs", "alwaysApply"), _read_cursor, _spell_cursor),
    "windsurf": _TRIGGERED,
    "antigravity": _TRIGGERED,
}
DIALECTS = (*_DIALECTS, "plain")


def read_rule(dialect: str, text: str) -> tuple[Fields, str]:
    """A rule's neutral fields and its body."""
    if dialect == "plain":
        return {"mode": "always"}, text
    head, rest = front_matter.split(text)
    body = rest.lstrip("\n") if head else rest
    rule = _DIALECTS[dialect].read(head)
    fields: Fields = {name: value for name, value in rule._asdict().items() if value}
    spelt = {}
    for key in head.get(ORDER, ()):
        if _is_spelling(dialect, head, key, rule):
            spelt[key] = head[HEAD + key]
        else:
            fields[f"only.{dialect}.{key}"] = head[HEAD + key]
    hint = {ORDER: head.get(ORDER), FENCES: head.get(FENCES), "lines": spelt, "gap": len(rest) - len(body)}
    fields[f"_{dialect}"] = {name: value for name, value in hint.items() if value}
    return fields, body


def _is_spelling(dialect: str, head: Fields, key: str, rule: _Meaning) -> bool:
    """Whether a key's lines say nothing that the neutral fields do not."""
    if key not in _DIALECTS[dialect].keys or f"{HEAD}{key}#2" in head or _comments(dialect, head[HEAD + key]):
        return False
    said = front_matter.written(head, key).strip()
    if key == "description":
        return not said or (bool(rule.description) and not (dialect == "cursor" and "\n" in said))
    if key == "trigger":
        return front_matter.value(head, key) in _TRIGGERS.values()
    return key == "alwaysApply" or _globs(head, key) in ([], _EVERYTHING, rule.globs)


def _comments(dialect: str, raw: str) -> str:
    if dialect == "cursor" and re.search(r"(?m)^description", raw):
        found = re.findall(r"(?m)^[ \t]*(#.*)", raw)
    else:
        found = re.findall(r"""(?<![^\s:\[,])(?:"(?:[^"\\]|\\.)*"|'[^']*')|(?<!\S)(#.*)""", raw)
    return "".join(f"{comment}\n" for comment in found if comment)


def write_rule(dialect: str, fields: Mapping[str, Any], body: str) -> tuple[str, list[str]]:
    """A rule's text, and notes on what this dialect cannot express."""
    globs = [" ".join(glob.splitlines()) for glob in fields.get("globs") or ()]
    rule = _meaning(fields.get("mode", "always"), globs, fields.get("description") or "")
    if rule.mode not in (("always",) if dialect == "plain" else _DIALECTS[dialect].modes):
        kind = _MODE_NAMES.get(rule.mode, f"of mode {rule.mode!r}")
        raise UnwritableError(f"a rule {kind} has no form here, and would always load")
    if dialect == "plain":
        return body, ["the description is left out"] if rule.description else []
    language = _DIALECTS[dialect]
    notes = []
    if rule.mode == "manual" and language.read(_head(_spelling(language, rule))).mode != "manual":
        rule = rule._replace(description="")
        notes.append("the description is left out, because the model would then choose this manual rule")
    hint = fields.get(f"_{dialect}")
    prefix = f"only.{dialect}."
    own = {name.removeprefix(prefix): raw for name, raw in fields.items() if name.startswith(prefix)}
    old = _spelling(language, rule) if hint is None else hint.get("lines", {})
    head = _head(_respelt(dialect, old | own, rule))
    if language.read(head).mode != rule.mode:
        notes.append("without a description the model cannot choose this rule, so it is manual")
    if not head:
        # An empty header keeps a body that looks like front matter from being obeyed as such.
        return "---\n---\n" + body if front_matter.split(body)[0] else body, notes
    hint = hint or {}
    head |= {ORDER: [*hint.get(ORDER, ()), *language.keys], FENCES: hint.get(FENCES)}
    return front_matter.join(head, "\n" * min(hint.get("gap", 0), 1000) + body), notes


def _spelling(language: _Dialect, rule: _Meaning) -> dict[str, str]:
    return {key: f"{key}:{text}\n" for key, text in language.spell(rule).items()}


def _head(lines: Mapping[str, str]) -> Fields:
    return {HEAD + key: raw for key, raw in lines.items()}


def _respelt(dialect: str, old: dict[str, str], rule: _Meaning) -> dict[str, str]:
    """The old lines, with the fewest keys written anew that make them mean `rule`."""
    language = _DIALECTS[dialect]
    fresh = _spelling(language, rule)
    nearest = language.read(_head(fresh))
    for count in range(len(language.keys) + 1):
        for keys in combinations(language.keys, count):
            lines = {name: raw for name, raw in old.items() if name.partition("#")[0] not in keys}
            lines |= {key: _comments(dialect, old.get(key, "")) + fresh[key] for key in keys if key in fresh}
            if language.read(_head(lines)) in (rule, nearest):
                return lines
    return lines
