"""The daily logs, which hold one summary for each session."""

import os
import time
from dataclasses import replace

from memsync.memory import entries, files, layout
from memsync.memory.here import Here
from memsync.memory.shelves import Shelf
from memsync.system.writes import read_if_there


def save(here: Here, session_id: str, at: int, text: str) -> None:
    shelf = here.own_shelf(layout.SESSION)
    entry = replace(here.entry(shelf, text), id=entries.id_from(here.agent, session_id), at=at)
    section = entries.render(entry)
    day = time.strftime("%Y-%m-%d", time.localtime(at // 1000))
    with files.locked(here.paths):
        earlier = _holding(shelf, entry.id)
        if not any(_says(path, entry.id) == entry.text for path in earlier):
            for path in earlier:
                files.remove(here.paths, shelf, path, {entry.id}, back_up=False)
            here.append(shelf, day, [section])


def _holding(shelf: Shelf, entry_id: str) -> list[str]:
    mark = f"id={entry_id}".encode()
    return [path for path in shelf.files() if mark in (read_if_there(path) or b"")]


def _says(path: str, entry_id: str) -> str | None:
    text = files.read(path)
    found = (each for each in entries.sections(text, os.path.basename(path)) if each.id == entry_id)
    return next((entries.parse(entry_id, text[each.start : each.end]).text for each in found), None)
