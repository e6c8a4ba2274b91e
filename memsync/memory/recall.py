"""The questions that both the commands and the MCP server answer, as plain rows."""

import os
import sqlite3
import time
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from memsync.errors import MemsyncError, UsageError
from memsync.fast.briefing import PAGES
from memsync.fast.index import BOUNDARY, JOURNAL, WORKSPACE
from memsync.memory import indexing, journal, layout, sessions, topics
from memsync.memory.documents import Found, row_limit, select
from memsync.memory.entries import TYPES, parse_time
from memsync.memory.here import SCOPES, Here
from memsync.memory.layout import AGENT, LOCAL, TEAM
from memsync.memory.notes import editing, names
from memsync.memory.search import Filter, ranking
from memsync.memory.search.query import cleaned
from memsync.memory.search.snippets import has_all, snippet
from memsync.model.keys import GLOBAL, Key, Scope
from memsync.reports import Name
from memsync.store.naming import keys_named
from memsync.system import durations

Row = dict[str, Any]
_OF_SOURCES = "WHERE entry = '' AND kind != 'pin' AND source IN (SELECT id FROM sources WHERE {})"
KINDS = (*layout.FOLDERS, WORKSPACE, *indexing.ITEM_KINDS)


def filter_of(here: Here, **given: str) -> Filter:
    """A filter from options as they were typed. The project `.` is the one here."""
    since, before = (moment(given.pop(name, "")) for name in ("since", "before"))
    wanted = Filter(**given, since=since, before=before)
    wanted.type = wanted.type and _known_type(here, wanted.type.lower())
    if wanted.kind and wanted.kind not in KINDS:
        raise UsageError(f"a kind is one of {', '.join(KINDS)}, not `{wanted.kind}`")
    if wanted.scope not in ("", GLOBAL, TEAM, LOCAL) and not wanted.scope.startswith(f"{AGENT}:"):
        raise UsageError(f"a scope is {SCOPES}, not `{wanted.scope}`")
    wanted.project = wanted.project and named_project(here, wanted.project)
    return wanted


def _known_type(here: Here, name: str) -> str:
    """One of an entry's types, or one that a note or a page has given itself."""
    if name not in TYPES and name.isprintable():
        with indexing.current(here, here.team) as db:
            if db.execute("SELECT 1 FROM docs WHERE type = ?", (name,)).fetchone():
                return name
    return topics.check_type(name)


def named_project(here: Here, word: str) -> str:
    """A project by its id or the end of it, such as `api`. `.` is the one here."""
    if word == ".":
        return here.collection(LOCAL).project
    known = {Scope.parse(each).project for each in here.store.scopes()} - {""}
    fitting = sorted(each for each in known if each.endswith(f"/{word}"))
    if word in known or not fitting:
        return word
    if len(fitting) > 1:
        raise UsageError(f"`{word}` could be {' or '.join(fitting[:5])}; give one of these")
    return fitting[0]


def moment(given: str) -> int:
    """Milliseconds for `7d` ago, a date or a time; 0 for none."""
    if not given:
        return 0
    if (ago := durations.seconds(given)) is not None:
        return max(1, int((time.time() - ago) * 1000))
    if at := parse_time(given):
        return at
    raise UsageError(f"a time is like 12h, 7d, 2w, 2026-05-03 or 2026-05-03T09:41, not `{given}`")


def find(here: Here, query: str, wanted: Filter, limit: int) -> list[Row]:
    """The best first. With a filter and no query, the newest first."""
    query = cleaned(query) if query or wanted == Filter() else ""
    results = _search(here, query, wanted, limit)
    with here.in_default_space() as default:
        if default and wanted.scope in ("", GLOBAL):
            # Two indexes' scores do not compare. They take turns, and what has all the words comes first.
            pairs = zip_longest(results, _search(default, query, replace(wanted, scope=GLOBAL), limit))
            results = [each for pair in pairs for each in pair if each]
            results.sort(key=lambda each: not has_all(each.found.doc, query) if query else -each.found.at)
    rows = []
    for found, passage in results[:limit]:
        rows.append(
            found.as_json() | {"id": found.doc.entry or found.source, "snippet": snippet(passage, query)}
        )
        del rows[-1]["text"]
    return rows


