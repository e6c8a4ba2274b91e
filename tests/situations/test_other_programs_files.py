import json
import os
import subprocess
import unicodedata

import pytest

from memsync.cli.home import load_home
from memsync.model.keys import windows_forbids
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system import writes
from tests.world import PROGRAM, THREE_AGENTS

pytestmark = pytest.mark.installed

RULES = ".claude/CLAUDE.md"


def pair(world, providers="claude-code"):
    a, b = world.devices("ab")
    a.write(RULES, "# Rules\n\n- one\n")
    a.set_servers(first={"command": "first"})
    a.setup(providers=providers)
    b.setup(providers=providers)
    return a, b


@pytest.mark.parametrize("broken", ["", '{"mcpServers": {"fir'])
def test_a_broken_config_is_neither_written_nor_deleted_from(world, broken):
    a, b = pair(world)
    whole = a.read(".claude.json")
    b.set_servers(second={"command": "second"})
    b.sync()
    a.write(".claude.json", broken)
    assert "~/.claude.json is skipped" in a.sync()
    assert a.read(".claude.json") == broken
    a.write(".claude.json", whole)
    world.sync()
    assert list(a.servers()) == list(b.servers()) == ["first", "second"]


def test_foreign_bytes_stay(world):
    toml = '# mine\nmodel = "x"  # why\n\n[mcp_servers.old]\ncommand = "old" # keep\n'
    toml += "\n# next\n[tools]\nweb = true\n"
    jsonc = '{\n  // mine\n  "url": "https://example.invalid/a", /* too */\n'
    jsonc += '  "mcpServers": {\n    "old": {"command": "old",},\n  },\n}\n'
    (a,) = world.devices("a")
    a.write(".codex/config.toml", toml)
    a.write(".gemini/settings.json", jsonc)
    a.set_servers(new={"command": "new"})
    a.setup()
    assert a.servers("codex")["new"] == {"command": "new"}
    assert '"new"' in a.read(".gemini/settings.json")
    for name, text in ((".codex/config.toml", toml), (".gemini/settings.json", jsonc)):
        now = iter(a.read(name).splitlines())
        assert all(line in now for line in text.splitlines())
    a.set_servers(new=None)
    a.sync()
    assert (a.read(".codex/config.toml"), a.read(".gemini/settings.json")) == (toml, jsonc)


def test_links_stay_and_their_target_changes_once(world):
    a, b = world.devices("ab")
    target = a.write("dotfiles/AGENTS.md", "- one\n")
    settings = a.write("dotfiles/config.toml", "# mine\n")
    for link, to in ((RULES, target), (".codex/AGENTS.md", target), (".codex/config.toml", settings)):
        a.path(link).parent.mkdir(exist_ok=True)
        a.path(link).symlink_to(to)
    a.setup()
    b.setup()
    b.append(RULES, "- two\n")
    b.set_servers(new={"command": "new"})
    b.sync()
    changes = a.json("sync")["changes"]
    assert [change["key"] for change in changes].count("global/instructions/main") == 1
    assert target.read_text() == "- one\n- two\n"
    assert "new" in settings.read_text()
    assert all(a.path(link).is_symlink() for link in (RULES, ".codex/AGENTS.md", ".codex/config.toml"))


def test_a_read_only_file_waits(world):
    a, b = pair(world)
    b.path(RULES).chmod(0o444)
    a.append(RULES, "- two\n")
    a.sync()
    assert "read-only" in b.sync()
    assert "two" not in b.read(RULES)
    b.path(RULES).chmod(0o640)
    b.sync()
    assert b.read(RULES) == a.read(RULES)
    assert b.path(RULES).stat().st_mode & 0o777 == 0o640


def test_a_bind_mount_is_written_in_place(world):
    if subprocess.run("unshare -m true", shell=True, capture_output=True).returncode:
        pytest.skip("this user cannot make a mount namespace")
    a, b = pair(world)
    mounted = b.write("host/CLAUDE.md", b.read(RULES))
    a.append(RULES, "- two\n")
    a.sync()
    script = 'mount --bind "$1" "$2" && "$3"'
    command = ["unshare", "-m", "sh", "-c", script, "sh", mounted, b.path(RULES), PROGRAM]
    subprocess.run(command, env=b.environment, cwd=b.home, check=True)
    assert mounted.read_text() == a.read(RULES)
    assert b.read(b.json("restore", "--list")[0]["copy"]) == "# Rules\n\n- one\n"


def test_odd_names_and_commands_round_trip(world):
    a, b = world.devices("ab")
    a.write(".codex/config.toml", "[mcp_servers.\"a.b\"]\ncommand = 'run'\nargs = ['C:\\Users\\me\\x.exe']\n")
    a.setup(providers=THREE_AGENTS)
    b.setup(providers=THREE_AGENTS)
    for agent in THREE_AGENTS.split(","):
        assert b.servers(agent)["a.b"]["args"] == ["C:\\Users\\me\\x.exe"]
    assert a.sync() == "Up to date.\n"


