"""Ranking by meaning and words together."""

import contextlib
import json
import math
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

from memsync.errors import MemsyncError
from memsync.fast.index import BOUNDARY, PIN
from memsync.fast.queue import start_embedder
from memsync.memory.documents import OF_DOCUMENT
from memsync.memory.here import Here
from memsync.memory.search import Filter
from memsync.memory.search.query import any_of, terms_of
from memsync.memory.search.ranking import THIS_PROJECT, Hit, with_neighbours
from memsync.memory.semantic import embedding, vectors
from memsync.memory.semantic import model as models

# These are set on the benchmark's tuning halves, for the default model.
_ALIKE = 0.35  # the least similarity for a result that has no word of the query
_UNRELATED = 0.15  # a similarity that says nothing
_WEIGHT = 2.5  # of meaning, where a document that has each word once gets about 2
_WHOLE = 0.4  # the share of a document's mean passage, beside its best
_CANDIDATES, _MOST = 50, 1000
_CHUNK = 1024  # vectors, which stay in the processor's cache
_LAST_BITS = 0xFFFF


def fused(
    here: Here, db: sqlite3.Connection, query: str, wanted: Filter, limit: int, hits: list[Hit]
) -> list[Hit]:
    """`hits` are those by words. They stand for a query of phrases, and where the model is of no use."""
    try:
        model = models.installed(here.paths)
    except MemsyncError as error:
        here.report.note(f"Searched by words alone: {error}")
        return hits
    if embedding.is_behind(here.paths, db):
        start_embedder(here.paths, here.home.environment)
    if terms_of(re.sub('"[^"]*"', " ", query)) and model.understands(query):
        with contextlib.suppress(FileNotFoundError), vectors.opened(here.paths) as file:
            if vectors.header(file)[:2] == (model.checksum, model.dimensions):
                alike = _Similarities(vectors.records(file), model.vector(query))
                near = _nearest(db, alike, wanted, min(max(_CANDIDATES, 2 * limit), _MOST))
                rarity = _rarity(db, query) if hits else 1
                return _merged(db, alike, hits[:_MOST], near, rarity, here.project) + hits[_MOST:]
    return hits


class _Similarities:
    def __init__(self, records: memoryview, vector: Any) -> None:
        import numpy

        table = numpy.frombuffer(records, [("hash", "<i8"), ("scale", "<f4"), ("bytes", "i1", len(vector))])
        self._hashes, self._values = numpy.empty(len(table), "i8"), numpy.empty(len(table), "f4")
        with numpy.errstate(all="ignore"):  # a damaged record may hold any number
            for first in range(0, len(table), _CHUNK):
                at = slice(first, first + _CHUNK)
                self._values[at] = table["bytes"][at].astype("f4") @ vector * table["scale"][at]
                self._hashes[at] = table["hash"][at]
        self._hashes[~(abs(self._values) < 2)] = 0  # which no passage has

    def of(self, hashes: list[int]) -> dict[int, float]:
        """For these and a few others: going by the last bits is many times quicker."""
        import numpy

        is_wanted = numpy.zeros(_LAST_BITS + 1, bool)
        is_wanted[[each & _LAST_BITS for each in hashes]] = True
        found = is_wanted[self._hashes & _LAST_BITS]
        return dict(zip(self._hashes[found].tolist(), self._values[found].tolist(), strict=True))

    def batches(self, size: int) -> Iterator[list[int]]:
        """The hashes that are alike enough, the best first. Each batch is larger, for a narrow filter."""
        found = (self._values >= _ALIKE).nonzero()[0]
        left = self._hashes[found[(-self._values[found]).argsort()]]
        while len(left):
            yield left[:size].tolist()
            left, size = left[size:], size * 4


def _nearest(db: sqlite3.Connection, alike: _Similarities, wanted: Filter, enough: int) -> list[int]:
    query = f"""
        SELECT DISTINCT doc FROM json_each(:hashes) CROSS JOIN passages ON hash = value WHERE EXISTS (
            SELECT 1 FROM docs WHERE id = doc AND kind NOT IN ('{PIN}', '{BOUNDARY}') AND {wanted.condition()}
        )"""
    docs: dict[int, None] = {}
    for hashes in alike.batches(enough):
        for (doc,) in db.execute(query, wanted.values() | {"hashes": json.dumps(hashes)}):
            docs[doc] = None
            if len(docs) == enough:
                return list(docs)
    return list(docs)


def _rarity(db: sqlite3.Connection, query: str) -> float:
    """About BM25's score for all the words. Measured against it, a match on few of them counts for little."""
    (total,) = db.execute("SELECT count(*) FROM passages").fetchone()
    count = "SELECT count(*) FROM passage_words(?)"
    counts = (db.execute(count, (any_of([term]),)).fetchone()[0] for term in terms_of(query))
    return sum(math.log((total + 1) / (each + 0.5)) for each in counts)


def _merged(
    db: sqlite3.Connection,
    alike: _Similarities,
    hits: list[Hit],
    near: list[int],
    rarity: float,
    project: str,
) -> list[Hit]:
    found = {doc: Hit(doc, 0, 0) for doc in near} | {hit.doc: hit for hit in hits}
    passages = {
        doc: dict(db.execute(f"SELECT id, hash FROM passages WHERE {OF_DOCUMENT}", (doc,))) for doc in found
    }
    known = alike.of([each for its in passages.values() for each in its.values()])
    meanings, waiting = {}, set()
    for doc, its in passages.items():
        values = {passage: known[each] for passage, each in its.items() if each in known} or {0: 0.0}
        if values.keys() != its.keys():
            waiting.add(doc)
        best = max(values, key=values.__getitem__)
        found[doc] = found[doc]._replace(passage=found[doc].passage or best)
        value = (1 - _WHOLE) * values[best] + _WHOLE * sum(values.values()) / len(values)
        is_own = (
            project
            and db.execute("SELECT 1 FROM docs WHERE id = ? AND project = ?", (doc, project)).fetchone()
        )
        meanings[doc] = max(0, value - _UNRELATED) * (THIS_PROJECT if is_own else 1)
    meanings = with_neighbours(db, meanings)
    order = sorted(found, key=lambda doc: -(found[doc].score / rarity + _WEIGHT * meanings[doc]))
    # What is not embedded yet keeps at least the place that its words give it.
    for place, hit in enumerate(hits):
        if hit.doc in waiting and (now := order.index(hit.doc)) > place:
            order.insert(place, order.pop(now))
    return [found[doc] for doc in order]
