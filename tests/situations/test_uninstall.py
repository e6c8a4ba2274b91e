"""`uninstall` leaves a home as it was, and deletes nothing anywhere else."""

import json

import pytest

from tests.situations.test_undo import CLAUDE, CODEX, TEXT, TWO, contents
from tests.world import OWN_FOLDERS, THREE_AGENTS, fake_token, needs_posix


def fill(device):
    device.write(CLAUDE, TEXT)
    device.write(".claude/rules/style.md", "Use type hints.\n")
    device.write(".claude/commands/ship.md", "Ship it.\n")
    device.write(f"{device.skill('deploy')}/run.sh", "true\n", 0o755)
    device.set_servers(github={"command": "gh-mcp", "env": {"GITHUB_TOKEN": fake_token()}})


def test_restore_and_wipe_leave_the_home_as_it_was(world):
    (a,) = world.devices("a")
    fill(a)
    a.write(".codex/config.toml", '# mine\nmodel = "x"\n')
    a.write(CODEX, "No line end")
    a.write(".gemini/settings.json", '{\n  "mcpServers": {}\n}\n')
    before = contents(a)
    a.setup(providers=THREE_AGENTS, extras=True)
    commits, installed = world.commits(), a.files()
    assert "--yes" in a.run("uninstall", "--restore", "--wipe", code=64)
    assert a.json("uninstall", "--restore", "--wipe", "--dry-run")["copies"]
    assert a.files() == installed
    a.run("uninstall", "--restore", "--wipe", "--yes")
    assert contents(a) == before and not any(map(a.has, OWN_FOLDERS))
    assert world.commits() == commits


@pytest.mark.parametrize("flags", [("--restore",), ("--wipe",), ("--restore", "--wipe")])
def test_a_later_setup_deletes_nothing(world, flags):
    a, b = world.devices("ab")
    fill(a)
    a.setup()
    b.setup(providers=TWO)
    world.sync()
    originals, copies = a.files(), contents(b)
    b.run("uninstall", *flags, "--yes")
    assert b.has(CLAUDE) == b.has(".claude/skills/deploy") == ("--restore" not in flags)
    b.setup(providers=TWO)
    world.sync()
    assert a.files() == originals and contents(b).keys() == copies.keys()
    assert not b.pending()


def test_what_was_edited_or_is_the_last_copy_stays(world):
    (a,) = world.devices("a")
    fill(a)
    a.skill("only")
    a.write(".codex/config.toml", "")
    a.setup(providers=TWO)
    copy = ".agents/skills"
    a.append(f"{copy}/deploy/run.sh", "# mine\n")
    a.append(CODEX, "- From Codex.\n")
    a.remove(".claude/skills")
    a.run("uninstall", "--restore", "--yes")
    assert a.has(f"{copy}/only/SKILL.md") and "# mine" in a.read(f"{copy}/deploy/run.sh")
    assert "From Codex" in a.read(CODEX) and "memsync:" not in a.read(CODEX)
    assert a.has(".claude/rules/style.md") and "github" in a.servers()
    assert a.read(".codex/config.toml") == ""


@pytest.mark.parametrize("command", [("undo",), ("uninstall", "--restore")])
def test_settings_that_arrived_go_with_their_restrictions(world, command):
    a, b = world.devices("ab")
    b.write(".claude/settings.json", '{\n  "model": "opus"\n}\n')
    a.setup()
    b.setup()
    a.write(".claude/settings.json", '{"model": "opus", "permissions": {"deny": ["Bash(sudo *)"]}}')
    world.sync()
    assert "sudo" in b.read(".claude/settings.json")
    assert "Deny rules" in b.run(*command, "--yes")
    assert "sudo" not in b.read(".claude/settings.json") and "opus" in b.read(".claude/settings.json")
    a.sync()
    assert "sudo" in a.read(".claude/settings.json")


def test_the_switch_of_a_skill_goes_with_its_last_copy(world):
    a, b = world.devices("ab")
    a.replace(f"{a.skill('deploy')}/SKILL.md", "name:", "disable-model-invocation: true\nname:")
    a.setup()
    b.setup(providers="claude-code,opencode")
    world.sync()
    assert "deny" in b.read(".config/opencode/opencode.json")
    b.run("uninstall", "--restore", "--wipe", "--yes")
    assert contents(b) == {}


def test_a_secret_that_was_typed_here_keeps_one_copy(world):
    a, b = world.devices("ab")
    fill(a)
    a.setup()
    b.setup()
    world.sync()
    token = fake_token()
    b.set_servers(github={"command": "gh-mcp", "env": {"GITHUB_TOKEN": token}})
    assert token not in b.run("uninstall", "--restore", "--yes")
    assert token in b.read(".claude.json")


