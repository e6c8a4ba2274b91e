"""OpenCode."""

import os
from collections.abc import Iterator, Mapping
from functools import partial

from memsync.agents import rows
from memsync.agents.lookup import relocated
from memsync.agents.rows import existing, main_file, servers, skills
from memsync.agents.table import Agent, Roots, Row
from memsync.agents.transcripts import (
    Listener,
    Record,
    Transcript,
    at,
    cell,
    database,
    files,
    milliseconds,
    string,
)
from memsync.formats.servers import dialects
from memsync.formats.servers.text import NAME, References

ROWS = (
    main_file("global", "{root}/AGENTS.md", evidence="run"),
    rows.HOME_CLAUDE_MD._replace(unless=("{root}/AGENTS.md",)),
    rows.AGENTS_MD,
    rows.CLAUDE_MD._replace(unless=("{project}/AGENTS.md",)),
    rows.HOME_SKILLS._replace(evidence="run"),
    skills("global", "{root}/skills"),
    rows.HOME_CLAUDE_SKILLS,
    existing(skills("global", "{home}/.opencode/skills")),
    rows.PROJECT_SKILLS,
    skills("project", "{project}/.opencode/skills"),
    rows.PROJECT_CLAUDE_SKILLS,
    # OpenCode merges the two files of a tier, so either reaches it.
    servers("global", "{root}/opencode.json", "opencode", "jsonc", "mcp", evidence="run"),
    existing(servers("global", "{root}/opencode.jsonc", "opencode", "jsonc", "mcp")),
    servers("project", "{project}/opencode.json", "opencode", "jsonc", "mcp"),
    existing(servers("project", "{project}/opencode.jsonc", "opencode", "jsonc", "mcp")),
    Row("subagent", "agent", "{root}/agents"),
    Row("command", "agent", "{root}/commands"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    return {
        "home": home,
        "root": os.path.join(relocated(home, env, "XDG_CONFIG_HOME", ".config"), "opencode"),
    }


_SERVERS = dialects.Dialect(
    "opencode",
    References(rf"\{{env:(?P<name>{NAME})\}}|\{{(?P<own>file:[^}}]+)\}}", "{env:%s}", "{%s}"),
    types={"local": "stdio", "remote": "remote"},
    writes_type=dialects.TRANSPORTS,
    needs_type=True,
    env="environment",
    command_in_args=True,
    switch=("enabled", False),
    options={"timeout": dialects.TIMEOUT},
    refused={"stdio": ("url", "headers", "oauth"), "http": ("environment",), "sse": ("environment",)},
)


def transcripts(roots: Roots, env: Mapping[str, str]) -> Iterator[Transcript]:
    data = relocated(roots["home"], env, "XDG_DATA_HOME", ".local", "share")
    for path in files(data, "opencode/opencode*.db"):
        with database(path) as db:
            sessions = db.execute(
                "SELECT s.id, s.directory, max(s.time_updated, max(p.time_updated)), count(*)"
                " FROM session s JOIN part p ON p.session_id = s.id WHERE s.parent_id IS NULL GROUP BY s.id"
            ).fetchall()
        for name, folder, written, parts in sessions:
            found = string(name), path, milliseconds(written), f"{written}:{parts}"
            yield Transcript(*found, _read_part, partial(string, folder), partial(_parts, path, string(name)))


def _parts(path: str, name: str) -> Iterator[Record]:
    """Each with the role and the time of its message."""
    messages = "SELECT id, time_created FROM message WHERE session_id = ? ORDER BY time_created, id"
    with database(path) as db:
        for message, created in db.execute(messages, (name,)):
            role = cell(db, "SELECT data FROM message WHERE id = ?", message).get("role")
            for (key,) in db.execute("SELECT id FROM part WHERE message_id = ? ORDER BY id", (message,)):
                yield cell(db, "SELECT data FROM part WHERE id = ?", key) | {"role": role, "created": created}


def _read_part(session: Listener, record: Record) -> None:
    session.dated(record.get("created"))
    if record.get("type") == "text" and not record.get("synthetic"):
        text = string(record, "text")
        # `opencode run` puts quotes around an argument that has spaces.
        is_quoted = record.get("role") == "user" and text.startswith('"') and text.endswith('"')
        session.spoke(record.get("role"), text[1:-1].replace('\\"', '"') if is_quoted else text)
    elif record.get("type") == "tool":
        call, state = string(record, "callID"), record.get("state")
        failed = at(state, "status") != "completed" or bool(at(state, "metadata", "exit"))
        session.called(call, string(record, "tool"), at(state, "input"))
        session.returned(call, at(state, "output"), failed=failed)


AGENT = Agent(
    "opencode",
    "OpenCode",
    ROWS,
    roots,
    variables=("XDG_CONFIG_HOME",),
    programs=("opencode",),
    caller_variable="OPENCODE",
    server_dialects=(_SERVERS,),
    transcripts=transcripts,
)
