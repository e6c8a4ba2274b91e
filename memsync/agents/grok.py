"""xAI's Grok CLI."""

from collections.abc import Iterator, Mapping
from functools import partial
from urllib.parse import unquote

from memsync.agents import rows
from memsync.agents.lookup import relocated
from memsync.agents.rows import main_file, servers, skills
from memsync.agents.table import Agent, Roots, Row
from memsync.agents.transcripts import (
    Listener,
    Record,
    Transcript,
    at,
    in_files,
    items,
    part,
    string,
)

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


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    return {"home": home, "root": relocated(home, env, "GROK_HOME", ".grok")}


def _transcripts(roots: Roots, env: Mapping[str, str]) -> Iterator[Transcript]:
    pattern, name = "sessions/*/*/chat_history.jsonl", partial(part, levels=1)
    return in_files(roots["root"], pattern, _read_record, name, lambda path: unquote(part(path, 2)))


def _read_record(session: Listener, record: Record) -> None:
    session.spoke(record.get("type"), record.get("content"))
    for call in items(record, "tool_calls"):
        function = at(call, "function") or call
        session.called(string(call, "id"), string(function, "name"), at(function, "arguments"))
    if record.get("type") == "tool_result":
        session.returned(string(record, "tool_call_id"), record.get("content"))


AGENT = Agent(
    "grok", "Grok CLI", ROWS, roots, variables=("GROK_HOME",), programs=("grok",), transcripts=_transcripts
)
