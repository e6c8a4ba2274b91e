"""Giving the agents memsync's own MCP server. It is an item like any other server."""

from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.store.store import Store

SERVER = Key(GLOBAL, "server", "memsync")


def register(store: Store, program: str) -> None:
    fields = store.fields(SERVER)
    wanted = fields | {"transport": "stdio", "command": program, "args": ["serve"]}
    if wanted != fields:
        store.put(SERVER, Content(wanted))


def unregister(store: Store) -> None:
    if store.is_live(SERVER):
        store.delete(SERVER)
