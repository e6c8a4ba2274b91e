"""Real agents read the workspace block, and fire the project's checkpoint hooks."""

import pytest

from tests.automate.helpers import until
from tests.conformance.harness import AGENTS
from tests.conformance.test_hooks import approve

PROJECT = "code/api"
WRITE = "echo hello > made.txt"
# The second command sees what the hook after the first has written.
LOOK = "cp .agents/memory/log.md seen.txt"
SHELLS = {
    "claude-code": (["--allowedTools=Bash"], "Bash", "command", {}),
    "codex": (["--sandbox", "danger-full-access"], "exec_command", "cmd", {}),
    "gemini-cli": (["--yolo"], "run_shell_command", "command", {}),
    "opencode": ([], "bash", "command", {}),
    "copilot": (["--allow-all-tools"], "bash", "command", {"description": "Run"}),
}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_write_and_a_turns_end_are_checkpointed(world, sandbox, agent):
    (device,) = world.devices("a")
    device.project(PROJECT)
    device.run("workspace", "init", agent, "--hooks", cwd=PROJECT)
    if agent == "codex":
        device.write(".codex/config.toml", f'[projects."{device.path(PROJECT)}"]\ntrust_level = "trusted"\n')
        device.run("setup", "--providers", agent, "--yes", "--no-skill")
        approve(sandbox, device)
    options, tool, key, more = SHELLS[agent]
    script = [[tool, {key: command, **more}] for command in (WRITE, LOOK)]
    outcome = sandbox.turn(device, agent, cwd=PROJECT, options=options, script=script)
    assert outcome.prompt.count("It is committed for the team") == 1
    assert "`made.txt`" in device.read(f"{PROJECT}/seen.txt")
    device.write(f"{PROJECT}/later.txt", "hello\n")
    sandbox.turn(device, agent, cwd=PROJECT)
    if agent == "opencode":  # it exits without waiting for the checkpoint that its idle event started
        until(lambda: "`later.txt`" in device.read(f"{PROJECT}/.agents/memory/log.md"))
    assert "`later.txt`" in device.read(f"{PROJECT}/.agents/memory/log.md")
