"""LM Studio, which has servers but no instruction file, notes or skills."""

import os
from collections.abc import Mapping

from memsync.agents.rows import servers
from memsync.agents.table import Agent

ROWS = (servers("global", "{root}/mcp.json", "plain"),)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    root, older = os.path.join(home, ".lmstudio"), os.path.join(home, ".cache", "lm-studio")
    return {"home": home, "root": older if os.path.isdir(older) and not os.path.isdir(root) else root}


AGENT = Agent("lm-studio", "LM Studio", ROWS, roots, programs=("lms",), presets="{root}/config-presets")
