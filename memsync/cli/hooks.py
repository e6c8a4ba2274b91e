"""hooks, hook, schedule, watch and skill."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from memsync.cli import arguments, output
from memsync.cli.arguments import (
    DryRun,
    NoMcp,
    NoSkills,
    OnlyGlobal,
    OnlyProject,
    Providers,
    Resources,
    Strategy,
    Tiers,
    words,
)
from memsync.cli.running import here, working_folder
from memsync.cli.terminal import confirm, emit, flags, say, warn
from memsync.errors import ERROR, USAGE, MemsyncError
from memsync.reports.report import Report
from memsync.system.config import Config, require_setup
from memsync.system.paths import Paths

if TYPE_CHECKING:
    from memsync.automate.steps import Step
    from memsync.commands.setup import Setup

app = typer.Typer()
hooks_app = typer.Typer(help="Sync when an agent's session starts and ends.")
schedule_app = typer.Typer(help="Sync at intervals.")
skill_app = typer.Typer(help="The skill that teaches agents to use memsync.")
app.add_typer(hooks_app, name="hooks")
app.add_typer(schedule_app, name="schedule")
app.add_typer(skill_app, name="skill")

EVERY = "15m"
Agents = Annotated[
    list[str] | None, typer.Option("--agent", metavar="ID", help="Only these. Default: the enabled agents.")
]
Every = Annotated[str, typer.Option(metavar="TIME", help="How often, such as 15m or 2h.")]
Which = Annotated[
    str, typer.Option("--scheduler", help="systemd, launchd, task-scheduler or cron.", show_default=False)
]


def _set_up() -> tuple[Paths, Config]:
    paths, config = here()
    require_setup(config)
    return paths, config


def show_steps(paths: Paths, title: str, steps: "list[Step]", verb: str) -> int:
    for step in steps:
        where = paths.show(step.path)
        if step.error:
            warn(f"! {where} was left alone: {step.error}")
        else:
            say(f"{title:<9} {where}: {verb if step.changed else 'in place already'}")
    return ERROR if any(step.error for step in steps) else 0


def as_json(steps: "list[Step]") -> list[dict[str, object]]:
    return [step._asdict() for step in steps]


def _finish(paths: Paths, title: str, steps: "list[Step]", verb: str, **more: object) -> int:
    if flags.json:
        emit({"files": as_json(steps), **more})
    if not steps:
        say("Nothing to do.")
    return show_steps(paths, title, steps, verb)


def _print_texts(paths: Paths, texts: dict[str, str]) -> None:
    if flags.json:
        emit(texts)
    for where, text in texts.items():
        say(f"# {paths.show(where)}", "bold")
        say(text)


@hooks_app.command("print")
def print_hooks(agent: Agents = None) -> None:
    """Show the hooks, and the file that each goes into."""
    from memsync.automate.hooks import Hooks

    paths, config = here()
    hooks = Hooks(paths, config, words(agent))
    _print_texts(paths, hooks.texts())
    for line in hooks.advice():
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
    from memsync.automate.hooks import APPROVAL, Hooks

    paths, config = _set_up()
    if each_turn is not None:
        (config.change if dry_run else config.save)({("hooks", "publish_each_turn"): each_turn})
    hooks = Hooks(paths, config, words(agent))
    steps = hooks.install(dry_run=dry_run)
    waits = hooks.awaits_approval()
    verb = "to add" if dry_run else "added"
    code = _finish(paths, "Hooks", steps, verb, needs_approval=waits, advice=hooks.advice())
    if waits:
        warn(f"! {APPROVAL}")
    for line in hooks.advice():
        say(line)
    return code


@hooks_app.command("uninstall")
def uninstall_hooks(agent: Agents = None) -> int:
    """Remove memsync's hooks, and no others."""
    from memsync.automate.hooks import Hooks

    paths, config = here()
    return _finish(paths, "Hooks", Hooks(paths, config, words(agent)).uninstall(), "removed")


@app.command()
def hook(
    event: Annotated[str, typer.Argument(help="session-start, session-end or turn-end.")],
    agent: Annotated[str, typer.Option(metavar="ID", help="Whose format to answer in.")] = "",
) -> int:
    """What an agent's hook runs. It never prompts, and always exits 0."""
    from memsync.fast.hook import run

    return run([event, "--agent", agent])


@schedule_app.command("print")
def print_schedule(every: Every = EVERY, which: Which = "") -> None:
    """Show what would be given to the scheduler."""
    from memsync.automate import schedule

    paths, _ = here()
    _print_texts(paths, schedule.choose(paths, which, must_exist=False).texts(schedule.minutes_of(every)))


@schedule_app.command("install")
def install_schedule(every: Every = EVERY, which: Which = "") -> None:
    """Have this system's scheduler run a sync at intervals."""
    done = _schedule(*_set_up(), every, which)
    if flags.json:
        emit(done)


