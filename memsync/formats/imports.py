"""`@path` imports in instruction files."""

import re

from memsync.formats.fences import fence_after

_IMPORT = r"(?<!\S)@((?:\\ |\S)+)"
_CODE_SPAN = r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)"
_COMMENT = r"(?s)<!--(?!\s*/?memsync:).*?(?:-->|\Z)"


def imports(text: str) -> list[str]:
    """The Markdown files that `text` imports, as they are written there, once each."""
    if "@" not in text:
        return []
    prose = []
    fence = ""
    for line in text.split("\n"):
        before, fence = fence, fence_after(line, fence)
        if not before and not fence:
            prose.append(re.sub(_CODE_SPAN, "`", line))
    words = re.findall(_IMPORT, re.sub(_COMMENT, " ", "\n".join(prose)))
    paths = (word.partition("#")[0].rstrip(".,;:!?)").replace("\\ ", " ") for word in words)
    markdown = (path for path in paths if path.lower().endswith((".md", ".markdown", ".mdc")))
    return list(dict.fromkeys(path for path in markdown if "://" not in path))


def is_pointer(text: str) -> bool:
    """Whether `text` holds nothing but imports, HTML comments aside."""
    if not text.lstrip().startswith(("@", "<!--")):
        return False
    return not re.sub(_IMPORT, "", re.sub(_COMMENT, " ", text)).strip() and bool(imports(text))
