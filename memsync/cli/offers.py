"""The last part of `setup`: hooks, the skill and a schedule."""

from collections.abc import Callable
from functools import partial

from memsync.automate.hooks import SessionHooks
from memsync.automate.skill import install as install_skill
from memsync.cli.schedule import EVERY, add_schedule
from memsync.cli.steps import as_json, show_steps
from memsync.cli.terminal import confirm, say
from memsync.errors import MemsyncError
from memsync.home import Home
from memsync.reports.report import Report
from memsync.store.editor import Step


def offer(home: Home, report: Report, *, hooks: bool, skill: bool, schedule: bool) -> None:
    """The sync is done by now, so what fails here is a warning."""
    dry_run = report.dry_run

    def add(title: str, question: str, install: Callable[..., list[Step]]) -> None:
        needed = any(step.changed for step in install(dry_run=True))
        if dry_run or not needed or confirm(question):
            steps = install(dry_run=dry_run)
            report.more[title.lower()] = as_json(steps)
            show_steps(home.paths, title, steps, "to add" if dry_run else "added")

    if hooks:
        ours = SessionHooks(home)
        try:
            add("Hooks", "Sync whenever an agent's session starts or ends?", ours.install)
        except (MemsyncError, OSError) as error:
            report.note(f"No hooks were added ({error})", "memsync hooks install")
        for line in [] if schedule else ours.advice:
            say(line)
        for agent in ours.unapproved():
            report.note(agent.hooks.approval)
    if skill:
        question = "Give your agents a skill for saving and searching memory?"
        add("Skill", question, partial(install_skill, home))
    if schedule:
        try:
            report.more["schedule"] = add_schedule(home, EVERY, "", dry_run)
        except (MemsyncError, OSError) as error:
            report.note(f"Nothing was scheduled ({error})", "memsync schedule install")
