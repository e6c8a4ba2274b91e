"""Claude Code."""

import contextlib
import os
import re
import sys
from collections.abc import Mapping
from itertools import islice
from unicodedata import normalize

from memsync.agents import rows
from memsync.agents.hooks import CONTEXT, ON_PROMPT, REPLY, SESSION, HookFile, Hooks, told_on_prompt
from memsync.agents.lookup import names_in, read_key, relocated
from memsync.agents.rows import main_file, servers, skills
from memsync.agents.table import Agent, Checkouts, Limit, Memory, Roots, Row, has_root
from memsync.agents.transcripts import (
    TOOL,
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
    string,
    tool_blocks,
)
from memsync.errors import UnreadableError
from memsync.formats import prompts, rules
from memsync.formats.restrictions import MANUAL, OFF
from memsync.formats.restrictions.guards import COMMANDS, FLAG, GLOBAL, OWN, TEAM, Guard, Guards
from memsync.formats.restrictions.switches import Denied, Listed, Valued
from memsync.formats.restrictions.tools import Prefixed
from memsync.formats.servers import dialects
from memsync.formats.servers.dialects import Counterpart
from memsync.formats.servers.text import References
from memsync.git.checkout import could_be_committed
from memsync.system.environment import Environment, expand_home
from memsync.system.writes import read_if_there

_KEY_LENGTH = 200
_TRANSCRIPT_LINES = 50  # the first message, which names the working folder, is among these
_INDEX = Limit("MEMORY.md", lines=200, size=25_000)
_USER_SERVERS = servers("global", "{config}/.claude.json", "claude")._replace(
    lock=True, private=True, birth="firstStartTime"
)
_CLAUDE_FILES = ("{project}/CLAUDE.md", "{project}/.claude/CLAUDE.md", "{project}/CLAUDE.local.md")
_AGENTS_FILES = ("{project}/AGENTS.md", "{project}/.claude/AGENTS.md")

ROWS = (
    main_file("global", "{root}/CLAUDE.md", evidence="run"),
    rows.CLAUDE_MD._replace(evidence="run"),
    rows.AGENTS_MD._replace(unless=_CLAUDE_FILES, everywhere=_AGENTS_FILES),
    Row("instructions", "project", "{project}/.claude/CLAUDE.md", "dot-claude"),
    main_file("project-local", "{project}/CLAUDE.local.md"),
    Row("rule", "global", "{root}/rules", dialect="claude", evidence="run"),
    rows.CLAUDE_RULES._replace(evidence="run"),
    Row("note", "project-local", "{memory}", limit=_INDEX, evidence="run"),
    Row("note", "agent", "{notes}", limit=_INDEX),
    skills("global", "{root}/skills", skip=rows.CLAUDE_SKIP, evidence="run"),
    rows.PROJECT_CLAUDE_SKILLS._replace(evidence="run"),
    _USER_SERVERS._replace(evidence="run"),
    rows.MCP_JSON._replace(evidence="run"),
    _USER_SERVERS._replace(tier="project-local", pointer=("projects", "{project}", "mcpServers")),
    Row("subagent", "agent", "{root}/agents", evidence="run"),
    Row("command", "agent", "{root}/commands", evidence="run"),
    Row("subagent", "project", "{project}/.claude/agents", evidence="run"),
    Row("command", "project", "{project}/.claude/commands", evidence="run"),
    Row("subagent-note", "agent", "{root}/agent-memory", limit=_INDEX),
    Row("subagent-note", "project", "{project}/.claude/agent-memory", limit=_INDEX),
    Row("subagent-note", "project-local", "{project}/.claude/agent-memory-local", limit=_INDEX),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    root = relocated(home, env, "CLAUDE_CONFIG_DIR", ".claude")
    return {
        "home": home,
        "root": root,
        "config": root if env.get("CLAUDE_CONFIG_DIR") else home,
        "notes": _chosen_folder(root, "settings.json", home),
    }


def installed(roots: Roots) -> bool:
    return has_root(roots) or os.path.isfile(project_lists(roots)[0])


def project_lists(roots: Roots) -> list[str]:
    folders = os.path.join(roots["root"], "projects")
    memories = (os.path.join(folders, key, "memory") for key in names_in(folders))
    awaited = [path for path in memories if not os.path.isdir(path)]
    settings = os.path.join(roots["root"], "settings.json")
    return [os.path.join(roots["config"], ".claude.json"), folders, settings, *awaited]


def projects(roots: Roots) -> list[str]:
    config, folders, *_ = project_lists(roots)
    found = list(read_key(config, "json", "projects", dict))
    listed = {folder_key(path) for path in found}
    for key in names_in(folders):
        if key not in listed and os.path.isdir(os.path.join(folders, key, "memory")):
            found += _transcript_folder(os.path.join(folders, key))
    return list(dict.fromkeys(os.path.normpath(path) for path in found if os.path.isabs(path)))


def memory_folders(roots: Roots, checkouts: Checkouts, environment: Environment) -> dict[str, list[Memory]]:
    # A folder chosen in the user's settings mixes all projects, so it belongs to none of them.
    mixed = _chosen_folder(roots["root"], "settings.json", roots["home"])
    found = {}
    for checkout in checkouts:
        folder = _project_choice(checkout, roots, environment)
        if not folder and not mixed:
            folder = os.path.join(roots["root"], "projects", folder_key(checkout), "memory")
        found[checkout] = [Memory(folder)] if folder and folder != mixed else []
    return found


def folder_key(path: str, platform: str = sys.platform) -> str:
    """The name of a working folder under `projects/`. Claude Code counts in UTF-16 code units."""
    if platform == "darwin":
        path = normalize("NFC", path)
    key = re.sub("[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", path)
    if len(key) <= _KEY_LENGTH:
        return key
    number = 0
    for unit in memoryview(path.encode("utf-16", "surrogatepass")).cast("H")[1:]:
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)  # the absolute value, as a signed 32-bit integer
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{key[:_KEY_LENGTH]}-{digits or 0}"


