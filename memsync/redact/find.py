"""Finding secrets in text and in binary files."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

import re2

from memsync.errors import MemsyncError
from memsync.redact import opaque, sentences, syntax, vendors
from memsync.redact.hide import is_no_secret
from memsync.redact.placeholders import placeholders_in, replace_spans
from memsync.redact.purged import PurgedValues
from memsync.redact.scan import BLANK, Page, Span, linear, outside, rule_pattern, to_ascii
from memsync.redact.shapes import is_distinctive

# When two findings start at the same place, the rule that is listed first is reported.
_RULES = {
    "private-key": vendors.private_keys,
    "vendor-token": vendors.vendor_tokens,
    "url-password": syntax.userinfo,
    "authorization": syntax.schemes,
    "assignment": syntax.assignments,
    "flag": syntax.flags,
    "command": syntax.commands,
    "sentence": sentences.told,
    "login": sentences.logins,
    "webhook": opaque.short_hooks,
    "table": opaque.table_cells,
    "random": opaque.opaque_strings,
}
_PLACEHOLDER = rule_pattern(r"\{\{secret:|<!-- kept:")
# Shorter printable runs are common in compressed data.
_TEXT_IN_BYTES = r"[\t\n\r -~]{16,}"
_WIDE_TEXT_IN_BYTES = r"(?:[\t\n\r -~]\x00){12,}[ -~]?"


class Finding(NamedTuple):
    start: int
    end: int
    rule: str


def fingerprint(value: str) -> str:
    """The hash by which other devices learn that a value is no secret."""
    return hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:32]


def is_name(name: str) -> bool:
    """Whether what stands between a placeholder's braces is a name, not a token that was typed there."""
    return (name.isupper() and "_" in name) or not any(vendors.vendor_tokens(Page(name)))


class KnownValues:
    """Values that are looked for as they are, all in one pass."""

    _HEAD = 8

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._by_head: dict[str, set[str]] = {}
        self._heads: Any = None
        self.add(values)

    def __bool__(self) -> bool:
        return bool(self._by_head)

    def add(self, values: Iterable[str]) -> None:
        for value in filterfalse(is_no_secret, filter(is_distinctive, values)):
            head = to_ascii(value)[: self._HEAD]
            if head not in self._by_head:
                self._heads = None
            self._by_head.setdefault(head, set()).add(value)

    def spans(self, text: str) -> Iterator[Span]:
        if not self._by_head:
            return
        if self._heads is None:
            self._heads = re2.compile(b"|".join(re2.escape(head.encode()) for head in self._by_head))
        data, at = to_ascii(text).encode(), 0
        while found := self._heads.search(data, at):
            start = found.start()
            for value in self._by_head[found[0].decode()]:
                if text.startswith(value, start):
                    yield start, start + len(value)
            at = start + 1


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "")
        raise MemsyncError(f"The secret pattern '{pattern}' is not valid RE2: {reason}") from None


class Finder:
    def __init__(
        self,
        patterns: Sequence[str] = (),
        allowed: Collection[str] = (),
        known: Collection[str] = (),
        purged: PurgedValues | None = None,
    ) -> None:
        self._patterns = [_compile(pattern) for pattern in patterns]
        self._allowed = frozenset(allowed)
        self._known = KnownValues(known)
        self._purged = PurgedValues([]) if purged is None else purged

    def learn(self, values: Iterable[str]) -> None:
        """Find these secrets from now on wherever they stand, except those that could be ordinary text."""
        self._known.add(values)

    def allows(self, value: str) -> bool:
        return (
            bool(self._allowed) and fingerprint(value) in self._allowed and not any(self._purged.spans(value))
        )

    def find(self, text: str, *, is_piece: bool = False) -> list[Finding]:
        """The secrets in `text`, in order and not overlapping. A placeholder is never part of one.

        If it `is_piece` of a longer text, its first line may be the end of wrapped data, and so no token.
        """
        return self._find(text, _RULES, is_piece)

    def find_in_bytes(self, data: bytes) -> bool:
        """Whether a secret stands in the ASCII or UTF-16 text inside `data`."""
        runs = linear(_TEXT_IN_BYTES).findall(data)
        runs += [run[::2] for run in linear(_WIDE_TEXT_IN_BYTES).findall(data)]
        text = b"\n".join(runs).decode().replace("\r\n", "\n")
        # Binary formats are full of ids and tables that look random.
        if self._find(text, _RULES.keys() - {"random"}):
            return True
        # A known value or a pattern's match may be shorter than a run, or not ASCII.
        encodings = (("utf-8", 0), ("utf-16-le", 0), ("utf-16-le", 1), ("utf-16-be", 0), ("utf-16-be", 1))
        wanted = self._known or self._patterns or self._purged
        readings = (data[at:].decode(encoding, "replace") for encoding, at in encodings if wanted)
        return any(
            start < end and not self.allows(reading[start:end])
            for reading in readings
            for (start, end), _ in self._named_spans(reading)
        )

    def _find(self, text: str, rules: Iterable[str], is_piece: bool = False) -> list[Finding]:
        blanked, page, holes = text, Page(to_ascii(text), is_piece=is_piece), []
        if page.may_hold(_PLACEHOLDER):
            holes = [(start, end) for start, end, name in placeholders_in(text) if is_name(name)]
            blanked = replace_spans(text, [(start, end, BLANK * (end - start)) for start, end in holes])
            page = Page(to_ascii(blanked), is_piece=is_piece)
        findings: list[Finding] = []
        candidates = (
            Finding(*part, rule)
            for span, rule in self._spans(blanked, page, rules)
            for part in outside(span, holes)
        )
        for found in sorted(candidates, key=lambda found: found.start):
            if findings and found.start < findings[-1].end:
                findings[-1] = findings[-1]._replace(end=max(found.end, findings[-1].end))
            else:
                findings.append(found)
        return [found for found in findings if not self.allows(text[found.start : found.end])]

    def _spans(self, text: str, page: Page, rules: Iterable[str]) -> Iterator[tuple[Span, str]]:
        for rule in rules:
            for span in _RULES[rule](page):
                yield span, rule
        yield from self._named_spans(text)

    def _named_spans(self, text: str) -> Iterator[tuple[Span, str]]:
        for span in self._known.spans(text):
            yield span, "known"
        for span in self._purged.spans(text) if self._purged else ():
            yield span, "purged"
        for pattern in self._patterns:
            # RE2 refuses lone surrogates; each becomes one "?".
            for found in pattern.finditer(text.encode(errors="replace").decode()):
                yield found.span(1 if pattern.groups and found.start(1) >= 0 else 0), "pattern"
