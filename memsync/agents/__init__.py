"""Where each agent keeps things, and in which dialect."""

from memsync.agents import (
    antigravity,
    claude_code,
    codex,
    copilot,
    cursor,
    gemini_cli,
    grok,
    lm_studio,
    openclaw,
    opencode,
    windsurf,
)
from memsync.agents.table import Agent

_MODULES = (
    claude_code,
    codex,
    gemini_cli,
    antigravity,
    cursor,
    windsurf,
    opencode,
    copilot,
    grok,
    openclaw,
    lm_studio,
)

AGENTS: dict[str, Agent] = {module.AGENT.id: module.AGENT for module in _MODULES}
