"""Cursor. Its user rules live in the account, so it has no global instruction file."""

import os
from collections.abc import Mapping

from memsync.providers import places
from memsync.providers.places import existing, legacy, servers, skills
from memsync.providers.table import Provider, Row

ROWS = (
    places.AGENTS_MD,
    places.CLAUDE_MD,
    legacy(Row("rule", "global", "{root}/rules", suffix=".mdc", dialect="cursor")),
    Row("rule", "project", "{project}/.cursor/rules", suffix=".mdc", dialect="cursor"),
    existing(Row("rule", "project", "{project}/.cursorrules", "legacy", dialect="plain")),
    places.HOME_SKILLS,
    skills("global", "{root}/skills"),
    places.HOME_CLAUDE_SKILLS,
    skills("global", "{home}/.codex/skills", skip=places.CODEX_SKIP),
    places.PROJECT_SKILLS,
    skills("project", "{project}/.cursor/skills"),
    places.PROJECT_CLAUDE_SKILLS,
    skills("project", "{project}/.codex/skills"),
    servers("global", "{root}/mcp.json", "cursor"),
    servers("project", "{project}/.cursor/mcp.json", "cursor"),
    Row("subagent", "agent", "{root}/agents"),
    Row("command", "agent", "{root}/commands"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    return {"home": home, "root": os.path.join(home, ".cursor")}


PROVIDER = Provider("cursor", "Cursor", ROWS, roots, programs=("cursor", "cursor-agent"))
