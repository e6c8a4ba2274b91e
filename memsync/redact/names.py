"""Giving each masked value a name that lasts through edits."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from memsync.redact.placeholders import is_kept


class Site(NamedTuple):
    """Where a masked value stands."""

    name: str  # the name that stands there, or for a value, the one that it would get if it were new
    places: tuple[object, ...]  # descriptions of the place, the most exact first
    value: str = ""


def choose_names(
    sites: Sequence[Site], old_sites: Iterable[Site], values: Mapping[str, str], reserved: Collection[str]
) -> list[str]:
    """A name for each site: its value's, else its place's, else a new one. None is in `reserved`."""
    stood: dict[object, list[str]] = defaultdict(list)
    used = {*reserved, *values}
    for site in old_sites:
        used.add(site.name)
        for place in enumerate(site.places):
            stood[place].append(site.name)
    held: dict[str, list[str]] = defaultdict(list)
    for name, value in values.items():
        held[value].append(name)
    names: dict[int, str] = {}
    given: dict[str, str] = {}

    def offer(candidates: Callable[[Site], Iterable[str]], *, shared: bool = False) -> None:
        for index, site in enumerate(sites):
            for name in () if index in names else candidates(site):
                is_free = name not in given or (shared and given[name] == site.value)
                if is_free and name not in reserved and is_kept(name) == is_kept(site.name):
                    names[index], given[name] = name, site.value
                    break

    def at(rank: int) -> Callable[[Site], list[str]]:
        return lambda site: stood[rank, site.places[rank]]

    offer(lambda site: (name for name in held[site.value] if name in at(0)(site)))
    offer(lambda site: held[site.value])
    offer(at(0))
    # A merge can leave one placeholder in two places.
    offer(at(0), shared=True)
    for rank in range(1, len(sites[0].places) if sites else 0):
        offer(at(rank))
    counts: dict[str, int] = defaultdict(lambda: 1)
    for index, site in enumerate(sites):
        if index not in names:
            name = site.name
            while name in used:
                counts[site.name] += 1
                name = f"{site.name}_{counts[site.name]}"
            names[index] = name
            used.add(name)
    return [names[index] for index in range(len(sites))]