def _chosen_folder(folder: str, settings: str, home: str) -> str:
    """A settings file's `autoMemoryDirectory`, or ""."""
    try:
        chosen = read_key(os.path.join(folder, settings), "json", "autoMemoryDirectory", str)
    except UnreadableError:
        return ""  # Claude Code goes on without a broken settings file too
    path = os.path.normpath(expand_home(chosen, home))
    return path if os.path.isabs(path) and "\0" not in path else ""


def _project_choice(checkout: str, roots: Roots, environment: Environment) -> str:
    """Only the user's own, ignored settings count: a cloned repository could name any folder of theirs."""
    folder, settings = os.path.join(checkout, ".claude"), "settings.local.json"
    chosen = _chosen_folder(folder, settings, roots["home"])
    if not chosen or could_be_committed(os.path.join(folder, settings), environment):
        return ""
    too_wide = any(_within(path, chosen) for path in (roots["home"], roots["root"], checkout))
    return chosen if _within(chosen, roots["home"]) and not too_wide else ""


def _within(path: str, folder: str) -> bool:
    inner, outer = (os.path.normcase(os.path.join(os.path.realpath(each), "")) for each in (path, folder))
    return inner.startswith(outer)


def _past_sessions(roots: Roots) -> list[tuple[str, str]]:
    """The history of prompts outlasts the transcripts. In a prompt, quotes are escaped."""
    path = os.path.realpath(os.path.join(roots["root"], "history.jsonl"))
    names = re.findall(rb'"sessionId": ?"([\w-]+)"', read_if_there(path) or b"")
    return [(name.decode(), path) for name in set(names)]


def _transcript_folder(folder: str) -> list[str]:
    """The working folder that `folder` is named after, if one of its transcripts tells."""
    key = os.path.basename(folder)
    paths = (os.path.join(folder, name) for name in names_in(folder) if name.endswith(".jsonl"))
    for path in filter(os.path.isfile, paths):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            for line in islice(file, _TRANSCRIPT_LINES):
                if b'"cwd"' in line and folder_key(cwd := string(parse(line), "cwd")) == key:
                    return [cwd]
    return []


def _read_rule(head: rules.Fields) -> rules.Rule:
    globs = rules.globs_in(head, "paths")
    return rules.meaning("paths" if globs else "always", globs, rules.description_in(head))


def _spell_rule(rule: rules.Rule) -> dict[str, str]:
    paths = "".join(f"\n  - {rules.quoted(glob)}" for glob in rule.globs)
    return rules.yaml_description(rule) | ({"paths": paths} if paths else {})


