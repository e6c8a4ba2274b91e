"""Work state, My Rules, the ledger and redaction, which only the stand-in has."""

import hashlib
import json

import pytest

from tests.redact.cases import draw
from tests.terminal import converse
from tests.world import fake_token

WORK = "SELECT list_name, fields, created_at, created_at_epoch FROM work_state_entries ORDER BY 4"
BLOCK = "<!-- memsync:only claude-code -->\n@~/.claude-mem/MY-RULES.md\n<!-- /memsync:only -->\n"


@pytest.fixture
def pair(plugin):
    return plugin("a", later=True), plugin("b", later=True)


def write(plugin, name, document):
    plugin.device.write(f".claude-mem/work-view/{name}", json.dumps(document))


def read(plugin, name):
    return json.loads(plugin.device.read(f".claude-mem/work-view/{name}"))


def work(plugin):
    return [(name, json.loads(fields), *times) for name, fields, *times in plugin.sql(WORK)]


def test_work_state_keeps_its_times_and_origin_even_when_ids_are_given_out_again(world, pair):
    a, b = pair
    a.work("todo", task="ship", owner=None)
    world.sync()
    origin = a.device.json("status")["device"]["id"]
    assert b.sql("SELECT origin_device_id, origin_local_id FROM work_state_entries") == [(origin, "1")]
    a.reset()
    a.work("todo", task="test")
    world.sync()
    commits = world.commits()
    world.sync()
    assert work(a) == work(b) and len(work(b)) == 2
    assert world.commits() == commits


def test_a_secret_that_only_its_name_gives_away_is_masked(world, pair):
    password = "k7" + fake_token()[-8:]
    pair[0].work("todo", task="log in", password=password)
    world.sync()
    assert work(pair[1])[0][1]["password"].startswith("{{secret:")
    assert password.encode() not in world.everything()


def test_a_password_that_is_a_number_is_masked_and_stays_one_here(world, pair):
    a, b = pair
    number = int("4" + draw("<d8>", 1))
    a.work("todo", password=number, tokens=48291375, step=3)
    original = work(a)
    world.sync()
    arrived = work(b)[0][1]
    assert arrived.pop("password").startswith("{{secret:") and arrived == {"tokens": 48291375, "step": 3}
    a.device.remove(".local/state/memsync")
    world.sync()
    assert work(a) == original and len(work(b)) == 1
    assert str(number).encode() not in world.everything()


def test_work_state_waits_for_a_version_that_has_it(world, plugin):
    a, b = plugin("a", later=True), plugin("b")
    a.work("todo", task="ship")
    write(a, "alignment.json", {"alignedAt": "1"})
    world.sync()
    assert b.device.json("claude-mem", "status")["waiting"] == 0
    assert not b.device.has(".claude-mem/work-view")
    b.later = True
    b.reset()
    b.device.sync()
    assert work(b) == work(a)
    assert read(b, "alignment.json") == {"alignedAt": "1"}


def test_setup_turns_on_redaction_and_loads_the_rules_for_claude_code_alone(world, plugin):
    a = plugin("a", later=True, join=False)
    a.device.write(".claude/CLAUDE.md", "- be brief")
    a.device.setup(providers="claude-code,codex")
    a.device.setup()
    assert a.device.read(".claude/CLAUDE.md") == "- be brief\n" + BLOCK
    assert "be brief" in a.device.read(".codex/AGENTS.md")
    assert "MY-RULES" not in a.device.read(".codex/AGENTS.md")
    settings = json.loads(a.device.read(".claude-mem/settings.json"))
    assert settings == {"CLAUDE_MEM_MODEL": "none", "CLAUDE_MEM_REDACT_ENABLED": "true"}
    assert a.calls.count("POST /api/admin/restart") == 1


@pytest.mark.parametrize("is_wanted", [True, False])
def test_on_a_terminal_both_changes_are_a_line_of_the_plan(world, plugin, is_wanted):
    a = plugin("a", later=True, join=False)
    a.device.write(".claude/CLAUDE.md", "- be brief")
    change = [] if is_wanted else [("Go ahead?", "c"), ("Change which?", "claude-mem")]
    answers = [("trusted devices?", ""), *change, ("Go ahead?", "")]
    code, shown = converse(a.device, ["setup", world.remote, "--providers", "claude-code"], answers)
    assert code == 0 and "loads its My Rules" in shown
    assert ("MY-RULES" in a.device.read(".claude/CLAUDE.md")) == is_wanted
    assert ("REDACT" in a.device.read(".claude-mem/settings.json")) == is_wanted


def test_setup_wraps_the_line_that_claude_mem_has_added(plugin):
    a = plugin("a", later=True, join=False)
    a.device.write(".claude/CLAUDE.md", "\ufeff@~/.claude-mem/MY-RULES.md\r\n- last\r\n")
    a.device.setup()
    assert a.device.read(".claude/CLAUDE.md") == f"\ufeff{BLOCK}- last\n".replace("\n", "\r\n")


