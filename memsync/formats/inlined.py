"""Blocks in which an instruction file holds the text of a rule or an import, or points to it.

    <!-- memsync:from rule/python 1a2b3c4d --> Only for files that match `**/*.py`:
    ...
    <!-- /memsync:from -->

    <!-- memsync:see rule/long --> Read and follow `~/.claude/rules/long.md`.

The checksum is that of the masked text as it was written, so any device can tell an edit from a copy.
A block that is all one comment has `:` for its first `-->`, and lacks its last `<!--`.
"""

import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from memsync.errors import UnreadableError
from memsync.formats.text import edited
from memsync.model.content import split_lines
from memsync.model.markdown import fence_after, open_fence

_OPENING = r"\s*<!-- memsync:from (.+?) ([0-9a-f]{8})( -->|:)(.*)\n?"
_POINTER = r"\s*<!-- memsync:see (.+?) -->(.*)\n?"
_END = "/memsync:from -->"
_CLOSING = f"(?:<!-- )?{_END}"
FOLLOW = "Follow these instructions:"
# Our own words on a block's first line. Anything else there was typed, and is kept.
_LEAD = rf"(?s)\s*(Only for files that match `[^\n]*?`:|{FOLLOW})?[ \t]*(.*)"
_POINTER_LEAD = r"\s*(.*?[Rr]ead and follow `.*?`\.)?\s*(.*)"


class Block(NamedTuple):
    id: str  # a kind and a name
    lead: str = ""  # the words on its first line
    checksum: str = ""  # a pointer has none
    body: str = ""
    is_comment: bool = False  # so that an agent which skips comments, and has the text anyway, gets it once

    @property
    def is_as_written(self) -> bool:
        return not self.checksum or self.checksum == checksum(self.body)

    @property
    def marker(self) -> str:
        words = f"from {self.id} {self.checksum}" if self.checksum else f"see {self.id}"
        return f"<!-- memsync:{words}{':' if self.is_comment else ' -->'}"

    @property
    def text(self) -> str:
        first = f"{self.marker} {self.lead}".rstrip()
        last = _END if self.is_comment else f"<!-- {_END}"
        return f"{first}\n\n{self.body}\n{last}\n" if self.checksum else f"{first}\n"


def trimmed(text: str) -> str:
    """Without the blank lines around it."""
    return text.strip("\n") + "\n" if text.strip() else ""


def checksum(text: str) -> str:
    plain = trimmed(text).replace("\\@", "@")
    return f"{zlib.crc32(plain.encode()):08x}"


def has_blocks(text: str) -> bool:
    return "memsync:from " in text or "memsync:see " in text


def split(text: str) -> tuple[str, list[Block]]:
    """A file's own text, and its blocks. The blank line above a block belongs to it."""
    if not has_blocks(text):
        return text, []
    own: list[str] = []
    blocks, fence, lines = [], "", iter(split_lines(text))
    # A fence that was left open must not make the blocks own text.
    is_balanced = not open_fence(re.sub(f"(?s)<!-- memsync:from .*?{_END}", "", text))
    for line in lines:
        is_example = fence and is_balanced
        if not is_example and (end := re.match(rf"\s*({_CLOSING})", line)):
            raise UnreadableError(f"`{end[1]}` ends no block; remove that line")
        found = None if is_example else re.fullmatch(_OPENING, line) or re.fullmatch(_POINTER, line)
        if not found:
            fence = fence_after(line, fence)
            own.append(line)
            continue
        if own and own[-1] == "\n":
            own.pop()
        if found.re.pattern == _OPENING:
            block, rest = _whole(found, lines)
        else:
            lead, rest = _parted(_POINTER_LEAD, found[2])
            block = Block(found[1], lead)
        own += [trimmed(rest)] if rest.strip() else []
        blocks.append(block)
    return "".join(own), blocks


def _parted(pattern: str, text: str) -> tuple[str, str]:
    found = re.match(pattern, text)
    return (found[1] or "", found[2]) if found else ("", text)


def _whole(opening: re.Match[str], lines: Iterable[str]) -> tuple[Block, str]:
    """The block that starts here, and what was typed after its last marker."""
    id, mark, form, first = opening.groups()
    lead, typed = _parted(_LEAD, first)
    body = typed + "\n"
    for line in lines:
        is_marked = "memsync:from " in line
        if is_marked and re.fullmatch(_OPENING, line):
            break
        if not (is_marked and re.search(rf"^\s*{_CLOSING}|{_END}\s*$", line)):
            body += line
            continue
        last, rest = re.split(_CLOSING, line, maxsplit=1)
        body += last.rstrip()
        moved = _parted(_LEAD, body)  # a formatter may give our words a line of their own
        if not lead and checksum(moved[1]) == mark != checksum(body):
            lead, body = moved
        return Block(id, lead, mark, trimmed(body), form == ":"), rest
    last = _END if form == ":" else f"<!-- {_END}"
    raise UnreadableError(f"the block of {id} has no `{last}` after it; add that line")


def joined(own: str, blocks: Iterable[Block]) -> str:
    return "\n".join(filter(None, [own, *(block.text for block in blocks)]))


def without_blocks(data: bytes) -> bytes:
    return edited(lambda text: split(text)[0], data) or b"" if b"memsync:" in data else data


def without_these(data: bytes, ids: Iterable[str]) -> bytes:
    """A saved file without some blocks, whatever state it is in."""
    for each in map(re.escape, ids) if b"memsync:" in data else ():
        whole = f"<!-- memsync:from {each} [0-9a-f]{{8}}(?: -->|:).*?(?:{_END}|\\Z)"
        data = re.sub(f"(?s){whole}|<!-- memsync:see {each} -->[^\\r\\n]*".encode(), b"", data)
    return data


def without_copies(text: str) -> str:
    """An item's text without the blocks that an earlier release took into it. An edited one becomes text."""
    try:
        own, blocks = split(text)
    except UnreadableError:
        return re.sub(f"(?m)^(?:{_OPENING}|{_POINTER}|\\s*{_CLOSING})", "", text)
    return "\n".join(filter(None, [own, *(block.body for block in blocks if not block.is_as_written)]))
