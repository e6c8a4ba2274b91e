"""Masking a file's text, and putting back what was masked."""

import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from memsync.redact.comments import commented, script_spans, uncommented
from memsync.redact.find import Finder, KnownValues, is_name
from memsync.redact.hide import clear_of, hidden_spans, literal_parts, occurrences, typed_over, unmasked_spans
from memsync.redact.kept import closed, kept_spans, put_back
from memsync.redact.names import Site, choose_names
from memsync.redact.own_lines import without_own_lines
from memsync.redact.placeholders import (
    KEPT_PREFIX,
    is_kept,
    names_in,
    placeholder,
    placeholders_in,
    replace_spans,
)
from memsync.redact.scan import BLANK, Span, joined, small
from memsync.redact.shapes import is_code, is_distinctive, is_password, is_place, is_random
from memsync.redact.typed import Owns, fill, is_bare, untyped
from memsync.redact.words import Cue, name_cue, vocabulary

_FILLERS = vocabulary("a an the is was are be to for of in on with as and or it now use")
_REACH = 200


def _label(left: str) -> str:
    """The variable or the word that names the value after `left`."""
    words: list[str] = [
        word
        for word in small(r"[A-Za-z][\w-]*").findall(left)[-8:]
        if word.lower() not in _FILLERS and len(word) <= 40 and not (len(word) > 11 and is_random(word))
    ]
    telling = [word for word in words if name_cue(word) > Cue.NONE]
    return (telling or words or ["secret"])[-1].upper().replace("-", "_")


def _sites(text: str, spans: list[Span]) -> list[tuple[str, str, tuple[object, ...]]]:
    """Each span's label, line hash and places. They use only unmasked text, so a name leaks nothing."""
    holes = joined(spans + hidden_spans(text))
    shape = replace_spans(text, [(start, end, BLANK) for start, end in holes])
    found, shift = {}, 0
    for start, end in holes:
        at = start - shift
        shift += end - start - 1
        above, _, left = shape[max(0, at - _REACH) : at].rpartition("\n")
        right = shape[at + 1 : at + _REACH].partition("\n")[0]
        has_words = small(r"\w").search(left + right)
        lead = "" if has_words else above.rstrip("\n`").rpartition("\n")[2]
        line = f"{left}{BLANK}{right}"
        label = _label(f"{lead} {left}")
        digest = f"{zlib.crc32((lead + line).encode(errors='replace')) & 0xFFFF:04X}"
        found[start] = label, digest, ((lead, left, right), (left, right), left or lead, (label, right))
    return [found[start] for start, _ in spans]


def _changed_lines(text: str, before: str) -> list[tuple[str, int, str]]:
    """The lines of `text` that `before` lacks, sorted, each with its offset and the line above it."""
    unchanged = set(before.split("\n"))
    changed, at, above = [], 0, ""
    for line in text.split("\n"):
        if line not in unchanged:
            changed.append((line, at, above))
        at, above = at + len(line) + 1, line
    return sorted(changed)


def _typed_values(text: str, values: Mapping[str, str], before: str, is_first: bool) -> Iterator[Span]:
    """Values typed over a placeholder. They are masked even if no rule finds them."""
    if "{{secret:" not in before:
        return
    changed, present = _changed_lines(text, before), set(text.split("\n"))
    # Old lines that look alike are searched for once.
    searches: dict[tuple[tuple[str, ...], str | None, str | None], set[str]] = {}
    for old_above, old in pairwise(["", *before.split("\n")]):
        held = {values[name] for name in names_in(old) if name in values}
        if "{{secret:" not in old or (old in present and not held) or (is_first and is_bare(old)):
            continue
        parts, filled = tuple(literal_parts(old)), fill(old, values)
        # A line with no words is recognised by the line above it.
        over = None if filled in present or small(r"\w").search("".join(parts)) else fill(old_above, values)
        searches.setdefault((parts, filled if filled in present else None, over), set()).update(held)
    untouched = set(fill(before, values).split("\n"))
    for (parts, same, over), held in searches.items():
        for index in range(bisect_left(changed, (same or parts[0],)), len(changed)):
            line, at, above = changed[index]
            if not line.startswith(same or parts[0]):
                break
            if over not in (None, above) or (line in untouched and line != same):
                continue
            for start, end in typed_over(parts, line, held):
                is_quoted = line[start - 1 : start] in ("'", '"')
                if line[start:end] in held or not _is_edit(line[start:end], held, is_quoted=is_quoted):
                    yield at + start, at + end


