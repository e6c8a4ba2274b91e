"""A restriction is translated, or else its item is withheld."""

import json
import os
import tomllib

import pytest

from memsync.formats.restrictions import manual
from tests.world import THREE_AGENTS, fake_token

CODEX, CURSOR = ".codex/config.toml", ".cursor/mcp.json"


def in_cursor(device):
    return json.loads(device.read(CURSOR))["mcpServers"] if device.has(CURSOR) else {}


def test_a_server_is_withheld_until_exactly_its_restrictions_are_allowed(world):
    (a,) = world.devices("a")
    token = fake_token()
    a.write(CODEX, f'[mcp_servers.db]\ncommand = "db"\nenv = {{ TOKEN = "{token}" }}\n')
    a.setup(providers="codex,cursor")
    assert "db" in in_cursor(a)

    a.append(CODEX, 'disabled_tools = ["drop"]\n')
    assert "memsync allow server/db --agent cursor" in a.sync()
    assert in_cursor(a) == {} and "db" in a.servers("codex")
    assert "withheld" not in a.sync() and "withheld from cursor" in a.told()

    assert "drop" in a.run("allow", "server/db", "--agent", "cursor")
    assert in_cursor(a)["db"]["env"] == {"TOKEN": token}
    a.replace(CODEX, '["drop"]', '["drop", "purge"]')
    assert "purge" in a.sync() and in_cursor(a) == {}
    a.replace(CODEX, '["drop", "purge"]', '["drop"]')
    a.sync()
    assert "db" in in_cursor(a)
    a.run("allow", "db", "--agent", "cursor", "--undo")
    assert in_cursor(a) == {} and a.servers("codex")["db"]["env"] == {"TOKEN": token}
    assert "no allowance" in a.run("allow", "db", "--agent", "cursor", "--undo", code=1)
    assert "not withheld" in a.run("allow", "db", "--agent", "codex", code=1)

    a.write(CURSOR, json.dumps({"mcpServers": {"db": {"command": "db", "env": {"TOKEN": token}}}}))
    assert "your own copy" in a.sync()
    assert "db" in in_cursor(a) and a.pending() == []


CLAUDE, GEMINI, OPENCODE = ".claude/settings.json", ".gemini/settings.json", ".config/opencode/opencode.json"
FIVE = "claude-code,codex,gemini-cli,opencode,copilot"


def at(device, name, *keys):
    found = (
        (tomllib if name.endswith(".toml") else json).loads(device.read(name)) if device.has(name) else None
    )
    for key in keys:
        found = (found or {}).get(key)
    return found


def settles(world):
    commits = world.commits()
    world.sync()
    assert world.commits() == commits
    assert all(not device.json("status")["changes"] and not device.pending() for device in world.members)


def test_a_blocked_tool_is_blocked_everywhere_and_only_our_rules_are_lifted(world):
    a, b = world.devices("ab")
    a.set_servers(db={"command": "db"})
    a.write(CLAUDE, json.dumps({"permissions": {"deny": ["Bash(rm *)", "mcp__db__drop"]}}))
    a.setup(providers=FIVE)
    b.setup(providers="claude-code,codex")
    assert (
        a.servers("codex")["db"]["disabled_tools"] == b.servers("codex")["db"]["disabled_tools"] == ["drop"]
    )
    assert a.servers("gemini-cli")["db"]["excludeTools"] == ["drop"]
    assert at(a, ".copilot/mcp-config.json", "mcpServers", "db", "excludeTools") == ["drop"]
    assert at(a, OPENCODE, "permission") == {"db_drop": "deny"}
    users = {"Bash(rm *)", "mcp__db__drop"}
    assert set(at(b, CLAUDE, "permissions", "deny")) == users
    settles(world)

    b.replace(CODEX, '["drop"]', '["x.y"]')
    b.sync()
    a.sync(), a.run("approve")
    assert all(set(at(each, CLAUDE, "permissions", "deny")) == users | {"mcp__db__x_y"} for each in (a, b))
    assert at(a, OPENCODE, "permission") == {"db_x_y": "deny"}
    settles(world)

    for device in (a, b):
        device.write(CLAUDE, json.dumps({"permissions": {"deny": ["Bash(rm *)", "mcp__db__x_y"]}}))
    world.sync()
    b.replace(CLAUDE, '"mcp__db__x_y"', '"mcp__db__x_y", "mcp__db__z"')
    b.sync()
    b.remove(CLAUDE)  # a file that is gone has lifted nothing
    b.sync()
    assert b.servers("codex")["db"]["disabled_tools"] == ["x.y", "z"]
    assert set(at(b, CLAUDE, "permissions", "deny")) == {"Bash(rm *)", "mcp__db__x_y", "mcp__db__z"}

    b.append(CODEX, 'enabled_tools = ["read"]\n')
    assert "memsync allow server/db --agent claude-code" in b.sync()
    assert b.servers() == {} and "mcp__db__x_y" not in at(b, CLAUDE, "permissions", "deny")
    a.sync()
    assert "db" in a.servers()
    assert list(at(a, OPENCODE, "permission").items())[-2:] == [("db_*", "deny"), ("db_read", "allow")]
    settles(world)


