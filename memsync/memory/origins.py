"""Taking a project's name out of entries that were saved before it was kept local, and have not left yet."""

import os
import re
from urllib.parse import unquote

from memsync.errors import MemsyncError, cause
from memsync.home import Home
from memsync.memory import files, layout, shelves
from memsync.memory.places import stays_here
from memsync.model.keys import Key, Scope
from memsync.model.records import Record
from memsync.places.projects import Checkout
from memsync.reports.report import Report
from memsync.store.store import Store

_NAMED = r"(?m)^(## \d{4}-.* source=\S*) @ ([^\s\]]+)"


def withdraw(home: Home, store: Store, checkouts: list[Checkout]) -> Report:
    report = Report()
    for record_id, key in store.unpublished():
        if key.kind == layout.ENTRY and not Scope.parse(key.scope).project:
            record = store.record(record_id)
            if record.origin.device == store.device.id:
                report.add(_withdraw(home, store, checkouts, key, record))
    return report


def _withdraw(home: Home, store: Store, checkouts: list[Checkout], key: Key, record: Record) -> Report:
    report = Report()
    named = (found for text in record.texts() for found in re.finditer(_NAMED, text))
    headings = {found[0] for found in named if stays_here(home, store, checkouts, unquote(found[2]))}
    if not headings:
        return report

    def unnamed(text: str) -> str:
        return re.sub(_NAMED, lambda found: found[1] if found[0] in headings else found[0], text)

    # The file changes alike, or its next edit would record the name again.
    tier, owner, _ = Scope.parse(key.scope)
    path = os.path.join(shelves.shelf(home.paths, key.kind, tier, owner).folder, key.name)
    try:
        with files.locked(home.paths):
            files.change(path, unnamed)
    except (MemsyncError, OSError) as error:
        report.note(f"{home.paths.show(path)} still names a project that is kept local: {cause(error)}")
    store.replace(record.rewritten(unnamed))
    store.commit()
    return report
