"""After a purge, no byte under memsync's folders holds the value, and the agents' files go on working."""

import json

import pytest

from memsync.errors import USAGE
from memsync.formats.inlined import split
from tests.automate.helpers import hook, make_stale, settle
from tests.memory.capture import samples
from tests.trust.helpers import RULES, phrase, stored
from tests.world import fake_token

AGENTS = "claude-code,codex"
MIRROR = ".codex/AGENTS.md"


def purge(device, value):
    device.run("purge", "--secret", "--yes", stdin=value)


def is_nowhere(value, *devices):
    """The tail is spelt alike however the value is escaped."""
    return [path for device in devices for path in stored(device, value[-11:])] == []


def test_every_store_is_cleared_on_every_device_and_stays_so(world):
    a, b = world.devices("ab")
    secret = phrase()
    a.write(RULES, f"- the door opens to {secret}\n")
    a.run(
        "setup", "--yes", "--providers", AGENTS, "--no-hooks", "--no-skill"
    )  # it leaves a repository behind
    a.setup(providers=AGENTS)
    b.setup(providers=AGENTS)
    a.append(RULES, f"- so does the gate, to {secret}\n")
    a.run("save", "--type", "decision", "--topic", "shed", f"The shed opens to {secret}")
    a.sync()
    make_stale(b)
    hook(b, "session-start")
    settle(b)
    folder = b.path("code")
    folder.mkdir()
    talk = [samples.claude_line("user", f"Open it with {secret}", folder)]
    samples.store(b.home, "claude-code", folder, talk)
    b.run("capture", "--idle", "0")
    b.append(".local/state/memsync/hooks.log", f"failed: {secret}\n")
    world.sync()
    assert secret in b.run("search", "door")
    held = " ".join(stored(a, secret) + stored(b, secret))
    stores = ("state.db", "news", "capture.db", "hooks.log", "index.db", "backups", "memory.git", "topics")
    assert [each for each in stores if each not in held] == []

    purge(a, secret)
    b.sync()
    assert is_nowhere(secret, a, b)

    for number, device in enumerate((a, b, a)):
        device.append(RULES, f"- line {number} has {secret} too\n")
        device.write(f".claude/rules/r{number}.md", f"Say {secret}.\n")
        world.sync()
    samples.store(
        b.home, "claude-code", folder, talk * 2 + [samples.claude_line("user", f"Again {secret}", folder)]
    )
    b.run("capture", "--idle", "0")
    b.run("search", "door")
    b.run("context")
    hook(b, "session-start")
    settle(b)
    world.sync()
    assert is_nowhere(secret, a, b) and secret.encode() not in world.everything()
    for device in (a, b):
        assert device.read(RULES).count(secret) >= 3 and device.read(MIRROR).count(secret) >= 2
        assert device.read(RULES).startswith(
            f"- the door opens to {secret}\n- so does the gate, to {secret}\n"
        )
    assert "The shed opens to {{secret:PURGED_" in b.run("search", "shed")
    commits = world.commits()
    world.sync()
    assert world.commits() == commits


@pytest.mark.parametrize("value", [fake_token, lambda: 'pä"s\\s-' + phrase()], ids=["token", "escaped"])
def test_a_masked_value_leaves_the_state_and_its_server_keeps_working(world, value):
    a, b = world.devices("ab")
    value = value()
    a.set_servers(s={"command": "s", "env": {"API_KEY": value}})
    a.setup(providers=AGENTS)
    b.setup()
    assert not is_nowhere(value, a)
    purge(b, value)
    a.sync()
    assert is_nowhere(value, a, b)

    def keys():
        return [a.servers(agent)["s"]["env"]["API_KEY"] for agent in AGENTS.split(",")]

    b.set_servers(s=b.servers()["s"] | {"args": ["--from-b"]})
    world.sync()
    assert a.servers()["s"]["args"] == a.servers("codex")["s"]["args"] == ["--from-b"]
    a.set_servers(s=a.servers()["s"] | {"args": ["--from-a"]})
    world.sync()
    a.run("hooks", "install")
    assert keys() == [value, value] and is_nowhere(value, a, b)
    assert b.servers()["s"] | {"env": {}} == a.servers()["s"] | {"env": {}}
    assert "PURGED" not in json.dumps(b.servers())

    a.set_servers(s=a.servers()["s"] | {"env": {"API_KEY": (rotated := fake_token())}})
    a.sync()
    assert keys() == [rotated, rotated] and is_nowhere(value, a)