def test_a_linked_skills_root_is_one_folder_and_a_dangling_one_is_not_empty(world):
    a, b = world.devices("ab")
    a.skill("deploy", root="store/skills")
    for folder in (".claude", ".agents"):
        a.path(folder).mkdir()
        a.path(f"{folder}/skills").symlink_to(a.path("store/skills"))
    assert a.setup(providers=THREE_AGENTS).count("has 1 skill; gets nothing new") == 3
    b.setup()
    a.path("store").rename(a.path("elsewhere"))
    assert "link to nothing" in a.sync()
    b.sync()
    assert b.has(".claude/skills/deploy/SKILL.md")
    assert not a.has("store") and not a.has(".codex/skills")
    assert a.pending() == []


def test_relocated_folders_hold_without_their_variables(world):
    a, b = world.devices("ab")
    a.write("c/CLAUDE.md", "- one\n")
    a.write("c/.claude.json", json.dumps({"mcpServers": {"s": {"command": "s"}}}))
    shell = {"CLAUDE_CONFIG_DIR": "c", "CODEX_HOME": "x", "GEMINI_CLI_HOME": "g"}
    a.setup(providers=THREE_AGENTS, env={name: str(a.path(folder)) for name, folder in shell.items()})
    b.setup()
    b.append(RULES, "- two\n")
    b.sync()
    a.sync()
    assert a.read("c/CLAUDE.md") == a.read("x/AGENTS.md") == a.read("g/.gemini/GEMINI.md") == "- one\n- two\n"
    assert list(b.servers()) == ["s"]
    assert not any(map(a.has, (".claude", ".claude.json", ".codex", ".gemini")))


def test_each_file_keeps_its_own_style(world):
    a, b = world.devices("ab")
    a.write(RULES, "\ufeff# Règles\r\n\r\n- un")
    b.write(RULES, "# Règles\n\n- un\n")
    a.write(f"{a.project()}/メモ é.md", "x\n")
    b.project()
    a.setup()
    b.setup()
    assert b.read(f"{b.memory()}/メモ é.md") == "x\n"
    b.append(RULES, "- deux\n")
    b.sync()
    a.sync()
    assert a.read(RULES) == "\ufeff# Règles\r\n\r\n- un\r\n- deux"
    b.write(RULES, b.read(RULES).replace("\n", "\r\n"))
    assert b.sync() == "Up to date.\n"


def test_names_that_differ_in_case_or_form_are_different_notes(world):
    a, b = world.devices("ab")
    names = ["Note.md", "note.md", "é.md", unicodedata.normalize("NFD", "é.md"), "what?.md"]
    for number, name in enumerate(names):
        a.write(f"{a.project()}/{name}", f"{number}\n")
    b.project()
    a.setup()
    b.setup()
    assert {name: b.read(f"{b.memory()}/{name}") for name in names} == {
        name: a.read(f"{a.memory()}/{name}") for name in names
    }
    assert [name for name in [*names, "aux.md", "dot./x.md"] if windows_forbids(name)] == [
        "what?.md",
        "aux.md",
        "dot./x.md",
    ]


def test_text_that_is_not_utf8(world):
    a, b = pair(world)
    a.write(f"{a.skill('data')}/table.csv", "é".encode("latin-1"))
    a.write(RULES, "# Règles\n".encode("utf-16"))
    assert "~/.claude/CLAUDE.md is skipped: not UTF-8" in a.sync()
    b.sync()
    assert b.read(RULES) == "# Rules\n\n- one\n"
    assert b.path(".claude/skills/data/table.csv").read_bytes() == b"\xe9"
    assert a.path(RULES).read_bytes() == "# Règles\n".encode("utf-16")


def test_an_append_between_our_read_and_our_write_is_merged(world, monkeypatch):
    a, b = pair(world)
    a.append(RULES, "- from a\n")
    a.sync()
    stage, late = writes.Write.stage, ["- from the agent\n"]

    def stage_while_the_agent_writes(write):
        stage(write)
        if late:
            b.append(RULES, late.pop())

    monkeypatch.setattr(writes.Write, "stage", stage_while_the_agent_writes)
    monkeypatch.setenv("HOME", str(b.home))
    pipeline.sync(load_home(), Options())
    a.sync()
    assert a.read(RULES) == b.read(RULES)
    assert sorted(a.read(RULES).splitlines()[2:]) == ["- from a", "- from the agent", "- one"]
    assert os.listdir(b.path(".claude")) == ["CLAUDE.md"]