def _search(here: Here, query: str, wanted: Filter, limit: int) -> list[ranking.Result]:
    with indexing.current(here, here.team) as db:
        wanted = topics.in_stored_case(db, wanted)
        if not query:
            newest = f"WHERE text != '' AND {wanted.condition()} ORDER BY id DESC LIMIT :limit"
            found = select(db, newest, {**wanted.values(), "limit": row_limit(limit)})
            return [ranking.Result(each, each.doc.text) for each in found]
        hits = ranking.ranked(db, query, wanted, limit, here.project)
        if os.path.isdir(here.paths.model):
            from memsync.memory.semantic.fusion import fused

            hits = fused(here, db, query, wanted, limit, hits)
        return ranking.results(db, hits, limit)


def read(here: Here, wanted: Filter, limit: int, ids: list[str]) -> list[Row]:
    """Entries by filter or, in full, whatever has these ids or names."""
    try:
        return _read(here, wanted, limit, ids)
    except MemsyncError:
        with here.in_default_space() as default, suppress(MemsyncError):
            rows = _read(default, replace(wanted, scope=GLOBAL), limit, ids) if default else []
            if rows and all(row.get("scope") == GLOBAL for row in rows):  # an event has none
                return rows
        raise


def _read(here: Here, wanted: Filter, limit: int, ids: list[str]) -> list[Row]:
    with indexing.current(here, here.team) as db:
        found = [each for name in ids for each in _called(db, here, name, wanted, limit)]
        if not ids:
            found = topics.read(db, here, topics.in_stored_case(db, wanted), limit)
        if wanted.topic and not found:
            found = names.called(db, here, wanted.topic, replace(wanted, topic=""))
        if wanted.topic and not found and wanted == Filter(topic=wanted.topic):
            raise MemsyncError(f"there is no topic `{wanted.topic}` here{topics.near(db, wanted.topic)}")
    rows = [each.as_json() for each in found]
    for row, each in zip(rows, found, strict=True):
        if each.doc.kind == names.NOTE:  # with its header, as `edit` takes it
            row |= {
                "id": each.source,
                "text": editing.whole(here.store.content(Key.parse(each.source))).strip(),
            }
    return rows


def _called(db: sqlite3.Connection, here: Here, name: str, wanted: Filter, limit: int) -> list[Found]:
    """What a listing, a search or a briefing has shown under this name."""
    name = name.encode(errors="replace").decode()
    values = {
        "name": name,
        "page": name.removeprefix(PAGES),
        "project": here.project,
        "tree": here.team_folder,
    }
    item = _OF_SOURCES.format
    return (
        select(db, item("name = :name"), values)
        or topics.read(db, here, replace(wanted, topic=name), limit)
        or names.called(db, here, name, wanted)
        or select(db, f"WHERE kind = '{WORKSPACE}' AND topic = :page AND tree = :tree", values)
        or select(
            db,
            f"WHERE kind = '{JOURNAL}' AND topic = :name AND project IN (:project, '') ORDER BY id",
            values,
        )
        or (select(db, item("name GLOB '*/claude-mem/' || :name"), values) if "/" in name else [])
        or _of_items(db, here, name)
        or topics.by_ids(db, here, [name], anywhere=True)
    )


def _of_items(db: sqlite3.Connection, here: Here, name: str) -> list[Found]:
    """By any name that `ls`, `log` or a sync has printed."""
    keys = sorted(map(str, keys_named(here.store, Name(name, here.home.environment))))
    rest = _OF_SOURCES.format("name = :name")
    return [each for key in keys for each in select(db, rest, {"name": key})]


def listing(here: Here, wanted: Filter) -> list[Row]:
    """Topics and notes, the last changed first."""
    with indexing.current(here, here.team) as db:
        rows = [*topics.listing(db, here, wanted), *names.listing(db, here, wanted)]
    return sorted(rows, key=lambda row: parse_time(row["last_updated"]), reverse=True)


def journal_status(here: Here) -> dict[str, list[Row]]:
    sessions.journal_boundaries(here.home, here.store)
    with indexing.current(here) as db:
        status = journal.status(db, time.time_ns() // 1_000_000)
    return {name: [each.as_json() for each in found] for name, found in status.items()}


def journal_events(here: Here, wanted: Filter, limit: int) -> list[Row]:
    sessions.journal_boundaries(here.home, here.store)
    with indexing.current(here) as db:
        found = journal.events(db, wanted, limit, (JOURNAL, BOUNDARY))
    return [each.as_json() for each in found]
