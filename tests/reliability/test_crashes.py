import random
import shutil
import sqlite3
import subprocess
import sys

import pytest

from tests.reliability.crashes import FAULTS, INSTRUCTIONS, Setup, Sync

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
DATABASE, CACHE = ".local/state/memsync/state.db", ".cache/memsync/git/repository.git"


@needs_strace
def test_a_sample_of_faults_in_a_sync(tmp_path):
    scene = Sync(tmp_path)
    in_place = next(call for call in scene.calls if call.name == "ftruncate" and "linked.md" in call.line)
    locked = next(call for call in scene.calls if call.name == "renameat2" and ".claude.json" in call.line)
    script = next(call for call in scene.calls if call.name == "renameat2" and "new.sh" in call.line)
    sample = zip(random.Random(1).sample(scene.calls, len(FAULTS)), FAULTS, strict=True)
    assert scene.attempt(in_place, "kill+edit")
    assert scene.attempt(locked, "kill")
    assert scene.attempt(script, "EACCES")
    assert sum(scene.attempt(call, fault) for call, fault in sample)


@needs_strace
def test_a_sample_of_faults_in_a_first_setup(tmp_path):
    scene = Setup(tmp_path)
    sample = zip(random.Random(1).sample(scene.calls, 2), ("kill", "ENOSPC"), strict=True)
    assert sum(scene.attempt(call, fault) for call, fault in sample)


BOUND = """
mount --bind "$1" "$2"
! strace -f -qq -o /dev/null -P "$2" -e trace=ftruncate -e inject=ftruncate:signal=KILL "$3" -m memsync
test "$(cat "$1")" = "- one"
test "$(wc -l < "$1")" -gt 1
"$3" -m memsync
"""


@needs_strace
def test_a_crash_while_a_bind_mounted_file_is_written_in_place(world):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no private mount namespace")
    here, there = world.devices(["here", "there"])
    here.write(INSTRUCTIONS, "- one\n- two\n")
    here.setup()
    there.setup()
    there.write(INSTRUCTIONS, "- one\n")
    there.sync()
    outside, commits = here.write("host.md", here.read(INSTRUCTIONS)), world.commits()
    command = ["unshare", "-rm", "sh", "-ec", BOUND, "-", outside, here.path(INSTRUCTIONS), sys.executable]
    subprocess.run(command, env=here.environment, check=True)
    assert here.read("host.md") == "- one\n"
    assert world.commits() == commits
    assert not list(here.home.rglob(".memsync-*"))


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def bad_page(device):
    db = sqlite3.connect(device.path(DATABASE))
    (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'records'").fetchone()
    db.close()
    overwrite(device.path(DATABASE), (page - 1) * 4096, b"\xa5" * 4096)


def bad_row(device):
    """SQLite keeps no checksums, so it does not notice this."""
    data = device.path(DATABASE).read_bytes()
    assert b'"parents":' in data
    device.write(DATABASE, data.replace(b'"parents":', b"\xa5" * 10))


def bad_cache(device):
    for pack in device.path(CACHE).glob("objects/pack/*"):
        pack.chmod(0o600)
        overwrite(pack, pack.stat().st_size // 2, b"\xa5" * 64)


def truncated(device):
    device.write(DATABASE, device.path(DATABASE).read_bytes()[:10_000])


def garbage(device):
    device.write(DATABASE, b"\xa5" * 9000)


@pytest.mark.parametrize("damage", [garbage, truncated, bad_page, bad_row, bad_cache])
def test_damaged_state_is_rebuilt_with_edits_waiting_on_both_sides(world, damage):
    here, there = world.devices(["here", "there"])
    here.write(INSTRUCTIONS, "- one\n- two\n- three\n- four\n")
    here.setup()
    there.setup()
    there.replace(INSTRUCTIONS, "- two\n", "- from there\n")
    there.sync()
    here.append(INSTRUCTIONS, "- from here\n")
    damage(here)
    here.sync()
    there.sync()
    wanted = "- one\n- from there\n- three\n- four\n- from here\n"
    assert here.read(INSTRUCTIONS) == there.read(INSTRUCTIONS) == wanted
