"""The keys down to a setting, as its name spells them, and putting its value there."""

import json
import re
from typing import Any

from memsync.formats import documents
from memsync.formats.spans import from_pairs, lookup

_STEP = r'"(?:[^"\\]|\\.)*"|[^./"]+'


def dotted(path: tuple[str, ...]) -> str:
    return ".".join(step if re.fullmatch(r"[\w@$:+-]+", step) else json.dumps(step) for step in path)


def path_in(name: str) -> tuple[str, ...]:
    found = re.match(rf"(?:{_STEP})(?:\.(?:{_STEP}))*", name.partition("/")[2])
    try:
        steps = re.findall(_STEP, found[0]) if found else []
        return tuple(json.loads(step) if step[0] == '"' else step for step in steps)
    except ValueError:
        return ()


def put_item(table: dict[str, Any], name: str, value: Any) -> None:
    """Put a stored setting where its file would have it. Raises UnwritableError."""
    if path := path_in(name):
        old, is_member = lookup(table, path, []), name.partition("/")[2] != dotted(path)
        new = [*old, value] if is_member and isinstance(old, list) else from_pairs(value)
        documents.apply(table, {path: new})
