"""The one line of a result that shows why it was found."""

import re
from bisect import bisect_left

from memsync.memory.documents import Doc
from memsync.memory.search.query import terms_of, with_forms

LENGTH = 200
_BEFORE, _AFTER = 50, 20  # a match


def snippet(passage: str, query: str) -> str:
    """The stretch with the most of the query, if possible from the start of a line or a sentence."""
    lines = "\n".join(filter(None, (" ".join(line.split()) for line in passage.splitlines())))
    terms = with_forms(terms_of(query)) or [query]
    places = [[found.start() for found in _pattern(term).finditer(lines)] for term in terms]

    def worth(start: int) -> int:
        """How many terms are shown. Those in the first line count twice."""
        stop = start + LENGTH - _AFTER
        ends = stop, lines.find("\n", start, stop) + 1 or stop
        return sum(bisect_left(each, start) < bisect_left(each, end) for each in places for end in ends)

    sentences = [found.end() for found in re.finditer(r"\A|\n|[.!?] ", lines)]
    near = [lines.find(" ", at - _BEFORE, at) + 1 or max(0, at - _BEFORE) for each in places for at in each]
    start = max([*sentences, *near], key=worth) if len(lines) > LENGTH else 0
    shown = lines[start : start + LENGTH].replace("\n", " ")
    return "…" * (start > 0) + shown + "…" * (start + LENGTH < len(lines))


def _pattern(term: str) -> re.Pattern[str]:
    """Roughly what the index matches: other endings, and any signs between words."""
    words = (re.escape(word[: max(4, len(word) - 3)]) for word in re.findall(r"[^\W_]+", term))
    if not (pattern := r"[^\W_]{0,9}[\W_]{1,9}".join(words)):
        return re.compile(re.escape(term))
    return re.compile(f"(?<![a-z]){pattern}" if term.isascii() else pattern, re.IGNORECASE)


def has_all(doc: Doc, query: str) -> bool:
    text = f"{doc.topic} {doc.title} {doc.text}"
    return all(_pattern(term).search(text) for term in terms_of(query))
