import json

import pytest

from tests.world import fake_token


@pytest.fixture
def a(world):
    (device,) = world.devices("a")
    for folder in ("old", "new"):
        device.project(folder, f"https://git.example.invalid/{folder}")
    device.write("old/CLAUDE.md", "# Rules\n\n- theirs\n")
    device.write("old/.cursor/rules/ts.mdc", "---\nglobs: *.ts\nalwaysApply: false\n---\n- strict\n")
    device.write(f"{device.skill('deploy', root='old/.claude/skills')}/run.sh", "#!/bin/sh\n", 0o755)
    device.token = fake_token()
    device.write(
        "old/.mcp.json", json.dumps({"mcpServers": {"s": {"command": "s", "env": {"TOKEN": device.token}}}})
    )
    device.write(f"{device.memory('old')}/fact.md", "- fact\n")
    return device


def imported(device, *arguments):
    output = device.run("import", device.path("old"), *arguments, cwd="new")
    before = device.files()
    device.run("import", device.path("old"), *arguments, cwd="new")
    assert device.files() == before
    return output


def test_everything_arrives_once_and_no_secret_with_it(a):
    before = a.files()
    assert "skill deploy" in imported(a, "--dry-run")
    assert a.files() == before
    imported(a)
    for name in ("CLAUDE.md", ".cursor/rules/ts.mdc", ".claude/skills/deploy/run.sh"):
        assert a.read(f"new/{name}") == a.read(f"old/{name}")
    assert a.read(f"{a.memory('new')}/fact.md") == "- fact\n"
    assert json.loads(a.read("new/.mcp.json"))["mcpServers"]["s"]["env"] == {"TOKEN": "${TOKEN}"}


@pytest.mark.parametrize(
    ("strategy", "lines"),
    [
        ("prompt", ["- mine"]),
        ("skip", ["- mine"]),
        ("skip,", ["- mine"]),
        ("replace", ["- theirs"]),
        ("append", ["- mine", "- theirs"]),
    ],
)
def test_strategies(a, strategy, lines):
    a.write("new/AGENTS.md", "# Rules\n\n- mine\n")
    imported(a, "--strategy", strategy)
    assert sorted(a.read("new/AGENTS.md").splitlines()[2:]) == lines


def test_from_to_and_resources(a):
    imported(a, "--from", "cursor", "--to", "claude-code", "--resources", "memory", "--tier", "project")
    assert "*.ts" in a.read("new/.claude/rules/ts.md")
    assert not any(a.has(f"new/{name}") for name in (".cursor", ".mcp.json", ".claude/skills"))
    assert not a.has(a.memory("new"))


def test_a_replaced_file_can_be_restored_with_no_setup(a):
    a.write("new/CLAUDE.md", "- mine\n")
    imported(a, "--strategy", "replace")
    a.run("restore", "CLAUDE.md", cwd="new")
    assert a.read("new/CLAUDE.md") == "- mine\n"


def test_a_subagent_is_imported_for_its_own_agent_only(a):
    for agent in ("claude", "opencode"):
        a.write(f"old/.{agent}/agents/x.md", f"For {agent}.\n")
    assert "no agent here has a place" in imported(a, "--from", "claude-code", "--to", "opencode")
    assert not a.has("new/.opencode/agents")
    imported(a)
    assert all(a.read(f"new/.{agent}/agents/x.md") == f"For {agent}.\n" for agent in ("claude", "opencode"))


@pytest.mark.parametrize("is_set_up", [False, True])
def test_a_server_keeps_its_restrictions_or_is_left_out(a, is_set_up):
    a.write("old/.claude/settings.json", '{"permissions": {"deny": ["mcp__s__delete"]}}')
    servers = {
        "db": {"command": "db", "excludeTools": ["drop"]},
        "few": {"command": "few", "includeTools": ["read"]},
    }
    a.write("old/.gemini/settings.json", json.dumps({"mcpServers": servers}))
    if is_set_up:
        a.setup()
    before = a.files()
    imported(a, "--dry-run")
    assert a.files() == before
    imported(a, "--from", "claude-code")
    assert "differs" not in imported(a, "--from", "claude-code")
    assert "would allow" in imported(a, "--from", "gemini-cli", "--to", "claude-code")
    assert json.loads(a.read("new/.mcp.json"))["mcpServers"].keys() == {"s", "db"}
    denied = json.loads(a.read("new/.claude/settings.local.json"))["permissions"]["deny"]
    assert denied == ["mcp__s__delete", "mcp__db__drop"]


def test_a_skill_gains_no_power(a):
    text = "---\nname: {}\ndescription: Any\n{}allowed-tools: Bash\n---\nGo.\n".format
    mark = "# memsync: not allowed here: "
    a.write("old/.gemini/skills/idle/SKILL.md", text("idle", ""))
    a.write("old/.claude/skills/meant/SKILL.md", text("meant", ""))
    a.write("old/.claude/skills/marked/SKILL.md", text("marked", mark))
    imported(a, "--to", "claude-code")
    for name, start in {"idle": mark, "meant": "", "marked": mark}.items():
        assert a.read(f"new/.claude/skills/{name}/SKILL.md") == text(name, start)


@pytest.mark.parametrize("is_set_up", [False, True])
def test_a_skill_is_left_out_where_it_would_lose_a_limit(a, is_set_up):
    heads = {"manual": "disable-model-invocation: true\n", "fenced": "disallowed-tools: Bash\n", "off": ""}
    for name, head in heads.items():
        a.write(
            f"old/.claude/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Any\n{head}---\nGo.\n"
        )
    a.write("old/.claude/settings.local.json", '{"skillOverrides": {"off": "off"}}')
    if is_set_up:
        a.setup(providers="claude-code,codex")

    def skills(root):
        return {path.parent.name for path in a.path("new").glob(f"{root}/skills/*/SKILL.md")}

    assert "the model to start it" in imported(a, "--to", "codex")
    assert skills(".*") == {"deploy"}
    a.remove("new/.agents")
    assert "switched off" in imported(a, "--to", "claude-code")
    assert skills(".claude") == {"deploy", "manual", "fenced"}
