"""Places that were reached through a link which has been removed, as `stow -D` does."""

import os

from memsync.places.base import Place
from memsync.reports import Report
from memsync.store.store import Store
from memsync.system.environment import is_within, upwards
from memsync.system.stamp_log import StampLog
from memsync.system.stamps import identity

_LINKS = "links to places"  # in the state: each with its target, and the identity of the folder that it is in


def switch_off_unlinked(store: Store, places: list[Place], linked: set[str], stamps: StampLog) -> Report:
    """A copy would stand in the link's way. `linked` are the places' paths that lead through a link now."""
    report, before = Report(), store.state.get(_LINKS, {})
    ways = {each for path in linked for each in upwards(path)} | before.keys()
    links = {link: [os.path.realpath(link), _folder_of(link)] for link in filter(os.path.islink, ways)}
    for link, (target, folder) in removed_links(store).items():
        links[link] = [target, folder]
        stamps.add(link, target, os.path.dirname(link))
        for place in (each for each in places if is_within(each.path, link)):
            place.unknown = True
            if place.active:
                empty = "folder" if os.path.isdir(target) else "file"
                text = f"{store.paths.show(link)} is off, since its link was removed. Nothing is deleted"
                report.news(f"{text}. Link it again, or make an empty {empty} there", standing=True)
    if links != before:
        store.state.set(_LINKS, links)
    return report


def removed_links(store: Store) -> dict[str, list[str]]:
    """Not those that went with their folder: that is a wipe, and it is refilled."""
    return {
        link: [target, folder]
        for link, (target, folder) in store.state.get(_LINKS, {}).items()
        if not os.path.lexists(link) and os.path.exists(target) and _folder_of(link).startswith(folder)
    }


def _folder_of(link: str) -> str:
    return identity(os.path.dirname(link))
