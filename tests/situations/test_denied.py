"""A project's folder that this process may not read, as under macOS's privacy settings."""

import os
import subprocess
import sys

import pytest

from tests.automate.helpers import STATE, make_stale, settle
from tests.situations.test_two_projects import sharing_a_folder, started
from tests.world import PROGRAM

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it takes root's powers away with setpriv")


def unprivileged(device, *arguments):
    powers = "-dac_override,-dac_read_search"
    prefix = [] if os.geteuid() else ["setpriv", f"--bounding-set={powers}", f"--inh-caps={powers}"]
    options = {
        "env": device.environment,
        "cwd": device.home,
        "text": True,
        "input": "",
        "stderr": subprocess.STDOUT,
    }
    return subprocess.check_output([*prefix, PROGRAM, *arguments], **options)


@pytest.mark.parametrize(("folder", "mode"), [("code", 0), ("code/api", 0), ("code/api", 0o100)])
def test_it_is_named_with_the_fix_and_nothing_is_lost(world, folder, mode):
    (a,) = world.devices("a")
    note = a.project() + "/MEMORY.md"
    a.write(note, "- first\n")
    a.write("code/api/.gitignore", "CLAUDE.local.md\n")
    a.write("code/api/CLAUDE.local.md", "- mine\n")
    a.setup()
    a.path(folder).chmod(mode)
    a.append(note, "- meanwhile\n")
    for command in ("sync", "sync", "status"):
        said = unprivileged(a, command)
        assert "~/code/api may not be read" in said and "correct its permissions" in said
        assert "Up to date" not in said and "not cloned" not in said and "no repository" not in said
    assert b"- meanwhile" in world.everything()
    a.path(folder).chmod(0o755)
    assert a.sync() == "Up to date.\n" and a.read("code/api/CLAUDE.local.md") == "- mine\n"
    assert "deleted" not in a.run("log")


def test_unattended_syncs_name_it_and_go_idle_until_it_may_be_read(world):
    world.installed = True
    (a,) = world.devices("a")
    a.project()
    a.write("code/api/.gitignore", "CLAUDE.local.md\n")
    a.setup()
    make_stale(a)
    a.write("code/api/CLAUDE.local.md", "- mine\n")
    a.path("code/api/.git").chmod(0)
    named = "~/code/api/.git may not be read"
    assert named in unprivileged(a, "hook", "session-start", "--agent", "claude-code")
    settle(a)

    def is_a_full_run():
        a.write(f"{STATE}/hooks.log", "")
        unprivileged(a, "hook", "timer")
        return named in a.read(f"{STATE}/hooks.log")

    a.write(".claude/CLAUDE.md", "- new\n")
    assert is_a_full_run() and not all(is_a_full_run() for _ in range(10))
    assert named in unprivileged(a, "sync") and b"- mine" not in world.everything()
    if os.geteuid():  # root may read it as it is, so that no stamp changes
        a.path("code/api/.git").chmod(0o755)
    a.run("hook", "timer")
    assert b"- mine" in world.everything()


def test_a_folder_that_is_kept_here_is_not_named(world):
    (a,) = world.devices("a")
    a.write("Downloads/file", "")
    a.opened("Downloads")
    a.setup()
    a.path("Downloads").chmod(0)
    assert "~/Downloads may not be read" in unprivileged(a, "sync")
    a.configure('[projects]\nkeep_local = ["~/Downloads"]')
    assert "may not be read" not in unprivileged(a, "sync")
    a.path("Downloads").chmod(0o755)


def test_a_memory_folder_that_a_kept_project_has_left_stays_held(world):
    a, _ = sharing_a_folder(world, kept="team/api")
    a.path("x/y-z").rename(a.path("x/api"))
    a.opened("x/api")
    a.path(a.memory("x/y/z")).chmod(0)
    a.write(".claude/CLAUDE.md", "- Beluga\n")
    assert "may have notes of" in unprivileged(a, "sync")
    assert b"Beluga" in world.everything() and b"meanwhile" not in world.everything()


def test_the_memory_folder_of_a_project_that_has_gone_stops_no_sync(world):
    (a,) = world.devices("a")
    a.setup()
    started(a, "code/app", "")
    a.path("code/app").rename(a.path("code/renamed"))
    a.opened("code/renamed")
    a.path(a.memory("code/app")).chmod(0)
    a.write(".claude/CLAUDE.md", "- Beluga\n")
    unprivileged(a, "sync")
    assert b"Beluga" in world.everything()
