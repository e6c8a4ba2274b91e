"""My Rules: a list in the work state, which claude-mem renders to a file that CLAUDE.md can load."""

import hashlib
import os
from typing import Any

from memsync.agents.builtin.claude_code import AGENT
from memsync.claude_mem.database import Database
from memsync.claude_mem.installation import Installation
from memsync.claude_mem.worker import Worker
from memsync.formats.imports import imports
from memsync.home import Home

RULES_LIST = "my-rules"


def resolved(database: Database) -> set[str]:
    """The ids of the rules that are no longer mere suggestions, in whichever project they are filed."""
    rules: dict[str, dict[str, Any]] = {}
    entries = database.work_list(RULES_LIST)
    entries.sort(key=lambda row: (row.epoch, row.details.get("origin_device_id", ""), _number(row.details)))
    for entry in entries:
        fields = entry.says.get("fields")
        if isinstance(fields, dict):
            rule = str(fields.get("task") or fields.get("rule_id")).removeprefix("Rule: ")
            rules.setdefault(rule, {}).update(fields)
    return {rule for rule, fields in rules.items() if fields.get("status") not in (None, "suggested")}


def _number(details: dict[str, Any]) -> str:
    return str(details["origin_local_id"]).partition("-")[0].zfill(20)


def suggestion_id(text: str) -> str:
    return "pref_" + hashlib.sha256(text.encode()).hexdigest()[:12]


def instructions_file(home: Home) -> str:
    return os.path.join(home.agents.roots[AGENT.id]["root"], "CLAUDE.md")


def loads_rules(text: str, installation: Installation) -> bool:
    return any(map(installation.is_rules_file, imports(text)))


def rebuild(worker: Worker) -> int:
    """Call this only where CLAUDE.md loads the rules already, or the worker adds that line unasked."""
    return worker.send("POST", "/api/work-view/rules/load-in-claude-code", {}).status
