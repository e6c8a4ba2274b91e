"""Work and personal memory, each with a remote of its own."""

import copy
import json
import socket
import subprocess
import time

import pytest

from memsync.system.spaces import covers
from tests.automate.helpers import hook, until
from tests.terminal import converse
from tests.world import PROGRAM

ACME = "git@git.example.invalid:acme/billing.git"
CLAIM = "--space", "work", "--projects", "git.example.invalid/acme/*"
PLAIN = "--yes", "--no-hooks", "--no-skill", "--providers", "claude-code"
BILLING = "code/billing"
WORK_CONFIG = ".config/memsync/spaces/work/config.toml"


def second_remote(world, name="work"):
    other = copy.copy(world)
    other.remote, other.members = world.root / f"{name}.git", []
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", other.remote], check=True)
    return other


def idle(device):
    """Wait for every space's worker."""
    until(lambda: not list(device.path(".local/state/memsync").rglob("requests/*[a-z]")))


def all_files(device):
    paths = [path for path in device.home.rglob("*") if path.is_file()]
    return b"".join(bytes(path.relative_to(device.home)) + path.read_bytes() for path in paths)


def save(device, text, *options, **more):
    return device.json("save", "--type", "fact", "--topic", "facts", *options, text, **more)


@pytest.fixture
def work(world):
    return second_remote(world)


@pytest.fixture
def laptop(world, work):
    (device,) = world.devices(["laptop"])
    device.write(".claude/CLAUDE.md", "Personal habits\n")
    device.write(f"{device.project()}/hobby.md", "Personal hobby\n")
    device.setup()
    device.write(f"{device.project(BILLING, ACME)}/ledger.md", "Employer note\n")
    device.run("setup", work.remote, *CLAIM, *PLAIN)
    return device


@pytest.mark.long
def test_a_laptop_a_container_and_a_desktop(world, work, laptop):
    container, desktop = world.devices(["container", "desktop"])
    desktop.project()
    desktop.setup()
    container.project("src/billing", ACME)
    container.write("src/billing/pkg/main.py", "")
    container.write(".claude/CLAUDE.md", "Personal to the container\n")
    container.run("setup", work.remote, "--name", "container", *CLAIM, *PLAIN)
    laptop.run("devices", "trust", "container", "--yes", "--space", "work")

    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "echo Employer hook"}]}]}
    inside = {
        "CLAUDE.local.md": "Employer instructions\n",
        "pkg/CLAUDE.local.md": "Employer nested\n",
        ".claude/agents/auditor.md": "---\nname: auditor\ndescription: Audits\n---\nEmployer subagent\n",
        ".claude/settings.local.json": json.dumps({"hooks": hooks}),
    }
    laptop.write(f"{BILLING}/.gitignore", "CLAUDE.local.md\n.claude/\ntools/\n")
    laptop.write(f"{BILLING}/pkg/main.py", "")
    laptop.commit(BILLING)
    for name, text in inside.items():
        laptop.write(f"{BILLING}/{name}", text)
    settings = laptop.claude_json()
    settings["projects"][str(laptop.path(BILLING))]["mcpServers"] = {"db": {"command": "Employer-server"}}
    laptop.write(".claude.json", json.dumps(settings))
    laptop.write(f"{BILLING}/tools/plan.txt", "Employer file\n")
    laptop.write("personal.txt", "Personal file\n")
    assert "another space" in laptop.run(
        "add", f"{BILLING}/tools/plan.txt", "--space", "default", "--yes", code=1
    )
    laptop.run("add", f"{BILLING}/tools/plan.txt", "--yes")
    laptop.run("add", "~/personal.txt", "--yes", cwd=BILLING)
    laptop.skill("close", "Employer skill\n", root=f"{BILLING}/tools")
    laptop.path(".claude/skills").mkdir(exist_ok=True)
    laptop.path(".claude/skills/close").symlink_to(laptop.path(f"{BILLING}/tools/close"))
    laptop.write(f"{BILLING}/tools/rule.md", "Employer rule\n")
    laptop.path(".claude/rules").mkdir(exist_ok=True)
    laptop.path(".claude/rules/linked.md").symlink_to(laptop.path(f"{BILLING}/tools/rule.md"))
    laptop.path(".claude/commands").symlink_to(laptop.path(f"{BILLING}/tools"))
    laptop.git(BILLING, "worktree", "add", "-q", laptop.path("trees/fix"))
    assert save(laptop, "Employer entry", cwd="trees/fix")["scope"] == "project-local"
    save(laptop, "Employer pact", "--scope", "project", cwd=BILLING)
    save(laptop, "Personal entry", "--scope", "global", cwd=f"{BILLING}/pkg")
    save(laptop, "Personal project entry", "--scope", "project-local", cwd="code/api")
    laptop.run("journal", "append", "--task", "close", "--phase", "start", "Employer event", cwd=BILLING)
    briefing = json.dumps(hook(laptop, "session-start", cwd=BILLING))
    hook(laptop, "session-end", cwd=BILLING)
    idle(laptop)
    assert "Employer entry" in briefing and "Personal entry" in briefing
    assert list(laptop.json("sync")["spaces"]) == ["work"]
    container.sync()
    desktop.sync()

    personal, employer = world.everything(), work.everything()
    for word in ("note", "instructions", "nested", "subagent", "hook", "file", "entry", "event"):
        assert f"Employer {word}".encode() in employer, word
    assert b"Employer-server" in employer and b"acme" in employer and b"team" in personal
    for word in ("habits", "hobby", "file", "entry", "project entry"):
        assert f"Personal {word}".encode() in personal, word
    for word in (b"Employer", b"billing", b"acme"):
        assert word not in personal and word not in all_files(desktop), word
    for word in (b"Personal", b"team", b"personal.txt"):
        assert word not in employer, word
    assert container.read(container.memory("src/billing") + "/ledger.md") == "Employer note\n"
    assert container.read("src/billing/pkg/CLAUDE.local.md") == "Employer nested\n"
    assert container.json("status")["remote"] == str(work.remote)
    assert "--space work" in container.run("search", "Employer", code=3)

    def found(cwd):
        return " ".join(each["snippet"] for each in laptop.json("search", "entry", cwd=cwd))

    assert sorted(found(BILLING).split()) == ["Employer", "Personal", "entry", "entry"]
    assert laptop.json("search", "habits", cwd=BILLING) and not laptop.json("search", "hobby", cwd=BILLING)
    assert laptop.json("search", "pact", cwd=BILLING) and not laptop.json("search", "pact")
    assert "Employer" not in found("") + found("code/api") + laptop.run("context", cwd="code/api")
    assert "Personal entry" in laptop.run(
        "read", laptop.json("search", "Personal entry", cwd=BILLING)[0]["id"], cwd=BILLING
    )
    laptop.run("journal", "append", "--task", "gardening", "--phase", "start", "Personal event")
    assert "no entry has the id" in laptop.run("read", "gardening", cwd=BILLING, code=1)


