"""Cursor. Its user rules live in the account, so it has no global instruction file."""

import os
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.rows import existing, legacy, servers, skills
from memsync.agents.table import Agent, Row

ROWS = (
    rows.AGENTS_MD,
    rows.CLAUDE_MD,
    legacy(Row("rule", "global", "{root}/rules", suffix=".mdc", dialect="cursor")),
    Row("rule", "project", "{project}/.cursor/rules", suffix=".mdc", dialect="cursor"),
    existing(Row("rule", "project", "{project}/.cursorrules", "legacy", dialect="plain")),
    rows.HOME_SKILLS,
    skills("global", "{root}/skills"),
    rows.HOME_CLAUDE_SKILLS,
    skills("global", "{home}/.codex/skills", skip=rows.CODEX_SKIP),
    rows.PROJECT_SKILLS,
    skills("project", "{project}/.cursor/skills"),
    rows.PROJECT_CLAUDE_SKILLS,
    skills("project", "{project}/.codex/skills"),
    servers("global", "{root}/mcp.json", "cursor"),
    servers("project", "{project}/.cursor/mcp.json", "cursor"),
    Row("subagent", "agent", "{root}/agents"),
    Row("command", "agent", "{root}/commands"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    return {"home": home, "root": os.path.join(home, ".cursor")}


AGENT = Agent(
    "cursor", "Cursor", ROWS, roots, programs=("cursor", "cursor-agent"), caller_variable="CURSOR_AGENT"
)
