"""Windsurf, now Devin Desktop. It holds two agents, Cascade and Devin.

Only a place that both read counts as reaching it, so other agents' files that Devin alone reads
are not listed.
"""

import os
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.lookup import config_home
from memsync.agents.rows import existing, legacy, main_file, servers, skills
from memsync.agents.table import Agent, Limit, Roots, Row


def _rules(tier: str, path: str) -> Row:
    return Row("rule", tier, path, dialect="windsurf", limit=Limit(size=12_000, unit="characters"))


ROWS = (
    main_file("global", "{cascade}/memories/global_rules.md")._replace(
        limit=Limit("global_rules.md", size=6_000, unit="characters")
    ),
    legacy(main_file("global", "{devin}/AGENTS.md")),
    legacy(main_file("global", "{home}/.devin/global_rules.md")),
    rows.AGENTS_MD,
    main_file("project-local", "{project}/AGENTS.local.md"),
    _rules("global", "{home}/.devin/rules"),
    legacy(_rules("global", "{home}/.windsurf/rules")),
    _rules("project", "{project}/.devin/rules"),
    existing(_rules("project", "{project}/.windsurf/rules")),
    existing(Row("rule", "project", "{project}/.windsurfrules", "legacy", dialect="plain")),
    rows.HOME_SKILLS,
    existing(skills("global", "{devin}/skills")),
    existing(skills("global", "{cascade}/skills")),
    rows.PROJECT_SKILLS,
    skills("project", "{project}/.devin/skills"),
    existing(skills("project", "{project}/.windsurf/skills")),
    servers("global", "{root}/mcp_config.json", "windsurf"),
    legacy(servers("global", "{cascade}/mcp_config.json", "windsurf")),
    servers("project", "{project}/.devin/mcp_config.json", "windsurf"),
    legacy(servers("project", "{project}/.codeium/mcp_config.json", "windsurf")),
    servers("project-local", "{project}/.devin/mcp_config.local.json", "windsurf"),
    Row("subagent", "agent", "{devin}/agents"),
    Row("command", "agent", "{cascade}/global_workflows"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    devin = os.path.join(config_home(home, env, platform), "devin")
    cascade = os.path.join(home, ".codeium", "windsurf")
    older = os.path.isdir(cascade) and not os.path.isdir(devin)
    return {"home": home, "root": cascade if older else devin, "devin": devin, "cascade": cascade}


def installed(roots: Roots) -> bool:
    folders = (roots["root"], os.path.join(roots["home"], ".devin"), os.path.join(roots["home"], ".windsurf"))
    return any(map(os.path.isdir, folders))


AGENT = Agent(
    "windsurf",
    "Windsurf",
    ROWS,
    roots,
    variables=("XDG_CONFIG_HOME", "APPDATA"),
    programs=("windsurf", "devin"),
    installed=installed,
)
