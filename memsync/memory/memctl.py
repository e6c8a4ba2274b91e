"""Reading a memctl store: the one in a home, or the one in a project."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from memsync.errors import UsageError
from memsync.fast.index import ENTRY
from memsync.home import Home
from memsync.memory import entries, files, here, layout, topics
from memsync.memory.entries import Entry
from memsync.memory.here import Here
from memsync.memory.layout import AGENT, LOCAL, TEAM, Collection
from memsync.model.keys import GLOBAL, windows_forbids

_NAMES = (".memctl", ".memoryctl")
_HEADING = r"(?m)^(?=## \d{4}-\d\d-\d\dT\S+ \[type=)"


def store_at(path: str) -> str:
    """`path` is the store itself, or the folder that holds it. "" if it is neither."""
    path = os.path.abspath(path)
    stores = [os.path.join(path, name) for name in _NAMES]
    if os.path.basename(path) in _NAMES or os.path.isdir(os.path.join(path, GLOBAL, "topics")):
        stores.insert(0, path)
    return next((store for store in stores if any(map(os.path.isdir, _folders(store).values()))), "")


def _folders(store: str) -> dict[str, str]:
    """Each scope's folder of topics."""
    names = layout.names_in(os.path.join(store, "agents"))
    folders = {f"{AGENT}:{name}": os.path.join("agents", name) for name in names}
    folders |= {GLOBAL: GLOBAL, TEAM: ""}
    return {scope: os.path.join(store, folder, "topics") for scope, folder in folders.items()}


def import_store(home: Home, path: str, dry_run: bool) -> int:
    """Add the entries that are not here yet, and return how many. It starts no sync."""
    store = store_at(path)
    with here.opened(home, os.path.dirname(store)) as spot:
        origin_of = cache(lambda path: Here(home, spot.store, path and os.path.join(home.paths.home, path)))
        known = _known_ids(spot)
        new: dict[tuple[Collection, str], list[str]] = {}
        for scope, topic, entry in _entries(spot, store):
            if entry.id not in known:
                collection, entry = _placed(spot, origin_of(entry.project), scope, entry)
                new.setdefault((collection, topic), []).append(entries.render(entry))
        for (collection, topic), sections in () if dry_run else new.items():
            with files.locked(home.paths):
                spot.append(collection, topic, sections)
    return sum(map(len, new.values()))


def _known_ids(spot: Here) -> set[str]:
    held = (each for each in (*layout.on_disk(spot.paths), spot.team) if each and each.kind == ENTRY)
    texts = (files.read(path) for each in held for path in each.files())
    return {section.id for text in texts for section in entries.sections(text, "")}


def _entries(spot: Here, store: str) -> Iterator[tuple[str, str, Entry]]:
    for scope, folder in _folders(store).items():
        for name in layout.names_in(folder):
            if not name.endswith(".md"):
                continue
            # memctl allows the names that Windows reserves, such as `aux`.
            topic = topics.topic_name(name.removesuffix(".md") + "-notes" * windows_forbids(name))
            try:
                spot.check_names(name.removesuffix(".md"), topic, scope)
            except UsageError as error:
                raise UsageError(f"{error}; rename that topic's file or agent's folder in {store}") from None
            seen: Counter[str] = Counter()
            for section in map(str.rstrip, re.split(_HEADING, files.read(os.path.join(folder, name)))[1:]):
                seen[section] += 1
                heading, _, body = section.partition("\n")
                # The id comes from the text as written, so that every device and time zone gives the same id.
                entry = entries.parse(entries.id_from(scope, topic, section, str(seen[section])), heading)
                yield scope, topic, replace(entry, text=body.strip("\n"))


def _placed(spot: Here, origin: Here, scope: str, entry: Entry) -> tuple[Collection, Entry]:
    """memctl names a project by its path in the home. An entry of one that is kept local stays here."""
    if scope == TEAM:
        return spot.collection(LOCAL if topics.needs_mask(spot, entry) else TEAM), replace(entry, project="")
    if origin.checkout and origin.checkout.kept:
        return origin.collection(LOCAL), replace(entry, project="")
    return spot.collection(scope), replace(entry, project=origin.project)
