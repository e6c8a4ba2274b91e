import base64
import secrets
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from memsync.git.failures import RemoteError
from memsync.git.gitconfig import GitConfig
from memsync.git.https import _explain
from memsync.git.logins import logins
from memsync.system.environment import Environment
from tests.git.servers import LOOPBACK, GitHttp, Relay, git, make_certificate
from tests.git.steps import append, checking, opened, receive, refusal, script

NOTE = {"note": b"1"}


def pushes(remote, url=None, **options):
    files = {"note": secrets.token_bytes()}
    return append(url or remote.url, "a", files, **options) == git(remote.path, "rev-parse", "main")


def test_a_sync_takes_one_connection_and_no_refused_request(https_remote):
    append(https_remote.url, "a", NOTE)
    https_remote.server.requests.clear()
    append(https_remote.url, "b", NOTE)
    assert [method for method, _, _ in https_remote.server.requests] == ["GET", "POST", "GET", "POST"]
    assert https_remote.relay.connections == 2


@pytest.mark.parametrize("source", ["MEMSYNC_TOKEN", "MEMSYNC_REMOTE", "url", "netrc", "extraHeader"])
def test_a_login_is_used_and_not_stored(https_remote, monkeypatch, source):
    url, password = https_remote.url, https_remote.server.password
    https_remote.store.write_text("")
    if source == "MEMSYNC_TOKEN":
        monkeypatch.setenv(source, password + "\n")
    elif source == "MEMSYNC_REMOTE":
        monkeypatch.setenv(source, url.replace("//", f"//me:{password}@"))
    elif source == "url":
        url = url.replace("//", f"//me:{password}@")
    elif source == "netrc":
        Path(".netrc").write_text(f"machine {LOOPBACK} login me password {password}\n")
        Path(".netrc").chmod(0o600)
    else:
        login = base64.b64encode(f"me:{password}".encode()).decode()
        git(".", "config", "--global", f"http.{url}.extraHeader", f"Authorization: Basic {login}")
    assert pushes(https_remote, url)
    kept = [https_remote.store, *filter(Path.is_file, Path("a").rglob("*"))]
    assert not any(password.encode() in path.read_bytes() for path in kept)


@pytest.mark.posix
def test_a_netrc_that_others_can_read_is_not_used(https_remote):
    https_remote.store.write_text("")
    Path(".netrc").write_text(f"machine {LOOPBACK} login me password {https_remote.server.password}\n")
    Path(".netrc").chmod(0o644)
    assert "refused the login" in str(refusal(https_remote.url))


def test_a_fetch_after_a_tip_check_takes_one_more_request(https_remote):
    append(https_remote.url, "a", NOTE)
    https_remote.server.requests.clear()
    with checking(https_remote.url, "b") as check, opened(https_remote.url, "b") as repository:
        assert check.tip() == repository.fetch(check)
    assert [method for method, _, _ in https_remote.server.requests] == ["GET", "POST"]


def test_a_refused_login_is_named_and_not_shown(https_remote):
    wrong = secrets.token_hex(16)
    https_remote.store.write_text("")
    error = refusal(https_remote.url.replace("//", f"//me:{wrong}@"))
    assert "refused the login" in str(error) and wrong not in str(error) and not error.offline


def test_a_read_only_token_gives_way_to_the_helper(https_remote, monkeypatch):
    monkeypatch.setenv("MEMSYNC_TOKEN", https_remote.server.read_password)
    assert pushes(https_remote)
    https_remote.store.write_text("")
    assert "may not write" in str(refusal(https_remote.url))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/a/b", ["GH_TOKEN", "GITHUB_TOKEN"]),
        ("https://gitlab.com/a/b", ["GITLAB_TOKEN"]),
        ("http://github.com/a/b", []),
        ("https://github.com.example.invalid/a/b", []),
        ("https://example.invalid/github.com/b", []),
    ],
)
def test_a_hosts_token_is_for_that_host_only(monkeypatch, url, expected):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, name)
    found = logins(url, GitConfig(url, Environment.current(), 20, interactive=False), redirected=False)
    assert [login.password for login in found if login] == expected


def test_only_an_interactive_run_asks_and_then_the_helper_remembers(https_remote, scratch_home, monkeypatch):
    https_remote.store.write_text("")
    monkeypatch.setenv(
        "GIT_ASKPASS", str(script(scratch_home / "ask", f"echo {https_remote.server.password}"))
    )
    assert "refused the login" in str(refusal(https_remote.url))
    assert pushes(https_remote, interactive=True)
    assert pushes(https_remote)


def test_a_helper_that_hangs(https_remote):
    git(".", "config", "--global", "credential.helper", "!sleep 600 #")
    assert "helper did not answer" in str(refusal(https_remote.url, timeout=0.2))


