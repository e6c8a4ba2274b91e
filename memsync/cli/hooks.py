"""hooks and hook."""

from typing import Annotated

import typer

from memsync.automate.hooks import SessionHooks
from memsync.cli.arguments import DryRun, words
from memsync.cli.home import load_home
from memsync.cli.steps import finish, print_texts
from memsync.cli.terminal import say, warn
from memsync.system.config import require_setup

app = typer.Typer()
hooks_app = typer.Typer(help="Sync when an agent's session starts and ends.")
app.add_typer(hooks_app, name="hooks")

Agents = Annotated[
    list[str] | None, typer.Option("--agent", metavar="ID", help="Only these. Default: the enabled agents.")
]


@hooks_app.command("print")
def print_hooks(agent: Agents = None) -> None:
    """Show the hooks, and the file that each goes into."""
    home = load_home()
    hooks = SessionHooks(home, words(agent))
    print_texts(home.paths, hooks.texts())
    for line in hooks.advice:
        say(f"# {line}")


@hooks_app.command("install")
def install_hooks(
    agent: Agents = None,
    each_turn: Annotated[
        bool | None,
        typer.Option(
            "--each-turn/--no-each-turn",
            help="Also publish after each turn, for a container that may not last.",
            show_default=False,
        ),
    ] = None,
    dry_run: DryRun = False,
) -> int:
    """Add memsync's hooks to the agents' settings."""
    home = load_home()
    require_setup(home.config)
    if each_turn is not None:
        (home.config.change if dry_run else home.config.save)({("hooks", "publish_each_turn"): each_turn})
    hooks = SessionHooks(home, words(agent))
    steps, waiting = hooks.install(dry_run=dry_run), hooks.unapproved()
    verb = "to add" if dry_run else "added"
    code = finish(home.paths, "Hooks", steps, verb, needs_approval=bool(waiting), advice=hooks.advice)
    for each in waiting:
        warn(f"! {each.hooks.approval}")
    for line in hooks.advice:
        say(line)
    return code


@hooks_app.command("uninstall")
def uninstall_hooks(agent: Agents = None) -> int:
    """Remove memsync's hooks, and no others."""
    home = load_home()
    return finish(home.paths, "Hooks", SessionHooks(home, words(agent)).uninstall(), "removed")


# Declared for the help and for completion. `__main__` runs a hook before typer is loaded.
@app.command()
def hook(
    event: Annotated[str, typer.Argument(help="session-start, session-end or turn-end.")],
    agent: Annotated[str, typer.Option(metavar="ID", help="Whose format to answer in.")] = "",
) -> None:
    """What an agent's hook runs. It never prompts, and always exits 0."""
