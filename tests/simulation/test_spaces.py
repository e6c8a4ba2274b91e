import pytest

from memsync.system.spaces import Spaces
from tests.simulation.__main__ import play
from tests.simulation.story import TWO_SPACES


@pytest.mark.parametrize("seed", range(TWO_SPACES, TWO_SPACES + 3))
def test_two_spaces_lose_nothing_and_stay_apart(seed):
    assert play(seed) == "", f"replay it: python -m tests.simulation {seed}"


def test_a_default_space_that_overlooks_a_claim_is_caught(monkeypatch):
    claims = Spaces.projects.fget
    monkeypatch.setattr(Spaces, "projects", property(lambda spaces: claims(spaces) if spaces.own else {}))
    monkeypatch.setattr("memsync.places.projects.spaces.space_here", lambda home: "work")
    assert "remote.git has" in play(TWO_SPACES)
