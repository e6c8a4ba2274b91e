"""What the real Codex is told of a project in which Claude has kept notes for years."""

import re

from tests.automate.helpers import make_stale, settle
from tests.conformance.test_hooks import PROJECT, approve
from tests.memory.test_briefing import OLD, write_notes


def test_codex_gets_the_title_of_an_old_note_from_another_device_in_its_first_request(world, sandbox):
    a, b = world.devices("ab")
    write_notes(a, 266)
    a.setup()
    b.git("", "init", "-q", PROJECT)
    b.git(PROJECT, "remote", "add", "origin", a.git(PROJECT, "remote", "get-url", "origin").strip())
    b.setup(providers="codex", extras=True)
    make_stale(b)
    approve(sandbox, b)
    prompt = sandbox.turn(b, "codex", cwd=PROJECT).prompt
    settle(b)
    listed = len(re.findall(r"\\n- \w+\.md: ", prompt))
    assert OLD in prompt and listed > 30 and f"{266 - listed} more: `memsync search" in prompt
