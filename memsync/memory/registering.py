"""Giving the agents memsync's own MCP server. It is an item like any other server."""

from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.sync.run import Run

SERVER = Key(GLOBAL, "server", "memsync")


def register(run: Run, program: str) -> None:
    fields = run.store.fields(SERVER)
    wanted = fields | {"transport": "stdio", "command": program, "args": ["serve"]}
    if wanted != fields:
        run.put(SERVER, Content(wanted))


def unregister(run: Run) -> None:
    if run.store.is_live(SERVER):
        run.delete(SERVER)
