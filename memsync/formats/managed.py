"""Blocks that memsync keeps up to date inside a person's Markdown file."""

from memsync.errors import UnreadableError
from memsync.model.content import split_lines
from memsync.model.markdown import fence_after

Markers = tuple[str, str]


def markers_of(name: str) -> Markers:
    return f"<!-- memsync:begin {name} -->", f"<!-- memsync:end {name} -->"


def with_block(text: str, name: str, body: str, markers: Markers | None = None) -> str:
    """`text`, as `formats.text.decode` gives it, with this block in place of the old one or at the end."""
    begin, end = markers or markers_of(name)
    block = f"{begin}\n{body.strip()}\n{end}\n"
    lines = split_lines(text)
    found, fence = _find(lines, begin, end)
    if found:
        return "".join([*lines[: found.start], block, *lines[found.stop :]])
    if fence:
        raise UnreadableError("it ends inside a code fence; close the fence")
    gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    return text + gap + block


def _find(lines: list[str], begin: str, end: str) -> tuple[range | None, str]:
    """The block's lines, and the fence that is open at the end. A marker inside a fence is only text."""
    start, fence = None, ""
    for number, line in enumerate(lines):
        fence = fence_after(line, fence)
        marker = "" if fence else line.strip()
        if marker == end and start is not None:
            return range(start, number + 1), ""
        if marker == begin:
            if start is not None:
                break
            start = number
    if start is not None:
        raise UnreadableError(f"`{begin}` has no `{end}` after it; add that line, or remove the first")
    return None, fence