_RULES = rules.Dialect("claude", ("description", "paths"), _read_rule, _spell_rule, ("always", "paths"))
_SERVERS = dialects.Dialect(
    "claude",
    References(dialects.BRACED, "${%s}"),
    transports=dialects.TRANSPORTS,
    types={**dialects.TYPES, "ws": "ws"},
    writes_type=dialects.TRANSPORTS,
    needs_type=True,
    options={"timeout": dialects.TIMEOUT},
    counterparts={
        "client_id": Counterpart("oauth.clientId"),
        "scopes": Counterpart("oauth.scopes", spaced=True),
        "callback_port": Counterpart("oauth.callbackPort"),
        "headers_command": Counterpart("headersHelper"),
    },
)


def _read_record(session: Listener, record: Record) -> None:
    role, content = record.get("type"), at(record, "message", "content")
    parent = string(record, "parentUuid") if "parentUuid" in record else None
    session.begins(string(record, "uuid"), parent=parent, aside=bool(record.get("isSidechain")))
    if record.get("subtype") == "compact_boundary":
        session.compacted(list(map(string, items(record, "compactMetadata", "preservedMessages", "uuids"))))
    elif at(record, "attachment", "type") == "queued_command":  # typed while the agent worked
        session.spoke("user", at(record, "attachment", "prompt"))
    if role not in ("user", "assistant"):
        return
    session.dated(record.get("timestamp"))
    session.works_in(string(record, "cwd"))
    if record.get("isCompactSummary"):
        session.summarised(content)
    is_aside = any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary")))
    if not is_aside and at(record, "message", "model") != "<synthetic>":
        session.spoke(role, content)
    tool_blocks(session, content)


def _messages(step: Step) -> list[Record]:
    def reply(block: Record, stop: str) -> Record:
        about = {"id": new_call("msg"), "type": "message", "role": "assistant", "stop_reason": stop}
        return about | {"content": [block], "usage": {"input_tokens": 0, "output_tokens": 0}}

    if step.role == "user":
        return [{"role": "user", "content": step.text}]
    if step.role != TOOL:
        return [reply({"type": "text", "text": step.text}, "end_turn")]
    call = new_call("toolu")
    result = {"type": "tool_result", "tool_use_id": call, "content": step.text, "is_error": step.failed}
    use = {"type": "tool_use", "id": call, "name": step.tool, "input": step.arguments}
    return [reply(use, "tool_use"), {"role": "user", "content": [result]}]


def _new_session(to: Destination, steps: list[Step]) -> NewSession:
    name, records = new_id(), list[Record]()
    common = {"isSidechain": False, "userType": "external", "entrypoint": "cli", "cwd": to.folder}
    for message in (each for step in steps for each in _messages(step)):
        link = {"parentUuid": records[-1]["uuid"] if records else None, "uuid": new_id(), "sessionId": name}
        records.append(link | common | {"type": message["role"], "message": message, "timestamp": to.time})
    path = os.path.join(to.roots["root"], "projects", folder_key(to.folder), f"{name}.jsonl")
    return NewSession(name, {path: as_lines(records)}, ["--resume", name])


_CHECKPOINTS = {"PostToolUse": "Write|Edit|MultiEdit|NotebookEdit|Bash", "Stop": "", "PreCompact": ""}
_HOOKS = Hooks(
    (HookFile("{root}/settings.json", SESSION | ON_PROMPT),),
    HookFile(".claude/settings.json", _CHECKPOINTS, sign=".claude"),
    told_on_prompt()._replace(
        start=REPLY.start | {"hookSpecificOutput": CONTEXT | {"reloadSkills": "{new_skills}"}},
        loads_later=True,
    ),
    rewrites=(".claude.json",),
)


