import sys

import pytest

from tests.reliability import contention


def test_devices_that_push_at_once_all_get_through(world):
    assert contention.crowd(world, 4)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of a file's writers")
@pytest.mark.parametrize("agent", [contention.appending, contention.holding, contention.rewriting])
def test_an_agent_that_keeps_writing_loses_nothing(world, agent):
    assert contention.busy_agent(world, agent, rounds=2)
