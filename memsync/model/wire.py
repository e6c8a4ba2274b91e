"""The parts of a record as JSON. Whatever is loaded may be malformed, and then raises ValueError."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from math import isfinite
from typing import Any, TypeVar

from memsync.model.changes import END, LINE_ID_LENGTH, REPLACES, START, Add, Run, Write
from memsync.model.content import split_lines

T = TypeVar("T")

REQUIRED = frozenset({"id", "key", "parents", "origin", "at"})
OPTIONAL = frozenset(
    {"deleted", "digest", "fields", "replaces", "outranks", "aside", "text", "add", "remove", "keep"}
)
MAX_NESTING = 64

_EPOCH = datetime(1970, 1, 1)
_MILLISECOND = timedelta(milliseconds=1)


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def typed(value: object, kind: type[T], what: str) -> T:
    if type(value) is not kind:
        raise ValueError(f"{what} is not of type {kind.__name__}")
    return value


def each(value: object, load: Callable[[Any], T], what: str) -> tuple[T, ...]:
    return tuple(map(load, typed(value, list, what)))


def members(
    value: object, what: str, required: frozenset[str], optional: frozenset[str] = frozenset()
) -> dict[str, Any]:
    data = typed(value, dict, what)
    if missing := required - data.keys():
        raise ValueError(f"{what} lacks {min(missing)}")
    require(data.keys() - optional <= required, f"{what} has an unknown member")
    return data


def _hex(value: object, length: int, what: str) -> str:
    text = typed(value, str, what)
    if len(text) != length or text.strip("0123456789abcdef"):
        raise ValueError(f"{what} is not {length} hex digits")
    return text


def record_id(value: object) -> str:
    return _hex(value, 20, "a record id or digest")


def line_id(value: object) -> str:
    return _hex(value, LINE_ID_LENGTH, "a line id")


def whole_lines(value: object) -> str:
    text = typed(value, str, "text")
    require(not text or text.endswith("\n"), "text does not end in a newline")
    return text


def dump_time(at: int) -> str:
    return (_EPOCH + at * _MILLISECOND).isoformat(timespec="milliseconds") + "Z"


def load_time(value: object) -> int:
    text = typed(value, str, "at")
    try:
        at = (datetime.fromisoformat(text[:-1]) - _EPOCH) // _MILLISECOND
    except (TypeError, ValueError):
        at = -1
    require(at >= 0 and dump_time(at) == text, "at is not a UTC time such as 2026-01-31T09:30:00.000Z")
    return at


def check_value(value: object, depth: int = 0) -> None:
    """Only what every JSON library reads back unchanged."""
    require(depth <= MAX_NESTING, f"a field is nested over {MAX_NESTING} deep")
    if isinstance(value, dict):
        require(all(isinstance(name, str) for name in value), "a name in a field is not a string")
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            check_value(item, depth + 1)
    elif isinstance(value, float):
        require(isfinite(value), "a number in a field is not finite")
    elif isinstance(value, int):
        require(-(2**63) <= value < 2**64, "a number in a field is over 64 bits")
    else:
        require(value is None or isinstance(value, str), "a field is not a JSON value")


def dump_writes(writes: Mapping[str, Write]) -> dict[str, Any]:
    return {
        "fields": {name: write.value for name, write in writes.items()},
        "replaces": {name: list(write.replaces) for name, write in writes.items() if write.replaces},
        "outranks": {name: list(write.outranks) for name, write in writes.items() if write.outranks},
        "aside": sorted(name for name, write in writes.items() if write.aside),
    }


def load_writes(data: Mapping[str, Any]) -> dict[str, Write]:
    names = ("fields", "replaces", "outranks")
    fields, replaces, outranks = (typed(data.get(name, {}), dict, name) for name in names)
    aside = set(each(data.get("aside", []), lambda name: typed(name, str, "a field's name"), "aside"))
    check_value(fields)
    require({*replaces, *outranks, *aside} <= fields.keys(), "a field is named but not written")
    return {
        name: Write(
            value,
            each(replaces.get(name, []), record_id, "replaces"),
            each(outranks.get(name, []), record_id, "outranks"),
            name in aside,
        )
        for name, value in fields.items()
    }


def run_text(run: Run) -> str:
    return "".join(add.text for add in run)


def dump_run(run: Run) -> dict[str, Any]:
    plain = all(add.text.count("\n") == 1 for add in run)
    return {"text": run_text(run) if plain else [add.text for add in run], "lines": list(map(_dump_add, run))}


def _dump_add(add: Add) -> str | dict[str, Any]:
    if add.anchor is None:
        return add.id
    if add.rank == REPLACES:
        return {"id": add.id, "replaces": add.anchor}
    return {"id": add.id, "after": add.anchor, "rank": add.rank}


def load_run(value: object) -> Run:
    data = members(value, "a run", frozenset({"text", "lines"}))
    text, lines = data["text"], typed(data["lines"], list, "lines")
    texts = each(text, whole_lines, "text") if isinstance(text, list) else split_lines(whole_lines(text))
    require(len(texts) == len(lines), "a run needs one id for each line")
    run = tuple(map(_load_add, lines, texts))
    require(run and run[0].anchor, "a run does not start with an anchored line")
    return run


def _load_add(value: object, text: str) -> Add:
    if isinstance(value, str):
        return Add(line_id(value), text)
    if "replaces" in typed(value, dict, "a line"):
        data = members(value, "a line", frozenset({"id", "replaces"}))
        return Add(line_id(data["id"]), text, line_id(data["replaces"]), REPLACES)
    data = members(value, "a line", frozenset({"id", "after", "rank"}))
    anchor = data["after"] if data["after"] in (START, END) else line_id(data["after"])
    require(0 <= typed(data["rank"], int, "rank") < 2**63, "rank is out of range")
    return Add(line_id(data["id"]), text, anchor, data["rank"])
