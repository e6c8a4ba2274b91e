"""While the removal of a rule waits on a device, every agent there keeps what the rule says."""

import json

import pytest

from tests.situations.test_never_looser import CLAUDE, CODEX, GEMINI, OPENCODE, at, in_cursor
from tests.situations.test_settings import change
from tests.situations.test_together import is_idle

POLICY = ".gemini/policies/db.toml"
RULE = '[[rule]]\nmcpName = "db"\ntoolName = "{}"\ndecision = "deny"\npriority = 100\n'


def blocked(device, server="db"):
    return sorted(device.servers("codex")[server].get("disabled_tools", []))


@pytest.mark.parametrize("is_late", [False, True])
def test_one_approval_lifts_a_rule_in_every_agent(world, is_late):
    a, b = world.devices("ab")
    a.set_servers(**{name: {"command": name} for name in ("db", "mail", "web")})
    a.skill("ship")
    change(a, permissions={"deny": ["mcp__db__x", "mcp__web", "Skill(ship)"], "ask": ["mcp__mail__send"]})
    if not is_late:
        change(a, env={f"DISABLE_{each}": "1" for each in ("TELEMETRY", "ERROR_REPORTING")})
        change(a, model="opus", verbose=True)
    a.setup(providers="claude-code,codex")
    b.setup(providers="claude-code,codex,gemini-cli")
    before = at(b, CODEX), at(b, GEMINI)
    assert blocked(b) == ["x"] and all(each in b.read(CODEX) for each in ("prompt", "skills.config"))

    change(a, permissions={"deny": []})
    a.sync()
    if is_late:  # it looks like a wipe, so the settings follow their servers
        b.sync(), b.sync(), a.run("approve")
    commits = world.commits()
    b.sync()
    assert (at(b, CODEX), at(b, GEMINI)) == before
    assert [each["kind"] for each in b.pending()] == ["setting"] * 4

    b.run("approve", "--all")
    assert at(b, CODEX) == at(a, CODEX) == {"mcp_servers": {n: {"command": n} for n in ("db", "mail", "web")}}
    assert not at(b, GEMINI, "mcp", "excluded") and not at(b, GEMINI, "skills", "disabled")
    assert b.servers("gemini-cli")["db"] == {"command": "db"}
    assert not at(b, CLAUDE, "permissions")
    assert is_idle(b) and world.commits() == commits

    b.replace(CODEX, 'command = "db"\n', 'command = "db"\ndisabled_tools = ["x"]\n')
    b.sync(), a.sync()
    assert blocked(a) == blocked(b) == ["x"]


@pytest.mark.parametrize(
    ("agent", "file", "spelt"),
    [
        (
            "claude-code",
            CLAUDE,
            lambda ts: json.dumps({"permissions": {"deny": [f"mcp__db__{t}" for t in ts]}}),
        ),
        ("opencode", OPENCODE, lambda ts: {f"db_{t}": "deny" for t in ts}),
        ("gemini-cli", POLICY, lambda ts: "# Mine\n" + "".join(map(RULE.format, ts))),
    ],
    ids=["deny", "permission", "policy"],
)
def test_a_rejected_removal_holds_here_and_is_not_sent_back(world, agent, file, spelt):
    def deny(device, tools):
        if file == OPENCODE:
            change(device, file, permission={"bash": "ask"} | spelt(tools))
        else:
            device.write(file, spelt(tools))

    a, b = world.devices("ab")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "db"\n')
    a.setup(providers=f"codex,{agent}")
    deny(a, "x")
    a.sync()
    b.setup(providers=f"codex,cursor,{agent}")
    deny(a, "")
    a.sync()
    commits = world.commits()
    b.sync()
    assert (blocked(a), blocked(b)) == ([], ["x"]) and not in_cursor(b)
    b.run("reject")
    assert is_idle(b) and blocked(b) == ["x"] and world.commits() == commits

    b.replace(CODEX, '"x"', '"x", "z"')
    b.sync(), a.sync()
    assert (blocked(a), blocked(b)) == (["z"], ["x", "z"])

    deny(b, "z")
    b.sync()
    assert blocked(b) == ["z"]


def test_a_lifted_block_waits_on_a_device_that_lacks_the_rule(world):
    a, b, c = world.devices("abc")
    a.set_servers(db={"command": "db"})
    change(a, permissions={"deny": ["mcp__db__x", "mcp__db__y"]})
    a.setup(providers="claude-code,codex")
    b.setup(providers="codex,gemini-cli,cursor")
    c.setup(providers="cursor")

    change(a, permissions={"deny": ["mcp__db__y"]})
    a.sync()
    a.set_servers(db={"command": "db", "args": ["--new"]})
    a.sync(), b.sync()
    assert (blocked(a), a.pending()) == (["y"], [])
    assert blocked(b) == ["x", "y"] and b.servers("codex")["db"]["args"] == ["--new"]
    (question,) = b.pending()
    assert "on a" in question["summary"] and "the tool x" in question["summary"]
    commits = world.commits()
    b.run("resolve", question["id"], "--keep", "approve")
    assert blocked(b) == b.servers("gemini-cli")["db"]["excludeTools"] == ["y"]
    assert is_idle(b) and world.commits() == commits

    change(a, permissions={"deny": []})
    a.sync(), b.sync(), c.sync()
    assert not in_cursor(c)
    c.run("approve")
    assert "db" in in_cursor(c)
    b.run("reject")
    assert is_idle(b) and not b.pending() and blocked(b) == ["y"] and not in_cursor(b)
    b.write(CODEX, '[mcp_servers.db]\ncommand = "db"\nargs = ["--new"]\n')  # by hand, in one agent
    b.sync()
    assert "excludeTools" not in b.servers("gemini-cli")["db"] and "db" in in_cursor(b)
    assert world.commits() == commits + 1


