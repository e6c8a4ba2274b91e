"""What a sync asks of a network remote, and that a wrong guess at a push costs only time."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import pytest

from memsync.__main__ import _ENGINE
from memsync.git import route
from memsync.git.failures import MovedError, RemoteError
from memsync.git.tip import TipCheck
from memsync.system.environment import Environment
from tests.automate.helpers import hook, settle
from tests.automate.test_real_remotes import join
from tests.git.servers import git
from tests.git.steps import append, checking, contents, opened, script

MAIN = ".claude/CLAUDE.md"
FETCH, PUSH = "git-upload-pack", "git-receive-pack"


class Asked:
    """Each call gives the connections, and the services whose refs were listed, since the last."""

    def __init__(self, remote):
        self.remote, self.log = remote, Path("services").absolute()
        self.log.touch()

    def ssh_command(self, refusal=":"):
        """With `refusal`, the host's answer to a login that may only read."""
        text = f"""case "$*" in
            *{FETCH}*) echo {FETCH} >>{self.log};;
            *{PUSH}*) echo {PUSH} >>{self.log}; {refusal};;
        esac
        exec ssh -F {self.remote.config} "$@" """
        return str(script(self.log.with_name("tools") / "ssh", text))

    def __call__(self):
        requests = getattr(self.remote.server, "requests", [])
        services = [path.partition("=")[2] for method, path, _ in requests if method == "GET"]
        answer = self.remote.relay.connections, services + self.log.read_text().split()
        self.remote.relay.connections = 0
        self.log.write_text("")
        requests.clear()
        return answer


@pytest.fixture
def asked(network_remote, monkeypatch):
    asked = Asked(network_remote)
    monkeypatch.setenv("MEMSYNC_SSH_REUSE", "0")
    monkeypatch.setenv("GIT_SSH_COMMAND", asked.ssh_command())

    return asked


@pytest.fixture
def pair(asked, network_remote, world):
    a, b = join(world, network_remote, "ab")
    a.write(MAIN, "- first\n")
    b.write(".claude.json", "{}")
    world.sync()
    asked()
    return a, b


def guessing(url, device):
    return TipCheck(url, device, Environment.current(), to_push=True)


def test_one_connection_unless_a_sync_both_receives_and_publishes(pair, asked, network_remote):
    a, b = pair
    a.sync()
    assert asked() == (1, [FETCH])
    a.append(MAIN, "- second\n")
    a.sync()
    assert asked() == (1, [PUSH])
    b.write(".claude.json", json.dumps({"numStartups": 2}))  # which is no edit
    b.sync()
    assert asked() == (1, [FETCH]) and "second" in b.read(MAIN)

    a.append(MAIN, "- third\n")
    a.sync()
    b.write(".claude/rules/b.md", "From b.\n")
    asked()
    b.sync()
    assert asked() == (1 if network_remote.url.startswith("https") else 2, [PUSH, FETCH])
    a.sync()
    assert "third" in b.read(MAIN) and a.read(".claude/rules/b.md") == "From b.\n"


@pytest.mark.parametrize("way", ["hook", "timer", "save", "command", "config", "pull first"])
def test_every_way_to_publish_takes_one_connection(pair, asked, world, way):
    a, _ = pair
    before = world.commits()
    if way == "save":
        a.run("save", "--type", "fact", "--topic", "ports", "The port is 81", env={"MEMSYNC_BACKGROUND": "0"})
    elif way != "command":
        a.append(MAIN, "- second\n")
    if way == "config":
        a.configure("[watch]\npoll = 30")
    elif way == "pull first":
        a.run("pull")
        assert asked() == (1, [FETCH])
    if way == "hook":
        hook(a, "session-end")
        settle(a)
    else:
        a.run(*{"timer": ("hook", "timer"), "command": ("devices", "rename", "desk")}.get(way, ()))
    assert asked() == (1, [PUSH]) and world.commits() == before + 1


def loaded(device, *arguments):
    """What the program imports. The list is also in the file `imports`, as it grows."""
    command = [sys.executable, "-X", "importtime", "-m", "memsync", *arguments]
    with (log := device.home.parent / "imports").open("w") as file:
        subprocess.run(command, cwd=device.home, env=device.environment, stderr=file, check=True)
    return {line.split()[-1] for line in log.read_text().splitlines()}


