"""Telling which line of an edited text is which line of its base, wherever it now stands."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from re import findall

from memsync.model.diff import gaps, matches
from memsync.model.line_edits import ALIKE
from memsync.model.outline import has_words
from memsync.sync.repairs.tree import HEADING, NUMBER, ROOT, Node, Tree

_ALIKE_ELSEWHERE = 0.7  # a line that has also moved needs more of its words to be recognised
_MOST_COMPARISONS = 40_000

Names = dict[Hashable, int]


class Matching:
    def __init__(self, base: Tree, side: Tree) -> None:
        self._base, self._side = base, side
        self._words = cache(lambda text: frozenset(findall(r"\w+", text.lower())))
        self._single_out = cache(self._are_in_one_line)
        self.was: dict[int, int] = {ROOT: ROOT}  # the base's name for each of the side's
        # Base lines of which only the place, or only some words, say what they became.
        self.guessed: set[int] = set()
        self._unique()
        self._under_one_parent()
        self._alike(_ALIKE_ELSEWHERE, anywhere=True)
        self._by_children()
        self._under_one_parent()
        self._alike(ALIKE, anywhere=False)
        self._in_place()
        self._under_one_parent()

    def _left(self) -> tuple[dict[int, Node], dict[int, Node]]:
        taken = set(self.was.values())
        return (
            {name: node for name, node in self._base.nodes.items() if name not in taken},
            {name: node for name, node in self._side.nodes.items() if name not in self.was},
        )

    def _unmatched_siblings(self) -> Iterator[tuple[list[int], list[int]]]:
        """The base's and the side's lines under each known parent that has one left to match."""
        for parent in (ROOT, *self._side.nodes):
            new = self._side.under(parent)
            if parent in self.was and not all(name in self.was for name in new):
                yield self._base.under(self.was[parent]), new

    def _unique(self) -> None:
        old, new = (Counter(n.wording for n in tree.nodes.values()) for tree in (self._base, self._side))
        names = {node.wording: name for name, node in self._base.nodes.items()}
        for name, node in self._side.nodes.items():
            if old[node.wording] == new[node.wording] == 1 and has_words(node.wording):
                self.was[name] = names[node.wording]

    def _under_one_parent(self) -> None:
        """Repeated lines are told apart by their parent, and then by their neighbours."""
        taken = set(self.was.values())
        for old, new in self._unmatched_siblings():
            left = [name if name in taken else self._base.nodes[name].wording for name in old]
            right = [self.was.get(name, self._side.nodes[name].wording) for name in new]
            self.was.update((new[j], old[i]) for i, j in matches(left, right))
            taken.update(self.was[name] for name in new if name in self.was)
            free = {self._base.nodes[name].wording: name for name in old if name not in taken}
            for name in new:
                if name not in self.was and self._side.nodes[name].wording in free:
                    self.was[name] = free.pop(self._side.nodes[name].wording)
                    taken.add(self.was[name])

    def _alike(self, least: float, *, anywhere: bool) -> None:
        old, new = self._left()
        if len(old) * len(new) > _MOST_COMPARISONS:
            return
        scored = []
        for j, after in new.items():
            for i, before in old.items():
                is_near = self.was.get(after.parent) == before.parent
                # A repeated line under another parent may as well be another line.
                if before.shape == after.shape and before.wording != after.wording and (anywhere or is_near):
                    a, b = self._words(before.wording), self._words(after.wording)
                    if (share := len(a & b) / (len(a | b) or 1)) >= least and self._single_out(a & b):
                        scored.append((-share, not is_near, i, j))
        for _, is_far, i, j in sorted(scored):
            if i in old and j in new:
                if is_far:
                    self.guessed.add(i)
                self.was[j] = i
                del old[i], new[j]

    def _are_in_one_line(self, words: frozenset[str]) -> bool:
        """What several lines have in common does not tell which of them a new line was."""
        return len({n.wording for n in self._base.nodes.values() if words <= self._words(n.wording)}) == 1

    def _by_children(self) -> None:
        """A heading or item with new words is known by what stands under it."""
        old, new = self._left()
        for name in reversed(new):
            known = (self.was[child] for child in self._side.under(name) if child in self.was)
            for parent, votes in Counter(self._base.nodes[child].parent for child in known).most_common(1):
                is_most = 2 * votes >= len(self._base.under(parent))
                if is_most and parent in old and old[parent].shape == new[name].shape:
                    self.was[name] = parent
                    del old[parent]

    def _in_place(self) -> None:
        taken = set(self.was.values())
        for old, new in self._unmatched_siblings():
            pairs = matches(old, [self.was.get(name) for name in new])
            for gone, come in gaps(pairs, range(len(old)), range(len(new))):
                xs = [old[i] for i in gone if old[i] not in taken]
                ys = [new[j] for j in come if new[j] not in self.was]
                for i, j in zip(xs, ys, strict=False):
                    before, after = self._base.nodes[i], self._side.nodes[j]
                    is_other_section = before.shape == HEADING and self._base.under(i)
                    is_alike = before.shape == after.shape and has_words(before.text) == has_words(after.text)
                    if is_alike and not (is_other_section and self._is_all_new(i, j)):
                        self.was[j] = i
                        if before.shape != HEADING and before.wording != after.wording:
                            self.guessed.add(i)

    def _is_all_new(self, old: int, new: int) -> bool:
        before = {self._base.nodes[name].wording for name in self._base.under(old)}
        return before.isdisjoint(self._side.nodes[name].wording for name in self._side.under(new))

    def forget_guesses(self, other: "Matching") -> None:
        """A line that may be unrelated does not follow the other side's move, or get its new children."""
        theirs = {old: new for new, old in other.was.items()}
        written = {
            (other.was.get(node.parent), node.wording): other.was.get(name)
            for name, node in other._side.nodes.items()
        }
        for new, old in list(self.was.items()):
            if new != ROOT and self._is_written_apart(new, written):
                del self.was[new]
                continue
            if old not in self.guessed or old not in theirs:
                continue
            before, there = self._base.nodes[old], theirs[old]
            a, b = self._words(before.wording), self._words(self._side.nodes[new].wording)
            gains = any(child not in other.was for child in other._side.under(there))
            keeps = a <= b or b <= a or any(child in self.was for child in self._side.under(new))
            is_near = self.was.get(self._side.nodes[new].parent) == before.parent
            has_left = other.was.get(other._side.nodes[there].parent) != before.parent
            if (is_near and has_left) or (gains and not keeps):
                del self.was[new]

    def _is_written_apart(self, new: int, written: dict[tuple[int | None, str], int | None]) -> bool:
        """Whether the other side has this new wording too, but for another line. It would be there twice."""
        node, old = self._side.nodes[new], self.was[new]
        if node.wording == self._base.nodes[old].wording or self._side.under(new) or self._base.under(old):
            return False
        theirs = written.get((self.was.get(node.parent), node.wording), old)
        return theirs is None or (theirs != old and self._base.nodes[theirs].wording != node.wording)

    def renamed(self, fresh: Names) -> Tree:
        """The side with the base's names. A line that both sides add under one parent gets one name."""
        names, nodes = dict(self.was), {}
        seen: Counter[tuple[int, str]] = Counter()
        for name, node in self._side.nodes.items():
            parent = names[node.parent]
            if name not in names:
                key = parent, node.wording.replace(NUMBER, "")
                seen[key] += 1
                names[name] = fresh.setdefault((key, seen[key]), ROOT - 1 - len(fresh))
            nodes[names[name]] = replace(node, parent=parent)
        return Tree(nodes, self._side.end)
