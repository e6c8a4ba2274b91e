"""The commands, through a real sshd and a real https server."""

import os
import threading

import pytest

from tests.automate.helpers import STATE, hook, make_stale, requests, settle

MAIN = ".claude/CLAUDE.md"


def join(world, remote, names):
    world.remote = remote.path
    devices = world.devices(names)
    for device in devices:
        arguments = ("--name", device.name, "--providers", "claude-code", "--no-hooks", "--no-skill")
        device.run("setup", remote.url, "--yes", "--plain", *arguments)
        world.joined(device)
    return devices


def test_hooks_carry_an_edit(network_remote, world):
    a, b = join(world, network_remote, "ab")
    make_stale(b)
    a.write(MAIN, "- over the network\n")
    hook(a, "session-end")
    settle(a)
    hook(b, "session-start")
    assert b.read(MAIN) == "- over the network\n"
    settle(b)


def test_a_connection_dropped_half_way_loses_nothing(network_remote, world):
    a, b = join(world, network_remote, "ab")
    picture = b"\x89PNG\0" + os.urandom(300_000)
    a.write(f"{a.skill('draw')}/logo.png", picture)
    for device in (a, b):
        network_remote.relay.fail_after(100_000, "drop")
        assert "The next sync will try again" in device.run(code=5)
        network_remote.relay.mend()
        device.sync()
    assert b.path(".claude/skills/draw/logo.png").read_bytes() == picture


@pytest.mark.parametrize(
    ("said", "expected"),
    [("protected branch hook declined", "is protected"), ("GH013: push protection", "for a secret")],
)
def test_a_rejected_push_is_explained_until_it_works(ssh_remote, world, said, expected):
    (a,) = join(world, ssh_remote, "a")
    make_stale(a)
    script = world.remote / "hooks" / "pre-receive"
    script.parent.mkdir(exist_ok=True)
    script.write_text(f"#!/bin/sh\necho '{said}' >&2\nexit 1\n")
    script.chmod(0o755)
    a.write(MAIN, "- refused at first\n")
    assert expected in a.run(code=5)
    assert expected in a.run("doctor", code=1)
    assert expected in hook(a, "session-start")["systemMessage"]
    settle(a)
    script.unlink()
    assert "systemMessage" not in hook(a, "session-start")
    assert b"refused at first" in world.everything()


def test_hooks_return_while_the_remote_hangs(https_remote, world):
    (a,) = join(world, https_remote, "a")
    a.configure("[hooks]\nbudget = 0.3")
    a.sync()
    a.write(MAIN, "- while it hung\n")
    server, go = https_remote.server, threading.Event()
    answer = server.finish_request
    server.finish_request = lambda *connection: go.wait() and answer(*connection)
    assert hook(a, "session-start") == hook(a, "session-end") == ""
    assert len(requests(a)) == 2  # neither has been served
    go.set()
    settle(a)
    assert b"while it hung" in world.everything()


def test_a_remote_that_wants_a_password_gets_no_prompt(https_remote, world):
    (a,) = join(world, https_remote, "a")
    make_stale(a)
    https_remote.store.write_text("")
    asker = a.write("askpass", f"#!/bin/sh\n: > {a.path('asked')}\n", mode=0o755)
    a.environment |= {"GIT_ASKPASS": str(asker), "SSH_ASKPASS": str(asker)}
    assert "refused the login" in hook(a, "session-start")["systemMessage"]
    settle(a)
    assert not a.has("asked") and "refused the login" in a.read(f"{STATE}/hooks.log")


def test_a_password_in_the_url_is_neither_stored_nor_printed(https_remote, world):
    (a,) = world.devices("a")
    password = https_remote.server.password
    https_remote.store.write_text("")
    url = https_remote.url.replace("://", f"://test:{password}@")
    assert password not in a.run("setup", url, "--providers", "claude-code", "--yes")
    files = [path for path in a.home.rglob("*") if path.is_file()]
    assert not any(password.encode() in path.read_bytes() for path in files)


def test_setup_refuses_a_remote_that_anyone_can_read(https_remote, world):
    https_remote.server.public = True
    world.remote = https_remote.path
    (a,) = world.devices("a")
    a.write(MAIN, "- private\n")
    arguments = ("setup", https_remote.url, "--providers", "claude-code", "--yes")
    assert "--allow-public" in a.run(*arguments, code=1)
    assert world.commits() == 0 and not a.has(".config/memsync")
    a.run(*arguments, "--allow-public")
    assert world.commits() == 1


@pytest.mark.parametrize("command", [(), ("setup", "--yes", "--no-hooks", "--no-skill")])
def test_a_remote_that_is_made_anew_in_public_is_not_filled(https_remote, world, command):
    (a,) = join(world, https_remote, "a")
    world.git("update-ref", "-d", "refs/heads/main")
    https_remote.server.public = True
    a.write(MAIN, "- private\n")
    assert "--allow-public" in a.run(*command, code=5)
    assert world.commits() == 0
    a.run("setup", "--allow-public", "--yes", "--no-hooks", "--no-skill")
    assert b"private" in world.everything()


def test_an_emptied_remote_that_is_private_is_filled(https_remote, world):
    (a,) = join(world, https_remote, "a")
    world.git("update-ref", "-d", "refs/heads/main")
    a.write(MAIN, "- private\n")
    a.sync()
    assert b"private" in world.everything()
