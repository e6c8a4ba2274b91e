"""The release made copies that are looser than their items, and knows nothing of restrictions."""

import json

from tests.released.fleet import Member
from tests.released.test_fleet import pytestmark, release, tree  # noqa: F401

CODEX, CLAUDE = ".codex/config.toml", ".claude/settings.json"


def test_its_copies_are_tightened_or_stay_until_one_answer(world, release, tree):  # noqa: F811
    a, b = Member(world, "a", release), Member(world, "b", release)
    lists = {
        "db": 'disabled_tools = ["drop"]',
        "go": 'enabled_tools = ["x"]',
        "stay": 'enabled_tools = ["x"]',
    }
    a.write(CODEX, "".join(f'[mcp_servers.{name}]\ncommand = "x"\n{line}\n' for name, line in lists.items()))
    manual = f"{a.skill('ship')}/SKILL.md"
    a.replace(manual, "description:", "disable-model-invocation: true\ndescription:")
    a.skill("idle")
    a.write(CLAUDE, '{"skillOverrides": {"idle": "off"}}')
    for device in (a, b):
        device.setup(providers="claude-code,codex")
    before = a.servers("codex")

    a.install(tree)
    a.sync()
    assert json.loads(a.read(CLAUDE))["permissions"] == {"deny": ["mcp__db__drop"]}
    assert a.has(".agents/skills/ship/agents/openai.yaml") and "idle/SKILL.md" in a.read(CODEX)
    assert set(a.servers()) == set(lists) and [each["kind"] for each in a.pending()] == ["looser"] * 2
    a.run("approve", "go")
    a.run("reject", "stay")
    assert set(a.servers()) == {"db", "stay"} and a.pending() == []

    # The release's edits take no restriction away, and it loses nothing.
    b.sync()
    b.set_servers(db={"command": "y"})
    b.append(".agents/skills/idle/SKILL.md", "More.\n")
    world.sync()
    before["db"]["command"] = "y"
    assert a.servers("codex") == b.servers("codex") == before and set(b.servers()) == set(lists)
    assert "idle/SKILL.md" in a.read(CODEX) and "mcp__db__drop" in a.read(CLAUDE)
    assert not b.has(".claude/skills/ship/agents")

    b.install(tree)
    b.sync()
    assert json.loads(b.read(CLAUDE)) == json.loads(a.read(CLAUDE))
    assert ["go" in each["summary"].split() for each in b.pending()] == [True]


def test_its_copy_keeps_a_skills_power_until_one_answer(world, release, tree):  # noqa: F811
    a, line = Member(world, "a", release), "\nallowed-tools: Bash\n"
    for name, root in {"go": ".agents", "stay": ".agents", "own": ".claude"}.items():
        a.replace(f"{a.skill(name, root=f'{root}/skills')}/SKILL.md", "\ndescription:", f"{line}description:")
    a.setup(providers="claude-code,codex")
    a.install(tree)
    a.sync()

    def with_power():
        return [name for name in ("go", "stay", "own") if line in a.read(f".claude/skills/{name}/SKILL.md")]

    assert with_power() == ["go", "stay", "own"] and len(a.pending()) == 2
    assert "withheld" not in a.run("approve", "go")
    a.run("reject", "stay")
    assert with_power() == ["stay", "own"] and a.pending() == []


def test_a_mark_that_it_publishes_is_no_part_of_the_skill(world, release, tree):  # noqa: F811
    a, b = Member(world, "a", release), Member(world, "b", release)
    own, copy = f"{a.skill('go', root='.agents/skills')}/SKILL.md", ".claude/skills/go/SKILL.md"
    a.replace(own, "description:", "allowed-tools: Bash\ndescription:")
    text = a.read(own)
    for device in (a, b):
        device.setup(providers="claude-code,codex")
    a.install(tree)
    a.run("approve", "--all")
    b.write(copy, a.read(copy) + "More.\n")  # as a dotfiles tool does
    b.sync()
    a.sync()
    assert a.read(own) == text + "More.\n" and "\nallowed-tools" not in a.read(copy)
    a.run("allow", "skill/go", "--agent", "claude-code")
    assert a.read(copy) == a.read(own) and a.json("sync")["changes"] == []
