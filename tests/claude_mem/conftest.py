import pytest

from tests.claude_mem.stand_in import StandIn


@pytest.fixture
def plugin(world):
    """Makes a device that has claude-mem."""
    made = []

    def make(name, later=False, join=True):
        (device,) = world.devices([name])
        made.append(StandIn(device, later))
        if join:
            device.setup()
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def pair(plugin):
    return plugin("a"), plugin("b")
