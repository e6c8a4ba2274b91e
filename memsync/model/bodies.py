"""Where content keeps the body of a file that is not merged by line."""

from typing import Any

from memsync.model.records import Record

DATA = "data"  # the field that holds the text, or `{"blob": digest}` for a large or binary body
MAX_LINES = 100_000


def blob_of(fields: dict[str, Any]) -> str:
    value = fields.get(DATA)
    return str(value.get("blob", "")) if isinstance(value, dict) else ""


def blob_in(record: Record) -> str:
    return blob_of({name: write.value for name, write in record.writes.items()})
