"""GitHub Copilot: the CLI and VS Code.

The two share most places. One that only VS Code reads is synced where it exists, and does not
count as reaching the CLI.
"""

import os
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.lookup import config_home, holds_any, read_key, relocated
from memsync.agents.rows import existing, main_file, servers, skills
from memsync.agents.table import Agent, Roots, Row, has_root
from memsync.formats import rules
from memsync.formats.servers import dialects
from memsync.formats.servers.text import References


def _rules(tier: str, path: str) -> Row:
    return Row("rule", tier, path, suffix=".instructions.md", dialect="copilot")


def _vscode(row: Row) -> Row:
    return row._replace(create=False, loads=False, app="VS Code")


ROWS = (
    main_file("global", "{root}/copilot-instructions.md", evidence="run"),
    rows.AGENTS_MD,
    main_file("project", "{project}/.github/copilot-instructions.md"),
    rows.CLAUDE_MD,
    existing(rows.GEMINI_MD),
    _vscode(main_file("project-local", "{project}/CLAUDE.local.md")),
    _rules("global", "{root}/instructions"),
    _rules("project", "{project}/.github/instructions"),
    rows.CLAUDE_RULES,
    skills("global", "{agents}/skills", evidence="run"),
    skills("global", "{root}/skills"),
    rows.PROJECT_SKILLS,
    skills("project", "{project}/.github/skills"),
    rows.PROJECT_CLAUDE_SKILLS,
    servers("global", "{root}/mcp-config.json", "copilot", evidence="run"),
    _vscode(servers("global", "{vscode}/mcp.json", "vscode", "jsonc", "servers")),
    rows.MCP_JSON,
    servers("project", "{project}/.github/mcp.json", "copilot")._replace(
        create=False, unless=("{project}/.mcp.json",)
    ),
    _vscode(servers("project", "{project}/.vscode/mcp.json", "vscode", "jsonc", "servers")),
    Row("subagent", "agent", "{root}/agents", suffix=".agent.md"),
    Row("command", "agent", "{vscode}/prompts", suffix=".prompt.md", app="VS Code"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    root = relocated(home, env, "COPILOT_HOME", ".copilot")
    if platform == "darwin":
        settings = os.path.join(home, "Library", "Application Support")
    else:
        settings = config_home(home, env, platform)
    return {
        "home": home,
        "root": root,
        # A relocated CLI no longer reads `~/.agents`.
        "agents": root if env.get("COPILOT_HOME") else os.path.join(home, ".agents"),
        "vscode": os.path.join(settings, "Code", "User"),
    }


def installed(roots: Roots) -> bool:
    return has_root(roots) or holds_any(os.path.join(roots["vscode"], "globalStorage"), "github.copilot-chat")


def project_lists(roots: Roots) -> list[str]:
    return [os.path.join(roots["root"], "config.json")]


def projects(roots: Roots) -> list[str]:
    trusted = read_key(project_lists(roots)[0], "jsonc", "trustedFolders", list)
    return [path for path in trusted if isinstance(path, str) and os.path.isabs(path)]


def _read_rule(head: rules.Fields) -> rules.Rule:
    return rules.implied(rules.globs_in(head, "applyTo"), rules.description_in(head))


def _spell_rule(rule: rules.Rule) -> dict[str, str]:
    globs = rules.EVERYTHING if rule.mode == "always" else rule.globs
    return rules.yaml_description(rule) | ({"applyTo": " " + rules.quoted(",".join(globs))} if globs else {})


_CLI_SERVERS = dialects.Dialect(
    "copilot",
    dialects.SHELL,
    types={"local": "stdio", **dialects.TYPES},
    writes_type=dialects.TRANSPORTS,
    cwd=True,
    options={"timeout": dialects.TIMEOUT, "tools": dialects.Option("tools.include", idle=["*"])},
    always=("args", "tools"),
)
_VSCODE_REFERENCES = References(
    dialects.EDITOR + r"|\$\{input:(?P<input>[^}]+)\}"
    r"|\$\{(?P<own>(?:config|command|workspaceFolder):[^}]+|workspaceFolderBasename|pathSeparator|/)\}",
    "${env:%s}",
)
_VSCODE_SERVERS = dialects.Dialect(
    "vscode", _VSCODE_REFERENCES, types=dialects.TYPES, writes_type=dialects.TRANSPORTS, cwd=True
)


AGENT = Agent(
    "copilot",
    "Copilot",
    ROWS,
    roots,
    variables=("COPILOT_HOME", "XDG_CONFIG_HOME", "APPDATA"),
    programs=("copilot",),
    follows_imports=True,
    installed=installed,
    project_lists=project_lists,
    projects=projects,
    rule_dialects=(rules.Dialect("copilot", ("description", "applyTo"), _read_rule, _spell_rule),),
    server_dialects=(_CLI_SERVERS, _VSCODE_SERVERS),
)
