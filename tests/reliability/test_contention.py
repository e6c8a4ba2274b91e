import sys

import pytest

from memsync.git.disk import DiskRemote
from memsync.git.failures import DamagedError
from memsync.git.repository import Repository
from memsync.system.environment import Environment
from tests.reliability import contention
from tests.trust.helpers import put_folder


def test_devices_that_push_at_once_all_get_through(world):
    assert contention.crowd(world, 4)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of a file's writers")
@pytest.mark.parametrize("agent", [contention.appending, contention.holding, contention.rewriting])
def test_an_agent_that_keeps_writing_loses_nothing(world, agent):
    assert contention.busy_agent(world, agent, rounds=2)


def test_packs_that_are_folded_under_a_reader_are_no_damage(world, monkeypatch):
    for number in range(2):
        put_folder(world, "0" * 20, {"file": b"%d" % number})
    copy = DiskRemote._copy

    def lose_the_race(*_):
        monkeypatch.setattr(DiskRemote, "_copy", copy)
        world.git("repack", "-adq")
        raise DamagedError("an object is missing")

    monkeypatch.setattr(DiskRemote, "_copy", lose_the_race)
    with Repository(str(world.remote), str(world.root / "cache"), Environment.current()) as repository:
        assert repository.fetch() == world.git("rev-parse", "main").decode().strip()
