"""What this device has handed off and taken. It is apart from the state, so that no sync is waited for."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from memsync.system.environment import Paths
from memsync.system.lock import Lock
from memsync.system.writes import read_if_there, replace_file

_FILE = "handoffs.json"
_REMEMBERED = 200


@dataclass
class Ledger:
    # By id: the ref's `name`, `commit` and `blobs`, a `digest` of its content, and the `roots` of the
    # checkouts that it tells of.
    sent: dict[str, dict[str, Any]] = field(default_factory=dict)
    taken: list[str] = field(default_factory=list)  # names
    refused: list[Any] = field(default_factory=list)  # when a deletion last failed, why, and of which names


def read(paths: Paths) -> Ledger:
    """Losing it only means that a session is sent whole, or mentioned again."""
    try:
        return Ledger(**orjson.loads(read_if_there(os.path.join(paths.state, _FILE)) or b"{}"))
    except (ValueError, TypeError):
        return Ledger()


@contextlib.contextmanager
def changing(paths: Paths) -> Iterator[Ledger]:
    path = os.path.join(paths.state, _FILE)
    with Lock(os.path.join(paths.state, "handoffs.lock")):
        yield (ledger := read(paths))
        del ledger.taken[:-_REMEMBERED]
        replace_file(path, read_if_there(path), orjson.dumps(ledger), private=True)
