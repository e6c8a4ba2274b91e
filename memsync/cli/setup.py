"""setup, init and import: bringing a device, a project or another store into memsync."""

import os
import shlex
from functools import partial
from typing import Annotated

from typer import Argument, Option, Typer

from memsync.claude_mem import cm_sync
from memsync.cli import claude_mem, output
from memsync.cli.arguments import DryRun, Many, Resources, Tiers, ask_hidden, words
from memsync.cli.automate import offer
from memsync.cli.encryption import offer_encryption, say_key
from memsync.cli.files.moved import after_claiming
from memsync.cli.files.plugins import offer_plugins
from memsync.cli.home import load_home
from memsync.cli.running import changing, choose, options, run_sync, show
from memsync.cli.settings import offer_settings
from memsync.commands import devices, keys, spaces
from memsync.commands import import_project as importing
from memsync.commands.init import write_project_config
from memsync.commands.setup import Request, Setup, keep_back, note_unmatched, planning
from memsync.errors import UsageError
from memsync.git.checkout import find_tree
from memsync.git.urls import is_network
from memsync.home import Home
from memsync.kinds import RESOURCES, SETTINGS
from memsync.memory import memctl
from memsync.memory.teaching import add_block
from memsync.model.keys import Scope
from memsync.places.filters import Filters
from memsync.reports import OUT, Report
from memsync.store.backups import Backup
from memsync.store.notices import KEY
from memsync.store.store import opened
from memsync.sync.pipeline import locked
from memsync.system.config import initialised_root
from memsync.terminal import ask, can_ask, confirm, flags, for_space, say, warn
from memsync.trust.encryption import NEW, OFF, ON, WAITING, LockedError, parsed
from memsync.trust.remote import Joining, Remote
from memsync.wording import count

app = Typer()
_CARRY = "secrets", "carry"
_WHY = "moved", "second"
_ENCRYPTED: dict[object, str] = {
    ON: "yes",
    NEW: "yes, with a new recovery key, which `memsync key show` prints",
    WAITING: "yes; nothing comes or goes until another device approves this one",
}


