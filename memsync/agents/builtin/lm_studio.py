"""LM Studio, which has servers but no instruction file, notes or skills."""

import os
from collections.abc import Mapping

from memsync.agents.rows import servers
from memsync.agents.table import Agent
from memsync.agents.transcripts import Listener, Record, at, in_files, items, texts

ROWS = (servers("global", "{root}/mcp.json", "plain"),)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    root, older = os.path.join(home, ".lmstudio"), os.path.join(home, ".cache", "lm-studio")
    return {"home": home, "root": older if os.path.isdir(older) and not os.path.isdir(root) else root}


def _read_conversation(session: Listener, record: Record) -> None:
    session.dated(record.get("createdAt"))
    for message in items(record, "messages"):
        for number, version in enumerate(items(message, "versions")):
            if number == (at(message, "currentlySelected") or 0):
                steps = [step for step in items(version, "steps") if _is_answer(step)]
                parts = [text for each in (version, *steps) for text in texts(at(each, "content"))]
                session.spoke(at(version, "role"), "\n".join(parts))


def _is_answer(step: object) -> bool:
    is_thought = at(step, "prefix") or at(step, "style", "type") == "thinking"
    return at(step, "type") == "contentBlock" and not is_thought


AGENT = Agent(
    "lm-studio",
    "LM Studio",
    ROWS,
    roots,
    programs=("lms",),
    presets="{root}/config-presets",
    transcripts=in_files("conversations/**/*.conversation.json", _read_conversation),
)
