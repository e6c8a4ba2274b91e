"""The structure of Markdown: code fences, headings and code spans.

Line ids, entries and hidden blocks are all found with these rules, so changing one changes a stored format.
"""

import re
from collections.abc import Callable, Iterator

BARS = ("```", "~~~")
CODE_SPAN = r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)"


def fence_after(line: str, fence: str) -> str:
    """The fence that is open after `line`, given the one that was open before it ("" for none)."""
    text = line.lstrip(" \t")
    if not text.startswith(BARS):
        return fence
    info = text.lstrip(text[0])
    bar = text[: len(text) - len(info)]
    if fence:
        return "" if bar.startswith(fence) and not info.strip() else fence
    return "" if bar[0] == "`" and "`" in info else bar  # a second backtick makes it a code span


def open_fence(text: str) -> str:
    """The fence that `text` leaves open, or ""."""
    fence = ""
    for line in text.split("\n"):
        fence = fence_after(line, fence)
    return fence


def prose(text: str) -> Iterator[tuple[int, str]]:
    """The lines outside code fences, each with its index."""
    fence = ""
    for index, line in enumerate(text.split("\n")):
        before, fence = fence, fence_after(line, fence)
        if not before and not fence:
            yield index, line


def heading_level(line: str) -> int:
    """From 1 to 6, or 0 for a line that is not a heading. An indented line is not one."""
    level = len(line) - len(line.lstrip("#"))
    return level if level <= 6 and line[level : level + 1].isspace() else 0


def title_of(line: str, deepest: int) -> str | None:
    """The text of a heading that a person may have typed, with up to three spaces before it."""
    bare = line.lstrip(" ")
    level = heading_level(bare) if len(line) - len(bare) <= 3 else 0
    return bare[level:] if 0 < level <= deepest and bare[level] in " \t" else None


def headings(
    text: str, level: int, ends_fence: Callable[[str], object] = lambda _: False
) -> Iterator[tuple[int, str]]:
    """The offset and line of each heading of this level that is spelled as memsync writes one.

    Inside a fence, only a heading that `ends_fence` counts.
    """
    fence = ""
    # The pattern skips ordinary lines, because a loop over them is slow in a file of many entries.
    for found in re.finditer(rf"(?m)^(?:{'#' * level} |[ \t]*(?:{'|'.join(BARS)})).*", text):
        line = found[0]
        if line[0] != "#":
            fence = fence_after(line, fence)
        elif not fence or ends_fence(line):
            fence = ""
            yield found.start(), line
