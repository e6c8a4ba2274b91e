"""Where each agent keeps its transcripts."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import unquote

from platformdirs import user_config_dir

from memsync.agents.lookup import relocated
from memsync.agents.table import Roots
from memsync.memory.capture import records
from memsync.memory.capture.loose import items, milliseconds, string
from memsync.memory.capture.transcripts import Document, Lines, Record, Rows, Transcript, database, files, row
from memsync.system.writes import read_if_there

_UUID = 36  # characters


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _above(path: str, levels: int) -> str:
    return os.path.normpath(os.path.join(path, *[os.pardir] * levels))


def _name_above(path: str, levels: int) -> str:
    return os.path.basename(_above(path, levels))


def claude_code(roots: Roots) -> Iterator[Transcript]:
    for found in files(roots["root"], "projects/*/*.jsonl"):
        yield Lines(_stem(found[0]), *found, records.claude_code)


def codex(roots: Roots) -> Iterator[Transcript]:
    for found in files(roots["root"], "*sessions/**/rollout-*.jsonl"):
        yield Lines(_stem(found[0])[-_UUID:], *found, records.codex)


def gemini_cli(roots: Roots) -> Iterator[Transcript]:
    for found in files(roots["root"], "tmp/*/chats/session-*.jsonl"):
        yield Lines(_stem(found[0]), *found, records.gemini_cli, partial(_gemini_folder, found[0]))


def _gemini_folder(path: str) -> str:
    marker = read_if_there(os.path.join(_above(path, 2), ".project_root"))
    return (marker or b"").decode(errors="replace").strip()


def copilot(roots: Roots) -> Iterator[Transcript]:
    for found in files(roots["root"], "session-state/*/events.jsonl"):
        yield Lines(_name_above(found[0], 1), *found, records.copilot)


def opencode(roots: Roots) -> Iterator[Transcript]:
    data = relocated(roots["home"], os.environ, "XDG_DATA_HOME", ".local", "share")
    for path, _, _ in files(data, "opencode/opencode*.db"):
        with database(path) as db:
            sessions = db.execute(
                "SELECT s.id, s.directory, max(s.time_updated, max(p.time_updated)), count(*)"
                " FROM session s JOIN part p ON p.session_id = s.id WHERE s.parent_id IS NULL GROUP BY s.id"
            ).fetchall()
        for name, folder, written, parts in sessions:
            found = path, milliseconds(written), f"{written}:{parts}"
            yield Rows(
                string(name), *found, records.opencode, partial(string, folder), records=_opencode_parts
            )


def _opencode_parts(db: sqlite3.Connection, name: str) -> Iterator[Record]:
    messages = "SELECT id, time_created FROM message WHERE session_id = ? ORDER BY time_created, id"
    for message, created in db.execute(messages, (name,)):
        role = row(db, "SELECT data FROM message WHERE id = ?", message).get("role")
        for (part,) in db.execute("SELECT id FROM part WHERE message_id = ? ORDER BY id", (message,)):
            yield row(db, "SELECT data FROM part WHERE id = ?", part) | {"role": role, "created": created}


def cursor(roots: Roots) -> Iterator[Transcript]:
    names = set()
    for levels, pattern in ((2, "*.jsonl"), (3, "*/*.jsonl")):
        for found in files(roots["root"], f"projects/*/agent-transcripts/{pattern}"):
            names.add(_stem(found[0]))
            folder = partial(_cursor_folder, _name_above(found[0], levels))
            yield Lines(_stem(found[0]), *found, records.cursor, folder)
    editor = user_config_dir("Cursor", appauthor=False, roaming=True)
    for path, _, _ in files(editor, "User/globalStorage/state.vscdb"):
        with database(path) as db:
            chats = "SELECT key FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'"
            for (key,) in db.execute(chats):
                if (name := string(key).partition(":")[2]) not in names:
                    header = _cursor_value(db, key)
                    written = milliseconds(header.get("lastUpdatedAt") or header.get("createdAt"))
                    stamp = f"{written}:{len(items(header, 'fullConversationHeadersOnly'))}"
                    yield Rows(name, path, written, stamp, records.cursor_editor, records=_cursor_bubbles)


def _cursor_value(db: sqlite3.Connection, key: str) -> Record:
    return row(db, "SELECT value FROM cursorDiskKV WHERE key = ?", key)


def _cursor_bubbles(db: sqlite3.Connection, name: str) -> Iterator[Record]:
    header = _cursor_value(db, f"composerData:{name}")
    yield {"createdAt": header.get("createdAt")}
    yield from (bubble for bubble in items(header, "conversation") if isinstance(bubble, dict))
    for bubble in items(header, "fullConversationHeadersOnly"):
        yield _cursor_value(db, f"bubbleId:{name}:{string(bubble, 'bubbleId')}")


def _cursor_folder(slug: str) -> str:
    """The one real folder that Cursor would give this name. The name alone cannot be decoded."""
    wanted = _words(slug)
    top = f"{wanted.pop(0).upper()}:\\" if os.name == "nt" and wanted else os.sep
    found = list(_folders_named(top, wanted))
    return found[0] if len(found) == 1 else ""


def _words(name: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", name)


def _folders_named(folder: str, wanted: list[str]) -> Iterator[str]:
    if not wanted:
        yield folder
        return
    for name in next(os.walk(folder), ("", [], []))[1]:
        if (words := _words(name)) and words == wanted[: len(words)]:
            yield from _folders_named(os.path.join(folder, name), wanted[len(words) :])


def antigravity(roots: Roots) -> Iterator[Transcript]:
    for found in files(roots["root"], "antigravity*/brain/*/.system_generated/logs/transcript.jsonl"):
        yield Lines(_name_above(found[0], 3), *found, records.antigravity)


def grok(roots: Roots) -> Iterator[Transcript]:
    for found in files(roots["root"], "sessions/*/*/chat_history.jsonl"):
        yield Lines(
            _name_above(found[0], 1), *found, records.grok, partial(unquote, _name_above(found[0], 2))
        )


def lm_studio(roots: Roots) -> Iterator[Transcript]:
    for found in files(roots["root"], "conversations/**/*.conversation.json"):
        yield Document(_stem(found[0]), *found, records.lm_studio)


LOCATIONS: dict[str, Callable[[Roots], Iterator[Transcript]]] = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "copilot": copilot,
    "opencode": opencode,
    "cursor": cursor,
    "antigravity": antigravity,
    "grok": grok,
    "lm-studio": lm_studio,
}
WITHOUT_PROJECTS = ("lm-studio",)
