"""OpenAI's Codex."""

import json
import os
import re
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.hooks import ON_PROMPT, SESSION, HookFile, Hooks, Shape, hooks_in, is_ours, told_on_prompt
from memsync.agents.lookup import read_key, relocated
from memsync.agents.rows import legacy, main_file, servers, skills
from memsync.agents.table import Agent, Limit, OwnServer, Roots, Row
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
    items,
    new_call,
    new_id,
    parse,
    part,
    string,
)
from memsync.errors import UnreadableError
from memsync.formats import prompts
from memsync.formats.restrictions.guards import ANY, POLICY, Guard, Guards
from memsync.formats.restrictions.switches import Configured
from memsync.formats.restrictions.tools import Approvals
from memsync.formats.servers import dialects
from memsync.formats.servers.dialects import Counterpart

_UUID_LENGTH = 36
_TRANSCRIPTS = "*sessions/**/rollout-*.jsonl"
_SUMMARY = "memory_summary.md"
_LOADED = Limit("AGENTS.md", size=32 * 1024)

ROWS = (
    main_file("global", "{root}/AGENTS.md", unless=("{root}/AGENTS.override.md",), evidence="run"),
    Row("instructions", "global", "{root}/AGENTS.override.md", "override"),
    rows.AGENTS_MD._replace(unless=("{project}/AGENTS.override.md",), limit=_LOADED, evidence="run"),
    legacy(main_file("project-local", "{project}/AGENTS.local.md")),
    Row("instructions", "project-local", "{project}/AGENTS.override.md", "override"),
    Row("note", "agent", "{root}/memories/extensions/ad_hoc/notes"),
    # Codex rewrites these itself, in a git repository of its own.
    Row("note", "agent", "{root}/memories", deep=False, create=False, read_only=True, blend=_SUMMARY),
    rows.HOME_SKILLS._replace(evidence="run"),
    skills("global", "{root}/skills", skip=rows.CODEX_SKIP),
    skills("global", "{system}/skills")._replace(create=False, read_only=True),
    rows.PROJECT_SKILLS._replace(evidence="run"),
    skills("project", "{project}/.codex/skills"),
    servers("global", "{root}/config.toml", "codex", "toml", "mcp_servers", evidence="run"),
    servers("project", "{project}/.codex/config.toml", "codex", "toml", "mcp_servers", evidence="run"),
    Row("subagent", "agent", "{root}/agents", suffix=".toml", evidence="run"),
    Row("command", "agent", "{root}/prompts", deep=False),
    Row("subagent", "project", "{project}/.codex/agents", suffix=".toml", evidence="run"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    return {
        "home": home,
        "root": relocated(home, env, "CODEX_HOME", ".codex"),
        "system": r"C:\ProgramData\OpenAI\Codex" if platform == "win32" else "/etc/codex",
    }


def project_lists(roots: Roots) -> list[str]:
    return [os.path.join(roots["root"], "config.toml")]


def projects(roots: Roots) -> list[str]:
    return list(filter(os.path.isabs, read_key(project_lists(roots)[0], "toml", "projects", dict)))


def stand_ins(roots: Roots) -> list[str]:
    try:
        names = read_key(project_lists(roots)[0], "toml", "project_doc_fallback_filenames", list)
    except UnreadableError:
        return []  # the scan of its servers reports that
    return [name for name in names if isinstance(name, str)]


_HTTP_ONLY = "url bearer_token bearer_token_env_var http_headers env_http_headers http_headers_helper"
_SERVERS = dialects.Dialect(
    "codex",
    transports=("stdio", "http"),
    headers="http_headers",
    cwd=True,
    by_name=True,
    switch=("enabled", False),
    options={
        "startup_timeout_sec": dialects.Option("startup_timeout_ms", 1000),
        "startup_timeout_ms": dialects.Option("startup_timeout_ms"),
        "tool_timeout_sec": dialects.Option("timeout_ms", 1000),
        "enabled_tools": dialects.INCLUDE,
        "disabled_tools": dialects.EXCLUDE,
    },
    counterparts={
        "client_id": Counterpart("oauth.client_id"),
        "client_secret": Counterpart("oauth.client_secret", needs_client=True),
        "scopes": Counterpart("scopes"),
        "callback_port": Counterpart("oauth.callback_port"),
        "callback_url": Counterpart("oauth.callback_url"),
        "headers_command": Counterpart("http_headers_helper"),
    },
    refused={
        "stdio": (*_HTTP_ONLY.split(), "auth", "oauth", "oauth_resource"),
        "http": ("args", "env", "env_vars", "cwd", "bearer_token"),
    },
    names=r"[A-Za-z0-9_:@/.-]+",
)
# The desktop app writes these at each start. People have servers of their own called `computer-use` too.
_OF_THE_APP = (
    OwnServer("node_repl|cua_repl"),
    OwnServer("computer-use", r"(?i)SkyComputerUse|codex|ChatGPT\.app|openai"),
)


def _read_record(session: Listener, record: Record) -> None:
    payload = record.get("payload")
    call = string(payload, "call_id")
    match record.get("type"), at(payload, "type"):
        case "session_meta" | "turn_context", _:
            session.dated(record.get("timestamp"))
            session.works_in(string(payload, "cwd"))
            session.ignored |= bool(at(payload, "source", "subagent"))
        case "response_item", "message":
            session.spoke(at(payload, "role"), at(payload, "content"))
        case "response_item", "function_call" | "custom_tool_call":
            name = "/".join(filter(None, (string(payload, "namespace"), string(payload, "name"))))
            session.called(call, name, at(payload, "arguments") or at(payload, "input"))
        case "response_item", "function_call_output" | "custom_tool_call_output":
            output = at(payload, "output")
            output = at(parse(output), "output") or output  # older versions wrap it
            failed = string(output).startswith("apply_patch verification failed")
            session.returned(call, output, failed=failed)
        case "event_msg", "item_completed":
            _read_item(session, at(payload, "item"))
        case "event_msg", "thread_rolled_back" if isinstance(turns := at(payload, "num_turns"), int):
            session.rewound(turns=turns)
        case "compacted", _ if summary := string(payload, "message"):  # the server's own is encrypted
            session.compacted([])
            kept = [each for each in items(payload, "replacement_history") if at(each, "role") == USER]
            for content in [at(each, "content") for each in kept] or [summary]:
                session.summarised(content)


def _read_item(session: Listener, item: object) -> None:
    """Where the model calls its tools from a script, only these events say what the script did."""
    call, failed = string(item, "id"), at(item, "status") != "completed"
    if at(item, "type") == "FileChange":
        session.changed(call, [string(path) for path in parse(at(item, "changes"))])
        session.returned(call, "", failed=failed)
    elif at(item, "type") == "CommandExecution":
        session.called(call, "", {"command": at(item, "command")})
        session.returned(call, at(item, "aggregated_output"), failed=failed)


def _records(step: Step) -> list[tuple[str, Record]]:
    """Items are for the model, and events for the screen."""
    if step.role != TOOL:
        kind, event = (
            ("input_text", "user_message") if step.role == USER else ("output_text", "agent_message")
        )
        message = {"type": "message", "role": step.role, "content": [{"type": kind, "text": step.text}]}
        return [("response_item", message), ("event_msg", {"type": event, "message": step.text})]
    namespace, _, name = step.tool.rpartition("/")
    call = {"call_id": new_call(), "name": name} | ({"namespace": namespace} if namespace else {})
    if isinstance(step.given, str):
        call |= {"type": "custom_tool_call", "input": step.given}
    else:
        call |= {"type": "function_call", "arguments": json.dumps(step.given, ensure_ascii=False)}
    result = {"type": f"{call['type']}_output", "call_id": call["call_id"], "output": step.text}
    return [("response_item", call), ("response_item", result)]


def _new_session(to: Destination, steps: list[Step]) -> NewSession:
    """With no record of settings, Codex takes this device's sandbox, model and instructions."""
    name, time = new_id(), to.time
    about = {"id": name, "timestamp": time, "cwd": to.folder, "source": "cli"}
    about |= {"originator": "memsync", "cli_version": "0.0.0"}
    records = [("session_meta", about), *(each for step in steps for each in _records(step))]
    file = f"rollout-{time[:19].replace(':', '-')}-{name}.jsonl"
    path = os.path.join(to.roots["root"], "sessions", *time[:10].split("-"), file)
    data = as_lines({"timestamp": time, "type": kind, "payload": payload} for kind, payload in records)
    return NewSession(name, {path: data}, ["resume", name])


def _awaits_approval(path: str) -> bool:
    """Codex notes each approval in its config, under the hook's file, event and position."""
    try:
        events = read_key(path, "json", _SHAPE.table, dict)
        config = os.path.join(os.path.dirname(path), "config.toml")
        approved = read_key(config, "toml", "hooks", dict).get("state", {})
    except UnreadableError:
        return False  # installing and syncing each report their own file
    return any(
        f"{path}:{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{index}:{inner}" not in approved
        for event in events
        for index, group in enumerate(items(events, event))
        for inner, hook in enumerate(hooks_in(group))
        if is_ours(hook)
    )


_SHAPE = Shape(powershell=True)
_CHECKPOINTS = {"PostToolUse": "Bash|apply_patch", "Stop": "", "PreCompact": ""}
_HOOKS = Hooks(
    (HookFile("{root}/hooks.json", SESSION | ON_PROMPT, _SHAPE),),
    HookFile(".codex/hooks.json", _CHECKPOINTS, _SHAPE, ".codex"),
    told_on_prompt()._replace(rereads=("instructions", "rule")),
    "Codex runs a hook only once you have approved it: start `codex`, and review them under /hooks",
    _awaits_approval,
)


_SETTINGS = ("approval_policy", "default_permissions", "permissions", "shell_environment_policy", "tools")
_PROMPTS = (
    # A subagent runs in its parent's sandbox, whatever its own `sandbox_mode` says.
    prompts.Dialect(
        "subagent",
        body="developer_instructions",
        named=True,
        reserved=("default", "worker", "explorer"),
        read_only=("sandbox_mode", "read-only"),
        restricts=dict.fromkeys(_SETTINGS, ".")
        | dict.fromkeys(("features", "mcp_servers", "skills", "apps"), "false|abled_tools")
        | {"sandbox_mode": "workspace-write", "web_search": "disabled"},
    ),
    prompts.as_skill("{root}/skills", "{project}/.codex/skills")._replace(
        beside={"agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n"}
    ),
    prompts.Dialect(
        "command", written=False, loads=False, always_manual=True, arguments="$ARGUMENTS", first=1
    ),
)


_GUARDS = Guards(
    servers=(Guard("", Approvals(), ANY),),
    skills=(Guard("{root}/config.toml", Configured("skills", "config"), ANY),),
    manual=POLICY,
)


AGENT = Agent(
    "codex",
    "Codex",
    ROWS,
    roots,
    variables=("CODEX_HOME",),
    programs=("codex",),
    finds_nested_skills=True,
    caller_variable="CODEX_THREAD_ID",
    project_lists=project_lists,
    projects=projects,
    stand_ins=stand_ins,
    server_dialects=(_SERVERS,),
    as_server=r"codex(@\S+|\.\w+)?( -\S*( \S+)?)* mcp(-server)?",
    own_servers=_OF_THE_APP,
    transcripts=in_files(_TRANSCRIPTS, _read_record, lambda path: part(path)[-_UUID_LENGTH:]),
    new_session=_new_session,
    injected=r"\A<skill>.*</skill>|<image name=\[[^>]*>\W*</image>",
    hooks=_HOOKS,
    prompt_dialects=_PROMPTS,
    guards=_GUARDS,
)
