"""LM Studio, which has servers but no instruction file, notes or skills."""

import os
from collections.abc import Mapping

from memsync.providers.places import servers
from memsync.providers.table import Provider

ROWS = (servers("global", "{root}/mcp.json", "plain"),)


def roots(home: str, env: Mapping[str, str], platform: str) -> dict[str, str]:
    root, older = os.path.join(home, ".lmstudio"), os.path.join(home, ".cache", "lm-studio")
    return {"home": home, "root": older if os.path.isdir(older) and not os.path.isdir(root) else root}


PROVIDER = Provider("lm-studio", "LM Studio", ROWS, roots, programs=("lms",))
