"""Ranking by words: every document that matches, and then the passages of the best ones."""

import json
import sqlite3
from collections import defaultdict
from typing import NamedTuple

from memsync.fast.index import TIME_SHIFT
from memsync.memory.documents import OF_DOCUMENT, Found, facet, first_id, row_limit, select
from memsync.memory.search import Filter
from memsync.memory.search.query import any_of, period_of, terms_of, variants

_CANDIDATES = 100
THIS_PROJECT, _THAT_DATE = 1.3, 1.5  # factors
_SITTING = 3_600_000 << TIME_SHIFT  # an hour, within which entries of a topic continue each other
# A passage gets this many times each term's score to this power, so that several terms outweigh a rare one.
_PASSAGE, _DAMPING = 1.5, 0.7
# BM25 with k1 = 2 and the title three times. FTS5 has k1 fixed at 1.2, but scaling the counts does the same.
_SCORE = "-bm25(words, 1.8, 0.6, 0) * 3 / 2.2"
# Without the inner limit, SQLite would work out each score twice.
_DOCUMENTS = f"""
SELECT * FROM (
    SELECT rowid AS id, {_SCORE} AS score,
        iif(:own != '' AND rowid IN (SELECT rowid FROM words(:own)), {THIS_PROJECT}, 1)
        * iif(rowid >= :first AND rowid < :last, {_THAT_DATE}, 1) AS factor
    FROM words(:match) WHERE rowid >= :low AND rowid < :high LIMIT -1
) ORDER BY score * factor DESC, id DESC LIMIT :limit
"""
_PREVIOUS = f"""
SELECT max(other.id) FROM docs, docs AS other INDEXED BY by_topic USING (kind, topic, scope, tree)
WHERE docs.id = ? AND docs.entry != '' AND other.id < docs.id AND other.id > docs.id - {_SITTING}
"""


class Hit(NamedTuple):
    """The ids of a document and of its best passage, which is 0 if none stands out."""

    doc: int
    passage: int
    score: float = 0


class Result(NamedTuple):
    found: Found
    passage: str


def ranked(db: sqlite3.Connection, query: str, wanted: Filter, limit: int, project: str = "") -> list[Hit]:
    """The best first, each document once, and some more than `limit`. `project` is the one to favour."""
    values = wanted.values() | {"limit": row_limit(max(_CANDIDATES, 3 * limit))}
    if not (terms := terms_of(query)):  # signs alone, which the index does not hold
        signs = f"SELECT id FROM docs WHERE {wanted.condition()} AND instr(text, :query) ORDER BY id DESC"
        return [Hit(doc, 0) for (doc,) in db.execute(f"{signs} LIMIT :limit", values | {"query": query})]
    match = " AND ".join([f"({any_of(terms)})", *(f'"{facet(*pair)}"' for pair in wanted.facets().items())])
    first, last = map(first_id, period_of(query))
    own = project and f'{match} AND "{facet("project", project)}"'
    rows = db.execute(
        _DOCUMENTS, values | {"match": match, "own": own, "first": first, "last": last}
    ).fetchall()
    best = _best_passages(db, terms, [doc for doc, _, _ in rows])
    scores = with_neighbours(db, {doc: (score + best[doc][0]) * factor for doc, score, factor in rows})
    return [
        Hit(doc, best[doc][1], scores[doc]) for doc in sorted(scores, key=scores.__getitem__, reverse=True)
    ]


def _best_passages(db: sqlite3.Connection, terms: list[str], docs: list[int]) -> dict[int, tuple[float, int]]:
    """For each document, the score and id of one."""
    passages = f"SELECT id FROM passages WHERE {OF_DOCUMENT}"
    owners = {passage: doc for doc in docs for (passage,) in db.execute(passages, (doc,))}
    # With the plus, FTS5 runs each query once, and not once for each id.
    rows = db.execute(
        f"""SELECT term.key, passage_words.rowid, -bm25(passage_words)
        FROM json_each(?) AS term, json_each(term.value) AS variant CROSS JOIN passage_words(variant.value)
        WHERE +passage_words.rowid IN ({", ".join(map(str, owners))})""",
        (json.dumps([variants(term) for term in terms]),),
    )
    # A term counts once, by its best variant.
    by_term = {(term, passage): score for term, passage, score in sorted(rows)}
    scores: defaultdict[int, float] = defaultdict(float)
    for (_, passage), score in by_term.items():
        scores[passage] += _PASSAGE * score**_DAMPING
    order = sorted(scores, key=lambda passage: (scores[passage], -passage))
    return dict.fromkeys(docs, (0.0, 0)) | {owners[passage]: (scores[passage], passage) for passage in order}


def with_neighbours(db: sqlite3.Connection, scores: dict[int, float]) -> dict[int, float]:
    """An entry often leaves unsaid what the one beside it says, so it rises halfway to a better neighbour."""
    beside = dict(scores)
    for doc in scores:
        (previous,) = db.execute(_PREVIOUS, (doc,)).fetchone()
        if previous in scores:
            beside[doc] = max(beside[doc], scores[previous])
            beside[previous] = max(beside[previous], scores[doc])
    return {doc: (score + beside[doc]) / 2 for doc, score in scores.items()}


def results(db: sqlite3.Connection, hits: list[Hit], limit: int) -> list[Result]:
    """The first `limit` that differ."""
    distinct: dict[object, Result] = {}
    for hit in hits:
        span = db.execute("SELECT start, stop FROM passages WHERE id = ?", (hit.passage,)).fetchone()
        for found in select(db, "WHERE id = :id", {"id": hit.doc}):
            doc = found.doc
            # A team's entry is in every worktree, and a note may be kept for two agents.
            key = doc.entry, doc.project, doc.topic, doc.text
            distinct.setdefault(
                key, Result(found, doc.text[slice(*span)] if hit.passage and span else doc.text)
            )
        if len(distinct) == limit:
            break
    return list(distinct.values())
