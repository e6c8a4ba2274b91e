"""After `setup`'s sync: adding what the plan named, and saying what happened and what comes next."""

from collections import Counter

from memsync.automate import skill
from memsync.automate.hooks import SessionHooks
from memsync.cli import claude_mem, output
from memsync.cli.automate import EVERY, add_schedule
from memsync.cli.encryption import say_key
from memsync.cli.files import plugins
from memsync.cli.files.moved import after_claiming
from memsync.cli.running import show_outcome
from memsync.cli.setup.plan import Plan
from memsync.commands import devices, keys
from memsync.commands.setup import Setup
from memsync.errors import MemsyncError
from memsync.reports import CONFLICTS, Pending, Report
from memsync.store.backups import Step
from memsync.store.notices import KEY
from memsync.store.store import opened
from memsync.terminal import advise, can_ask, emit, flags, for_space, say, warn
from memsync.trust.encryption import NEW, WAITING, LockedError
from memsync.trust.remote import Joining, Remote

_NAMED = 2  # more pending things than this are counted, by why they wait
_WHY = dict.fromkeys(CONFLICTS, "with two versions")
_WHY |= dict.fromkeys(("setting", "lift", "looser"), "that would let an agent do more")
_WHY |= {"added": "added on another device", "held": "held for your approval"}


def finish(plan: Plan, report: Report, joining: Joining) -> int:
    setup, home, choices = plan.setup, plan.home, plan.choices
    say()
    _automate(plan, report)
    key = _follow_encryption(setup, report, joining)
    emit(output.as_json(report))
    output.show_notes(report, everything=False)
    _sum_up(report.needs_you)
    claude_mem.after_setup(home, report, plan.claude_mem if choices.claude_mem else ())
    plugins.after_setup(home, report, plan.plugins if choices.plugins else [])
    code = show_outcome(report)
    after_claiming(home, report)
    say_key(key)
    if setup.is_local:
        say_how_to_share()
    elif not (report.dry_run or flags.json or _say_trust(setup) or code):
        say(f"To add your next device: {for_space('memsync devices add')}")
    return code


def say_how_to_share() -> None:
    say("Your memory stays on this machine. To share it with your other devices, make an")
    say("empty private repository on any git host, and give it to setup. On GitHub:")
    say("  gh repo create memory --private      # or at https://github.com/new")
    say(f"  {for_space('memsync setup git@github.com:YOU/memory.git')}")


def _automate(plan: Plan, report: Report) -> None:
    """The sync is done by now, so what fails here is only a warning."""
    home, choices, dry_run = plan.home, plan.choices, report.dry_run

    def tell(title: str, steps: list[Step]) -> None:
        report.more[title.lower()] = output.steps_as_json(steps)
        output.show_steps(home.paths, title, [step for step in steps if dry_run or step.error], "to add")

    if choices.hooks:
        ours = SessionHooks(home)
        try:
            tell("Hooks", ours.install(dry_run=dry_run))
        except (MemsyncError, OSError) as error:
            report.note(f"No hooks were added ({error})", "memsync hooks install")
        for line in [] if choices.schedule else ours.advice:
            advise("", line, colour="", warns=False)
        for agent in ours.unapproved():
            report.note(agent.hooks.approval)
    if choices.skill:
        tell("Skill", skill.install(home, dry_run=dry_run))
    if choices.schedule:
        try:
            report.more["schedule"] = add_schedule(home, EVERY, "", dry_run)
        except (MemsyncError, OSError) as error:
            report.note(f"Nothing was scheduled ({error})", "memsync schedule install")


def _sum_up(pending: list[Pending]) -> None:
    if not pending:
        return
    if len(pending) <= _NAMED:
        text = "; ".join(each.summary for each in pending)
    else:
        reasons = Counter(_WHY.get(each.kind, "of another kind") for each in pending)
        parts = ", ".join(f"{number} {why}" for why, number in reasons.most_common())
        text = f"{len(pending)} things {f'({parts})' if len(reasons) > 1 else next(iter(reasons))}"
    advise("", f"Left for you: {text}. To decide", "memsync resolve")


def _follow_encryption(setup: Setup, report: Report, joining: Joining) -> str:
    """Ask for approval if that is due. Returns a recovery key that has just been made.

    It is shown with no terminal too: a container may be gone before anybody runs `key show` in it.
    """
    if report.dry_run:
        return ""
    if isinstance(report.failure, LockedError):
        if not (joining.key or joining.invite) and keys.ask_for_approval(setup.home, can_ask()):
            report.more["encryption"], report.failure = WAITING, None
    elif report.more["encryption"] == NEW:
        with opened(setup.home) as store:
            report.more["recovery_key"] = keys.current(Remote(setup.config, store))
    return str(report.more.get("recovery_key", ""))


def _say_trust(setup: Setup) -> bool:
    """Whether the next step is to trust this device."""
    with opened(setup.home) as store:
        remote = Remote(setup.config, store)
        rows = devices.listing(remote)
        me, is_waiting = rows[0], remote.can_be_approved
        if not is_waiting and (me["trust"] != "untrusted" or setup.config.get("receive_only")):
            return False
        names = {row["id"]: f"{row['name']} ({row['id']})" for row in rows}
        recovery = {each.devices[0] for each in remote.notices.all() if each.type == KEY}
        roots = [each for each in remote.graph.roots if each not in recovery]
    if first := [names.get(each, each) for each in roots if is_waiting or each in names]:
        say(f"This device trusts {', '.join(first)}.")
    what = "It gets the repository's key" if is_waiting else "Its servers and skills reach the others"
    tell = warn if is_waiting else say
    tell(f"{what} once you run this on a trusted device:", "")
    tell("  " + for_space(f"memsync devices trust {me['id']}"), "bold")
    return True
