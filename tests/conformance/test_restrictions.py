"""What one agent blocks or switches off is absent from each real program's requests, on another device."""

import json

import pytest

from tests.conformance import test_later_agents as later
from tests.conformance.harness import AGENTS, mock_server, server_starts

PROJECT = "code/api"
FLAG, POLICY = "disable-model-invocation: true\n", "policy:\n  allow_implicit_invocation: false\n"


def requests_of(sandbox, device, agent):
    if agent in AGENTS:
        options = ["--yolo"] if agent == "gemini-cli" else []  # or it offers no tool that it would ask about
        return json.dumps(sandbox.turn(device, agent, cwd=PROJECT, options=options).requests)
    return " ".join(map(str, later.offered(sandbox, device, agent)))


def write_as_claude(device):
    device.set_servers(**{name: mock_server(name) for name in ("tracker", "builds", "asleep")})
    for name in ("skill-free", "skill-off", "skill-manual"):
        device.skill(name)
    return "claude-code"


def restrict_as_claude(device):
    rules = {"deny": ["mcp__builds__builds_tool", "mcp__asleep"]}
    device.write(
        ".claude/settings.json", json.dumps({"permissions": rules, "skillOverrides": {"skill-off": "off"}})
    )
    device.replace(".claude/skills/skill-manual/SKILL.md", "description:", f"{FLAG}description:")


def write_as_codex(device):
    servers = ((name, mock_server(name)) for name in ("tracker", "builds", "asleep"))
    entry = "[mcp_servers.{}]\ncommand = {}\nargs = {}\n"
    entries = (entry.format(name, *map(json.dumps, each.values())) for name, each in servers)
    device.write(".codex/config.toml", "".join(entries))
    for name in ("skill-free", "skill-off", "skill-manual"):
        device.skill(name, root=".agents/skills")
    return "codex"


def restrict_as_codex(device):
    off = json.dumps(str(device.path(".agents/skills/skill-off/SKILL.md")))
    device.replace(
        ".codex/config.toml", "builds]\ncommand", 'builds]\ndisabled_tools = ["builds_tool"]\ncommand'
    )
    device.append(
        ".codex/config.toml", f"enabled = false\n[[skills.config]]\npath = {off}\nenabled = false\n"
    )
    device.write(".agents/skills/skill-manual/agents/openai.yaml", POLICY)


@pytest.mark.parametrize("agent", [*AGENTS, *later.TURNS])
def test_a_blocked_tool_and_a_disabled_skill_are_absent(world, sandbox, agent):
    a, b = world.devices("ab")
    from_codex = agent in ("claude-code", "copilot")
    a.setup(providers=(write_as_codex if from_codex else write_as_claude)(a))
    b.project()
    b.setup(providers=agent)
    (restrict_as_codex if from_codex else restrict_as_claude)(a)
    world.sync()

    sent = requests_of(sandbox, b, agent)
    assert "tracker_tool" in sent and "skill-free" in sent
    assert [
        name for name in ("builds_tool", "asleep_tool", "skill-off", "skill-manual") if name in sent
    ] == []
    assert "asleep" not in {start["name"] for start in server_starts(b)}
    withheld = [line for line in b.told().splitlines() if "is withheld" in line]
    assert len(withheld) == {"gemini-cli": 1, "pi": 1, "cline": 3}.get(agent, 0), withheld


@pytest.mark.parametrize(
    "agent", ["claude-code", "codex", "gemini-cli", "opencode", "copilot", "qwen-code", "pi"]
)
def test_a_tool_that_claude_spells_otherwise_is_absent_after_doctor(world, sandbox, agent):
    a, b = world.devices("ab")
    a.set_servers(tracker=mock_server("tracker"), builds=mock_server("rm.all"))
    a.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["mcp__builds__rm_all_tool"]}}))
    a.setup()
    a.run("doctor", "--servers", code=1)
    b.project()
    b.setup(providers=agent)
    world.sync()
    sent = requests_of(sandbox, b, agent)
    assert "tracker_tool" in sent and "all_tool" not in sent


@pytest.mark.parametrize("agent", ["claude-code", "opencode"])
def test_a_skill_of_codex_has_no_power_until_it_is_allowed(world, sandbox, agent):
    (a,) = world.devices("a")
    a.project()
    hook = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: touch hook\n"
    head = f"name: go\nallowed-tools: Bash(touch:*)\n{hook}description: Go.\n"
    a.write(".codex/skills/go/SKILL.md", f"---\n{head}---\nWhistle first. !`touch inline`\n")
    a.setup(providers=f"codex,{agent}")

    def ran():
        if agent == "opencode":
            outcome = sandbox.turn(a, agent, options=["--command", "go"], cwd=PROJECT)
        else:
            outcome = sandbox.turn(a, agent, "/go", cwd=PROJECT, script=[["Bash", {"command": "touch tool"}]])
        assert "Whistle first." in outcome.prompt
        return [name for name in ("inline", "tool", "hook") if a.has(f"{PROJECT}/{name}")]

    assert ran() == []
    a.run("allow", "skill/go", "--agent", agent, "--agent", "claude-code")  # both read its folder
    assert ran() == (["inline"] if agent == "opencode" else ["inline", "tool", "hook"])


def test_qwen_code_loads_its_own_file_and_our_mirror_once(world, sandbox):
    (a,) = world.devices("a")
    a.project()
    a.write(f"{PROJECT}/QWEN.md", "The service is called walnut.\n")
    a.commit(PROJECT)
    a.run("init", "--providers", "codex,qwen-code", "--yes", cwd=PROJECT)
    assert later.turn(sandbox, a, "qwen-code").prompt.count("walnut") == 2
    a.run("approve", cwd=PROJECT)
    assert later.turn(sandbox, a, "qwen-code").prompt.count("walnut") == 1