@pytest.mark.parametrize("later", [False, 1], ids=["13.25.3", "work state without My Rules"])
def test_setup_changes_no_instructions_for_a_version_without_my_rules(plugin, later):
    a = plugin("a", later, join=False)
    a.device.write(".claude/CLAUDE.md", "- be brief\n")
    assert "claude-mem's worker" in a.device.setup()
    assert a.device.read(".claude/CLAUDE.md") == "- be brief\n"
    assert ("REDACT" in a.device.read(".claude-mem/settings.json")) == bool(later)


def test_my_rules_are_rebuilt_after_an_import_only_where_they_are_loaded(world, pair):
    a, b = pair
    a.device.write(".claude/CLAUDE.md", "- one\n" + BLOCK)
    a.work("my-rules", task="Rule: r1", then="use tabs", status="on")
    world.sync()
    assert "use tabs" in b.device.read(".claude-mem/MY-RULES.md")
    b.device.write(".claude/CLAUDE.md", "- one\n")
    a.work("my-rules", task="Rule: r2", then="use spaces", status="on")
    world.sync()
    assert "use spaces" not in b.device.read(".claude-mem/MY-RULES.md")
    assert b.device.read(".claude/CLAUDE.md") == "- one\n"


def test_the_ledger_merges_by_its_own_rules(world, pair):
    a, b = pair
    tabs, short = {"preference": "tabs", "timesSeen": 5}, {"preference": "short", "timesSeen": 1}
    write(a, "story.json", {"writtenAt": "1", "text": "old", "preferences": [tabs]})
    write(b, "story.json", {"writtenAt": "2", "new": 1, "preferences": [tabs | {"timesSeen": 2}, short]})
    decided, updated = {"decidedAt": "5", "updatedAt": "1"}, {"updatedAt": "4"}
    groups = {"updatedAt": "2", "groups": {"g_1": decided}, "conversations": {"c1": "g_1"}, "ignored": ["x"]}
    write(a, "request-groups.json", groups)
    groups = {"groups": {"g_1": updated, "g_2": updated}, "conversations": {"c2": "g_2"}, "ignored": ["y"]}
    write(b, "request-groups.json", groups | {"updatedAt": "1"})
    write(a, "progress/g_1.json", {"changedAt": "9"})
    write(b, "progress/g_1.json", {"checkedAt": "3", "changedAt": "99"})
    for each in pair:
        each.device.run("pull")
    world.sync()
    for each in pair:
        assert read(each, "story.json") == {"writtenAt": "2", "new": 1, "preferences": [tabs, short]}
        groups = read(each, "request-groups.json")
        assert sorted(groups.pop("ignored")) == ["x", "y"]
        assert groups == {
            "updatedAt": "2",
            "groups": {"g_1": decided, "g_2": updated},
            "conversations": {"c1": "g_1", "c2": "g_2"},
        }
        assert read(each, "progress/g_1.json") == {"changedAt": "9"}
        assert each.device.pending() == []
    write(b, "request-groups.json", read(b, "request-groups.json") | {"conversations": {"c1": "g_2"}})
    a.work("my-rules", task="Rule: pref_" + hashlib.sha256(b"tabs").hexdigest()[:12], status="dismissed")
    world.sync()
    commits = world.commits()
    world.sync()
    for each in pair:
        assert read(each, "request-groups.json")["conversations"] == {"c1": "g_2", "c2": "g_2"}
        assert read(each, "story.json")["preferences"] == [short]
    assert world.commits() == commits


def test_a_mask_never_overwrites_the_ledger_and_a_broken_file_is_left_alone(world, pair):
    a, b = pair
    token = fake_token()
    write(a, "alignment.json", {"alignedAt": "1", "note": f"use {token} here"})
    write(a, "story.json", {"writtenAt": "1"})
    b.device.write(".claude-mem/work-view/story.json", "{half")
    world.sync()
    note = read(b, "alignment.json")["note"]
    write(b, "alignment.json", {"alignedAt": "2", "note": note + " too"})
    world.sync()
    assert read(a, "alignment.json") == {"alignedAt": "2", "note": f"use {token} here too"}
    assert b.device.read(".claude-mem/work-view/story.json") == "{half"
    assert token.encode() not in world.everything()


def test_the_ledger_stays_where_a_project_is_kept(world, plugin):
    a = plugin("a", later=True)
    a.device.configure("[projects]\nkeep_local = ['client']")
    write(a, "story.json", {"writtenAt": "1", "text": "hidden-story"})
    assert "work view stays on this device" in a.device.sync()
    assert b"hidden-story" not in world.everything()


def test_what_setup_and_a_merge_replace_is_listed_as_a_backup(world, plugin):
    a, b = (plugin(name, later=True, join=False) for name in "ab")
    a.device.write(".claude/CLAUDE.md", "- be brief")
    for each, time in ((a, "1"), (b, "2")):
        write(each, "story.json", {"writtenAt": time})
        each.device.setup()
    world.sync()
    paths = {each["path"] for each in a.device.json("restore", "--list")}
    names = (".claude/CLAUDE.md", ".claude-mem/settings.json", ".claude-mem/work-view/story.json")
    assert paths >= {str(a.device.path(name)) for name in names}
