"""Taking a project's name out of entries that were saved before it was kept local, and have not left yet."""

import os
import re
from urllib.parse import unquote

from memsync.errors import MemsyncError, cause
from memsync.memory import files, layout, shelves
from memsync.memory.places import stays_here
from memsync.model.keys import Key, Scope
from memsync.model.records import Record
from memsync.sync.run import Run

_NAMED = r"(?m)^(## \d{4}-.* source=\S*) @ ([^\s\]]+)"


def withdraw(run: Run) -> None:
    for record_id, key in run.store.unpublished():
        if key.kind == layout.ENTRY and not Scope.parse(key.scope).project:
            record = run.store.record(record_id)
            if record.origin.device == run.device.id:
                _withdraw(run, key, record)


def _withdraw(run: Run, key: Key, record: Record) -> None:
    named = (found for text in record.texts() for found in re.finditer(_NAMED, text))
    headings = {found[0] for found in named if stays_here(run, unquote(found[2]))}
    if not headings:
        return

    def unnamed(text: str) -> str:
        return re.sub(_NAMED, lambda found: found[1] if found[0] in headings else found[0], text)

    # The file changes alike, or its next edit would record the name again.
    tier, owner, _ = Scope.parse(key.scope)
    path = os.path.join(shelves.shelf(run.paths, key.kind, tier, owner).folder, key.name)
    try:
        with files.locked(run.paths):
            files.change(path, unnamed)
    except (MemsyncError, OSError) as error:
        run.report.note(f"{run.paths.show(path)} still names a project that is kept local: {cause(error)}")
    run.store.replace(record.rewritten(unnamed))
    run.commit()
