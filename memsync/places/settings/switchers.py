"""A tool that switches an agent's model provider writes its whole config file from a stored copy."""

import re
from typing import Any

from memsync.formats.spans import lookup
from memsync.model.content import short_hash
from memsync.store.state import State

_KEYS = ("apiKeyHelper", "provider", "model_provider", "model_providers", "modelProviders", "security.auth")
_VARIABLE = r"BASE_URL|_USE_|^ANTHROPIC_(API_KEY|AUTH_TOKEN)$"


def has_switched(state: State, reader: str, table: Any) -> bool:
    """Whether a config names another provider or account than when this reader last asked."""
    values = {key: lookup(table, tuple(key.split(".")), None) for key in _KEYS}
    if isinstance(variables := lookup(table, ("env",), None), dict):
        values |= {name: each for name, each in variables.items() if re.search(_VARIABLE, name)}
    chosen = [(key, values[key]) for key in sorted(values) if values[key]]
    memo, provider = f"provider {reader}", short_hash(ascii(chosen)) if chosen else ""
    if provider == state.get(memo, ""):
        return False
    state.set(memo, provider)
    return True
