"""Changing the files of a collection. A long topic or log goes on in `name.2.md`, `name.3.md` and so on."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator

from memsync.errors import MemsyncError, UnwritableError
from memsync.fast.index import mark_changed
from memsync.formats.text import decode, edited
from memsync.memory import entries
from memsync.memory.layout import TEAM, Collection
from memsync.model.keys import Key
from memsync.store.backups import Backup
from memsync.system.environment import Paths
from memsync.system.lock import BusyError, Lock
from memsync.system.writes import naming, read_if_there, replace_file

# Topics are split so that saving, merging and indexing read one part, however long the topic is.
PART_BYTES = 128 << 10
_LOCK_SECONDS = 10


@contextlib.contextmanager
def locked(paths: Paths) -> Iterator[None]:
    """Held only while files are replaced, by commands and by the sync alike. It is not the sync's lock."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(Lock(os.path.join(paths.memory, ".lock"), _LOCK_SECONDS))
        except BusyError as error:
            raise UnwritableError(str(error)) from None
        stack.callback(mark_changed, paths)
        yield


def split_name(path: str) -> tuple[str, int]:
    """A file's topic, and which part of it the file is."""
    name = os.path.basename(path).removesuffix(".md")
    numbered = re.fullmatch(r"(.+)\.([0-9]{1,6})", name)
    return (numbered[1], int(numbered[2])) if numbered else (name, 1)


def parts(collection: Collection, topic: str) -> list[str]:
    start = os.path.join(collection.folder, topic)
    found = (path for path in collection.files() if path.startswith(start) and split_name(path)[0] == topic)
    return sorted(found, key=split_name)


def read(path: str) -> str:
    with naming(path):
        return decode(read_if_there(path) or b"")[0]


def append(
    collection: Collection, topic: str, sections: Iterable[str], is_purged: Callable[[Key], bool]
) -> str:
    """Add rendered entries to a topic's end, under `locked`. Returns the last file written."""
    folder = collection.folder
    if collection.tier == TEAM and os.path.realpath(folder) != folder:
        raise MemsyncError(f"{folder} is behind a link, which memsync does not follow in a checkout")
    number = max((split_name(path)[1] for path in parts(collection, topic)), default=1)
    waiting = list(sections)[::-1]
    path = ""

    def fill(text: str) -> str:
        # A span was left open by hand, or a closing tag would pair with one that an earlier entry mentions.
        if text and entries.span_joins(text, f"\n{waiting[-1]}"):
            return text
        pieces = [text or f"# {topic}\n"]
        size = len(text.encode())
        while waiting and size < PART_BYTES:
            pieces.append(waiting.pop())
            size += len(pieces[-1].encode())
        return "\n".join(pieces)

    while waiting:
        path = os.path.join(folder, f"{topic}.md" if number == 1 else f"{topic}.{number}.md")
        # A file that has been purged no longer syncs, so the topic goes on in the next.
        if not (os.path.islink(path) if collection.tier == TEAM else is_purged(collection.key(path))):
            change(path, fill, private=collection.tier != TEAM)
        number += 1
    return path


def change(
    path: str, edit: Callable[[str], str], backup: Backup | None = None, *, private: bool = False
) -> bool:
    with naming(path):
        old = read_if_there(path)
        if (new := edited(edit, old)) != old:
            (backup.replace if backup else replace_file)(path, old, new, private=private)
    return new != old


def rewrite(
    paths: Paths, collection: Collection, path: str, edit: Callable[[str], str], *, back_up: bool = True
) -> None:
    """Change a file under `locked`, and note its new length, so that no sync takes it for a wipe."""

    def noted(text: str) -> str:
        new = edit(text)
        if new != text and back_up:
            key, place = collection.key(path), f"{collection.kind}:{os.path.realpath(collection.folder)}"
            Backup(paths).save(path, read_if_there(path) or b"", str(key), place, key.name)
        if new != text and collection.tier != TEAM:
            note = shortened_note(path)
            replace_file(note, read_if_there(note), b"%d" % new.count("\n"))
        return new

    change(path, noted, private=collection.tier != TEAM)


def remove(paths: Paths, collection: Collection, path: str, ids: set[str], *, back_up: bool = True) -> None:
    """The file itself stays: if it were deleted, a save on another device would bring all of it back."""

    def edit(text: str) -> str:
        found = entries.sections(text, os.path.basename(path))
        gone = [each for each in found if each.id in ids]
        check_no_span_is_cut(path, text, gone)
        return entries.without(text, gone) or f"# {split_name(path)[0]}\n"

    rewrite(paths, collection, path, edit, back_up=back_up)


def check_no_span_is_cut(path: str, text: str, sections: list[entries.Section]) -> None:
    """Taking away one end of a private span would let the rest of it out."""
    edges = [edge for each in sections for edge in (each.start, each.end)]
    if any(start < edge < end for start, end in entries.private_spans(text) for edge in edges):
        raise MemsyncError(f"{path}: a private span runs across entries; close it within its own entry first")


def shortened_note(path: str) -> str:
    """Holds how many lines a command left in the file, until a sync has recorded that."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.lines")
