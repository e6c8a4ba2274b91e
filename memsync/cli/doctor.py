"""doctor, update and gc."""

import sys
from itertools import chain, groupby
from typing import Annotated

from typer import Option, Typer

from memsync.automate import schedule, skill
from memsync.automate import update as upgrade
from memsync.cli.arguments import DryRun
from memsync.cli.home import load_home, set_up
from memsync.cli.running import options
from memsync.commands.doctor import checks
from memsync.commands.gc import collect
from memsync.errors import ERROR
from memsync.reports import OR, WARNING, Note, by_cause
from memsync.system import launcher
from memsync.terminal import advise, can_ask, confirm, emit, flags, for_space, say, show_failure, warn
from memsync.wording import count

app = Typer()


@app.command()
def doctor(
    servers: Annotated[
        bool, Option("--servers", help="Also start each trusted MCP server, and see that it answers.")
    ] = False,
) -> int:
    """Check the agents, hooks, schedule, remote, keys and state. Exits 1 if something needs fixing."""
    home = set_up(or_init=False)
    found = []
    findings = checks(home)
    if servers:
        from memsync.commands.try_servers import try_servers

        findings = chain(findings, try_servers(home))
    problems = 0
    for topic, of_topic in groupby(findings, lambda check: check.topic):
        these = list(of_topic)
        found += these
        for check in (check for check in these if check.ok):
            text = f"{check.text} ({check.fix})" if check.fix else check.text
            advise(f"ok  {topic:<11}", text, colour="", warns=False)
        for group in by_cause(check.note for check in these if not check.ok):
            problems += 1
            _show_problem(topic, group)
    rows = [{name: getattr(check, name) for name in ("topic", "ok", "text", "fix")} for check in found]
    emit({"ok": not problems, "checks": rows})
    say(f"{count(problems, 'thing')} to fix." if problems else "All is well.")
    if any(check.level == WARNING and not check.ok for check in found):
        say(f"To end a warning that you do not want to fix: {for_space('memsync dismiss')}")
    return ERROR if problems else 0


def _show_problem(topic: str, notes: list[Note]) -> None:
    lead, indent = f"!   {topic:<11}", " " * 15
    if len(notes) > 1:
        advise(lead, notes[0].cause)
        lead, indent = f"{indent}- ", f"{indent}  "
    for note in notes:
        advise(lead, note.text)
        if note.command.startswith("memsync"):  # on one line, to be copied
            for number, command in enumerate(note.command.split(OR)):
                warn(f"{indent}{' or' if number else 'fix'}: {for_space(command)}", "")
        elif note.command:
            advise(f"{indent}fix: ", note.command, colour="")


@app.command()
def update(dry_run: DryRun = False) -> None:
    """Upgrade memsync, with the installer and from the source that it was installed with."""
    home = load_home()
    commands = upgrade.commands(home.environment)
    if skill.is_installed(home):  # the new version has to run this, since it brings the new skill
        commands.append([sys.executable, "-P", "-m", "memsync", "skill", "install"])
    if schedule.is_live(home) and launcher.WINDOWS:  # elsewhere the service notices, and starts anew
        commands = [["memsync", "schedule", "uninstall"], *commands, schedule.command(home).split()]
    for command in commands:
        say(f"$ {upgrade.show(command)}", "bold")
    if not dry_run:
        upgrade.check_replaceable(commands)
        for command in commands:
            upgrade.run(command, home.environment, quietly=flags.json or flags.quiet)
    emit({"commands": list(map(upgrade.show, commands)), "dry_run": dry_run})
    say("Nothing was changed." if dry_run else "Updated.")


@app.command()
def gc() -> int:
    """Free disk space now. It asks before it removes old binary versions that an earlier memsync stored."""
    home, left = set_up(), {}

    def agrees(old: dict[str, int]) -> bool:
        what = f"{count(len(old), 'old version')} of binary files ({_amount(sum(old.values()))})"
        question = f"Remove {what} from here and the repository? The latest three of each stay here."
        if (flags.yes or can_ask()) and confirm(question, default=False):
            return True
        say(f"Kept {what}. To remove: memsync gc --yes")
        left.update(old)
        return False

    parts, failure = collect(home, options(home, strategy="merge"), agrees)
    freed = sum(part.freed for part in parts)
    sizes = {part.name: {"before": part.before, "after": part.after} for part in parts}
    emit(
        {"freed": freed, "parts": sizes, "old_bodies": len(left), "error": str(failure) if failure else None}
    )
    for part in parts:
        say(f"{part.name:<12}{_amount(part.after):>10}, {_amount(part.freed)} freed")
    say(f"Freed {_amount(freed)}.")
    if failure:
        show_failure(str(failure))
    return failure.exit_code if failure else 0


def _amount(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} KB"
