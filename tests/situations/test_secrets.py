import json

from tests.world import THREE_AGENTS, fake_token

RULES = ".claude/CLAUDE.md"


def plain_secret():
    return fake_token()[4:24]


def test_no_secret_reaches_the_remote_or_the_output(world):
    a, b = world.devices("ab")
    values = [plain_secret() for _ in range(6)] + [fake_token()]
    env, header, flag, database, query, git, script = values
    a.set_servers(
        local={
            "command": "x",
            "args": ["--api-key", flag, f"postgres://app:{database}@db.example.invalid/app"],
            "env": {"ACME": env},
        },
        web={
            "type": "http",
            "url": f"https://mcp.example.invalid/?api_key={query}",
            "headers": {"Authorization": f"Bearer {header}"},
        },
    )
    a.write(f"{a.skill('deploy')}/run.sh", f"#!/bin/sh\n./deploy {script}\necho done\n")
    a.write(f"{a.project(url=f'https://me:{git}@git.example.invalid/team/api')}/MEMORY.md", "- fact\n")
    output = a.run("setup", world.remote, "--dry-run") + a.setup(providers=THREE_AGENTS) + b.setup()
    output += a.run("log") + a.run("status", "--json") + a.run("diff")
    assert not [value for value in values if value in output or value.encode() in world.everything()]
    assert b.read(".claude/skills/deploy/run.sh").endswith("\necho done\n")
    assert b.servers()["local"]["env"] == {"ACME": "${ACME}"}
    assert a.servers("codex")["local"]["env"] == {"ACME": env}


def test_one_of_many_notes_holds_a_key(world):
    a, b = world.devices("ab")
    token = fake_token()
    notes = {f"{number}.md": f"Note {number}.\n" for number in range(49)} | {"key.md": f"Use {token} here.\n"}
    folder = a.project()
    for name, text in notes.items():
        a.write(f"{folder}/{name}", text)
    b.project()
    assert "key.md" in next(line for line in a.setup().splitlines() if line.startswith("Masked"))
    b.setup()
    assert len(list(b.path(b.memory()).iterdir())) == 50
    b.replace(f"{b.memory()}/key.md", "here", "on staging")
    world.sync()
    a.sync()
    assert a.read(f"{folder}/key.md") == f"Use {token} on staging.\n"
    assert token.encode() not in world.everything()


def test_a_device_that_lacks_a_key_edits_an_argument(world):
    a, b = world.devices("ab")
    key, flag = plain_secret(), plain_secret()
    a.set_servers(s={"command": "s", "args": ["--token", flag], "env": {"API_KEY": key}})
    a.setup()
    assert "set the variable API_KEY" in b.setup()
    entry = b.servers()["s"]
    b.set_servers(s=entry | {"args": ["--verbose", *entry["args"]]})
    b.sync()
    a.sync()
    assert a.servers()["s"] == {
        "command": "s",
        "args": ["--verbose", "--token", flag],
        "env": {"API_KEY": key},
    }


def test_values_belong_to_their_slots(world):
    (a,) = world.devices("a")
    first, own, rotated = (plain_secret() for _ in range(3))
    a.set_servers(s={"command": "s", "env": {"API_KEY": first}})
    a.write(
        ".gemini/settings.json", json.dumps({"mcpServers": {"s": {"command": "s", "env": {"API_KEY": own}}}})
    )
    a.setup(providers=THREE_AGENTS)
    commits = world.commits()
    a.set_servers(s={"command": "s", "env": {"API_KEY": rotated}})
    a.sync()
    assert [a.servers(agent)["s"]["env"]["API_KEY"] for agent in THREE_AGENTS.split(",")] == [
        rotated,
        rotated,
        own,
    ]
    assert world.commits() == commits


