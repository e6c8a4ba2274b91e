"""init."""

import os
from typing import Annotated

import typer

from memsync.cli.arguments import words
from memsync.cli.home import load_home
from memsync.cli.running import options, run_sync, show
from memsync.cli.terminal import flags, say
from memsync.commands.init import write_project_config
from memsync.git.checkout import find_tree
from memsync.memory.teaching import add_block
from memsync.places.filters import Filters

app = typer.Typer()


@app.command()
def init(
    providers: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="The team's agents. Default: those found.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a config that is there.")] = False,
    teach: Annotated[
        bool, typer.Option("--teach", help="Add a block about the memory commands to the instructions.")
    ] = False,
) -> int:
    """Make this project's instructions, rules, skills and servers one memory for all its agents."""
    home = load_home()
    folder = home.environment.folder
    path, names = write_project_config(home, words(providers), force=force)
    say(f"{path} is set for {', '.join(names)}. Commit it to share it with your team.")
    if teach:
        for changed in add_block(find_tree(os.path.realpath(folder)).root):
            say(f"{os.path.basename(changed)} now teaches the memory commands.")
    return show(run_sync(options(filters=Filters(project=folder), strategy="" if flags.yes else "prompt")))