def _schedule(
    paths: Paths, config: Config, every: str, which: str, dry_run: bool = False
) -> dict[str, object]:
    from memsync.automate import schedule, timer

    minutes = schedule.minutes_of(every)
    scheduler = schedule.choose(paths, which)
    if not dry_run:
        schedule.install(paths, scheduler, minutes)
    say(f"Schedule  every {every}, through {scheduler.name}: {'to add' if dry_run else 'added'}")
    if unsaved := timer.unsaved_logins(config.remote):
        warn(f"! A scheduled sync will not have {', '.join(unsaved)}; set the login up in git")
    return {"scheduler": scheduler.name, "minutes": minutes, "unsaved": unsaved}


@schedule_app.command("uninstall")
def uninstall_schedule() -> None:
    """Stop syncing at intervals."""
    from memsync.automate import schedule

    removed = schedule.uninstall(here()[0])
    if flags.json:
        emit({"removed": removed})
    say(f"Schedule  {', '.join(removed)}: removed" if removed else "Nothing to do.")


@skill_app.command("install")
def install_skill() -> int:
    """Give the enabled agents the skill, or bring it up to date."""
    from memsync.automate import skill

    paths, config = here()
    return _finish(paths, "Skill", skill.install(paths, config), "updated")


@skill_app.command("uninstall")
def uninstall_skill() -> int:
    """Remove the skill."""
    from memsync.automate import skill

    paths, config = here()
    return _finish(paths, "Skill", skill.uninstall(paths, config), "removed")


def offer(plan: "Setup", report: Report, *, hooks: bool, skill: bool, schedule: bool) -> None:
    """The last part of `setup`. The sync is done by now, so what fails here is a warning."""
    from memsync.automate import skill as bundled
    from memsync.automate.hooks import APPROVAL, Hooks

    paths, config, dry_run = plan.paths, plan.config, report.dry_run

    def add(title: str, question: str, install: "Callable[..., list[Step]]") -> None:
        needed = any(step.changed for step in install(dry_run=True))
        if dry_run or not needed or confirm(question):
            steps = install(dry_run=dry_run)
            report.more[title.lower()] = as_json(steps)
            show_steps(paths, title, steps, "to add" if dry_run else "added")

    if hooks:
        ours = Hooks(paths, config)
        try:
            add("Hooks", "Sync whenever an agent's session starts or ends?", ours.install)
        except (MemsyncError, OSError) as error:
            report.note(f"No hooks were added ({error})", "memsync hooks install")
        for line in [] if schedule else ours.advice():
            say(line)
        if ours.awaits_approval():
            report.note(APPROVAL)
    if skill:
        question = "Give your agents a skill for saving and searching memory?"
        add("Skill", question, lambda dry_run: bundled.install(paths, config, dry_run=dry_run))
    if schedule:
        try:
            report.more["schedule"] = _schedule(paths, config, EVERY, "", dry_run)
        except (MemsyncError, OSError) as error:
            report.note(f"Nothing was scheduled ({error})", "memsync schedule install")


@app.command()
def watch(
    context: typer.Context,
    debounce: Annotated[
        int, typer.Option(metavar="MS", min=0, max=600_000, help="How long edits must have rested.")
    ] = 500,
    strategy: Strategy = "",
    provider: Providers = None,
    tier: Tiers = None,
    resources: Resources = None,
    no_skills: NoSkills = False,
    no_mcp: NoMcp = False,
    project: OnlyProject = False,
    only_global: OnlyGlobal = False,
) -> None:
    """Sync whenever edits settle, and poll the remote, until stopped. --json prints a line for each sync."""
    from memsync.automate.watch import Watcher

    if arguments.strategy(strategy) == "prompt":
        raise MemsyncError("watch never prompts; use --strategy merge, lww or fail", USAGE)
    paths, config = here()
    folder, filters = working_folder(), arguments.filters(context)
    require_setup(config, folder)
    say("Watching. Stop with Ctrl-C.")
    Watcher(paths, folder, filters, debounce, arguments.strategy(strategy), _Teller().tell).run()


class _Teller:
    """Says what is new, and a lasting trouble only once."""

    def __init__(self) -> None:
        self._troubles: set[str] = set()
        self._failure = ""

    def tell(self, outcome: Report | str) -> None:
        import json

        report = outcome if isinstance(outcome, Report) else Report(failure=MemsyncError(outcome))
        troubles = {*report.pending, *(note.text for note in report.notes)}
        failure = str(report.failure or "")
        new_trouble, new_failure = troubles - self._troubles, failure not in ("", self._failure)
        mended = self._failure and not failure
        self._troubles |= troubles
        if report.changes or report.published or new_trouble or new_failure or mended:
            if flags.json:
                print(json.dumps(output.as_json(report)), flush=True)
            say(time.strftime("%H:%M:%S"), "dim")
            output.show_changes(report)
            if new_trouble:
                output.show_attention(report, everything=False)
            if new_failure:
                warn(f"! {failure}")
            elif not failure:
                say(output.last_line(report))
        self._failure = failure