def test_a_typed_sync_loads_the_engine_while_it_waits_and_a_scheduled_one_does_not(world, ssh_remote):
    a, b = join(world, ssh_remote, "ab")
    world.sync()
    assert loaded(b, "hook", "timer").isdisjoint(_ENGINE)
    a.write(MAIN, "- first\n")
    a.sync()
    assert loaded(b, "sync", "--strategy", "merge") > {*_ENGINE} - {"memsync.redact.mask"}

    a.append(MAIN, "- second\n")
    a.sync()
    wait = f"until grep -q {_ENGINE[-1]} {b.home.parent}/imports; do sleep 0.05; done"
    slow = script(b.home.parent / "ssh", f'case "$*" in *{FETCH}*) {wait};; esac; exec $REAL "$@"')
    b.environment |= {"REAL": b.environment["GIT_SSH_COMMAND"], "GIT_SSH_COMMAND": str(slow)}
    assert "memsync.sync.pipeline" in loaded(b) and "second" in b.read(MAIN)
    assert "memsync.sync.pipeline" not in loaded(b)


@pytest.mark.parametrize("command", ["status", "diff", "ls"])
def test_a_command_that_looks_asks_once_and_sees_what_has_arrived(pair, asked, command):
    a, b = pair
    a.write(".claude/rules/fresh.md", "From a.\n")
    a.sync()
    asked()
    assert "fresh" not in str(b.json(command, "--no-fetch")) and asked() == (0, [])
    assert "fresh" in str(b.json(command)) and asked() == (1, [FETCH])
    assert b.process(command, "--help").returncode == 0 and asked() == (0, [])


def test_a_receive_only_device_never_asks_to_push(pair, asked):
    a, b = pair
    b.run("setup", "--receive-only", "--yes", "--no-hooks", "--no-skill")
    a.append(MAIN, "- second\n")
    a.sync()
    b.write(".claude/rules/b.md", "From b.\n")
    asked()
    b.sync()
    assert asked() == (1, [FETCH]) and "second" in b.read(MAIN)


def test_a_login_that_may_only_read_still_receives(pair, asked, network_remote):
    a, b = pair
    a.append(MAIN, "- second\n")
    a.sync()
    if network_remote.url.startswith("https"):
        server, store = network_remote.server, network_remote.store
        store.write_text(store.read_text().replace(server.password, server.read_password))
    else:
        asked.ssh_command("echo 'ERROR: The key is marked as read only.' >&2; exit 1")
    b.write(".claude/rules/b.md", "From b.\n")
    assert "may not write" in b.sync(code=5) and "second" in b.read(MAIN)
    asked()
    b.append(MAIN, "- third\n")
    assert "may not write" in b.sync(code=5)
    assert asked()[1][0] == FETCH  # it does not guess again


def test_a_purge_is_taken_in_before_anything_leaves(pair, world):
    a, b = pair
    word = secrets.token_hex(8)
    a.append(MAIN, f"- say {word}\n")
    world.sync()
    a.run("purge", "--secret", "--yes", stdin=word)
    world.git("gc", "-q", "--prune=now")
    b.write(".claude/rules/b.md", f"From b: {word}\n")
    b.sync()
    assert b"From b" in world.everything() and word.encode() not in world.everything()


def test_a_push_does_not_go_by_an_old_list(asked, network_remote, monkeypatch):
    url, note = network_remote.url, os.urandom(20_000)
    append(url, "a", {"note": b"1"})
    with guessing(url, "a") as check, opened(url, "a") as repository:
        repository.fetch(check)
        append(url, "b", {"note": b"2"})
        later, before = time.time() + route.FRESH, network_remote.relay.carried
        monkeypatch.setattr(route.time, "time", lambda: later)
        with pytest.raises(MovedError):
            repository.push({"a": {"note": note}}, "Late")
    assert network_remote.relay.carried - before < len(note)


