"""What an item may not do, whichever agent says so and in whichever file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from memsync.formats.spans import is_texts

# Each is a server's field too. In MATCHING and ASK, a `*` stands for any text.
INCLUDE, EXCLUDE, MATCHING, ASK = "tools.include", "tools.exclude", "tools.matching", "tools.ask"


class Restriction(NamedTuple):
    kind: str
    tools: tuple[str, ...] = ()  # all that are allowed, or else one

    @property
    def without(self) -> str:
        """What an agent allows that lacks it. Allowances are kept by these words."""
        return _WITHOUT[self.kind].format(", ".join(sorted(self.tools)) or "none")


OFF = Restriction("enabled")
MANUAL = Restriction("manual")  # of a skill: only the user starts it
_WITHOUT = {
    OFF.kind: "its use, though it is switched off",
    MANUAL.kind: "the model to start it",
    INCLUDE: "tools other than {}",
    EXCLUDE: "the tool {}",
    MATCHING: "the tools {}",
    ASK: "{} without asking",
}


def stored(restrictions: Iterable[Restriction]) -> list[Any]:
    """As the state holds them."""
    return [[kind, list(tools)] for kind, tools in restrictions]


def restored(rows: Iterable[Any]) -> list[Restriction]:
    return [Restriction(kind, tuple(tools)) for kind, tools in rows]


def in_fields(fields: Mapping[str, Any]) -> list[Restriction]:
    """Those that ask come first: where the last rule wins, they must not undo one that blocks."""
    found = [OFF] if fields.get(OFF.kind) is False else []
    for kind in (ASK, INCLUDE, MATCHING, EXCLUDE):
        if is_texts(tools := fields.get(kind)):
            groups = [tools] if kind == INCLUDE else [[tool] for tool in tools or ()]
            found += [Restriction(kind, tuple(group or ())) for group in groups]
    return found


def with_only(fields: Mapping[str, Any], restrictions: Iterable[Restriction]) -> dict[str, Any]:
    """The fields with these restrictions in place of their own."""
    old = {each.kind for each in in_fields(fields)}
    new: dict[str, Any] = {}
    for kind, tools in restrictions:
        if kind == INCLUDE and kind in new:
            new[kind] = [tool for tool in new[kind] if plain(tool) in map(plain, tools)]
        else:
            new[kind] = False if kind == OFF.kind else [*new.get(kind, ()), *tools]
    return {field: value for field, value in fields.items() if field not in old} | new


def implies(have: Sequence[Restriction], wanted: Restriction, *, exact: bool = False) -> bool:
    """Being off implies nothing else, since one click ends it. With `exact`, `a_b` does not name `a.b`."""
    if not wanted.tools and wanted.kind != INCLUDE:
        return wanted in have or (wanted == MANUAL and OFF in have)
    spelt = str if exact and wanted.kind != INCLUDE else plain
    names = [spelt(tool) for tool in wanted.tools]
    return any(_covers(kind, [spelt(tool) for tool in tools], wanted.kind, names) for kind, tools in have)


def by_real_names(restrictions: Sequence[Restriction], names: Iterable[str]) -> list[Restriction]:
    """The same again for each of these tools that one of them names only in its plain spelling."""
    found = (
        Restriction(ASK if kind == ASK else EXCLUDE, (name,))
        for name in sorted(names)
        for kind, tools in restrictions
        if kind in (EXCLUDE, MATCHING, ASK) and matches(tools[0], plain(name)) and not matches(tools[0], name)
    )
    return [each for each in dict.fromkeys(found) if each not in restrictions]


def _covers(kind: str, tools: list[str], wanted: str, names: list[str]) -> bool:
    if wanted == INCLUDE:
        return kind == INCLUDE and set(tools) <= set(names)
    if kind == INCLUDE:
        return not any(matches(names[0], tool) for tool in tools)
    if kind == EXCLUDE:
        return tools == names and (wanted == EXCLUDE or "*" not in names[0])
    return kind in (MATCHING, wanted) and matches(tools[0], names[0])


def plain(name: str) -> str:
    """As agents spell a server or tool in the names that a model sees."""
    return re.sub(r"[^A-Za-z0-9_*-]", "_", name)


def matches(pattern: str, name: str) -> bool:
    """`*` is any text, and every other character is itself."""
    first, *parts = pattern.split("*")
    if not parts or not name.startswith(first):
        return pattern == name
    rest = name[len(first) :]
    for part in parts[:-1]:
        _, found, rest = rest.partition(part) if part else ("", "*", rest)
        if not found:
            return False
    return rest.endswith(parts[-1])
