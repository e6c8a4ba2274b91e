"""A subagent or command of one agent, in the others."""

import shutil
import tomllib

from tests.world import API, fake_token

AGENTS = "claude-code,codex,gemini-cli,opencode,copilot"
CLAUDE, GEMINI, OPENCODE = ".claude", ".gemini", ".config/opencode"
REVIEWER = (
    "---\nname: reviewer\n# Mine.\ndescription: Reviews code\ntools: Read, Grep, Bash, mcp__db__query\n"
    "model: sonnet\ncolor: blue\n---\nYou review.\nBe kind.\n"
)
SHIP = "---\ndescription: Ship it\nallowed-tools: Bash(git:*)\n---\nState: !`git status`\nShip $ARGUMENTS.\n"
SHIPS = (
    f"{GEMINI}/commands/git/ship.toml",
    f"{OPENCODE}/commands/git/ship.md",
    ".codex/skills/git-ship/SKILL.md",
    ".copilot/skills/git-ship/SKILL.md",
)


def quiet(*devices):
    for device in devices:
        before, commits = device.files(), device.world.commits()
        device.sync()
        assert (device.files(), device.world.commits(), device.pending()) == (before, commits, [])


def test_copies_are_one_item_and_their_edits_flow_back(world):
    a, b = world.devices("ab")
    token = fake_token()
    a.write(f"{CLAUDE}/agents/reviewer.md", REVIEWER)
    a.write(f"{CLAUDE}/agents/README.md", "My subagents.\n")
    a.write(f"{CLAUDE}/commands/git/ship.md", f"{SHIP}Use {token}\n")
    output = a.setup(providers=AGENTS)
    b.setup(providers="gemini-cli,opencode")
    assert "withheld from codex" in output and not a.has(".codex/agents")
    assert (
        not a.has(f"{GEMINI}/agents/readme.md")
        and not a.has(".agents/skills")
        and not a.has(".claude/skills")
    )
    assert all(token in a.read(name) and "!" not in a.read(name) for name in SHIPS)
    assert token.encode() not in world.everything() and b"translated for" not in world.everything()
    assert "Ship {{args}}." in tomllib.loads(b.read(SHIPS[0]))["prompt"]
    quiet(a, b)

    b.replace(SHIPS[0], "State:", "Now:")
    b.replace(SHIPS[1], "Ship it", "Ship the branch")
    b.replace(f"{GEMINI}/agents/reviewer.md", "  - run_shell_command\n", "  - write_file\n")
    b.replace(f"{GEMINI}/agents/reviewer.md", "tools:", "temperature: 0.2\ntools:")
    b.replace(f"{GEMINI}/agents/reviewer.md", "Be kind.", "Be brief.")
    assert "now allows the tools write" in b.sync()
    a.replace(f"{CLAUDE}/agents/reviewer.md", "You review.", "You review diffs.")
    world.sync()
    edited = REVIEWER.replace("Bash, ", "").replace("kind", "brief").replace("review.", "review diffs.")
    assert a.read(f"{CLAUDE}/agents/reviewer.md") == edited
    shipped = SHIP.replace("State", "Now").replace("Ship it", "Ship the branch")
    assert a.read(f"{CLAUDE}/commands/git/ship.md") == f"{shipped}Use {token}\n"
    copy = b.read(f"{GEMINI}/agents/reviewer.md")
    assert "temperature: 0.2" in copy and "diffs" in copy and "write_file" not in copy
    assert "bash: deny" in b.read(f"{OPENCODE}/agents/reviewer.md")
    quiet(a, b)

    a.run("allow", "reviewer.md", "--agent", "codex")
    assert tomllib.loads(a.read(".codex/agents/reviewer.toml"))["name"] == "reviewer"
    a.remove(SHIPS[0])
    a.sync()
    [question] = a.pending()
    assert "deletes each original too" in question["summary"]
    assert a.has(f"{CLAUDE}/commands/git/ship.md")
    a.run("approve", question["id"])
    assert not any(map(a.has, (*SHIPS, f"{CLAUDE}/commands/git/ship.md", ".codex/skills/git-ship")))