def _is_edit(typed: str, held: set[str], *, is_quoted: bool) -> bool:
    """Whether what replaced a value is an edit to publish: a path, an expression, or the value in quotes."""
    is_expression = not is_quoted and is_code(typed) and not (is_password(typed) and typed[-1] not in ")];")
    inner = small(r"\A\W+|\W+\Z").sub("", typed)
    return is_place(typed) or is_expression or not held.isdisjoint((inner, typed[1:-1], typed[:-1]))


def _secret_spans(
    text: str, finder: Finder, values: Mapping[str, str], before: str, is_first: bool
) -> list[Span]:
    # With the line break, a pattern that starts with white space matches on the first line too.
    spans = [(max(0, found.start - 1), found.end - 1) for found in finder.find("\n" + text)]
    spans = joined([*spans, *_typed_values(text, values, before, is_first)])
    held = Counter(value for name, value in values.items() if not is_kept(name))
    found = Counter(text[start:end] for start, end in spans)
    spans += KnownValues(value for value in held | found if not finder.allows(value)).spans(text)
    # A value that could be an ordinary word is followed only onto lines that have changed.
    if moved := [value for value in held - found if not is_distinctive(value)]:
        for line, at, _ in _changed_lines(text, before):
            spans += [(at + start, at + end) for value in moved for start, end in occurrences(value, line)]
    return [(start, end) for start, end in joined(spans) if not finder.allows(text[start:end])]


def mask_text(
    text: str,
    finder: Finder,
    values: Mapping[str, str],
    before: str,
    *,
    markdown: bool = False,
    script: str | None = None,
    owns: Owns = lambda name: True,
    is_first: bool = False,
) -> tuple[str, dict[str, str]]:
    """`text` with placeholders, and the values that they stand for.

    `values` and `before` are the values and the masked text that this slot held last. Private spans are
    looked for as in prose with `markdown`, and as in code with `script`, the suffix of its language.
    A file that `is_first` seen has never held the placeholders of `before`.
    """
    before = uncommented(before, values)
    text, own_lines = without_own_lines(text, values, before)
    text, typed = _without_typed(
        text, finder, values, before, owns, is_script=not markdown, is_first=is_first
    )
    others = {name: value for name, value in values.items() if name not in typed}
    others |= {name: value for name, value in typed.items() if is_distinctive(value) and not is_kept(name)}
    kept = kept_spans(text) if markdown else []
    if script is not None and small(r"(?i)<private|memsync:").search(text):
        kept += script_spans(text)
    # A private span stays private even if an edit, such as a backtick, makes its tags look like code.
    held = [value for name, value in others.items() if is_kept(name) and _is_span(value)]
    whole = (value for value in held if closed(value, is_script=script is not None) == value)
    kept += [span for value in whole for span in occurrences(value, text)]
    masked, found = _mask(text, finder, others, before, joined(kept), is_first)
    typed = {name: value for name, value in typed.items() if placeholder(name) in masked}
    return commented(masked, found, fills_blocks=script in (".py", ".sh")), own_lines | found | typed


def _is_span(value: str) -> bool:
    """Whether a kept value is a span, and not what was typed over another device's."""
    return bool(small(r"(?i)<private|memsync: ?local").search(value))


