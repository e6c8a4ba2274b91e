"""What lies in one space's files, and tells of another."""

import json
import re
import subprocess

import pytest

from memsync.memory.capture.tools import folders_entered
from tests.automate.helpers import DEADLINE, make_stale
from tests.situations.test_spaces import ACME, BILLING, CLAIM, PLAIN, idle, save, second_remote
from tests.world import PROGRAM


@pytest.fixture
def work(world):
    return second_remote(world)


@pytest.fixture
def laptop(world, work):
    (device,) = world.devices(["laptop"])
    device.project()
    device.setup()
    device.project(BILLING, ACME)
    device.run("setup", work.remote, *CLAIM, *PLAIN)
    return device


def test_global_settings_and_servers_do_not_name_a_claimed_project(world, laptop):
    root = laptop.path(BILLING)
    script = laptop.write(f"{BILLING}/check.sh", "#!/bin/sh\n", 0o755)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": str(script)}]}]}
    allowed = ["Read(~/code/billing/**)", "Read(~/code/bill-of-fare/**)"]
    laptop.write(".claude/settings.json", json.dumps({"hooks": hooks, "permissions": {"allow": allowed}}))
    laptop.set_servers(db={"command": "git", "args": ["-C", str(root)]})
    laptop.sync()
    laptop.sync()
    assert b"billing" not in world.everything() and b"bill-of-fare" in world.everything()
    assert "server db stays on this device" in laptop.told()

    laptop.set_servers(db={"command": "git", "args": ["elsewhere"]})
    laptop.remove(".claude/settings.json")
    laptop.write(".claude/settings.json", json.dumps({"permissions": {"allow": allowed[1:]}}))
    laptop.sync()
    assert b"billing" not in world.everything() and b"elsewhere" in world.everything()


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("git -C ../a commit -m x", ["../a"]),
        ('cd "$HOME/a b" && git commit -m "cd x"', ["~/a b"]),
        ("(cd /a; git commit)", ["/a"]),
        ("git commit -m x", []),
    ],
)
def test_the_folders_that_a_command_enters(command, folders):
    assert folders_entered({"command": command}) == folders


def test_a_session_that_commits_in_a_claimed_project_is_that_projects(world, work, laptop):
    call = {"type": "tool_use", "id": "t", "name": "Bash"}
    call["input"] = {"command": "git -C ../billing commit -m 'Employer commit'"}
    record = {"type": "assistant", "cwd": str(laptop.path("code/api")), "sessionId": "s"}
    record["message"] = {"role": "assistant", "content": [call]}
    laptop.write(".claude/projects/api/s.jsonl", json.dumps(record) + "\n")
    for folder in ("", BILLING):
        laptop.run("capture", "--idle", "0", cwd=folder)
    laptop.sync()
    assert b"Employer commit" in work.everything() and b"Employer" not in world.everything()


def test_a_claim_of_projects_does_not_take_the_only_accounts_folder(world, work):
    (device,) = world.devices("a")
    shell = {"CLAUDE_CONFIG_DIR": str(device.path("claude"))}
    device.write("claude/CLAUDE.md", "Personal habits\n")
    device.write(device.project(BILLING, ACME).removeprefix(".") + "/n.md", "Employer note\n")
    device.run("setup", work.remote, *CLAIM, *PLAIN, env=shell, cwd=BILLING)
    device.run("setup", "--space", "work", *PLAIN, env=shell)
    other = {"CLAUDE_CONFIG_DIR": str(device.path("other"))}
    assert "--moved" in device.run("setup", *CLAIM, *PLAIN, env=other, code=64)
    assert b"Employer note" in work.everything() and b"Personal" not in work.everything()


@pytest.mark.posix
def test_a_second_accounts_server_and_its_notes_on_anothers_project(world, laptop):
    client, folder = second_remote(world, "client"), str(laptop.path(".claude-client"))
    shell = {"CLAUDE_CONFIG_DIR": folder}
    laptop.write(".claude-client/.claude.json", json.dumps({"projects": {str(laptop.path(BILLING)): {}}}))
    laptop.run("setup", client.remote, "--space", "client", *PLAIN, env=shell)
    laptop.write(laptop.memory(BILLING).replace(".claude", folder, 1) + "/n.md", "Stranded\n")

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    save = {"name": "save", "arguments": {"text": "Client entry", "type": "fact", "topic": "t"}}
    # Like Codex, the parent keeps the variable to itself.
    command = ["sh", "-c", 'env -u CLAUDE_CONFIG_DIR "$0" serve; true', PROGRAM]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=laptop.environment | shell, cwd=laptop.home, **streams) as server:
        for method, params in (("initialize", hello), ("tools/call", save)):
            message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            assert "result" in json.loads(server.stdout.readline())
    laptop.sync()
    assert b"Client entry" in client.everything() and b"Client" not in world.everything()
    assert "its project is another space's" in laptop.told("--space", "client")
    assert b"Stranded" not in client.everything() + world.everything()


def test_a_session_of_an_unknown_account_is_told_so(laptop):
    def start(**shell):
        make_stale(laptop)
        told = laptop.run("hook", "session-start", "--agent", "claude-code", stdin="{}", env=shell)
        idle(laptop)
        return told

    assert "--space NAME" not in start()
    assert "--space NAME" in start(CLAUDE_CONFIG_DIR=str(laptop.path(".claude-client")))


def test_a_shell_that_names_two_spaces_folders_goes_by_the_agent(world):
    (a,) = world.devices("a")
    a.setup()
    shell = {}
    for space, agent, variable in (("x", "claude-code", "CLAUDE_CONFIG_DIR"), ("y", "codex", "CODEX_HOME")):
        a.path(space).mkdir()
        shell |= (own := {variable: str(a.path(space))})
        a.run("setup", second_remote(world, space).remote, "--space", space, *PLAIN[:-1], agent, env=own)
        a.append(f".config/memsync/spaces/{space}/config.toml", f"\n[hooks]\nbudget = {DEADLINE}\n")
        save(a, f"Entry of {space}", env=own)
    assert "add --space" in a.run("search", "Entry", env=shell, code=64)
    for space, agent, caller in (("x", "claude-code", "CLAUDECODE"), ("y", "codex", "CODEX_THREAD_ID")):
        briefing = a.run("hook", "session-start", "--agent", agent, stdin="{}", env=shell)
        idle(a)
        for said in (briefing, a.run("search", "Entry", env=shell | {caller: "1"})):
            assert re.findall(r"Entry of (.)", said) == [space]
    for command in (["sync"], ["spaces"], ["status", "--space", "y"]):
        a.run(*command, env=shell)
