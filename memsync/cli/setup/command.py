"""setup: showing the plan, letting a person change it, and carrying it out."""

import copy
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option, Typer

from memsync.cli import output
from memsync.cli.arguments import DryRun, Many, ask_hidden, words
from memsync.cli.home import load_home
from memsync.cli.running import changing, run_sync, show
from memsync.cli.setup.changing import CARRY, change
from memsync.cli.setup.choices import Choices
from memsync.cli.setup.ending import finish, say_how_to_share
from memsync.cli.setup.plan import Plan
from memsync.commands import devices, keys, spaces
from memsync.commands.keep import keep_from, without_here
from memsync.commands.setup import Request, Setup, keep_back, note_unmatched, planning
from memsync.errors import CONFLICT, MemsyncError, UsageError
from memsync.home import Home
from memsync.places.base import Place
from memsync.reports import Report
from memsync.store.store import Store
from memsync.terminal import advise, ask, can_ask, confirm, flags, say, warn
from memsync.trust.encryption import OFF, parsed
from memsync.trust.remote import Joining

app = Typer()
_WHY = "moved", "second"
_GO, _CHANGE, _STOP = "yes", "change", "no"
_ANSWERS = {"y": _GO, "yes": _GO, "c": _CHANGE, "change": _CHANGE, "n": _STOP, "no": _STOP, "stop": _STOP}


@app.command()
def setup(
    remote: Annotated[
        str, Argument(help="A private git repository. Default: $MEMSYNC_REMOTE, or a local one.")
    ] = "",
    name: Annotated[
        str, Option("--name", metavar="NAME", help="What to call this device. Default: its host name.")
    ] = "",
    providers: Annotated[
        Many, Option(metavar="LIST", help="Agents to enable, even if not installed yet.")
    ] = None,
    exclude_project: Annotated[
        Many, Option(metavar="PROJECT", help="A path, name or remote pattern to keep on this device.")
    ] = None,
    receive_only: Annotated[
        bool | None,
        Option("--receive-only/--publish", help="Never publish from this device, or do so again."),
    ] = None,
    no_hooks: Annotated[bool, Option("--no-hooks", help="Add no hooks to the agents.")] = False,
    no_skill: Annotated[bool, Option("--no-skill", help="Leave out the memsync skill.")] = False,
    schedule: Annotated[bool, Option("--schedule", help="Also sync every 15 minutes.")] = False,
    encrypt: Annotated[
        bool | None,
        Option("--encrypt/--plain", help="Whether to encrypt. Default: only a new repository on a host."),
    ] = None,
    carry_secrets: Annotated[
        bool | None,
        Option("--carry-secrets/--no-carry-secrets", help="Send masked values, sealed, to trusted devices."),
    ] = None,
    allow_public: Annotated[
        bool, Option("--allow-public", help="Accept a remote that anyone can read.")
    ] = False,
    projects: Annotated[
        Many, Option(metavar="PATTERN", help="With --space: the projects that go to that space alone.")
    ] = None,
    moved: Annotated[
        bool, Option("--moved", help="An agent's folder has moved to where this shell's variable says.")
    ] = False,
    dry_run: DryRun = False,
) -> int:
    """Join or start a repository, and sync for the first time."""
    request = Request(remote, name, words(providers), exclude_project or [], receive_only, allow_public)
    request.projects, request.moved = projects or [], moved
    is_plain = not (dry_run or schedule) and encrypt is None and carry_secrets is None
    if is_plain and (kept := keep_back(load_home(), request)):
        say(f"Projects that match {' or '.join(kept)} stay on this device.")
        report = run_sync(home := load_home())
        note_unmatched(home, kept, report)
        return show(report)
    request.moved = moved or _has_moved(load_home())
    if request.moved and not flags.space:
        spaces.check_only_account(load_home())
    if carry_secrets is not None:
        request.changes[CARRY] = carry_secrets
    choices = Choices(request, encrypt, hooks=not no_hooks, skill=not no_skill, schedule=schedule)
    joining = _joining(request, encrypt)
    if dry_run or flags.yes:
        plan, report = _sync(choices, joining, lambda plan: _show(plan, in_full=dry_run), dry_run=dry_run)
        return finish(plan, report, joining) if plan else show(report)
    while agreed := _agree(choices, joining):
        choices = agreed.choices
        plan, report = _sync(choices, joining, partial(_is_still, agreed), dry_run=False)
        if not plan:
            return show(report)
        if not report.dry_run:
            plan.plugins, plan.claude_mem = agreed.plugins, agreed.claude_mem
            return finish(plan, report, joining)
        say("Something has changed meanwhile, so here is the plan again.\n", "bold")
    return 0


