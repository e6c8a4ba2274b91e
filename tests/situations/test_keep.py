"""`keep`: differences on purpose."""

import tomllib

import pytest

from tests.world import fake_token

MAIN, RULE, SKILL = ".claude/CLAUDE.md", ".claude/rules/api.md", ".claude/skills/tool"


def test_what_is_kept_here_is_neither_sent_nor_overwritten_and_undo_loses_nothing(world):
    a, b = world.devices("ab")
    a.write(MAIN, "- Shared.\n")
    a.skill("tool")
    a.set_servers(db={"command": "db"})
    a.setup()
    b.setup()
    b.append(MAIN, "- Beluga.\n")  # before the command, and not yet synced
    b.run("keep", "~/.claude/CLAUDE.md", "--here")
    b.run("keep", "db", "--here")
    b.run("keep", "skill/tool", "--here")
    b.set_servers(db={"command": "narwhal"})
    b.write(f"{SKILL}/own.txt", "narwhal\n")
    b.write(RULE, "- Narwhal.\n")
    b.run("keep", RULE, "--here")
    a.append(MAIN, "- From a.\n")
    a.set_servers(db={"command": "db2"})
    a.write(f"{SKILL}/new.txt", "new\n")
    world.sync()
    assert b.read(MAIN) == "- Shared.\n- Beluga.\n" and b.servers()["db"]["command"] == "narwhal"
    assert not b.has(f"{SKILL}/new.txt") and not b.pending()
    assert b"eluga" not in world.everything() and b"arwhal" not in world.everything()
    assert len(b.json("keep")["here"]) == 4 and "keep" not in a.read(".config/memsync/config.toml")

    for item in (MAIN, "db", "tool"):
        b.run("keep", item, "--undo")
    a.sync()
    assert a.read(MAIN) == b.read(MAIN) and "Beluga" in a.read(MAIN) and "From a" in a.read(MAIN)
    assert a.has(f"{SKILL}/own.txt") and b.has(f"{SKILL}/new.txt") and not a.has(RULE)
    assert [each["kind"] for each in b.pending()] == ["clash"]
    assert [each.servers()["db"]["command"] for each in (a, b)] == ["db2", "narwhal"]
    assert "is not kept" in b.run("keep", "db", "--undo", code=1)


def test_devices_and_agents_set_the_shared_table(world):
    a, b = world.devices("ab")
    a.set_servers(xcode={"command": "x"})
    a.write(".claude/bin/own.sh", "one\n")
    for each in (a, b):
        each.skill("tool")
    a.setup(providers="claude-code,codex")
    b.setup()
    a.run("add", ".claude/bin")
    assert "no device is called `c`" in a.run("keep", "xcode", "--devices", "c", code=64)
    a.run("keep", "xcode", "--devices", "a")
    a.run("keep", "xcode", "--agents", "claude-code")
    a.run("keep", ".claude/bin", "--devices", "a")
    b.sync()
    assert tomllib.loads(b.read(".config/memsync/config.toml"))["keep"] == {
        "server/xcode": {"devices": ["a"], "agents": ["claude-code"]},
        "file/.claude/bin/*": {"devices": ["a"]},
    }
    assert not b.servers() and not a.servers("codex") and not b.has(".claude/bin")
    b.run("keep", "tool", "--devices", "a")
    assert b.has(f"{SKILL}/SKILL.md")  # memsync did not put it there
    b.run("keep", "xcode", "--undo")
    a.sync()
    assert "xcode" in b.servers() and "xcode" in a.servers("codex") and not a.pending()


def test_a_setting_and_a_rules_block_are_kept_here_too(world):
    a, b = world.devices("ab")
    settings, codex = ".claude/settings.json", ".codex/AGENTS.md"
    a.write(settings, '{"model": "opus", "theme": "dark"}')
    a.write(MAIN, "- Shared.\n")
    a.write(RULE, "- Api.\n")
    a.setup()
    b.setup(providers="claude-code,codex,qwen-code")
    b.run("keep", "model", "--here")
    b.run("keep", "rule/api", "--here")
    a.write(settings, '{"model": "sonnet", "theme": "light"}')
    a.append(RULE, "- From a.\n")
    b.append(RULE, "- Beluga.\n")
    world.sync()
    assert "opus" in b.read(settings) and "light" in b.read(settings)
    assert "Beluga" in b.read(codex) and "From a" not in b.read(codex)
    b.replace(codex, "- Api.", "- Narwhal.")
    b.sync()
    assert b.read(RULE) == b.read(".qwen/rules/api.md") == "- Narwhal.\n- Beluga.\n"
    assert b"eluga" not in world.everything() and b"arwhal" not in world.everything()
    b.run("keep", "rule/api", "--undo")
    assert [b.read(codex).count(word) for word in ("From a", "Beluga", "Narwhal")] == [1, 1, 1]


