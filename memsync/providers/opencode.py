"""OpenCode."""

import os
from collections.abc import Mapping

from memsync.providers import places
from memsync.providers.lookup import relocated
from memsync.providers.places import existing, main_file, servers, skills
from memsync.providers.table import Provider, Row

ROWS = (
    main_file("global", "{root}/AGENTS.md", evidence="run"),
    places.HOME_CLAUDE_MD._replace(unless=("{root}/AGENTS.md",)),
    places.AGENTS_MD,
    places.CLAUDE_MD._replace(unless=("{project}/AGENTS.md",)),
    places.HOME_SKILLS._replace(evidence="run"),
    skills("global", "{root}/skills"),
    places.HOME_CLAUDE_SKILLS,
    existing(skills("global", "{home}/.opencode/skills")),
    places.PROJECT_SKILLS,
    skills("project", "{project}/.opencode/skills"),
    places.PROJECT_CLAUDE_SKILLS,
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


PROVIDER = Provider(
    "opencode", "OpenCode", ROWS, roots, variables=("XDG_CONFIG_HOME",), programs=("opencode",)
)
