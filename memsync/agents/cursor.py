"""Cursor. Its user rules live in the account, so it has no global instruction file."""

import os
import re
from collections.abc import Mapping

from memsync.agents import rows
from memsync.agents.rows import existing, legacy, servers, skills
from memsync.agents.table import Agent, Row
from memsync.formats import front_matter, rules
from memsync.formats.servers import dialects
from memsync.formats.servers.text import References

ROWS = (
    rows.AGENTS_MD,
    rows.CLAUDE_MD,
    legacy(Row("rule", "global", "{root}/rules", suffix=".mdc", dialect="cursor")),
    Row("rule", "project", "{project}/.cursor/rules", suffix=".mdc", dialect="cursor"),
    existing(Row("rule", "project", "{project}/.cursorrules", "legacy", dialect="plain")),
    rows.HOME_SKILLS,
    skills("global", "{root}/skills"),
    rows.HOME_CLAUDE_SKILLS,
    skills("global", "{home}/.codex/skills", skip=rows.CODEX_SKIP),
    rows.PROJECT_SKILLS,
    skills("project", "{project}/.cursor/skills"),
    rows.PROJECT_CLAUDE_SKILLS,
    skills("project", "{project}/.codex/skills"),
    servers("global", "{root}/mcp.json", "cursor"),
    servers("project", "{project}/.cursor/mcp.json", "cursor"),
    Row("subagent", "agent", "{root}/agents"),
    Row("command", "agent", "{root}/commands"),
)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    return {"home": home, "root": os.path.join(home, ".cursor")}


def _first_line(head: rules.Fields, key: str) -> str:
    return front_matter.written(head, key).partition("\n")[0].strip()


def _read_rule(head: rules.Fields) -> rules.Rule:
    description = _first_line(head, "description")
    if re.fullmatch(r"""[|>][-+]?|".*"|'.*'""", description):
        description = rules.description_in(head)
    if front_matter.scalar(_first_line(head, "alwaysApply")).lower() == "true":
        return rules.Rule("always", [], description)
    return rules.implied(rules.globs_in(head, "globs"), description)


def _spell_rule(rule: rules.Rule) -> dict[str, str]:
    description = " ".join(rule.description.split())
    if description.startswith(("'", '"', "|", ">")):
        description = rules.quoted(description)
    return {
        "description": f" {description}".rstrip(),
        "globs": f" {','.join(rule.globs)}".rstrip(),
        "alwaysApply": " true" if rule.mode == "always" else " false",
    }


_KEYS = ("description", "globs", "alwaysApply")
_RULES = rules.Dialect(
    "cursor", _KEYS, _read_rule, _spell_rule, words={"alwaysApply": None}, raw_description=True
)
_REFERENCES = dialects.EDITOR + r"|\$\{(?P<own>workspaceFolderBasename|pathSeparator|/)\}"


AGENT = Agent(
    "cursor",
    "Cursor",
    ROWS,
    roots,
    programs=("cursor", "cursor-agent"),
    caller_variable="CURSOR_AGENT",
    rule_dialects=(_RULES,),
    server_dialects=(dialects.Dialect("cursor", References(_REFERENCES, "${env:%s}"), types=dialects.TYPES),),
)
