"""Removing the tables, config files and folders that an uninstall has emptied."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from memsync.errors import MemsyncError
from memsync.formats import documents
from memsync.formats.spans import lookup
from memsync.home import Home
from memsync.model.keys import Key
from memsync.store import backups
from memsync.system.environment import upwards
from memsync.system.writes import read_if_there, replace_file

_SYNTAXES = {".json": "jsonc", ".jsonc": "jsonc", ".toml": "toml"}


def tidy(homes: list[Home], since: int) -> None:
    """Around each file that has been changed since the uninstall began, as the backups tell."""
    saved = sorted(each for home in homes for each in backups.listed(home.paths.backups) if each.path)
    oldest = {each.path: each.copy for each in reversed(saved)}
    # The first copy of this uninstall is the file before any of it was taken out.
    ours = {each.path: each for each in reversed(saved) if each.backup >= backups.name_at(since)}
    # An agent's own folder is how it is found.
    roots = {home.agents.roots[each.id]["root"] for home in homes for each in home.agents.known.values()}
    for path, before in ours.items():
        with contextlib.suppress(MemsyncError, OSError):
            if _is_shared(Key.parse(before.key)) and (old := read_if_there(path)) is not None:
                first, last = (read_if_there(each) or b"" for each in (oldest[path], before.copy))
                if (new := _tidied(path, old, first, last)) != old:
                    replace_file(path, old, new)
        with contextlib.suppress(OSError):  # it ends at the first folder that still holds something
            for folder in filter(os.path.lexists, upwards(os.path.dirname(path))):
                if folder in roots or not _is_hidden(homes[0].paths.show(folder)):
                    break
                os.rmdir(folder)


def _is_shared(key: Key) -> bool:
    """Whether memsync writes only a part of such a file. One that is an item whole is not reworded."""
    return backups.is_mere_file(key) or key.kind in ("server", "setting", "instructions")


def _is_hidden(folder: str) -> bool:
    """A folder such as `~/bin`, or a project's, is the user's even when it is empty."""
    return any(name.startswith(".") for name in folder.split(os.sep))


def _tidied(path: str, data: bytes, first: bytes, last: bytes) -> bytes | None:
    """`first` is the file as it was before memsync changed it, unless memsync had made it."""
    if not (syntax := _SYNTAXES.get(os.path.splitext(path)[1])):
        return first if data in (first + b"\n", first + b"\r\n") and b"memsync:" in last else data
    now, then, before = (documents.parse(each, syntax) for each in (data, first, last))
    emptied = [table for table in _hollow(now) if lookup(before, table, None) and lookup(then, table, 1)]
    new = documents.edit(data, syntax, dict.fromkeys(emptied))
    # So no comment is lost, and none that has been deleted comes back.
    if _filled(now) == _filled(then) and _words(new) <= _words(first) <= _words(last):
        return first
    is_empty = b"".join(new.split()) in (b"", b"{}") and not os.path.islink(path)
    return None if is_empty and (emptied or before) else new


def _hollow(document: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The outermost tables that hold nothing but empty ones. A project's is its agent's own."""
    for name, value in document.items():
        if isinstance(value, dict):
            is_hollow = not _filled(value) and not (name == "projects" or os.path.isabs(name))
            yield from [(*above, name)] if is_hollow else _hollow(value, (*above, name))


def _filled(table: dict[str, Any]) -> dict[str, Any]:
    """Without its empty tables and lists."""
    inner = {name: _filled(value) if isinstance(value, dict) else value for name, value in table.items()}
    return {name: value for name, value in inner.items() if value not in ({}, [])}


def _words(data: bytes) -> set[bytes]:
    return set(re.findall(rb"[\w\x80-\xff]+", data))