@app.command()
def setup(
    remote: Annotated[
        str, Argument(help="A private git repository. Default: $MEMSYNC_REMOTE, or a local one.")
    ] = "",
    name: Annotated[str, Option(help="What to call this device. Default: its host name.")] = "",
    providers: Annotated[
        Many, Option(metavar="LIST", help="Agents to enable, even if not installed yet.")
    ] = None,
    exclude_project: Annotated[
        Many, Option(metavar="PROJECT", help="A path, name or remote pattern to keep on this device.")
    ] = None,
    receive_only: Annotated[
        bool | None, Option("--receive-only/--publish", help="Never publish from this device.")
    ] = None,
    no_hooks: Annotated[bool, Option("--no-hooks", help="Add no hooks to the agents.")] = False,
    no_skill: Annotated[bool, Option("--no-skill", help="Leave out the memsync skill.")] = False,
    schedule: Annotated[bool, Option("--schedule", help="Also sync every 15 minutes.")] = False,
    encrypt: Annotated[
        bool | None,
        Option("--encrypt/--plain", help="Default: a new repository on a host is encrypted, and no other."),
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
    while True:  # the plan is made again whenever the person leaves a project out of it
        with planning(load_home(), request, dry_run=dry_run) as plan:
            excluded = len(request.excluded)
            joining = _joining(plan, encrypt)
            if carry_secrets is not None:
                plan.set({_CARRY: carry_secrets})
            report = run_sync(
                plan.home,
                dry_run=dry_run,
                search=True,
                strategy="" if flags.yes else "prompt",
                joining=joining,
                confirm=lambda report: _agree(plan, report, request, dry_run),
            )
        if len(request.excluded) == excluded:
            break
    report.shown = True
    # A plan that was refused also ends as a dry run, and nothing is offered after it.
    if dry_run or not report.dry_run:
        offer(plan.home, report, with_hooks=not no_hooks, with_skill=not no_skill, with_schedule=schedule)
    key = _follow_encryption(plan, report, joining)
    code = show(report)
    claude_mem.after_setup(plan.home, report)
    offer_plugins(plan.home, report)
    if not report.dry_run and plan.is_local:
        say(
            f"Your memory stays on this machine. To share it with others: {for_space('memsync setup REMOTE')}"
        )
    _say_trust(plan, report)
    say_key(key)
    after_claiming(plan.home, report)
    return code or offer_encryption(plan.home, report) or offer_settings(plan.home, report)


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


def _agree(plan: Setup, report: Report, request: Request, dry_run: bool) -> bool:
    plan.check(report)
    say(f"Device    {report.device}")
    if plan.paths.space:
        say(f"Space     {plan.paths.space}, for {', '.join(spaces.claimed_by(plan.home, plan.paths.space))}")
    say(f"Remote    {plan.remote}")
    standing = report.more["encryption"]
    if standing != OFF:
        plan.set({("encrypted",): True})
        say(f"Encrypted {_ENCRYPTED[standing]}")
    elif is_network(plan.remote):
        say("Encrypted no, so the host can read your memory; `memsync setup --encrypt` changes that")
    say(f"Agents    {', '.join(report.providers)}")
    if plan.taken_over:
        say(f"Excluded  what {plan.taken_over} excludes or has off, but for its agents")
    if plan.config.syncs(SETTINGS):
        say("Settings  sync too, with permissions and hooks; `settings = false` under [resources] stops that")
    if plan.config.get("secrets.carry"):
        say("Secrets   go to your trusted devices, sealed")
    leaving = _show_projects(report, plan)
    output.show_changes(report)
    if dry_run:
        return True
    if leaving and can_ask() and not flags.yes:
        more = words([ask("Projects to keep on this device (names with commas, or Enter for none):")])
        request.excluded += more
        if more:
            return False
    sends = not (plan.is_local or plan.config.get("receive_only"))
    if sends and plan.config.get("secrets.carry") is None and can_ask() and not flags.yes:
        plan.set({_CARRY: confirm("Send masked secrets, sealed, to your trusted devices?", default=False)})
    if not confirm("Go ahead?"):
        return False
    plan.save()
    return True


def _show_projects(report: Report, plan: Setup) -> bool:
    if plan.config.get("receive_only"):
        say("Nothing leaves this device: it only receives.")
        return False
    outgoing = [Scope.parse(change.key.scope).project for change in report.changes if change.direction == OUT]
    titles = {False: "Projects whose memory leaves this device", True: "Projects that stay on this device"}
    for kept, title in titles.items():
        projects = [each for each in report.projects + report.gone_projects if each.kept == kept]
        if projects:
            say(title, "bold")
        for project in projects:
            items = count(outgoing.count(project.id), "item")
            say(f"  {project.id}  {plan.paths.show(project.path)}  ({items})")
    return any(not project.kept for project in report.projects + report.gone_projects)


def _joining(plan: Setup, encrypt: bool | None) -> Joining:
    """The key, the invite or the wish to encrypt."""
    key, token = map(plan.home.environment.get, ("MEMSYNC_KEY", "MEMSYNC_INVITE"))
    if key and encrypt is False:
        raise UsageError("MEMSYNC_KEY is for an encrypted repository; unset it, or leave out --plain")
    invite = devices.read_token(token) if token and not key else None
    if not key and not invite and can_ask() and keys.is_locked(plan.home):
        otherwise = "" if plan.config.get("receive_only") else ", or Enter to be approved from there"
        key = ask_hidden(f"Recovery key (`memsync key show` on another device){otherwise}:")
    if key or encrypt or (invite and invite["keys"]):
        plan.set({("encrypted",): True})
    elif encrypt is False and plan.config.get("encrypted"):
        plan.set({("encrypted",): None})  # a device that has a key refuses all the same
    return Joining(key and parsed(key), invite, encrypt)


def _follow_encryption(plan: Setup, report: Report, joining: Joining) -> str:
    """Ask for approval if that is due. Returns a recovery key that has just been made.

    It is shown with no terminal too: a container may be gone before anybody runs `key show` in it.
    """
    if report.dry_run:
        return ""
    if isinstance(report.failure, LockedError):
        if not (joining.key or joining.invite) and keys.ask_for_approval(plan.home, can_ask()):
            report.more["encryption"], report.failure = WAITING, None
    elif report.more["encryption"] == NEW:
        with opened(plan.home) as store:
            report.more["recovery_key"] = keys.current(Remote(plan.config, store))
    return str(report.more.get("recovery_key", ""))


def _say_trust(plan: Setup, report: Report) -> None:
    if report.dry_run or flags.json:
        return
    with opened(plan.home) as store:
        remote = Remote(plan.config, store)
        rows = devices.listing(remote)
        me = rows[0]
        say(f"This device's fingerprint is {me['id']}.")
        is_waiting = remote.can_be_approved
        if is_waiting or (me["trust"] == "untrusted" and not plan.config.get("receive_only")):
            names = {row["id"]: f"{row['name']} ({row['id']})" for row in rows}
            recovery = {each.devices[0] for each in remote.notices.all() if each.type == KEY}
            roots = [each for each in remote.graph.roots if each not in recovery]
            first = [names.get(each, each) for each in roots if is_waiting or each in names]
            if first:
                say(f"It trusts {', '.join(first)}.")
            what = "It gets the repository's key"
            if not is_waiting:
                what = "Its servers, skills and choices reach your other devices"
            tell = warn if is_waiting else say
            tell(f"{what} once you run this on a trusted device:", "")
            tell("  " + for_space(f"memsync devices trust {me['id']}"), "bold")


@app.command()
def init(
    providers: Annotated[
        Many, Option(metavar="LIST", help="The team's agents. Default: those found.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a config that is there.")] = False,
    teach: Annotated[
        bool, Option("--teach", help="Add a block about the memory commands to the instructions.")
    ] = False,
) -> int:
    """Make this project's instructions, rules, skills and servers one memory for all its agents."""
    home = load_home()
    folder = home.environment.folder
    path, names, notes = write_project_config(home, words(providers), force=force)
    say(f"{path} is set for {', '.join(names)}. Commit it to share it with your team.")
    for note in notes:
        say(note)
    if teach:
        for changed in add_block(find_tree(os.path.realpath(folder)).root, Backup(home.paths)):
            say(f"{os.path.basename(changed)} now teaches the memory commands.")
    strategy = "" if flags.yes else "prompt"
    filters = Filters(project=folder)
    report = run_sync(load_home(), filters=filters, strategy=strategy, agrees=True)
    for line in report.settled if flags.quiet else ():  # nothing is agreed to in silence
        warn(line, "")
    return show(report)


@app.command("import")
def import_(
    source: Annotated[str, Argument(help="Another project, a memctl store or a cm-sync repository.")],
    from_agents: Annotated[Many, Option("--from", metavar="ID", help="Read only this agent's files.")] = None,
    to_agents: Annotated[Many, Option("--to", metavar="ID", help="Write only this agent's files.")] = None,
    resources: Resources = None,
    tier: Tiers = None,
    strategy: Annotated[
        str, Option(help="Where both have an item: prompt, skip, replace or append.")
    ] = "prompt",
    dry_run: DryRun = False,
) -> int:
    """Bring another project's memory into this one. Run twice, it adds nothing."""
    home = load_home()
    source = home.environment.expand(source)
    if not os.path.isdir(source):
        raise UsageError(f"{source} is not a folder")
    if cm_sync.device_folders(source):
        with changing(dry_run=dry_run) as sync:
            rows, report = cm_sync.import_repository(sync, source)
            sync.add(report)
        return _show_count(sync.report, rows, "new row")
    # A checkout that holds a memctl store is imported as a project. To import the store, name its folder.
    if memctl.store_at(source) and not os.path.exists(os.path.join(source, ".git")):
        entries = memctl.import_store(home, source, dry_run)
        return _show_count(run_sync(home, dry_run=dry_run), entries, "new item")
    words([strategy], "--strategy", importing.STRATEGIES)
    tiers = words(tier, "--tier", ("project", "project-local"))
    filters = Filters(tiers=tiers, resources=words(resources, "--resources", RESOURCES))
    prompt = partial(choose, home) if can_ask() and not flags.yes and not dry_run else None
    folder = home.environment.folder
    agents = words(from_agents), words(to_agents)
    request = importing.Request(source, folder, *agents, filters, strategy, prompt)
    with locked(home, options(home, dry_run=dry_run)) as store:
        report = importing.import_project(home, store, request)
    if report.changes and not dry_run and (home.config.remote or initialised_root(folder)):
        report = report.followed_by(run_sync(home, filters=Filters(project=folder)))
    return show(report)


def _show_count(report: Report, number: int, noun: str) -> int:
    report.more["imported"] = number
    say(f"{'Would import' if report.dry_run else 'Imported'} {count(number, noun)}.")
    return show(report)
