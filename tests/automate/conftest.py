import json
import shutil
import sys

import pytest

from tests.automate import forked
from tests.automate.helpers import settle
from tests.remote.fixtures import *  # noqa: F403
from tests.world import THREE_AGENTS

# It records each call, and keeps the one piece of state that its namesake has.
STAND_IN = """
import json, pathlib, sys
here, words = pathlib.Path(__file__), sys.argv[1:]
with open(here.with_name("calls"), "a") as calls:
    print(json.dumps([here.name, *words]), file=calls)
state = here.with_suffix(".state")
if here.with_suffix(".broken").exists():
    sys.exit("permission denied")
if words == ["-"]:
    state.write_bytes(sys.stdin.buffer.read())
elif words == ["-l"]:
    sys.stdout.buffer.write(state.read_bytes()) if state.exists() else sys.exit("no crontab for test")
elif {"enable", "bootstrap", "/Create"} & set(words):
    state.touch()
elif {"disable", "bootout", "/Delete"} & set(words):
    state.unlink(missing_ok=True)
elif {"is-active", "print", "/Query"} & set(words):
    sys.exit(not state.exists())
"""


class Programs:
    def __init__(self, folder):
        self.folder = folder

    def add(self, *names):
        for name in names:
            (self.folder / name).write_text(f"#!{sys.executable} -IS\n{STAND_IN}")
            (self.folder / name).chmod(0o755)

    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


@pytest.fixture(autouse=True)
def programs(scratch_home, tmp_path_factory, monkeypatch):
    """A PATH without this machine's schedulers and installers."""
    folder = tmp_path_factory.mktemp("bin")
    for name in ("git", "ssh", "ssh-keygen", "sh"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    monkeypatch.setenv("PATH", str(folder))
    return Programs(folder)


@pytest.fixture(autouse=True)
def workers(world, monkeypatch):
    """Forks, unless the test is marked `installed` or goes through a shell. None outlasts its test."""
    monkeypatch.setattr("tests.world._entry_point", forked.entry_point)
    yield
    for device in world.members:
        settle(device)


@pytest.fixture
def a(world):
    (device,) = world.devices("a")
    device.write(".claude/CLAUDE.md", "- first\n")
    device.setup("--no-hooks", "--no-skill", providers=THREE_AGENTS)
    return device


@pytest.fixture
def b(world, a):
    (device,) = world.devices("b")
    device.setup("--no-hooks", "--no-skill", providers=THREE_AGENTS)
    return device
