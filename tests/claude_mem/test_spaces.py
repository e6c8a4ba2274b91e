"""One database, whose rows go to the space of their project."""

import json
import re
import uuid

import pytest

from tests.situations.test_spaces import ACME, BILLING, CLAIM, PLAIN, idle, second_remote


def test_a_claimed_projects_rows_go_to_its_space_alone(world, plugin):
    a, work = plugin("a"), second_remote(world)
    a.device.project()
    a.device.project(BILLING, ACME)
    a.device.run("setup", work.remote, *CLAIM, *PLAIN)
    a.observe("Personal row")
    a.observe("Employer row", project="billing/fix", session="s2")
    a.observe("Unknown row", project="gone", session="s3")
    a.device.sync()
    personal, employer = world.everything(), work.everything()
    assert [word in personal for word in (b"Personal row", b"Employer", b"Unknown")] == [True, False, False]
    assert [word in employer for word in (b"Personal", b"Employer row", b"Unknown")] == [False, True, False]
    assert a.device.json("search", "Employer") == []
    assert len(a.device.json("search", "Employer", cwd=BILLING)) == 1
    assert sorted(a.titles()) == ["Employer row", "Personal row", "Unknown row"]


def add_account(world, device):
    client, shell = second_remote(world, "client"), {"CLAUDE_CONFIG_DIR": str(device.path(".claude-client"))}
    device.write(".claude-client/CLAUDE.md", "Be brief\n")
    device.run("setup", client.remote, "--space", "client", *PLAIN, env=shell)
    return client, shell


def published(remote):
    return {each.decode() for each in re.findall(rb"(?:Personal|Client|Untold) \w+", remote.everything())}


def end_hook(device, session, env=None):
    payload = json.dumps({"session_id": session})
    device.run("hook", "session-end", "--agent", "claude-code", stdin=payload, env=env)
    idle(device)


@pytest.mark.long
def test_only_rows_that_are_told_as_the_first_accounts_reach_the_default_space(world, plugin):
    a = plugin("a", later=True)
    device = a.device
    device.project()
    client, shell = add_account(world, device)
    for who, root, env in (("Personal", ".claude", None), ("Client", ".claude-client", shell)):
        ids = {way: str(uuid.uuid4()) for way in ("hook", "transcript", "history")}
        end_hook(device, ids["hook"], env)
        device.write(f"{root}/projects/api/{ids['transcript']}.jsonl", "")
        device.write(f"{root}/history.jsonl", json.dumps({"display": "hi", "sessionId": ids["history"]}))
        for way, session in ids.items():
            a.observe(f"{who} {way}", session=session)
        device.write(f"{root}/projects/api/resumed.jsonl", "")
        device.write(f"{root}/projects/api/{who}.jsonl", "")
    a.observe("Client resumed", session="resumed")
    a.observe("Untold row", session="gone")
    a.observe("Personal late", session="late")
    a.observe("Personal codex", session="codex")
    a.sql("UPDATE sdk_sessions SET platform_source = 'codex' WHERE content_session_id = 'codex'")
    a.work("todo", text="Untold list")
    device.sync()
    expected = {f"Personal {way}" for way in ("hook", "transcript", "history", "codex")}
    assert published(world) == expected
    assert "3 rows kept on this device" in device.run("status")

    for root, who in ((".claude", "Personal"), (".claude-client", "Client")):
        device.remove(f"{root}/projects/api")
        device.remove(f"{root}/history.jsonl")
        a.observe(f"{who} remembered", session=who)
    end_hook(device, "late")
    expected |= {"Personal remembered", "Personal late"}
    device.sync()
    assert published(world) == expected

    device.run("spaces", "remove", "client", "--yes")
    device.write(".claude-client/projects/api/after.jsonl", "")
    a.observe("Client after", session="after")
    a.work("todo", text="Untold after")
    device.write(".claude-mem/work-view/story.json", json.dumps({"writtenAt": 1, "story": "Untold story"}))
    device.remove(".local/state/memsync")
    device.sync()
    assert published(world) == expected and not published(client) and len(a.titles()) == 13


def test_rows_that_had_not_left_before_the_second_account_and_linked_transcripts(world, plugin):
    a = plugin("a", later=True)
    device = a.device
    device.project()
    for who, root in (("Personal", ".claude"), ("Client", ".claude-client")):
        device.write(f"{root}/history.jsonl", json.dumps({"sessionId": who}))
        device.write(f".claude/projects/api/{who}.jsonl", "")
        a.observe(f"{who} row", session=who)
    device.path(".claude-client/projects").symlink_to(device.path(".claude/projects"))
    device.write(".claude/projects/api/shared.jsonl", "")
    a.observe("Untold row", session="shared")
    a.observe("Client deleted", session="Client")
    a.work("todo", text="Untold list")
    device.run("pull")
    assert device.json("search", "Client")
    a.delete("Client deleted")
    add_account(world, device)
    device.sync()
    assert published(world) == {"Personal row"}