_TOOLS = prompts.Tools(
    prompts.named(
        "Read Grep Glob Edit Write Bash WebFetch WebSearch Agent Skill TodoWrite",
        Task="delegate",
        MultiEdit="edit",
    ),
    variants={"NotebookEdit": "edit", "PowerShell": "shell", "Monitor": "shell"},
    only="tools",
    denied="disallowedTools",
    of_server="mcp__%s__%s",
)
_GUARDS = {"hooks": "PreToolUse|PermissionRequest"}  # these can refuse a call
# Of a command or a skill.
_LIMITS = _GUARDS | {"disallowed-tools": ".", "disallowedTools": ".", "agent": "^(?!general-purpose$)."}
_SETTINGS = {
    GLOBAL: "{root}/settings.json",
    TEAM: "{project}/.claude/settings.json",
    OWN: "{project}/.claude/settings.local.json",
}
_SKILL_RULES = (
    Valued(
        "skillOverrides", values={OFF: "off", MANUAL: "user-invocable-only"}, key=lambda skill: skill.name
    ),
    Denied("permissions", "deny", tool="Skill"),
)
_SUBAGENT_RULES = tuple(Denied("permissions", "deny", tool=tool) for tool in ("Agent", "Task"))
_PROMPTS = (
    prompts.Dialect(
        "subagent",
        named=True,
        reserved=("general-purpose", "statusline-setup"),
        tools=_TOOLS,
        turns=("maxTurns",),
        read_only=("permissionMode", "plan"),
        restricts=_GUARDS | {"permissionMode": "dontAsk", "isolation": "."},
        guards=tuple(Guard(file, rules) for file in _SETTINGS.values() for rules in _SUBAGENT_RULES),
    ),
    prompts.Dialect(
        "command",
        nests=True,
        manual=(prompts.NEVER_BY_ITSELF,),
        obeys_skills=True,
        restricts=_LIMITS | {"user-invocable": "false"},
        guards=tuple(Guard(file, rules) for file in _SETTINGS.values() for rules in _SKILL_RULES),
        arguments="$ARGUMENTS",
        first=0,
        inserts=((r"(?<!\S)!`([^`]+)`", prompts.OUTPUT),),
        runs=r"(?<!\S)!`[^`]+`|```!.*?```",
        escapes=prompts.BACKTICKS,
    ),
)


def _off_in_project(key: str) -> Listed:
    return Listed("projects", "{project}", key, member=lambda server: server.name)


_PROJECT_OFF = Listed("disabledMcpjsonServers", member=lambda server: server.name)
_SERVER_RULES = (
    Listed("deniedMcpServers", member=lambda server: {"serverName": server.name}),
    Prefixed("permissions", "deny", verdict="deny", joint="__"),
    Prefixed("permissions", "ask", verdict="ask", joint="__"),
)
_IN_SETTINGS = Guards(
    servers=(
        *(Guard(file, _PROJECT_OFF, (role,), ("project",)) for role, file in _SETTINGS.items()),
        *(Guard(file, rules, (role,)) for role, file in _SETTINGS.items() for rules in _SERVER_RULES),
        Guard(_USER_SERVERS.path, _off_in_project("disabledMcpServers"), tiers=("project", "project-local")),
        Guard(_USER_SERVERS.path, _off_in_project("disabledMcpjsonServers"), tiers=("project",)),
    ),
    skills=tuple(
        Guard(file, rules, {GLOBAL: (GLOBAL,), TEAM: (), OWN: (TEAM, OWN)}[role])
        for role, file in _SETTINGS.items()
        for rules in _SKILL_RULES
    ),
    manual=FLAG,
    powers=("allowed-tools", "hooks", COMMANDS),
    limits=_LIMITS,
)


AGENT = Agent(
    "claude-code",
    "Claude Code",
    ROWS,
    roots,
    variables=("CLAUDE_CONFIG_DIR",),
    programs=("claude",),
    caller_variable="CLAUDECODE",
    follows_imports=True,
    follows_any_import=True,
    skips_comments=True,
    takes_bom=True,
    project_settings=(".claude/settings.local.json",),
    installed=installed,
    project_lists=project_lists,
    projects=projects,
    memory_folders=memory_folders,
    rule_dialects=(_RULES,),
    server_dialects=(_SERVERS,),
    as_server=r"(claude|claude-code(/cli)?|claude/versions/\S+)(@\S+|\.\w+)?( -\S*( \S+)?)* mcp serve",
    transcripts=in_files("projects/*/*.jsonl", _read_record),
    new_session=_new_session,
    injected=r"<system-reminder>.*?</system-reminder>",
    past_sessions=_past_sessions,
    hooks=_HOOKS,
    prompt_dialects=_PROMPTS,
    guards=_IN_SETTINGS,
)