def test_a_private_span_and_a_released_value_keep_it_out_of_the_state_too(world):
    (a,) = world.devices("a")
    token = fake_token()
    span = f"<private>mine is {token}</private>\n"
    a.write(RULES, f"- one\n{span}")
    a.write(".claude/rules/ci.md", f"Use {token}\n")
    a.setup(providers=AGENTS)
    a.run("secrets", "allow", stdin=token)
    purge(a, token)
    a.append(MIRROR, "- two\n")
    a.append(".claude/rules/ci.md", f"And again {token}\n")
    a.run("pull")
    assert a.read(RULES) == split(a.read(MIRROR))[0] == f"- one\n{span}- two\n"
    assert is_nowhere(token, a)


def test_the_value_that_replaces_a_purged_one_is_carried(world):
    a, b = world.devices("ab")
    old, new = fake_token(), fake_token()
    a.set_servers(s={"command": "s", "env": {"API_KEY": old}})
    a.setup("--carry-secrets")
    b.setup()
    world.sync()
    purge(a, old)
    world.sync()
    assert b.servers()["s"]["env"] == {"API_KEY": old} and is_nowhere(old, a, b)
    a.replace(".claude.json", old, new)
    world.sync()
    assert b.servers()["s"]["env"] == {"API_KEY": new} and is_nowhere(old, a, b)


def test_a_purged_value_that_is_saved_again_comes_back_into_no_store(world):
    (a,) = world.devices("a")
    secret = phrase()
    a.write(RULES, f"- the door opens to {secret}\n")
    a.setup()
    purge(a, secret)
    saved = a.json("save", "--type", "fact", "--topic", "shed", f"The shed opens to {secret}")
    assert is_nowhere(secret, a)
    a.run("edit", saved["id"], f"The gate opens to {secret}")
    assert "The gate opens to {{secret:PURGED_" in a.run("search", "gate") and is_nowhere(secret, a)
    (topic,) = a.path(".local/share/memsync/memory").rglob("shed.md")
    a.append(topic, f"So does the barn, to {secret}\n")
    a.sync()
    assert "So does the barn" in a.read(topic) and is_nowhere(secret, a)


def test_no_command_takes_a_purged_value_or_makes_a_name_of_a_secret(world):
    (a,) = world.devices("a")
    secret, live = phrase(), f"Xk7-{phrase().title()}"
    a.write(RULES, f"- the door opens to {secret}\nDB_PASSWORD={live}\n")
    a.setup()
    purge(a, secret)
    entry = a.json("save", "--type", "fact", "--topic", "shed", "It is green")["id"]
    names = [
        "save --type fact --topic § text",
        "save --type fact --topic t --scope agent:§ text",
        f"move {entry} --to-topic §",
        "journal append --phase start --task §",
        "journal append --phase start --task t --status §",
    ]
    others = [
        "save --type fact --topic t --agent § text",
        "profile --context §",
        "devices rename §",
        "keep rule/§ --agents claude-code",
        "setup --yes --exclude-project §",
        f"setup {world.root}/other.git --yes --space §",
    ]
    for value, lines in (secret, names + others), (live, names), (secret.upper(), names[:1]):
        for line in lines:
            assert "purged" in a.run(*line.replace("§", value).split(), code=USAGE), line
    for file in f"global/topics/{secret}.md", f"global/topics/{live}.md", f"agents/{secret}/topics/t.md":
        a.write(f".memctl/{file}", "## 2026-05-04T10:00 [type=fact]\nHi\n")
        assert "rename that topic's file" in a.run("import", a.path(".memctl"), code=USAGE)
        a.remove(".memctl")
    assert "Nothing" in a.run("search", secret)
    a.sync()
    assert is_nowhere(secret, a) and not [*a.home.rglob(f"*{secret}*")]
    assert live.lower().encode() not in world.everything().lower()


def test_a_purged_rule_leaves_no_block_in_any_backup(world):
    a, b = world.devices("ab")
    a.write(".claude/CLAUDE.md", "- Be brief.\n")
    a.write(".claude/rules/x.md", "- narwhal\n")
    for each in (a, b):
        each.setup(providers="claude-code,codex")
        assert "narwhal" in each.read(".codex/AGENTS.md")
    a.run("purge", "rule/x", "--yes")
    b.sync()
    for each in (a, b):
        files = (path for path in each.home.rglob("*") if path.is_file())
        assert [path.name for path in files if b"narwhal" in path.read_bytes()] == ["x.md"]
