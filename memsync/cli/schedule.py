"""schedule."""

from typing import Annotated

import typer

from memsync.automate import schedule, timer
from memsync.cli.home import load_home
from memsync.cli.steps import print_texts
from memsync.cli.terminal import emit, flags, say, warn
from memsync.home import Home
from memsync.system.config import require_setup

app = typer.Typer()
schedule_app = typer.Typer(help="Sync at intervals.")
app.add_typer(schedule_app, name="schedule")

EVERY = "15m"
Every = Annotated[str, typer.Option(metavar="TIME", help="How often, such as 15m or 2h.")]
Which = Annotated[
    str, typer.Option("--scheduler", help="systemd, launchd, task-scheduler or cron.", show_default=False)
]


@schedule_app.command("print")
def print_schedule(every: Every = EVERY, which: Which = "") -> None:
    """Show what would be given to the scheduler."""
    home = load_home()
    scheduler = schedule.choose(home, which, must_exist=False)
    print_texts(home.paths, scheduler.texts(schedule.minutes_of(every)))


@schedule_app.command("install")
def install_schedule(every: Every = EVERY, which: Which = "") -> None:
    """Have this system's scheduler run a sync at intervals."""
    home = load_home()
    require_setup(home.config)
    done = add_schedule(home, every, which)
    if flags.json:
        emit(done)


def add_schedule(home: Home, every: str, which: str, dry_run: bool = False) -> dict[str, object]:
    minutes = schedule.minutes_of(every)
    scheduler = schedule.choose(home, which)
    if not dry_run:
        schedule.install(home, scheduler, minutes)
    say(f"Schedule  every {every}, through {scheduler.name}: {'to add' if dry_run else 'added'}")
    if unsaved := timer.unsaved_logins(home.config.remote, home.environment):
        warn(f"! A scheduled sync will not have {', '.join(unsaved)}; set the login up in git")
    return {"scheduler": scheduler.name, "minutes": minutes, "unsaved": unsaved}


@schedule_app.command("uninstall")
def uninstall_schedule() -> None:
    """Stop syncing at intervals."""
    removed = schedule.uninstall(load_home())
    if flags.json:
        emit({"removed": removed})
    say(f"Schedule  {', '.join(removed)}: removed" if removed else "Nothing to do.")
