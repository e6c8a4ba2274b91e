"""Remotes for any test folder: import these names in its conftest.py.

Each gives `url`, the bare repository's `path`, and `environment`, which is already set for this
process and is all that another one needs. Those on the network have a `relay` and a `server` too.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from memsync.git.bare import create_bare
from tests.git.servers import LOOPBACK, GitHttp, Relay, Sshd, make_certificate, need

__all__ = ["disk_remote", "https_remote", "network_remote", "remote", "ssh_remote", "sshd"]


def _remote(monkeypatch, environment, **fields):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return SimpleNamespace(environment=environment, **fields)


@pytest.fixture
def disk_remote(tmp_path):
    path = tmp_path / "served" / "memory.git"
    create_bare(str(path))
    return SimpleNamespace(url=str(path), path=path, environment={})


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    server = Sshd(tmp_path_factory.mktemp("sshd"))
    yield server
    server.close()


@pytest.fixture
def ssh_remote(sshd, disk_remote, tmp_path, monkeypatch):
    ssh, path, config = need("ssh"), disk_remote.path, tmp_path / "ssh_config"
    with Relay(sshd.port) as relay, tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        config.write_text(sshd.client_config(relay.port))
        environment = {"GIT_SSH_COMMAND": f"ssh -F {config}", "XDG_RUNTIME_DIR": sockets}
        fields = {"server": sshd, "relay": relay, "config": config, "sockets": Path(sockets)}
        yield _remote(monkeypatch, environment, url=f"box:{path}", path=path, **fields)
        relay.fail_after(0, "drop")
        for socket in filter(Path.is_socket, Path(sockets).rglob("*")):
            subprocess.run([ssh, "-F", os.devnull, "-S", socket, "-O", "exit", LOOPBACK], capture_output=True)


@pytest.fixture
def https_remote(disk_remote, tmp_path, monkeypatch):
    """The login comes from git's `store` helper, and the certificate from http.sslCAInfo."""
    path, store, config = disk_remote.path, tmp_path / "credentials", tmp_path / "gitconfig"
    certificate = make_certificate(tmp_path / "server.pem")
    with GitHttp(path.parent, certificate) as server, Relay(server.port) as relay:
        store.write_text(f"https://test:{server.password}@{LOOPBACK}%3a{relay.port}\n", newline="\n")
        config.write_text(
            f"[credential]\nhelper = store --file {store.as_posix()}\n"
            f"[http]\nsslCAInfo = {certificate.as_posix()}\n"
        )
        fields = {"server": server, "relay": relay, "config": config, "store": store}
        url = f"https://{LOOPBACK}:{relay.port}/{path.name}"
        yield _remote(monkeypatch, {"GIT_CONFIG_GLOBAL": str(config)}, url=url, path=path, **fields)


@pytest.fixture(params=["disk_remote", "ssh_remote", "https_remote"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["ssh_remote", "https_remote"])
def network_remote(request):
    return request.getfixturevalue(request.param)
