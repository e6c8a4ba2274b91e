"""What the stages promise each other, and the commands that stand on them."""

import json
import os
import sqlite3
import time

import pytest

from memsync.cli.home import load_home
from memsync.home import Home
from memsync.reports import NO_ANSWERS
from memsync.sources import SOURCES
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.sync.plan import plan
from memsync.system.environment import Environment
from tests.trust.helpers import RULES, trust_seen_by
from tests.world import fake_token

GEMINI = ".gemini/settings.json"
STATE = ".local/state/memsync/state.db"


def home_of(device, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(device.home))
        patch.setenv("USERPROFILE", str(device.home))
        return Home.load(Environment.current(), load_home().paths)


def test_planning_changes_nothing_and_returns_its_questions(world, monkeypatch):
    a, b = world.devices("ab")
    for name in "wxyz":
        a.write(f".claude/rules/{name}.md", f"- {name}\n")
    a.setup()
    b.setup()
    b.append(".claude/rules/x.md", f"key: {fake_token()}\n")
    world.sync()
    a.remove(".claude/rules/x.md")
    a.append(".claude/rules/y.md", "- more\n")
    a.skill("new")
    a.sync()
    before = b.files()
    with pipeline.changing(home_of(b, monkeypatch), Options(dry_run=True)) as sync:
        changes = sync.store.state.db.total_changes
        first, second = (plan(sync.store, sync.found.places, NO_ANSWERS) for _ in range(2))
        assert sync.store.state.db.total_changes == changes and b.files() == before
    assert first.steps == second.steps and sorted(step.name for step in first.steps) == ["new/SKILL.md", "y"]
    assert [each.kind for each in first.report.pending.values()] == ["incoming-delete"]


def test_two_homes_sync_side_by_side_in_one_process(world, monkeypatch, scratch_home):
    a, b = world.devices("ab")
    a.write(RULES, "- one\n")
    a.setup()
    b.setup()
    a.append(RULES, "- from a\n")
    b.write(f"{b.project()}/MEMORY.md", "- noted on b\n")
    homes = [home_of(each, monkeypatch) for each in (a, b)]
    with (
        pipeline.changing(homes[0], Options(sources=SOURCES)),
        pipeline.changing(homes[1], Options(sources=SOURCES)),
    ):
        pass
    for home in homes:
        pipeline.sync(home, Options(sources=SOURCES))
    assert b.read(RULES) == "- one\n- from a\n" and b"noted on b" in world.everything()
    assert os.listdir(scratch_home) == []


def damage(device, key):
    with sqlite3.connect(device.path(STATE)) as db:
        assert db.execute("UPDATE records SET line = '{' WHERE key LIKE ?", (key,)).rowcount
    db.close()


@pytest.mark.parametrize(("command", "outcome"), [("retire", "retired"), ("trust", "trusted")])
@pytest.mark.parametrize("found", ["before the change", "after the change"])
def test_a_command_that_meets_a_damaged_record_is_done_or_fails_aloud(world, command, outcome, found):
    a, b = world.devices("ab")
    a.write(RULES, "- one\n")
    a.setup()
    b.setup(trusted=False)
    a.sync()
    if found == "before the change":
        a.append(RULES, "- two\n")  # recording this reads the item's history
    else:
        a.remove(".claude")  # and so does writing it again
    damage(a, "%/instructions/%")
    done = a.process("devices", command, b.id, "--yes")
    if done.returncode:
        assert found == "after the change" and "damaged" in done.stderr and f"is {outcome}" not in done.stdout
        a.run("devices", command, b.id, "--yes")
    assert trust_seen_by(a)["b"] == outcome
    a.sync()
    assert a.read(RULES).startswith("- one\n")


@pytest.mark.parametrize("later", ["claude-code", "codex"])
@pytest.mark.parametrize("strategy", ["lww", "merge"])
def test_of_two_agents_edits_on_one_device_the_later_wins(world, later, strategy):
    (a,) = world.devices("a")
    files = {"claude-code": (RULES, ".claude.json"), "codex": (".codex/AGENTS.md", ".codex/config.toml")}
    a.write(RULES, "- line v0\n")
    a.set_servers(db={"command": "db", "args": ["v0"]})
    a.setup(providers="claude-code,codex")
    version = "v0"
    for number in range(1, 7):
        for agent, names in files.items():
            for name in names if strategy == "lww" else names[1:]:
                a.replace(name, version, f"v{number}{agent}")
                os.utime(a.path(name), (time.time() + (9 if agent == later else 5),) * 2)
        a.run("sync", "--strategy", strategy)
        version = f"v{number}{later}"
        assert a.servers()["db"]["args"] == a.servers("codex")["db"]["args"] == [version]
        if strategy == "lww":
            assert a.read(RULES) == a.read(".codex/AGENTS.md") == f"- line {version}\n"


