"""`!` is for what the user can act on: once for each cause, and until it is mended or dismissed."""

import json

import pytest

from tests.terminal import converse
from tests.trust.helpers import RULES
from tests.trust.test_carrying import server
from tests.world import fake_token


def marked(output):
    return [line for line in output.splitlines() if line.startswith("!")]


def ids(device, level="warning"):
    return [each["id"] for each in device.json("dismiss")["warnings"] if each["level"] == level]


@pytest.fixture
def pair(world):
    """The second lacks the keys of two servers."""
    a, b = world.devices("ab")
    a.set_servers(s=server(fake_token()), t={"command": "t", "env": {"T_TOKEN": fake_token()}})
    a.setup()
    b.setup(extras=True)
    return a, b


def test_a_healthy_device_is_quiet_whatever_stays_on_it(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n@~/notes/style.md\n")
    a.write("notes/style.md", "Be brief.\n")
    a.write(".gemini/GEMINI.md", "- two\n")
    a.write(f"{a.skill('deploy')}/node_modules/x.js", "x\n")
    a.skill("own", root=".claude/skills/.system")
    a.write(".claude/settings.json", '{"skipDangerousModePermissionPrompt": true}')
    said = a.setup(providers="claude-code,gemini-cli", extras=True)
    assert not marked(said) and said.count("kept apart") == 1 and ".system" not in said
    assert a.sync() == "Up to date.\n"
    a.append(RULES, "- three\n")
    assert "apart" not in a.sync()
    assert [line.split()[0] for line in a.run("status").splitlines()] == [
        *("Device", "Remote", "Agents", "Memory", "Up")
    ]
    assert a.run("doctor").endswith("All is well.\n")
    assert all(each in a.told() for each in ("kept apart", ".system", "node_modules", "style.md"))
    a.run("resolve", "--keep", "both")
    assert "- two" in a.read(RULES)


def test_answering_everything_does_not_join_what_is_apart(world):
    a, b = world.devices("ab")
    b.write(RULES, "- one\n")
    b.write(".codex/AGENTS.md", "- two\n")
    for device in (a, b):
        device.skill("deploy", f"As on {device.name}.\n")
        device.setup(providers="claude-code,codex")
    assert "Needs you" in b.run("status")
    b.run("resolve", "--all", "--keep", "both")
    assert "Needs you" not in b.run("status") and b.read(RULES) == "- one\n"
    assert "Nothing is waiting" in b.run("resolve", "--all", "--keep", "mine")


def test_warnings_of_one_cause_are_one(pair):
    _, b = pair
    status, doctor = b.run("status"), b.run("doctor", code=1)
    assert marked(status) == ["! Secrets are missing on this device"] and status.count("secrets set") == 2
    assert len(marked(doctor)) == 1 and "1 thing to fix" in doctor and doctor.count("secrets set") == 2


def test_a_dismissed_warning_is_gone_here_until_it_changes_or_is_brought_back(world, pair):
    a, b = pair
    (c,) = world.devices("c")
    c.setup()
    first, second = ids(b)
    b.run("dismiss", first)
    assert b.run("status").count("secrets set") == 1
    b.run("dismiss", second)
    b.sync()
    assert not marked(b.run("status")) and "Dismissed  2 warnings" in b.run("status")
    assert "All is well" in b.run("doctor") and ids(b, "dismissed") == [first, second]
    c.sync()
    assert marked(c.run("status"))

    a.set_servers(t={"command": "t", "env": {"T_TOKEN": fake_token(), "T_PASSWORD": fake_token()}})
    a.sync()
    assert "server t" in marked(b.sync())[0] and ids(b, "dismissed") == [first]
    b.run("dismiss", "--undo", first)
    assert b.run("status").count("secrets set") == 2


def test_a_cause_is_dismissed_as_one_and_so_is_a_check_of_doctor(pair):
    a, b = pair
    (heading,) = (line for line in b.run("dismiss").splitlines() if "Secrets are missing" in line)
    assert "Dismissed 2 warnings" in b.run("dismiss", heading.split()[0])
    a.run("doctor", code=1)  # it has no hooks
    a.run("dismiss", "--all")
    assert "dismissed: none in" in a.run("doctor")
    a.run("dismiss", "--undo", "--all")
    a.run("doctor", code=1)


def test_a_question_or_a_possible_leak_is_not_dismissed(world):
    a, b = world.devices("ab")
    for device in (a, b):
        device.set_servers(s={"command": device.name})
        device.setup()
    b.configure('[keep]\n"git.example.invalid/team/*" = { devices = ["b"] }')
    b.sync()
    (pending,), (urgent,) = b.pending(), ids(b, "urgent")
    assert "needs an answer" in b.run("dismiss", pending["id"], code=1)
    assert "may be lost or leak" in b.run("dismiss", urgent, code=1)
    assert "no warning has the id" in b.run("dismiss", "nonsense", code=1)
    assert "2 things cannot be dismissed" in b.run("dismiss", "--all")
    assert all(each in b.run("status") for each in ("Needs you", "does nothing"))
    b.run("doctor", code=1)


def test_a_variable_that_is_set_ends_the_warning(pair):
    _, b = pair
    assert "set the variable API_KEY" in b.run("status")
    assert not marked(b.run("status", env={"API_KEY": "x", "T_TOKEN": "y"}))


@pytest.mark.posix
def test_a_config_that_links_into_a_repository_is_not_told_to_set_a_secret(world):
    a, b = world.devices("ab")
    a.set_servers(t=server(fake_token()))
    a.setup()
    config = b.write("dotfiles/claude.json", json.dumps({"mcpServers": {}}))
    b.git("dotfiles", "init", "-q")
    b.commit("dotfiles")
    b.path(".claude.json").symlink_to(config)
    b.setup()
    status, value = b.run("status"), fake_token()
    assert "secrets set" not in status and "git could pick it up; set the variable API_KEY" in status
    said = b.run("secrets", "set", "API_KEY", stdin=value, code=1)
    assert "is set" not in said and "is not written into ~/dotfiles/claude.json" in said
    assert value not in config.read_text() and len(marked(b.run("status"))) == 1
    assert not marked(b.run("status", env={"API_KEY": value}))
    b.replace("dotfiles/claude.json", "${API_KEY}", value)
    b.sync()
    assert not marked(b.run("status"))


def test_a_narrow_terminal_breaks_no_word_and_no_command(pair):
    lines = converse(pair[1], ["status"], [], columns=60)[1].split("\n! ")[1].splitlines()[:-2]
    assert max(map(len, lines)) <= 60
    assert "memsync secrets set API_KEY --item s" in map(str.strip, lines)


def test_many_questions_of_one_cause_are_one_entry(world):
    a, b = world.devices("ab")
    allowed = [f"Bash({each} *)" for each in ("node", "npx", "python", "python3", "bash", "sh")]
    a.write(".claude/settings.json", json.dumps({"permissions": {"allow": allowed}}))
    for number in range(6):
        for device in (a, b):
            text = f"---\nname: s{number}\ndescription: Of {device.name}.\n---\n{device.name}\n"
            device.write(f".claude/skills/s{number}/SKILL.md", text)
    a.setup()
    b.setup()
    for command in ("sync", "sync", "status", "doctor"):
        shown = b.process(command).stdout
        assert "6 changes wait here, since they would let an agent do more" in shown
        assert "6 items have two versions" in shown and shown.count("memsync resolve") == 2
    assert b.run("resolve").count("memsync approve ") == 6


def test_a_plain_sync_notices_a_lost_key(world):
    (a,) = world.devices("a")
    a.setup()
    for _ in range(3):
        a.process("sync")
    a.remove(key := ".local/share/memsync/device.key")
    a.process("sync")
    assert a.has(key)


def test_add_is_not_advised_for_an_import_that_it_would_refuse(world):
    (a,) = world.devices("a")
    (outside := world.root / "team.md").write_text("- shared\n")
    a.write(RULES, f"@{outside}\n")
    shown = a.setup()
    assert "it is outside the home" in shown and "memsync add" not in shown
