"""Sections, lists and links of files that people and agents edit too."""

import re
from collections.abc import Callable, Iterator

from memsync.errors import UnreadableError
from memsync.model.markdown import CODE_SPAN, open_fence, prose, title_of

_BULLET = r"^[-*+][ \t]+"
_LINK = (
    r"\]\([ \t]*(?:<([^<>]+)>|((?:[^\s()]|\([^\s()]*\))+))[^()\[\]]*\)|^ {0,3}\[[^\]^]+\]:\s+<?([^\s>]+\.md)"
)


def plain(line: str) -> str:
    """A line as we would write it, whatever a formatter has made of its bullet and its end."""
    return re.sub(_BULLET, "- ", line.rstrip())


def code(text: str) -> str:
    """One line of text as a code span, in which nothing is markup."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 else f"`{text}`"


def first_code(line: str) -> str:
    found = re.search(CODE_SPAN, line)
    return found[2].strip() if found else ""


def links(text: str) -> Iterator[tuple[int, str]]:
    """Each link's line number and target. Code and comments hold none."""
    lines = dict(prose(text))
    bare = "\n".join(re.sub(CODE_SPAN, "code", lines.get(index, "")) for index in range(text.count("\n") + 1))
    bare = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), bare)
    for number, line in enumerate(bare.split("\n"), 1):
        for found in re.finditer(_LINK, line):
            yield number, found[1] or found[2] or found[3]


def section(text: str, title: str) -> dict[int, str] | None:
    """The lines outside fences, by index, of the last section whose title matches; its heading is first."""
    found: dict[int, str] | None = None
    inside = False
    for index, line in prose(text):
        if (heading := title_of(line, deepest=2)) is not None:
            inside = bool(re.fullmatch(title, " ".join(heading.split()).rstrip(" #:"), re.IGNORECASE))
            found = {} if inside else found
        if inside and found is not None:
            found[index] = plain(line)
    return found


def with_section(text: str, heading: str) -> str:
    if open_fence(text):
        raise UnreadableError("it ends inside a code fence; close the fence")
    gap = "" if not text or text.endswith("\n\n") else "\n"
    return f"{text}{gap}## {heading}\n"


def with_bullets(text: str, title: str, bullets: list[str], is_ours: Callable[[str], object]) -> str:
    """These bullets in a section, in place of the lines that are ours. All other lines stay."""
    found = section(text, title)
    if found is None:
        return with_bullets(with_section(text, title), title, bullets, is_ours) if bullets else text
    lines = text.split("\n")
    # A bullet with lines indented under it has been written about.
    ours = [index for index, line in found.items() if is_ours(line) and not has_children(lines, index)]
    if [found[index] for index in ours] == bullets:
        return text
    if ours:
        at = ours[0]
    else:
        listed = [index for index, line in found.items() if line.startswith("- ")]
        at = (listed[-1] if listed else min(found)) + 1
        while listed and lines[at].strip() and not lines[at].startswith("#"):
            at += 1
        if not listed:
            bullets = ["", *bullets, *([""] if lines[at].strip() else [])]
    gone = set(ours)
    rest = [line for index, line in enumerate(lines[at:], at) if index not in gone]
    return "\n".join([*lines[:at], *bullets, *rest])


def has_children(lines: list[str], index: int) -> bool:
    after = next((line for line in lines[index + 1 : index + 3] if line.strip()), "")
    return after.startswith((" ", "\t")) and not after.lstrip().startswith("#")


def without_lines(text: str, is_gone: Callable[[str], object]) -> str:
    gone = {index for index, line in prose(text) if is_gone(plain(line))}
    return "\n".join(line for index, line in enumerate(text.split("\n")) if index not in gone)
