"""Keeping a note's line in its folder's `MEMORY.md` right."""

import posixpath
import re
from urllib.parse import unquote

from memsync.fast.briefing import NOTES_INDEX
from memsync.formats import front_matter
from memsync.model.content import Content, split_lines
from memsync.model.keys import Key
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


def without(text: str, name: str) -> str:
    """A list's or table's line that is about this note alone goes. Any other only loses its link."""
    lines = []
    for line in split_lines(text):
        links = _links(line, name)
        others = len(re.findall(_LINK, line)) - len(links)
        if links and not others and re.match(r"\s*([-*+|[]|\d+\.)", line):
            continue
        for link in map(re.escape, (each[0] for each in links)):
            line = re.sub(f"{link}{_BETWEEN}(?=\\[)|(?<=\\)){_BETWEEN}{link}", "", line)
            line = re.sub(link, lambda found: re.sub(_LINK, r"\1", found[0]), line)
        lines.append(line)
    return "".join(lines)


def reworded(text: str, name: str, old: Content, new: Content) -> str:
    """A new `name` in the header becomes the link's words, and a new `description` what follows the link."""
    title, description = (_changed(field, old, new) for field in ("name", "description"))
    lines = []
    for line in split_lines(text):
        for link in _links(line, name)[:1]:
            rest = line[link.end() :]
            if description and len(re.findall(_LINK, line)) == 1 and "|" not in rest[-3:]:
                dash = re.match(r"\W*?[-:\u2013\u2014] ", rest)
                rest = (dash[0] if dash else " \u2014 ") + description + "\n" * line.endswith("\n")
            line = line[: link.start(1)] + (title or link[1]) + line[link.end(1) : link.end()] + rest
        lines.append(line)
    return "".join(lines)


def _changed(field: str, old: Content, new: Content) -> str:
    before, after = (front_matter.value(each.fields, field) or "" for each in (old, new))
    return " ".join(after.split()) if after != before else ""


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
                lines.insert(at, line)
        if any(_links(line, note.name) for line in before):
            break
    return "".join(line.removesuffix("\n") + "\n" for line in lines)