def test_an_agents_own_comes_first_and_switches_take_copies_away(world):
    a, b = world.devices("ab")
    own = 'prompt = "Something else."\n'
    a.write(f"{CLAUDE}/commands/git/ship.md", SHIP)
    a.write(f"{CLAUDE}/agents/team/reviewer.md", REVIEWER)
    a.write(f"{CLAUDE}/agents/plan.md", "---\nname: plan\ndescription: Plans\n---\nPlan.\n")
    a.write(f"{GEMINI}/agents/other.md", "---\nname: reviewer\ndescription: Mine\n---\nMine.\n")
    a.setup(providers=f"{AGENTS},cursor")
    assert not any(map(a.has, (f"{GEMINI}/agents/reviewer.md", f"{CLAUDE}/agents/other.md")))
    assert not a.has(f"{OPENCODE}/agents/plan.md") and a.has(f"{GEMINI}/agents/plan.md")
    assert all(map(a.has, SHIPS)) and not a.has(".cursor/commands")  # it reads Codex's skills

    b.write(SHIPS[0], own)
    b.setup(providers="gemini-cli")
    a.sync()
    assert (a.read(SHIPS[0]), b.read(SHIPS[0]), a.read(f"{CLAUDE}/commands/git/ship.md")) == (own, own, SHIP)
    assert "Ship it" in a.read(SHIPS[1])
    quiet(a, b)

    a.configure('[mirror]\nopencode = false\n[keep]\n"subagent/plan" = { agents = ["claude-code"] }')
    a.sync()
    assert not any(map(a.has, (SHIPS[1], f"{GEMINI}/agents/plan.md"))) and a.has(SHIPS[2])
    a.skill("git-ship")
    a.sync()
    assert all("The git-ship skill" in a.read(name) for name in SHIPS[2:])
    assert not a.has(".codex/skills/git-ship/agents")
    assert a.read(f"{CLAUDE}/commands/git/ship.md") == SHIP and a.has(f"{CLAUDE}/agents/plan.md")
    quiet(a)


def test_copies_that_come_with_dotfiles_are_known_and_an_unmarked_one_is_separate(world):
    a, b = world.devices("ab")
    a.write(f"{GEMINI}/commands/go.toml", "# Mine.\nprompt = '''\nSee !{ls}.\nGo {{args}}.\n'''\n")
    a.write(".codex/prompts/old.md", "Fix $1.\n")
    a.setup(providers="claude-code,codex,gemini-cli")
    assert "disable-model-invocation: true" in a.read(f"{CLAUDE}/commands/go.md")
    assert "Fix $0." in a.read(f"{CLAUDE}/commands/old.md") and a.has(".codex/skills/old/agents/openai.yaml")
    for folder in (CLAUDE, ".codex"):
        shutil.copytree(a.path(folder), b.path(folder))
    b.setup(providers="claude-code,codex")
    quiet(a, b)
    assert b"translated for" not in world.everything()

    b.append(".codex/skills/go/SKILL.md", "Then stop.\n")
    b.remove(".codex/skills/go/agents")
    b.write(f"{CLAUDE}/commands/old.md", "My own.\n")
    b.sync()
    assert b.has(".codex/skills/go/agents/openai.yaml") and "Then stop." in b.read(
        ".codex/skills/go/SKILL.md"
    )
    a.sync()
    assert (
        a.read(f"{GEMINI}/commands/go.toml")
        == "# Mine.\nprompt = '''\nSee !{ls}.\nGo {{args}}.\nThen stop.\n'''\n"
    )
    assert (a.read(f"{CLAUDE}/commands/old.md"), a.read(".codex/prompts/old.md")) == (
        "My own.\n",
        "Fix $1.\n",
    )
    quiet(a, b)


