"""What memsync adds to the agents and the system: hook, hooks, schedule, skill, profile and serve."""

from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.automate import schedule, skill
from memsync.automate.hooks import SessionHooks
from memsync.automate.schedulers import ALWAYS
from memsync.cli.arguments import DryRun, Many, group, words
from memsync.cli.home import enter_account, load_home, set_up
from memsync.cli.output import finish, print_texts
from memsync.cli.running import changing, run_sync, show
from memsync.errors import MemsyncError, UsageError
from memsync.home import Home
from memsync.memory import teaching
from memsync.system.launcher import program
from memsync.terminal import emit, flags, say, warn

app = Typer()
hooks_app = group(app, "hooks", "Sync as an agent's session starts, goes on and ends.")
schedule_app = group(app, "schedule", "Sync at intervals.")
skill_app = group(app, "skill", "Add or remove the skill that teaches agents to use memsync.")

EVERY = "15m"
Every = Annotated[str, Option(metavar="TIME", help=f"How often, such as 2h. Default: {EVERY}.")]
Live = Annotated[bool, Option("--live", help="Keep `memsync watch` running as a service instead.")]
Which = Annotated[str, Option("--scheduler", help="systemd, launchd, task-scheduler or cron.")]
Agents = Annotated[
    Many, Option("--agent", metavar="ID", help="Only these agents. Default: the enabled ones.")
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
        Option(
            "--each-turn/--no-each-turn",
            help="Sync around each turn too, as is the default.",
        ),
    ] = None,
    dry_run: DryRun = False,
) -> int:
    """Add memsync's hooks to the agents' settings."""
    home = set_up(or_init=False)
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
    event: Annotated[str, Argument(help="session-start, session-end, turn-start or turn-end.")],
    agent: Annotated[
        str, Option(metavar="ID", help="The agent that runs the hook and reads its answer.")
    ] = "",
) -> None:
    """Run by an agent's hook. It never prompts, and always exits 0."""


@schedule_app.command("print")
def print_schedule(every: Every = "", which: Which = "", live: Live = False) -> None:
    """Show what would be given to the scheduler."""
    home = load_home()
    scheduler = schedule.choose(home, which, must_exist=False)
    print_texts(home.paths, scheduler.texts(_minutes(every, live)))


@schedule_app.command("install")
def install_schedule(every: Every = "", which: Which = "", live: Live = False) -> None:
    """Have this system's scheduler run a sync at intervals, or as files change."""
    emit(add_schedule(set_up(or_init=False), every, which, live=live))


def _minutes(every: str, live: bool) -> int:
    if live and every:
        raise UsageError("give --live or --every, not both")
    return ALWAYS if live else schedule.minutes_of(every or EVERY)


def add_schedule(
    home: Home, every: str, which: str, dry_run: bool = False, live: bool = False
) -> dict[str, object]:
    minutes = _minutes(every, live)
    scheduler = schedule.choose(home, which)
    if not dry_run:
        schedule.install(home, scheduler, minutes)
    how = "live" if live else f"every {every or EVERY}"
    say(f"Schedule  {how}, through {scheduler.name}: {'to add' if dry_run else 'added'}")
    if advice := scheduler.advice():
        warn(f"! {advice}")
    if unsaved := schedule.unsaved_logins(home.config.remote, home.environment):
        warn(f"! A scheduled sync will not have {', '.join(unsaved)}; set the login up in git")
    return {"scheduler": scheduler.name, "minutes": minutes, "unsaved": unsaved}


@schedule_app.command("uninstall")
def uninstall_schedule() -> None:
    """Stop syncing at intervals."""
    removed = schedule.uninstall(load_home())
    emit({"removed": removed}, f"Schedule  {', '.join(removed)}: removed" if removed else "Nothing to do.")


@skill_app.command("install")
def install_skill() -> int:
    """Give the enabled agents the skill, or bring it up to date."""
    home = load_home()
    return finish(home.paths, "Skill", skill.install(home), "updated")


@skill_app.command("uninstall")
def uninstall_skill() -> int:
    """Remove the skill."""
    home = load_home()
    return finish(home.paths, "Skill", skill.uninstall(home), "removed")


@app.command()
def profile(
    agent_name: Annotated[str | None, Option(metavar="NAME", help="What every agent is called.")] = None,
    user_name: Annotated[str | None, Option(metavar="NAME", help="What you are called.")] = None,
    line: Annotated[str | None, Option("--context", metavar="TEXT", help="A line for every agent.")] = None,
) -> int:
    """Show or set what every agent is told about itself and you. An empty value removes one."""
    config = set_up(or_init=False).config
    given = {"agent_name": agent_name, "user_name": user_name, "context": line}
    changes: dict[tuple[str, ...], str | None] = {
        ("profile", name): value or None for name, value in given.items() if value is not None
    }
    if changes:
        config.save(changes)
        return show(run_sync(load_home()))
    table = config.get("profile", {})
    emit(table, "\n".join(f"{name}: {value}" for name, value in table.items()) or "No profile is set.")
    return 0


@app.command()
def serve(
    register: Annotated[bool, Option("--register", help="Add this server to the agents.")] = False,
    unregister: Annotated[bool, Option("--unregister", help="Take it away from them.")] = False,
) -> int:
    """Offer memory to an agent as an MCP server, on standard input and output."""
    if (register or unregister) and not flags.space:
        enter_account()
    set_up(or_init=False)
    if register and unregister:
        raise UsageError("give --register or --unregister, not both")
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
