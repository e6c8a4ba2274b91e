"""profile and serve, which change what agents are told."""

from importlib.util import find_spec
from typing import Annotated

import typer

from memsync.cli.home import load_home
from memsync.cli.memory.common import done
from memsync.cli.running import changing, run_sync, show
from memsync.errors import USAGE, MemsyncError
from memsync.memory import teaching
from memsync.system.config import require_setup
from memsync.system.launcher import program

app = typer.Typer()


@app.command()
def profile(
    agent_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="What every agent is called.")
    ] = None,
    user_name: Annotated[str | None, typer.Option(metavar="NAME", help="What you are called.")] = None,
    line: Annotated[
        str | None, typer.Option("--context", metavar="TEXT", help="A line for every agent.")
    ] = None,
) -> int:
    """Show or set what every agent is told about itself and you. An empty value removes one."""
    config = load_home().config
    require_setup(config)
    given = {"agent_name": agent_name, "user_name": user_name, "context": line}
    changes: dict[tuple[str, ...], str | None] = {
        ("profile", name): value or None for name, value in given.items() if value is not None
    }
    if changes:
        config.save(changes)
        return show(run_sync(load_home()))
    table = config.get("profile", {})
    done(table, "\n".join(f"{name}: {value}" for name, value in table.items()) or "No profile is set.")
    return 0


@app.command()
def serve(
    register: Annotated[bool, typer.Option("--register", help="Add this server to the agents.")] = False,
    unregister: Annotated[bool, typer.Option("--unregister", help="Take it away from them.")] = False,
) -> int:
    """Offer memory to an agent as an MCP server, on standard input and output."""
    require_setup(load_home().config)
    if register and unregister:
        raise MemsyncError("give --register or --unregister, not both", USAGE)
    if unregister:
        with changing() as sync:
            teaching.unregister_server(sync.store)
        return show(sync.report)
    if not find_spec("mcp"):
        raise MemsyncError("this needs the MCP SDK; install memsync with its extra, as `memsync[serve]`")
    if register:
        with changing() as sync:
            teaching.register_server(sync.store, program(sync.home.environment))
        return show(sync.report)
    from memsync.memory.serve import server  # loads the MCP SDK

    server.run()
    return 0
