"""The ways in which a person may name an item on the command line."""

import os
from collections.abc import Iterable

from memsync.model.keys import Key
from memsync.system.environment import Environment
from memsync.system.paths import is_within


class Name:
    """A word that was typed for an item: its name, key, label or path. An empty one is false."""

    def __init__(self, word: str, environment: Environment) -> None:
        self.word = word
        self.path = os.path.realpath(os.path.join(environment.folder, environment.expand(word)))

    def __bool__(self) -> bool:
        return bool(self.word)

    def __str__(self) -> str:
        return self.word

    def fits(self, key: Key, paths: Iterable[str] = ()) -> bool:
        names = {key.name, key.unit}
        starts = ("", key.scope + "/")
        longer = {f"{start}{key.kind}{mark}{name}" for name in names for start in starts for mark in "/: "}
        if self.word in names | longer or self.word == key.label:
            return True
        return any(
            os.path.basename(path) == self.word or is_within(os.path.realpath(path), self.path)
            for path in paths
        )
