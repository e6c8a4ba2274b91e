"""Where memory's files are. The hooks import this, so it imports next to nothing."""

import os

from memsync.system.paths import Paths

ENTRY, JOURNAL, SESSION = "entry", "journal", "session"
FOLDERS = {ENTRY: "topics", JOURNAL: "journal", SESSION: "sessions"}
TEAM_TOPICS = os.path.join(".memsync", "topics")


def root(paths: Paths) -> str:
    return os.path.join(paths.data, "memory")


def spool(paths: Paths) -> str:
    """Where the hooks leave session boundaries."""
    return paths.spool


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def mark_changed(paths: Paths) -> None:
    """Tell the start hook, which looks at no file of entries, that the index is behind."""
    os.makedirs(paths.cache, mode=0o700, exist_ok=True)
    with open(os.path.join(paths.cache, "changed"), "wb") as file:
        file.write(os.urandom(8))


def last_change(paths: Paths) -> bytes:
    try:
        with open(os.path.join(paths.cache, "changed"), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""
