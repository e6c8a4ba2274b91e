from pathlib import Path

import pytest
import yaml

from memsync.formats import documents
from tests.automate.helpers import shell
from tests.world import PROGRAM

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMIT = "cd p && git -c user.name=Test -c user.email=test@example.invalid commit -qam change"

pytestmark = pytest.mark.posix


@pytest.fixture
def path(programs):
    (programs.folder / "memsync").symlink_to(PROGRAM)
    return {"PATH": str(programs.folder)}


@pytest.fixture
def team(world):
    (device,) = world.devices("t")
    device.git("", "init", "-q", "-b", "main", "p")
    device.write("p/CLAUDE.md", "- one\n")
    device.run("init", "--providers", "claude-code,codex", cwd="p")
    device.commit("p")
    return device


def test_three_builds_of_the_devcontainer_leave_no_untrusted_device(a, world, path, programs):
    settings = documents.parse((EXAMPLES / "devcontainer/devcontainer.json").read_bytes(), "jsonc")
    after_installing = settings["postCreateCommand"].partition(" && ")[2]
    a.setup("--encrypt")
    (programs.folder / "hostname").write_text('#!/bin/sh\necho "${HOME##*/}"\n')
    (programs.folder / "hostname").chmod(0o755)
    variables = path | {"MEMSYNC_REMOTE": str(world.remote)}
    token = a.run("devices", "invite", "devcontainer").strip()
    for box in world.devices(["one", "two", "three"]):
        box.write(".devcontainer/join.sh", (EXAMPLES / "devcontainer/join.sh").read_bytes())
        commits = world.commits()
        done = shell(box, after_installing, variables | {"MEMSYNC_INVITE": ""})
        assert done.returncode and "devices invite" in done.stderr and world.commits() == commits
        done = shell(box, after_installing, variables | {"MEMSYNC_INVITE": token})
        assert done.returncode == 0, done.stderr
        assert box.read(".claude/CLAUDE.md") == "- first\n" and "turn-end" in box.read(
            ".claude/settings.json"
        )
        box.skill(box.name)
        box.sync()
        a.sync()
        assert a.has(f".claude/skills/{box.name}/SKILL.md")
    rows = a.json("devices")["devices"]
    assert [row["trust"] for row in rows] == ["trusted", "invited", "invited", "invited"]
    assert len({row["name"] for row in rows}) == 4


@pytest.mark.parametrize("set_up", [False, True])
def test_the_pre_commit_hook_keeps_mirrors_together(team, path, set_up):
    if set_up:
        team.setup(providers="claude-code,codex", cwd="p")
    team.write("p/.git/hooks/pre-commit", (EXAMPLES / "pre-commit").read_bytes(), mode=0o755)
    team.append("p/CLAUDE.md", "- two\n")
    assert "commit again" in shell(team, COMMIT, path).stderr
    assert shell(team, COMMIT, path).returncode == 0
    assert team.git("p", "show", "HEAD:AGENTS.md") == "- one\n- two\n"


@pytest.mark.parametrize("drifted", [False, True])
def test_the_drift_check(team, world, path, drifted):
    if drifted:
        team.append("p/AGENTS.md", "- only here\n")
        team.commit("p")
    (ci,) = world.devices(["ci"])
    ci.git("", "clone", "-q", team.path("p"), "p")
    step = yaml.safe_load((EXAMPLES / "drift-check.yml").read_text())["jobs"]["drift"]["steps"][-1]
    assert shell(ci, f"cd p && {step['run']}", path).returncode == (2 if drifted else 0)
