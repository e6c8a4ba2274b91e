"""Qwen Code."""

import os
import re

from memsync.agents import rows
from memsync.agents.builtin import gemini_cli
from memsync.agents.hooks import ON_PROMPT, HookFile, Hooks, told_on_prompt
from memsync.agents.lookup import holds_any, in_home
from memsync.agents.rows import existing, main_file, servers, skills
from memsync.agents.table import Agent, Checkouts, Limit, Memory, Roots, Row
from memsync.events import START, TURN
from memsync.formats import prompts
from memsync.formats.restrictions.guards import FLAG, GLOBAL, Guard, Guards
from memsync.formats.restrictions.switches import Denied, Listed
from memsync.formats.restrictions.tools import Prefixed
from memsync.formats.servers import dialects
from memsync.formats.servers.text import NAME, References
from memsync.system.environment import Environment

_INDEX = Limit("MEMORY.md", lines=200, size=25_000)

ROWS = (
    main_file("global", "{root}/QWEN.md", evidence="run"),
    existing(main_file("global", "{root}/AGENTS.md")),
    # It loads both files, and other agents need the first.
    rows.AGENTS_MD._replace(evidence="run"),
    existing(main_file("project", "{project}/QWEN.md"))._replace(besides=True),
    main_file("project-local", "{project}/.qwen/QWEN.local.md"),
    Row("rule", "global", "{root}/rules", dialect="claude", evidence="run"),
    Row("rule", "project", "{project}/.qwen/rules", dialect="claude", evidence="run"),
    Row("note", "project-local", "{memory}", limit=_INDEX, rebuilds=_INDEX.file, evidence="run"),
    Row("note", "agent", "{root}/memories", limit=_INDEX, evidence="run"),
    rows.HOME_SKILLS._replace(evidence="run"),
    skills("global", "{root}/skills"),
    rows.PROJECT_SKILLS._replace(evidence="run"),
    skills("project", "{project}/.qwen/skills"),
    servers("global", "{root}/settings.json", "qwen", "jsonc", evidence="run")._replace(resolves=True),
    servers("project", "{project}/.qwen/settings.json", "qwen", "jsonc", evidence="run")._replace(
        resolves=True
    ),
    Row("subagent", "agent", "{root}/agents", deep=False, evidence="run"),
    Row("command", "agent", "{root}/commands", evidence="run"),
    Row("subagent", "project", "{project}/.qwen/agents", deep=False, evidence="run"),
    Row("command", "project", "{project}/.qwen/commands", evidence="run"),
)


def memory_folders(roots: Roots, checkouts: Checkouts, environment: Environment) -> dict[str, list[Memory]]:
    def folder(checkout: str) -> str:
        # Qwen Code counts in UTF-16 code units.
        key = re.sub("[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", checkout)
        return os.path.join(roots["root"], "projects", os.path.normcase(key), "memory")

    return {checkout: [Memory(folder(checkout))] for checkout in checkouts}


_SERVERS = dialects.Dialect(
    "qwen",
    References(rf"\$\{{(?P<name>{NAME})\}}|\$(?P<bare>{NAME})", "${%s}"),
    urls=("url", "httpUrl"),
    untyped="sse",
    cwd=True,
    off_list=("mcp", "excluded"),
    options={"timeout": dialects.TIMEOUT, "includeTools": dialects.INCLUDE, "excludeTools": dialects.EXCLUDE},
    counterparts={**dialects.OAUTH, "scopes": dialects.Counterpart("oauth.scopes")},
)


_TOOLS = prompts.Tools(
    prompts.named(
        "read_file grep_search glob edit write_file run_shell_command web_fetch web_search "
        "agent skill todo_write",
        list_directory="glob",
    ),
    variants={"notebook_edit": "edit", "monitor": "shell", "exec": "shell"},
    only="tools",
    denied="disallowedTools",
    empty_is_all=True,
    of_server="mcp__%s__%s",
)
_USER, _PROJECT = "{root}/settings.json", "{project}/.qwen/settings.json"
_COMMANDS_OFF = Listed("slashCommands", "disabled", member=lambda command: command.name, any_case=True)
_PROMPTS = (
    prompts.Dialect(
        "subagent",
        named=True,
        names=r"(?!(self|system|user|model|tool|config|default|main)$)[^\W_][\w-]{0,48}[^\W_]",
        reserved=("general-purpose", "explore", "fork", "statusline-setup", "claude-code", "codex"),
        tools=_TOOLS,
        turns=("maxTurns",),
        read_only=("approvalMode", "plan"),
        restricts={"permissionMode": "plan|dontAsk", "hooks": "PreToolUse", "runConfig": "max_"},
        guards=tuple(Guard(file, Denied("permissions", "deny", tool="Agent")) for file in (_USER, _PROJECT)),
        escapes=prompts.PLACEHOLDERS,
    ),
    prompts.BRACES._replace(
        manual=(prompts.NEVER_BY_ITSELF,),
        guards=tuple(Guard(file, _COMMANDS_OFF) for file in (_USER, _PROJECT)),
    ),
)


_SERVER_RULES = (
    *gemini_cli.SERVER_RULES,
    Prefixed("permissions", "deny", verdict="deny", joint="__"),
    Prefixed("permissions", "ask", verdict="ask", joint="__"),
)
_SKILLS_OFF = Listed("skills", "disabled", member=lambda skill: skill.title, any_case=True)
_GUARDS = Guards(
    servers=tuple(Guard(file, rules) for file in (_USER, _PROJECT) for rules in _SERVER_RULES),
    skills=(Guard(_USER, _SKILLS_OFF, (GLOBAL,)), Guard(_PROJECT, _SKILLS_OFF)),
    asks=True,
    manual=FLAG,
    powers=("allowedTools", "hooks"),
    limits={"hooks": "PreToolUse|PermissionRequest"},
)


_SESSION = {START: "SessionStart", TURN: "Stop"} | ON_PROMPT

AGENT = Agent(
    "qwen-code",
    "Qwen Code",
    ROWS,
    in_home(".qwen", "QWEN_HOME"),
    variables=("QWEN_HOME",),
    programs=("qwen",),
    caller_variable="QWEN_CODE",
    follows_imports=True,
    takes_bom=True,
    installed=lambda roots: holds_any(roots["root"], "installation_id", "oauth_creds.json", "tmp"),
    memory_folders=memory_folders,
    server_dialects=(_SERVERS,),
    # A session without a terminal has no end event.
    hooks=Hooks((HookFile("{root}/settings.json", _SESSION),), reply=told_on_prompt()),
    prompt_dialects=_PROMPTS,
    guards=_GUARDS,
)
