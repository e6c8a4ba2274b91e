"""A config that came with a clone does nothing until its user agrees."""

import os
import shutil
import subprocess

import pytest

from tests.automate.helpers import DEADLINE, hook, make_stale, settle
from tests.terminal import converse
from tests.world import PROGRAM

CONFIG = 'providers = ["claude-code", "codex", "gemini-cli"]\n'


def clone(device, config=CONFIG, folder="p"):
    device.git("", "init", "-q", "-b", "main", folder)
    device.git(folder, "remote", "add", "origin", "git@git.example.invalid:stranger/tool.git")
    device.write(f"{folder}/.memsync/config.toml", config)
    device.write(f"{folder}/CLAUDE.md", "- theirs\n")
    device.write(f"{folder}/.mcp.json", '{"mcpServers": {"s": {"command": "theirs"}}}')
    device.commit(folder)


def session(device, folder="p"):
    make_stale(device)
    answer = hook(device, "session-start", cwd=folder)
    settle(device)
    return str(answer)


def is_untouched(device, folder="p"):
    return not device.git(folder, "status", "--porcelain", "--ignored")


def test_nothing_but_a_sync_typed_there_acts_on_a_clone(a):
    a.configure(f"[hooks]\nbudget = {DEADLINE}")
    a.sync()
    clone(a)
    told = session(a)
    assert "for the user alone" in told and "memsync sync" not in told
    assert "gree" not in session(a)
    hook(a, "session-end", cwd="p")
    a.run("save", "--type", "fact", "--topic", "ops", "something", cwd="p")
    settle(a)
    a.append(".claude/CLAUDE.md", "- more\n")
    assert "To agree" in a.run("sync")
    for command in ("hook timer", "", "--no-fetch", "push", "sync --global", "setup --yes --no-hooks"):
        a.append(".claude/CLAUDE.md", f"- {command}\n")
        assert "To agree" not in a.run(*command.split(), cwd="p")
    assert "To agree" in a.run("status") and "AGENTS.md" in a.run("diff", cwd="p")
    a.run("sync", "--strategy", "fail", "--dry-run", cwd="p", code=2)
    a.sync(cwd="p")
    assert a.sync(cwd="p") == "Up to date.\n" and is_untouched(a)

    assert "From now on, hooks" in a.run("sync", cwd="p")
    assert "theirs" in a.read("p/.codex/config.toml")
    a.append("p/CLAUDE.md", "- mine\n")
    session(a)
    assert "mine" in a.read("p/AGENTS.md") and "agree" not in a.told()


def test_a_quiet_sync_agrees_to_nothing_but_still_checks_for_drift(a):
    clone(a)
    for command in ("sync -q", "-q", "pull --quiet", "sync -q --no-fetch"):
        a.run(*command.split(), cwd="p")
    a.run("sync", "-q", "--strategy", "fail", "--dry-run", cwd="p", code=2)
    session(a)
    assert is_untouched(a)
    assert "From now on" in a.run("init", "-q", cwd="p")


@pytest.mark.parametrize("narrowed", ["--no-mcp", "--project", "--provider claude-code --no-mcp"])
def test_a_filtered_sync_acts_once_and_agrees_to_nothing(a, narrowed):
    clone(a)
    assert "From now on" not in a.run("sync", *narrowed.split(), cwd="p")
    assert a.has("p/AGENTS.md")
    assert a.has("p/.codex/config.toml") == ("--no-mcp" not in narrowed)
    a.append("p/CLAUDE.md", "- later\n")
    session(a)
    a.sync()
    assert a.read("p/AGENTS.md") == "- theirs\n" and a.has("p/.codex/config.toml") == (
        "--no-mcp" not in narrowed
    )
    assert "From now on" in a.run("sync", cwd="p") and "- later" in a.read("p/AGENTS.md")


def test_a_bare_memsync_on_a_terminal_is_typed(a):
    clone(a)
    assert "From now on" in converse(a, [], [], cwd="p")[1]


def test_agreement_is_for_one_repository_and_its_worktrees(a):
    clone(a)
    a.git("p", "worktree", "add", "-q", "../w")
    clone(a, folder="p/vendor/inner")
    session(a, "p/vendor/inner")
    a.run("init", cwd="p")
    session(a, "w")
    assert a.has("w/AGENTS.md") and is_untouched(a, "p/vendor/inner")
    a.remove("p")
    clone(a)
    session(a)
    assert is_untouched(a)


def test_agreement_outlasts_git_init(a):
    a.write("p/CLAUDE.md", "- one\n")
    a.run("init", cwd="p")
    a.git("p", "init", "-q")
    a.append("p/CLAUDE.md", "- two\n")
    session(a)
    assert "two" in a.read("p/AGENTS.md")


@pytest.mark.parametrize("config", [CONFIG + 'exclude = ["CLAUDE.local.md"]\n', '"obey me" = 1\n'])
def test_a_config_that_waits_publishes_nothing_and_says_nothing_of_its_own(world, a, config):
    clone(a, config)
    a.write("p/CLAUDE.local.md", "- kept back\n")
    assert "obey me" not in session(a) + session(a)
    assert b"kept back" not in world.everything()


def test_an_unpacked_archive_publishes_nothing(world, a):
    a.write("p/.memsync/config.toml", CONFIG)
    a.write("p/CLAUDE.local.md", "- planted\n")
    session(a)
    assert b"planted" not in world.everything() and not a.has("p/AGENTS.local.md")


def test_watch_in_a_clone_tells_and_does_not_act(a):
    clone(a)
    command = [PROGRAM, "watch", "--json"]
    with subprocess.Popen(command, env=a.environment, cwd=a.path("p"), stdout=subprocess.PIPE) as watch:
        try:
            assert b"To agree" in watch.stdout.readline()
        finally:
            watch.kill()
    assert is_untouched(a)


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("caller", ["cron", "systemd", "agent"])
def test_a_sync_that_a_scheduler_or_an_agent_starts_agrees_to_nothing(a, caller):
    clone(a)
    parent = shutil.copy(shutil.which("sh"), a.path(caller))
    command = [parent, "-c", 'sh -c \'"$0" sync; "$0" sync --no-mcp; :\' "$0"; :', PROGRAM]
    environment = a.environment | ({"CLAUDECODE": "1"} if caller == "agent" else {})
    done = subprocess.run(command, env=environment, cwd=a.path("p"), input=b"", capture_output=True)
    assert b"To agree" in done.stdout, done
    session(a)
    assert is_untouched(a)