def test_a_file_of_items_is_restored_whole_only_if_that_was_its_last_change(world):
    (a,) = world.devices("a")
    name = ".gemini/settings.json"
    a.write(name, json.dumps({"mcpServers": {"db": {"command": "db", "args": ["old"]}}}))
    a.setup(providers="gemini-cli")
    without_hooks = a.read(name)
    a.run("hooks", "install")
    assert str(a.path(name)) in a.run("restore", "--list")
    a.run("restore", a.path(name))
    assert a.read(name) == without_hooks
    a.run("hooks", "install")
    a.replace(name, '"old"', '"new"')
    a.sync()
    a.run("restore", a.path(name))
    assert a.servers("gemini-cli")["db"]["args"] == ["old"] and "hooks" in json.loads(a.read(name))


def test_a_copy_that_no_index_names_is_listed_and_never_guessed_at(world):
    (a,) = world.devices("a")
    a.setup()
    copy = a.write(".local/state/memsync/backups/2026-01-01T00-00-00.000Z/1-settings.json", "{}")
    assert [each["copy"] for each in a.json("restore", "--list")] == [str(copy)]
    assert str(copy) in a.run("restore", "settings.json", code=1) and not a.has("settings.json")


def test_undoing_an_install_of_hooks_keeps_the_servers_that_came_since(world):
    a, b = world.devices("ab")
    b.set_servers(one={"command": "one"})
    b.setup()
    a.write(".gemini/settings.json", '{"theme": "dark"}')
    a.setup(providers="gemini-cli")
    a.run("hooks", "install")
    backup = a.json("restore", "--list")[0]["backup"]
    b.set_servers(one={"command": "one", "args": ["new"]}, two={"command": "two"})
    world.sync()
    servers, commits = a.servers("gemini-cli"), world.commits()
    a.run("restore", "--at", backup)
    assert json.loads(a.read(".gemini/settings.json")) == {"theme": "dark", "mcpServers": servers}
    assert sorted(servers) == ["one", "two"] and world.commits() == commits


@pytest.mark.parametrize("breakage", ["oops", ""])
def test_restoring_a_broken_file_takes_no_server_back(world, breakage):
    a, b = world.devices("ab")
    name, gone = ".gemini/settings.json", {"gone": {"command": "gone"}}
    a.write(name, json.dumps({"theme": "dark", "mcpServers": {"one": {"command": "one"}} | gone}))
    a.setup(providers="gemini-cli")
    b.setup()
    a.run("hooks", "install")
    backup = a.json("restore", "--list")[0]["backup"]
    b.set_servers(one={"command": "one", "args": ["new"]}, two={"command": "two"}, gone=None)
    world.sync()
    servers, commits = a.servers("gemini-cli"), world.commits()
    assert sorted(servers) == ["one", "two"]
    assert "--at BACKUP for the whole file" in a.run("restore", a.path(name), code=64)
    a.write(name, breakage)
    assert "skipped" not in a.run("restore", a.path(name), "--at", backup)
    world.sync()
    assert json.loads(a.read(name)) == {"theme": "dark", "mcpServers": servers}
    assert world.commits() == commits and not a.pending()


def _changed_since_the_hooks(world):
    """A's backup has an old token, an old argument and a server that never synced."""
    a, b = world.devices("ab")
    old, new = fake_token(), fake_token()
    servers = {"one": {"command": "one", "args": ["v1"], "env": {"GITHUB_TOKEN": old}}}
    a.write(GEMINI, json.dumps({"mcpServers": servers}))
    a.setup(providers="gemini-cli")
    b.setup()
    a.write(GEMINI, json.dumps({"mcpServers": servers | {"tmp": {"command": "tmp"}}}))
    a.run("hooks", "install")
    backup = a.json("restore", "--list")[0]["backup"]
    servers = {"one": {"command": "one", "args": ["v2"], "env": {"GITHUB_TOKEN": new}}}
    a.write(GEMINI, json.dumps(json.loads(a.read(GEMINI)) | {"mcpServers": servers}))
    world.sync()
    return a, backup, servers


@pytest.mark.parametrize("is_on", [True, False])
@pytest.mark.parametrize("state", ["sound", "broken", "deleted"])
def test_a_whole_file_comes_back_with_todays_servers_and_secrets(world, state, is_on):
    a, backup, servers = _changed_since_the_hooks(world)
    commits, config = world.commits(), ".config/memsync/config.toml"
    if not is_on:
        a.path(".claude").mkdir(exist_ok=True)
        a.replace(config, "gemini-cli = true", "gemini-cli = false\nclaude-code = true")
    if state != "sound":
        a.append(GEMINI, "oops") if state == "broken" else a.remove(GEMINI)
    if not is_on and state != "sound":
        before = a.files()
        assert "not synced" in a.run("restore", a.path(GEMINI), code=1) and a.files() == before
        return
    a.run("restore", a.path(GEMINI), *(("--at", backup) if state == "sound" else ()))
    if not is_on:
        a.replace(config, "gemini-cli = false", "gemini-cli = true")
    world.sync()
    assert json.loads(a.read(GEMINI)) == {"mcpServers": servers}
    assert world.commits() == commits and not a.pending()


