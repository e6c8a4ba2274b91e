"""What particular hosts, certificates and accounts ask for. Azure DevOps and Bitbucket are mocks."""

import base64
import hashlib
import os
import secrets
import subprocess
import sys
from pathlib import Path

import pytest

from memsync.events import TIMER
from memsync.git.gitconfig import GitConfig
from memsync.git.hosting import web
from memsync.git.urls import stored_url, with_credentials
from memsync.system.environment import Environment
from tests.git.servers import LOOPBACK, git, need
from tests.git.steps import append, opened, receive, refusal, remote_tip, script

NOTE = {"note": b"1"}


def configure(**settings):
    for name, value in settings.items():
        git(".", "config", "--global", name.replace("_", "."), value)


def stored(remote, **passwords):
    lines = (f"https://{user}:{each}@{LOOPBACK}%3a{remote.relay.port}\n" for user, each in passwords.items())
    remote.store.write_text("".join(lines), newline="\n")


def test_a_private_ca_as_openssl_makes_it(https_remote, monkeypatch):
    def make(name, *options):
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
        command = [need("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem"]
        subprocess.run([*command, *options], check=True, capture_output=True)

    make("root")  # It has no key usage, which strict checking refuses.
    make("issuer", "-CA", "root.pem", "-CAkey", "root.key")
    make("server", "-CA", "issuer.pem", "-CAkey", "issuer.key", "-addext", f"subjectAltName=IP:{LOOPBACK}")
    Path("chain.pem").write_text(Path("server.pem").read_text() + Path("issuer.pem").read_text())
    https_remote.server.tls.load_cert_chain("chain.pem", "server.key")
    url = https_remote.url
    for trusted in ("root.pem", "issuer.pem"):
        configure(http_sslCAInfo=os.path.abspath(trusted))
        assert remote_tip(url, "a") is None
    assert "certificate" in str(refusal(url.replace(LOOPBACK, "localhost")))

    monkeypatch.setenv("SSL_CERT_FILE", os.path.abspath("root.pem"))  # the system's store, on Linux
    configure(http_sslCAInfo=https_remote.server.certificate)
    assert "certificate" in str(refusal(url))
    git(".", "config", "--global", "--unset", "http.sslCAInfo")
    if sys.platform == "linux":
        assert remote_tip(url, "a") is None
    else:
        assert "certificate" in str(refusal(url))


@pytest.mark.parametrize("verifies", ["true", "false"])
def test_a_pinned_key(https_remote, verifies):
    server, url, other = https_remote.server, https_remote.url, "sha256//" + "A" * 43 + "="
    configure(http_sslVerify=verifies, http_pinnedPubkey=other)
    assert "http.pinnedPubkey" in str(refusal(url)) and not server.requests
    show = [need("openssl"), "x509", "-in", server.certificate, "-pubkey", "-noout"]
    Path("pem").write_bytes(pem := subprocess.run(show, check=True, capture_output=True).stdout)
    Path("der").write_bytes(der := base64.b64decode(pem.split(b"-----")[2]))
    hashed = base64.b64encode(hashlib.sha256(der).digest()).decode()
    for setting in ("~/pem", "~/der", f"{other};sha256//{hashed}"):
        configure(http_pinnedPubkey=setting)
        assert remote_tip(url, "a") is None and not git(".", "ls-remote", url)
    configure(http_pinnedPubkey="~/absent")
    assert "is no key" in str(refusal(url))


def test_azure_devops(https_remote, monkeypatch):
    https_remote.server.is_azure, url = True, https_remote.url
    monkeypatch.setenv("MEMSYNC_TOKEN", secrets.token_hex(16))  # It gives way to the helper's.
    append(url, "a", NOTE)
    append(url, "b", NOTE)
    assert len(receive(url, "a")) == 2
    with opened(url, "a") as repository:
        repository.push({"b": {}}, "Purge", rewrite=True)
    assert list(receive(url, "b")) == ["a/note"]
    https_remote.store.write_text("")
    assert "refused the login" in str(refusal(url))


@pytest.mark.parametrize(
    ("start", "user"), [("ATATT", "x-bitbucket-api-token-auth"), ("ATCTT", "x-token-auth"), ("BBDC-", "ann")]
)
def test_a_bare_token_on_bitbucket(https_remote, monkeypatch, start, user):
    server, url = https_remote.server, https_remote.url
    server.password, server.users = start + secrets.token_hex(16), [user]
    if user != "ann":
        assert append(url.replace("//", f"//{server.password}@"), "a", NOTE)
    monkeypatch.setenv("MEMSYNC_TOKEN", server.password)
    assert append(url.replace("//", "//ann@"), "b", NOTE)


def test_an_expired_login_is_erased_and_a_new_one_is_asked_for(https_remote, scratch_home, monkeypatch):
    server, url = https_remote.server, https_remote.url
    stored(https_remote, ann=server.read_password)
    assert "may not write" in str(refusal(url)) and server.read_password in https_remote.store.read_text()
    stored(https_remote, ann="expired")
    monkeypatch.setenv("GIT_ASKPASS", str(script(scratch_home / "ask", f"echo {server.password}")))
    append(url, "a", NOTE, interactive=True)
    assert "expired" not in https_remote.store.read_text() and receive(url)


def test_a_host_that_refuses_everyone_for_a_while(https_remote, world):
    """A schedule erases no login, and a command one, as git does."""
    (a,) = world.devices("a")
    a.run("setup", https_remote.url, "--providers", "claude-code", "--no-hooks", "--no-skill", "--yes")
    stored(https_remote, ann="one", bob="two", cy=https_remote.server.password)
    https_remote.server.status, asked = 401, len(https_remote.server.requests)
    a.process("hook", TIMER)
    assert len(https_remote.server.requests) > asked and len(https_remote.store.read_text().split()) == 3
    assert "refused the login" in a.sync(code=5) and len(https_remote.store.read_text().split()) == 2


def test_helpers_hear_of_a_login_that_works_but_not_in_an_idle_check(https_remote, scratch_home):
    git(".", "config", "--global", "--add", "credential.helper", f"!echo >> {scratch_home.as_posix()}/heard")
    remote_tip(https_remote.url, "a")
    assert not Path("heard").exists()
    append(https_remote.url, "a", NOTE)
    assert Path("heard").read_text() == "store\n"


@pytest.mark.parametrize(
    ("login", "kept"),
    [
        ("ann@", True),
        ("ann.longername%40example.invalid@", True),
        ("A-long-organization-name@", True),
        ("ann:pw@", False),
        ("t" * 20 + "@", False),
    ],
)
def test_only_a_user_name_is_stored(login, kept):
    rest = "host/a-long-organization-name/a.git"
    url = f"https://{login}{rest}"
    assert stored_url(url) == (url if kept else f"https://{rest}")
    preset = Environment.current().with_variables({"MEMSYNC_REMOTE": f"https://me:pw@{rest}"})
    assert with_credentials(stored_url(url), preset) == f"https://me:pw@{rest}"


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("git@Example.invalid:me/a.git", "https://example.invalid/me/a.git"),
        ("git@example.invalid:/me/a.git", "https://example.invalid/me/a.git"),
        ("ssh://git@[::1]:2222/~me/a b", "https://[::1]/~me/a%20b"),
        ("work:me/a.git", "https://github.com/me/a.git"),
        ("git@ssh.dev.azure.com:v3/org/my%20team/a", "https://dev.azure.com/org/my%20team/_git/a"),
        ("me@nas:/srv/a.git", ""),
    ],
)
def test_the_web_address_of_an_ssh_remote(monkeypatch, url, address):
    """`ssh -G` only prints settings, so nothing is asked."""
    Path("config").write_text("Host work\nHostName ssh.github.com\nPort 443\n")
    monkeypatch.setenv("GIT_SSH_COMMAND", f"{need('ssh')} -F config")
    assert web.web_url(url, GitConfig(url, Environment.current(), 20, interactive=False)) == address


