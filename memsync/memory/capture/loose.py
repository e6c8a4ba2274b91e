"""Reading JSON whose shape nobody promises. Whatever is missing or of another type reads as empty."""

import json
from datetime import datetime
from typing import Any

_YEARS_MS = range(10**12, 4 * 10**12)  # 2001 to 2096


def parse(data: object) -> dict[str, Any]:
    """An object, from itself or from its JSON."""
    if isinstance(data, str | bytes):
        try:
            # Not orjson: it refuses the half characters that JavaScript leaves where it cuts a string.
            data = json.loads(data)
        except (ValueError, RecursionError):
            return {}
    return data if isinstance(data, dict) else {}


def at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: object, *keys: str) -> str:
    found = at(value, *keys)
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""


def items(value: object, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def texts(content: object) -> list[str]:
    """The text of a message's content: a string, or parts. A model's thoughts are left out."""
    parts = [part for part in items(content) if not at(part, "thought")]
    return [text for text in (string(content), *(string(part, "text") for part in parts)) if text]


def milliseconds(value: object) -> int:
    """A time given in ISO 8601 or in milliseconds, else 0."""
    if isinstance(value, str):
        try:
            value = int(datetime.fromisoformat(value).timestamp() * 1000)
        except (ValueError, OverflowError, OSError):
            return 0
    return value if isinstance(value, int) and value in _YEARS_MS else 0