@pytest.mark.parametrize("breakage", ["oops", '{"mcpServers": []}'])
def test_a_file_that_breaks_twice_never_comes_back_broken(world, breakage):
    a, _, servers = _changed_since_the_hooks(world)
    commits = world.commits()
    for _ in range(2):
        a.write(GEMINI, breakage)
        a.run("restore", a.path(GEMINI))
        assert json.loads(a.read(GEMINI)) == {"mcpServers": servers}
    assert "is broken" in a.run("restore", "--at", "latest", code=1)
    assert world.commits() == commits


@pytest.mark.parametrize("breakage", ["", "oops"])
def test_a_restored_file_switches_no_server_back_on(world, breakage):
    a, backup, _ = _changed_since_the_hooks(world)
    a.write(GEMINI, json.dumps(json.loads(a.read(GEMINI)) | {"mcp": {"excluded": ["one"]}}))
    world.sync()
    commits = world.commits()
    a.append(GEMINI, breakage)
    a.run("restore", a.path(GEMINI), "--at", backup)
    assert json.loads(a.read(GEMINI))["mcp"] == {"excluded": ["one"]} and world.commits() == commits


def test_servers_that_never_synced_are_not_rolled_back(world):
    (a,) = world.devices("a")
    a.write(GEMINI, json.dumps({"mcpServers": {"one": {"command": "old"}}}))
    a.write(".config/memsync/config.toml", "[resources]\nmcp = false\n")
    a.setup(providers="gemini-cli")
    a.run("hooks", "install")
    a.replace(GEMINI, '"old"', '"new"')
    a.run("restore", a.path(GEMINI))
    assert json.loads(a.read(GEMINI)) == {"mcpServers": {"one": {"command": "new"}}}


def test_a_broken_file_of_excluded_servers_is_refused_and_so_is_the_rest_of_its_backup(world):
    (a,) = world.devices("a")
    a.write(".claude/settings.json", "{}")
    a.write(GEMINI, json.dumps({"mcpServers": {"one": {"command": "one"}}}))
    a.setup(providers="claude-code,gemini-cli")
    a.run("hooks", "install")
    a.configure(f'exclude = ["~/{GEMINI}"]')
    a.append(GEMINI, "oops")
    before = a.files()
    assert "not synced" in a.run("restore", "--at", "latest", code=1) and a.files() == before


def test_a_deleted_file_is_restored_for_its_owner_alone(world):
    (a,) = world.devices("a")
    name = ".claude/settings.json"
    a.write(name, json.dumps({"env": {"X": fake_token()}}), 0o600)
    a.setup()
    a.run("hooks", "install")
    a.remove(name)
    a.run("restore", a.path(name))
    assert a.path(name).stat().st_mode & 0o777 == 0o600


def test_restoring_a_broken_file_repairs_it_or_refuses_and_undoes_no_server(world):
    (a,) = world.devices("a")
    name = ".codex/config.toml"
    a.write(name, 'model = "m"\n[mcp_servers.one]\ncommand = "old"\n')
    a.setup(providers="claude-code,codex")
    a.set_servers(one={"command": "new"})
    a.sync()
    commits = world.commits()
    a.append(name, "[[[")
    a.run("restore", a.path(name))
    assert a.servers("codex") == {"one": {"command": "new"}} and 'model = "m"' in a.read(name)
    a.run("restore", "--prune", "0")
    a.append(name, "[[[")
    assert "is broken" in a.run("restore", a.path(name), code=1) and world.commits() == commits


def test_a_broken_file_is_refused_if_its_copy_has_servers_of_an_unknown_project(world):
    (a,) = world.devices("a")
    a.write(".claude.json", json.dumps({"projects": {"/gone": {"mcpServers": {"p": {"command": "p"}}}}}))
    a.write(GEMINI, json.dumps({"mcpServers": {"one": {"command": "one"}}}))
    a.setup(providers="claude-code,gemini-cli")
    a.append(".claude.json", "oops")
    assert "not synced" in a.run("restore", a.path(".claude.json"), code=1)


def test_a_custom_agents_broken_file_is_repaired_with_todays_servers(world):
    (a,) = world.devices("a")
    name = ".acme/servers.conf"
    a.write(name, json.dumps({"theme": "dark", "mcpServers": {"one": {"command": "old"}}}))
    a.write(".config/memsync/config.toml", f'[providers.acme]\nroot = "~/.acme"\nservers = "~/{name}"\n')
    a.setup(providers="claude-code,acme")
    a.set_servers(one={"command": "new"})
    a.sync()
    a.append(name, "oops")
    a.run("restore", a.path(name))
    assert json.loads(a.read(name)) == {"theme": "dark", "mcpServers": {"one": {"command": "new"}}}


