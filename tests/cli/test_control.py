import os

import pytest

from tests.world import THREE_AGENTS, fake_token

RULES = ".claude/CLAUDE.md"


@pytest.fixture
def a(world):
    (device,) = world.devices("a")
    device.project()
    device.setup(providers=THREE_AGENTS)
    return device


def fill(device):
    device.write(RULES, "- one\n")
    device.skill("deploy")
    device.set_servers(s={"command": "s"})
    device.write(f"{device.memory()}/fact.md", "- fact\n")


def kinds(device, *arguments, **options):
    return {change["key"].split("/")[1] for change in device.json("sync", *arguments, **options)["changes"]}


@pytest.mark.parametrize(
    ("arguments", "synced"),
    [
        (["--resources", "skills,mcp"], {"skill", "server"}),
        (["--no-skills", "--no-mcp"], {"instructions", "note"}),
        (["--global"], {"instructions", "skill", "server"}),
        (["--project"], {"note"}),
        (["--tier", "project-local"], {"note"}),
        (["--provider", "codex"], set()),
    ],
)
def test_filters(a, arguments, synced):
    fill(a)
    assert kinds(a, *arguments, cwd="code/api") == synced
    assert kinds(a) == {"instructions", "note", "skill", "server"} - synced


def test_resources_skills_and_paths_can_be_left_out(world, a):
    fill(a)
    a.skill("work-secret")
    a.write(f"{a.memory()}/drafts/x.md", "- draft\n")
    a.configure('exclude = ["drafts"]')
    a.configure('[resources]\nmcp = false\n[skills]\nexclude = ["work-*"]')
    assert kinds(a) == {"instructions", "note", "skill"}
    assert os.listdir(a.path(".agents/skills")) == ["deploy"]
    assert b"draft" not in world.everything()
    a.replace(".config/memsync/config.toml", '"work-*"', '"*"')
    a.remove(".claude/skills/deploy")
    assert kinds(a) == set()


def test_a_provider_can_be_turned_off_or_added(a):
    a.replace(".config/memsync/config.toml", "codex = true", "codex = false")
    a.configure('[providers.mine]\nroot = "~/.mine"\ninstructions = "RULES.md"')
    fill(a)
    a.sync()
    assert not a.has(".codex/AGENTS.md")
    assert a.read(".mine/RULES.md").startswith("- one\n\n<!-- memsync:from memsync/recall ")


def test_leftovers_of_an_agent_that_is_not_installed(a):
    a.path(".cursor").mkdir()
    assert "cursor" in a.json("status")["providers"]
    a.configure("count_leftovers = false")
    assert "cursor" not in a.json("status", env={"PATH": "/nonexistent"})["providers"]


@pytest.mark.parametrize("switch", ["instructions", "codex"])
def test_mirroring_off_is_chosen_once(world, a, switch):
    a.configure(f"[mirror]\n{switch} = false")
    fill(a)
    a.write(".codex/AGENTS.md", "- Codex's own\n")
    a.sync()
    (b,) = world.devices("b")
    b.setup(providers=THREE_AGENTS)
    for device in (a, b):
        assert (device.read(RULES), device.read(".codex/AGENTS.md")) == ("- one\n", "- Codex's own\n")
        assert device.has(".gemini/GEMINI.md") == (switch == "codex")
        assert device.pending() == []
    assert f"{switch} = false" in b.read(".config/memsync/config.toml")


def test_an_item_kept_to_some_agents_is_withdrawn_from_the_others(world, a):
    fill(a)
    a.sync()
    a.configure('[keep]\n"server/s" = { agents = ["claude-code", "codex"] }')
    a.sync()
    assert [list(a.servers(agent)) for agent in THREE_AGENTS.split(",")] == [["s"], ["s"], []]
    assert b'"deleted"' not in world.everything()


def test_marked_blocks(world, a):
    claude = "<!-- memsync:only claude-code -->\n- for Claude\n<!-- /memsync:only -->\n"
    local = "<!-- memsync:local -->\n- for this laptop\n<!-- /memsync:local -->\n"
    a.write(RULES, f"- all\n{claude}{local}")
    a.sync()
    (b,) = world.devices("b")
    b.setup(providers=THREE_AGENTS)
    b.append(".codex/AGENTS.md", "- more\n")
    world.sync()
    a.sync()
    assert a.read(RULES) == f"- all\n{claude}{local}- more\n"
    texts = [device.read(name) for device in (a, b) for name in (RULES, ".codex/AGENTS.md")]
    assert ["for Claude" in text for text in texts] == [True, False, True, False]
    assert ["this laptop" in text for text in texts] == [True, True, False, False]


def test_status_says_what_will_not_load_or_translate(a):
    a.write(f"{a.memory()}/MEMORY.md", "".join(f"- {number}\n" for number in range(240)))
    a.write("code/api/AGENTS.md", "x" * 40_000)
    a.set_servers(events={"type": "sse", "url": "https://mcp.example.invalid/sse"})
    a.sync()
    output = a.told()
    assert "first 200 lines" in output and "first 32,768 bytes" in output
    assert "server events is not written to ~/.codex/config.toml" in output


