"""OpenCode."""

import os
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.lookup import relocated
from memsync.agents.rows import existing, main_file, servers, skills
from memsync.agents.table import Agent, Row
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


AGENT = Agent(
    "opencode",
    "OpenCode",
    ROWS,
    roots,
    variables=("XDG_CONFIG_HOME",),
    programs=("opencode",),
    caller_variable="OPENCODE",
    server_dialects=(_SERVERS,),
)
