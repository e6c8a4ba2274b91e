"""A row of claude-mem's database as an item: its fields, its name, and when two rows are one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import orjson

from memsync.errors import UnreadableError
from memsync.model.content import Content, canonical, short_hash
from memsync.model.keys import Key, Scope

KIND = "claude-mem"
OBSERVATION, SUMMARY, PROMPT, WORK = "observation", "summary", "prompt", "work-state"
# Ends the ids of a session that was made up for one row, which the worker would otherwise skip.
OWN_SESSION = "#memsync-"
MAX_ROW_BYTES = 1 << 20


class Table:
    def __init__(self, name: str, plural: str, texts: str, details: str) -> None:
        self.name = name
        self.plural = plural  # in the worker's import, and in cm-sync's file names
        self.texts = texts.split()  # the columns that, with its session and time, identify a row
        self.details = ["created_at", *details.split()]


TABLES = {
    OBSERVATION: Table(
        "observations",
        "observations",
        "title subtitle narrative text facts concepts files_read files_modified type",
        "prompt_number discovery_tokens agent_type agent_id",
    ),
    SUMMARY: Table(
        "session_summaries",
        "summaries",
        "request investigated learned completed next_steps notes files_read files_edited",
        "prompt_number discovery_tokens",
    ),
    PROMPT: Table("user_prompts", "prompts", "prompt_text", "prompt_number"),
    WORK: Table("work_state_entries", "work_state", "list_name fields", "origin_device_id origin_local_id"),
}
_SESSION_TIMES = ["started_at", "started_at_epoch", "completed_at", "completed_at_epoch"]
SESSION = ["memory_session_id", "platform_source", *_SESSION_TIMES]
_JSON_COLUMNS = ("facts", "concepts", "files_read", "files_modified", "files_edited", "fields")
_FROM_FILES = ("memory-file", "memory-import")


@dataclass
class Row:
    """Rows never change, so there is nothing to merge. Each carries a copy of its session's details."""

    kind: str
    epoch: int
    project: str
    says: dict[str, Any]  # its texts, and under "session" the agent's own id of its session
    details: dict[str, Any]
    id: int = 0  # in this device's database
    first_project: str = ""  # where it was filed before claude-mem merged that into `project`
    foreign: bool = False  # another tool brought it here, or it is a copy of a file that syncs already

    @classmethod
    def from_columns(cls, kind: str, columns: Mapping[str, Any]) -> "Row":
        table = TABLES[kind]
        says = {name: _decoded(name, columns.get(name)) for name in table.texts}
        details = {name: columns.get(name) for name in table.details + (SESSION if kind != WORK else [])}
        says["session"] = str(columns.get("content_session_id") or "").partition(OWN_SESSION)[0] or None
        if details.get("memory_session_id"):
            details["memory_session_id"] = str(details["memory_session_id"]).partition(OWN_SESSION)[0]
        if kind == WORK:
            details["origin_local_id"] = str(details["origin_local_id"] or columns.get("id", ""))
        epoch, project = columns.get("created_at_epoch"), str(columns.get("project") or "")
        metadata = parsed(columns.get("metadata"))
        from_file = isinstance(metadata, dict) and metadata.get("source") in _FROM_FILES
        return cls(
            kind,
            int(epoch) if isinstance(epoch, int | float) else 0,
            str(columns.get("merged_into_project") or project),
            {name: value for name, value in says.items() if value is not None},
            {name: value for name, value in details.items() if value is not None},
            columns.get("id", 0),
            project,
            from_file or bool(columns.get("origin_device_id")),
        )

    @classmethod
    def from_item(cls, name: str, fields: Mapping[str, Any]) -> "Row":
        kind, _, rest = name.partition("/")
        epoch, project, details = rest.partition("-")[0], fields.get("_project"), fields.get("_details")
        if not (kind in TABLES and epoch.isdecimal() and len(epoch) < 18):
            raise UnreadableError("this memsync does not know its name's form")
        if not (isinstance(project, str) and isinstance(details, dict)):
            raise UnreadableError("it has no project")
        says = {name: fields[name] for name in (*TABLES[kind].texts, "session") if name in fields}
        if kind != WORK and not isinstance(says.get("session"), str):
            raise UnreadableError("it has no session")
        details = {name: value for name, value in details.items() if isinstance(value, str | int)}
        return cls(kind, int(epoch), project, says, details)

    @property
    def content(self) -> Content:
        # Hints are never a conflict, so two devices that both hold a row may both publish it.
        return Content(self.says | {"_project": self.project, "_details": self.details})

    @property
    def session(self) -> str:
        return str(self.says.get("session", ""))

    @property
    def earlier_sessions(self) -> list[str]:
        """The ids that its session had before each refile."""
        return [self.session[:at] for at, mark in enumerate(self.session) if mark == "@"]

    def in_session(self, session: str) -> "Row":
        return replace(self, says=self.says | {"session": session})

    @property
    def is_sensitive(self) -> bool:
        return self.says.get("type") == "sensitive"

    @cached_property
    def _said(self) -> dict[str, Any]:
        return {name: value for name, value in self.says.items() if value}

    @cached_property
    def name(self) -> str:
        """Publish only the name of a masked row: a hash lets a reader test guesses at a secret."""
        return self.moment + short_hash(canonical(self._said))[:12]

    @property
    def moment(self) -> str:
        """How the names of all rows of this kind and time begin."""
        return f"{self.kind}/{self.epoch}-"

    def is_same(self, other: "Row") -> bool:
        """Whether they are one row, of which either may be masked."""
        # A masked session id would also fit that of a refiled copy.
        if self.moment != other.moment or self.session.count("@") != other.session.count("@"):
            return False
        return fits(self._said, other._said) or fits(other._said, self._said)

    def columns(self) -> dict[str, Any]:
        """What the row's own table holds, but for its session."""
        table = TABLES[self.kind]
        texts = {name: self.says[name] for name in table.texts if name in self.says}
        texts |= {
            name: orjson.dumps(each).decode() for name, each in texts.items() if not isinstance(each, str)
        }
        details = {name: self.details[name] for name in table.details if name in self.details}
        return texts | details | {"project": self.project, "created_at_epoch": self.epoch}