def test_in_doubt_nothing_leaves_to_the_wrong_remote(world, work, laptop):
    laptop.git(BILLING, "remote", "set-url", "origin", "git@git.example.invalid:me/mine.git")
    laptop.run("sync", "--space", "default")
    laptop.path(BILLING).rename(laptop.path("code/moved"))
    laptop.write(f"{laptop.project('code/moved')}/later.md", "Employer again\n")
    laptop.sync()
    assert b"Employer again" in work.everything()

    good = laptop.read(WORK_CONFIG)
    laptop.write(WORK_CONFIG, good.replace("projects = [", "projects = "))
    assert "spaces/work/config.toml" in laptop.run("sync", "--space", "default", code=1)
    laptop.write(WORK_CONFIG, good)

    other = second_remote(world, "other")
    for claim in ("git.example.invalid/acme/billing", "git.example.invalid/*"):
        assert "overlaps" in laptop.run(
            "setup", other.remote, "--space", "x", "--projects", claim, *PLAIN, code=64
        )
    assert "its own" in laptop.run("setup", world.remote, "--space", "x", "--projects", "x", *PLAIN, code=64)
    laptop.run("setup", other.remote, "--space", "x", "--projects", "~/both", *PLAIN)
    laptop.write(f"{laptop.project('both/tax', ACME.replace('billing', 'tax'))}/n.md", "Employer disputed\n")
    assert "is in no space" in laptop.sync()
    assert b"disputed" not in work.everything()
    assert b"Employer" not in world.everything() + other.everything()


def test_a_removed_space_leaves_no_data_and_publishes_nothing(world, work, laptop):
    save(laptop, "Employer entry", cwd=BILLING)
    assert [each["name"] for each in laptop.json("spaces")] == ["default", "work"]
    refused = laptop.run("spaces", "remove", "work", code=64)
    assert "facts" in refused and "not published" in refused and laptop.has(WORK_CONFIG)
    laptop.run("spaces", "remove", "work", "--yes")
    assert not list(laptop.home.glob(".*/**/spaces/work"))
    assert "Space" not in laptop.sync()
    assert laptop.has(f"{laptop.memory(BILLING)}/ledger.md")
    assert b"Employer" not in world.everything()


