"""The home's path in a whole file, which is stored as `{{home}}`. A `{{home}}` that was typed gains a `!`.

Another folder's path is stored in the same way under another `word`.
"""

import re

_STORED = rb"\{\{%b(!*)\}\}"


def neutral(data: bytes, home: str, before: bytes, word: bytes = b"home") -> bytes:
    """A line that is unchanged stays as it was stored: another device may have spelt out this home."""
    known = {native(line, home, word): line for line in before.split(b"\n")}
    path = rb"(?<![\w.~}-])%b(?![\w.@+-])" % re.escape(_spelt(home)) if _spelt(home) else b"(?!)"

    def stored(line: bytes) -> bytes:
        return re.sub(path, b"{{%b}}" % word, re.sub(_STORED % word, rb"{{%b\1!}}" % word, line))

    return b"\n".join(known.get(line) or stored(line) for line in data.split(b"\n"))


def native(data: bytes, home: str, word: bytes = b"home") -> bytes:
    def spelt(found: re.Match[bytes]) -> bytes:
        return b"{{%b%b}}" % (word, found[1][1:]) if found[1] else _spelt(home)

    return re.sub(_STORED % word, spelt, data)


def _spelt(home: str) -> bytes:
    return home.replace("\\", "/").rstrip("/").encode()
