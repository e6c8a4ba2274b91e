"""Entries that were saved in a project, and had not left, when that project came to be kept local."""

import os

from memsync.errors import MemsyncError, cause
from memsync.fast.index import ENTRY
from memsync.home import Home
from memsync.memory import entries, files, layout
from memsync.model.keys import Key, Scope
from memsync.places.projects import stays_here
from memsync.reports import Report
from memsync.store.store import Store


def unpublished_entries(home: Home, store: Store, key: Key, ids: list[str]) -> dict[str, str]:
    """The kept project of each of this device's entries whose heading is in these records, by its id."""
    if key.kind != ENTRY or Scope.parse(key.scope).project or not store.is_live(key):
        return {}
    lines = (add.text for record in store.own(key, ids) for run in record.added for add in run)
    headings = [
        (line, each.id)
        for line in lines
        if line.startswith("## ")
        for each in entries.sections(line, key.name)
    ]
    projects = {entry_id: entries.parse(entry_id, line).project for line, entry_id in headings}
    kept = {each for each in set(projects.values()) if each and stays_here(home, store, each)}
    return {entry_id: store.choices.project(each) for entry_id, each in projects.items() if each in kept}


def move_to_their_projects(home: Home, store: Store, report: Report) -> bool:
    """Put them where `save` would put them today. True if any has moved."""
    paths, moved = home.paths, False
    for key, ids in store.unpublished().items():
        if not (projects := unpublished_entries(home, store, key, ids)):
            continue
        collection = layout.collection(paths, ENTRY, *Scope.parse(key.scope)[:2])
        path = os.path.join(collection.folder, key.name)
        try:
            with files.locked(paths):
                text = files.read(path)
                sections = [each for each in entries.sections(text, key.name) if each.id in projects]
                files.check_no_span_is_cut(path, text, sections)
                for each in sections:
                    _add(home, projects[each.id], files.split_name(path)[0], text[each.start : each.end])
                files.remove(paths, collection, path, set(projects))
        except (MemsyncError, OSError) as error:
            report.note(
                f"{paths.show(path)} is not published: it tells of a kept project, and {cause(error)}"
            )
            continue
        if sections:
            moved = True
            where = ", ".join(sorted(set(projects.values())))
            text = f"What was saved in {where} and had not left yet has moved there, since it is kept local"
            report.news(text, standing=True)
    return moved


def _add(home: Home, project: str, topic: str, section: str) -> None:
    collection, section = (
        layout.collection(home.paths, ENTRY, layout.KEPT, project),
        section.rstrip("\n") + "\n",
    )
    if not any(section in files.read(path) for path in files.parts(collection, topic)):  # as after a crash
        files.append(collection, topic, [section], lambda key: False)
