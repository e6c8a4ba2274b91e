"""What an agent's module needs to list its transcripts, to say what their records mean, and to write one.

No agent promises the shape of its JSON, so whatever is missing or of another type reads as empty.
"""

import contextlib
import glob
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote

from memsync.errors import UnreadableError
from memsync.system.environment import Environment

RECORD_LIMIT = 8 * 2**20  # bytes; a longer line or row is skipped
DOCUMENT_LIMIT = 32 * 2**20
_YEARS_MS = range(10**12, 4 * 10**12)  # 2001 to 2096

Record = dict[str, Any]


class Listener:
    """Is told what each record says about a session."""

    ignored: bool  # true of a subagent's session

    def named(self, name: str) -> None: ...
    def dated(self, time: object) -> None: ...
    def works_in(self, folder: str) -> None: ...
    def spoke(self, role: object, content: object) -> None: ...
    def called(self, call: str, name: str, given: object) -> None: ...
    def changed(self, call: str, paths: list[str]) -> None: ...
    def returned(self, call: str, output: object, *, failed: bool = False) -> None: ...

    # The rest tells which of all that the model still sees. A listener that only sums up needs none of it.

    def begins(self, name: str, *, parent: str | None = None, aside: bool = False) -> None:
        """A record, which continues from `parent`: "" is the start, and None the record before it.

        What is `aside` is a subagent's.
        """

    def rewound(self, *, to: str = "", turns: int = 0) -> None:
        """The user took back a record's turn and all after it, or the last few turns."""

    def compacted(self, keeps: list[str]) -> None:
        """The agent has put away all but these records."""

    def summarised(self, content: object) -> None:
        """What stands in for those that it has put away."""


Reader = Callable[[Listener, Record], None]


class Transcript(NamedTuple):
    name: str  # the session's id, as far as the listing tells it
    path: str
    written: int  # when last, in milliseconds
    stamp: str  # changes whenever the transcript does
    reader: Reader
    folder: Callable[[], str] = str  # where the records do not name the working folder
    # All of its records, if they change in place. None is for JSON Lines, to which the agent appends.
    records: Callable[[], Iterable[Record]] | None = None


# Given an agent's roots and this shell's variables. Raises UnreadableError for a broken database.
Listing = Callable[[Mapping[str, str], Mapping[str, str]], Iterable[Transcript]]

USER, ASSISTANT, TOOL = "user", "assistant", "tool"


class Step(NamedTuple):
    """A message, or a tool's call with its result. Nothing else of a session goes to another device."""

    role: str
    text: str
    tool: str = ""  # its name, after its namespace and a slash if it has one
    given: Record | str = ""  # its arguments; a few tools take free text
    failed: bool = False

    @property
    def arguments(self) -> Record:
        return self.given if isinstance(self.given, dict) else {"input": self.given}


class Destination(NamedTuple):
    """Where a session is to go on."""

    roots: Mapping[str, str]
    environment: Environment
    folder: str
    title: str
    now: int  # in milliseconds

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.now / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


class NewSession(NamedTuple):
    """Its id and paths are made on this device, so nothing that was received is in them."""

    id: str
    files: dict[str, bytes]  # by path; none is there yet
    command: list[str]  # the program's arguments that resume it
    imported: tuple[list[str], bytes] | None = None  # arguments that take in a file, and what that holds


Writer = Callable[[Destination, list[Step]], NewSession]


def new_id() -> str:
    """A random UUID. Python's module for that would be loaded by every sync."""
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


def new_call(prefix: str = "call") -> str:
    return f"{prefix}_{os.urandom(12).hex()}"


def as_lines(records: Iterable[Record]) -> bytes:
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records).encode()


def lines(file: BinaryIO) -> Iterator[Record]:
    """The records from here on, except a half-written last one. One that is broken or too long is empty."""
    while line := file.readline(RECORD_LIMIT):
        record = parse(line)
        while len(line) == RECORD_LIMIT and not line.endswith(b"\n"):
            line = file.readline(RECORD_LIMIT)
        if not record and not line.endswith(b"\n"):
            return
        yield record


def files(root: str, pattern: str) -> list[str]:
    paths = (os.path.join(root, name) for name in glob.iglob(pattern, root_dir=root, recursive=True))
    return [path for path in map(os.path.normpath, paths) if os.path.isfile(path) and path.isprintable()]


def part(path: str, levels: int = 0) -> str:
    """A file's name up to the first dot, or the name of the folder so many levels above it."""
    parts = path.split(os.sep)
    return parts[-1 - levels] if levels else parts[-1].partition(".")[0]


def in_files(
    pattern: str,
    reader: Reader,
    name: Callable[[str], str] = part,
    folder: Callable[[str], str] = lambda path: "",
) -> Listing:
    """A transcript for each matching file under the agent's root. `name` and `folder` are given its path."""

    def listing(roots: Mapping[str, str], env: Mapping[str, str]) -> Iterator[Transcript]:
        for path in files(roots["root"], pattern):
            with contextlib.suppress(OSError):  # removed meanwhile
                status = os.stat(path)
                written, stamp = status.st_mtime_ns // 1_000_000, f"{status.st_size}:{status.st_mtime_ns}"
                records = partial(_document, path) if path.endswith(".json") else None
                yield Transcript(name(path), path, written, stamp, reader, partial(folder, path), records)

    return listing


def _document(path: str) -> list[Record]:
    """The one record of a file that is a single JSON object."""
    if os.path.getsize(path) > DOCUMENT_LIMIT:
        raise UnreadableError(f"it is one JSON document of over {DOCUMENT_LIMIT >> 20} MiB")
    with open(path, "rb") as file:
        return [parse(file.read())]


@contextlib.contextmanager
def database(path: str) -> Iterator[sqlite3.Connection]:
    address = f"file:{quote(os.fsencode(path))}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=2)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, RECORD_LIMIT)
            yield db
    except sqlite3.Error as error:
        raise UnreadableError(str(error)) from None


def cell(db: sqlite3.Connection, query: str, key: object) -> Record:
    """The JSON object in one cell."""
    try:
        found = db.execute(query, (key,)).fetchone()
    except sqlite3.DataError:  # over the limit
        return {}
    return parse(found[0]) if found else {}


def tool_blocks(session: Listener, content: object) -> None:
    """Tool calls and results in a message's content, as Anthropic's API spells them."""
    for block in items(content):
        if at(block, "type") == "tool_use":
            session.called(string(block, "id"), string(block, "name"), at(block, "input"))
        elif at(block, "type") == "tool_result":
            failed = bool(at(block, "is_error"))
            session.returned(string(block, "tool_use_id"), at(block, "content"), failed=failed)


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
    found = at(value, *keys) if keys else value
    if not isinstance(found, str):
        return ""
    return found if found.isascii() else found.encode(errors="replace").decode()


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