def test_wipe_lists_what_exists_only_here_in_every_space(world):
    (a,) = world.devices("a")
    a.setup("--encrypt")
    a.run("setup", "--space", "work", "--projects", "*/work/*", "--yes", "--no-hooks", "--no-skill")
    a.write(CLAUDE, TEXT)
    lost = "\n".join(a.json("uninstall", "--wipe", "--dry-run")["only_here"])
    assert "instructions, which is not published" in lost and "recovery key" in lost
    assert "in the space work: its whole repository" in lost
    a.run("uninstall", "--wipe", "--yes")
    assert not any(map(a.has, OWN_FOLDERS)) and a.read(CLAUDE) == TEXT
    a.run("uninstall", "--restore", "--wipe", "--yes")
    assert not any(map(a.has, OWN_FOLDERS))


def test_our_server_goes_from_this_device_alone(world):
    pytest.importorskip("mcp")
    a, b = world.devices("ab")
    a.set_servers(docs={"command": "docs"})
    a.setup(providers=TWO)
    b.setup()
    a.run("serve", "--register")
    assert "The cache" in a.run("uninstall")
    assert a.servers().keys() == a.servers("codex").keys() == {"docs"}
    world.sync()
    assert "memsync" in b.servers()


@pytest.mark.parametrize("command", [("undo",), ("uninstall", "--restore")])
@pytest.mark.parametrize("line", ["More.", "<private>Mine.</private>"])
def test_a_block_that_was_edited_stays(world, command, line):
    a, b = world.devices("ab")
    b.write(CODEX, TEXT)
    a.setup()
    b.setup(providers="codex")
    a.write(".claude/rules/style.md", "Use type hints.\n")
    a.write(".claude/rules/other.md", "Be kind.\n")
    world.sync()
    b.replace(CODEX, "hints.", f"hints.\n{line}")
    b.run(*command, "--yes")
    assert line in b.read(CODEX) and "Be kind" not in b.read(CODEX)


def test_a_block_that_is_the_last_copy_stays(world):
    (a,) = world.devices("a")
    a.write(CLAUDE, TEXT)
    a.write(".claude/rules/style.md", "Use type hints.\n")
    a.setup(providers=TWO)
    a.remove(".claude/rules")
    assert "last copy" in a.run("uninstall", "--restore", "--yes")
    assert "type hints" in a.read(CODEX) and "Use tabs" not in a.read(CODEX)


def test_a_rule_stays_with_what_it_restricts(world):
    a, b = world.devices("ab")
    for device in (a, b):
        device.set_servers(db={"command": "db"})
        device.skill("deploy")
    deny = ["mcp__db__drop", "Skill(deploy)", "Bash(sudo *)"]
    a.write(".claude/settings.json", json.dumps({"permissions": {"deny": deny}}))
    a.setup(providers=TWO)
    b.setup(providers=TWO)
    world.sync()
    b.run("uninstall", "--restore", "--yes")
    assert sorted(json.loads(b.read(".claude/settings.json"))["permissions"]["deny"]) == sorted(deny[:2])
    b.sync()
    world.sync()
    assert not a.pending() and a.servers("codex")["db"]["disabled_tools"] == ["drop"]


def test_only_what_the_uninstall_has_emptied_is_tidied(world):
    a, b = world.devices("ab")
    options = f"{a.skill('deploy')}/options.json"
    a.write(options, '{"retry": {"times": 1}}')
    a.setup()
    b.write("bin/s.sh", "true\n")
    b.setup()
    b.run("add", "~/bin/s.sh", "--yes")
    b.write(options, '{"retry": {"times": 2}}')
    world.sync()
    a.run("approve", "--all", "--yes")
    a.write(options, '{"retry": {}}')
    assert a.has("bin/s.sh")
    a.run("uninstall", "--restore", "--yes")
    assert a.read(options) == '{"retry": {}}' and a.has("bin") and not a.has("bin/s.sh")


def test_a_sync_after_restore_copies_everything_in_again(world):
    a, b = world.devices("ab")
    fill(a)
    a.setup()
    b.setup(providers=TWO)
    world.sync()
    before = contents(b)
    b.run("uninstall", "--restore", "--yes")
    b.sync()
    assert contents(b).keys() == before.keys()


def test_wipe_takes_only_its_own_files_also_behind_a_link(world):
    needs_posix("links")
    (a,) = world.devices("a")
    a.write(CLAUDE, TEXT)
    a.setup("--encrypt", extras=True)
    a.run("save", "Staging is on port 5433")
    a.run("search", "staging")
    theirs = (".config/memsync/README.md", ".local/share/memsync/team.git/HEAD")
    for name in theirs:
        a.write(name, "mine\n")
    a.path(".cache/memsync").rename(a.path("disk"))
    a.path(".cache/memsync").symlink_to(a.path("disk"))
    told = a.run("uninstall", "--wipe", "--yes")
    assert told.count("Stays") == 2 and "--space" not in told
    assert all(map(a.has, theirs)) and not any(a.path("disk").iterdir())


def test_a_mirror_in_a_checkout_goes_though_its_agent_reads_the_original(world):
    (a,) = world.devices("a")
    a.project()
    a.write("code/api/CLAUDE.md", TEXT)
    a.setup(providers=TWO)
    a.run("init", "--yes", cwd="code/api")
    assert a.has("code/api/AGENTS.md")
    a.run("uninstall", "--restore", "--yes")
    assert not a.has("code/api/AGENTS.md") and a.read("code/api/CLAUDE.md") == TEXT
