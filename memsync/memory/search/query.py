"""What a query asks for: its terms, and the date that it names."""

import re
import unicodedata
from collections.abc import Iterator

from memsync.errors import UsageError
from memsync.memory.documents import UNSPACED, tokenised
from memsync.memory.entries import parse_time
from memsync.memory.search.english import FORMS, MONTHS, STOP_WORDS

_MAX_TERMS, _TERM_LENGTH = 64, 200
_ROOT = 5  # letters
_PLAIN = str.maketrans("\0\u201c\u201d\u201e", ' """')  # some keyboards curl quotes
_DAY = 86_400_000
_LATE_DAYS = 7  # a thing is written down after it happens
# Not `\W`, which would take a Hindi word apart at its vowels.
_SIGNS = r"\s!-/:-@\[-`{-~\u2000-\u206f\u3001-\u3004\u3008-\u303f"
_PART = rf"\b[cgCG]\+\+|\b[cfCF]#|[^{_SIGNS}]+"
_MONTH = f"(?P<month>{'|'.join(MONTHS)})"
_DATES = (
    r"\b(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?\b",
    rf"\b{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?| )(?P<year>\d{{4}})\b",
    rf"\b(?:(?P<day>\d\d?)(?:st|nd|rd|th)? )?{_MONTH}(?:, ?| )(?P<year>\d{{4}})\b",
)


def cleaned(query: str) -> str:
    if not (query := query.encode(errors="replace").decode().translate(_PLAIN).strip()):
        raise UsageError("give something to search for")
    return query


def terms_of(query: str) -> list[str]:
    """Words and phrases. Stop words count only in a query that has nothing else, or in capitals, as in IT."""
    terms: list[str] = []
    stopped: list[str] = []
    for quoted, word in re.findall('"([^"]*)"|([^\\s\'\u2019"]+)', unicodedata.normalize("NFKC", query)):
        terms.append(quoted)
        for part in _parts(word):
            is_stopped = part.lower() in STOP_WORDS and not (len(part) > 1 and part.isupper())
            (stopped if is_stopped else terms).append(part)
    return _distinct(terms) or _distinct(stopped)


def _distinct(terms: list[str]) -> list[str]:
    words = (term[:_TERM_LENGTH].lower() for term in terms if any(map(str.isalnum, term)))
    return list(dict.fromkeys(words))[:_MAX_TERMS]


def _parts(word: str) -> Iterator[str]:
    """A path or an identifier counts both whole and in parts. Text without spaces has pairs for parts."""
    parts = re.findall(_PART, word)
    if not word.isascii():
        runs = [run for part in parts for run in re.split(f"({UNSPACED}+)", part) if run]
        parts = [each for run in runs for each in (_pairs(run) if re.match(UNSPACED, run) else [run])]
    if len(parts) > 1:
        yield word
    yield from (part for part in parts if len(part) > 1 or len(parts) == 1)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)] or [run]


def with_forms(terms: list[str]) -> list[str]:
    return list(dict.fromkeys(form for term in terms for form in _forms(term)))


def _forms(term: str) -> list[str]:
    """Those that the index keeps apart. Its stem of `deploy` is `deploi`, but that of `deployment` is not."""
    if ends_in_y := re.fullmatch(r"([a-z]+[ao]y)(?:s|ed|ing|ments?)?", term):
        return [*FORMS.get(ends_in_y[1], [ends_in_y[1]]), f"{ends_in_y[1]}ment"]
    return FORMS.get(term, [term])


def any_of(terms: list[str]) -> str:
    """As FTS5 reads it."""
    return " OR ".join(map(_phrase, with_forms(terms)))


def variants(term: str) -> list[str]:
    """Queries for its forms, and for words that start alike, as `config` and `configuration` do."""
    is_long = len(term) > _ROOT and term.isascii() and term.isalpha()
    return [*map(_phrase, with_forms([term])), *[f"{_phrase(term[:_ROOT])}*"] * is_long]


def _phrase(term: str) -> str:
    return '"{}"'.format(tokenised(term).replace('"', '""'))


def period_of(query: str) -> tuple[int, int]:
    """From when to when, in milliseconds, the day or month in the query would have been written about."""
    for date in filter(None, (re.search(pattern, query.lower()) for pattern in _DATES)):
        month = MONTHS.index(date["month"]) + 1 if date["month"] in MONTHS else int(date["month"])
        if start := parse_time(f"{date['year']}-{month:02}-{int(date['day'] or 1):02}"):
            return start, start + ((1 if date["day"] else 31) + _LATE_DAYS) * _DAY
    return 0, 0
