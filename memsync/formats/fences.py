"""Markdown's fenced code, in which imports and markers are only text."""

import re

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})(.*)")


def fence_after(line: str, fence: str) -> str:
    """The fence that is open after `line`, given the one that was open before it ("" for none)."""
    match = _FENCE.match(line)
    if not match:
        return fence
    if not fence:
        return match[1]
    return "" if match[1].startswith(fence) and not match[2].strip() else fence
