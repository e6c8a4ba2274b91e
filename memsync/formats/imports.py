"""`@path` imports in instruction files."""

import re

from memsync.model.markdown import CODE_SPAN, prose

_IMPORT = r"(?<!\S)@((?:\\ |\S)+)"
_COMMENT = r"(?s)<!--(?!\s*/?memsync:).*?(?:-->|\Z)"


def imports(text: str) -> list[str]:
    """The Markdown files that `text` imports, as they are written there, once each."""
    if "@" not in text:
        return []
    bare = "\n".join(re.sub(CODE_SPAN, "`", line) for _, line in prose(text))
    words = re.findall(_IMPORT, re.sub(_COMMENT, " ", bare))
    paths = (word.partition("#")[0].rstrip(".,;:!?)").replace("\\ ", " ") for word in words)
    markdown = (path for path in paths if path.lower().endswith((".md", ".markdown", ".mdc")))
    return list(dict.fromkeys(path for path in markdown if "://" not in path))


def is_pointer(text: str) -> bool:
    """Whether `text` holds nothing but imports, HTML comments aside."""
    if not text.lstrip().startswith(("@", "<!--")):
        return False
    return not re.sub(_IMPORT, "", re.sub(_COMMENT, " ", text)).strip() and bool(imports(text))