@pytest.mark.parametrize("left", ["", '"global/rule/other"'])
def test_a_block_follows_its_rule_once_the_keep_is_taken_out_of_the_config_by_hand(world, left):
    (a,) = world.devices("a")
    a.write(MAIN, "- Shared.\n")
    a.write(RULE, "- Api.\n")
    a.setup(providers="claude-code,codex")
    a.run("keep", "rule/api", "--here")
    a.append(RULE, "- Beluga.\n")
    a.sync()
    a.replace(".config/memsync/config.toml", '"global/rule/api"', left)
    a.sync()
    a.append(RULE, "- Later.\n")
    a.sync()
    assert a.read(RULE) == "- Api.\n- Beluga.\n- Later.\n" and a.read(RULE) in a.read(".codex/AGENTS.md")


def test_items_go_by_the_names_that_people_use_and_wrong_ones_are_refused(world):
    (a,) = world.devices("a")
    a.write(".claude/settings.json", '{"enabledPlugins": {"x@m": true, "y@m": true}, "model": "opus"}')
    a.write(".claude/agents/review.md", "---\nname: review\ndescription: Reviews\n---\nLook.\n")
    a.setup()
    a.run("keep", "enabledPlugins", "--here")
    a.run("keep", "review", "--here")
    a.replace(".claude/settings.json", "y@m", "narwhal@m")
    a.append(".claude/agents/review.md", "narwhal\n")
    assert "no kind of item" in a.run("keep", "skil/*", "--devices", "a", code=64)
    assert "does not apply" in a.run("keep", "model", "--agents", "codex", code=64)
    a.sync()
    assert b"narwhal" not in world.everything()


def test_the_agents_of_a_device_share_what_is_kept_there(world):
    a, b = world.devices("ab")
    token, codex, copy = fake_token(), ".codex/AGENTS.md", ".agents/skills/tool/SKILL.md"
    a.write(MAIN, "- Shared.\n- Old.\n")
    a.skill("tool")
    a.set_servers(db={"command": "db", "env": {"TOKEN": fake_token()}})
    a.setup()
    b.setup(providers="claude-code,codex")
    b.replace(MAIN, "- Old.", "- Beluga.")  # before the command, and not yet synced
    for item in (MAIN, "db", "tool"):
        b.run("keep", item, "--here")
    b.set_servers(db={"command": "beluga", "env": {"TOKEN": token}})
    b.append(copy, "Beluga.\n")
    a.append(MAIN, "- From a.\n")
    a.remove(SKILL)
    a.run("approve")
    b.sync()
    assert b.read(MAIN) == b.read(codex) == "- Shared.\n- Beluga.\n" and not b.pending()
    assert b.servers("codex")["db"] == {"command": "beluga", "env": {"TOKEN": token}}
    assert "Beluga" in b.read(f"{SKILL}/SKILL.md") and b"eluga" not in world.everything()
    b.run("restore", "tool")
    assert "Beluga" not in b.read(copy) + b.read(f"{SKILL}/SKILL.md")
    b.run("secrets", "set", "TOKEN", "--item", "db", stdin=(token := fake_token()))
    b.run("keep", MAIN, "--undo")
    b.run("keep", "db", "--undo")
    b.run("resolve", "--keep", "mine", "--all")
    a.sync()
    assert a.read(MAIN) == b.read(codex) and "From a" in a.read(MAIN) and "Beluga" in a.read(MAIN)
    assert a.servers()["db"]["command"] == "beluga" and b.servers("codex")["db"]["env"] == {"TOKEN": token}
    assert not b.pending() and token.encode() not in world.everything()


def test_a_kept_skill_outlives_its_delete_elsewhere_when_an_agent_is_added(world):
    a, b = world.devices("ab")
    a.skill("tool")
    a.setup()
    b.setup()
    b.run("keep", "tool", "--here")
    a.remove(SKILL)
    a.run("approve")
    b.setup(providers="claude-code,codex")
    assert b.has(f"{SKILL}/SKILL.md") and b.has(".agents/skills/tool/SKILL.md")


