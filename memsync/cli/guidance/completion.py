"""Completing names in the shell. It reads what the last sync knew, and syncs nothing."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from typer._click.shell_completion import CompletionItem

from memsync.cli.home import set_up
from memsync.errors import MemsyncError
from memsync.fast.snapshot import Snapshot
from memsync.home import Home
from memsync.model.keys import Scope
from memsync.store.naming import short_names
from memsync.store.store import opened

# Names come from other devices, and some shells evaluate what they are offered.
_PLAIN = re.compile(r"[\w./@+-]+")


def _items(home: Home, kind: str = "") -> Iterable[str]:
    with opened(home) as store:
        keys = [key for key in store.items if kind in ("", key.kind) and store.is_live(key)]
    return short_names(keys)


def _remembered(home: Home) -> Iterable[str]:
    with opened(home) as store:
        keys = [key for key in store.items if key.kind in ("note", "entry") and store.is_live(key)]
    return (key.name.partition(".")[0] if key.kind == "entry" else key.name for key in keys)


def _pending(home: Home) -> Iterable[str]:
    last = Snapshot.load(home.environment)
    typed = "\n".join(commands[0] for _, commands in last.pending) if last else ""
    # Questions that are shown as one have a command that names none of them.
    return re.findall(r"memsync (?:resolve|approve|reject) (\w+)", typed)


def _devices(home: Home) -> Iterable[str]:
    with opened(home) as store:
        return [store.device_name(each) for each in (store.device.id, *store.folders)]


def _projects(home: Home) -> Iterable[str]:
    with opened(home) as store:
        return [Scope.parse(scope).project for scope in store.scopes()]


Names = Callable[[Home], Iterable[str]]
# By the name of the parameter, or of the command and its parameter.
_NAMES: dict[str, Names] = {
    "item": _items,
    "ls words": _items,
    **dict.fromkeys(("ids", "id_"), partial(_items, kind="note")),
    **dict.fromkeys(("topic", "read ids"), _remembered),
    **dict.fromkeys(("resolve which", "approve which", "reject which"), _pending),
    **dict.fromkeys(("device", "devices", "trust which", "retire which"), _devices),
    "project": _projects,
    **dict.fromkeys(("agent", "agents", "providers"), lambda home: home.agents.known),
}


def _offered(names: Names, _context: Any, typed: str) -> list[CompletionItem]:
    with suppress(MemsyncError, OSError, sqlite3.Error):
        fitting = {each for each in names(set_up()) if each.startswith(typed) and _PLAIN.fullmatch(each)}
        return [CompletionItem(each) for each in sorted(fitting)]
    return []


def complete_names(command: Any) -> None:
    for each in command.params:
        names = _NAMES.get(f"{command.name} {each.name}") or _NAMES.get(each.name)
        if names and not getattr(each, "is_flag", False):
            each.shell_complete = partial(_offered, names)
    for each in getattr(command, "commands", {}).values():
        complete_names(each)
