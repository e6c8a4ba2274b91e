"""How text is searched.

RE2 runs over whole texts, so time is linear whatever they hold. The standard library's engine, which costs
less per call, only looks at a bounded window or runs a pattern that cannot backtrack far.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import re2

Span = tuple[int, int]

# Stands for each character of a placeholder, so that no rule reads one as a word or a value.
BLANK = "\x01"
_ABOVE = 400  # characters of the earlier lines that a rule may look at

# Typography and other scripts' words for a credential, each with an ASCII form of the same length.
_ASCII_FORMS = {
    **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d", '"'),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\uff1a\u2192\u2014\u2013\u662f\u306f", ":"),
    **dict.fromkeys("\u00a3\u00a7\u20ac", "$"),
    **dict.fromkeys(("密码", "密碼", "密钥", "令牌", "口令", "암호", "비번"), "pw"),
    "パスワード": "  pwd",
    "비밀번호": " pwd",
    "暗証番号": " PIN",
    "पासवर्ड": " passwd",
    "סיסמה": "  pwd",
    "المرور": "passwd",
    "ωδικός": "passwd",
    "ароль": "  pwd",
    "окен": " key",
    "люч": "key",
    "APIキー": "token",
}
_TO_ASCII = bytes(range(128)).replace(b"?", b" ").replace(b"\x02", b"?") + b" " * 64 + b"e" * 64


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    options.max_mem = 32 << 20
    return options


@cache
def linear(pattern: str) -> Any:
    """An RE2 pattern over ASCII bytes, compiled at first use."""
    return re2.compile(pattern.encode(), _options())


@cache
def small(pattern: str) -> re.Pattern[str]:
    """A standard pattern, compiled at first use."""
    return re.compile(pattern, re.ASCII)


def to_ascii(text: str) -> str:
    """`text` in ASCII, character for character, so that offsets into bytes are offsets into the text."""
    if text.isascii():
        return text
    for form, plain in _ASCII_FORMS.items():
        if form[-1] in text:  # far quicker than a search for several characters
            text = text.replace(form, plain)
    # The codec writes "?" for what it lacks, so real question marks become \x02 until it is done.
    return text.replace("?", "\x02").encode("latin-1", "replace").translate(_TO_ASCII).decode()


_rule_patterns: list[str] = []
_hints: list[str] = []


def rule_pattern(pattern: str, hint: str = "") -> int:
    """Register, at import, a pattern that pages are searched for.

    A page is skipped unless it matches `hint`. All hints run as one automaton, which is built as it goes, and
    loops in them multiply its states: on whole patterns, building it takes longer than everything else.
    """
    _rule_patterns.append(pattern)
    _hints.append(hint or pattern)
    return len(_rule_patterns) - 1


@cache
def _all_hints(count: int) -> Any:
    together = re2.Set.SearchSet(_options())
    # The last matches once in any text, which tells "none of them" from RE2 giving up for lack of memory.
    for hint in (*_hints[:count], "^"):
        together.Add(hint.encode())
    together.Compile()
    return together


class Page:
    """An ASCII text under search."""

    def __init__(self, text: str, *, is_piece: bool = False) -> None:
        self._is_piece = is_piece
        self.text = text if text.endswith("\n") else text + "\n"  # some patterns look for a line's end
        self.data = self.text.encode()

        # One pass says which patterns are worth a pass of their own.
        self._present = _all_hints(len(_hints)).Match(self.data)

    def may_hold(self, pattern: int) -> bool:
        return not self._present or pattern in self._present

    def matches(self, pattern: int) -> Iterable[Any]:
        return linear(_rule_patterns[pattern]).finditer(self.data) if self.may_hold(pattern) else ()

    def left(self, at: int, reach: int = 100) -> str:
        """What stands before `at` on its line."""
        return self.text[max(0, at - reach) : at].rpartition("\n")[2]

    def right(self, at: int, reach: int = 100) -> str:
        """What stands from `at` on its line."""
        return self.text[at : at + reach].partition("\n")[0]

    def above(self, at: int) -> list[str]:
        """The whole lines before the one that holds `at`, nearest first. An escaped heading is a heading."""
        window = self.text[max(0, at - _ABOVE) : at]
        lines = (small(r"(?m)^\\+#").sub("#", window) if "\\#" in window else window).split("\n")[:-1]
        if at > _ABOVE:
            return lines[:0:-1]
        # Above a whole text there is nothing, as above a paragraph. What was above a piece is unknown.
        return lines[::-1] if self._is_piece else [*lines[::-1], ""]


def joined(spans: list[Span]) -> list[Span]:
    """`spans` in order, with those that overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def outside(span: Span, holes: list[Span]) -> Iterator[Span]:
    """The parts of `span` that none of the sorted, disjoint `holes` covers."""
    start, end = span
    index = bisect_right(holes, start, key=lambda hole: hole[1])
    while index < len(holes) and holes[index][0] < end:
        if start < holes[index][0]:
            yield start, holes[index][0]
        start = holes[index][1]
        index += 1
    if start < end:
        yield start, end
