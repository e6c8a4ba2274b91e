"""Saving, reading and tidying typed entries."""

import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from memsync.errors import MemsyncError, UsageError
from memsync.fast.index import ENTRY, IN_REACH, TIME_SHIFT
from memsync.memory import entries, files, layout
from memsync.memory.documents import Found, row_limit, select
from memsync.memory.entries import TYPES, Entry
from memsync.memory.here import Here
from memsync.memory.layout import LOCAL, TEAM, Collection
from memsync.memory.search import Filter
from memsync.model.keys import windows_forbids
from memsync.redact.placeholders import placeholders_in
from memsync.store.naming import suggestion

USUAL_TYPE, USUAL_TOPIC = "fact", "general"
_TOPIC_LENGTH = 63
_TOPIC_BYTES = 200  # leaves room in a file's name
_SHORTEST_ID = 4


def _folded(given: str) -> str:
    """In lower case with hyphens, so that it is the same file on every system."""
    return "-".join(unicodedata.normalize("NFC", given).lower().split())


def topic_name(given: str) -> str:
    name = _folded(given)
    # In Hindi, Thai and other scripts, vowels are marks on a letter.
    letters = "".join(each for each in name if not unicodedata.category(each).startswith("M"))
    too_long = len(name) > _TOPIC_LENGTH or len(name.encode(errors="replace")) > _TOPIC_BYTES
    if too_long or not re.fullmatch(r"\w[\w-]*", letters) or windows_forbids(name):
        text = f"up to {_TOPIC_LENGTH} letters, digits and hyphens, and no name that Windows reserves"
        raise UsageError(f"a topic is {text}")
    return name


def check_type(name: str) -> str:
    if name not in TYPES:
        raise UsageError(f"a type is one of {', '.join(TYPES)}, not `{name}`")
    return name


def save(here: Here, text: str, its_type: str, topic: str, scope: str = "") -> dict[str, str]:
    with here.in_default_space() as default:
        if default and scope not in ("", TEAM, LOCAL):
            saved = save(default, text, its_type, topic, scope)
            default.request_sync()
            return saved
    here.check_names(topic, _folded(topic), scope)
    collection, topic = here.collection(scope), topic_name(topic)
    entry = here.entry(collection, text, type=check_type(its_type))
    if not entry.text:
        raise UsageError("there is no text to save; give it as an argument or on standard input")
    with files.locked(here.paths):
        path = here.append(collection, topic, [rendered(here, collection, entry)])
    return {"id": entry.id, "topic": topic, "scope": collection.scope, "path": path}


def needs_mask(here: Here, entry: Entry) -> bool:
    text = entries.render(entry)
    return bool(entries.private_spans(text) or here.store.finder.find("\n" + text))


def rendered(here: Here, collection: Collection, entry: Entry) -> str:
    """Git carries a team's file unmasked, so text that needs a mask is refused there."""
    if collection.tier == TEAM and needs_mask(here, entry):
        raise MemsyncError(
            "the text holds a secret or a private span, and the project scope is committed; "
            "use --scope project-local"
        )
    return entries.render(entry)


def _reach(here: Here, wanted: Filter) -> tuple[str, dict[str, Any]]:
    """The condition for entries that count here, or in the project that the filter names."""
    values = {"project": wanted.project or here.project, "tree": here.team_folder}
    return f"{wanted.condition()} AND {IN_REACH}", {**wanted.values(), **values}


def in_stored_case(db: sqlite3.Connection, wanted: Filter) -> Filter:
    """The filter with its topic as stored: exactly as a person named its file, or as `save` folds it."""
    query = "SELECT 1 FROM docs WHERE kind = 'entry' AND topic = ?"
    spellings = (wanted.topic, _folded(wanted.topic)) if wanted.topic else ()
    stored = (name for name in spellings if db.execute(query, (name,)).fetchone())
    return replace(wanted, topic=next(stored, wanted.topic))


def read(db: sqlite3.Connection, here: Here, wanted: Filter, limit: int = 0) -> list[Found]:
    """The last `limit` entries, oldest first. 0 is all."""
    condition, values = _reach(here, wanted)
    rest = f"WHERE kind = 'entry' AND {condition} ORDER BY id DESC LIMIT :limit"
    return select(db, rest, {**values, "limit": row_limit(limit)})[::-1]


def listing(db: sqlite3.Connection, here: Here, wanted: Filter) -> list[dict[str, Any]]:
    """The topics, the last changed first."""
    condition, values = _reach(here, wanted)
    pins = set(db.execute(f"SELECT topic, scope FROM docs WHERE kind = 'pin' AND {IN_REACH}", values))
    rows = db.execute(
        "SELECT topic, scope, count(*), max(id), group_concat(DISTINCT type) FROM docs INDEXED BY by_topic"
        f" WHERE kind = 'entry' AND {condition} GROUP BY topic, scope ORDER BY max(id) DESC",
        values,
    )
    return [
        {
            "topic": topic,
            "entries": number,
            "last_updated": entries.format_time(last >> TIME_SHIFT),
            "types": sorted(filter(None, types.split(","))),
            "scope": scope,
            "pinned": (topic, scope) in pins,
            "kind": ENTRY,
        }
        for topic, scope, number, last, types in rows
    ]


