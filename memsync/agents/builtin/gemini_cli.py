"""Google's Gemini CLI."""

import hashlib
import os
import re
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.hooks import SESSION, HookFile, Hooks, Shape, told_on_prompt
from memsync.agents.lookup import holds_any, names_in, read_key, relocated
from memsync.agents.rows import legacy, main_file, servers, skills
from memsync.agents.table import Agent, Checkouts, Memory, Roots, Row, has_root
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
    string,
)
from memsync.errors import UnreadableError
from memsync.events import PROMPT, TURN
from memsync.formats import prompts
from memsync.formats.restrictions import OFF
from memsync.formats.restrictions.guards import GLOBAL, Guard, Guards
from memsync.formats.restrictions.switches import Listed, Overridden, Unlisted, Valued
from memsync.formats.restrictions.tools import Policies, Prefixed
from memsync.formats.servers import dialects
from memsync.system.environment import Environment
from memsync.system.writes import read_if_there

_MARKER = ".project_root"
_OWN_FILES = ("settings.json", "projects.json", "trustedFolders.json", "oauth_creds.json", "skills")
# Antigravity keeps these in the same folder, and reads the same GEMINI.md.
ANTIGRAVITY_FOLDERS = ("config", "antigravity", "antigravity-cli", "antigravity-ide")

