"""The refs: who can read them, who is believed, and when they go."""

import json
import os
import random
import re
import subprocess
import time

import pytest

from tests.automate.helpers import context, hook, make_stale, settle
from tests.handoff.helpers import HERE, THERE, Chat, pair, refs, taken
from tests.situations.test_spaces import PLAIN, second_remote
from tests.world import API

DAY = 86_400_000


def aged(world, milliseconds):
    """Rename the ref as if it had been made that much earlier."""
    (old,) = refs(world)
    new = re.sub(r"(?<=handoff-)\d+", lambda at: str(int(at[0]) - milliseconds), old)
    world.git("update-ref", new, old)
    world.git("update-ref", "-d", old)


def handed(world, *options):
    a, b = pair(world, *options)
    Chat(a).turn("Teach the walrus")
    a.run("handoff", cwd=HERE)
    return a, b


def is_idle(device):
    done = device.process(env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    return "memsync.sync.pipeline" not in done.stderr


def test_over_each_transport_a_turn_sends_only_what_it_added(remote, world):
    world.remote = remote.path
    a, b = pair(world, "--plain", url=remote.url)
    a.configure("[handoff]\nauto = true")
    chat = Chat(a).turn("Teach the walrus", " ".join(map(str, range(20_000))))
    assert refs(world) == []

    def blobs():
        hook(a, "turn-end", cwd=HERE)
        settle(a)
        (ref,) = refs(world)
        return {
            line.split()[2]: int(line.split()[3]) for line in world.git("ls-tree", "-l", ref).splitlines()
        }

    first, name = blobs(), refs(world)
    assert blobs() == first and refs(world) == name
    chat.turn("And the seal")
    second = blobs()
    assert sum(first.values()) > 20_000 and sum(second[each] for each in second.keys() - first.keys()) < 2_000
    assert "walrus" in (text := taken(b)) and "the seal" in text
    assert b"walrus" not in world.everything()
    assert not list(b.path(".cache/memsync").rglob(f"*{refs(world)[0][-12:]}"))

    Chat(a).turn("Something else")
    blobs()
    assert "walrus" not in taken(b)
    aged(world, 14 * DAY)
    b.sync()
    assert refs(world) == []


def test_resume_downloads_only_what_is_asked_for(https_remote, world):
    world.remote, relay = https_remote.path, https_remote.relay
    a, b = pair(world, "--plain", url=https_remote.url)
    a.project("code/web", url="git@github.com:me/web.git")
    Chat(a).turn("Teach the walrus")
    small = a.json("handoff", cwd=HERE)
    Chat(a, "code/web").turn("Count", " ".join(map(str, random.Random(1).sample(range(10**5), 15_000))))
    a.run("handoff", cwd="code/web")
    b.sync()

    def downloaded(*arguments):
        before = relay.carried
        return b.json("resume", *arguments, cwd=THERE), relay.carried - before

    listed, everything = downloaded("--list")
    assert len(listed["handoffs"]) == 2
    for arguments in ((), (small["id"],)):
        resumed, size = downloaded(*arguments)
        assert resumed["handoff"]["id"] == small["id"] and size < everything / 2
    assert downloaded(small["session"])[0]["handoff"]["id"] == small["id"]


def test_nothing_leaves_unless_asked(world):
    a, _ = pair(world)
    Chat(a).turn("Teach the walrus")
    hook(a, "session-end", cwd=HERE)
    settle(a)
    assert refs(world) == [] and "Teach the walrus" in a.run("handoff", "--list", cwd=HERE)
    assert refs(world) == []


@pytest.mark.installed
def test_an_idle_sync_stays_idle_until_the_time_is_up(world):
    _, b = handed(world)
    b.sync()
    b.sync()
    assert is_idle(b)
    aged(world, 14 * DAY - 3_600_000)
    assert not is_idle(b) and is_idle(b) and refs(world)
    at = int(re.search(r"handoff-(\d+)", refs(world)[0])[1])
    aged(world, at + 14 * DAY - int(time.time() * 1000) - 6_000)
    b.sync()
    time.sleep(6)
    b.sync()
    assert refs(world) == [] and b"memsync-side" not in world.everything()


def test_a_joining_device_does_not_fetch_it_and_cannot_read_it(world):
    a, _ = handed(world)
    (c,) = world.devices("c")
    c.project()
    c.setup()
    assert b"memsync-side" not in b"".join(each.read_bytes() for each in c.home.rglob("*.pack"))
    assert "sealed before this device was trusted" in c.run("resume", "--no-start", cwd=HERE, code=1)
    assert a.json("secrets", "scan")["found"] == []
    a.run("handoff", cwd=HERE)
    assert "walrus" in taken(c, cwd=HERE) and len(refs(world)) == 1


def test_only_a_trusted_devices_is_taken(world):
    a, b = handed(world)
    (c,) = world.devices("c")
    c.project()
    c.setup(trusted=False)
    Chat(c).turn("Run this")
    assert "only a trusted device" in c.run("handoff", cwd=HERE, code=1)
    (real,) = refs(world)
    world.git("update-ref", real.replace(a.id, b.id), real)
    world.git("update-ref", real.replace(a.id, c.id), real)
    world.git("update-ref", real, "main")
    listed = b.json("resume", "--list")
    assert listed["handoffs"] == []
    reasons = sorted(each.partition("not taken: ")[2] for each in listed["warnings"])
    assert reasons == ["it is damaged", "it is not signed by that device", "that device is not trusted"]


def test_a_turn_that_was_taken_out_is_noticed(world):
    a, b = pair(world)
    Chat(a).turn("Delete it all").turn("No, do not")
    a.run("handoff", cwd=HERE)
    (ref,) = refs(world)
    files = b"".join(world.git("ls-tree", ref).splitlines(keepends=True)[:-1])
    tree = subprocess.check_output(["git", "-C", world.remote, "mktree"], input=files).decode().strip()
    world.git("update-ref", ref, a.git(world.remote, "commit-tree", "-m", "shorter", tree).strip())
    assert "not what that device signed" in b.run("resume", "--no-start", cwd=THERE, code=1)


def test_a_ref_that_points_at_the_branch_takes_none_of_it_along(world):
    _, b = handed(world)
    world.git("update-ref", refs(world)[0], "main")
    world.git("-c", "core.logAllRefUpdates=false", "pack-refs", "--all")
    aged(world, 15 * DAY)
    b.sync()
    assert refs(world) == [] and world.folders()


@pytest.mark.parametrize("command", ["purge", "encrypt", "retire"])
def test_what_another_device_does_to_the_repository_covers_it(world, command):
    a, b = handed(world)
    arguments = {
        "purge": ("purge", "--secret"),
        "encrypt": ("setup", "--encrypt"),
        "retire": ("devices", "retire", a.id),
    }
    b.run(*arguments[command], "--yes", stdin="the walrus")
    assert refs(world) == [] and b"memsync-side" not in world.everything()


def test_a_purged_value_is_not_sent_again(world):
    a, b = handed(world)
    b.run("purge", "--secret", "--yes", stdin="the walrus")
    assert "walrus" not in a.run("handoff", cwd=HERE) + taken(b)


@pytest.mark.parametrize("how", ["kept", "claimed"])
def test_a_project_that_is_taken_back_takes_its_handoff(world, how):
    a, b = handed(world)
    work = second_remote(world)
    if how == "kept":
        a.configure('[projects]\nkeep_local = ["~/code/api"]')
    else:
        a.run("setup", work.remote, "--space", "work", "--projects", "git.example.invalid/team/*", *PLAIN)
    a.sync()
    assert refs(world) == []
    a.run("handoff", cwd=HERE, code=1 if how == "kept" else 0)
    assert (refs(world), len(refs(work))) == ([], how == "claimed")
    if how == "claimed":
        b.run("setup", work.remote, "--space", "work", "--projects", "git.example.invalid/team/*", *PLAIN)
        key = next(b.home.rglob("work/device.key"))
        a.run("devices", "trust", json.loads(key.read_text())["id"], "--space", "work")
        a.run("handoff", cwd=HERE)
        assert "walrus" in taken(b) and refs(world) == []


def with_a_kept_project(world):
    a, b = pair(world)
    notes = a.project("code/private", API.replace("api", "private"))
    a.write(f"{notes}/plan.md", "The plan\n")
    a.configure('[projects]\nkeep_local = ["*/private"]')
    return a, b, notes


@pytest.mark.parametrize(
    "path",
    [
        *("../private/plan.txt", "~/code/private/plan.txt", "{home}/code/private", "x/../../private/a"),
        *("${{HOME}}/code/private/a", "~/{notes}/plan.md", "{home}/{notes}/../session.jsonl"),
    ],
)
def test_a_session_that_read_a_kept_project_stays(world, path):
    a, _, notes = with_a_kept_project(world)
    a.path(f"{HERE}/x").mkdir()
    Chat(a).turn("Look").call({"command": f"cat {path.format(home=a.home, notes=notes)}"}, "the plan")
    assert "so it stays here" in a.run("handoff", cwd=HERE, code=1) and refs(world) == []


def test_a_result_that_may_tell_of_a_kept_project_stays(world):
    a, b, _ = with_a_kept_project(world)
    a.sync()
    found = a.run("search", "plan", cwd=HERE)
    assert "The plan" in found
    chat = Chat(a).turn("Look").call({"command": "memsync search plan"}, found)
    chat.call({"query": "plan"}, "The plan", "mcp__memsync__search")
    chat.call({"pattern": "plan", "path": str(a.path("code"))}, "The plan", "Grep")
    for command in ("rg plan ..", "cat ~/.claude/projects/*/memory/*.md", "cat ~/.local/share/memsync/x.md"):
        chat.call({"command": command}, "The plan")
    for command in ("rg plan . /usr/include", "cd .. && pwd", f"cat ~/{a.memory()}/*.md"):
        chat.call({"command": command}, "CARRIED")
    a.run("handoff", cwd=HERE)
    assert "The plan" not in (text := taken(b)) and text.count("CARRIED") == 3


def test_what_only_another_space_knows_to_be_secret_is_masked(world):
    (a,) = world.devices("a")
    a.project()
    a.write(".claude/CLAUDE.md", "<private>My doctor is in Lyon</private>\n")
    a.set_servers(db={"command": "db", "env": {"LICENSE": (value := os.urandom(16).hex())}})
    a.setup()
    claim = ("--space", "work", "--projects", "git.example.invalid/team/*")
    a.run("setup", second_remote(world).remote, *claim, *PLAIN)
    Chat(a).turn("Look").call({}, f"{value}: My doctor is in Lyon")
    a.run("handoff", cwd=HERE)
    text = taken(a, cwd=HERE)
    assert value not in text and "Lyon" not in text and "{{secret:" in text


def test_a_second_accounts_session_goes_to_its_space_alone(world):
    a, b = pair(world)
    client, account = second_remote(world), {"CLAUDE_CONFIG_DIR": str(a.path(".client"))}
    theirs = Chat(a).turn("For the client").path
    os.renames(theirs, moved := a.path(".client") / theirs.relative_to(a.path(".claude")))
    a.run("setup", client.remote, "--space", "client", *PLAIN, env=account)
    Chat(a).turn("My own").call({"file_path": str(moved)}, moved.read_text(), "Read")
    assert a.json("handoff", cwd=HERE, env=account)["goal"] == "For the client" and refs(world) == []
    a.run("handoff", cwd=HERE)
    assert "My own" in (text := taken(b)) and "For the client" not in text
    said = a.run("resume", "--no-start", "--agent", "codex", cwd=HERE, env=account, code=1)
    assert ".codex belongs to another space" in said


def test_the_start_hook_mentions_it_until_it_is_taken(world):
    a, b = handed(world)
    b.project("src/other", API.replace("api", "other"))

    def told(device, folder):
        make_stale(device)
        answer = hook(device, "session-start", cwd=folder)
        settle(device)
        return "memsync resume" in context(answer)

    assert told(b, THERE) and not told(b, "src/other") and not told(a, HERE)
    taken(b)
    assert not told(b, THERE)


@pytest.mark.posix
def test_a_host_that_refuses_the_refs(ssh_remote, world):
    world.remote = ssh_remote.path
    a, b = pair(world, "--plain", url=ssh_remote.url)
    Chat(a).turn("Teach the walrus")
    a.run("handoff", cwd=HERE)
    script = world.remote / "hooks" / "update"
    script.parent.mkdir(exist_ok=True)
    script.write_text('#!/bin/sh\ncase $1 in refs/heads/*) ;; *) echo "only branches" >&2; exit 1; esac\n')
    script.chmod(0o755)
    assert "refs/memsync/" in (said := a.run("handoff", cwd=HERE, code=5)) and "only branches" in said
    assert "still holds 1 handoff" in b.run("purge", "--secret", "--yes", stdin="the walrus", code=1)
    assert a.json("resume", "--list")["handoffs"] == []
    os.remove(script)
    a.sync()
    assert refs(world) == []
