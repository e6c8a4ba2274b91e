"""The commands against a real Gitea, over https and ssh."""

import re
import secrets
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.conformance import install
from tests.conformance.gitea import Gitea, make_key
from tests.git.servers import LOOPBACK
from tests.git.steps import script
from tests.handoff.helpers import HERE, THERE, Chat, taken
from tests.terminal import converse

MAIN = ".claude/CLAUDE.md"
BARE = ("--providers", "claude-code", "--no-hooks", "--no-skill", "--yes")


@pytest.fixture(autouse=True)
def installed_programs():
    """In place of the folder's: no agent runs here."""


@pytest.fixture(scope="module")
def gitea():
    if not install.has_gitea():
        pytest.fail(f"Gitea is not in {install.FOLDER}; run `{install.COMMAND}`", pytrace=False)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Gitea(Path(folder)) as server:
        yield server


class Hosted:
    """A new private repository, and devices that can log in to it."""

    def __init__(self, gitea, world, is_ssh):
        self.gitea, self.world, self.is_ssh = gitea, world, is_ssh
        self.name = secrets.token_hex(4)
        gitea.api("POST", "user/repos", name=self.name, private=True, default_branch="main")
        start = f"ssh://git@{LOOPBACK}:{gitea.ssh_port}" if is_ssh else gitea.url.replace("//", "//ann@")
        self.url = f"{start}/ann/{self.name}.git"

    def api(self, method, route="", /, **body):
        return self.gitea.api(method, f"repos/ann/{self.name}{route}", **body)

    def device(self, name):
        (device,) = self.world.devices(name)
        # With the last line, the check for a public repository asks this server, and not port 443.
        device.write(
            ".gitconfig",
            f"[credential]\nhelper = store\n[http]\nsslCAInfo = {self.gitea.certificate}\n"
            f'[url "{self.gitea.url}/"]\ninsteadOf = https://{LOOPBACK}/\n',
        )
        device.environment["MEMSYNC_SSH_REUSE"] = "0"  # a kept connection would hide a wrong key
        self.log_in(device, self.gitea.key, self.gitea.token)
        return device

    def log_in(self, device, key, token):
        device.environment["GIT_SSH_COMMAND"] = self.gitea.ssh_command(key)
        logins = (f"bob:{secrets.token_hex(20)}", f"ann:{token}")
        device.write(
            ".git-credentials", "".join(f"https://{x}@{LOOPBACK}%3a{self.gitea.port}\n" for x in logins)
        )

    def join(self, device, *arguments, **options):
        return device.run("setup", self.url, "--name", device.name, *BARE, *arguments, **options)

    def history(self):
        return self.gitea.git(self.name, "log", "-p", "--text", "main").decode()


@pytest.fixture(params=["https", "ssh"])
def hosted(request, gitea, world):
    return Hosted(gitea, world, request.param == "ssh")


def key_in(said):
    return {"MEMSYNC_KEY": re.search(r"memsync-key-\w+", said)[0]}


def test_setup_join_sync_race_and_purge(hosted):
    a, b, word = hosted.device("a"), hosted.device("b"), secrets.token_hex(4)
    a.write(MAIN, f"- say {word}\n")
    key = key_in(hosted.join(a))
    hosted.join(b, env=key)
    assert b.read(MAIN) == f"- say {word}\n" and word not in hosted.history()

    for device in (a, b):
        device.write(f".claude/rules/{device.name}.md", f"From {device.name}.\n")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda device: device.sync(), (a, b)))
    a.sync()
    b.sync()
    assert (a.read(".claude/rules/b.md"), b.read(".claude/rules/a.md")) == ("From b.\n", "From a.\n")

    assert "Purged" in a.run("purge", "--secret", "--yes", stdin=word)
    assert hosted.gitea.git(hosted.name, "rev-list", "--count", "main") == b"1\n"
    hosted.join(c := hosted.device("c"), env=key)
    assert "- say" in c.read(MAIN) and word not in c.read(MAIN)
    assert "bob:" in a.read(".git-credentials")  # the other account was never tried, and so not erased


def test_a_handoff_is_sent_replaced_resumed_and_purged(hosted):
    a, b = hosted.device("a"), hosted.device("b")
    a.project(HERE)
    b.project(THERE)
    hosted.join(b, env=key_in(hosted.join(a)))
    chat = Chat(a).turn("Teach the walrus")
    a.run("handoff", cwd=HERE)
    chat.turn("And the seal")
    a.run("handoff", cwd=HERE)
    assert len(hosted.gitea.git(hosted.name, "for-each-ref", "refs/memsync").splitlines()) == 1
    assert "walrus" in (text := taken(b)) and "the seal" in text
    assert [each["name"] for each in hosted.api("GET", "/branches")] == ["main"]
    b.run("purge", "--secret", "--yes", stdin="the walrus")
    assert not hosted.gitea.git(hosted.name, "for-each-ref", "refs/memsync")