def test_a_reference_that_gemini_resolved_does_not_spread(world):
    (a,) = world.devices("a")
    a.set_servers(s={"command": "s", "env": {"API_KEY": "${API_KEY}"}})
    a.setup(providers="gemini-cli")
    value = plain_secret()
    a.replace(".gemini/settings.json", "${API_KEY}", value)
    a.sync()
    a.set_servers(s={"command": "t", "env": {"API_KEY": "${API_KEY}"}})
    a.sync()
    assert a.servers()["s"]["env"] == {"API_KEY": "${API_KEY}"}
    assert a.servers("gemini-cli")["s"] == {"command": "t", "env": {"API_KEY": value}}


def test_a_value_never_goes_into_a_dotfiles_repository(world):
    (a,) = world.devices("a")
    a.git("", "init", "-q", "dotfiles")
    a.path(".codex").mkdir()
    a.path(".codex/config.toml").symlink_to(a.write("dotfiles/codex.toml", ""))
    a.set_servers(s={"command": "s", "env": {"API_KEY": plain_secret()}})
    a.setup()
    assert a.servers("codex")["s"] == {"command": "s", "env_vars": ["API_KEY"]}


def test_private_text_stays_and_holds_a_delete(world):
    a, b = world.devices("ab")
    text = "- public\n<private>my address</private>\n"
    a.write(f"{a.project()}/me.md", text)
    a.write(f"{a.memory()}/other.md", "x\n")
    b.project()
    a.setup()
    b.setup()
    assert b"my address" not in world.everything()
    b.write(f"{b.memory()}/me.md", "- public, edited\n")
    b.sync()
    a.sync()
    assert sorted(a.read(f"{a.memory()}/me.md").splitlines()) == [
        "- public, edited",
        "<private>my address</private>",
    ]
    b.remove(f"{b.memory()}/me.md")
    b.sync()
    assert "holds private text" in a.sync()
    assert a.has(f"{a.memory()}/me.md")
    a.run("approve")
    assert not a.has(f"{a.memory()}/me.md")


def test_the_gate_checks_again_when_publishing(world):
    a, b = world.devices("ab")
    a.write(RULES, "- one\n")
    a.setup()
    a.append(RULES, "- the code word is ZEBRA-77\n")
    a.run("pull")
    a.configure("[secrets]\npatterns = ['ZEBRA-\\d+']")
    a.sync()
    assert b"ZEBRA" not in world.everything()
    b.setup()
    b.append(RULES, "- two\n")
    b.sync()
    a.sync()
    assert a.read(RULES) == "- one\n- the code word is ZEBRA-77\n- two\n"


def test_a_value_that_the_gate_masks_takes_the_place_of_no_other(world):
    a, b = world.devices("ab")
    a.write(RULES, f"# Staging\n- log in with {fake_token()}\n")
    a.setup(providers="claude-code,codex")
    b.setup()
    a.append(RULES, "# Production\n- log in with ZEBRA-77\n")
    a.set_servers(db={"command": "db", "args": ["ZEBRA-1", "ZEBRA-2"]})
    text = a.read(RULES)
    a.run("pull")
    a.configure("[secrets]\npatterns = ['ZEBRA-\\d+']")
    a.sync()
    assert len({row["name"] for row in a.json("secrets", "list")["secrets"]}) == 4
    b.sync()
    b.append(RULES, "- more\n")
    world.sync()
    assert a.read(RULES) == a.read(".codex/AGENTS.md") == text + "- more\n"
    assert a.servers("codex")["db"]["args"] == ["ZEBRA-1", "ZEBRA-2"] and b"ZEBRA" not in world.everything()


def test_a_placeholder_that_returns_gets_its_value_though_its_name_is_there_otherwise(world):
    a, b = world.devices("ab")
    env, own = ({"API_KEY": fake_token(), "API_KEY_OLD": fake_token()} for _ in range(2))
    server = {"command": "db", "args": ["--from", "vault:API_KEY"]}
    a.set_servers(db=server | {"env": env})
    b.set_servers(db=server | {"env": own})
    a.setup()
    b.setup()
    for each in ({"API_KEY_OLD": env["API_KEY_OLD"]}, env):
        a.set_servers(db=server | {"env": each})
        world.sync()
    assert b.servers()["db"]["env"] == own
