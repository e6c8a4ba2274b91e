"""xAI's Grok CLI."""

from functools import partial
from urllib.parse import unquote

from memsync.agents import rows
from memsync.agents.lookup import in_home
from memsync.agents.rows import main_file, servers, skills
from memsync.agents.table import Agent, Row
from memsync.agents.transcripts import Listener, Record, at, in_files, items, part, string

_CHATS = "sessions/*/*/chat_history.jsonl"

ROWS = (
    main_file("global", "{root}/AGENTS.md"),
    rows.AGENTS_MD,
    Row("rule", "global", "{root}/rules", deep=False, dialect="plain"),
    Row("rule", "project", "{project}/.grok/rules", deep=False, dialect="plain"),
    # The subfolders are named by a hash, and hold sessions and an index.
    Row("note", "agent", "{root}/memory", deep=False),
    skills("global", "{root}/skills"),
    skills("project", "{project}/.grok/skills"),
    servers("global", "{root}/config.toml", "codex", "toml", "mcp_servers"),
    servers("project", "{project}/.grok/config.toml", "codex", "toml", "mcp_servers"),
)


def _read_record(session: Listener, record: Record) -> None:
    session.spoke(record.get("type"), record.get("content"))
    for call in items(record, "tool_calls"):
        function = at(call, "function") or call
        session.called(string(call, "id"), string(function, "name"), at(function, "arguments"))
    if record.get("type") == "tool_result":
        session.returned(string(record, "tool_call_id"), record.get("content"))


AGENT = Agent(
    "grok",
    "Grok CLI",
    ROWS,
    in_home(".grok", "GROK_HOME"),
    variables=("GROK_HOME",),
    programs=("grok",),
    transcripts=in_files(_CHATS, _read_record, partial(part, levels=1), lambda path: unquote(part(path, 2))),
)
