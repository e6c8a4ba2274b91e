"""A skill does no more in one agent than in the one that it was written for, and no file is loaded twice."""

import pytest

from memsync.formats.restrictions import powers

TOOLS = "allowed-tools: Bash(git:*)\n"
GATE = "hooks:\n  PreToolUse:\n    - hooks:\n\n        - command: check\n"
CLAUDE, CODEX = ".claude/skills/{}/SKILL.md", ".agents/skills/{}/SKILL.md"


def skill(name, head, body="Go.\n"):
    return f"---\nname: {name}\n{head}description: Any.\n---\n{body}"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("power", "text", "has", "can_go"),
    [
        ("allowed-tools", skill("a", TOOLS), True, True),
        ("allowed-tools", "\ufeff" + skill("a", '"allowed-tools" :\n- Read\n# why\n- Bash\n'), True, True),
        ("allowed-tools", skill("a", "allowed-tools: [\n  Read,\n]\n" + TOOLS), True, True),
        ("allowed-tools", skill("a", f"metadata:\n  {TOOLS}", TOOLS), False, True),
        ("allowed-tools", "---\n{name: a, allowed-tools: Bash}\n---\n", True, False),
        ("allowed-tools", f"---\n  name: a\n  {TOOLS}---\n", True, False),
        ("hooks", skill("a", GATE), True, True),
        ("commands", "!`ls` and x!`pwd`\n```!\ndate\n```", True, True),
        ("commands", "No `#REF!` or `#N/A`.\n", False, True),
    ],
)
def test_a_power_is_taken_away_and_read_back(power, text, has, can_go, end):
    data = text.replace("\n", end).encode()
    marked = powers.without(power, data)
    assert (bool(powers.lines_of(power, data)), not powers.lines_of(power, marked)) == (has, can_go)
    assert powers.is_without(power, marked) == (marked != data) == (has and can_go)
    assert powers.whole(marked) == data
    if has and can_go:
        assert not any(
            word in line for line in marked.splitlines() if line[:1] != b"#" for word in (b"Bash", b"check")
        )


def test_a_power_reaches_only_the_agents_that_had_it_or_are_allowed_it(world):
    a, b = world.devices("ab")
    texts = {name: skill(name, TOOLS, "See !`git status`.\n") for name in ("codex", "claude")}
    for name, text in texts.items():
        a.write((CLAUDE if name == "claude" else CODEX).format(name), text)
    a.write(CODEX.format("odd"), "---\n{name: odd, allowed-tools: Bash}\n---\nGo.\n")
    a.write(CLAUDE.format("gated"), skill("gated", GATE))
    a.setup(providers="codex,claude-code")
    output = a.told()
    assert "memsync allow skill/codex --agent claude-code" in output
    assert "odd is withheld from claude-code" in output and "gated is withheld from codex" in output
    b.setup(providers="claude-code,opencode")

    def whole(device):
        return [name for name, text in texts.items() if device.read(CLAUDE.format(name)) == text]

    assert whole(a) == whole(b) == ["claude"] and b.read(CLAUDE.format("gated")) == skill("gated", GATE)
    assert "\nallowed-tools" not in b.read(CLAUDE.format("codex")) and "!`" not in b.read(
        CLAUDE.format("codex")
    )

    # An edit of such a copy takes nothing from the skill, and gives the copy nothing.
    b.replace(CLAUDE.format("codex"), "See", "Read")
    texts["codex"] = texts["codex"].replace("See", "Read")
    world.sync()
    assert a.read(CODEX.format("codex")) == texts["codex"] and whole(a) == whole(b) == ["claude"]

    a.write(CODEX.format("later"), skill("later", TOOLS))
    a.path(".claude/skills/later").symlink_to(a.path(".agents/skills/later"))
    a.run("allow", "skill/codex", "--agent", "claude-code")
    world.sync()
    assert whole(a) == ["codex", "claude"] and b.read(CLAUDE.format("later")) == skill("later", TOOLS)
    assert "\nallowed-tools" in b.read(CLAUDE.format("codex")) and "!`" not in b.read(CLAUDE.format("codex"))
    a.run("allow", "skill/codex", "--agent", "claude-code", "--undo")
    assert whole(a) == ["claude"]
    world.sync()
    assert [(each.json("sync")["changes"], each.pending()) for each in (a, b)] == [([], [])] * 2