def test_a_longer_allow_list_waits_through_further_edits_and_a_new_name(world):
    def allowed(device, server="db"):
        return device.servers("codex")[server]["enabled_tools"]

    a, b = world.devices("ab")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "db"\nenabled_tools = ["x", "y"]\n')
    a.setup(providers="codex"), b.setup(providers="codex,gemini-cli")
    a.replace(CODEX, '"y"', '"y", "z"')
    a.sync(), b.sync()
    assert allowed(b) == ["x", "y"] and len(b.pending()) == 1
    a.replace(CODEX, '"x", ', "")
    a.sync(), b.sync()
    assert allowed(b) == ["y"]
    a.replace(CODEX, "servers.db", "servers.data")
    a.sync(), b.sync(), a.sync()
    assert (allowed(a, "data"), allowed(b, "data")) == (["y", "z"], ["y"])
    b.run("approve")
    assert allowed(b, "data") == b.servers("gemini-cli")["data"]["includeTools"] == ["y", "z"]


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_a_mass_removal_lifts_nothing_until_it_is_answered(world, answer):
    a, b = world.devices("ab")
    a.set_servers(db={"command": "db"}, web={"command": "web"})
    a.skill("ship")
    change(a, permissions={"deny": ["mcp__db__x", "mcp__web", "Skill(ship)"]})
    a.setup(providers="claude-code,codex"), b.setup(providers="codex")
    before, commits = at(a, CODEX), world.commits()
    change(a, permissions={"deny": []})
    a.sync(), a.sync(), b.sync()
    assert [each["kind"] for each in a.pending()] == ["delete"] and not b.pending()
    assert at(a, CODEX) == before and world.commits() == commits

    a.run(answer)
    a.sync(), b.sync()
    if answer == "reject":
        assert at(a, CODEX) == before and world.commits() == commits
        assert len(at(a, CLAUDE, "permissions", "deny")) == 3
    else:
        assert at(a, CODEX) == {"mcp_servers": {name: {"command": name} for name in ("db", "web")}}
        assert not a.pending() and len(b.pending()) == 1
    assert blocked(b) == ["x"]


def test_a_lifted_block_waits_where_settings_do_not_sync(world):
    a, b = world.devices("ab")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "db"\ndisabled_tools = ["x", "y"]\n')
    a.setup(providers="codex"), b.setup(providers="claude-code,codex")
    b.configure("[resources]\nsettings = false\n")
    a.replace(CODEX, '"x", ', "")
    a.sync(), b.sync()
    assert at(b, CLAUDE, "permissions", "deny") == ["mcp__db__x", "mcp__db__y"] and len(b.pending()) == 1
    b.run("approve")
    assert at(b, CLAUDE, "permissions", "deny") == ["mcp__db__y"] and blocked(b) == ["y"]


def test_a_wait_outlasts_a_delete_and_new_names_and_stays_on_its_device(world):
    def server(name, lists=""):
        return f'[mcp_servers.web]\ncommand = "web"\n[mcp_servers.{name}]\ncommand = "db"\n{lists}'

    def lists(device, name):
        return [device.servers("codex")[name].get(each) for each in ("enabled_tools", "disabled_tools")]

    a, b = world.devices("ab")
    a.write(CODEX, server("db", 'enabled_tools = ["r", "x"]\ndisabled_tools = ["x"]\n'))
    a.setup(providers="codex"), b.setup(providers="codex,gemini-cli")
    a.write(CODEX, a.read(CODEX).partition("[mcp_servers.db]")[0])
    a.sync(), b.sync()
    assert "db" not in b.servers("codex")
    a.write(CODEX, server("db", 'enabled_tools = ["r", "x"]\n'))
    a.sync(), b.sync()
    assert (lists(a, "db"), lists(b, "db")) == ([["r", "x"], None], [["r", "x"], ["x"]])

    a.write(CODEX, server("data", 'enabled_tools = ["r", "w", "x"]\n'))  # renamed and lifted at once
    a.sync(), b.sync()
    assert (lists(a, "data"), lists(b, "data")) == ([["r", "w", "x"], None], [["r", "x"], ["x"]])

    b.replace(CODEX, "servers.data", "servers.sql")
    b.sync(), a.sync()
    assert (lists(a, "sql"), lists(b, "sql")) == ([["r", "w", "x"], None], [["r", "x"], ["x"]])
    assert not a.pending() and len(b.pending()) == 1
    b.run("approve")
    assert lists(b, "sql") == lists(a, "sql") and is_idle(b)
