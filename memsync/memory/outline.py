"""What a Markdown page says that it is about, and the passages into which a text falls."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from memsync.formats import front_matter
from memsync.formats.blocks import hide

PASSAGE = 600  # characters at most
_TITLE, _DESCRIPTION = 200, 500
_LABELS = ("tags", "keywords", "aliases")  # keys of the front matter that are there to be searched for
# Where a passage ends, the best first: before a heading, or after a paragraph, a line, a sentence or a word.
_ENDS = (r"\n(?=#+ )", r"\n[ \t]*\n", r"\n", r"[.!?;]\s|[。！？]", r"\s")  # noqa: RUF001


class Outline(NamedTuple):
    title: str
    description: str
    type: str
    text: str  # the body, between the front matter's description and its labels


def outline(fields: Mapping[str, Any], body: str) -> Outline:
    """From the front matter, or else from the first heading and the first line."""
    head = {name: raw for name, raw in fields.items() if isinstance(raw, str)}
    said = front_matter.value(head, "description") or head.get("description", "")
    # What is for some agents alone does not speak for the page.
    shown = re.sub(r"(?s)<!--.*?(?:-->|\Z)|(?m:^```).*?(?:\n```|\Z)", "", hide(body, ())[:4000])
    heading = re.search(r"(?m)^#+[ \t]+(.*)", shown)
    line = re.search(r"(?m)^(?!#+[ \t])(?:[-*>][ \t]+)?(.*\w.*)", shown)
    title = front_matter.value(head, "name") or front_matter.value(head, "title") or (heading and heading[1])
    return Outline(
        " ".join((title or "").split())[:_TITLE],
        " ".join((said or (line[1] if line else "")).split())[:_DESCRIPTION],
        _type(head).lower(),
        "\n\n".join(filter(None, (said, body.strip(), _labels(head)))).strip(),
    )


def _labels(head: Mapping[str, str]) -> str:
    lists = (front_matter.sequence(head, key) or [front_matter.value(head, key) or ""] for key in _LABELS)
    return ", ".join(label for labels in lists for label in labels if label)


def _type(head: Mapping[str, str]) -> str:
    metadata = front_matter.written(head, "metadata")
    nested = re.search(r"""(?m)(?:^|[{,])[ \t]*["']?type["']?:[ \t]*["']?([\w-]+)""", metadata)
    return front_matter.value(head, "type") or (nested[1] if nested else "")


def passages(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and stops. Together they are the whole text, and there is at least one."""
    start = 0
    while len(text) - start > PASSAGE:
        window = text[start + PASSAGE // 4 : start + PASSAGE]
        ends = (found.end() for end in _ENDS for found in list(re.finditer(end, window))[-1:])
        stop = start + PASSAGE // 4 + next(ends, len(window))
        yield start, stop
        start = stop
    yield start, len(text)