def test_a_mark_that_a_person_keeps_holds_everywhere_and_one_that_they_remove_is_gone(world):
    a, b = world.devices("ab")
    texts = {name: skill(name, TOOLS, "See !`git status`.\n") for name in ("widened", "lifted", "updated")}
    for name, text in texts.items():
        a.write(CODEX.format(name), text)
    a.write(CLAUDE.format("dotfiles"), powers.without("allowed-tools", skill("dotfiles", TOOLS).encode()))
    a.setup(providers="claude-code,codex")
    a.replace(CLAUDE.format("widened"), "git:*", "*")
    a.write(CLAUDE.format("lifted"), texts["lifted"])
    for path in (CLAUDE, CODEX):  # as an installer does
        a.write(path.format("updated"), texts["updated"].replace("git:*", "gh:*"))
    saved = {name: a.read(CLAUDE.format(name)) for name in (*texts, "dotfiles")}
    a.sync()
    b.setup(providers="claude-code")
    for device in (a, b):
        assert {name: device.read(CLAUDE.format(name)) for name in saved} == saved
    assert b"memsync: not" not in world.everything()
    b.run("allow", "skill/dotfiles", "--agent", "claude-code")
    assert b.read(CLAUDE.format("dotfiles")) == skill("dotfiles", TOOLS)


def test_a_key_written_beside_the_marked_one_takes_its_place(world):
    a, b = world.devices("ab")
    a.write(CODEX.format("git"), skill("git", "allowed-tools:\n  - Bash\n"))
    for device in (a, b):
        device.setup(providers="claude-code,codex")
    b.replace(CLAUDE.format("git"), "description:", "allowed-tools: Read\ndescription:")
    b.sync()
    world.sync()
    expected = skill("git", "# allowed-tools:\n#   - Bash\nallowed-tools: Read\n")
    assert [a.read(CODEX.format("git")), a.read(CLAUDE.format("git"))] == [expected] * 2
    assert powers.whole(b.read(CLAUDE.format("git")).encode()).decode() == expected
    assert "\nallowed-tools: Read" in b.read(CLAUDE.format("git"))
    assert "goes without" not in a.told() + b.told()


def test_only_the_removal_of_a_mark_allows_a_power(world):
    a, b = world.devices("ab")
    a.write(CODEX.format("git"), skill("git", TOOLS))
    for device in (a, b):
        device.setup(providers="claude-code,codex")
    b.replace(CLAUDE.format("git"), "git:*", "gh:*")
    b.sync()
    b.replace(CLAUDE.format("git"), "# memsync: not allowed here: ", "")
    b.sync()
    assert "\nallowed-tools" in b.read(CLAUDE.format("git")) and "goes without" not in b.told()

    # Another edit of that copy does not undo an `--undo` that it crosses.
    a.run("allow", "skill/git", "--agent", "claude-code", "--undo")
    b.append(CLAUDE.format("git"), "More.\n")
    b.sync()
    a.sync()
    for text in (device.read(CLAUDE.format("git")) for device in (a, b)):
        assert "More." in text and "\nallowed-tools" not in text


def test_a_file_that_its_agent_loads_beside_our_mirror_goes_on_one_answer(world):
    (a,) = world.devices("a")
    a.project()
    for folder in ("code/api", "code/api/pkg"):
        a.write(f"{folder}/QWEN.md", f"This is {folder}.\n")
    a.commit("code/api")
    output = a.run("init", "--providers", "codex,qwen-code", "--yes", cwd="code/api")
    root, nested = sorted(a.pending(cwd="code/api"), key=lambda each: "pkg" in each["summary"])
    assert output.count("loads the same text") == 2
    a.run("approve", root["id"], cwd="code/api")
    a.run("reject", nested["id"], cwd="code/api")
    a.sync(cwd="code/api")
    assert not a.has("code/api/QWEN.md") and a.has("code/api/pkg/QWEN.md") and not a.pending(cwd="code/api")
    assert a.read("code/api/AGENTS.md") == "This is code/api.\n"
