"""What `setup` does about encryption when it is told nothing, on a real https server."""

import pytest

from tests.automate.helpers import hook, make_stale, settle
from tests.git.fixtures import disk_remote, https_remote  # noqa: F401
from tests.terminal import converse
from tests.trust.helpers import RULES, phrase, trust_seen_by
from tests.trust.test_encryption import key_env

BARE = ("--providers", "claude-code,codex", "--no-hooks", "--no-skill")
QUESTION = "Encrypt the repository?"


@pytest.fixture
def host(world, https_remote):  # noqa: F811
    world.remote = https_remote.path
    return https_remote


def joining(device, host, *more):
    return ("setup", host.url, "--name", device.name, *BARE, *more)


def push_own_files(world, device):
    device.git("", "clone", "-q", world.remote, "dotfiles")
    device.write("dotfiles/.vimrc", "set number\n")
    device.commit("dotfiles")
    device.git("dotfiles", "push", "-q", "origin", "HEAD:main")


@pytest.mark.parametrize("start", ["empty", "local repository", "other files"])
def test_a_new_repository_on_a_host_is_encrypted_and_its_key_shown_once(world, host, start):
    (a,) = world.devices("a")
    a.write(RULES, f"- {(text := phrase())}\n")
    if start == "local repository":
        assert "memsync-key-" not in a.run("setup", "--yes", *BARE)
        assert "not encrypted" in a.run("key", "show", code=1)
    elif start == "other files":
        push_own_files(world, a)
    assert "memsync-key-" not in a.run(*joining(a, host, "--dry-run"))
    said = a.run(*joining(a, host, "--yes", "--quiet"))
    assert said.count(key_env(a)["MEMSYNC_KEY"]) == 1 and "Store the recovery key" in said
    assert b"devices" in world.everything() and text.encode() not in world.everything()
    assert "memsync-key-" not in a.run(*joining(a, host, "--yes"))


def test_the_key_is_in_the_json_and_makes_a_device_that_began_alone_trusted(world, host):
    a, b = world.devices("ab")
    key = a.json(*joining(a, host, "--yes"))["recovery_key"]
    b.set_servers(s={"command": "s"})
    b.run("setup", "--yes", *BARE)
    assert "recovery_key" not in b.json(*joining(b, host, "--yes"), env={"MEMSYNC_KEY": key})
    a.sync()
    assert trust_seen_by(a)["b"] == "trusted" and "s" in a.servers()
    assert "--plain" in a.run(*joining(a, host, "--yes", "--plain"), code=1)


def test_a_device_without_the_key_waits_until_it_is_approved(world, host):
    a, b = world.devices("ab")
    a.write(RULES, "- from a\n")
    a.run(*joining(a, host, "--yes"))
    b.write(f"{b.project()}/note.md", f"{(text := phrase())}\n")
    code, said = converse(b, joining(b, host), [("Recovery key", ""), ("devices?", ""), ("Go ahead?", "")])
    assert code == 0 and f"memsync devices trust {b.id}" in said and a.id in said

    b.skill("mine", text)
    assert f"devices trust {b.id}" in b.sync(code=1)
    host.relay.fail_after(0, "drop")
    b.skill("offline")
    b.sync(code=5)
    host.relay.mend()
    assert b.has(".agents/skills/mine/SKILL.md") and b.has(".agents/skills/offline/SKILL.md")
    assert not b.has(RULES) and b"team" not in world.everything()

    assert "waits for the key" in a.run("devices") and "set aside" not in a.sync()
    assert "gets the repository's key" in a.run("devices", "trust", b.id)
    assert "waits for the key" not in a.run("devices")
    make_stale(b)
    hook(b, "session-start")
    settle(b)
    assert b.read(RULES) == "- from a\n" and key_env(b) == key_env(a)
    assert "new id" not in b.sync()
    a.sync()
    assert text in a.read(".claude/skills/mine/SKILL.md") and text.encode() not in world.everything()
    assert trust_seen_by(a) == trust_seen_by(b) == {"a": "trusted", "b": "trusted"}


