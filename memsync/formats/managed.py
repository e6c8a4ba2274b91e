"""Blocks that memsync keeps up to date inside a person's Markdown file."""

from memsync.errors import UnreadableError
from memsync.model.content import split_lines
from memsync.model.markdown import open_fence, prose


def markers_of(name: str) -> tuple[str, str]:
    return f"<!-- memsync:begin {name} -->", f"<!-- memsync:end {name} -->"


def has_block(text: str, name: str) -> bool:
    return any(line.strip() == markers_of(name)[0] for _, line in prose(text))


def with_block(text: str, name: str, body: str, instead_of: str = "") -> str:
    """`text`, as `formats.text.decode` gives it, with this block in place of the old one or at the end."""
    begin, end = markers_of(name)
    block = f"{begin}\n{body.strip()}\n{end}\n"
    former = markers_of(instead_of)
    if _find(text, begin, end) and (surplus := _find(text, *former)):
        lines = split_lines(text)
        text = "".join(lines[: surplus.start]).removesuffix("\n" * (lines[surplus.start - 1] == "\n"))
        text += "".join(lines[surplus.stop :])
    if found := _find(text, begin, end) or _find(text, *former):
        lines = split_lines(text)
        return "".join([*lines[: found.start], block, *lines[found.stop :]])
    if open_fence(text):
        raise UnreadableError("it ends inside a code fence; close the fence")
    gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    return text + gap + block


def _find(text: str, begin: str, end: str) -> range | None:
    """The block's lines. A marker inside a fence is only text."""
    start = None
    for number, line in prose(text):
        marker = line.strip()
        if marker == end and start is not None:
            return range(start, number + 1)
        if marker == begin:
            if start is not None:
                break
            start = number
    if start is not None:
        raise UnreadableError(f"`{begin}` has no `{end}` after it; add that line, or remove the first")
    return None
