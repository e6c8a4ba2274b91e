"""Putting hooks and the skill into the agents' folders, and taking them out."""

import json
import shlex
import sys

import pytest

from memsync.agents import AGENTS
from memsync.automate import skill
from memsync.system import launcher
from tests.automate.helpers import settle, shell
from tests.world import THREE_AGENTS

SETTINGS = ".claude/settings.json"
THEIRS = (
    '\ufeff{\r\n\t// mine\r\n\t"model": "opus",\r\n\t"hooks": {\r\n\t\t"SessionStart": [\r\n'
    '\t\t\t{"hooks": [{"type": "command", "command": "memsync status; echo hook x"}]} // keep'
    "\r\n\t\t]\r\n\t}\r\n}"
)
SKILLS = [".agents/skills/memsync/SKILL.md", ".claude/skills/memsync/SKILL.md"]


def commands(device, name, event):
    groups = json.loads(device.read(name))["hooks"].get(event, [])
    return [each["command"] for group in groups for each in group["hooks"]]


def skill_files(device):
    return sorted(path.relative_to(device.home).as_posix() for path in device.home.rglob("SKILL.md"))


def plain_setup(device, *arguments, providers=THREE_AGENTS):
    return device.run("setup", device.world.remote, "--providers", providers, "--yes", *arguments)


def test_setup_adds_hooks_and_the_skill_and_neither_syncs(world):
    (a,) = world.devices("a")
    assert "approved" in plain_setup(a)
    for name in (SETTINGS, ".codex/hooks.json", ".gemini/settings.json"):
        assert len(commands(a, name, "SessionStart")) == len(commands(a, name, "SessionEnd")) == 1
        assert str(world.root) not in a.read(name) and sys.prefix not in a.read(name)
    assert not a.has(".codex/config.toml")  # the approval is the user's to give
    assert a.sync() == "Up to date.\n"
    assert skill_files(a) == SKILLS and b"SKILL.md" not in world.everything()


@pytest.mark.parametrize("arguments", [("--no-hooks", "--no-skill"), ("--dry-run",)])
def test_setup_can_leave_them_out(world, arguments):
    (a,) = world.devices("a")
    plain_setup(a, *arguments)
    assert a.files() == {} and not a.has(launcher.LINK[2:])


def test_other_hooks_keep_their_bytes_and_installing_twice_changes_nothing(a):
    a.write(".gemini/settings.json", THEIRS)
    a.run("hooks", "install")
    text = a.read(".gemini/settings.json")
    assert text.index("// keep") < text.index("session-start") and text.count("\n") == text.count("\r\n")
    before = a.files()
    a.run("hooks", "install")
    assert a.files() == before
    a.run("hooks", "uninstall")
    assert a.read(".gemini/settings.json") == THEIRS
    assert THEIRS.encode() in [path.read_bytes() for path in a.home.rglob("*-settings.json")]


def test_a_file_that_got_hooks_is_listed_and_can_be_restored(a):
    a.write(SETTINGS, THEIRS)
    a.run("hooks", "install", "--agent", "claude-code")
    assert a.read(SETTINGS) != THEIRS
    assert str(a.path(SETTINGS)) in a.run("restore", "--list")
    a.run("restore", a.path(SETTINGS), "--yes")
    assert a.read(SETTINGS) == THEIRS


def test_a_hook_written_by_hand_is_updated_in_its_place(a):
    ours = {
        "type": "command",
        "command": "'/old place/memsync' hook session-start --agent codex",
        "timeout": 9,
    }
    other = {"type": "command", "command": "other"}
    a.write(
        ".codex/hooks.json",
        json.dumps({"hooks": {"SessionStart": [{"hooks": [ours, other]}, {"hooks": [ours]}]}}),
    )
    a.run("hooks", "install", "--agent", "codex")
    (group,) = json.loads(a.read(".codex/hooks.json"))["hooks"]["SessionStart"]
    assert group["hooks"][1] == other and group["hooks"][0]["timeout"] == 9
    assert launcher.LINK in group["hooks"][0]["command"] and not a.has(SETTINGS)


def test_settings_that_cannot_be_read_are_left_alone(a):
    for text in ('{"hooks": ', "", '{"hooks": []}', '{"hooks": {"SessionEnd": 1}}'):
        a.write(SETTINGS, text)
        assert f"~/{SETTINGS} was left alone" in a.run("hooks", "install", code=1)
        assert a.read(SETTINGS) == text and a.has(".codex/hooks.json")


def test_every_agent_with_hooks_gets_them_and_loses_them(a):
    a.path(".codeium/windsurf").mkdir(parents=True)
    a.path(".config/devin").mkdir()
    agents = ",".join(name for name, agent in AGENTS.items() if agent.hooks.session)
    printed = a.json("hooks", "print", "--agent", agents)
    assert len(printed) == sum(len(agent.hooks.session) for agent in AGENTS.values())
    a.run("hooks", "install", "--agent", agents)
    assert all(a.read(path) == text for path, text in printed.items())
    a.run("hooks", "uninstall")
    assert not any(b"memsync" in data for data, _ in a.files().values())
    assert not a.has(".copilot/hooks/memsync.json")


