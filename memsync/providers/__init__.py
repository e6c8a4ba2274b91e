"""Where each agent keeps things, and in which dialect."""

from memsync.providers import claude_code, codex, gemini_cli
from memsync.providers.table import Provider

PROVIDERS: dict[str, Provider] = {
    module.PROVIDER.id: module.PROVIDER for module in (claude_code, codex, gemini_cli)
}
