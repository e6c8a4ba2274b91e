"""What only shows when settings, scripts, blocks, projects and commands are used together."""

import json

from memsync.fast.snapshot import Snapshot
from memsync.system.environment import Environment
from tests.situations.test_settings import change, group, read

API, TWO = "code/api", "claude-code,codex"


def is_idle(device):
    device.sync()
    is_quiet = device.sync().strip() == "Up to date."
    return is_quiet and Snapshot.load(Environment(device.environment, str(device.home))).unchanged()


def test_a_script_goes_once_its_hook_has_and_a_wipe_takes_neither(world):
    a, b = world.devices("ab")
    scripts = [".claude/one.sh", ".claude/two.sh", ".claude/three.sh"]
    hooks = [group(f"sh ~/{each}") for each in scripts]
    for each in scripts:
        a.write(each, f"echo {each}\n")
    change(a, hooks={"Stop": hooks})
    a.setup(), b.setup()

    change(b, hooks={"Stop": hooks[1:]})
    b.sync(), a.sync()
    b.remove(scripts[0])
    assert "Needs you" not in b.sync()
    assert "!" not in a.sync() and not a.has(scripts[0])

    a.remove(scripts[1])
    a.sync(), a.run("approve")
    assert "stays while" in b.sync() and is_idle(b)
    change(b, hooks={"Stop": hooks[2:]})
    b.sync()
    assert not b.has(scripts[1])

    b.remove(".claude/settings.json"), b.remove(scripts[2])
    assert "three.sh was deleted" in b.sync()
    a.sync()
    assert a.has(scripts[2]) and read(a)["hooks"]["Stop"] == hooks[2:]


def test_ignored_files_reach_a_checkout_after_init_from_one_without(world):
    a, b = world.devices("ab")
    for device in (a, b):
        device.project()
        device.write(f"{API}/.gitignore", ".claude\n.agents\n.codex\n.mcp.json\n")
        device.setup(providers=TWO)
    a.run("init", cwd=API)
    rule, local = f"{API}/.claude/rules/x.md", f"{API}/.claude/settings.local.json"
    b.write(rule, "- one\n")
    skill = b.skill("ship", root=f"{API}/.claude/skills")
    b.write(f"{API}/.mcp.json", json.dumps({"mcpServers": {"db": {"command": "npx"}}}))
    change(b, local, permissions={"deny": ["WebSearch"]})
    b.sync(), a.sync()
    assert a.has(f"{API}/.agents/skills/ship/SKILL.md") and "db" in a.read(f"{API}/.codex/config.toml")
    assert read(a, local) == read(b, local)
    a.append(rule, "- two\n")
    a.sync(), b.sync()
    assert b.read(rule) == "- one\n- two\n" and b.has(skill)
    assert is_idle(a) and is_idle(b)


def test_what_is_no_trouble_is_not_told_as_trouble(world):
    (a,) = world.devices("a")
    a.write(".claude/rules/py.md", '---\npaths:\n  - "*.py"\n---\nUse hints.\n')
    a.write(".claude/rules/team/git.md", "Rebase.\n")
    a.path(".claude/skills").mkdir()
    a.path(".claude/skills/later").symlink_to(a.path("src/later"))
    output = a.setup(providers="claude-code,cline") + a.told()
    assert "not written" not in output and "link to nothing" in output
    assert all(text in a.read(".agents/AGENTS.md") for text in ("Use hints.", "Rebase."))
    assert is_idle(a)
    a.skill("later", root="src")
    assert "+ skill later" in a.sync()

    a.run("restore", "nothing", code=1)
    assert "failing" not in a.process("doctor").stdout


def test_a_server_without_its_program_waits_for_it_idly(world):
    a, b = world.devices("ab")
    a.set_servers(db={"command": str(a.write("opt/quince", "", 0o755))})
    a.setup(), a.remove("opt")
    assert b.setup(providers=TWO).count("quince is not on the PATH") == 1 and is_idle(b)
    program = b.write("bin/quince", "", 0o755)
    b.sync(env={"PATH": str(program.parent)})
    assert b.servers()["db"]["command"] == str(program)


def test_a_provider_switch_deletes_nothing_and_plain_edits_go_unasked(world):
    (a,) = world.devices("a")
    a.write(".claude/old.sh", "true\n"), a.write(".claude/agents/tester.md", "Test.\n")
    a.write(".claude/agents/other.md", "Other.\n")
    stored = {"verbose": True, "permissions": {"deny": ["WebFetch"]}}
    status = {"type": "command", "command": "sh ~/.claude/old.sh"}
    change(a, **stored, statusLine=status, env={"DISABLE_TELEMETRY": "1"})
    a.setup()
    a.path(".claude/old.sh").rename(a.path(".claude/new.sh")), a.remove(".claude/agents/tester.md")
    change(a, statusLine=status | {"command": "sh ~/.claude/new.sh"}, env=None)
    change(a, permissions={"deny": ["WebFetch", "WebSearch"]})
    assert "Needs you" not in a.sync()
    a.run("restore", "tester", "--yes")
    assert a.has(".claude/agents/tester.md")

    change(a, **stored, env={"ANTHROPIC_BASE_URL": "https://example.invalid"})
    assert "Published" not in a.sync()
    a.run("reject")
    assert read(a)["permissions"]["deny"] == ["WebFetch", "WebSearch"] and "env" in read(a)
