"""Real agents fire the hooks that `setup` installs. Between the two sessions nobody types a command."""

import json
import subprocess
import time

import pytest

from tests.automate.helpers import make_stale, pull_at_each_turn, settle, syncs
from tests.conformance.harness import AGENTS
from tests.conformance.sessions import COMMANDS, Session

PROJECT = "code/api"
NOTE = "The staging database is called quince."
MAIN = {
    "claude-code": ".claude/CLAUDE.md",
    "codex": ".codex/AGENTS.md",
    "gemini-cli": ".gemini/GEMINI.md",
    "opencode": ".config/opencode/AGENTS.md",
    "copilot": ".copilot/copilot-instructions.md",
    "qwen-code": ".qwen/QWEN.md",
    "pi": ".pi/agent/AGENTS.md",
}
SKILLS = {"claude-code": ".claude", "qwen-code": ".qwen"}
SKILL = "---\nname: ship\ndescription: Ships a release.\n---\nTag it.\n"


@pytest.fixture
def pair(world, sandbox):
    def join(agent):
        devices = world.devices("ab")
        for device in devices:
            device.project(PROJECT)
            device.write(MAIN[agent], "- Be brief.\n")
            device.run("setup", world.remote, "--name", device.name, "--providers", agent, "--yes")
            world.joined(device)
            device.run("hooks", "install", "--agent", agent)  # OpenCode's come only when named
            make_stale(device)  # on a busy machine, two seconds are not always enough
            if agent == "codex":
                approve(sandbox, device)
        return devices

    yield join
    for device in world.members:
        settle(device)


def approve(sandbox, device):
    """What the user does under /hooks."""
    assert device.json("hooks", "install")["needs_approval"]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = sandbox.start(device, "codex", "app-server", **streams)
    for message in (
        {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 1, "method": "hooks/list", "params": {"cwds": [str(device.path(PROJECT))]}},
    ):
        print(json.dumps(message), file=server.stdin, flush=True)
    reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 1)
    server.communicate()
    hooks = reply["result"]["data"][0]["hooks"]
    assert {hook["trustStatus"] for hook in hooks} == {"untrusted"}
    tables = [f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n' for hook in hooks]
    name = ".codex/config.toml"
    device.write(name, "\n".join([device.read(name) if device.has(name) else "", *tables]))
    assert not device.json("hooks", "install")["needs_approval"]


def writing(agent, device):
    """A turn in which the model has the agent write the note."""
    if agent == "claude-code":
        path = device.path(device.memory(PROJECT)) / "MEMORY.md"
        step = ["Write", {"file_path": str(path), "content": f"- {NOTE}\n"}]
        return {"script": [step], "options": ["--allowedTools=Write"]}
    path = device.path(MAIN[agent])
    step = ["exec_command", {"cmd": f"echo '- {NOTE}' >> {path}"}]
    return {"script": [step], "options": ["--sandbox", "danger-full-access"]}


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_note_from_one_session_is_in_the_first_request_on_another_device(world, sandbox, pair, agent):
    a, b = pair(agent)
    sandbox.turn(a, agent, cwd=PROJECT, **writing(agent, a))
    settle(a)
    assert f"session-end {agent}" in syncs(a)[-1] and NOTE.encode() in world.everything()
    assert sandbox.turn(b, agent, cwd=PROJECT).prompt.count(NOTE) == 1


@pytest.mark.parametrize("agent", AGENTS)
def test_start_and_end_fire_and_what_arrives_reaches_the_model(world, sandbox, pair, agent):
    a, b = pair(agent)
    a.append(MAIN[agent], f"- {NOTE}\n")
    a.run("save", "--type", "decision", "--topic", "storage", "Backups go to the medlar bucket.")
    settle(a)
    a.sync()
    prompt = sandbox.turn(b, agent, cwd=PROJECT).prompt
    assert prompt.count(NOTE) == 1
    assert "medlar" in prompt  # the briefing, which only the hook's answer can bring
    settle(b)
    for event in ("session-start", "session-end"):
        assert f"{event} {agent}" in "\n".join(syncs(b))


@pytest.mark.parametrize("agent", COMMANDS)
def test_an_open_session_publishes_each_edit_and_hears_of_arrivals(world, sandbox, pair, agent):
    a, b = pair(agent)
    session = Session(sandbox, b, agent, PROJECT)

    def turn(text):
        request = session.turn(text)
        time.sleep(1)  # some agents answer before their last hook has run
        settle(b)
        return request

    for text in ("one", "two"):  # in which the agent makes its own files
        turn(f"turn {text}")
    before, tip = syncs(b), world.git("rev-parse", "main")
    turn("turn three")
    assert world.git("rev-parse", "main") == tip
    assert syncs(b) == before or agent == "copilot"  # which, under an editor, tells an end after each turn

    b.append(MAIN[agent], "- Name branches after lighthouses.\n")
    turn("turn four")
    assert f"turn-end {agent}" in "\n".join(syncs(b)[len(before) :]) and b"lighthouses" in world.everything()

    pull_at_each_turn(b)
    a.sync()
    a.append(MAIN[agent], f"- {NOTE}\n")
    a.write(f"{SKILLS.get(agent, '.agents')}/skills/ship/SKILL.md", SKILL)
    a.sync()
    turn("turn five")
    assert NOTE in b.read(MAIN[agent])
    for request in (turn("turn six"), turn("turn seven")):
        assert request.count(NOTE) == 1
        # OpenCode is told nothing, since it reads its instructions for each request.
        assert request.count("ship/SKILL.md was added") == (agent != "opencode")


def test_after_setup_opencode_waits_for_no_install(world, sandbox):
    (a,) = world.devices("a")
    a.setup(providers="opencode", extras=True)
    # With a plugin, it would retry for longer than the harness waits.
    sandbox.turn(a, "opencode", env={"npm_config_offline": "false", "npm_config_fetch_retries": "99"})
