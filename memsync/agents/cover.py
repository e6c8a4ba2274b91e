"""Choosing the fewest copies of something that reach every agent that should have it."""

from collections.abc import Callable, Collection, Hashable, Mapping, Set
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def fewest_copies(
    readers: Mapping[T, Set[str]],
    wanted: Set[str],
    *,
    reached: Collection[str] = (),
    preference: Callable[[T, str], tuple[int, ...]] = lambda spot, agent: (),
    takes: Callable[[T], bool] = lambda spot: True,
) -> list[T]:
    """Of the spots where a copy could go, each with the agents that would read it, those that get one.

    Best is the copy that reaches no unwanted agent, most that lack it, and none twice. Between equals, the
    lower `preference` wins, and then the earlier spot. A spot that `takes` turns down is passed over.
    """
    covered, chosen = set(reached), []
    options = {agent: [spot for spot in readers if agent in readers[spot]] for agent in sorted(wanted)}

    def rank(spot: T, agent: str) -> tuple[int, ...]:
        its = readers[spot]
        return (len(its - wanted), -len(its - covered), len(its & covered), *preference(spot, agent))

    # Those with least choice go first, so that the others can share their copies.
    for agent in sorted(options, key=lambda agent: len(options[agent])):
        if agent not in covered:
            best_first = sorted(options[agent], key=lambda spot: rank(spot, agent))
            if (spot := next(filter(takes, best_first), None)) is not None:
                chosen.append(spot)
                covered |= readers[spot]
    return chosen
