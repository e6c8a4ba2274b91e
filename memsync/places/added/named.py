"""Files that another item names, such as a hook's script.

`carry(home, store, refusals, path)` has the file travel as if the user had added it, from this very pass on.
Call it while recording, and only for a path that an edit made on this device has newly named: never for an
item that has arrived, or another device could make this one send a file. Until the file has left, it may do
so only in a sync that calls this.

`is_here_or_coming(home, store, path)` says whether the file exists, or will be written in this pass, before
any entry of a config file. While it is false, write nothing that needs it, and set `place.unfinished`, so
that the place is planned again once the user has agreed to the file.

All take an absolute path.
"""

import contextlib
import os

from memsync.home import Home
from memsync.model.content import DATA, blob_of
from memsync.model.keys import GLOBAL, Key
from memsync.places import credentials
from memsync.places.added.find import is_on, places_of
from memsync.places.added.paths import DECLINED, FILE, Added, declaration, name_of
from memsync.places.added.refusals import SYNCED, Refusals
from memsync.places.bind import bind
from memsync.store.store import Store

_LONGEST = 1 << 20


def carry(home: Home, store: Store, refusals: Refusals, path: str) -> str:
    """Gives "" if the file travels, also as part of another kind such as a skill, and else why it stays."""
    name, added = name_of(home, os.path.normpath(path)), Added(store)
    if not (name and os.path.isfile(path) and os.access(path, os.R_OK)):
        return "it is no file under the home"
    if why := refusals.why(name):
        return "" if why == SYNCED else why
    if credentials.is_by_content(name, credentials.head_of(path)):
        return credentials.WHY
    added.note_named(name)
    if added.is_agreed(name):
        return ""
    was_dropped = declaration(name) in store.items and name not in added.shapes
    if was_dropped or not is_on(home) or DECLINED in map(added.answers.get, added.around(name)):
        return "it is not synced on this device"
    added.add(name, FILE)
    return ""


def is_here_or_coming(home: Home, store: Store, path: str) -> bool:
    key = Key(GLOBAL, FILE, name_of(home, os.path.normpath(path)))
    if os.path.lexists(path) or not store.is_live(key):
        return os.path.exists(path)
    if (blob := blob_of(store.content(key).fields)) and not store.has_blob(blob):
        return False
    # A slot whose file is gone waits for an answer about that delete.
    return any(
        place.takes(key) and key.name not in place.slots and bind(place, key.name).key
        for place in places_of(home, store)[0]
    )


def is_synced(home: Home, store: Store, path: str) -> bool:
    """Also one that was deleted elsewhere and is still here."""
    key = Key(GLOBAL, FILE, name_of(home, path))
    return store.is_live(key) or (key in store.items and os.path.isfile(path))


def was_synced(home: Home, store: Store, path: str) -> bool:
    return Key(GLOBAL, FILE, name_of(home, path)) in store.items


def text_of(home: Home, store: Store, path: str) -> str:
    """The start of a file under the home, as it is here or else as it would arrive or last was."""
    key, data = Key(GLOBAL, FILE, name_of(home, path)), None
    if key.name and os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            data = file.read(_LONGEST)
    elif key in store.items:
        content = store.content(key)
        if not (blob := blob_of(content.fields)):
            return str(content.fields.get(DATA, content.text))
        data = store.blob_head(blob, _LONGEST)
    return "" if not data or b"\0" in data else data.decode("utf-8-sig", "replace")