@pytest.mark.parametrize("trouble", ["broken", "read-only", "race"])
def test_no_server_arrives_without_the_settings_that_restrict_it(world, trouble):
    (a,) = world.devices("a")
    a.write(
        CODEX, '[mcp_servers.free]\ncommand = "x"\n[mcp_servers.db]\ncommand = "x"\ndisabled_tools = ["t"]\n'
    )
    settings = a.write(
        CLAUDE, "{" if trouble == "broken" else "{}", 0o444 if trouble == "read-only" else None
    )
    with settings.open("a" if trouble == "race" else "r"):
        a.setup(providers="claude-code,codex")
    assert "db" not in a.servers()
    assert "free" in a.servers() or trouble == "race"
    settings.chmod(0o644)
    a.write(CLAUDE, "{}")
    a.sync()
    assert set(a.servers()) == {"db", "free"} and at(a, CLAUDE, "permissions", "deny") == ["mcp__db__t"]


def test_a_setting_that_arrives_keeps_our_rules_and_does_not_carry_them(world):
    a, b = world.devices("ab")
    a.write(OPENCODE, '{"permission": {"bash": "ask"}}')
    b.write(CODEX, '[mcp_servers.db]\ncommand = "x"\ndisabled_tools = ["drop"]\n')
    a.setup(providers="opencode")
    b.setup(providers="codex,opencode")
    a.replace(OPENCODE, '"bash": "ask"', '"bash": "ask", "edit": "ask"')
    world.sync()
    rules = [("bash", "ask"), ("edit", "ask")]
    assert all(
        list(at(each, OPENCODE, "permission").items()) == [*rules, ("db_drop", "deny")] for each in (a, b)
    )
    b.replace(CODEX, '["drop"]', "[]")
    world.sync(), a.run("approve")
    assert all(list(at(each, OPENCODE, "permission").items()) == rules for each in (a, b))
    settles(world)


def test_switches_of_servers_spread_but_at_first_sight_each_keeps_its_state(world):
    a, b = world.devices("ab")
    enablement = ".gemini/mcp-server-enablement.json"
    names = ("one", "two", "three")
    a.write(CODEX, "".join(f'[mcp_servers.{n}]\ncommand = "x"\n' for n in names[::-1]) + "enabled = false\n")
    a.write(GEMINI, json.dumps({"mcpServers": {name: {"command": "x"} for name in names}}))
    a.write(enablement, '{"two": {"enabled": false}}')
    before = a.read(CODEX), a.read(GEMINI)
    a.setup(providers="claude-code,codex,gemini-cli")
    b.setup(providers="gemini-cli")
    assert (a.read(CODEX), a.read(GEMINI)) == before
    assert set(a.servers()) == {"two", "three"} and set(at(b, GEMINI, "mcp", "excluded")) == {"one", "two"}
    settles(world)

    a.write(enablement, '{"three": {"enabled": false}}')
    world.sync()
    assert a.servers("codex")["three"]["enabled"] is False and a.read(GEMINI) == before[1]
    assert at(a, CLAUDE, "deniedMcpServers") == [{"serverName": "three"}]
    assert set(at(b, GEMINI, "mcp", "excluded")) == {"one", "three"}
    a.replace(CODEX, 'three]\ncommand = "x"\nenabled = false\n', 'three]\ncommand = "x"\n')
    a.sync()
    assert at(a, enablement) == at(a, CLAUDE) == {}
    assert a.servers("codex")["one"]["enabled"] is False and not at(a, GEMINI, "mcp")