def _sync(
    choices: Choices, joining: Joining, goes_ahead: Callable[[Plan], bool], *, dry_run: bool
) -> tuple[Plan | None, Report]:
    """One sync as chosen, which saves the config once `goes_ahead` has seen its plan."""
    request = replace(choices.request, excluded=[*choices.request.excluded, *sorted(choices.projects)])
    plan: Plan | None = None
    with planning(load_home(), request, dry_run=dry_run) as setup:

        def confirm_plan(report: Report, store: Store, places: list[Place]) -> bool:
            nonlocal plan
            setup.check(report)
            plan = Plan(setup, choices, report, store, places)
            if plan.encryption != OFF:
                setup.set({("encrypted",): True})
            if (is_agreed := goes_ahead(plan)) and not dry_run:
                setup.save()
            return is_agreed

        joining = joining._replace(encrypt=choices.encrypt)
        _expect_encryption(setup, joining)
        declined = [(agent, key) for agent, units in choices.declined.items() for key in sorted(units)]
        if declined and not choices.everywhere:
            setup.set(without_here(setup.config, declined))
        strategy = "merge" if setup.config.get("strategy") == "prompt" else ""
        settings: dict[str, Any] = {"dry_run": dry_run, "search": True, "strategy": strategy}
        settings |= {"joining": joining, "confirm": confirm_plan}
        if declined and choices.everywhere:
            with changing(setup.home, **settings) as sync:
                for agent, key in declined:
                    keep_from(sync, key, agent)
            report = sync.report
        else:
            report = run_sync(setup.home, None, **settings)
    return plan, report


def _show(plan: Plan, *, in_full: bool) -> bool:
    plan.show()
    if in_full:
        say()
        for project in plan.projects:
            where = "stays on this device" if project.kept else plan.items_of(project)
            say(f"Project {project.id}  {plan.home.paths.show(project.path)}  ({where})")
        output.show_changes(plan.report)
    return True


def _is_still(agreed: Plan, plan: Plan) -> bool:
    return not plan.goes_beyond(agreed)


def _preview(choices: Choices, joining: Joining) -> Plan:
    """A dry run, so that stopping leaves no trace, and no other sync waits while a person reads."""
    plan, report = _sync(choices, joining, lambda plan: True, dry_run=True)
    if not plan:
        text = f"{report.stopped} unresolved, and the config's strategy is `fail`; see `memsync diff`"
        raise MemsyncError(text, CONFLICT)
    return plan


def _agree(choices: Choices, joining: Joining) -> Plan | None:
    """The plan that a person has agreed to, or None if they stop."""
    plan = _preview(choices, joining)
    plan.show()
    if not can_ask():
        raise UsageError("Go ahead? There is no terminal to ask on; add --yes to go ahead")
    say()
    if plan.sends and plan.setup.config.get("secrets.carry") is None:
        carry = confirm("Send masked secrets, sealed, to your trusted devices?", default=False)
        choices.request.changes[CARRY] = carry
        plan.setup.set({CARRY: carry})
    while (answer := _ANSWERS.get(ask("Go ahead? [Y]es, [c]hange the plan, [n]o:", _GO).lower())) != _GO:
        if answer == _STOP:
            say("Nothing was changed.")
            if plan.setup.is_local:
                say_how_to_share()
            return None
        if answer == _CHANGE:
            before = copy.deepcopy(plan.choices)
            change(plan)
            say()
            try:
                plan = _preview(plan.choices, joining)
            except MemsyncError as error:
                warn(f"! That cannot be changed: {error}")
                plan.choices = before
            plan.show()
            say()
    return plan


def _has_moved(home: Home) -> bool:
    """`Setup` refuses another folder for an agent, unless a person says that it is the same account's."""
    found = spaces.relocated(home) if home.config.remote and not home.paths.space else {}
    if not found or flags.yes or not can_ask():
        return False
    for variable, folder in found.items():
        spaces.check_unclaimed(home, folder)
        say(f"{variable} is {home.paths.show(folder)}, and not what it was at setup.")
        while (answer := ask("Has the folder moved, or is it a second account? [moved/second]")) not in _WHY:
            say("Give one of the two words.")
        if answer != "moved":
            command = f"{variable}={shlex.quote(folder)} memsync setup URL --space NAME"
            raise UsageError(f"a second account gets a space, with a repository of its own: `{command}`")
    return True


def _joining(request: Request, encrypt: bool | None) -> Joining:
    """The key, the invite or the wish to encrypt."""
    key, token = map(load_home().environment.get, ("MEMSYNC_KEY", "MEMSYNC_INVITE"))
    if key and encrypt is False:
        raise UsageError("MEMSYNC_KEY is for an encrypted repository; unset it, or leave out --plain")
    invite = devices.read_token(token) if token and not key else None
    if not key and not invite and can_ask():
        with planning(load_home(), request, dry_run=True) as setup:
            if keys.is_locked(setup.home):
                say("The repository is encrypted. On another device, `memsync key show` has its key.")
                key = _ask_for_key(setup.home)
    return Joining(key and parsed(key), invite, encrypt)


def _ask_for_key(home: Home) -> str:
    """Nobody sees what they paste, so a slip is asked about again."""
    otherwise = "" if home.config.get("receive_only") else " (or Enter, to be approved from there)"
    while key := ask_hidden(f"Recovery key{otherwise}:"):
        try:
            keys.is_locked(home, parsed(key))
        except MemsyncError as error:
            advise("! ", str(error))
            ask_hidden.cache_clear()  # it remembers each answer
        else:
            break
    return key


def _expect_encryption(setup: Setup, joining: Joining) -> None:
    if joining.key or joining.encrypt or (joining.invite and joining.invite["keys"]):
        setup.set({("encrypted",): True})
    elif joining.encrypt is False and setup.config.get("encrypted"):
        setup.set({("encrypted",): None})  # a device that has a key refuses all the same