def test_the_fewest_copies_of_a_skill(world):
    (a,) = world.devices("a")
    a.skill("new", root=".gemini/skills")
    a.setup(providers="codex,gemini-cli,cursor")
    (b,) = world.devices("b")
    b.setup(providers="codex,gemini-cli,cursor")
    assert [str(path.relative_to(b.home)) for path in b.home.glob(".*/skills/new")] == [".agents/skills/new"]
    assert not a.has(".agents/skills/new") and a.has(".codex/skills/new")


def test_subagents_commands_and_codex_memories(world, a):
    files = {
        ".claude/agents/r.md": "x\n",
        ".gemini/commands/c.toml": "prompt = 'x'\n",
        ".codex/memories/extensions/ad_hoc/notes/n.md": "n\n",
    }
    for name, text in files.items():
        a.write(name, text)
    a.write(".codex/memories/memory_summary.md", "generated on a\n")
    a.sync()
    (b,) = world.devices("b")
    b.write(".codex/memories/memory_summary.md", "generated on b\n")
    b.setup(providers=THREE_AGENTS)
    a.sync()
    assert {name: b.read(name) for name in files} == files
    assert not b.has(".gemini/agents") and b.read(".claude/commands/c.md").endswith("\n---\nx\n")
    assert [each.read(".codex/memories/memory_summary.md") for each in (a, b)] == [
        "generated on a\n",
        "generated on b\n",
    ]
    assert b"generated on a" in world.everything() and b"generated on b" in world.everything()
    assert b.sync() == "Up to date.\n"


def test_diff_shows_secrets_only_when_asked(a):
    token = fake_token()
    a.write(RULES, f"- use {token}\n")
    assert token not in a.run("diff")
    assert token in a.run("diff", "--show-secrets")


def test_legacy_places_get_items_only_where_they_exist(world):
    a, b = world.devices("ab")
    a.set_servers(s={"command": "s"})
    a.write(".claude/rules/style.md", "- tabs\n")
    for folder in (".config/Code/User", ".cursor/rules", ".config/devin"):
        a.path(folder).mkdir(parents=True)
    a.write(".codeium/windsurf/mcp_config.json", "{}")
    for device in (a, b):
        device.setup(providers="claude-code,copilot,cursor,windsurf")
    legacy = (".config/Code/User/mcp.json", ".codeium/windsurf/mcp_config.json", ".cursor/rules/style.mdc")
    assert ['"s"' in a.read(name) for name in legacy] == [True, True, False]
    assert not any(map(b.has, legacy))
    assert b.has(".copilot/mcp-config.json") and b.has(".devin/rules/style.md")


@pytest.mark.parametrize("setting", ['[projects]\nkeep_local = ["api"]\n', "[mirror]\nnotes = false\n"])
def test_a_setting_that_comes_and_goes_neither_deletes_nor_revives(a, setting):
    for name in "abc":
        a.write(f"{a.memory()}/{name}.md", f"- {name}\n")
    config = ".config/memsync/config.toml"
    plain = a.read(config)
    a.sync()
    a.write(config, plain + setting)
    a.sync()
    for folder in (a.memory(), ".gemini/tmp/api/memory"):
        a.remove(f"{folder}/b.md")
    a.sync()
    a.write(config, plain)
    a.sync()
    assert not a.has(f"{a.memory()}/b.md")
    a.write(f"{a.memory()}/b.md", "- b\n")
    for text in (plain, plain + setting):
        a.write(config, text)
        a.sync()
        assert a.has(f"{a.memory()}/b.md")


def test_a_renamed_device_keeps_its_items(a):
    a.configure('[keep]\n"server/s" = { devices = ["a"] }\n"server/t" = { agents = ["codx"] }')
    assert "kept to codx" in a.sync()
    a.setup("--name", "renamed")
    a.set_servers(s={"command": "s"})
    a.sync()
    assert list(a.servers("codex")) == ["s"]


def test_the_users_own_ignore_file_counts(world, a):
    a.write(".gitconfig", "[core]\nexcludesFile = ~/ignore\n")
    a.write("code/api/CLAUDE.md", "- loose\n")
    a.sync()
    a.write("ignore", "CLAUDE.md\n")
    a.sync()
    assert b"- loose" in world.everything()


def test_a_folder_becomes_a_file_and_back(a):
    skill = a.skill("s")
    for old, new in ((None, "ref/x.txt"), ("ref", "ref"), ("ref", "ref/y.txt")):
        if old:
            a.remove(f"{skill}/{old}")
        a.write(f"{skill}/{new}", new)
        a.sync()
        assert a.read(f".agents/skills/s/{new}") == new


def test_what_a_resting_device_must_still_notice(world, a):
    a.sync()
    assert "CODEX_HOME differs" in a.sync(env={"CODEX_HOME": str(a.path("elsewhere"))})
    a.write("notes/n.md", "- moved notes\n")
    a.sync()
    a.write(".claude/settings.json", '{"autoMemoryDirectory": "~/notes"}')
    a.sync()
    assert b"- moved notes" in world.everything()