def test_a_public_repository_on_another_port_and_with_an_unknown_certificate(https_remote, monkeypatch):
    """Both guesses are pointed at this test's own server."""
    server, url = https_remote.server, "git@example.invalid:memory.git"
    https_remote.config.write_text("")
    monkeypatch.setattr(web, "web_url", lambda *_: f"https://{LOOPBACK}:{server.port}/memory.git")
    monkeypatch.setattr(web, "ELSEWHERE", (https_remote.url.removesuffix("/memory.git"),))
    with opened(url, "a") as repository:
        assert not repository.is_public() and not https_remote.relay.connections  # a 401 settles it
        server.public = True
        assert repository.is_public()
        monkeypatch.setattr(web, "web_url", lambda *_: f"http://{LOOPBACK}:{server.port}/memory.git")
        assert repository.is_public()
        server.public = False
        assert not repository.is_public()
    assert not any("Authorization" in headers for *_, headers in server.requests)


@pytest.mark.posix
def test_a_locked_key_opens_no_prompt_unattended(https_remote, scratch_home):
    prompt = script(scratch_home / ".gnupg/prompt", f"touch {scratch_home}/asked")
    Path(".gnupg/gpg-agent.conf").write_text(f"pinentry-program {prompt}\ns2k-count 65536\n")
    new = ("--passphrase", "fake", "--quick-gen-key", "Ann <ann@example.invalid>", "ed25519")
    configure(user_name="Ann", user_email="ann@example.invalid", commit_gpgSign="1", memsync_useIdentity="1")
    gpg = [need("gpg"), "--batch", "--pinentry-mode=loopback"]
    try:
        subprocess.run([*gpg, *new], check=True, capture_output=True)
        assert "Cannot sign" in str(refusal(https_remote.url)) and not Path("asked").exists()
        assert "Cannot sign" in str(refusal(https_remote.url, interactive=True)) and Path("asked").exists()
    finally:
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)  # of the scratch home