def test_a_race_lost_after_the_list_is_a_lost_race(asked, network_remote):
    url = network_remote.url
    append(url, "a", {"note": b"1"})
    with guessing(url, "a") as check, opened(url, "a") as repository:
        repository.fetch(check)
        winner = append(url, "b", {"note": b"2"})
        with pytest.raises(MovedError):
            repository.push({"a": {"note": b"3"}}, "Late")
        assert repository.fetch() == winner


def test_a_fetch_that_is_asked_for_ahead_is_asked_for_once(asked, network_remote):
    url = network_remote.url
    for number in range(2):  # with no cache, and with one
        append(url, "a", {f"{number}": b"x"})
        asked()
        with checking(url, "b") as check, opened(url, "b") as repository:
            check.tip()
            check.go_ahead()
            check.session.catch_up()
            check.session.send = None
            assert repository.fetch(check) == check.tip() and len(contents(repository)) == number + 1
        assert asked() == (1, [FETCH])


def test_pushes_that_go_elsewhere_tell_nothing_of_the_tip(asked, network_remote):
    tip = append(network_remote.url, "a", {"note": b"1"})
    git(".", "config", "--global", "url./elsewhere/.pushInsteadOf", network_remote.url)
    asked()
    with guessing(network_remote.url, "a") as check:
        assert check.tip() == tip
    assert asked() == (1, [FETCH])


def test_a_host_that_hangs_up_on_a_push_is_still_fetched_from(ssh_remote, monkeypatch):
    tip = append(ssh_remote.url, "a", {"note": b"1"})
    monkeypatch.setenv("GIT_SSH_COMMAND", Asked(ssh_remote).ssh_command("exit 1"))
    with guessing(ssh_remote.url, "a") as check:
        check.go_ahead()
        assert check.tip() == tip


@pytest.mark.parametrize(
    "said",
    [
        "ssh: Could not resolve hostname box: Temporary failure in name resolution",
        "ssh: connect to host box port 22: No route to host",
        "Timeout, server box not responding.",
    ],
)
def test_a_host_that_is_not_reached_is_tried_once(ssh_remote, monkeypatch, said):
    asked = Asked(ssh_remote)
    monkeypatch.setenv("GIT_SSH_COMMAND", asked.ssh_command(f"echo '{said}' >&2; exit 255"))
    with guessing(ssh_remote.url, "a") as check, pytest.raises(RemoteError, match="Cannot reach"):
        check.tip()
    assert asked() == (0, [PUSH])


def test_a_refused_key_is_tried_once(ssh_remote):
    ssh_remote.config.write_text(ssh_remote.server.client_config(ssh_remote.relay.port, key="stranger"))
    with guessing(ssh_remote.url, "a") as check, pytest.raises(RemoteError, match="refused the ssh login"):
        check.tip()
    assert ssh_remote.relay.connections == 1


def test_a_guess_erases_no_login(https_remote):
    tip, stored = append(https_remote.url, "a", {"note": b"1"}), https_remote.store.read_text()
    https_remote.server.read_password, https_remote.server.password = https_remote.server.password, "other"
    https_remote.server.read_only_status = 401
    with guessing(https_remote.url, "a") as check:
        assert check.tip() == tip
    assert https_remote.store.read_text() == stored


def test_a_push_conversation_that_is_not_needed_ends_well(ssh_remote):
    tip = append(ssh_remote.url, "a", {"note": b"1"})
    with guessing(ssh_remote.url, "a") as check, opened(ssh_remote.url, "a") as repository:
        ssh = check.session._process
        assert repository.fetch(check) == tip
    assert ssh.wait(60) == 0


@pytest.mark.parametrize("command", [["status"], ["sync"], ["hook", "timer"]])
def test_a_remote_that_has_left_the_config_gets_no_login(world, https_remote, command):
    [a] = join(world, https_remote, "a")
    a.sync()
    config = a.path(".config/memsync/config.toml")
    moved = config.read_text().replace(https_remote.url, https_remote.path.as_posix())
    config.write_text(f"# was {https_remote.url}\n{moved}")
    https_remote.server.requests.clear()
    https_remote.relay.connections = 0
    a.run(*command, env={"MEMSYNC_TOKEN": secrets.token_hex(16)})
    assert not https_remote.server.requests and not https_remote.relay.connections
