"""xAI's Grok CLI."""

from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.lookup import relocated
from memsync.agents.rows import main_file, servers, skills
from memsync.agents.table import Agent, Row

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


AGENT = Agent("grok", "Grok CLI", ROWS, roots, variables=("GROK_HOME",), programs=("grok",))