ROWS = (
    main_file("global", "{root}/GEMINI.md", evidence="run"),
    rows.GEMINI_MD._replace(evidence="run"),
    legacy(main_file("project-local", "{project}/GEMINI.local.md")),
    # Drafts that nobody has reviewed wait beside the notes.
    Row("note", "project-local", "{memory}", skip=(".inbox", "skills"), evidence="run"),
    skills("global", "{agents}/skills", evidence="run"),
    skills("global", "{root}/skills"),
    rows.PROJECT_SKILLS._replace(evidence="run"),
    skills("project", "{project}/.gemini/skills"),
    servers("global", "{root}/settings.json", "gemini", "jsonc", evidence="run")._replace(resolves=True),
    servers("project", "{project}/.gemini/settings.json", "gemini", "jsonc", evidence="run")._replace(
        resolves=True
    ),
    Row("subagent", "agent", "{root}/agents", deep=False, evidence="run"),
    Row("command", "agent", "{root}/commands", suffix=".toml", evidence="run"),
    Row("subagent", "project", "{project}/.gemini/agents", deep=False, evidence="run"),
    Row("command", "project", "{project}/.gemini/commands", suffix=".toml", evidence="run"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    base = relocated(home, env, "GEMINI_CLI_HOME")
    return {"home": home, "root": os.path.join(base, ".gemini"), "agents": os.path.join(base, ".agents")}


def installed(roots: Roots) -> bool:
    root = roots["root"]
    return holds_any(root, *_OWN_FILES) or (has_root(roots) and not holds_any(root, *ANTIGRAVITY_FOLDERS))


def project_lists(roots: Roots) -> list[str]:
    return [os.path.join(roots["root"], "projects.json"), os.path.join(roots["root"], "tmp")]


def projects(roots: Roots) -> list[str]:
    found = [*_registry(roots), *_owners(roots["root"]).values()]
    return list(dict.fromkeys(path for path in found if os.path.isabs(path)))


def memory_folders(roots: Roots, checkouts: Checkouts, environment: Environment) -> dict[str, list[Memory]]:
    """Gemini CLI trusts its registry unless a marker disagrees, then a marker, then takes a free slug."""
    try:
        registry = _registry(roots)
    except UnreadableError:
        registry = {}  # it rebuilds a broken registry from the markers
    owners = _owners(roots["root"])
    slugs = {owner: slug for slug, owner in reversed(owners.items())}
    slugs |= {path: slug for path, slug in registry.items() if owners.get(slug, path) == path}
    taken = {*registry.values(), *owners}
    tmp = os.path.join(roots["root"], "tmp")
    found: dict[str, list[Memory]] = {}
    for checkout in sorted(checkouts):
        root = os.path.normcase(checkout)
        found[checkout] = []
        if root not in slugs:
            slug = _free_slug(root, taken)
            taken.add(slug)
            claim = (os.path.join(tmp, slug, _MARKER), os.fsencode(root))
            found[checkout].append(Memory(os.path.join(tmp, slug, "memory"), claim))
        for folder in dict.fromkeys([root, *map(os.path.normcase, checkouts[checkout])]):
            if folder in slugs:
                found[checkout].append(Memory(os.path.join(tmp, slugs[folder], "memory")))
    return found


def _registry(roots: Roots) -> dict[str, str]:
    listed = read_key(project_lists(roots)[0], "json", "projects", dict)
    return {
        os.path.normcase(path): slug
        for path, slug in listed.items()
        if isinstance(slug, str) and re.fullmatch(r"[\w-]+", slug)
    }


def _owners(root: str) -> dict[str, str]:
    """The working folder that each slug's marker names; "" where the marker cannot be read."""
    owners: dict[str, str] = {}
    for base in (os.path.join(root, "tmp"), os.path.join(root, "history")):
        for slug in names_in(base):
            if slug in owners:
                continue
            try:
                if (marker := read_if_there(os.path.join(base, slug, _MARKER), 1 << 20)) is not None:
                    owners[slug] = os.path.normcase(os.fsdecode(marker).strip())
            except NotADirectoryError:
                continue
            except OSError:
                owners[slug] = ""
    return owners


def _free_slug(path: str, taken: set[str]) -> str:
    slug = first = "-".join(re.findall("[a-z0-9]+", os.path.basename(path).lower())) or "project"
    number = 0
    while slug in taken:
        number += 1
        slug = f"{first}-{number}"
    return slug


_SERVERS = dialects.Dialect(
    "gemini",
    dialects.SHELL,
    types={"stdio": "stdio", "http": "http", "sse": "sse"},
    writes_type=("http", "sse"),
    urls=("url", "httpUrl"),
    cwd=True,
    off_list=("mcp", "excluded"),
    options={"timeout": dialects.TIMEOUT, "includeTools": dialects.INCLUDE, "excludeTools": dialects.EXCLUDE},
    counterparts={**dialects.OAUTH, "scopes": dialects.Counterpart("oauth.scopes")},
)


def _transcript_folder(path: str) -> str:
    marker = read_if_there(os.path.join(os.path.dirname(os.path.dirname(path)), _MARKER))
    return (marker or b"").decode(errors="replace").strip()


def _read_record(session: Listener, record: Record) -> None:
    session.named(string(record, "sessionId"))
    session.dated(record.get("startTime"))
    session.ignored |= record.get("kind") == "subagent"
    session.begins(string(record, "id"))
    if taken_back := string(record, "$rewindTo"):
        session.rewound(to=taken_back)
    role = record.get("type")
    session.spoke("assistant" if role == "gemini" else role, record.get("content"))
    # A message is written again each time that one of its calls moves on.
    for call in items(record, "toolCalls"):
        if at(call, "status") in ("success", "error"):
            responses = (at(each, "functionResponse", "response") for each in items(call, "result"))
            texts = [string(each, "output") or string(each, "error") for each in responses]
            session.called(string(call, "id"), string(call, "name"), at(call, "args"))
            session.returned(string(call, "id"), "\n".join(texts), failed=call["status"] == "error")


_INJECTED = (
    "<hook_context>.*?</hook_context>",
    "<session_context>.*?</session_context>",
    "--- Newly Discovered Project Context ---.*?--- End Project Context ---",
    "--- Content from referenced files ---.*--- End of content ---",
)


def _message(step: Step, time: str) -> Record:
    if step.role != TOOL:
        return {"type": USER if step.role == USER else "gemini", "content": [{"text": step.text}]}
    call = {"id": new_call(), "name": step.tool}
    result = [{"functionResponse": call | {"response": {"error" if step.failed else "output": step.text}}}]
    done = {"args": step.arguments, "result": result, "status": "error" if step.failed else "success"}
    return {"type": "gemini", "content": "", "toolCalls": [call | done | {"timestamp": time}]}


def _new_session(to: Destination, steps: list[Step]) -> NewSession:
    """It is dated now, since Gemini CLI deletes a session by the time that it states."""
    name, time = new_id(), to.time
    about = {"sessionId": name, "projectHash": hashlib.sha256(os.fsencode(to.folder)).hexdigest()}
    about |= {"startTime": time, "lastUpdated": time, "kind": "main"}
    records = [about, *({"id": new_id(), "timestamp": time} | _message(step, time) for step in steps)]
    memory = memory_folders(to.roots, {to.folder: []}, to.environment)[to.folder][0]
    file = f"session-{time[:16].replace(':', '-')}-{name[:8]}.jsonl"
    files = dict([memory.claim] if memory.claim else [])
    files[os.path.join(os.path.dirname(memory.path), "chats", file)] = as_lines(records)
    return NewSession(name, files, ["--resume", name])


_CHECKPOINTS = {"AfterTool": "write_file|replace|run_shell_command", "AfterAgent": "", "PreCompress": ""}
_SESSION = SESSION | {PROMPT: "BeforeAgent", TURN: "AfterAgent"}
_HOOKS = Hooks(
    (HookFile("{root}/settings.json", _SESSION, Shape(powershell=True)),),
    HookFile(".gemini/settings.json", _CHECKPOINTS, sign=".gemini"),
    told_on_prompt(_SESSION),
)


_TOOLS = prompts.Tools(
    prompts.named(
        "read_file grep_search glob replace write_file run_shell_command web_fetch google_web_search - "
        "activate_skill write_todos",
        read_many_files="read",
        search_file_content="grep",
        list_directory="glob",
    )
    | {"mcp_*": prompts.OTHER},
    only="tools",
    of_server="mcp_%s_%s",
)
_USER, _PROJECT = "{root}/settings.json", "{project}/.gemini/settings.json"
_OVERRIDES = Overridden("agents", "overrides", keys={"enabled": False, "tools": None, "runConfig": None})
_PROMPTS = (
    prompts.Dialect(
        "subagent",
        named=True,
        names="[a-z0-9_-]+",
        reserved=("generalist", "codebase_investigator", "cli_help", "browser_agent"),
        tools=_TOOLS,
        turns=("max_turns",),
        restricts={"timeout_mins": "."},
        guards=tuple(Guard(file, _OVERRIDES) for file in (_USER, _PROJECT)),
        escapes=prompts.PLACEHOLDERS,
    ),
    prompts.BRACES._replace(body="prompt", always_manual=True),
)


_ENABLEMENT = Valued(values={OFF: {"enabled": False}}, key=lambda server: server.name.strip().lower())
SERVER_RULES = (Listed("mcp", "excluded", member=lambda s: s.name, any_case=True), Unlisted("mcp", "allowed"))
_SKILLS_OFF = Listed("skills", "disabled", member=lambda skill: skill.title, any_case=True)
_GUARDS = Guards(
    servers=(
        Guard("{root}/mcp-server-enablement.json", _ENABLEMENT, (GLOBAL,)),
        *(
            Guard(file, rules)
            for file in (_USER, _PROJECT)
            for rules in (*SERVER_RULES, Prefixed("tools", "exclude", verdict="deny", joint="_"))
        ),
        Guard("{root}/policies/*.toml", Policies("rule")),
        Guard("{project}/.gemini/policies/*.toml", Policies("rule")),
    ),
    skills=(Guard(_USER, _SKILLS_OFF, (GLOBAL,)), Guard(_PROJECT, _SKILLS_OFF)),
    asks=True,
)


AGENT = Agent(
    "gemini-cli",
    "Gemini CLI",
    ROWS,
    roots,
    variables=("GEMINI_CLI_HOME",),
    programs=("gemini",),
    caller_variable="GEMINI_CLI",
    follows_imports=True,
    shows_failed_imports=True,
    installed=installed,
    project_lists=project_lists,
    projects=projects,
    memory_folders=memory_folders,
    server_dialects=(_SERVERS,),
    transcripts=in_files("tmp/*/chats/session-*.jsonl", _read_record, folder=_transcript_folder),
    new_session=_new_session,
    injected="|".join(_INJECTED),
    hooks=_HOOKS,
    prompt_dialects=_PROMPTS,
    guards=_GUARDS,
)