def test_a_protected_branch(hosted):
    a, b, word = hosted.device("a"), hosted.device("b"), secrets.token_hex(4)
    a.write(MAIN, f"- say {word}\n")
    hosted.join(a, "--plain")
    hosted.join(b)
    a.run("devices", "trust", b.id)
    hosted.api("POST", "/branch_protections", rule_name="main", enable_push=False)
    a.append(MAIN, "- second\n")
    assert "is protected" in a.sync(code=5)

    hosted.api("PATCH", "/branch_protections/main", enable_push=True)  # as GitLab's default: no forced push
    assert "forced push to main" in a.run("purge", "--secret", "--yes", stdin=word, code=5)
    assert "- second" in hosted.history() and word in hosted.history()
    b.write(".claude/rules/b.md", f"Written before b heard of the purge: {word}\n")
    assert "still holds what was purged" in b.sync() and "- second" in b.read(MAIN)
    assert word.encode() not in hosted.gitea.git(hosted.name, "archive", "main")
    hosted.api("PATCH", "/branch_protections/main", enable_push=True, enable_force_push=True)
    assert "no longer holds" in b.sync()
    a.append(MAIN, "- third\n")
    assert "still holds" not in a.sync() and "before b heard" in a.read(".claude/rules/b.md")
    assert "- second" in hosted.history() and "- third" in hosted.history() and word not in hosted.history()


def test_a_public_repository(hosted):
    a = hosted.device("a")
    hosted.api("PATCH", private=False)
    assert "--allow-public" in hosted.join(a, code=1)
    assert not hosted.gitea.git(hosted.name, "for-each-ref")
    hosted.api("PATCH", private=True)
    hosted.join(a)
    hosted.api("PATCH", private=False)
    assert "anyone can read" in a.run("doctor", code=1)
    hosted.join(a, "--allow-public")
    assert "anyone can read" not in a.process("doctor").stdout


def test_refused_logins(hosted, tmp_path):
    a, gitea, other = hosted.device("a"), hosted.gitea, tmp_path / "other"
    hosted.join(a)
    a.write(MAIN, "- waits\n")
    public, wrong = make_key(other), secrets.token_hex(20)
    hosted.log_in(a, other, wrong)
    assert re.search("refused the (ssh )?login", a.sync(code=5))
    assert hosted.is_ssh or wrong not in a.read(".git-credentials")

    hosted.api("POST", "/keys", title="reader", key=public, read_only=True)
    hosted.log_in(a, other, gitea.new_token("read"))
    assert "may not write" in a.sync(code=5)

    hosted.log_in(a, gitea.key, gitea.token)
    hosted.api("PATCH", archived=True)
    assert "may not write" in a.sync(code=5)
    hosted.api("DELETE")
    assert "There is no git repository" in a.sync(code=5)


def test_an_expired_token(gitea, world, tmp_path):
    hosted, token = Hosted(gitea, world, is_ssh=False), gitea.new_token("write")
    a = hosted.device("a")
    hosted.log_in(a, gitea.key, token)
    hosted.join(a, "--plain")
    tokens = gitea.api("GET", "users/ann/tokens")
    (number,) = (each["id"] for each in tokens if token.endswith(each["token_last_eight"]))
    gitea.api("DELETE", f"users/ann/tokens/{number}")
    a.write(MAIN, "- waits\n")
    a.environment["GIT_ASKPASS"] = str(script(tmp_path / "ask", f"echo {gitea.token}"))
    assert "refused the login" in a.run("hook", "timer", code=5) and token in a.read(".git-credentials")

    assert converse(a, [], [])[0] == 0 and "- waits" in hosted.history()
    kept = a.read(".git-credentials")
    assert token not in kept and f"ann:{gitea.token}" in kept and "bob:" in kept


def test_required_signatures(hosted, tmp_path):
    a, gitea, key, word = hosted.device("a"), hosted.gitea, tmp_path / "signing", secrets.token_hex(4)
    rule = {"enable_push": True, "enable_force_push": True, "require_signed_commits": True}
    hosted.api("POST", "/branch_protections", rule_name="main", **rule)
    a.write(MAIN, f"- say {word}\n")
    assert "git config --global memsync.useIdentity true" in hosted.join(a, "--plain", code=5)

    gitea.add_signing_key(key)
    a.append(".gitconfig", f"[user]\nname = Ann\nemail = ann@example.invalid\nsigningKey = {key}\n")
    a.append(".gitconfig", "[gpg]\nformat = ssh\n[commit]\ngpgSign\n[memsync]\nuseIdentity\n")
    a.sync()
    assert word in hosted.history()
    assert "Purged" in a.run("purge", "--secret", "--yes", stdin=word)
    deadline = time.monotonic() + 30
    while hosted.api("GET")["empty"] and time.monotonic() < deadline:  # Gitea notes a push in the background
        time.sleep(0.1)
    (commit,) = hosted.api("GET", "/commits?sha=main")
    assert commit["commit"]["verification"]["verified"] and word not in hosted.history()
