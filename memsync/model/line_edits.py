"""From a weave and a new text to the lines that a record adds and removes."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from memsync.model.changes import END, REPLACES, START, Add, Run
from memsync.model.content import short_hash, split_lines
from memsync.model.diff import Pair, gaps, matches
from memsync.model.outline import Line, has_words, outline, seed_by_neighbours
from memsync.model.weave import Weave

MAX_COMPARISONS = 400  # for each replaced block; a larger one is paired line for line
ALIKE = 0.3  # the share of words from which a line counts as a rewording of another


def line_changes(weave: Weave, text: str) -> tuple[tuple[Run, ...], tuple[str, ...]]:
    """The runs and the removed ids that turn the weave's text into exactly this one."""
    live = weave.live
    old, new = outline([line.text for line in live]), outline(split_lines(text))
    unchanged = _unchanged(old, new)
    # Blank lines are named after their neighbours' ids, because a seed changes with its fence or heading.
    for i, j in unchanged:
        new[j] = new[j]._replace(seed=live[i].id)
    seed_by_neighbours(new)
    known_fences = {new[j].fence for _, j in unchanged} - {None}
    name = weave.namer()
    runs: list[Run] = []
    removed: list[str] = []
    for gone, come in gaps(unchanged, range(len(old)), range(len(new))):
        replaced = {j: live[i].id for i, j in _rewordings(old, new, gone, come)}
        still_needed = set(replaced.values())
        removed += [live[i].id for i in gone if live[i].id not in still_needed]
        removed += weave.twins(live[i] for i in gone)
        section = _appended_section(new, range(max(replaced, default=come.start - 1) + 1, come.stop))
        before = live[gone.start - 1].id if gone.start else START
        run: list[Add] = []
        for j in come:
            anchor: str | None = None
            rank = 0
            if j in replaced:
                anchor, rank = replaced[j], REPLACES
            elif j == section or j == come.start or j - 1 in replaced:
                anchor = END if j == section else replaced.get(j - 1, before)
                rank = weave.next_rank(anchor)
            seed = new[j].seed
            if new[j].fence in known_fences:
                # Code repeats itself, so only the same line in the same spot is the same change.
                seed = short_hash(anchor or run[-1].id, str(rank == REPLACES), new[j].text)
            run.append(Add(name(seed), new[j].text, anchor, rank))
        if run:
            runs.append(tuple(run))
    return tuple(runs), tuple(removed)


def _unchanged(old: Sequence[Line], new: Sequence[Line]) -> list[Pair]:
    """Pair the unchanged lines, distinctive ones first, since blank lines and fence bars match anywhere."""
    pairs: list[Pair] = []

    def refine(key: Callable[[Line], Hashable], new_key: Callable[[Line], Hashable] | None = None) -> None:
        """Match what is still unmatched. A line whose key is None is skipped."""
        for gone, come in list(gaps(pairs, range(len(old)), range(len(new)))):
            left = {i: k for i in gone if (k := key(old[i])) is not None}
            right = {j: k for j in come if (k := (new_key or key)(new[j])) is not None}
            xs, ys = list(left), list(right)
            pairs.extend((xs[x], ys[y]) for x, y in matches(list(left.values()), list(right.values())))
        pairs.sort()

    in_old, in_new = (Counter(line.text for line in lines) for lines in (old, new))
    refine(lambda line: _wording(line) if in_old[line.text] == in_new[line.text] == 1 else None)
    refine(_prose_or_whole_fence)
    refine(_wording)
    # Bars and braces look alike in every fence, so match them only in fences whose other lines matched.
    came_from = {new[j].fence: old[i].fence for i, j in pairs if new[j].fence}
    continued = set(came_from.values())
    refine(
        lambda line: (line.kind, line.text, line.fence if line.fence in continued else None),
        lambda line: (line.kind, line.text, came_from.get(line.fence)),
    )
    return pairs


def _wording(line: Line) -> Hashable:
    return line.text if line.kind != "open" and has_words(line.text) else None


def _prose_or_whole_fence(line: Line) -> Hashable:
    if line.fence:
        return line.seed, line.text
    return None if line.kind in ("blank", "mark") else line.text


def _rewordings(old: Sequence[Line], new: Sequence[Line], gone: range, come: range) -> list[Pair]:
    """Which new line takes the place of which old one: the most alike, and otherwise the k-th."""
    xs = [i for i in gone if old[i].text.strip()]
    ys = [j for j in come if new[j].text.strip()]
    if not 1 < len(xs) * len(ys) <= MAX_COMPARISONS:
        return [(i, j) for i, j in zip(xs, ys, strict=False) if old[i].kind == new[j].kind]
    new_words = [_words(new[j]) for j in ys]
    best: list[tuple[float, tuple[Pair, ...]]] = [(0, ())] * (len(ys) + 1)
    for i in xs:
        words, above = _words(old[i]), list(best)
        for y, j in enumerate(ys):
            options = [above[y + 1], best[y]]
            if old[i].kind == new[j].kind:
                share = len(words & new_words[y]) / (len(words | new_words[y]) or 1)
                score = above[y][0] + 0.01 + (share if share >= ALIKE else 0)
                options.append((score, (*above[y][1], (i, j))))
            best[y + 1] = max(options, key=lambda option: option[0])
    return list(best[-1][1])


def _words(line: Line) -> set[str]:
    return {word for word in line.text.lower().split() if has_words(word)}


def _appended_section(new: Sequence[Line], added: range) -> int | None:
    """Where a new last section begins. Anchored at END, it follows what others add to the old one."""
    if added.stop < len(new):
        return None
    start = next((j for j in added if new[j].kind == "heading"), None)
    while start is not None and start > added.start and new[start - 1].kind == "blank":
        start -= 1
    return start
