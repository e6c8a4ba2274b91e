"""Keeping a note's line in its folder's `MEMORY.md` right."""

import posixpath
import re
from itertools import pairwise
from urllib.parse import unquote

from memsync.fast.briefing import NOTES_INDEX
from memsync.formats import front_matter
from memsync.model.content import Content, split_lines
from memsync.model.keys import Key
from memsync.redact.placeholders import PLACEHOLDER, placeholders_in
from memsync.store.store import Store

_LINK = r"\[((?:[^][\n]|\[[^][\n]*\])*)\]\(<?([^()\n]+?\.md)(?:#[^()\n]*)?>?\)"
_BETWEEN = r"\s*[,;·|]\s*"


def follow(store: Store, note: Key, new: Content | None) -> None:
    """Call it before the note gets this content. None is its delete."""
    key = note._replace(name=NOTES_INDEX)
    if key == note or note.kind != "note" or not store.is_live(key):
        return
    index, old = store.content(key), store.content(note)
    if new is None:
        text = without(index.text, note.name)
    elif store.is_live(note):
        text = reworded(index.text, note.name, old, new)
    else:
        text = _brought_back(store, key, note)
    if text != index.text:
        store.put(key, Content(index.fields, text))


def _links(line: str, name: str) -> list[re.Match[str]]:
    return [each for each in re.finditer(_LINK, line) if posixpath.normpath(unquote(each[2])) == name]


def _is_pointer(line: str) -> bool:
    """Whether it only speaks for the note that it starts with. Any other line says something of its own."""
    starts = re.match(rf"\W*(?:\d+\.\W+)?{_LINK}", line)
    return bool(starts) and len(re.findall(_LINK, line)) == 1 and not placeholders_in(line)


def without(text: str, name: str) -> str:
    """The note's pointer goes, unless lines hang below it. Any other line only loses its link."""
    lines = []
    for line, below in pairwise([*split_lines(text), ""]):
        is_parent = below.strip() and len(below) - len(below.lstrip()) > len(line) - len(line.lstrip())
        if is_parent or not (_links(line, name) and _is_pointer(line)):
            lines.append(_unlinked(line, name))
    return "".join(lines)


def _unlinked(line: str, name: str) -> str:
    for link in [re.escape(each[0]) for each in _links(line, name)]:
        line = re.sub(f"{link}{_BETWEEN}(?=\\[)|(?<=\\)){_BETWEEN}{link}", "", line)
        line = re.sub(link, lambda found: re.sub(_LINK, r"\1", found[0]), line)
    return line


def reworded(text: str, name: str, old: Content, new: Content) -> str:
    """A new `name` in the header becomes the link's words, and a new `description` what follows the link."""
    title, description = (_changed(field, old, new) for field in ("name", "description"))
    lines = []
    for line in split_lines(text):
        for link in _links(line, name)[:1]:
            rest = line[link.end() :]
            if description and _is_pointer(line) and "|" not in rest[-3:]:
                dash = re.match(r"\W*?[-:\u2013\u2014] ", rest)
                rest = (dash[0] if dash else " \u2014 ") + description + "\n" * line.endswith("\n")
            line = line[: link.start(1)] + (title or link[1]) + line[link.end(1) : link.end()] + rest
        lines.append(line)
    return "".join(lines)


def _changed(field: str, old: Content, new: Content) -> str:
    before, after = (front_matter.value(each.fields, field) or "" for each in (old, new))
    # Only the note's own file has the values of its placeholders.
    return " ".join(re.sub(PLACEHOLDER, "…", after).split()) if after != before else ""


def _brought_back(store: Store, key: Key, note: Key) -> str:
    """With the lines that went in the same sync as the note, each below the line that was above it."""
    history, lines = store.history(key), split_lines(store.content(key).text)
    removals = [each for each in history.records.values() if each.at == store.changed_at(note)]
    if any(_links(line, note.name) for line in lines):
        return "".join(lines)
    for record in removals:
        before, at = split_lines(history.view(record.parents).content.text), 0
        for line in before:
            if line in lines[at:]:
                at = lines.index(line, at) + 1
            elif _links(line, note.name):
                left = _unlinked(line, note.name)
                if left in lines[at:]:
                    lines.pop(at := lines.index(left, at))
                lines.insert(at, line)
        if any(_links(line, note.name) for line in before):
            break
    return "".join(line.removesuffix("\n") + "\n" for line in lines)
