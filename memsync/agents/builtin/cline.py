"""Cline."""

from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.hooks import HookFile, Hooks
from memsync.agents.lookup import holds_any, relocated
from memsync.agents.rows import existing, main_file, servers, skills
from memsync.agents.table import Agent, Row
from memsync.events import START, TURN
from memsync.formats import front_matter, rules
from memsync.formats.servers import dialects
from memsync.formats.servers.dialects import Entry


def _rules(tier: str, path: str, evidence: str = "docs") -> Row:
    return Row("rule", tier, path, deep=False, dialect="cline", evidence=evidence)


ROWS = (
    main_file("global", "{home}/.agents/AGENTS.md", evidence="run"),
    rows.AGENTS_MD._replace(evidence="run"),
    _rules("global", "{root}/rules", "run"),
    existing(_rules("global", "{home}/Documents/Cline/Rules")),
    _rules("project", "{project}/.cline/rules", "run"),
    existing(_rules("project", "{project}/.clinerules")),
    rows.HOME_SKILLS._replace(evidence="run"),
    skills("global", "{root}/skills"),
    rows.PROJECT_SKILLS._replace(evidence="run"),
    skills("project", "{project}/.cline/skills"),
    rows.PROJECT_CLAUDE_SKILLS,
    servers("global", "{data}/settings/cline_mcp_settings.json", "cline", evidence="run"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    root = relocated(home, env, "CLINE_DIR", ".cline")
    return {"home": home, "root": root, "data": relocated(home, env, "CLINE_DATA_DIR", root, "data")}


def _read_rule(head: rules.Fields) -> rules.Rule:
    globs = rules.globs_in(head, "paths")
    is_off = front_matter.value(head, "disabled") == "true" or front_matter.value(head, "enabled") == "false"
    mode = "manual" if is_off else "paths" if globs else "always"
    return rules.meaning(mode, globs, rules.description_in(head))


def _spell_rule(rule: rules.Rule) -> dict[str, str]:
    paths = "".join(f"\n  - {rules.quoted(glob)}" for glob in rule.globs)
    off = {"disabled": " true"} if rule.mode == "manual" else {}
    return rules.yaml_description(rule) | ({"paths": paths} if paths else {}) | off


# The editor extension keeps a rule to its `paths`, but the CLI always loads it.
_RULES = rules.Dialect(
    "cline",
    ("description", "paths", "disabled", "enabled"),
    _read_rule,
    _spell_rule,
    modes=("always",),
    own_modes=("paths", "manual"),
    words={"disabled": None, "enabled": None},
)
_TRANSPORT = ("type", "command", "args", "cwd", "env", "url", "headers")


def _unfold(server: str, entry: Entry) -> Entry:
    """Cline nests what it writes under `transport`, and keeps this device's sign-in under `oauth`."""
    inner = entry["transport"] if isinstance(entry.get("transport"), dict) else {}
    flat = {key: value for key, value in entry.items() if key not in ("transport", "oauth")}
    if isinstance(older := flat.pop("transportType", None), str):
        flat.setdefault("type", "streamableHttp" if older == "http" else older)
    return flat | inner


def _fold(flat: Entry, existing: Entry) -> Entry:
    entry = dict(flat)
    if "transport" in existing:
        inner = {key: entry.pop(key) for key in _TRANSPORT if key in entry}
        entry = {"transport": {"type": "sse" if "url" in inner else "stdio"} | inner} | entry
    # Another address must not get the tokens.
    if "oauth" in existing and _unfold("", existing).get("url") == flat.get("url"):
        entry["oauth"] = existing["oauth"]
    return entry


_SERVERS = dialects.Dialect(
    "cline",
    types={"stdio": "stdio", "streamableHttp": "http", "sse": "sse"},
    writes_type=("http", "sse"),
    untyped="sse",
    cwd=True,
    switch=("disabled", True),
    options={"timeout": dialects.SECONDS},
    unfold=_unfold,
    fold=_fold,
)

_HOOK = """// Written by `memsync hooks install`. Remove it with `memsync hooks uninstall`.
import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { homedir } from "node:os"

const { taskId, workspaceRoots } = JSON.parse(readFileSync(0, "utf8"))
const input = JSON.stringify({ session_id: taskId, workspace_roots: workspaceRoots })
spawnSync(PROGRAM, ["hook", "EVENT", "--agent", "cline"], { input, windowsHide: true })
"""
# A hook is a file named after its event. No event is sure to come at a session's end.
_HOOKS = Hooks(
    tuple(
        HookFile(f"{{root}}/hooks/{name}.mjs", {event: name}, plugin=_HOOK.replace("EVENT", event))
        for event, name in {START: "TaskStart", TURN: "TaskComplete"}.items()
    ),
    is_heard=False,
)

AGENT = Agent(
    "cline",
    "Cline",
    ROWS,
    roots,
    variables=("CLINE_DIR", "CLINE_DATA_DIR"),
    programs=("cline",),
    takes_bom=True,
    installed=lambda roots: holds_any(roots["data"], "db", "sessions", "globalState.json"),
    rule_dialects=(_RULES,),
    server_dialects=(_SERVERS,),
    hooks=_HOOKS,
)
