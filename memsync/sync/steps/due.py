"""Which steps a pass needs."""

import os
from collections.abc import Iterator

from memsync.kinds import PROMPTS
from memsync.model.keys import GLOBAL
from memsync.places.base import Place
from memsync.store.store import Store
from memsync.sync.steps import Step


def for_found(store: Store, found: list[Place]) -> Iterator[type[Step]]:
    if store.collection(GLOBAL, "added"):
        from memsync.sync.steps.added import AddedPaths

        yield AddedPaths
    is_stored = any(kind in PROMPTS for _, kind in store.items.collections())
    if is_stored or any(os.path.isdir(each.path) for each in found if each.kind in PROMPTS):
        from memsync.sync.steps.translations import Translations

        yield Translations


def for_scanned(places: list[Place]) -> Iterator[type[Step]]:
    if any(place.kind in ("server", "skill") for place in places):
        from memsync.sync.looser.tighten import Tightening

        yield Tightening
    if any(place.is_main_or_nested for place in places):
        from memsync.sync.inlining.stage import Inlining

        yield Inlining
