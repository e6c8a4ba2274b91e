"""Pi, the coding agent."""

import re
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.hooks import HookFile, Hooks, Reply
from memsync.agents.lookup import holds_any, relocated
from memsync.agents.rows import main_file, servers, skills
from memsync.agents.table import Agent, Row
from memsync.formats import prompts
from memsync.formats.restrictions import MATCHING, matches
from memsync.formats.restrictions.guards import FLAG, Guards
from memsync.formats.servers import dialects
from memsync.formats.servers.dialects import Entry
from memsync.formats.servers.text import NAME, References
from memsync.formats.spans import is_texts

ROWS = (
    main_file("global", "{root}/AGENTS.md", evidence="run"),
    rows.AGENTS_MD._replace(evidence="run"),
    rows.CLAUDE_MD._replace(unless=("{project}/AGENTS.md",)),
    rows.HOME_SKILLS._replace(evidence="run"),
    skills("global", "{root}/skills"),
    rows.PROJECT_SKILLS._replace(evidence="run"),
    skills("project", "{project}/.pi/skills"),
    servers("global", "{root}/mcp.json", "pi", evidence="run"),
    servers("project", "{project}/.pi/mcp.json", "pi", evidence="run"),
    Row("command", "agent", "{root}/prompts", deep=False, evidence="run"),
    Row("command", "project", "{project}/.pi/prompts", deep=False, evidence="run"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    return {"home": home, "root": relocated(home, env, "PI_CODING_AGENT_DIR", ".pi", "agent")}


_HIDDEN = "hidden"
_COMMANDS = "commandEnv"  # named so, its values are masked like those of `env`


def _variable(*words: str) -> str:
    return re.sub(r"[^A-Z0-9]|^(?=\d|$)", "_", "_".join(words).upper())


def _table(entry: Entry, key: str) -> Entry:
    return entry[key] if isinstance(entry.get(key), dict) else {}


def _unfold(server: str, entry: Entry) -> Entry:
    """Pi runs a value that starts with `!`. The command stays Pi's own, and others get a variable."""
    flat, commands = _with_lists(entry), {}
    for key in ("env", "headers"):
        for name, value in _table(entry, key).items():
            if isinstance(value, str) and value.startswith("!"):
                commands[_variable("run", name)] = value
                is_own = key == "env" and re.fullmatch(NAME, name)
                flat[key] = flat[key] | {name: f"${{{name if is_own else _variable(server, name)}}}"}
    return flat | ({_COMMANDS: commands} if commands else {})


def _fold(flat: Entry, existing: Entry) -> Entry:
    entry, commands = _with_exposure(flat), _table(flat, _COMMANDS)
    entry.pop(_COMMANDS, None)
    for key in ("env", "headers"):
        if table := _table(entry, key):
            entry[key] = {name: commands.get(_variable("run", name), value) for name, value in table.items()}
    return entry


def _stand_ins(fields: Entry) -> list[str]:
    commands = _table(fields, f"only.pi.{_COMMANDS}")
    values = (field for field in fields if field.startswith(("env.", "header.")))
    return [field for field in values if _variable("run", field.partition(".")[2]) in commands]


def _with_lists(entry: Entry) -> Entry:
    """Hidden tools as a list of blocked ones, and those that a hidden server shows as the allowed ones."""
    flat, table = dict(entry), _table(entry, "toolExposure")
    if flat.get("exposure") == _HIDDEN:
        del flat["exposure"]
        flat["includeTools"] = [tool for tool in table if table[tool] != _HIDDEN]
    if table:
        del flat["toolExposure"]
        for tool in (tool for tool in table if table[tool] == _HIDDEN):
            key = "excludePatterns" if "*" in tool else "excludeTools"
            flat[key] = [*flat[key], tool] if is_texts(flat.get(key)) else [tool]
        if list(table.items()) != list(_table(_with_exposure(flat), "toolExposure").items()):
            flat["toolExposure"] = [list(pair) for pair in table.items()]  # the first pattern that fits wins
    return flat


def _with_exposure(flat: Entry) -> Entry:
    entry = dict(flat)
    allowed = entry.pop("includeTools", None)
    blocked = [*entry.pop("excludeTools", []), *entry.pop("excludePatterns", [])]
    pairs = entry.pop("toolExposure", None)
    old = dict(pair for pair in pairs if is_texts(pair) and len(pair) == 2) if isinstance(pairs, list) else {}
    table = {tool: _HIDDEN for tool in blocked if tool not in old}
    # In Pi a name wins over a pattern, so one that arrives must hide the names that it fits.
    blocked += [tool for tool in (*old, *(allowed or ())) if any(matches(each, tool) for each in table)]
    for tool, exposure in old.items():
        if tool in blocked or (exposure != _HIDDEN and (allowed is None or tool in allowed)):
            table[tool] = _HIDDEN if tool in blocked else exposure
    if allowed is not None:
        table |= {
            tool: entry.get("exposure", "codemode") for tool in allowed if tool not in (*table, *blocked)
        }
        entry["exposure"] = _HIDDEN
    return entry | ({"toolExposure": table} if table else {})


_SERVERS = dialects.Dialect(
    "pi",
    References(
        rf"\$(?P<literal>[$!])|\$\{{(?P<name>{NAME})\}}|\$(?P<bare>{NAME})",
        "${%s}",
        escaped=r"\$|^!",
        fields=("env.", "header."),
    ),
    transports=("stdio", "http"),
    types={"stdio": "stdio", "http": "http", "streamable-http": "http"},
    cwd=True,
    adjusts=True,  # a project's, for one of the user's
    switch=("enabled", False),
    options={
        "timeout": dialects.SECONDS,
        "includeTools": dialects.INCLUDE,
        "excludeTools": dialects.EXCLUDE,
        "excludePatterns": dialects.Option(MATCHING),
    },
    # Not the client's secret, which Pi would run if it started with `!`.
    counterparts={
        "client_id": dialects.Counterpart("oauth.clientId"),
        "scopes": dialects.Counterpart("oauth.scope", spaced=True),
        "callback_port": dialects.Counterpart("oauth.callbackPort"),
    },
    names=r"[A-Za-z0-9_-]+",
    unfold=_unfold,
    fold=_fold,
    stand_ins=_stand_ins,
)

_EXTENSION = """// Written by `memsync hooks install`. Remove it with `memsync hooks uninstall`.
import { execFile } from "node:child_process"
import { homedir } from "node:os"

const program = PROGRAM
const eachTurn = EACH_TURN

const hook = (event, { cwd, sessionManager }) =>
  new Promise((resolve) => {
    const words = ["hook", event, "--agent", "pi"]
    const child = execFile(program, words, { windowsHide: true }, (_, output) => resolve(output ?? ""))
    child.stdin?.on("error", () => {}).end(JSON.stringify({ cwd, session_id: sessionManager.getSessionId() }))
  }).catch(() => "")

export default function (pi) {
  let context = ""
  pi.on("session_start", async (_, session) => {
    context = (await hook("session-start", session)).trim()
  })
  pi.on("before_agent_start", async ({ systemPromptOptions }, session) => {
    if (context) systemPromptOptions.sections.memsync = context
    const content = eachTurn && (await hook("turn-start", session)).trim()
    if (content) return { message: { customType: "memsync", content, display: false } }
  })
  pi.on("agent_settled", async (_, session) => {
    if (eachTurn) await hook("turn-end", session)
  })
  pi.on("session_shutdown", async (_, session) => {
    await hook("session-end", session)
  })
}
"""


_PROMPTS = (
    prompts.Dialect(
        "command", always_manual=True, arguments="$ARGUMENTS", first=1, inserts=((r"\$@", "$ARGUMENTS"),)
    ),
)


AGENT = Agent(
    "pi",
    "Pi",
    ROWS,
    roots,
    variables=("PI_CODING_AGENT_DIR",),
    programs=("pi",),
    caller_variable="PI_CODING_AGENT",
    finds_nested_skills=True,
    takes_bom=True,
    installed=lambda roots: holds_any(roots["root"], "auth.json", "settings.json", "sessions"),
    server_dialects=(_SERVERS,),
    hooks=Hooks((HookFile("{root}/extensions/memsync.js", plugin=_EXTENSION),), reply=Reply(prompt={})),
    prompt_dialects=_PROMPTS,
    guards=Guards(patterns=True, manual=FLAG),
)
