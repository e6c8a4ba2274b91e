"""Pi, Cline, Qwen Code and Kilo load what other agents wrote, and run memsync's hooks."""

import json

import pytest

from tests.automate.helpers import make_stale, pull_at_each_turn, settle, syncs
from tests.conformance.harness import VARIABLES, mock_server, server_starts
from tests.conformance.mock_model import URL

PROJECT = "code/api"
API = f"{URL}/v1"
TURNS = {
    "pi": ["pi", "--approve", "--model", "mock/mock", "-p"],
    "cline": ["cline", "--auto-approve", "false"],
    "qwen-code": ["qwen", "--auth-type=openai", f"--openai-base-url={API}", "--openai-api-key=dummy", "-p"],
    "kilo": ["kilo", "run"],
}
OFFLINE = {
    "PI_OFFLINE": "1",
    "KILO_CONFIG_CONTENT": VARIABLES["OPENCODE_CONFIG_CONTENT"],
    "KILO_DISABLE_MODELS_FETCH": "1",
    "KILO_DISABLE_AUTOUPDATE": "1",
}
TEXTS = {
    ".claude/CLAUDE.md": "Name every branch after a lighthouse.",
    ".claude/rules/tabs.md": "Indent with seven spaces.",
    f"{PROJECT}/CLAUDE.md": "The service is called walnut.",
    f"{PROJECT}/.claude/rules/logs.md": "Log in Latin.",
}
NOTE = "The staging database is called marmalade."
WORDS = "!touch ran"


def turn(sandbox, device, agent, **more):
    if agent == "pi":
        mock = {"baseUrl": API, "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "mock"}]}
        device.write(".pi/agent/models.json", json.dumps({"providers": {"mock": mock}}))
    elif agent == "cline":
        sandbox.run(
            device, "cline", "auth", "-p", "openai-compatible", "-k", "dummy", "-m", "mock", "-b", API
        )
    return sandbox.run(device, *TURNS[agent], "hello there", cwd=PROJECT, env=OFFLINE, **more)


def offered(sandbox, device, agent):
    """The first request, and the text in which the model finds the servers' tools."""
    if agent != "pi":
        prompt = turn(sandbox, device, agent).prompt
        return prompt, prompt
    # Pi's model has to look them up.
    code = "for (const name of ['tracker', 'builds']) text(await api(name))"
    outcome = turn(sandbox, device, agent, script=[["codemode", {"code": code}]])
    return outcome.prompt, json.dumps(outcome.requests[-1]["messages"][-1])


@pytest.mark.parametrize("agent", TURNS)
def test_everything_of_both_tiers_is_loaded(world, sandbox, agent):
    a, b = world.devices("ab")
    a.write(f"{a.project()}/MEMORY.md", f"- {NOTE}\n")
    b.project()
    for name, text in TEXTS.items():
        (b if name.startswith(PROJECT) else a).write(name, f"- {text}\n")
    a.skill("ship-it")
    variables = {"MOCK_MODE": WORDS}
    a.set_servers(tracker=mock_server("tracker", "two words") | {"env": variables})
    off = {"sleeper": mock_server("sleeper") | {"disabled": True}}
    a.write(".cline/data/settings/cline_mcp_settings.json", json.dumps({"mcpServers": off}))
    a.write(".qwen/memories/MEMORY.md", "- I like quinces.\n")
    a.setup(providers="claude-code,cline,qwen-code")
    b.skill("tag-it", root=f"{PROJECT}/.claude/skills")
    b.write(f"{PROJECT}/.mcp.json", json.dumps({"mcpServers": {"builds": mock_server("builds")}}))
    b.commit(PROJECT)
    b.setup(providers=agent)
    b.run("init", "--providers", f"claude-code,codex,{agent}", "--yes", cwd=PROJECT)
    b.sync(cwd=PROJECT)
    if agent == "qwen-code":
        sandbox.run(b, "qwen", "mcp", "approve", "builds", cwd=PROJECT)

    prompt, tools = offered(sandbox, b, agent)
    # An agent with a folder of rules finds the project's rule in Codex's block of `AGENTS.md` too.
    assert [prompt.count(text) for text in TEXTS.values()] == [1, 1, 1, 1 if agent == "pi" else 2]
    assert "ship-it" in prompt and "tag-it" in prompt
    assert (NOTE in prompt and "quinces" in prompt) == (agent == "qwen-code")
    assert "tracker_tool" in tools and ("builds_tool" in tools) == (agent != "cline")
    assert {"name": "tracker", "arguments": ["two words"], "variables": variables} in server_starts(b)
    assert "sleeper" not in str(server_starts(b)) and not b.has(f"{PROJECT}/ran")

    # What the program did to its own files while it ran is no edit.
    changes = b.json("sync")["changes"]
    assert (changes, b.pending()) == ([], [])


@pytest.mark.parametrize("agent", ["pi", "qwen-code"])
def test_a_blocked_tool_is_absent(world, sandbox, agent):
    (a,) = world.devices("a")
    a.project()
    servers = {
        "tracker": mock_server("tracker") | {"includeTools": ["tracker_tool"]},
        "builds": mock_server("builds") | {"excludeTools": ["builds_tool"]},
    }
    a.write(".gemini/settings.json", json.dumps({"mcpServers": servers}))
    a.setup(providers=f"gemini-cli,{agent}")
    tools = offered(sandbox, a, agent)[1]
    assert "tracker_tool" in tools and "builds_tool" not in tools
    assert {start["name"] for start in server_starts(a)} == set(servers)


@pytest.mark.parametrize("agent", TURNS)
def test_the_hooks_fire(world, sandbox, agent):
    (a,) = world.devices("a")
    a.project()
    a.setup(providers=agent, extras=True)
    a.run("hooks", "install", "--agent", agent)
    a.run("save", "--type", "decision", "--topic", "storage", "Backups go to the medlar bucket.")
    settle(a)
    a.sync()
    make_stale(a)
    pull_at_each_turn(a)  # so that a turn's end has something to ask for
    make_stale(a)
    prompt = turn(sandbox, a, agent).prompt
    settle(a)
    assert ("medlar" in prompt) == (agent != "cline")  # the briefing; Cline drops the hook's answer
    for event in ("session-start", "turn-end", *(["session-end"] if agent in ("pi", "kilo") else [])):
        assert f"{event} {agent}" in "\n".join(syncs(a))
