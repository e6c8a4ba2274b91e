import os
import subprocess
import sys

import pytest

from memsync.git.bare import create_bare
from memsync.system.lock import Lock
from tests.git.servers import git
from tests.git.steps import append, checking, opened, receive, refusal, remote_tip, script


def configure(remote, settings):
    remote.config.write_text(settings + "\n" + remote.config.read_text())


def sockets(remote):
    return [path for path in remote.sockets.rglob("*") if path.is_socket()]


def test_one_private_connection_serves_every_step(ssh_remote):
    for number in range(2):
        append(ssh_remote.url, "a", {"note": b"%d" % number})
        remote_tip(ssh_remote.url, "a")
    assert ssh_remote.relay.connections == 1
    assert sockets(ssh_remote)[0].parent.stat().st_mode & 0o777 == 0o700


def test_reuse_can_be_switched_off(ssh_remote, monkeypatch):
    monkeypatch.setenv("MEMSYNC_SSH_REUSE", "0")
    append(ssh_remote.url, "a", {"note": b"1"})
    assert (ssh_remote.relay.connections, sockets(ssh_remote)) == (2, [])


@pytest.mark.parametrize("flaw", ["too long", "open to others"])
def test_an_unfit_socket_folder_is_passed_over(ssh_remote, monkeypatch, flaw):
    unfit = ssh_remote.sockets / ("x" * 90 if flaw == "too long" else "x")
    (unfit / f"memsync-{os.getuid()}").mkdir(parents=True)
    (unfit / f"memsync-{os.getuid()}").chmod(0o700 if flaw == "too long" else 0o777)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(unfit))
    monkeypatch.setenv("TMPDIR", str(ssh_remote.sockets))
    remote_tip(ssh_remote.url, "a")
    assert [path.parents[1] for path in sockets(ssh_remote)] == [ssh_remote.sockets]


def test_the_users_own_connection_is_used(ssh_remote):
    """git starts it, so every later session on it speaks protocol version 2."""
    configure(ssh_remote, f"ControlMaster auto\nControlPath {ssh_remote.sockets}/own\nControlPersist 60")
    git(".", "ls-remote", ssh_remote.url)
    for number in range(2):
        tip = append(ssh_remote.url, "a", {f"{number}": b"x"})
        assert len(receive(ssh_remote.url)) == number + 1
        assert remote_tip(ssh_remote.url, "a") == tip
    with checking(ssh_remote.url, "b") as check, opened(ssh_remote.url, "b") as repository:
        check.tip()
        check.go_ahead()
        assert check.tip() == repository.fetch(check) == tip
        assert (tip, "", b"Add\n") in list(repository.history())
    assert (ssh_remote.relay.connections, sockets(ssh_remote)) == (1, [ssh_remote.sockets / "own"])


def test_the_kept_connection_holds_neither_output_nor_locks(ssh_remote):
    program = (
        "import fcntl, os, sys; from memsync.git.tip import TipCheck\n"
        "from memsync.system.environment import Environment\n"
        "lock = os.open('lock', os.O_CREAT); os.set_inheritable(lock, True)\n"
        "fcntl.flock(lock, fcntl.LOCK_EX)\n"
        "with TipCheck(sys.argv[1], 'a', Environment.current()) as check: print(check.tip())"
    )
    done = subprocess.run([sys.executable, "-c", program, ssh_remote.url], capture_output=True, timeout=60)
    assert (done.stdout, done.stderr, len(sockets(ssh_remote))) == (b"None\n", b"", 1)
    with Lock(os.path.abspath("lock"), wait=0):
        pass


@pytest.mark.parametrize("setting", ["GIT_SSH", "core.sshCommand", "shell"])
def test_the_users_ssh_command(ssh_remote, monkeypatch, scratch_home, setting):
    wrapper = script(scratch_home / "my tools/connect", f'exec ssh -F {ssh_remote.config} "$@"')
    monkeypatch.delenv("GIT_SSH_COMMAND")
    monkeypatch.setenv("GIT_SSH", str(wrapper) if setting == "GIT_SSH" else "false")
    if setting != "GIT_SSH":
        git(".", "config", "--global", "core.sshCommand", f"'{wrapper}'")
    if setting == "shell":
        git(".", "config", "--global", "core.sshCommand", "false")
        monkeypatch.setenv("GIT_SSH_COMMAND", 'A=1 "$HOME/my tools/connect"')
    url = f"ssh://box:{ssh_remote.server.port}{ssh_remote.path}"
    assert append(url, "a", {"note": b"1"}) == git(ssh_remote.path, "rev-parse", "main")
    assert (ssh_remote.relay.connections, len(sockets(ssh_remote))) == (0, 1)


@pytest.mark.posix
def test_a_command_that_takes_no_options(disk_remote, monkeypatch, scratch_home):
    monkeypatch.setenv(
        "GIT_SSH", str(script(scratch_home / "tunnel", '[ $# = 2 -a "$1" = box ] && exec sh -c "$2"'))
    )
    monkeypatch.setenv("MEMSYNC_SSH_REUSE", "0")
    assert append(f"box:{disk_remote.path}", "a", {"note": b"1"}) == git(
        disk_remote.path, "rev-parse", "main"
    )


def test_a_path_stays_text(ssh_remote, tmp_path):
    path = tmp_path / "it's $HOME; `id`!.git"
    create_bare(path)
    assert append(f"box:{path}", "a", {"note": b"1"}) == git(path, "rev-parse", "main")


def test_a_refused_key(ssh_remote):
    ssh_remote.config.write_text(ssh_remote.server.client_config(ssh_remote.relay.port, key="stranger"))
    error = refusal(ssh_remote.url)
    assert "refused the ssh login" in str(error) and not error.offline


@pytest.mark.parametrize("expected", ["not known", "has changed"])
def test_a_doubtful_host_key_is_never_asked_about(ssh_remote, scratch_home, monkeypatch, expected):
    other = "test-host " + (ssh_remote.server.folder / "stranger.pub").read_text()
    (scratch_home / "known").write_text(other if expected == "has changed" else "")
    configure(ssh_remote, f"UserKnownHostsFile {scratch_home}/known")
    monkeypatch.setenv("SSH_ASKPASS", str(script(scratch_home / "ask", "echo yes")))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    error = refusal(ssh_remote.url)
    assert expected in str(error) and not error.offline
    if expected == "not known":
        assert receive(ssh_remote.url, interactive=True) == {}


def test_a_missing_ssh(monkeypatch):
    monkeypatch.setenv("GIT_SSH", os.path.abspath("absent/connect"))
    monkeypatch.setenv("MEMSYNC_SSH_REUSE", "0")
    assert "Cannot run ssh" in str(refusal("box:a.git"))
