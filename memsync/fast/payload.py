"""What an agent tells a hook on standard input, and what a hook answers.

Importing `json` would double a hook's time, so this uses the C module that `json` is built on.
"""

import _json
import os

from memsync.fast.patience import wait_for
from memsync.fast.queue import Request

_PATIENCE = 0.3  # seconds, for a caller that never closes the stream
_LONGEST = 4 * 1024 * 1024
_CLAUDE_STYLE = ("claude-code", "codex", "gemini-cli", "windsurf")


class _Plain:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_int = parse_constant = str


def read_request(event: str, agent: str) -> Request:
    fields = _parse(_read_input())

    def first(*values: object) -> str:
        return next((each for each in values if each and isinstance(each, str) and "\0" not in each), "")

    roots = fields.get("workspace_roots") or fields.get("workspacePaths")
    folder = first(*(roots if isinstance(roots, list) else ()), fields.get("cwd"))
    try:
        folder = os.path.realpath(folder if os.path.isdir(folder) else os.curdir)
    except FileNotFoundError:  # the working folder has been removed
        folder = ""
    request = Request(folder, event, agent)
    request.session = first(*map(fields.get, ("session_id", "sessionId", "conversation_id")))[:200]
    request.transcript = first(*map(fields.get, ("transcript_path", "transcriptPath")))
    # On Windows the parent is a launcher, which ends with the hook.
    request.pid = 0 if os.name == "nt" else os.getppid()
    return request


def _read_input() -> bytes:
    if os.isatty(0):
        return b""
    data = bytearray()

    def read() -> None:
        try:
            while chunk := os.read(0, 65536):
                if len(data) < _LONGEST:
                    data.extend(chunk)
        except OSError:
            pass

    wait_for(read, _PATIENCE)
    return bytes(data)


def _parse(data: bytes) -> "dict[str, object]":
    text = data.decode(errors="surrogateescape").lstrip("\ufeff \t\r\n")
    try:
        value = _json.make_scanner(_Plain)(text, 0)[0]  # type: ignore[arg-type]
    except Exception:
        return {}
    return value if isinstance(value, dict) else {}


def answer(agent: str, context: str, warning: str, *, new_skills: bool) -> str:
    """In the agent's own format: `context` is for the model, and `warning` for the person."""
    quote = _json.encode_basestring_ascii
    context = "\n\n".join(filter(None, (context, warning)))
    new_skills = new_skills and agent == "claude-code"
    if not context and not new_skills:
        return ""
    if agent == "copilot":
        return f'{{"additionalContext":{quote(context)}}}'
    if agent == "cursor":
        return f'{{"additional_context":{quote(context)}}}'
    if agent not in _CLAUDE_STYLE:
        return context
    inner = '"hookEventName":"SessionStart"'
    inner += f',"additionalContext":{quote(context)}' if context else ""
    inner += ',"reloadSkills":true' if new_skills else ""
    shown = f'"systemMessage":{quote(warning)},' if warning else ""
    return f'{{{shown}"hookSpecificOutput":{{{inner}}}}}'
