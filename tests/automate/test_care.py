"""doctor, update, the version and completion."""

import pytest

from memsync import __version__
from memsync.automate import update
from memsync.errors import MemsyncError
from memsync.system import launcher
from memsync.system.environment import Environment
from tests.automate.helpers import STATE
from tests.world import fake_token

GIT = {
    "url": "https://git.example.invalid/memsync.git",
    "vcs_info": {"vcs": "git", "requested_revision": "v1"},
}
SOURCE = "git+https://git.example.invalid/memsync.git@v1"


def problems(device):
    checks = device.json("doctor", code=1)["checks"]
    return "\n".join(f"{each['topic']}: {each['text']}: {each['fix']}" for each in checks if not each["ok"])


@pytest.fixture
def well(world):
    (device,) = world.devices("a")
    device.write(".claude/CLAUDE.md", "- first\n")
    device.setup()
    device.run("hooks", "install")
    device.run("skill", "install")
    return device


def test_doctor_finds_nothing_wrong_and_changes_nothing(well, world):
    well.append(".claude/CLAUDE.md", "- second\n")
    before = well.files(), world.commits()
    assert well.run("doctor").endswith("All is well.\n")
    assert (well.files(), world.commits()) == before


@pytest.mark.posix
def test_doctor_names_each_fix(well, world, programs):
    programs.add("systemctl")
    well.run("schedule", "install")
    (programs.folder / "systemctl.state").unlink()
    well.replace(".claude/settings.json", "SessionEnd", "Elsewhere")
    well.append(".claude/skills/memsync/SKILL.md", "older\n")
    well.remove(launcher.LINK[2:])
    well.path(".local/share/memsync/device.key").chmod(0o644)
    well.write(f"{well.project()}/MEMORY.md", "".join(f"- note {number}\n" for number in range(300)))
    world.remote.rename(world.root / "away.git")
    found = problems(well)
    for expected in (
        "hooks: out of date in ~/.claude/settings.json: memsync hooks install",
        "does not lead to memsync",
        "out of date: memsync skill install",
        "schedule: systemd is not running it",
        "chmod 600",
        "remote: Cannot reach",
        "loads only the first 200 lines",
    ):
        assert expected in found, found


def test_doctor_knows_of_missing_secrets_and_codexs_approval(a, b):
    a.set_servers(api={"command": "sh", "env": {"API_TOKEN": fake_token()}})
    a.sync()
    b.sync()
    b.run("hooks", "install")
    found = problems(b)
    assert "memsync secrets set API_TOKEN" in found and "/hooks" in found
    for event in ("session_start", "user_prompt_submit", "stop", "session_end"):
        key = f"{b.path('.codex/hooks.json')}:{event}:0:0"
        b.append(".codex/config.toml", f'\n[hooks.state."{key}"]\ntrusted_hash = "sha256:0"\n')
    assert "/hooks" not in problems(b)


def test_doctor_reports_damaged_state_and_leaves_it(well):
    well.write(f"{STATE}/state.db", "not a database" * 100)
    assert "state.db is damaged" in problems(well)
    assert well.read(f"{STATE}/state.db").startswith("not a database")


@pytest.mark.parametrize(
    ("installer", "marker", "start"),
    [
        ("pip", "", ["python", "-P", "-m", "pip", "install"]),
        ("uv", "", ["uv", "pip", "install", "--python", "python"]),
        ("pip", "pipx_metadata.json", ["pipx", "install", "--force"]),
    ],
)
def test_update_uses_the_same_installer_and_source(tmp_path, installer, marker, start):
    (tmp_path / marker).touch()
    commands = update.plan(installer, update.source_of(GIT, Environment.current()), str(tmp_path), "python")
    assert commands and all(each[: len(start)] == start and each[-1] == SOURCE for each in commands)


@pytest.mark.parametrize("marker", ["", "uv-receipt.toml", "pipx_metadata.json"])
@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({}, "did not record"),
        ({"url": "file:///nowhere/memsync.whl"}, "which is gone"),
        ({"url": "file:///", "dir_info": {"editable": True}}, "update that with git"),
    ],
)
def test_update_never_falls_back_on_the_name(tmp_path, marker, origin, expected):
    (tmp_path / marker).touch()
    with pytest.raises(MemsyncError, match=expected):
        update.source_of(origin, Environment.current())


def test_the_commands_for_windows_can_be_typed_as_they_are(monkeypatch):
    monkeypatch.setattr("memsync.system.launcher.WINDOWS", True)
    source = "git+https://ann:pw@example.invalid/tools@v2#subdirectory=memsync"
    assert update.show(["uv", "--python", r"C:\O'Neil\$a b\python.exe", source]) == (
        r"uv --python 'C:\O''Neil\$a b\python.exe' 'git+https://example.invalid/tools@v2#subdirectory=memsync'"
    )


def test_version_and_completion(world):
    (a,) = world.devices("a")
    assert a.run("--version") == f"memsync {__version__}\n"
    asking = {"_MEMSYNC_COMPLETE": "complete_bash", "COMP_WORDS": "memsync hooks un", "COMP_CWORD": "2"}
    assert a.run(env=asking) == "uninstall\n"
