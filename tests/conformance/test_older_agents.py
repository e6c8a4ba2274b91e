"""A year-old Claude Code keeps its settings file, and so its deny rules, when newer values are synced."""

import json
import os

from tests.conformance import install
from tests.situations.test_settings import CLAUDE, change, group


def test_an_old_claude_code_keeps_its_deny_rules(world, sandbox):
    a, b = world.devices("ab")
    change(a, model="quince", permissions={"deny": ["WebSearch"]}, hooks={"PostCompact": [group("true")]})
    old = {"PATH": os.pathsep.join(map(str, (install.OLD_CLAUDE.parent, install.BIN, os.environ["PATH"])))}
    a.setup(), b.setup(env=old)

    def has_tool():
        requests = sandbox.turn(b, "claude-code", "say quince", env=old).requests
        # It also warms up its subagents, in requests of their own.
        (*_, turn) = (each for each in requests if each.get("tools") and "say quince" in json.dumps(each))
        return "WebSearch" in [tool["name"] for tool in turn["tools"]]

    assert not has_tool()
    assert "needs Claude Code 2.1.90 or later, and this device has 2.0.77" in b.told(env=old)
    b.write(CLAUDE, a.read(CLAUDE))  # as a plain copy would leave it
    assert has_tool()