@pytest.fixture(params=["ssh", "openpgp"])
def signing(request, https_remote, scratch_home):
    configure(
        user_name="Ann", user_email="ann@example.invalid", commit_gpgSign="true", gpg_format=request.param
    )
    if request.param == "ssh":
        subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "key"], check=True)
        Path("signers").write_text("ann@example.invalid " + Path("key.pub").read_text())
        configure(user_signingKey="~/key", gpg_ssh_allowedSignersFile=scratch_home / "signers")
        yield
    else:
        new = ("--passphrase", "", "--quick-gen-key", "Ann <ann@example.invalid>", "ed25519")
        subprocess.run([need("gpg"), "--batch", *new], check=True, capture_output=True)
        yield
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)  # of the scratch home


def test_commits_are_the_users_and_signed_only_on_request(https_remote, signing):
    def log():
        return git(https_remote.path, "log", "--format=%an %cn %G? %s").splitlines()

    url = https_remote.url
    append(url, "a", NOTE)
    git(".", "clone", https_remote.path, "clone")
    git("clone", "commit", "--allow-empty", "--no-gpg-sign", "-m", "Theirs")
    git("clone", "push")
    configure(memsync_useIdentity="true")
    append(url, "b", NOTE)
    assert log() == ["Ann Ann G Add", "test test N Theirs", "memsync memsync N Add"]
    with opened(url, "b") as repository:
        repository.push({"a": {}}, "Purge", rewrite=True)
    assert log() == ["Ann Ann G Purge", "test Ann G Theirs"]
    git(https_remote.path, "fsck", "--strict")
    configure(user_signingKey="absent")
    assert "Cannot sign" in str(refusal(url))
    configure(user_email="")
    assert "user.email" in str(refusal(url))
