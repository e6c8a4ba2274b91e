"""allow."""

from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.running import changing, done
from memsync.commands import allow as allowing
from memsync.reports import Name
from memsync.sync.looser.judge import in_words

app = Typer()


@app.command()
def allow(
    item: Annotated[str, Argument(help="As `memsync ls` names it, such as server/db.")],
    agents: Annotated[list[str], Option("--agent", metavar="ID", help="The agent. It can be repeated.")],
    undo: Annotated[bool, Option("--undo", help="Withhold it again.")] = False,
) -> int:
    """Send an item to an agent that cannot express its restrictions."""
    with changing(strategy="merge") as sync:
        sync.home.agents.check(agents)
        asked = sync.store, sync.found.found, Name(item, sync.home.environment), agents
        key, excess = (allowing.undo(*asked), {}) if undo else allowing.allow(*asked)
    if undo:
        line = f"{key.label} keeps to its restrictions in {', '.join(agents)} again."
    else:
        line = f"{key.label} goes to {', '.join(excess)}, where it allows {in_words(excess)}."
    return done(sync.report, {"item": str(key), "allowed": excess}, line)