def _without_typed(
    text: str,
    finder: Finder,
    values: Mapping[str, str],
    before: str,
    owns: Owns,
    *,
    is_script: bool,
    is_first: bool,
) -> tuple[str, dict[str, str]]:
    lines = before.split("\n") if is_script and "<!-- kept:" in before else []
    # In a script, a span in the middle of a line is a setting like any secret.
    settings = {
        name
        for line in lines
        for _, _, name in placeholders_in(line)
        if small(r"\w").search(literal_parts(line)[0].removeprefix("pass"))
        and not _is_span(values.get(name, ""))
    }

    def is_open(name: str) -> bool:
        if is_kept(name):
            return name in settings
        return "\n" not in values.get(name, "") and not (name in values and finder.allows(values[name]))

    restored, typed = untyped(
        text,
        values,
        before,
        lambda name: not is_kept(name) and owns(name),
        is_open,
        is_first=is_first,
        is_script=is_script,
    )
    if restored == text:
        return text, {}
    # A key or a span of several lines is found only with its first, so that line is left as it is.
    spans = [each[:2] for each in finder.find(text)] + (script_spans(text) if is_script else kept_spans(text))
    old, new = text.split("\n"), restored.split("\n")
    for start, end in spans:
        first, last = text.count("\n", 0, start), text.count("\n", 0, end)
        if first < last:
            new[first : last + 1] = old[first : last + 1]
    restored = "\n".join(new)
    return restored, {name: value for name, value in typed.items() if placeholder(name) in restored}


def _mask(
    text: str, finder: Finder, values: Mapping[str, str], before: str, kept: list[Span], is_first: bool
) -> tuple[str, dict[str, str]]:
    secrets = _secret_spans(text, finder, values, before, is_first)
    if not kept and not secrets:
        return text, {}
    literals = [found for found in placeholders_in(text) if is_name(found[2])]
    holes = joined(kept + [(start, end) for start, end, _ in literals])
    reserved = {name for _, _, name in literals}
    old = placeholders_in(before)
    old_sites = [
        Site(name, places)
        for (_, _, name), (_, _, places) in zip(old, _sites(before, hidden_spans(before)), strict=True)
        if is_name(name)
    ]
    spans, is_span = sorted(kept + clear_of(secrets, holes)), set(kept)
    while True:
        sites = []
        for (start, end), (label, digest, places) in zip(spans, _sites(text, spans), strict=True):
            name = KEPT_PREFIX + digest.lower() if (start, end) in is_span else f"{label}_{digest}"
            sites.append(Site(name, places, text[start:end]))
        names = choose_names(sites, old_sites, values, reserved)
        replacements = [(*span, placeholder(name)) for span, name in zip(spans, names, strict=True)]
        masked = replace_spans(text, replacements)
        # Masking brings other words together, so the finder may now see another secret.
        more = finder.find(masked)
        if not more:
            return masked, {name: site.value for name, site in zip(names, sites, strict=True)}
        spans = joined(spans + unmasked_spans((found[:2] for found in more), replacements))


def unmask_text(masked: str, values: Mapping[str, str], before: str, *, is_script: bool = False) -> str:
    """`masked` with the values that this slot has. A kept span returns even if its placeholder is gone."""
    if not values:
        return masked
    masked, before = uncommented(masked, values), uncommented(before, values)
    kept = [name for name, value in values.items() if is_kept(name) and _is_span(value)]
    # A restored file is read anew, which can give a span a second name.
    shown = {values[name] for name in kept if placeholder(name) in masked}
    kept = [name for name in kept if values[name] not in shown or placeholder(name) in masked + before]
    if lost := [name for name in kept if placeholder(name) not in masked]:
        masked = put_back(masked, lost, before, with_line=is_script)
    ending = masked.rstrip("\r\n")
    followed = (name for name in kept if not ending.endswith(placeholder(name)))
    ended = {name: closed(values[name], is_script=is_script) for name in followed}
    return fill(masked, {**values, **ended})
