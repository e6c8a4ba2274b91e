"""`@path` imports in instruction files."""

import os
import re
from collections.abc import Callable, Collection

from memsync.model.markdown import CODE_SPAN, prose

_IMPORT = r"(?<!\S)@((?:\\ |\S)+)"
_COMMENT = r"(?s)<!--(?!\s*/?memsync:).*?(?:-->|\Z)"


def imports(text: str, *, prose_too: bool = False) -> list[str]:
    """The Markdown files that `text` imports, as they are written there, once each.

    With `prose_too`, also the words that may name other text, as `README` and `notes.txt` do.
    """
    if "@" not in text:
        return []
    bare = "\n".join(re.sub(CODE_SPAN, "`", line) if "`" in line else line for _, line in prose(text))
    words = re.findall(_IMPORT, re.sub(_COMMENT, " ", bare))
    return list(dict.fromkeys(filter(None, map(_prose_in if prose_too else path_in, words))))


def _path(word: str) -> str:
    if "://" in word or "\0" in word:
        return ""
    return word.partition("#")[0].rstrip(".,;:!?)").replace("\\ ", " ")


def path_in(word: str) -> str:
    """The Markdown file that `@word` names, or ""."""
    return _path(word) if _path(word).lower().endswith((".md", ".markdown", ".mdc")) else ""


def _prose_in(word: str) -> str:
    is_prose = re.search(r"(?:\.(?:txt|rst|adoc)|(?:^|/)(?:README|CONTRIBUTING))$", _path(word))
    return _path(word) if is_prose else path_in(word)


def could_be_a_path(word: str) -> bool:
    """Whether an agent that imports any file would try `@word`."""
    return bool(re.match("[A-Za-z./]", word))


def _respelt(text: str, start: str, change: Callable[[str], str | None]) -> str:
    """With each word after `start` as `change` gives it, unless it is in code. None leaves it."""
    pattern = rf"(?s)(`+).*?\1|(?<!\S){re.escape(start)}((?:\\ |\S)+)"
    return re.sub(pattern, lambda found: (found[2] and change(found[2])) or found[0], text)


def escaped(text: str, escapes: Callable[[str], bool]) -> str:
    """With a backslash before these `@` words, which makes them text to every agent."""
    return _respelt(text, "@", lambda word: f"\\@{word}" if escapes(word) else None)


def unescaped(text: str, escapes: Callable[[str], bool], known: Collection[str]) -> str:
    """The reverse, except on `known` lines, whose backslashes are the user's."""
    plain = _respelt(text, "\\@", lambda word: f"@{word}" if escapes(word) else None)
    pairs = zip(text.split("\n"), plain.split("\n"), strict=True)
    return "\n".join(line if line in known else other for line, other in pairs)


def with_tilde(text: str, home: str) -> str:
    """With `~` for this home in its imports."""
    start = "@" + home.replace(os.sep, "/").replace(" ", "\\ ") + "/"
    return _respelt(text, start, lambda word: f"@~/{word}") if start in text else text


def is_pointer(text: str) -> bool:
    """Whether `text` holds nothing but imports, HTML comments aside."""
    if not text.lstrip().startswith(("@", "<!--")):
        return False
    return not re.sub(_IMPORT, "", re.sub(_COMMENT, " ", text)).strip() and bool(imports(text))


def with_text_for(text: str, path: str, imported: str) -> str:
    """With a file's text in place of the import of it, or after the sentence that has the import."""
    lines = text.split("\n")
    is_new = not set(imported.split("\n")) <= {*lines, ""}
    for number, line in reversed(found := [each for each in prose(text) if path in imports(each[1])]):
        mention = _respelt(line, "@", lambda word: word if path_in(word) == path else None)
        is_alone = len(re.findall(r"(?:\\ |\S)+", line)) == 1
        body = [imported.removesuffix("\n")] if is_new and number == found[0][0] else []
        lines[number : number + 1] = body if is_alone else [mention, *body]
    return "\n".join(lines)
