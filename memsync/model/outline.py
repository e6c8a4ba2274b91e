"""Where each line of a Markdown text stands, and the ids that follow from that."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from memsync.model.changes import LINE_ID_LENGTH
from memsync.model.content import short_hash
from memsync.model.markdown import fence_after, heading_level

# A "mark" has no letter or digit; "open", "code" and "close" are the lines of a fence.
Kind = Literal["heading", "prose", "mark", "blank", "open", "code", "close"]


class Line(NamedTuple):
    text: str
    kind: Kind
    seed: str  # a hash of the text and its context
    parent: int  # the index of the heading or less indented line above it, or -1
    level: int  # a heading's depth; otherwise the indentation
    fence: range | None = None


class Namer:
    """Gives each seed the first of its ids that is still free."""

    def __init__(self, is_used: Callable[[str], bool] = lambda _: False) -> None:
        self._is_used = is_used
        self._next: dict[str, int] = {}

    def __call__(self, seed: str) -> str:
        while True:
            n = self._next.get(seed, 0)
            self._next[seed] = n + 1
            line_id = (short_hash(seed, str(n)) if n else seed)[:LINE_ID_LENGTH]
            if not self._is_used(line_id):
                return line_id


def first_ids(lines: Sequence[Line]) -> list[str]:
    """The ids that these lines get as an item's first version."""
    name = Namer()
    return [name(line.seed) for line in lines]


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def outline(texts: Sequence[str]) -> list[Line]:
    """Stored records rely on these seeds: a change to them is a change of format."""
    lines: list[Line] = []
    above: list[int] = []  # the open headings, then the open enclosing lines
    while (index := len(lines)) < len(texts):
        text = texts[index]
        heading = heading_level(text)
        level = heading or len(text) - len(text.lstrip(" \t"))
        fence = _fence_at(texts, index)
        if not (heading or fence or has_words(text)):
            parent = above[-1] if above else -1
            lines.append(Line(text, "mark" if text.strip() else "blank", "", parent, level))
            continue
        while above and not _encloses(lines[above[-1]], bool(heading), level):
            above.pop()
        parent = above[-1] if above else -1
        context = lines[parent].seed if above else ""
        if fence:
            span = range(index, index + len(fence))
            whole = short_hash(context, *texts[span.start : span.stop])
            for offset, kind in enumerate(fence):
                seed = short_hash(whole, str(offset))
                lines.append(Line(texts[index + offset], kind, seed, parent, level, span))
        else:
            above.append(index)
            seed = short_hash(context, text)
            lines.append(Line(text, "heading" if heading else "prose", seed, parent, level))
    seed_by_neighbours(lines)
    return lines


def _encloses(outer: Line, heading: bool, level: int) -> bool:
    if outer.kind == "heading":
        return not heading or outer.level < level
    return not heading and outer.level < level


def _fence_at(texts: Sequence[str], start: int) -> list[Kind]:
    """The kind of each line of the fence that opens here, if one does."""
    # Unlike elsewhere, any white space may indent a fence here. Stored line ids depend on that.
    if not (fence := fence_after(texts[start].lstrip(), "")):
        return []
    kinds: list[Kind] = ["open"]
    for index in range(start + 1, len(texts)):
        if not fence_after(texts[index].lstrip(), fence):
            return [*kinds, "close"]
        kinds.append("code")
    return kinds


def seed_by_neighbours(lines: list[Line]) -> None:
    """Seed the blanks and marks, which say too little to be told apart by their text."""
    before = ""
    waiting: list[int] = []
    for index in range(len(lines) + 1):
        if index < len(lines) and lines[index].kind in ("blank", "mark"):
            waiting.append(index)
            continue
        after = lines[index].seed[:LINE_ID_LENGTH] if index < len(lines) else ""
        for bare in waiting:
            lines[bare] = lines[bare]._replace(seed=short_hash(before, after, lines[bare].text))
        before, waiting = after, []
