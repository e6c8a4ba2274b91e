import json
import subprocess

import pytest

from memsync.agents import AGENTS
from memsync.agents.hooks import with_ours
from memsync.system import launcher
from memsync.system.environment import Environment
from memsync.workspace import hooks
from tests.workspace.conftest import listed
from tests.world import PROGRAM

HOOK = ".git/hooks/pre-commit"


def test_every_hook_is_installed_once_and_removed_without_a_trace(project):
    before = project.files()
    files = project.json("workspace", "hooks", "install", *hooks.TARGETS)["files"]
    assert len(files) == len(hooks.TARGETS)
    for text in (project.read(file["path"]) for file in files):
        assert "checkpoint" in text and str(project.home) not in text and PROGRAM not in text
    installed = project.files()
    project.ws("hooks", "install")
    assert project.files() == installed
    project.ws("hooks", "uninstall")
    assert project.files() == before


def test_no_agents_folder_is_made_unasked(project):
    project.write(".cursor/rules/a.mdc", "A\n")
    files = project.json("workspace", "hooks", "install")["files"]
    assert [file["path"] for file in files] == [".cursor/hooks.json", HOOK]


def test_other_hooks_and_settings_stay(project):
    old = '{\r\n\t// ours\r\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make"}]}]}\r\n}'
    project.write(".claude/settings.json", old)
    project.ws("hooks", "install", "claude-code")
    assert project.read(".claude/settings.json").count("hook checkpoint") == 3
    project.ws("hooks", "uninstall")
    assert project.read(".claude/settings.json") == old


def test_a_replaced_file_can_be_restored(project):
    project.write(".claude/settings.json", '{"model": "opus"}')
    project.ws("hooks", "install", "claude-code")
    assert "checkpoint" in project.read(".claude/settings.json")
    project.run("restore", project.path(".claude/settings.json"), "--yes")
    assert project.read(".claude/settings.json") == '{"model": "opus"}'


def test_the_installed_command_takes_a_checkpoint(project):
    project.ws("init", "claude-code", "--hooks")
    (entry,) = json.loads(project.read(".claude/settings.json"))["hooks"]["PostToolUse"]
    command = ["sh", "-c", entry["hooks"][0]["command"]]
    done = subprocess.run(
        command, cwd=project.path(""), env=project.environment, input=b"{}", capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert "`.claude/settings.json`" in project.page("log")


def test_pre_commit_records_stages_nothing_and_keeps_the_users_hook(project):
    old = "#!/usr/bin/env bash\nset -e\nexec touch .git/ran\n"
    project.write(HOOK, old, 0o755)
    project.ws("hooks", "install", "git")
    project.append("README.md", "More\n")
    project.do("commit", "-qam", "More")
    assert project.has(".git/ran")
    assert project.do("show", "--name-only", "--format=").split() == ["README.md"]
    assert listed(project.page("active-work/main"), "Touched files") == ["`README.md`"]
    project.remove(project.home / ".local/share/memsync")
    project.save("Without memsync")
    project.ws("hooks", "uninstall", "git")
    assert project.read(HOOK) == old


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [("#!/usr/bin/env python3\n", 0o755, "not a shell script"), ("#!/bin/sh\n", 0o644, "not executable")],
)
def test_a_pre_commit_hook_that_cannot_take_the_line_is_left(project, text, mode, cause):
    project.write(HOOK, text, mode)
    assert cause in project.ws("hooks", "install", "git", code=1)
    assert project.read(HOOK) == text


def test_a_hooks_path_is_followed_only_inside_the_project(project):
    project.do("config", "core.hooksPath", "../common-hooks")
    assert "other repositories" in project.ws("hooks", "install", "git", code=1)
    assert not project.has("../common-hooks")
    project.do("config", "core.hooksPath", "tools")
    project.ws("hooks", "install", "git")
    project.save()
    assert "`tools/pre-commit`" in project.page("log")


def test_on_windows_a_committed_hook_names_no_path(monkeypatch):
    monkeypatch.setattr(launcher, "WINDOWS", True)
    monkeypatch.setattr(launcher, "program", lambda _: "C:/tools/memsync.exe")
    text = with_ours(AGENTS["copilot"].hooks.project, "copilot", Environment.current(), False, None)
    (entry,) = json.loads(text)["hooks"]["agentStop"]
    assert entry == {"type": "command", "powershell": "memsync hook checkpoint --agent copilot"}