def test_a_skills_switch_reaches_every_agent_and_device(world):
    a, b = world.devices("ab")
    a.write(".agents/skills/ship/SKILL.md", "---\nname: ship-it\ndescription: Ships\n---\nGo.\n")
    off = (
        f'[[skills.config]]\npath = "{a.path(".agents/skills/ship/SKILL.md").as_posix()}"\nenabled = false\n'
    )
    a.write(CODEX, off)
    a.setup(providers=FIVE)
    b.setup(providers="codex")
    assert at(a, CLAUDE, "skillOverrides") == {"ship": "off"}
    assert (
        at(a, GEMINI, "skills", "disabled")
        == at(a, ".copilot/settings.json", "disabledSkills")
        == ["ship-it"]
    )
    assert at(a, OPENCODE, "permission", "skill") == {"ship-it": "deny"}
    assert b.read(CODEX) == off.replace(a.home.as_posix(), b.home.as_posix())
    settles(world)

    os.utime(a.write(CODEX, "model = 'old'\n"), (1e9, 1e9))  # a backup from before the switch
    world.sync()
    assert all(at(device, CODEX, "skills", "config") for device in (a, b))

    a.write(GEMINI, '{"skills": {"disabled": []}}')
    world.sync()
    assert not any(at(device, CODEX, "skills", "config") for device in (a, b))
    assert not at(a, CLAUDE, "skillOverrides") and not at(a, OPENCODE, "permission", "skill")
    settles(world)

    a.skill("other")
    a.write(GEMINI, '{"skills": {"disabled": ["ship-it"]}}')
    a.sync()
    assert at(a, CLAUDE, "skillOverrides")
    a.remove(".agents/skills/ship")
    a.sync()
    assert not at(a, CLAUDE, "skillOverrides")


def test_a_skill_that_only_the_user_starts_is_kept_from_every_model(world):
    (a,) = world.devices("a")
    flag, policy = "disable-model-invocation: true\n", "policy:\n  allow_implicit_invocation: false\n"
    original = f"{a.skill('ship')}/SKILL.md"
    a.write(f"{a.skill('pay', root='.codex/skills')}/agents/openai.yaml", policy)
    a.setup(providers="claude-code,codex,gemini-cli,opencode")
    assert flag in a.read(".claude/skills/pay/SKILL.md") and flag not in a.read(".codex/skills/pay/SKILL.md")
    assert (
        a.has(".agents/skills/ship") and not a.has(".agents/skills/pay") and not a.has(".gemini/skills/pay")
    )

    a.replace(original, "name: ship\n", f"name: ship\n{flag}")
    assert "memsync allow skill/ship --agent gemini-cli" in a.sync()
    assert not a.has(".agents/skills/ship") and not a.has(".claude/skills/ship/agents")
    assert a.read(".codex/skills/ship/agents/openai.yaml").endswith(policy)
    assert at(a, OPENCODE, "permission", "skill") == {"pay": "deny", "ship": "deny"}
    settles(world)

    a.append(".claude/skills/pay/SKILL.md", "More.\n")
    a.write(".claude/skills/ship/agents/openai.yaml", "interface:\n  display_name: Ship\n")
    a.sync()
    assert a.read(".codex/skills/pay/SKILL.md").endswith("The pay skill\n---\nDo the thing.\nMore.\n")
    assert a.read(".codex/skills/ship/agents/openai.yaml").endswith(
        f"{policy}interface:\n  display_name: Ship\n"
    )

    a.replace(original, flag, "")
    a.replace(".codex/skills/pay/agents/openai.yaml", "false", "true")
    a.sync()
    assert "policy" not in a.read(".codex/skills/ship/agents/openai.yaml")
    assert "disable-model" not in a.read(".claude/skills/pay/SKILL.md")
    assert not at(a, OPENCODE, "permission", "skill")
    assert all(a.has(f".gemini/skills/{name}") for name in ("ship", "pay"))
    settles(world)


@pytest.mark.parametrize("value", [" True # mine", ' "true"', " 1", "\r\n  true"])
def test_the_flag_counts_in_each_spelling(value):
    text = f"---\r\nname: x\r\ndisable-model-invocation:{value}\r\n---\r\n"
    assert manual.says_so(manual.SKILL_FILE, text.encode())


def test_a_copy_that_another_is_a_link_to_is_never_taken_away(world):
    (a,) = world.devices("a")
    main = f"{a.skill('ship')}/SKILL.md"
    a.setup(providers="claude-code,gemini-cli")
    a.remove(".claude/skills/ship")
    a.path(".claude/skills/ship").symlink_to(a.path(".agents/skills/ship"))
    a.replace(main, "description:", "disable-model-invocation: true\ndescription:")
    assert "your own copy" in a.sync()
    assert "disable-model" in a.read(main) and a.pending() == []


