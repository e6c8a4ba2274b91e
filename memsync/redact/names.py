"""Giving each masked value a name that lasts through edits."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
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
    held: dict[object, list[str]] = defaultdict(list)
    used = {*reserved, *values}
    for name, value in values.items():
        held[value].append(name)
    for site in old_sites:
        used.add(site.name)
        for place in enumerate(site.places):
            stood[place].append(site.name)
        if site.name in values:
            held[values[site.name], site.places[0]].append(site.name)
    names: dict[int, str] = {}
    given: dict[str, str] = {}

    def offer(
        lists: Mapping[object, list[str]], key: Callable[[Site], object], *, shared: bool = False
    ) -> None:
        # Sites with the same key share an iterator, so that many equal lines cost linear time.
        queues: dict[object, Iterator[str]] = {}
        for index, site in enumerate(sites):
            if index in names:
                continue
            candidates = iter(lists.get(key(site), ()))
            if not shared:
                candidates = queues.setdefault((key(site), is_kept(site.name)), candidates)
            for name in candidates:
                is_free = name not in given or (shared and given[name] == site.value)
                if is_free and name not in reserved and is_kept(name) == is_kept(site.name):
                    names[index], given[name] = name, site.value
                    break

    def at(rank: int) -> Callable[[Site], object]:
        return lambda site: (rank, site.places[rank])

    offer(held, lambda site: (site.value, site.places[0]))
    offer(held, lambda site: site.value)
    offer(stood, at(0))
    # A merge can leave one placeholder in two places.
    offer(stood, at(0), shared=True)
    for rank in range(1, len(sites[0].places) if sites else 0):
        offer(stood, at(rank))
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
