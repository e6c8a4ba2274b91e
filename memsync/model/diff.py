"""Patience diff, on a budget that keeps it near linear whatever the input."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

Pair = tuple[int, int]
Keys = Sequence[Hashable]

STEPS_PER_LINE = 30
SPARE_STEPS = 20_000


def matches(a: Keys, b: Keys) -> list[Pair]:
    """Indexes of equal elements, rising on both sides."""
    found: list[Pair] = []
    budget = STEPS_PER_LINE * (len(a) + len(b)) + SPARE_STEPS
    todo = [(range(len(a)), range(len(b)))]
    while todo:
        old, new = todo.pop()
        left, right = a[old.start : old.stop], b[new.start : new.stop]
        if set(left).isdisjoint(right):
            continue
        budget -= len(left) + len(right)
        anchors = (_unique(left, right) or _common_ends(left, right)) if budget > 0 else []
        if not anchors:
            anchors, budget = _shortest_edit(left, right, budget)
        pairs = [(old[x], new[y]) for x, y in anchors or _by_occurrence(left, right)]
        found += pairs
        if anchors:
            todo += gaps(pairs, old, new)
    return sorted(found)


def gaps(pairs: Iterable[Pair], old: range, new: range) -> Iterator[tuple[range, range]]:
    """The stretches that lie between the pairs. One side of a stretch may be empty."""
    i, j = old.start, new.start
    for x, y in [*pairs, (old.stop, new.stop)]:
        if i < x or j < y:
            yield range(i, x), range(j, y)
        i, j = x + 1, y + 1


def _unique(a: Keys, b: Keys) -> list[Pair]:
    in_a, in_b = Counter(a), Counter(b)
    place = {key: j for j, key in enumerate(b) if in_b[key] == 1 and in_a[key] == 1}
    return _longest_rising([(i, place[key]) for i, key in enumerate(a) if key in place])


def _common_ends(a: Keys, b: Keys) -> list[Pair]:
    shorter = min(len(a), len(b))
    head = next((n for n in range(shorter) if a[n] != b[n]), shorter)
    tail = next((n for n in range(shorter - head) if a[-1 - n] != b[-1 - n]), shorter - head)
    return [(n, n) for n in range(head)] + [(len(a) - n, len(b) - n) for n in range(tail, 0, -1)]


def _by_occurrence(a: Keys, b: Keys) -> list[Pair]:
    """The last resort: the k-th copy of a line can only match its k-th copy."""
    places: dict[Hashable, list[int]] = {}
    for j in reversed(range(len(b))):
        places.setdefault(b[j], []).append(j)
    return _longest_rising([(i, places[key].pop()) for i, key in enumerate(a) if places.get(key)])


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    tops: list[int] = []
    piles: list[int] = []
    for _, j in pairs:
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        piles.append(pile)
    chain: list[Pair] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _shortest_edit(a: Keys, b: Keys, budget: int) -> tuple[list[Pair], int]:
    """Myers' search, for stretches with no unique line. It finds nothing once the budget is spent."""
    # For each diagonal: how far it reaches in `a`, and the linked list of equal stretches that led there.
    reach: dict[int, tuple[int, int]] = {1: (0, -1)}
    trail: list[tuple[int, int, int, int]] = []
    for edits in range(len(a) + len(b) + 1):
        for k in range(-edits, edits + 1, 2):
            if budget <= 0:
                return [], budget
            down = k == -edits or (k != edits and reach[k - 1][0] < reach[k + 1][0])
            start, link = reach[k + 1] if down else (reach[k - 1][0] + 1, reach[k - 1][1])
            i = start
            while i < len(a) and i - k < len(b) and a[i] == b[i - k]:
                i += 1
            budget -= 1 + i - start
            if i > start:
                trail.append((link, start, i, k))
                link = len(trail) - 1
            reach[k] = (i, link)
            if i >= len(a) and i - k >= len(b):
                pairs: list[Pair] = []
                while link >= 0:
                    link, start, i, diagonal = trail[link]
                    pairs += [(x, x - diagonal) for x in range(start, i)]
                return sorted(pairs), budget
    return [], budget
