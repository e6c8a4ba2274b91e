"""Sharing a briefing's budget among its sections. A line is only made when its turn has come."""

from memsync.fast.news import size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol

    class Teller(Protocol):
        def line(self, doc_id: int) -> str: ...
        def tell(self, doc_id: int) -> None: ...

    Waiting = dict[str, list[tuple[Teller, int]]]  # each section's documents, the best first


_TITLE = "# Shared memory (memsync)\nSaved earlier. The user's word comes first."
_FOOTER = "{}: `memsync search WORDS`. All of one: `memsync read NAME`."
_SAVE = " Keep something: `memsync save TEXT`."
_AMPLE = 1000  # a budget that has room for that


def cut(text: str, length: int) -> str:
    """As one line."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


class Page:
    def __init__(self, waiting: "Waiting", profile: list[str], budget: int) -> None:
        self._waiting = {name: found[::-1] for name, found in waiting.items()}
        self._lines: dict[str, list[str]] = {name: [] for name in ("", *waiting)}
        self._footer = _FOOTER + _SAVE * (budget >= _AMPLE)
        self._room = budget - size(f"{_TITLE}\n\n{self._footer.format('Over 100000 more')}")
        for line in profile:
            self._add("", line, 0)

    def fill(self, names: "Sequence[str]", leaving: int = 0) -> None:
        """These sections take turns, so that none crowds out the others."""
        while names:
            names = [name for name in names if self._take(name, leaving)]

    def _take(self, name: str, leaving: int) -> bool:
        waiting = self._waiting[name]
        while waiting:
            teller, doc_id = waiting[-1]
            if line := teller.line(doc_id):
                if is_added := self._add(name, line, leaving):
                    teller.tell(doc_id)
                return is_added
            waiting.pop()
        return False

    def _add(self, name: str, line: str, leaving: int) -> bool:
        cost = size(line) + 1 + (0 if self._lines[name] else len(name) + 5)
        if fits := cost <= self._room - leaving:
            self._room -= cost
            self._lines[name].append(line)
        return fits

    def text(self, more: str) -> str:
        """`more` says how many were left out, if any were. With nothing to say, it is empty."""
        blocks = [
            "\n".join([f"## {name}", *lines] if name else lines)
            for name, lines in self._lines.items()
            if lines
        ]
        is_empty = self._room < 0 or not (blocks or more)
        return "" if is_empty else "\n\n".join([_TITLE, *blocks, self._footer.format(more or "More")])
