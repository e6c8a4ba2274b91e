"""What differs between systems. These need no git, and run on any file system under --basetemp."""

import os
import sys
import time
import unicodedata
from types import SimpleNamespace

import pytest

from memsync.git import programs
from memsync.git.bare import create_bare
from memsync.system import stamps
from memsync.system.environment import Environment
from memsync.system.lock import BusyError, Lock
from tests.trust.helpers import made_up, stranger
from tests.world import Device

NOTE, RULES = ".claude/CLAUDE.md", ".claude/rules"


@pytest.fixture
def pair(tmp_path):
    root = tmp_path.resolve()
    world = SimpleNamespace(
        root=root, remote=root / "remote.git", installed=False, joined=lambda *_, **__: None
    )
    create_bare(world.remote)
    devices = Device(world, "a"), Device(world, "b")
    for device in devices:
        # Windows finds these folders by the account, whatever the home is.
        for name in ("APPDATA", "LOCAL_APPDATA"):
            device.environment[f"WIN_PD_OVERRIDE_{name}"] = str(device.path("AppData"))
    return devices


def rules(device):
    return {path.name: path.read_text() for path in device.path(RULES).iterdir()}


def test_edits_deletes_scripts_and_servers_travel(pair):
    a, b = pair
    a.write(NOTE, "- één\r\n- two\r\n")
    for name in ("goes", "stays"):
        a.write(f"{RULES}/{name}.md", f"- {name}\n")
    script = a.skill("draw") + "/scripts/run.sh"
    a.write(script, "#!/bin/sh\n", 0o755)
    a.set_servers(docs={"type": "http", "url": "https://docs.example.invalid/mcp"})
    a.setup()
    b.setup(providers="claude-code,codex")
    a.append(NOTE, "- from a\r\n")
    a.remove(f"{RULES}/goes.md")
    b.replace(NOTE, "- één", "- from b")
    for device in (a, b, a):
        device.sync()
    assert a.read(NOTE) == b.read(NOTE) == "- from b\r\n- two\r\n- from a\r\n"
    assert rules(b) == {"stays.md": "- stays\n"}
    assert b.read(script) == "#!/bin/sh\n"
    assert b.servers("codex")["docs"]["url"] == a.servers()["docs"]["url"]
    assert b.sync() == "Up to date.\n"
    assert not list(a.world.root.rglob(".memsync-*"))


def test_names_that_a_system_cannot_tell_apart_overwrite_nothing(pair):
    a, _ = pair
    a.setup()
    names = ["Note", "note", "é", unicodedata.normalize("NFD", "é"), "aux", "what?", "Folder/a", "folder/b"]
    sent = {name: f"- text {number}\n" for number, name in enumerate(names)}
    stranger(
        a.world, [made_up(f"global/rule/{name}", {"mode": "always"}, text) for name, text in sent.items()]
    )
    for _ in range(3):
        report = a.json("sync")
        assert not report["published"] and not report["pending"], report
    folder = a.path(RULES)
    here = {path.relative_to(folder).as_posix()[:-3]: path.read_text() for path in folder.rglob("*.md")}
    assert len(here) >= 3
    assert here.items() <= sent.items()


def test_a_rename_that_changes_only_the_case(pair):
    a, b = pair
    a.write(f"{RULES}/Note.md", "- text\n")
    a.write(f"{RULES}/other.md", "- other\n")
    a.setup()
    b.setup()
    a.path(f"{RULES}/Note.md").rename(a.path("moving"))
    a.path("moving").rename(a.path(f"{RULES}/note.md"))
    for device in (a, b, b, a):
        device.sync()
    assert rules(a) == rules(b) == {"note.md": "- text\n", "other.md": "- other\n"}


def test_a_lock_keeps_out_a_second_holder_until_it_is_dropped(tmp_path):
    path = str(tmp_path / "lock")
    with Lock(path), pytest.raises(BusyError), Lock(path, wait=0):
        pass
    with Lock(path, wait=0):
        assert os.path.exists(path)


def test_a_program_that_wraps_another_ends_in_time():
    """As Git for Windows' git.exe does, while a credential helper waits."""
    python = sys._base_executable  # on Windows, a venv's own takes its children along
    inner = [python, "-ISc", "import time; print(flush=True); time.sleep(60)"]
    wrapper = f"import subprocess, sys; subprocess.run({inner}, stdout=sys.stdout)"
    process = programs.start([python, "-ISc", wrapper], Environment.current())
    assert process.stdout.readline()
    began = time.monotonic()
    with pytest.raises(TimeoutError):
        programs.finish(process, 0.1)
    assert time.monotonic() - began < 30


def test_a_stamp_that_is_trusted_shows_the_next_write_of_the_same_size(tmp_path):
    path = tmp_path / "note.md"
    path.write_text("one")
    while not (before := stamps.stamp_of(str(path))):
        time.sleep(0.002)
    path.write_text("two")
    assert stamps.stamp_of(str(path), settled=False) != before


def test_a_folder_is_the_same_until_it_is_made_anew(tmp_path):
    folder = tmp_path / "memory"
    folder.mkdir()
    before = stamps.identity(str(folder))
    stamps.wait_a_tick()
    (folder / "note.md").touch()
    (folder / "note.md").unlink()
    assert stamps.identity(str(folder)) == before
    folder.rmdir()
    folder.mkdir()
    assert stamps.identity(str(folder)) != before