def by_ids(db: sqlite3.Connection, here: Here, ids: list[str], *, anywhere: bool = False) -> list[Found]:
    """The documents with these ids, or with ids that start so. `anywhere` adds other checkouts."""
    found = []
    rest = "WHERE entry >= :start AND entry < :start || 'z' AND (:anywhere OR tree IN ('', :tree)) LIMIT 20"
    for start in ids:
        values = {"start": start, "anywhere": anywhere, "tree": here.team_folder}
        matches = select(db, rest, values) if len(start) >= _SHORTEST_ID and start.isascii() else []
        if len({each.doc.entry for each in matches}) != 1:
            raise MemsyncError(
                f"several entries have the id `{start}`"
                if matches
                else f"no entry has the id `{start}`, and no note that name{near(db, start)}"
            )
        found += matches
    return list(dict.fromkeys(found))


def near(db: sqlite3.Connection, word: str) -> str:
    """The end of an error about a topic or a note that is not there."""
    names = db.execute("SELECT DISTINCT topic FROM docs WHERE kind IN ('entry', 'note')")
    return suggestion(word, (name for (name,) in names if name != word)) or "; see `memsync list`"


def in_topic(db: sqlite3.Connection, here: Here, wanted: Filter) -> list[Found]:
    """The entries of one topic, which must be in one scope."""
    found = read(db, here, in_stored_case(db, wanted))
    scopes = sorted({each.doc.scope for each in found})
    if not scopes:
        raise MemsyncError(f"no such entries are in the topic `{wanted.topic}`{near(db, wanted.topic)}")
    if len(scopes) > 1:
        raise UsageError(f"`{wanted.topic}` is in {' and '.join(scopes)}; choose one with --scope")
    return found


def _by_file(here: Here, found: list[Found]) -> Iterator[tuple[Collection, str, set[str]]]:
    known = {each.folder: each for each in (*layout.on_disk(here.paths), here.team) if each}
    ids: dict[str, set[str]] = {}
    for each in found:
        ids.setdefault(each.source, set()).add(each.doc.entry)
    for path, its_ids in ids.items():
        yield known[os.path.dirname(path)], path, its_ids


def forget(here: Here, found: list[Found]) -> None:
    with files.locked(here.paths):
        for collection, path, ids in _by_file(here, found):
            files.remove(here.paths, collection, path, ids)


def edit(here: Here, found: Found, text: str, its_type: str = "") -> None:
    """Give an entry another text or type. Its id, time and origin stay."""
    ((collection, path, _),) = _by_file(here, [found])

    def edited(whole: str) -> str:
        sections = entries.sections(whole, os.path.basename(path))
        section = next((each for each in sections if each.id == found.doc.entry), None)
        if not section:
            raise MemsyncError(f"the entry `{found.doc.entry}` has just been removed")
        files.check_no_span_is_cut(path, whole, [section])
        entry = entries.parse(section.id, whole[section.start : section.end])
        entry.labels |= {"type": check_type(its_type)} if its_type else {}
        entry = replace(entry, at=entry.at or found.at, text=here.clean(text) or entry.text)
        new = rendered(here, collection, entry)
        heading = whole[section.start : section.end].partition("\n")[0]
        if not its_type and f"id={entry.id}" in heading:  # as written, in its own time zone
            new = heading + new[new.index("\n") :]
        new = entries.marked_as_edited(new, here.store.now)
        new += "\n" * (section.end < len(whole))
        whole = whole[: section.start] + new + whole[section.end :]
        files.check_no_span_is_cut(path, whole, [section._replace(end=section.start + len(new))])
        return whole

    with files.locked(here.paths):
        files.rewrite(here.paths, collection, path, edited)


def move(here: Here, found: list[Found], topic: str, scope: str) -> None:
    """To another topic, scope or both. Entries are added there before they are removed here."""
    if any(each.doc.kind != ENTRY for each in found):
        raise UsageError("only entries can be moved")
    here.check_names(topic, _folded(topic), scope)
    times = {each.doc.entry: each.at for each in found}
    with files.locked(here.paths):
        moves = []
        for collection, path, ids in _by_file(here, found):
            target = here.collection(scope) if scope else collection
            old_topic, text = files.split_name(path)[0], files.read(path)
            name = topic_name(topic) if topic else old_topic
            if (target, name) == (collection, old_topic):
                raise UsageError(f"that is in `{name}` already")
            sections = entries.sections(text, os.path.basename(path))
            chosen = [each for each in sections if each.id in ids]
            files.check_no_span_is_cut(path, text, chosen)
            parsed = (entries.parse(each.id, text[each.start : each.end]) for each in chosen)
            dated = (replace(each, at=each.at or times[each.id]) for each in parsed)
            moved = [rendered(here, target, _arriving(here, each, collection, target)) for each in dated]
            pinned = entries.is_pinned(text) and len(chosen) == len(sections)
            moves.append((collection, path, ids, target, name, moved, pinned))
        for collection, path, ids, target, name, moved, pinned in moves:
            written = here.append(target, name, moved)
            files.remove(here.paths, collection, path, ids)
            if pinned and written:
                files.change(written, lambda text: entries.with_pin(text, True))
                files.change(path, lambda text: entries.with_pin(text, False))


def _arriving(here: Here, entry: Entry, source: Collection, target: Collection) -> Entry:
    if placeholders_in(entry.text):  # the value stays with the old file, and would be lost there
        raise MemsyncError(
            f"`{entry.id}` holds a secret or a private span that only another device has; move it there"
        )
    if target.project:  # or the team would see another project's name
        return replace(entry, project="")
    is_from_here = source.project and source.project == here.project
    return replace(entry, project=here.public_project) if is_from_here else entry


def pin(here: Here, found: list[Found], pinned: bool) -> None:
    """The pin is a line under the title of one of the topic's files."""
    collection, path, _ = next(_by_file(here, found))
    with files.locked(here.paths):
        parts = files.parts(collection, files.split_name(path)[0])
        for part in parts[:1] if pinned else parts:
            files.change(part, lambda text: entries.with_pin(text, pinned))
