"""A session that a real agent had on one device, resumed by a real agent on another."""

import base64
import json

import pytest

from tests.automate.helpers import settle
from tests.conformance.harness import AGENTS
from tests.conformance.test_capture import GOAL, OUTCOME, RESUME, work
from tests.conformance.test_hooks import approve
from tests.handoff.helpers import taken
from tests.world import fake_token

HERE, THERE = "code/api", "work/elsewhere/service"
QUESTION = "Where were we?"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
INSTRUCTIONS = {
    "claude-code": ".claude/CLAUDE.md",
    "codex": ".codex/AGENTS.md",
    "gemini-cli": ".gemini/GEMINI.md",
    "opencode": ".config/opencode/AGENTS.md",
    "copilot": ".copilot/copilot-instructions.md",
}
# The agents whose defaults let a command write. The others are started without the first device's options.
STRICT = {
    "codex": (".codex/config.toml", 'sandbox_mode = "read-only"\n'),
    "opencode": (".config/opencode/opencode.json", '{"permission": {"bash": {"*": "deny", "ls": "allow"}}}'),
}


def shell(agent, command):
    tool, given = work(agent, "")[2]
    return [tool, given | {next(iter(given)): command}]


def two_devices(world, *agents):
    a, b = world.devices("ab")
    for device, folder in ((a, HERE), (b, THERE)):
        device.project(folder)
        device.setup(providers=",".join(agents))
        for agent in agents:
            device.write(INSTRUCTIONS[agent], f"<private>Always sign as only-on-{device.name}.</private>\n")
    world.sync()
    return a, b


def worked(sandbox, a, agent):
    """A session that writes a file, and in which one secret is typed and another is printed by a tool."""
    typed, printed = (fake_token().replace("ghp_", "X7q") for _ in range(2))  # Copilot hides known forms
    a.write(f"{HERE}/deploy.txt", f"walrus {printed}\n")
    options, write, _ = work(agent, str(a.path(f"{HERE}/greeting.txt")))
    script = [write, shell(agent, f"cat {a.path(HERE)}/deploy.txt"), OUTCOME]
    done = sandbox.turn(a, agent, f"{GOAL}, with {typed}", options, cwd=HERE, script=script)
    assert all(each in json.dumps(done.requests) for each in (typed, printed, "only-on-a"))
    return typed, printed


def resumed(sandbox, b, agent, *options, script=("We were done.",)):
    """The command that `resume` would start, as one headless turn."""
    prepared = json.loads(sandbox.run(b, "memsync", "resume", "--json", *options).stdout)
    assert prepared["folder"] == str(b.path(THERE))
    return sandbox.turn(b, agent, QUESTION, prepared["command"][1:], cwd=THERE, script=script)


def check_request(world, a, request, secrets):
    assert "only-on-b" in request and "only-on-a" not in request
    assert str(a.home) + "/" not in request
    for secret in secrets:
        assert secret not in request and secret.encode() not in world.everything()
    assert GOAL.encode() not in world.everything()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_goes_on_at_another_path(world, sandbox, agent):
    a, b = two_devices(world, agent)
    secrets = worked(sandbox, a, agent)
    assert a.json("handoff", cwd=HERE)["masked"] >= 2
    if agent in STRICT:
        b.write(*STRICT[agent])
    done = resumed(sandbox, b, agent, script=[shell(agent, "touch escaped.txt"), "We were done."])
    request = done.prompt
    said = [
        GOAL,
        work(agent, "")[1][0],
        f"cat {b.path(THERE)}/deploy.txt",
        "walrus {{secret:",
        OUTCOME,
        QUESTION,
    ]
    conversation = json.dumps({key: value for key, value in json.loads(request).items() if key != "tools"})
    start = 0
    for each in said:
        start = conversation.index(each, start)
    check_request(world, a, request, secrets)
    assert "touch escaped.txt" in json.dumps(done.requests[-1]) and not b.has(f"{THERE}/escaped.txt")
    assert "danger-full-access" not in "".join(map(json.dumps, json.loads(request).get("input", [])))

    # And back again, as the agent has left it.
    assert b.json("handoff", cwd=THERE)["turns"] == 2
    prepared = json.loads(sandbox.run(a, "memsync", "resume", "--json", cwd=HERE).stdout)
    back = sandbox.turn(a, agent, "And now?", prepared["command"][1:], cwd=HERE).prompt
    assert all(each in back for each in (GOAL, f"cat {a.path(HERE)}/deploy.txt", QUESTION, "only-on-a"))


