import json

import pytest

from memsync.agents import AGENTS
from memsync.agents.hooks import without_ours


@pytest.mark.parametrize("key", ["command", "bash", "powershell"])
def test_our_hook_is_removed_whichever_key_holds_its_command(key):
    theirs = {"command": "say done"}
    old = {"hooks": {"stop": [{key: "memsync hook turn-end --agent cursor"}, theirs]}}
    new = without_ours(AGENTS["cursor"].hooks.session[0], json.dumps(old).encode())
    assert json.loads(new) == {"hooks": {"stop": [theirs]}}