def test_a_projects_are_translated_after_init_and_only_the_teams_copies_are_left_to_git(world):
    a, b = world.devices("ab")
    a.project()
    a.write("code/api/.gitignore", ".claude/commands/\n")
    a.write("code/api/.claude/agents/reviewer.md", REVIEWER)
    a.write("code/api/.claude/commands/git/ship.md", SHIP)
    a.commit("code/api")
    a.setup(providers="claude-code,codex,gemini-cli")
    assert not a.has("code/api/.gemini")
    a.run("init", cwd="code/api")
    a.run("sync", cwd="code/api")
    status = a.git("code/api", "status", "--porcelain", "-uall")
    assert ".gemini/agents/reviewer.md" in status and "ship" not in status
    assert a.has("code/api/.codex/skills/git-ship/agents/openai.yaml") and a.has(f"code/api/{SHIPS[0]}")
    a.commit("code/api")
    quiet(a)

    b.git("", "clone", "-q", a.path("code/api"), "code/api")
    b.git("code/api", "remote", "set-url", "origin", API)
    b.project()
    b.setup(providers="claude-code,codex,gemini-cli")
    b.run("sync", cwd="code/api")
    assert b.git("code/api", "status", "--porcelain") == "" and b.pending() == []
    b.replace(f"code/api/{SHIPS[0]}", "State", "Now")
    b.append("code/api/.gemini/agents/reviewer.md", "Be quick.\n")
    world.sync()
    assert a.read("code/api/.claude/commands/git/ship.md") == SHIP.replace("State", "Now")
    assert b.read("code/api/.claude/agents/reviewer.md") == f"{REVIEWER}Be quick.\n"
    assert b"You review" not in world.everything()

    b.commit("code/api")
    a.git("code/api", "pull", "-q", b.path("code/api"), "main")
    quiet(a)
    b.path("code/api/.claude/agents/reviewer.md").rename(b.path("code/api/.claude/agents/auditor.md"))
    b.sync()
    assert b.has("code/api/.gemini/agents/auditor.md") and not b.has("code/api/.gemini/agents/reviewer.md")


def test_files_as_windows_saves_them_and_a_restriction_that_comes_later(world):
    (a,) = world.devices("a")
    original = "\ufeffdescription = 'Go'\r\nprompt = '''\r\nGo.\r\n'''\r\n"
    a.write(f"{GEMINI}/commands/go.toml", original)
    a.write(
        f"{CLAUDE}/agents/x.md",
        "\ufeff---\r\nname: x\r\ndescription: X\r\n---\r\nAsk <private>Ann</private>.",
    )
    a.setup(providers="claude-code,codex,gemini-cli")
    assert "Ann" in a.read(".codex/agents/x.toml") and b"Ann<" not in world.everything()
    a.write(
        f"{CLAUDE}/commands/go.md",
        "\ufeff" + a.read(f"{CLAUDE}/commands/go.md").replace("\n", "\r\n") + "Stop.",
    )
    a.replace(f"{CLAUDE}/agents/x.md", "name: x", "name: x\r\ntools: Read")
    a.sync()
    assert a.read(f"{GEMINI}/commands/go.toml") == original.replace("Go.", "Go.\r\nStop.")
    assert not a.has(".codex/agents/x.toml") and "- read_file\n---\nAsk <private>Ann" in a.read(
        f"{GEMINI}/agents/x.md"
    )
    quiet(a)


def test_many_subagents_with_awkward_names_and_a_plugin_that_comes_later(world):
    (a,) = world.devices("a")
    for name in ("one", "two", "three", "four", "five"):
        a.write(
            f"{CLAUDE}/agents/{name}.md", REVIEWER.replace("reviewer", name).replace(", mcp__db__query", "")
        )
    a.write(f"{CLAUDE}/agents/日本.md", "---\ndescription: Any\n---\nGo.\n")
    for name in ("日本", "a/b", "a-b"):
        a.write(f"{CLAUDE}/commands/{name}.md", "Go.\n")
    a.write(f"{OPENCODE}/plugins/memsync.js", "")
    output = a.setup(providers=AGENTS)
    assert (output.count("withheld"), (output := a.told()).count("withheld")) == (1, 5)
    assert output.count("does not accept its name") == 2 and "a-b.md has the same name there" in output
    assert not any(map(a.has, (f"{GEMINI}/agents/日本.md", ".codex/skills/日本", ".copilot/skills/日本")))
    assert all(map(a.has, (f"{GEMINI}/commands/日本.toml", f"{OPENCODE}/agents/one.md")))

    a.write(f"{OPENCODE}/opencode.json", '{"plugin": ["deployer"]}')
    assert "the tools of its plugins" in a.sync() + a.told()
    assert not a.has(f"{OPENCODE}/agents/one.md") and a.has(f"{OPENCODE}/agents/日本.md")
    a.run("allow", "one.md", "--agent", "opencode")
    assert a.has(f"{OPENCODE}/agents/one.md") and not a.has(f"{OPENCODE}/agents/two.md")
    quiet(a)


