"""GitHub Copilot: the CLI and VS Code.

The two share most places. One that only VS Code reads is synced where it exists, and does not
count as reaching the CLI.
"""

import os
from collections.abc import Mapping
from functools import partial

from memsync.agents import rows
from memsync.agents.hooks import REPLY, HookFile, Hooks, Reply, Shape
from memsync.agents.lookup import editor_folder, holds_any, read_key, relocated
from memsync.agents.rows import existing, main_file, servers, skills
from memsync.agents.table import Agent, OwnServer, Roots, Row, has_root
from memsync.agents.transcripts import (
    TOOL,
    USER,
    Destination,
    Listener,
    NewSession,
    Record,
    Step,
    as_lines,
    at,
    in_files,
    new_call,
    new_id,
    part,
    string,
)
from memsync.events import END, PROMPT, START, TURN
from memsync.formats import prompts, rules
from memsync.formats.restrictions import EXCLUDE, INCLUDE
from memsync.formats.restrictions.guards import ANY, FLAG, GLOBAL, Guard, Guards
from memsync.formats.restrictions.switches import Listed
from memsync.formats.restrictions.tools import InEntry
from memsync.formats.servers import dialects
from memsync.formats.servers.text import References


def _rules(tier: str, path: str) -> Row:
    return Row("rule", tier, path, suffix=".instructions.md", dialect="copilot", evidence="run")


def _vscode(row: Row) -> Row:
    return row._replace(create=False, loads=False, app="VS Code")


