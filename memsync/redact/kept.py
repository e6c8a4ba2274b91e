"""Spans of prose that stay on this device."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from memsync.redact.comments import closer_for, marked_spans
from memsync.redact.placeholders import placeholder
from memsync.redact.scan import Span, joined, outside, small
from memsync.redact.shapes import is_stand_in

_TAG = r"(?i)<(/?)private(?: *|(?: +\w+=\"[^\"<>\n]*\")+)>|<!-- *(/?) *memsync: ?local *-->"
_INLINE_CODE = r"(?<![`\\])(`{1,3})(?!`)(.{1,300}?)(?<!`)\1(?!`)"


def _mentions(text: str) -> list[Span]:
    """The inline code in which a tag is only mentioned, with no real text between a pair of tags."""
    return [
        code.span()
        for code in small(_INLINE_CODE).finditer(text)
        if all(map(is_stand_in, small(r"(?i)<private>(.*?)</private>").findall(code[2])))
    ]


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Each span's start and end, and the tags that it still needs in order to be closed."""
    lowered = text.lower()
    if "<private" not in lowered and "memsync:" not in lowered:
        return
    mentions = _mentions(text)
    for closer in "</private>", "\n<!-- /memsync:local -->":
        start, depth, mentioned = 0, 0, None
        for tag in small(_TAG).finditer(text):
            if (tag[1] is not None) != (closer == "</private>"):
                continue
            is_closer = tag[1] or tag[2]
            if not any(outside(tag.span(), mentions)):
                mentioned = None if is_closer or depth else tag.start()
            elif not is_closer:
                start, depth, mentioned = start if depth else tag.start(), depth + 1, None
            elif depth:
                depth -= 1
                if not depth:
                    yield start, tag.end(), ""
            elif mentioned is not None:  # a closing tag follows, so the one in inline code did open a span
                yield mentioned, tag.end(), ""
                mentioned = None
        if depth:
            yield start, len(text.rstrip("\n")), closer * depth


def kept_spans(text: str) -> list[Span]:
    lowered = text.lower()
    if "<private" not in lowered and "memsync:" not in lowered:
        return []
    return joined([(start, end) for start, end, _ in _spans(text)] + _in_comments(text))


def _in_comments(text: str) -> list[Span]:
    """The spans that are marked as in a script."""
    marked = marked_spans(text, local_only=True) if "memsync:" in text.lower() else []
    mentions = _mentions(text) if marked else []

    def is_real(start: int, end: int) -> bool:
        """A span may merely end with inline code. It is a mention only if its first tag is in some too."""
        tag = small(r"(?i)memsync: ?local").search(text, start, end)
        return any(any(outside((at, at + 1), mentions)) for at in (end - 1, tag.start() if tag else start))

    return [span for span in marked if is_real(*span)]


def all_closed(text: str) -> str:
    """Prose with an end for each span that it leaves open."""
    closers = [each for _, _, each in _spans(text)]
    closers += [closer_for(text[start:end]) or "" for start, end in _in_comments(text)]
    return text + "".join(closers)


def closed(span: str, *, is_script: bool) -> str:
    """`span` with an end, so that it does not swallow what another device wrote after it."""
    if (closer := closer_for(span)) is not None:
        return span + closer
    # In a script, a further opening tag inside the span may be code.
    if is_script and small(r"(?i)(?:</private *>|/ *memsync: ?local *-->)\Z").search(span[-30:]):
        return span
    return span + "".join(closers for _, _, closers in _spans(span))


def put_back(masked: str, names: Iterable[str], before: str, *, with_line: bool = False) -> str:
    """`masked` with the placeholders of `names` on lines of their own, near where they were in `before`.

    In a script, a span means nothing without the rest of its line.
    """
    old, new = before.split("\n"), masked.split("\n")
    end = len(new) - (new[-1] == "")
    now_at = {
        old_index: min(new_start + old_index - old_start, new_end, end)
        for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        for old_index in range(old_start, old_end)
    }
    places = set()
    for mark in map(placeholder, names):
        offset = before.find(mark)
        line = before.count("\n", 0, max(offset, 0))
        if offset >= 0 and with_line:
            places.add((now_at[line], line, old[line]))
        else:
            places.add((now_at[line] if offset >= 0 else end, offset, mark))
    for index, _, mark in sorted(places, reverse=True):
        new.insert(index, mark)
    return "\n".join(new)
