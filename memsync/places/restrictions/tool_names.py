"""The real names of a server's tools, where agents spell them otherwise for their models."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from memsync.formats.restrictions import plain
from memsync.formats.spans import is_texts
from memsync.model.content import map_text, short_hash
from memsync.model.keys import GLOBAL, Key
from memsync.store.choices import CHOICE, KEPT
from memsync.store.store import Store

_NAME = r"[\w./: -]{1,128}"
_MOST = 1000


def _key(server: Key) -> Key:
    return Key(GLOBAL if server.travels else KEPT, CHOICE, f"tools/{short_hash(str(server))}")


def respelt(names: Iterable[str]) -> set[str]:
    return {name for name in names if name != plain(name) and re.fullmatch(_NAME, name)}


def listed(store: Store, server: Key) -> set[str]:
    """Those that the server has listed on some device."""
    found = store.marked(_key(server))
    return respelt(found) if is_texts(found) else set()


def known(fields: Mapping[str, Any]) -> set[str]:
    """Those in any agent's lists and tables for a server."""
    names: set[str] = set()

    def note(text: str) -> str:
        names.add(text)
        return text

    map_text([v for field, v in fields.items() if field != "args" and not isinstance(v, str)], note, note)
    return respelt(names)


def learn(store: Store, server: Key, names: Iterable[str]) -> None:
    """A name is never forgotten, since the server may offer other tools on another device."""
    old = listed(store, server)
    if new := [name for name in sorted(respelt(names) - old)[:_MOST] if not store.finder.find(name)]:
        store.mark(_key(server), sorted({*old, *new}))