@pytest.mark.parametrize("strayed", ["never", "before", "after"])
def test_a_removed_space_is_joined_again(world, work, laptop, strayed):
    def stray(when):
        if when == strayed:
            laptop.git(BILLING, "remote", "set-url", "origin", ACME.replace("acme", "fork"))
        laptop.sync()

    stray("before")
    kept = laptop.json("spaces", "remove", "work", "--yes")["keep_local"]
    assert (f"~/{BILLING}" in kept) == (strayed == "before")
    laptop.write(f"{laptop.memory(BILLING)}/new.md", "Employer news\n")
    stray("after")
    laptop.run("setup", work.remote, *CLAIM, *PLAIN)
    laptop.sync()
    assert (b"Employer news" in work.everything()) == (strayed == "never")
    assert b"Employer" not in world.everything()


@pytest.mark.parametrize("command", [["sync"], ["hook", "timer"], ["watch"]])
def test_a_remote_that_does_not_answer_delays_no_other(work, laptop, command):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/memory.git"
        laptop.replace(".config/memsync/config.toml", str(laptop.world.remote), url)
        laptop.write(f"{laptop.memory(BILLING)}/new.md", "Employer news\n")
        began = time.monotonic()
        with subprocess.Popen([PROGRAM, *command], env=laptop.environment, cwd=laptop.home) as process:
            try:
                until(lambda: b"Employer news" in work.everything())
                assert process.poll() is None and time.monotonic() - began < 15
            finally:
                process.kill()


def test_a_second_account(world, laptop):
    client, shell = second_remote(world, "client"), {"CLAUDE_CONFIG_DIR": str(laptop.path(".claude-client"))}
    laptop.write(".claude-client/CLAUDE.md", "Client rules\n")
    laptop.skill("mine", "Personal skill\n")
    laptop.path(".claude-client/skills").symlink_to(laptop.path(".claude/skills"))
    before = laptop.read(".config/memsync/config.toml")
    refused = laptop.run("setup", *PLAIN, env=shell, code=64)
    assert "--moved" in refused and "--space NAME" in refused
    code, shown = converse(laptop, ["setup"], [("second account?", "second")], env=shell)
    assert code == 64 and "--space NAME" in shown
    assert laptop.read(".config/memsync/config.toml") == before

    laptop.run("setup", client.remote, "--space", "client", *PLAIN, env=shell)
    laptop.path("code/shop").mkdir()
    laptop.git("code/shop", "init", "-q")
    laptop.write("code/shop/.gitignore", "CLAUDE.local.md\n")
    laptop.write("code/shop/CLAUDE.local.md", "Client local\n")
    save(laptop, "Client entry", env=shell, cwd="code/shop")
    assert "differs" not in laptop.sync(env=shell, cwd="code/shop") + laptop.sync(env=shell, cwd="code/shop")
    assert b"Client rules" in client.everything() and b"Client entry" in client.everything()
    assert b"Personal" not in client.everything() and b"Employer" not in client.everything()
    assert b"Personal skill" in world.everything()
    assert b"Client" not in world.everything() and b"shop" not in world.everything()
    assert laptop.read(".claude-client/CLAUDE.md") == "Client rules\n"

    laptop.path(".claude").rename(laptop.path("claude"))
    laptop.run(
        "setup",
        "--moved",
        "--space",
        "default",
        *PLAIN,
        env={"CLAUDE_CONFIG_DIR": str(laptop.path("claude"))},
    )
    laptop.append("claude/CLAUDE.md", "Personal, moved\n")
    laptop.sync()
    assert b"Personal, moved" in world.everything()


@pytest.mark.parametrize(
    ("pattern", "other", "expected"),
    [
        ("host/acme/*", "host/acme/api", True),
        ("host/acme", "HOST/acme/*", True),
        ("acme/*", "host/acme/*", True),
        ("host/acme/api", "host/acme/*", False),
        ("host/acme/*", "host/acme-labs/*", False),
    ],
)
def test_which_pattern_covers_another(pattern, other, expected):
    assert covers(pattern, other) is expected


def test_each_account_keeps_the_bundled_skill(world):
    (a,), client = world.devices("a"), second_remote(world, "client")
    a.setup(extras=True)
    shell = {"CLAUDE_CONFIG_DIR": str(a.path(".claude-client"))}
    a.run("setup", client.remote, "--space", "client", "--providers", "claude-code", "--yes", env=shell)
    copies = [f"{root}/skills/memsync/SKILL.md" for root in (".claude", ".claude-client")]
    assert "every space" in a.run("uninstall", "--space", "client", code=64)
    assert all(map(a.has, copies))
    a.run("uninstall")
    assert not any(map(a.has, copies))
    assert not any(b"memsync hook" in data for data, _ in a.files().values())
