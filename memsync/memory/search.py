"""Finding documents. Any text is a valid query."""

import re
import sqlite3
from dataclasses import dataclass
from operator import itemgetter

from memsync.errors import UsageError
from memsync.memory.documents import WORD, Found, facet, first_id, row_limit, select, stressed, tokenised

# How many matches are ranked in one round, since ranking costs more than matching.
RANKED = 2000
MAX_TERMS = 24
_BEFORE, _SNIPPET = 50, 200
_FOREVER = 1 << 62
_NEWEST = (
    "SELECT rowid, bm25(words, 3, 1, 0) FROM words WHERE words MATCH :match"
    f" AND rowid >= :low AND rowid < :high ORDER BY rowid DESC LIMIT {RANKED}"
)


@dataclass
class Filter:
    """An empty value means any."""

    kind: str = ""
    type: str = ""
    scope: str = ""
    topic: str = ""
    project: str = ""
    since: int = 0
    before: int = 0

    def facets(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value and isinstance(value, str)}

    def values(self) -> dict[str, str | int]:
        bounds = {"low": first_id(self.since), "high": first_id(self.before or _FOREVER)}
        return {**{f"its_{name}": value for name, value in self.facets().items()}, **bounds}

    def condition(self) -> str:
        return " AND ".join(["id >= :low AND id < :high", *(f"{n} = :its_{n}" for n in self.facets())])


def search(db: sqlite3.Connection, query: str, wanted: Filter, limit: int) -> list[Found]:
    """The best first: those with all the words or, if there are none, those with any of the rarer words."""
    query = query.encode(errors="replace").decode().replace("\0", " ").strip()
    if not query:
        raise UsageError("give something to search for")
    phrases = ['"{}"'.format(tokenised(term).replace('"', '""')) for term in _terms(query)]
    if not phrases:  # signs alone, which the index does not hold
        rest = f"WHERE {wanted.condition()} AND instr(text, :query) ORDER BY id DESC LIMIT :limit"
        return select(db, rest, {**wanted.values(), "query": query, "limit": row_limit(limit)})
    ids = _ranked(db, phrases, " AND ", wanted)
    if not ids and len(phrases) > 1:
        counts = {phrase: _count(db, phrase) for phrase in phrases}
        rare = [phrase for phrase in phrases if 0 < counts[phrase] < RANKED]
        ids = _ranked(db, rare or phrases, " OR ", wanted)
    results: dict[object, Found] = {}
    for doc_id in ids:
        for found in select(db, "WHERE id = :id", {"id": doc_id}):
            # A team's entry is in every worktree, and a note may be kept for two agents.
            results.setdefault((found.doc.entry, found.doc.project, found.doc.topic, found.doc.text), found)
        if len(results) == limit:
            break
    return list(results.values())


def _terms(query: str) -> list[str]:
    terms = (quoted or word for quoted, word in re.findall(r'"([^"]*)"|(\S+)', query))
    return list(dict.fromkeys(term[:200] for term in terms if any(map(str.isalnum, term))))[:MAX_TERMS]


def _ranked(db: sqlite3.Connection, phrases: list[str], operator: str, wanted: Filter) -> list[int]:
    facets = (f'"{facet(*pair)}"' for pair in wanted.facets().items())
    match = " AND ".join([f"({operator.join(phrases)})", *facets])
    words = list(dict.fromkeys(re.findall(WORD, " ".join(phrases))))[:MAX_TERMS] or [""]
    weighty = (" OR ".join(f'"{stressed(word, level)}"' for word in words) for level in (1, 2))
    values, scores = wanted.values(), []
    # Where a round is cut off, the next goes on with the older matches in which a word weighs more.
    for expression in (match, *(f"{match} AND ({any_word})" for any_word in weighty)):
        newest = db.execute(_NEWEST, values | {"match": expression}).fetchall()
        scores += newest
        if len(newest) < RANKED:
            break
        values["high"] = newest[-1][0]
    return [doc_id for doc_id, _ in sorted(scores, key=itemgetter(1))]


def _count(db: sqlite3.Connection, phrase: str) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {RANKED})"
    return int(db.execute(query, (phrase,)).fetchone()[0])


def snippet(text: str, query: str) -> str:
    """One line of the text, around the longest word of the query that is in it."""
    flat = " ".join(text.split())
    words = sorted(re.findall(r"\w+", query[:1000]) or [query], key=len, reverse=True)
    # The index matches other endings of a word too.
    stems = (*words, *(word[: max(4, len(word) - 3)] for word in words))
    lowered = flat.lower()
    at = next((at for stem in stems if (at := lowered.find(stem.lower())) >= 0), 0)
    start = max(0, min(at - _BEFORE, len(flat) - _SNIPPET))
    start = flat.find(" ", start, at) + 1 or start if start else 0
    return "…" * (start > 0) + flat[start : start + _SNIPPET] + "…" * (start + _SNIPPET < len(flat))