def test_a_restore_that_changes_nothing_fails(world):
    a, backup, _ = _changed_since_the_hooks(world)
    a.run("restore", "--at", backup)
    assert "nothing is restored" in a.run("restore", "--at", backup, code=1)


def test_a_purged_token_is_not_restored_over_a_working_one(world):
    (a,) = world.devices("a")
    old, new = fake_token(), fake_token()
    a.write(GEMINI, "{}")
    a.set_servers(one={"command": "one", "env": {"GITHUB_TOKEN": old}})
    a.setup(providers="claude-code,gemini-cli")
    a.set_servers(one={"command": "one", "env": {"GITHUB_TOKEN": new}})
    a.sync()
    a.run("purge", "--secret", "--yes", stdin=old)
    commits = world.commits()
    assert "purged" in a.run("restore", a.path(GEMINI), code=1)
    assert new in a.read(GEMINI) and world.commits() == commits


def test_a_restore_that_fails_names_the_file_and_leaves_later_edits_alone(world):
    a, backup, _ = _changed_since_the_hooks(world)
    edited = a.read(GEMINI).replace("v2", "v1")
    a.write(GEMINI, edited + "oops", 0o444)
    assert f"{a.path(GEMINI)}: it is read-only" in a.run("restore", "--at", backup, code=1)
    a.path(GEMINI).chmod(0o644)
    a.write(GEMINI, edited)
    a.sync()
    assert a.servers("gemini-cli")["one"]["args"] == ["v1"]


def test_a_restored_file_never_gets_a_placeholder_for_a_purged_secret(world):
    (a,) = world.devices("a")
    name, secret = ".claude/settings.json", fake_token()
    a.write(name, before := json.dumps({"env": {"X": secret}}))
    a.setup()
    a.run("hooks", "install")
    backup = a.json("restore", "--list")[0]["backup"]
    a.run("purge", "--secret", "--yes", stdin=secret)
    a.run("restore", "--at", backup)
    assert a.read(name) == before
    a.replace(name, secret, "rotated")
    assert "is not restored" in a.run("restore", "--at", backup, code=1)
    assert json.loads(a.read(name)) == {"env": {"X": "rotated"}}


def test_a_removed_git_hook_is_restored_executable_and_its_backups_can_be_pruned(world):
    (a,) = world.devices("a")
    a.project()
    a.run("workspace", "init", "claude-code", "--hooks", cwd="code/api")
    a.run("workspace", "hooks", "uninstall", cwd="code/api")
    assert not a.has("code/api/.git/hooks/pre-commit")
    a.run("restore", "pre-commit")
    assert os.access(a.path("code/api/.git/hooks/pre-commit"), os.X_OK)
    a.run("restore", "--prune", "0")
    assert a.json("restore", "--list") == []


def test_a_purge_that_meets_a_damaged_record_rebuilds_the_state(world):
    a, b = world.devices("ab")
    a.write(RULES, "- one\n")
    a.write(".claude/rules/gone.md", "- gone\n")
    a.setup()
    b.setup()
    damage(b, "%/instructions/%")
    a.run("purge", "gone", "--yes")
    assert "has been rebuilt" in b.sync()
    a.append(RULES, "- two\n")
    world.sync()
    assert b.read(RULES) == "- one\n- two\n"


@pytest.mark.parametrize("later", [".claude/skills", ".agents/skills"])
def test_the_later_of_two_clashing_skills_wins_though_a_plain_sync_saw_them_first(world, later):
    (a,) = world.devices("a")
    a.setup(providers="claude-code,codex")
    files = {
        root: a.skill("x", f"From {root}\n", root) + "/SKILL.md"
        for root in (".claude/skills", ".agents/skills")
    }
    for root, name in files.items():
        os.utime(a.path(name), (time.time() - (120 if root == later else 3000),) * 2)
    a.sync()
    a.run("sync", "--strategy", "lww")
    assert all(a.read(name).endswith(f"From {later}\n") for name in files.values())


def test_an_answer_at_a_prompt_keeps_what_earlier_passes_have_made(world, monkeypatch):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.skill("x", "One\n")
    a.setup(providers="claude-code,codex")
    a.append(RULES, "- two\n")
    for root in (".claude/skills", ".agents/skills"):
        a.skill("y", f"From {root}\n", root)
    options = Options(strategy="prompt", prompt=lambda pending: "mine")
    with pipeline.changing(home_of(a, monkeypatch), options) as sync:
        made = set(sync.store.made)
    assert made and sync.report.settled and made < sync.store.made