@pytest.mark.parametrize(
    ("theirs", "text"), [("", ""), ("plugins/mine.ts", ""), ("opencode.jsonc", '{"plugin": ["mine"]} // x')]
)
def test_opencode_gets_no_first_plugin_unasked(world, theirs, text):
    (a,) = world.devices("a")
    ours = ".config/opencode/plugins/memsync.js"
    if theirs:
        a.write(f".config/opencode/{theirs}", text)
    said = plain_setup(a, providers="opencode")
    assert a.has(ours) == bool(theirs) == ("hooks install --agent opencode" not in said)
    a.run("doctor")
    if not theirs:
        a.run("hooks", "install", "--agent", "opencode")
        a.run("hooks", "install", "--each-turn")
        assert "eachTurn = true" in a.read(ours)


def test_publishing_after_each_turn(a, world):
    a.run("hooks", "install")
    a.append(".claude/CLAUDE.md", "- in one turn\n")
    assert shell(a, *commands(a, SETTINGS, "Stop")).stdout == ""
    settle(a)
    assert b"in one turn" in world.everything()
    a.run("hooks", "install", "--no-each-turn")
    assert commands(a, SETTINGS, "Stop") == commands(a, SETTINGS, "UserPromptSubmit") == []
    a.run("hooks", "install", "--each-turn")
    assert commands(a, SETTINGS, "Stop") and commands(a, SETTINGS, "UserPromptSubmit")


@pytest.mark.posix
def test_a_program_under_a_path_with_spaces_and_backslashes(a, world):
    ran = world.root / "ran"
    odd = world.root / "my tools\\it's $here" / "memsync"
    odd.parent.mkdir()
    odd.write_text(
        f"#!{sys.executable}\nopen({str(ran)!r}, 'w')\nfrom memsync.__main__ import main\nmain()\n"
    )
    odd.chmod(0o755)
    a.run("hooks", "install")
    before = a.files()
    assert shell(a, f"{shlex.quote(str(odd))} hooks install").returncode == 0
    assert a.files() == before
    ran.unlink()
    a.append(".claude/CLAUDE.md", "- second\n")
    assert shell(a, *commands(a, SETTINGS, "SessionEnd")).returncode == 0
    settle(a)
    assert ran.exists() and b"- second" in world.everything()


def test_a_hook_is_silent_where_memsync_is_not_installed(a, world):
    a.run("hooks", "install")
    (other,) = world.devices("o")
    done = shell(other, *commands(a, SETTINGS, "SessionStart"))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_windows_paths_are_quoted_for_the_agents_shell():
    assert launcher.windows_word(r"C:\bin\memsync.exe", powershell=True) == "C:/bin/memsync.exe"
    assert launcher.windows_word(r"C:\O'B x\memsync.exe", powershell=True) == "& 'C:/O''B x/memsync.exe'"
    assert launcher.windows_word(r"C:\a b\memsync.exe", powershell=False) == '"C:/a b/memsync.exe"'


@pytest.mark.parametrize(
    ("providers", "expected"),
    [("claude-code,opencode", SKILLS[1:]), ("codex,gemini-cli,cursor,copilot", SKILLS[:1])],
)
def test_the_skill_goes_into_the_fewest_roots(world, providers, expected):
    (a,) = world.devices("a")
    plain_setup(a, "--no-hooks", providers=providers)
    assert skill_files(a) == expected


def test_an_old_skill_is_replaced_but_never_the_users_own(a):
    a.write(SKILLS[0], skill.bundled() + b"from an older version\n")
    a.write(SKILLS[1], "my own\n")
    assert "a skill of your own" in a.run("skill", "install", code=1)
    assert a.path(SKILLS[0]).read_bytes() == skill.bundled()
    a.run("skill", "uninstall")
    assert not a.has(".agents/skills/memsync") and a.read(SKILLS[1]) == "my own\n"


def test_the_skill_teaches_only_commands_that_exist(a):
    lines = [
        line.strip() for line in skill.bundled().decode().splitlines() if line.startswith("    memsync ")
    ]
    a.project()
    for line in [*lines[3:], *lines[:3]]:  # reading comes after saving
        a.run(*shlex.split(line, comments=True)[1:], cwd="code/api")
    assert len(lines) > 5


def test_uninstall_leaves_the_users_files(a, programs):
    programs.add("crontab")
    a.write(SETTINGS, '{"model": "opus"}\n')
    a.write(".codex/hooks.json", "{}\n")
    a.write(".gemini/settings.json", THEIRS)
    before = {path: data for path, (data, _) in a.files().items()}
    plain_setup(a, "--schedule")
    installed = a.files()
    assert a.json("uninstall", "--dry-run")["schedule"] == ["cron"] and a.files() == installed
    a.run("save", "--type", "fact", "--topic", "fruit", "Medlars ripen late.")
    said = a.run("uninstall")
    assert "~/.local/share/memsync/memory\n" in said and "~/.local/share/memsync/device.key\n" in said
    assert {path: data for path, (data, _) in a.files().items()} == before
    assert (programs.folder / "crontab.state").read_text() == "" and not a.has(launcher.LINK[2:])
