"""Removing the tables, config files and folders that an uninstall has emptied."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from memsync.errors import MemsyncError
from memsync.formats import documents
from memsync.formats.spans import lookup
from memsync.home import Home
from memsync.store import backups
from memsync.system.environment import upwards
from memsync.system.writes import read_if_there, replace_file

_SYNTAXES = {".json": "jsonc", ".jsonc": "jsonc", ".toml": "toml"}


def tidy(homes: list[Home], since: str) -> None:
    """Around each file that has a backup from that time on."""
    saved = sorted(each for home in homes for each in backups.listed(home.paths.backups) if each.path)
    oldest = {each.path: each.copy for each in reversed(saved)}
    changed = {each.path: each.copy for each in reversed(saved) if each.backup >= since}
    # An agent's own folder is how it is found.
    roots = {home.agents.roots[each.id]["root"] for home in homes for each in home.agents.known.values()}
    for path, copy in changed.items():
        if (syntax := _SYNTAXES.get(os.path.splitext(path)[1])) and os.path.isfile(path):
            with contextlib.suppress(MemsyncError, OSError):
                _tidy_config(path, syntax, read_if_there(copy) or b"", read_if_there(oldest[path]) or b"")
        with contextlib.suppress(OSError):  # it ends at the first folder that still holds something
            for folder in filter(os.path.lexists, upwards(os.path.dirname(path))):
                if folder in roots:
                    break
                os.rmdir(folder)


def _tidy_config(path: str, syntax: str, installed: bytes, oldest: bytes) -> None:
    """`oldest` is the file as it was before memsync first changed it, unless memsync had made it."""
    old = read_if_there(path) or b""
    now, before, first = (documents.parse(each, syntax) for each in (old, installed, oldest))
    emptied = [table for table in _hollow(now) if lookup(before, table, None) and lookup(first, table, 1)]
    new: bytes | None = documents.edit(old, syntax, dict.fromkeys(emptied))
    if _squeezed(new) == _squeezed(oldest) and documents.parse(new or b"", syntax) == first:
        new = oldest
    elif _squeezed(new) in (b"", b"{}") and not os.path.islink(path):
        new = None
    if new != old:
        replace_file(path, old, new)


def _hollow(document: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The outermost tables that hold nothing but empty ones. A project's is its agent's own."""
    for name, value in document.items():
        if isinstance(value, dict):
            is_hollow = _is_hollow(value) and not (name == "projects" or os.path.isabs(name))
            yield from [(*above, name)] if is_hollow else _hollow(value, (*above, name))


def _is_hollow(value: object) -> bool:
    return value == [] or (isinstance(value, dict) and all(map(_is_hollow, value.values())))


def _squeezed(data: bytes | None) -> bytes:
    return b"".join((data or b"").split())
