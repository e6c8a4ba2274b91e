"""The files that a hook's scripts need on this device, and keeping them for as long as the hook is here."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from memsync.home import Home
from memsync.model.keys import Key
from memsync.places.added.named import is_synced, text_of, was_synced
from memsync.places.settings import scripts
from memsync.store.store import Store

_IN_USE = "scripts in use"  # in the state: for each settings file, its agent and what its commands run
# And for each item that has ever run any here: its agent, its scripts and earlier ones.
_NAMED = "scripts named"


def with_helpers(
    home: Home,
    store: Store,
    agent: str,
    paths: Iterable[str],
    counts: Callable[[Home, Store, str], bool] = is_synced,
) -> dict[str, str]:
    """Each with its text. A helper counts if it syncs, since only then is it known to be one."""
    queue, texts = list(paths), {}
    for path in queue:
        if path not in texts:
            texts[path] = text = text_of(home, store, path)
            root = home.agents.roots[agent]["root"]
            queue += scripts.helpers_of(path, text, home.paths.home, root, partial(counts, home, store))
    return texts


def note_in_use(store: Store, settings: str, agent: str, paths: list[str]) -> None:
    before = store.state.get(_IN_USE, {})
    now = {file: each for file, each in before.items() if file != settings}
    if (now := now | ({settings: [agent, paths]} if paths else {})) != before:
        store.state.set(_IN_USE, now)


def in_use(home: Home, store: Store) -> dict[str, str]:
    """Each file, with a settings file that needs it."""
    return {
        path: settings
        for settings, (agent, paths) in store.state.get(_IN_USE, {}).items()
        if os.path.exists(settings) and agent in home.agents.roots
        for path in with_helpers(home, store, agent, paths)
    }


def note_named(store: Store, agent: str, runs: dict[Key, list[str]]) -> None:
    now = dict(before := store.state.get(_NAMED, {}))
    for key, paths in runs.items():
        _, last, earlier = before.get(str(key), (agent, [], []))
        if paths != last:
            now[str(key)] = [agent, paths, sorted({*last, *earlier} - {*paths})]
    if now != before:
        store.state.set(_NAMED, now)


def is_spent(home: Home, store: Store, path: str) -> bool:
    """Whether the commands that needed a file are deleted or changed. A wiped settings file ends none."""
    ended = []
    for text, (agent, paths, earlier) in store.state.get(_NAMED, {}).items():
        key, needed = Key.parse(text), partial(with_helpers, home, store, agent, counts=was_synced)
        if agent in home.agents.roots and path in needed(paths + earlier):
            ended.append(key in store.items and not (store.is_live(key) and path in needed(paths)))
    return bool(ended) and all(ended) and path not in in_use(home, store)
