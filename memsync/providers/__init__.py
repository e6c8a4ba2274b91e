"""Where each agent keeps things, and in which dialect."""

from memsync.providers import (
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
from memsync.providers.table import Provider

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

PROVIDERS: dict[str, Provider] = {module.PROVIDER.id: module.PROVIDER for module in _MODULES}
