"""Memory as the tools of an MCP server on standard input and output."""

import contextlib
import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from memsync import __version__
from memsync.agents import AGENTS
from memsync.errors import MemsyncError, cause
from memsync.home import Home
from memsync.memory import briefing, here, journal, recall, topics
from memsync.memory.entries import TYPES
from memsync.memory.recall import Row
from memsync.places.projects.spaces import home_here
from memsync.system.callers import callers_variables
from memsync.system.environment import SPACE, Environment, Paths

Folder = Annotated[
    str, Field(description="A folder in the project, if not the one that the server started in.")
]
Limit = Annotated[int, Field(ge=1, le=500)]
Since = Annotated[str, Field(description="Such as 12h, 7d or 2026-05-03.")]
Type = Annotated[str, Field(description=f"One of {', '.join(TYPES)}.")]
AnyType = Annotated[str, Field(description=f"One of {', '.join(TYPES)}, or a note's own type.")]
Scope = Annotated[str, Field(description=f"One of {here.SCOPES}. `project` is committed for the team.")]

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)

server = MCPServer(
    "memsync",
    instructions="The memory that the user's agents share on all devices. Search it before working something "
    "out again, and save what a later session should know. Never save a secret.",
    version=__version__,
    log_level="WARNING",
)


@contextlib.contextmanager
def _opened(ctx: Context, folder: str) -> Iterator[here.Here]:
    environment = Environment.current()
    folder = environment.expand(folder)
    try:
        if folder and not os.path.isdir(folder):
            raise MemsyncError(f"{folder} is not a folder")
        agent = environment.get("MEMSYNC_AGENT") or _client(ctx)
        environment.folder, paths = folder or environment.folder, Paths.find(environment.space)
        # Codex gives a server none of its own variables, and they say which account it runs as.
        names = {variable for variable, *_ in Home.load(environment, paths).spaces.accounts}
        environment.variables = callers_variables(names) | environment.variables | {"MEMSYNC_AGENT": agent}
        home = Home.load(environment, paths) if environment.get(SPACE) else home_here(environment, paths)
        with here.opened(home, environment.folder, agent) as spot:
            yield spot
    except (MemsyncError, OSError) as error:
        raise ToolError(cause(error)) from None


def _client(ctx: Context) -> str:
    """The agent's id, from a name such as `codex-mcp-client`."""
    params = ctx.session.client_params
    name = params.client_info.name.lower()[:40] if params else "mcp"
    return next((each for each in AGENTS if each in name), name)


@server.tool(annotations=_READS)
def search(
    ctx: Context, query: str, type: AnyType = "", since: Since = "", limit: Limit = 10, folder: Folder = ""
) -> list[Row]:
    """Search entries, agents' notes, instructions, skills, the journal and session summaries, best first."""
    with _opened(ctx, folder) as spot:
        return recall.find(spot, query, recall.filter_of(spot, type=type, since=since), limit)


@server.tool(annotations=_READS)
def read(ctx: Context, topic: str = "", id: str = "", limit: Limit = 50, folder: Folder = "") -> list[Row]:
    """Read a topic's last entries, or a note or search result by name or id. With neither, list all."""
    with _opened(ctx, folder) as spot:
        wanted = recall.filter_of(spot, topic=topic)
        if topic or id:
            return recall.read(spot, wanted, limit, [id] if id else [])
        return recall.listing(spot, wanted)


@server.tool(annotations=_ADDS)
def save(
    ctx: Context,
    text: str,
    type: Type = topics.USUAL_TYPE,
    topic: str = topics.USUAL_TOPIC,
    scope: Scope = "",
    folder: Folder = "",
) -> dict[str, str]:
    """Save one thing that later sessions of any agent should know."""
    with _opened(ctx, folder) as spot:
        saved = topics.save(spot, text, type, topic, scope)
        spot.request_sync()
        return saved


@server.tool(annotations=_READS)
def context(ctx: Context, budget: Annotated[int | None, Field(ge=200)] = None, folder: Folder = "") -> str:
    """A short briefing for this project, of at most `budget` bytes."""
    with _opened(ctx, folder) as spot:
        return briefing.for_command(spot, budget or 0, spot.agent) or briefing.NOTHING


@server.tool(name="journal", annotations=_ADDS)
def journal_tool(
    ctx: Context,
    action: Literal["append", "status", "read"],
    task: str = "",
    phase: Literal["start", "step", "fail", "done"] = "step",
    text: str = "",
    status: str = "",
    limit: Limit = 30,
    folder: Folder = "",
) -> dict[str, Any]:
    """Append an event to a task, see what is in progress or has failed anywhere, or read the last events."""
    with _opened(ctx, folder) as spot:
        if action == "status":
            return recall.journal_status(spot)
        if action == "read":
            return {"events": recall.journal_events(spot, recall.filter_of(spot, topic=task), limit)}
        entry = journal.append(spot, task, phase, text, status)
        spot.request_sync()
        return {"id": entry.id}