ROWS = (
    main_file("global", "{root}/copilot-instructions.md", evidence="run"),
    rows.AGENTS_MD._replace(evidence="run"),
    main_file("project", "{project}/.github/copilot-instructions.md"),
    rows.CLAUDE_MD,
    existing(rows.GEMINI_MD)._replace(verbatim=True),
    _vscode(main_file("project-local", "{project}/CLAUDE.local.md")),
    _rules("global", "{root}/instructions"),
    _rules("project", "{project}/.github/instructions"),
    rows.CLAUDE_RULES,
    skills("global", "{agents}/skills", evidence="run"),
    skills("global", "{root}/skills"),
    rows.PROJECT_SKILLS._replace(evidence="run"),
    skills("project", "{project}/.github/skills"),
    rows.PROJECT_CLAUDE_SKILLS,
    servers("global", "{root}/mcp-config.json", "copilot", evidence="run"),
    _vscode(servers("global", "{vscode}/mcp.json", "vscode", "jsonc", "servers")),
    rows.MCP_JSON._replace(evidence="run"),
    servers("project", "{project}/.github/mcp.json", "copilot")._replace(
        create=False, unless=("{project}/.mcp.json",)
    ),
    _vscode(servers("project", "{project}/.vscode/mcp.json", "vscode", "jsonc", "servers")),
    Row("subagent", "agent", "{root}/agents", suffix=".agent.md", evidence="run"),
    Row("command", "agent", "{vscode}/prompts", suffix=".prompt.md", app="VS Code"),
    Row("subagent", "project", "{project}/.github/agents", evidence="run"),
    Row("command", "project", "{project}/.github/prompts", suffix=".prompt.md", app="VS Code"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    root = relocated(home, env, "COPILOT_HOME", ".copilot")
    return {
        "home": home,
        "root": root,
        # A relocated CLI no longer reads `~/.agents`.
        "agents": root if env.get("COPILOT_HOME") else os.path.join(home, ".agents"),
        "vscode": editor_folder(home, env, platform, "Code"),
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
    counterparts={
        "client_id": dialects.Counterpart("oauthClientId"),
        "scopes": dialects.Counterpart("oauthScopes", needs_client=True),
        "callback_port": dialects.Counterpart("auth.redirectPort"),
    },
    always=("args", "tools"),
)
_VSCODE_REFERENCES = References(
    dialects.EDITOR + r"|\$\{input:(?P<input>[^}]+)\}"
    r"|\$\{(?P<own>(?:config|command|workspaceFolder):[^}]+|workspaceFolderBasename|pathSeparator|/)\}",
    "${env:%s}",
)
_VSCODE_SERVERS = dialects.Dialect(
    "vscode",
    _VSCODE_REFERENCES,
    types=dialects.TYPES,
    writes_type=dialects.TRANSPORTS,
    cwd=True,
    counterparts=dialects.ENV_FILE,
)


def _read_record(session: Listener, record: Record) -> None:
    data = record.get("data")
    call = string(data, "toolCallId")
    session.begins("", aside=bool(at(data, "parentToolCallId")))
    match record.get("type"):
        case "session.start" | "session.resume":
            session.dated(record.get("timestamp"))
            session.works_in(string(data, "context", "cwd"))
        case "user.message" if not string(data, "source").startswith("skill"):
            session.spoke("user", at(data, "content"))
        case "assistant.message" if not at(data, "parentToolCallId"):
            session.spoke("assistant", at(data, "content"))
        case "tool.execution_start":
            session.called(call, string(data, "toolName"), at(data, "arguments"))
        case "tool.execution_complete":
            output = at(data, "result", "content") or at(data, "error", "message")
            session.returned(call, output, failed=not at(data, "success"))


def _events(step: Step) -> list[tuple[str, Record]]:
    if step.role == USER:
        return [("user.message", {"content": step.text})]
    if step.role != TOOL:
        return [("assistant.message", {"messageId": new_id(), "content": step.text})]
    call = {"toolCallId": new_call()}
    request = call | {"name": step.tool, "arguments": step.given}
    request["type"] = "custom" if isinstance(step.given, str) else "function"
    outcome = {"error": {"message": step.text}} if step.failed else {"result": {"content": step.text}}
    return [
        ("assistant.message", {"messageId": new_id(), "content": "", "toolRequests": [request]}),
        ("tool.execution_start", call | {"toolName": step.tool, "arguments": step.given}),
        ("tool.execution_complete", call | {"success": not step.failed} | outcome),
    ]


def _new_session(to: Destination, steps: list[Step]) -> NewSession:
    name, records = new_id(), list[Record]()
    about = {"sessionId": name, "version": 1, "producer": "memsync", "copilotVersion": "0.0.0"}
    about |= {"startTime": to.time, "context": {"cwd": to.folder}}
    for kind, data in [("session.start", about), *(each for step in steps for each in _events(step))]:
        link = {"id": new_id(), "parentId": records[-1]["id"] if records else None}
        records.append({"type": kind, "data": data, "timestamp": to.time} | link)
    path = os.path.join(to.roots["root"], "session-state", name, "events.jsonl")
    return NewSession(name, {path: as_lines(records)}, [f"--resume={name}"])


_SHAPE = Shape(grouped=False, versioned=True, keys=("bash", "powershell"), powershell=True)
_SESSION = {START: "sessionStart", END: "sessionEnd", PROMPT: "userPromptSubmitted", TURN: "agentStop"}
_WRITERS = "bash|powershell|create|edit|write|apply_patch"
_CHECKPOINTS = {"postToolUse": _WRITERS, "agentStop": "", "preCompact": ""}
_HOOKS = Hooks(
    (HookFile("{root}/hooks/memsync.json", _SESSION, _SHAPE, each_turn=True),),  # for VS Code
    HookFile(".github/hooks/memsync-workspace.json", _CHECKPOINTS, _SHAPE, ".github/copilot-instructions.md"),
    Reply(
        {"additionalContext": "{context}"},
        prompt={"additionalContext": "{context}"},
        sign=("transcript_path", "github.copilot-chat"),  # VS Code keeps it in that extension's folder
        signed_start=REPLY.start,
    ),
)


_TOOLS = prompts.Tools(
    {"search": "grep glob", "edit": "edit write", "web": "fetch websearch"}
    | prompts.named(
        "read grep glob - create execute web_fetch web_search agent skill todo",
        view="read",
        shell="shell",
        bash="shell",
    ),
    only="tools",
    of_server="%s/%s",
)
_PROMPTS = (
    prompts.Dialect(
        "subagent",
        named=True,
        reserved=("explore", "task", "general-purpose", "code-review", "research"),
        tools=_TOOLS,
        manual=(prompts.NEVER_BY_ITSELF, ("infer", "false")),
    ),
    prompts.as_skill("{root}/skills", "{project}/.github/skills")._replace(arguments="$ARGUMENTS", first=0),
    prompts.Dialect(
        "command",
        written=False,
        always_manual=True,
        obeys_skills=True,
        restricts={"tools": "."} | dict.fromkeys(("agent", "mode"), r"^(?!\W?agent\W?$)."),
    ),
)


_SETTINGS = "{root}/settings.json"
_GUARDS = Guards(
    servers=(
        Guard("", InEntry("excludeTools", EXCLUDE), ANY),
        Guard("", InEntry("tools", INCLUDE), ANY),  # also in `.mcp.json`, which has Claude Code's dialect
        Guard(_SETTINGS, Listed("disabledMcpServers", member=lambda server: server.name), (GLOBAL,)),
    ),
    skills=(Guard(_SETTINGS, Listed("disabledSkills", member=lambda skill: skill.title), (GLOBAL,)),),
    asks=True,
    manual=FLAG,
    powers=("allowed-tools",),
)


AGENT = Agent(
    "copilot",
    "Copilot",
    ROWS,
    roots,
    variables=("COPILOT_HOME", "XDG_CONFIG_HOME", "APPDATA"),
    programs=("copilot",),
    finds_nested_skills=True,
    follows_imports=True,
    folds_equal_files=True,
    installed=installed,
    project_lists=project_lists,
    projects=projects,
    rule_dialects=(rules.Dialect("copilot", ("description", "applyTo"), _read_rule, _spell_rule),),
    # Extensions of VS Code and its forks register programs that they have installed themselves.
    own_servers=(OwnServer(command=r"[\\/]User[\\/]globalStorage[\\/]|[\\/]\.pencil[\\/]mcp[\\/]"),),
    server_dialects=(_CLI_SERVERS, _VSCODE_SERVERS),
    transcripts=in_files("session-state/*/events.jsonl", _read_record, partial(part, levels=1)),
    new_session=_new_session,
    hooks=_HOOKS,
    prompt_dialects=_PROMPTS,
    guards=_GUARDS,
)