def test_in_a_project_the_teams_restrictions_go_into_git_and_a_persons_switch_does_not(world):
    (a,) = world.devices("a")
    a.project()
    a.write(f"code/api/{CODEX}", '[mcp_servers.db]\ncommand = "x"\ndisabled_tools = ["drop"]\n')
    a.skill("ship", root="code/api/.agents/skills")
    a.commit("code/api")
    a.run("init", "--providers", "claude-code,codex,copilot", "--yes", cwd="code/api")
    a.sync(cwd="code/api")
    assert at(a, f"code/api/{CLAUDE}", "permissions", "deny") == ["mcp__db__drop"]
    assert at(a, "code/api/.mcp.json", "mcpServers", "db", "excludeTools") == ["drop"]
    a.commit("code/api")
    assert CLAUDE in a.git("code/api", "ls-files")

    a.write(CODEX, '[[skills.config]]\nname = "ship"\nenabled = false\n')
    a.replace(f"code/api/{CODEX}", '"drop"', '"purge"')
    a.sync(cwd="code/api")
    assert at(a, "code/api/.claude/settings.local.json", "skillOverrides") == {"ship": "off"}
    assert at(a, f"code/api/{CLAUDE}", "permissions", "deny") == ["mcp__db__purge"]
    assert "??" not in a.git("code/api", "status", "--porcelain") and not a.has(CLAUDE)


def test_two_lists_in_conflict_both_hold(world):
    a, b = world.devices("ab")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "x"\n')
    for device in (a, b):
        device.setup(providers="codex,gemini-cli")
    for device in (a, b):
        device.append(CODEX, f'disabled_tools = ["{device.name}"]\n')
    world.sync()
    assert [sorted(each.servers("gemini-cli")["db"]["excludeTools"]) for each in (a, b)] == [["a", "b"]] * 2
    assert [sorted(each.servers("codex")["db"]["disabled_tools"]) for each in (a, b)] == [["a", "b"]] * 2
    a.run("resolve", "db", "--keep", "mine")
    assert a.servers("codex")["db"]["disabled_tools"] == ["a"]


def test_a_tool_that_rewrites_a_file_lifts_nothing(world):
    (a,) = world.devices("a")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "x"\ndisabled_tools = ["drop"]\n')
    a.skill("ship", root=".gemini/skills")
    a.write(GEMINI, '{"skills": {"disabled": ["ship"]}}')
    a.setup(providers="claude-code,codex,gemini-cli")
    rewrites = [
        (CLAUDE, '{"theme": "dark"}'),  # from a template
        (CLAUDE, '{"env": {"ANTHROPIC_BASE_URL": "https://x.invalid"}, "skillOverrides": {"ship": "off"}}'),
        (CODEX, 'model_provider = "other"\n[mcp_servers.db]\ncommand = "x"\n'),
    ]
    for name, text in rewrites:
        a.write(name, text)
        assert "are put back" in a.sync()
        assert at(a, CLAUDE, "permissions", "deny") == ["mcp__db__drop"] and at(a, CLAUDE, "skillOverrides")
        assert a.servers("codex")["db"]["disabled_tools"] == ["drop"] and at(a, CODEX, "skills", "config")
    a.replace(CODEX, '["drop"]', "[]")
    assert "put back" not in a.sync() and not at(a, CLAUDE, "permissions")


def test_a_rule_follows_its_servers_name_and_no_other(world):
    (a,) = world.devices("a")
    lists = {"db": "", "db_prod": 'disabled_tools = ["drop"]', "db_ro": 'enabled_tools = ["read"]'}
    a.write(CODEX, "".join(f'[mcp_servers.{n}]\ncommand = "{n}"\n{line}\n' for n, line in lists.items()))
    a.setup(providers="claude-code,codex,opencode")
    a.sync()
    assert a.servers("codex")["db"] == {"command": "db"}
    a.set_servers(db_prod=None, live=a.servers()["db_prod"])
    a.sync()
    assert a.servers("codex")["live"]["disabled_tools"] == ["drop"]
    assert "mcp__live__drop" in at(a, CLAUDE, "permissions", "deny")