def parsed(text: Any) -> Any:
    """None for whatever is not a text of JSON."""
    try:
        return orjson.loads(text) if isinstance(text, str) else None
    except orjson.JSONDecodeError:
        return None


def _decoded(name: str, value: Any) -> Any:
    """JSON kept as text is unpacked, since its escapes would hide a secret and a mask could break it."""
    if name in _JSON_COLUMNS and isinstance(unpacked := parsed(value), list | dict):
        return unpacked
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def fits(masked: Any, value: Any) -> bool:
    """Whether `masked` is `value` with some of its text hidden."""
    if masked == value:
        return True
    if isinstance(masked, dict) and isinstance(value, dict):
        return masked.keys() == value.keys() and all(fits(masked[name], value[name]) for name in masked)
    if isinstance(masked, list) and isinstance(value, list):
        return len(masked) == len(value) and all(map(fits, masked, value))
    if type(value) is int:
        value = str(value)  # a password that is a number is masked as text
    if not (isinstance(masked, str) and isinstance(value, str)):
        return False
    from memsync.redact.hide import literal_parts  # loads re2

    first, *rest = literal_parts(masked)
    if not rest or not value.startswith(first) or not value.endswith(rest[-1]):
        return False
    at, end = len(first), len(value) - len(rest[-1])
    for part in rest[:-1]:
        at = value.find(part, at, end)
        if at < 0:
            return False
        at += len(part)
    return at <= end


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def document(key: Key, content: Content) -> tuple[str, str, str] | None:
    """A row's title, text and project id, for search. None for an item that is no row."""
    try:
        row = Row.from_item(key.name, content.fields)
    except UnreadableError:
        return None
    lines = [text for name in TABLES[row.kind].texts for text in strings(row.says.get(name)) if text.strip()]
    if not lines:
        return None
    title = lines[0].strip().partition("\n")[0][:120]
    return title, "\n".join(lines) + "\n", Scope.parse(key.scope).project
