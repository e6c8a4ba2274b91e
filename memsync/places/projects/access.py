"""Working folders that this process may not read. They are neither gone nor "not cloned here"."""

import sys
from collections.abc import Collection

from memsync.reports import URGENT, Note, Report
from memsync.system.environment import Paths, is_within

_FIX = "correct its permissions"
if sys.platform == "darwin":
    _FIX = "allow it in System Settings > Privacy & Security > Files and Folders, or correct its permissions"


def tell_denied(paths: Paths, folders: Collection[str], roots: Collection[str]) -> Report:
    """`roots` are those of the known checkouts."""
    report = Report()
    for folder in sorted(folders):
        if not any(is_within(folder, other) for other in folders if other != folder):
            # Another user's folder, opened once through `sudo`, is worth no warning.
            is_the_users = any(is_within(folder, each) for each in (paths.home, *roots))
            text = f"{paths.show(folder)} may not be read, so its files are not synced; {_FIX}"
            note = Note(text, level=URGENT) if is_the_users else Note.fact(text)
            report.notes[note] = True
            report.denied |= {folder: note} if is_the_users else {}
    return report