def test_a_waiting_device_can_take_the_key_or_another_repository(world, host, tmp_path):
    a, b, c = world.devices("abc")
    a.write(RULES, "- from a\n")
    a.run(*joining(a, host, "--yes"))
    for device in (b, c):
        device.run(*joining(device, host, "--yes"))
    b.run("setup", "--yes", *BARE, env=key_env(a))
    assert b.read(RULES) == "- from a\n" and trust_seen_by(a)["b"] == "trusted"
    (other := tmp_path / "other").mkdir()
    c.write(RULES, "- from c\n")
    assert "Published" in c.run("setup", other, "--yes", *BARE)
    assert trust_seen_by(c) == {"c": "trusted"}


def test_a_device_that_only_receives_needs_the_key_and_makes_none(world, host):
    a, b, c = world.devices("abc")
    assert "memsync-key-" not in b.run(*joining(b, host, "--yes", "--receive-only"))
    a.run(*joining(a, host, "--yes"))
    assert "MEMSYNC_KEY" in c.run(*joining(c, host, "--yes", "--receive-only"), code=1)
    assert world.commits() == 1


def test_of_two_that_start_a_repository_the_later_gives_up_its_key(world, host):
    a, b = world.devices("ab")
    refuse = world.remote / "hooks" / "pre-receive"
    refuse.parent.mkdir(exist_ok=True)
    refuse.write_text("#!/bin/sh\nexit 1\n")
    refuse.chmod(0o755)
    b.write(RULES, "- from b\n")
    assert "memsync-key-" in b.run(*joining(b, host, "--yes"), code=5)
    refuse.unlink()
    a.run(*joining(a, host, "--yes"))
    assert "is encrypted" in b.sync(code=1)
    b.run("setup", "--yes", *BARE, env=key_env(a))
    a.sync()
    assert a.read(RULES) == "- from b\n" and key_env(a) == key_env(b)


def test_a_sync_does_not_start_a_plain_repository_on_a_host(world, host):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.write(".config/memsync/config.toml", f'remote = "{host.url}"\n')
    assert "memsync setup" in a.sync(code=1) and world.commits() == 0


def test_plain_is_chosen_once_for_all_devices(world, host):
    a, b = world.devices("ab")
    a.write(RULES, "- readable\n")
    a.run(*joining(a, host, "--yes", "--plain"))
    b.run(*joining(b, host, "--yes"))
    a.run("devices", "trust", b.id)
    assert QUESTION not in converse(b, ["sync"], [])[1]
    assert b"- readable" in world.everything()


@pytest.mark.parametrize("is_in_use", [False, True])
def test_the_plan_switches_encryption_and_names_a_forced_push(world, host, is_in_use):
    (a,) = world.devices("a")
    a.write(RULES, "- readable\n")
    if is_in_use:
        a.run(*joining(a, host, "--yes", "--plain"))
    answers = [("devices?", ""), ("Go ahead?", "c"), ("Change which?", "encryption"), ("Go ahead?", "")]
    code, said = converse(a, joining(a, host), answers)
    assert code == 0 and ("forced push" in " ".join(said.split())) == ("memsync-key-" in said) == is_in_use
    assert (b"- readable" in world.git("log", "-p", "--all")) != is_in_use


@pytest.mark.parametrize("answer", ["y", ""])
def test_a_plain_repository_on_a_host_gets_one_question(world, host, answer):
    (a,) = world.devices("a")
    a.write(RULES, "- readable\n")
    a.run("setup", world.remote, "--yes", *BARE)  # as a path, so that nobody has chosen
    a.run(*joining(a, host, "--yes"))
    assert QUESTION not in converse(a, ["setup", "--yes", *BARE], [])[1]
    a.append(RULES, "- two\n")
    hook(a, "session-end")
    settle(a)
    assert "not encrypted" in a.run("key", "show", code=1)

    a.append(RULES, "- three\n")
    code, said = converse(a, [], [(QUESTION, answer)])
    assert code == 0 and ("memsync-key-" in said) == bool(answer)
    assert (b"- readable" in world.git("log", "-p", "--all")) != bool(answer)
    a.append(RULES, "- four\n")
    assert QUESTION not in converse(a, [], [])[1]
