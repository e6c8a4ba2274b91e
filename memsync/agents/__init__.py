"""Everything that is particular to an agent. To add one, write its module and list it here."""

from importlib import import_module

from memsync.agents.table import Agent

# Where several agents read one place, the order decides whose it is.
_MODULES = "claude_code codex gemini_cli antigravity cursor windsurf opencode copilot grok openclaw lm_studio"
_AGENTS: list[Agent] = [import_module(f"{__name__}.{name}").AGENT for name in _MODULES.split()]
AGENTS = {agent.id: agent for agent in _AGENTS}