def test_a_persons_rule_withholds_a_teams_server_and_stays_out_of_git(world):
    (a,) = world.devices("a")
    a.project()
    servers = {name: {"command": name} for name in ("db", "declined", "free")}
    a.write("code/api/.mcp.json", json.dumps({"mcpServers": servers}))
    a.commit("code/api")
    a.write(CLAUDE, '{"permissions": {"deny": ["mcp__db__drop"]}}')
    a.write("code/api/.claude/settings.local.json", '{"disabledMcpjsonServers": ["declined"]}')
    a.run("init", "--providers", "claude-code,codex", "--yes", cwd="code/api")
    assert a.told(cwd="code/api").count("is withheld from codex") == 2
    assert at(a, f"code/api/{CODEX}", "mcp_servers") == {"free": servers["free"]}

    a.write(CLAUDE, '{"permissions": {"deny": []}}')
    a.sync(cwd="code/api")
    a.commit("code/api")
    assert at(a, f"code/api/{CODEX}", "mcp_servers", "db") == servers["db"]
    a.write(CLAUDE, '{"permissions": {"deny": ["mcp__free__drop"]}}')
    a.sync(cwd="code/api")
    assert [each["kind"] for each in a.pending(cwd="code/api")] == ["looser"]
    assert not a.git("code/api", "status", "--porcelain")


def test_an_untrusted_device_lifts_nothing(world):
    a, b = world.devices("ab")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "x"\nenabled_tools = ["read"]\n')
    a.skill("ship")
    a.write(CLAUDE, '{"skillOverrides": {"ship": "off"}}')
    a.setup(providers="claude-code,codex")
    b.setup(providers="claude-code,codex", trusted=False)
    before = a.files()
    b.run("allow", "db", "--agent", "claude-code")
    b.write(CLAUDE, '{"skillOverrides": {}}')
    b.replace(CODEX, '["read"]', '["read", "drop"]')
    b.sync()
    output = a.sync()
    assert all(each in output for each in ("exemption from a restriction", "skill's off switch", "server db"))
    assert a.files() == before


def test_a_server_is_withheld_where_a_variable_that_limits_it_would_be_left_out(world):
    (a,) = world.devices("a")
    variables = {
        "db": {"READ_ONLY": "${READ_ONLY:-true}"},
        "files": {"ALLOWED_DIRS": "${WORK}/docs"},
        "wiki": {"READ_ONLY": "${READ_ONLY}", "LOG_LEVEL": "${LEVEL:-info}"},
        "jail": {"ENABLE_SANDBOX": "${ENABLE_SANDBOX:-true}"},
        "mode": {"MODE": "${MODE:-read-only}"},
        "dry": {"DRY_RUN": "${DRY_RUN:-true}"},
        "some": {"GITHUB_TOOLSETS": "${SETS:-repos}"},
        "tls": {"ALLOW_INSECURE": "${ALLOW_INSECURE:-false}"},
        "open": {
            name: f"${{{name}:-{default}}}"
            for name, default in {
                "ENABLED_TOOLS": "",
                "READ_ONLY": "false",
                "ENABLE_LOGS": "true",
                "DRY_RUN": "0",
            }.items()
        },
    }
    a.set_servers(**{name: {"command": name, "env": env} for name, env in variables.items()})
    a.setup(providers=THREE_AGENTS)
    assert "db is withheld from codex, as it would allow what its READ_ONLY" in a.told()
    assert set(a.servers("codex")) == {"wiki", "open"} and set(a.servers("gemini-cli")) == set(variables)
    a.run("allow", "server/db", "--agent", "codex")
    assert set(a.servers("codex")) == {"wiki", "open", "db"}


def test_a_server_is_withheld_where_a_limit_in_its_arguments_or_url_would_lose_its_default(world):
    (a,) = world.devices("a")
    a.set_servers(
        db={"command": "db", "args": ["--access-mode=${MODE:-restricted}"]},
        git={"command": "git", "args": ["--toolsets", "${SETS:-repos}"]},
        host={"type": "http", "url": "https://example.com/mcp?read_only=${RO:-true}"},
        open={"command": "open", "args": ["--port", "${PORT:-80}", "--read-only=${RO:-false}"]},
    )
    a.setup(providers="claude-code,cursor")
    assert set(in_cursor(a)) == {"open"}
    assert "host is withheld from cursor, as it would allow what its read_only forbids" in a.told()
    a.run("allow", "server/db", "--agent", "cursor")
    assert set(in_cursor(a)) == {"open", "db"}