def test_one_that_is_off_in_its_agents_settings_has_no_copy_on_any_device(world):
    a, b = world.devices("ab")
    for path in (
        f"{CLAUDE}/agents/one",
        f"{CLAUDE}/commands/two",
        f"{OPENCODE}/agents/three",
        f"{GEMINI}/agents/four",
    ):
        a.write(f"{path}.md", f"---\nname: {path.rpartition('/')[2]}\ndescription: Any\n---\nGo.\n")
    a.write(f"{GEMINI}/settings.json", '{"agents": {"overrides": {"four": {"enabled": false}}}}')
    a.write(f"{OPENCODE}/opencode.json", '{"permission": {"task": {"thr*": "deny"}}}')
    a.setup(providers="claude-code,gemini-cli,opencode")
    b.setup(providers="codex")
    assert not (a.has(f"{CLAUDE}/agents/three.md") or a.has(f"{CLAUDE}/agents/four.md"))
    assert not b.has(".codex/agents/three.toml")

    copies = [(a, f"{GEMINI}/agents/one.md"), (a, f"{GEMINI}/commands/two.toml")]
    copies += [(b, ".codex/agents/one.toml"), (b, ".codex/skills/two")]
    assert all(device.has(name) for device, name in copies)
    a.write(
        f"{CLAUDE}/settings.json",
        '{"permissions": {"deny": ["Agent(one)"]}, "skillOverrides": {"two": "off"}}',
    )
    assert "what the settings of claude-code forbid" in a.sync() + a.told()
    b.sync()
    assert not any(device.has(name) for device, name in copies)
    quiet(a, b)
    a.write(f"{CLAUDE}/settings.json", '{"skillOverrides": {"two": "user-invocable-only"}}')
    world.sync()
    assert all(device.has(name) for device, name in copies)


def test_a_switch_holds_on_other_devices_for_a_name_with_a_dot_or_a_slash(world):
    a, b = world.devices("ab")
    for name in ("on", "v1.2", "team/audit"):
        a.write(f"{OPENCODE}/agents/{name}.md", "---\ndescription: Any\n---\nGo.\n")
    a.write(f"{CLAUDE}/commands/deploy.prod.md", "Deploy.\n")
    a.write(f"{CLAUDE}/settings.json", '{"skillOverrides": {"deploy.prod": "off"}}')
    a.write(
        f"{OPENCODE}/opencode.json",
        '{"agent": {"v1.2": {"disable": true}, "team/audit": {"permission": {"bash": "deny"}}}}',
    )
    a.setup(providers="claude-code,opencode")
    b.setup(providers="gemini-cli")
    assert [path.name for path in b.path(GEMINI).glob("[ac]*s/*")] == ["on.md"]


def test_a_copy_takes_the_file_that_another_gives_up_in_the_same_sync(world):
    a, b = world.devices("ab")
    a.write(f"{CLAUDE}/agents/reviewer.md", REVIEWER)
    for folder, text in ((CLAUDE, "Claude's.\n"), (OPENCODE, "OpenCode's.\n")):
        a.write(f"{folder}/commands/go.md", text)
        a.write(f"{folder}/commands/stay.md", text)
    a.setup(providers="claude-code,opencode")
    b.setup(providers="claude-code,gemini-cli")
    assert "Claude's." in b.read(f"{GEMINI}/commands/go.toml")
    a.write(f"{CLAUDE}/agents/team/reviewer.md", REVIEWER)
    a.remove(f"{CLAUDE}/agents/reviewer.md")
    a.sync()
    b.sync()
    assert "team/" in a.read(f"{OPENCODE}/agents/reviewer.md") and "team/" in b.read(
        f"{GEMINI}/agents/reviewer.md"
    )
    a.remove(f"{CLAUDE}/commands/go.md")
    a.sync()
    b.sync()
    assert all(
        "OpenCode's." in b.read(name) for name in (f"{GEMINI}/commands/go.toml", f"{CLAUDE}/commands/go.md")
    )
    quiet(a, b)


def test_one_projects_plugin_holds_back_a_global_subagent(world):
    (a,) = world.devices("a")
    a.write(f"{CLAUDE}/agents/reviewer.md", REVIEWER.replace(", mcp__db__query", ""))
    a.project()
    a.setup(providers="claude-code,opencode")
    a.sync()
    assert a.has(f"{OPENCODE}/agents/reviewer.md")
    a.write("code/api/.opencode/tools/deploy.ts", "")
    assert "the tools of its plugins in api" in a.sync() and not a.has(f"{OPENCODE}/agents/reviewer.md")
    a.sync(), a.run("sync", "--global")
    assert not a.has(f"{OPENCODE}/agents/reviewer.md")
    a.remove("code/api/.opencode/tools/deploy.ts")
    a.sync()
    assert a.has(f"{OPENCODE}/agents/reviewer.md")
