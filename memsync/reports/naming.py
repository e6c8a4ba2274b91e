"""The ways in which a person may name an item on the command line."""

import os
from collections.abc import Iterable

from memsync.model.keys import Key
from memsync.system.paths import is_within


def is_named(word: str, key: Key, paths: Iterable[str] = ()) -> bool:
    names = {key.name, key.unit}
    spellings = names | {
        f"{start}{key.kind}{mark}{name}"
        for name in names
        for start in ("", key.scope + "/")
        for mark in "/: "
    }
    if word in spellings or word == key.label:
        return True
    target = os.path.realpath(os.path.expanduser(word))
    return any(os.path.basename(path) == word or is_within(os.path.realpath(path), target) for path in paths)
