import os

import pytest

from tests.world import World, home_variables

# What a process needs in order to start at all. Everything else could lead to the real home.
KEPT_VARIABLES = {"PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "CI"}
KEPT_PREFIXES = ("PYTEST_", "WINE")  # Wine finds its own libraries by those
LONG_SUITES = {"released", "simulation"}


def pytest_itemcollected(item):
    if item.path.parent.name in LONG_SUITES:
        item.add_marker("long")
    if os.name == "nt" and item.get_closest_marker("posix"):
        item.add_marker(pytest.mark.skip(reason="it needs file modes, links, signals or a POSIX shell"))


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test sees the real home, working folder or environment."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name not in KEPT_VARIABLES and not name.startswith(KEPT_PREFIXES):
            monkeypatch.delenv(name)
    for name, value in home_variables(home).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("MEMSYNC_BACKGROUND", "0")  # `save` and its kin start no sync behind a test's back
    monkeypatch.setenv("MEMSYNC_NEW_PROJECTS", "publish")  # a test's new project takes one sync, not two
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def world(request, tmp_path):
    made = World(tmp_path, installed=bool(request.node.get_closest_marker("installed")))
    yield made
    if made.remote.exists():
        made.git("fsck", "--strict")
    for device in made.made:
        assert not device.unknown_to_wipe(), "add these names to the list in commands/undoing/wipe.py"