def test_certificates(https_remote, monkeypatch):
    git(".", "config", "--global", "--unset", "http.sslCAInfo")
    error = refusal(https_remote.url)
    assert "certificate" in str(error) and not error.offline and not https_remote.server.requests
    monkeypatch.setenv("GIT_SSL_CAINFO", "absent.pem")
    assert "absent.pem" in str(refusal(https_remote.url))
    monkeypatch.setenv("GIT_SSL_CAINFO", str(https_remote.server.certificate))
    assert pushes(https_remote)
    monkeypatch.delenv("GIT_SSL_CAINFO")
    git(".", "config", "--global", f"http.{https_remote.url}.sslVerify", "false")
    assert pushes(https_remote)


def test_a_client_certificate(https_remote, scratch_home):
    https_remote.server.tls.load_verify_locations(make_certificate(scratch_home / "client.pem"))
    https_remote.server.tls.verify_mode = ssl.CERT_REQUIRED
    refusal(https_remote.url)
    git(".", "config", "--global", "http.sslCert", "~/client.pem")
    assert pushes(https_remote)


@pytest.mark.parametrize("setting", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "http.proxy"])
def test_a_proxy(https_remote, monkeypatch, setting):
    def use(login):
        url = f"http://{login}@{LOOPBACK}:{proxy.port}"
        git(".", "config", "--global", setting, url) if "." in setting else monkeypatch.setenv(setting, url)

    with Relay(https_remote.server.port, proxy=True) as proxy:
        proxy.proxy_login = f"me:{secrets.token_hex(8)}"
        use(proxy.proxy_login)
        assert pushes(https_remote) and https_remote.relay.connections == 0
        use("me:wrong")
        error = refusal(https_remote.url)
        assert "proxy" in str(error) and "wrong" not in str(error) and not error.offline
        for exception in (LOOPBACK, "example.invalid, 127.0.0.0/8"):
            monkeypatch.setenv("NO_PROXY", exception)
            assert pushes(https_remote)


def test_a_redirect_takes_the_login_to_the_same_host_only(https_remote, monkeypatch):
    server, old = https_remote.server, https_remote.url.replace("memory.git", "old.git")
    monkeypatch.setenv("MEMSYNC_TOKEN", server.password)
    git(".", "config", "--global", "http.extraHeader", "X-Pass: private")
    server.moved["/old.git"] = https_remote.url
    assert pushes(https_remote, old)
    with GitHttp(server.root, server.certificate) as other:
        other.public = True
        server.moved["/old.git"] = f"https://{LOOPBACK}:{other.port}/memory.git"
        assert len(receive(old)) == 1
        assert not any("Authorization" in headers or "X-Pass" in headers for _, _, headers in other.requests)
        server.moved["/old.git"] = f"http://{LOOPBACK}:{other.port}/memory.git"
        assert "redirects" in str(refusal(old))


@pytest.mark.parametrize(("status", "offline"), [(503, True), (429, True), (200, False), (418, False)])
def test_a_server_that_does_not_serve_git(https_remote, status, offline):
    https_remote.server.status = status
    assert refusal(https_remote.url).offline == offline


def test_is_public(https_remote, monkeypatch):
    monkeypatch.setenv("MEMSYNC_TOKEN", https_remote.server.password)
    with opened(https_remote.url.replace("//", f"//me:{https_remote.server.password}@"), "a") as repository:
        assert not repository.is_public()
        https_remote.server.public = True
        assert repository.is_public()
        https_remote.relay.fail_after(0, "drop")
        with pytest.raises(RemoteError):
            repository.is_public()
    for url in (str(https_remote.path), "box:/srv/memory.git"):
        with opened(url, "b") as repository:
            assert not repository.is_public()


def test_a_socks_proxy(https_remote, ssh_remote, monkeypatch):
    with socket.create_server((LOOPBACK, 0)) as free:
        address = f"{LOOPBACK}:{free.getsockname()[1]}"
    command = ["ssh", "-F", ssh_remote.config, "-D", address, "box", "echo; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tunnel:
        tunnel.stdout.readline()
        monkeypatch.setenv("ALL_PROXY", f"socks5://{address}")
        assert pushes(https_remote)
        tunnel.terminate()
    assert refusal(https_remote.url).offline


def test_a_public_remote_that_is_reached_by_ssh(https_remote):
    git(".", "config", "--global", "url.box:memory.git.insteadOf", https_remote.url)
    https_remote.server.public = True
    with opened(https_remote.url, "a") as repository:
        assert repository.is_public()
        https_remote.relay.fail_after(0, "drop")
        assert not repository.is_public()


@pytest.mark.parametrize(
    ("reason", "offline"), [("UNEXPECTED_EOF_WHILE_READING", True), ("WRONG_VERSION_NUMBER", False)]
)
def test_a_cut_connection_is_offline_whatever_the_class_of_its_error(reason, offline):
    error = ssl.SSLError(ssl.SSL_ERROR_SSL, reason)
    error.reason = reason
    assert _explain("https://git.example.invalid/memory.git", error).offline is offline
