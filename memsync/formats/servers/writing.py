"""The changes that put a server into an agent's config."""

import re
from typing import Any

from memsync.errors import UnreadableError, UnwritableError
from memsync.formats.servers.commands import is_wrapped, locate
from memsync.formats.servers.dialects import Dialect
from memsync.formats.servers.reading import INPUTS, list_beside, read
from memsync.formats.servers.rendering import Renderer
from memsync.formats.servers.text import References, Site, Text
from memsync.formats.spans import MISSING, is_tables, is_texts, lookup, same

Changes = dict[tuple[str, ...], Any]

STAYS_ENABLED = "the off switch is left out: it stays enabled here"


def write(
    dialect: Dialect,
    name: str,
    fields: dict[str, Any] | None,
    document: dict[str, Any],
    pointer: tuple[str, ...],
    site: Site,
) -> tuple[Changes, list[str]]:
    """Changes for `documents.edit`, and notes on what was left out. No fields removes the server."""
    path = (*pointer, name)
    existing = lookup(document, path)
    if fields is None:
        return ({} if existing is MISSING else {path: None}), []
    _check(fields)
    stays_on = fields.get("enabled") is False and not (dialect.switch or dialect.off_list)
    if existing is not MISSING:
        try:
            current = read(dialect, name, document, pointer, site)
        except UnreadableError as error:
            raise UnwritableError(f"the entry that is there cannot be read: {error}") from None
    elif not re.fullmatch(dialect.names, name):
        raise UnwritableError("this agent does not accept its name")
    elif stays_on:
        raise UnwritableError("it is disabled, and this agent's config has no off switch")
    else:
        current = {}

    shape = _shape((current or fields).get(f"_shape.{dialect.name}"))
    renderer = Renderer(dialect, _with_local_command(fields, current, site), shape, site)
    entry = renderer.render()
    if current:
        flat = dialect.unfold(name, existing)
        entry = _keep_spelling(flat, Renderer(dialect, current, shape, site).render(), entry)
        entry = existing if same(flat, entry) else dialect.fold(entry, existing)
    else:
        entry = dialect.fold(entry, {})
    if stays_on:
        renderer.notes.append(STAYS_ENABLED)
    changes = {} if same(existing, entry) else {path: entry}
    changes |= _changes_beside(dialect, name, fields, document, pointer)
    return changes, list(dict.fromkeys(renderer.notes))


def _check(fields: dict[str, Any]) -> None:
    """Fields come from other devices and from merges, and one bad entry can stop an agent."""
    if not isinstance(fields.get("transport"), str):
        raise UnwritableError("it has no transport")
    needed = "command" if fields["transport"] == "stdio" else "url"
    if not fields.get(needed):
        raise UnwritableError(f"it has no {needed}")
    for field, value in fields.items():
        if field in ("command", "cwd", "url") or field.startswith(("env.", "header.")):
            valid = isinstance(value, str)
        elif field in ("args", "tools.include", "tools.exclude", "tools.matching"):
            valid = is_texts(value)
        elif field in ("timeout_ms", "startup_timeout_ms"):
            valid = type(value) is int and value > 0
        else:
            valid = is_tables(value) if field == INPUTS else value is not None
        if not valid:
            raise UnwritableError(f"{field} has the wrong type")


def _shape(hint: Any) -> dict[str, Any]:
    """A hint chooses between spellings and nothing more, so any other part of it is dropped."""
    shape = {}
    for key, value in hint.items() if isinstance(hint, dict) else ():
        if key == "wrapper":
            valid = value == [] or (is_texts(value) and len(value) == 2 and is_wrapped([*value, "npx"]))
        elif key == "spelling":
            valid = isinstance(value, dict) and all(map(is_texts, value.values()))
        else:
            valid = isinstance(value, str) if key in ("type", "url") else is_texts(value)
        if valid:
            shape[key] = value
    return shape


def _with_local_command(fields: dict[str, Any], current: dict[str, Any], site: Site) -> dict[str, Any]:
    text = Text("", References(), site)

    def path(command: str) -> str | None:
        try:
            return text.write(command, (), [])
        except UnwritableError:
            return None  # it holds a reference, so only the agent can tell what it names

    if fields["transport"] != "stdio" or (wanted := path(fields["command"])) is None:
        return fields
    found = locate(wanted, path(current.get("command", "")), site)
    return fields if found == wanted else {**fields, "command": text.read(found, set())}


def _keep_spelling(existing: Any, before: Any, after: Any) -> Any:
    """`before` and `after` are our spelling of what `existing` means and of what it should mean."""
    if same(before, after):
        return existing
    if isinstance(existing, dict) and isinstance(before, dict) and isinstance(after, dict):
        merged = {
            key: _keep_spelling(*(table.get(key, MISSING) for table in (existing, before, after)))
            for key in existing | after
        }
        return {key: value for key, value in merged.items() if value is not MISSING}
    if isinstance(existing, list) and is_texts(before) and is_texts(after) and len(existing) == len(before):
        unused = list(zip(before, existing, strict=True))
        spelt = []
        for element in after:
            place = next((place for place, (ours, _) in enumerate(unused) if ours == element), None)
            spelt.append(element if place is None else unused.pop(place)[1])
        return spelt
    return after


def _changes_beside(
    dialect: Dialect, name: str, fields: dict[str, Any], document: dict[str, Any], pointer: tuple[str, ...]
) -> Changes:
    if dialect.off_list:
        path, old = dialect.off_list, list_beside(document, pointer, dialect.off_list)
        if fields.get("enabled") is False:
            new = old if name in old else [*old, name]
        else:
            new = [other for other in old if other != name]
    elif dialect.references.has("input"):
        path, old = ("inputs",), list_beside(document, pointer, ("inputs",))
        wanted = {str(item.get("id")): item for item in fields.get(INPUTS, ())}
        present = [str(lookup(item, ("id",))) for item in old]
        new = [wanted.get(key, item) for key, item in zip(present, old, strict=True)]
        new += [item for key, item in wanted.items() if key not in present]
    else:
        return {}
    if same(old, new):
        return {}
    path = (*pointer[:-1], *path)
    for length in range(1, len(path) + 1):
        found = lookup(document, path[:length])
        if found not in (MISSING, None) and not isinstance(found, list if length == len(path) else dict):
            raise UnwritableError(f"{'.'.join(path[:length])} in its config has the wrong type")
    return {path: new}