def test_a_delete_of_what_was_kept_here_does_not_spread_once_the_keep_has_left_the_config(world):
    a, b = world.devices("ab")
    for name in ("api", "other"):
        a.write(f".claude/rules/{name}.md", f"- {name}\n")
    a.setup()
    b.setup()
    for name in ("api", "other"):
        a.run("keep", f"rule/{name}", "--here")
    a.remove(RULE)
    a.sync()
    a.replace(".config/memsync/config.toml", '"global/rule/api",', "")
    world.sync()
    assert a.read(RULE) == b.read(RULE) == "- api\n"


def test_commands_take_the_shared_item_once_the_keep_has_left_the_config(world):
    (a,) = world.devices("a")
    a.write(RULE, "- Api.\n")
    a.setup()
    a.run("keep", "rule/api", "--here")
    a.replace(".config/memsync/config.toml", '"global/rule/api"', "")
    a.sync()
    a.append(RULE, "- A mistake.\n")
    a.sync()
    assert "not on a" not in a.run("ls")
    a.run("restore", "rule/api")
    assert a.read(RULE) == "- Api.\n"


@pytest.mark.parametrize("change", ["keep", "end", "project"])
def test_a_blocks_edit_outlasts_a_change_of_what_is_kept(world, change):
    (a,) = world.devices("a")
    main, rule = ".codex/AGENTS.md", RULE
    if change == "project":
        main, rule = "code/api/AGENTS.md", f"code/api/{RULE}"
        a.project()
        a.write("code/api/.gitignore", "AGENTS.md\nCLAUDE.md\n.claude\n")
    token = fake_token()
    a.write(main, "- Shared.\n")
    a.write(rule, f"- Api, with {token}\n- Last.\n")
    a.setup(providers="claude-code,codex")
    if change == "project":
        a.run("init", "--yes", cwd="code/api")
        a.configure('[projects]\nkeep_local = ["*team/api"]')
    elif change == "keep":
        a.configure('keep_here = ["global/rule/api"]')
    else:
        a.run("keep", "rule/api", "--here")
        a.replace(".config/memsync/config.toml", '"global/rule/api"', "")
    a.replace(main, "- Last.\n", "- Last.\n- Beluga.\n")
    a.sync()
    assert a.read(rule) == f"- Api, with {token}\n- Last.\n- Beluga.\n" and a.read(rule) in a.read(main)
    assert (b"Beluga" in world.everything()) == (change == "end") and token.encode() not in world.everything()


@pytest.mark.parametrize("refused", [False, True])
def test_keeping_a_server_here_agrees_to_no_lift(world, refused):
    a, b = world.devices("ab")
    restriction = 'disabled_tools = ["drop"]\n'
    a.write(".codex/config.toml", f'[mcp_servers.db]\ncommand = "db"\n{restriction}')
    a.setup(providers="codex")
    b.setup(providers="codex")
    a.replace(".codex/config.toml", restriction, "")
    world.sync()
    if refused:
        b.run("reject")
    b.run("keep", "server/db", "--here")
    b.sync()
    assert b.servers("codex")["db"] == {"command": "db", "disabled_tools": ["drop"]}
    if not refused:
        b.run("approve")
        assert b.servers("codex")["db"] == {"command": "db"}
    assert not b.pending()


def test_a_skill_that_is_switched_off_stays_so_when_it_is_kept_here(world):
    (a,) = world.devices("a")
    settings = ".claude/settings.json"
    a.skill("x")
    a.write(settings, '{"skillOverrides": {"x": "off"}}')
    a.setup(providers="claude-code,codex")

    def are_off():
        return ['"off"' in a.read(settings), "enabled = false" in a.read(".codex/config.toml")]

    a.run("keep", "skill/x", "--here")
    assert are_off() == [True, True]
    a.replace(settings, '"x": "off"', "")
    a.sync()
    assert are_off() == [False, False]


def test_a_skill_that_was_switched_off_while_kept_here_stays_so_afterwards(world):
    (a,) = world.devices("a")
    a.skill("x")
    a.setup(providers="claude-code,codex")
    a.run("keep", "skill/x", "--here")
    a.write(".claude/settings.json", '{"skillOverrides": {"x": "off"}}')
    a.sync()
    a.run("keep", "skill/x", "--undo")
    a.sync()
    assert '"off"' in a.read(".claude/settings.json") and "enabled = false" in a.read(".codex/config.toml")