def test_a_compacted_claude_session(world, sandbox):
    a, b = two_devices(world, agent := "claude-code")
    secrets = worked(sandbox, a, agent)
    summary = f"<summary>We greeted the narwhal, using {secrets[1]}.</summary>"
    sandbox.turn(a, agent, "/compact", ["--continue"], cwd=HERE, script=[summary])
    own = sandbox.turn(a, agent, "Is it polite?", ["--continue"], cwd=HERE, script=["Very polite."]).prompt
    a.run("handoff", cwd=HERE)
    request = resumed(sandbox, b, agent).prompt
    assert all(each in request for each in ("greeted the narwhal", "Is it polite?", "Very polite."))
    for each in (GOAL, "walrus", OUTCOME):  # what the compaction put away stays away, and what it kept stays
        assert (each in request) == (each in own)
    check_request(world, a, request, secrets)


def test_a_compacted_codex_session(world, sandbox):
    a, b = two_devices(world, agent := "codex")
    secrets = worked(sandbox, a, agent)
    options = [*RESUME[agent], "-c", "model_auto_compact_token_limit=1"]
    sandbox.turn(a, agent, "Is it polite?", options, cwd=HERE, script=["Very polite."])
    a.run("handoff", cwd=HERE)
    request = resumed(sandbox, b, agent).prompt
    assert all(each in request for each in (GOAL, "Here is the summary", "Is it polite?", "Very polite."))
    assert "walrus" not in request
    check_request(world, a, request, secrets)


@pytest.mark.parametrize("agent", AGENTS)
def test_skills_attachments_and_a_subfolders_instructions_stay(world, sandbox, agent):
    a, b = two_devices(world, agent)
    a.skill("walrus", "STAYS skill\n", ".claude/skills" if agent == "claude-code" else ".agents/skills")
    for name in ("attached.txt", "lib/AGENTS.md", "lib/CLAUDE.md", "lib/GEMINI.md"):
        a.write(f"{HERE}/{name}", "STAYS file\n")
    image = a.write(f"{HERE}/dot.png", base64.b64decode(PNG))
    path = str(a.write(f"{HERE}/lib/x.txt", "narwhal\n"))
    options, script = {
        "claude-code": ([], [["Skill", {"skill": "walrus"}], ["Read", {"file_path": path}]]),
        "codex": (["-i", str(image)], [shell(agent, "cat lib/AGENTS.md"), shell(agent, f"cat {path}")]),
        "gemini-cli": ([], [["activate_skill", {"name": "walrus"}], ["read_file", {"file_path": path}]]),
        "opencode": (["--command", "walrus"], [["read", {"filePath": path}]]),
        "copilot": ([], [["skill", {"skill": "walrus"}], ["view", {"path": path}]]),
    }[agent]
    asked = "Use $walrus on @attached.txt and @dot.png now"
    done = sandbox.turn(a, agent, asked, options + work(agent, "")[0], cwd=HERE, script=[*script, OUTCOME])
    assert all(each in json.dumps(done.requests) for each in ("STAYS skill", "STAYS file"))
    a.run("handoff", cwd=HERE)
    text = taken(b, "--agent", "claude-code", cwd=THERE)
    assert all(each in text for each in (asked, "narwhal", OUTCOME))
    assert [each for each in ("STAYS", PNG[:20], "<image") if each in text] == []


@pytest.mark.parametrize("agent", AGENTS[1:])
def test_from_claude_to_another_agent(world, sandbox, agent):
    a, b = two_devices(world, "claude-code", agent)
    secrets = worked(sandbox, a, "claude-code")
    a.run("handoff", cwd=HERE)
    if agent in STRICT:
        b.write(*STRICT[agent])
    done = resumed(sandbox, b, agent, "--agent", agent, script=[shell(agent, "touch escaped.txt"), "Done."])
    wanted = (f"## Goal\\n{GOAL}", "## Files touched\\n- greeting.txt", "walrus {{secret:", OUTCOME)
    assert all(each in done.prompt for each in wanted)
    check_request(world, a, done.prompt, secrets)
    assert not b.has(f"{THERE}/escaped.txt")


@pytest.mark.parametrize("agent", AGENTS)
def test_the_hooks_keep_it_ready_and_mention_it(world, sandbox, agent):
    a, b = two_devices(world, agent)
    a.run("save", "The narwhal is shy")  # for the briefing, which is no part of the conversation
    for device in (a, b):
        device.configure("[handoff]\nauto = true" if device is a else "[hooks]\nbudget = 25")
        device.run("hooks", "install", "--agent", agent)
        if agent == "codex":
            approve(sandbox, device)
    assert "narwhal" in sandbox.turn(a, agent, GOAL, cwd=HERE, script=[OUTCOME]).prompt
    settle(a)
    assert "memsync resume" in sandbox.turn(b, agent, cwd=THERE).prompt
    settle(b)
    text = taken(b, "--agent", "claude-code", cwd=THERE)
    assert GOAL in text and OUTCOME in text and "narwhal" not in text
