"""Finding and listing notes by name."""

import sqlite3
from collections import Counter
from typing import Any

from memsync.errors import UsageError
from memsync.fast import index
from memsync.fast.briefing import is_index
from memsync.memory import topics
from memsync.memory.documents import Found, select
from memsync.memory.entries import format_time
from memsync.memory.here import Here
from memsync.memory.search import Filter
from memsync.model.keys import Key

NOTE = "note"


def called(db: sqlite3.Connection, here: Here, name: str, wanted: Filter) -> list[Found]:
    """By key or file name, with or without `.md`: this project's, else the agents' own, else any."""
    names = {"name": name.encode(errors="replace").decode(), "note": NOTE}
    sources = "SELECT id FROM sources WHERE name IN (:name, :name || '.md')"
    which = f"source IN ({sources}) OR (kind = :note AND topic IN (:name, :name || '.md'))"
    found = select(db, f"WHERE ({which}) AND {wanted.condition()}", {**wanted.values(), **names})
    found = [each for each in found if each.doc.kind == NOTE]
    if not found and (key := _labelled(here, name)):
        return called(db, here, str(key), wanted)
    nearest = ([each for each in found if each.doc.project == project] for project in (here.project, ""))
    return next(filter(None, nearest), found)


def _labelled(here: Here, name: str) -> Key | None:
    """The one note that a sync, `ls` or `log` has printed under this name."""
    keys = [key for key in here.store.items if key.kind == NOTE and key.is_called(name)]
    keys = [key for key in keys if here.store.is_live(key) and str(key) != name]
    return keys[0] if len(keys) == 1 else None


def to_change(db: sqlite3.Connection, here: Here, name: str) -> Key | None:
    """The one note that a name surely means. Inside a project, another project's takes its whole key."""
    found = called(db, here, name, Filter())
    if not found:
        return None
    is_elsewhere = here.project and found[0].doc.project not in ("", here.project)
    names_project = found[0].source in (name, f"{name}.md") or name.endswith(f"({found[0].doc.project})")
    if len(found) > 1 or is_topic(db, here, name) or (is_elsewhere and not names_project):
        keys = " or ".join(sorted(each.source for each in found)[:5])
        raise UsageError(f"`{name}` could mean something else here; for the note, give {keys}")
    return Key.parse(found[0].source)


def is_topic(db: sqlite3.Connection, here: Here, name: str) -> bool:
    return bool(topics.read(db, here, topics.in_stored_case(db, Filter(topic=name)), 1))


def listing(db: sqlite3.Connection, here: Here, wanted: Filter) -> list[dict[str, Any]]:
    """As rows like those of topics. Outside any project, every project's notes count."""
    project = wanted.project or here.project
    rest = f"WHERE kind = :note AND {wanted.condition()} AND (:project = '' OR project IN (:project, ''))"
    found = select(db, rest, {**wanted.values(), "note": NOTE, "project": project})
    uses, pins = Counter(each.doc.topic for each in found), index.get(db, "briefing", {}).get("pins", {})
    return [
        {
            "topic": doc.topic if uses[doc.topic] == 1 and project == here.project else key,
            "entries": 1,
            "last_updated": format_time(at),
            "types": [doc.type] if doc.type else [],
            "scope": doc.scope,
            "pinned": doc.topic in pins.get(doc.project, ()),
            "kind": NOTE,
        }
        for at, doc, key, *_ in found
        if not is_index(doc.topic, doc.text)
    ]
