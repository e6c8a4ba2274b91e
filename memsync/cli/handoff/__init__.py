"""handoff and resume: a conversation goes on, on another device or in another agent."""

import os
import shlex
import signal
import subprocess
from itertools import islice
from typing import Annotated, Any

from typer import Argument, Option, Typer

from memsync.cli.home import set_up
from memsync.cli.running import options
from memsync.errors import MemsyncError, UsageError
from memsync.handoff import finding, ledger, resuming, sending
from memsync.handoff.content import About, Handoff, turns
from memsync.handoff.conversation import LIMIT
from memsync.handoff.finding import Found
from memsync.handoff.names import DAYS
from memsync.handoff.resuming import Prepared
from memsync.home import Home
from memsync.memory.capture import excerpts
from memsync.memory.here import Here
from memsync.places.projects import Checkout
from memsync.store.store import Store, opened
from memsync.sync import pipeline
from memsync.system.environment import SPACE
from memsync.terminal import LISTED, ask, can_ask, emit, emit_value, flags, say, warn
from memsync.wording import count, local_time

app = Typer()

_GOAL = 70
_NO_PROJECT = "this folder is in no project; run it in a checkout"


def _synced() -> Home:
    """Trust, claims and purges have to be the latest."""
    home = set_up(or_init=False)
    if failure := pipeline.sync(home, options(home, shown=False)).failure:
        raise failure
    return Home.load(home.environment, home.paths)


def _checkout(home: Home, store: Store) -> Checkout | None:
    return Here(home, store, home.environment.folder).checkout


def _short(goal: str) -> str:
    return excerpts.cut(" ".join(goal.split()), _GOAL)


def _session_row(store: Store, found: Found) -> dict[str, Any]:
    goal = _short(excerpts.masked(found.opening.goal, store.finder))
    return {"id": found.id, "agent": found.agent.id, "at": found.transcript.written, "goal": goal}


def _session_line(row: dict[str, Any]) -> str:
    return f"{local_time(row['at'])}  {row['agent']}  {row['id']}  {row['goal']}"


def _named(home: Home, store: Store, agent: str, word: str, *, most: int) -> list[Found]:
    """The session with that id, or else this project's latest."""
    home.agents.check([agent] if agent else [])
    agents = [home.agents.known[agent]] if agent else home.agents.enabled
    if word:
        found = [each for each in finding.sessions(home, store, agents) if each.id.startswith(word)]
        if len({each.id for each in found}) > 1:
            raise UsageError(f"the ids of {len(found)} sessions start with `{word}`; give more of it")
        if not found:
            raise MemsyncError(f"no session has the id `{word}`; see `memsync handoff --list`")
        if not found[0].opening.folders:
            shown = home.paths.show(found[0].transcript.path)
            raise MemsyncError(
                f"{shown} names no folder, so it is damaged or of a form that memsync cannot read"
            )
        return found[:1]
    if not (checkout := _checkout(home, store)):
        raise UsageError(f"{_NO_PROJECT}, or give a session's id")
    if not (found := list(islice(finding.of_project(home, store, agents, checkout), most))):
        raise MemsyncError(f"no session of {checkout.id} that memsync can read was found on this device")
    return found


def _picked(store: Store, found: list[Found]) -> Found:
    for number, each in enumerate(found, 1):
        say(f"{number:3}. {_session_line(_session_row(store, each))}")
    numbered = {str(number): each for number, each in enumerate(found, 1)}
    while (answer := ask("Which?", "1")) not in numbered:
        say("Give one of the numbers.")
    return numbered[answer]


def _row(store: Store, handoff: Handoff) -> dict[str, Any]:
    name, about = handoff.name, handoff.about
    row = {"id": name.id, "at": name.at, "expires": name.ends, "device": store.device_name(name.device)}
    row |= {"agent": about.agent, "session": about.session, "project": about.project, "branch": about.branch}
    row |= {"goal": _short(about.goal), "turns": len(turns(handoff.steps)), "masked": about.masked}
    return row | {"cut": about.is_cut, "skipped": about.skipped, "auto": about.is_auto}


def _say_what_is_missing(about: About) -> None:
    if about.is_cut:
        warn(f"! It is over {LIMIT:,} characters, so its oldest turns have given way to a digest.")
    if about.skipped:
        warn(f"! Left out as damaged or too long: {count(about.skipped, 'record')} of its transcript.")


@app.command()
def handoff(
    session: Annotated[
        str, Argument(help="Its id, or the start of it. Default: this project's latest.")
    ] = "",
    agent: Annotated[str, Option(metavar="ID", help="Only this agent's sessions.")] = "",
    pick: Annotated[bool, Option("--pick", help="Choose among this project's latest sessions.")] = False,
    listing: Annotated[bool, Option("--list", help="List the latest sessions, and send nothing.")] = False,
) -> None:
    """Send a session to your trusted devices, sealed, for `memsync resume`."""
    if pick and not can_ask():
        raise UsageError("--pick needs a terminal; give an id from `memsync handoff --list`")
    home = set_up(or_init=False)
    with opened(home) as store:
        found = _named(home, store, agent, session, most=LISTED if pick or listing else 1)
        if listing:
            rows = [_session_row(store, each) for each in found]
            emit({"sessions": rows}, *map(_session_line, rows))
            return
        chosen = _picked(store, found) if pick else found[0]
    with opened(home := _synced()) as store:
        sent = sending.send(home, store, chosen, interactive=can_ask())
        assert sent
        row = _row(store, sent.handoff)
    emit(row | {"readers": sent.readers})
    masked = f", {count(row['masked'], 'secret')} masked" if row["masked"] else ""
    say(f'Handed off "{row["goal"]}" ({chosen.agent.title}, {count(row["turns"], "turn")}{masked}).')
    _say_what_is_missing(sent.handoff.about)
    if sent.handoff.about.uncommitted:
        warn("! Uncommitted changes stay on this device. Commit and push what the other one needs.")
    if sent.readers:
        say(f"For {DAYS} days, on {', '.join(sent.readers)}: memsync resume")
    else:
        say("No other device is trusted yet. In another agent here: memsync resume --agent ID")


def _chosen(
    store: Store, found: list[Handoff], word: str, here: Checkout | None, *, own_too: bool
) -> Handoff:
    if word:
        found = [
            each for each in found if each.name.id.startswith(word) or each.about.session.startswith(word)
        ]
    elif here:
        found = [each for each in found if resuming.is_of(store, each, here)]
    if not found:
        what = f"has the id `{word}`" if word else f"waits for {here.id}" if here else "waits"
        raise MemsyncError(
            f"no session {what}; see `memsync resume --list`, or run `memsync handoff` where it is"
        )
    # This device has its own sessions already, so one of those is for another agent.
    wanted = (
        each for each in found if each.name.device != store.device.id or (own_too and not each.about.is_auto)
    )
    return next(wanted, found[0])


def _list(home: Home, store: Store, found: list[Handoff], problems: list[str]) -> None:
    taken = ledger.read(home.paths).taken
    rows = [_row(store, each) | {"resumed": str(each.name) in taken} for each in found]
    emit({"handoffs": rows, "warnings": problems})
    for row in rows:
        origin = f"{local_time(row['at'])}  {row['device']}  {row['agent']}  {row['project']}"
        say(f"{row['id']}  {origin}{'  (resumed here)' if row['resumed'] else ''}", "bold")
        say(f"    {row['goal']}")
    if not rows:
        say("No session is waiting.")


def _typed(prepared: Prepared) -> str:
    """The command as a person would type it."""
    if os.name == "nt":  # for PowerShell
        quoted = {name: "'" + text.replace("'", "''") + "'" for name, text in prepared.variables.items()}
        folder = prepared.folder.replace("'", "''")
        settings = (f"$env:{name} = {text}" for name, text in quoted.items())
        return "; ".join([f"cd '{folder}'", *settings, " ".join(prepared.command)])
    unset = [word for name, text in prepared.variables.items() if not text for word in ("-u", name)]
    changes = unset + [f"{name}={text}" for name, text in prepared.variables.items() if text]
    words = ["env", *changes, *prepared.command] if changes else prepared.command
    return f"cd {shlex.quote(prepared.folder)} && {shlex.join(words)}"


def _start(home: Home, prepared: Prepared) -> int:
    variables = resuming.environment_of(home, prepared)
    variables.pop(SPACE, None)  # the agent's hooks find their own
    command = [resuming.program(home, prepared.agent), *prepared.command[1:]]
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the agent's
    return subprocess.run(command, cwd=prepared.folder, env=variables, check=False).returncode


@app.command()
def resume(
    which: Annotated[str, Argument(metavar="[ID]", help="From --list. Default: this project's newest.")] = "",
    agent: Annotated[
        str, Option(metavar="ID", help="The agent to go on in. Any but the session's own gets a digest.")
    ] = "",
    listing: Annotated[bool, Option("--list", help="Show what is waiting.")] = False,
    no_start: Annotated[bool, Option("--no-start", help="Prepare it, and print the command.")] = False,
    in_place: Annotated[
        bool, Option("--here", help="Resume in this checkout, even if it is another project's.")
    ] = False,
) -> int:
    """Start an agent in this device's clone, with a session that was handed off."""
    starts = not (no_start or flags.json)
    with opened(home := _synced()) as store:
        which, here = ("", None) if listing else (which, _checkout(home, store))
        found, problems = resuming.fetch(
            home, store, which, None if in_place else here, interactive=can_ask()
        )
        for line in problems:
            warn(f"! {line}")
        if listing:
            _list(home, store, found, problems)
            return 0
        if in_place and not here:
            raise UsageError(_NO_PROJECT)
        chosen = _chosen(store, found, which, None if in_place else here, own_too=bool(agent))
        checkout = here if in_place and here else resuming.checkout_of(home, store, chosen)
        target = resuming.agent_for(home, chosen.about, agent)
        if starts:
            resuming.program(home, target)  # before anything is written
        prepared, row = resuming.prepare(home, store, chosen, checkout, target), _row(store, chosen)
    how = f"as a digest in {target.title}" if prepared.digest else f"in {target.title}"
    say(f'"{row["goal"]}" from {row["device"]} ({local_time(row["at"])}) goes on {how}.')
    _say_what_is_missing(chosen.about)
    for line in prepared.differences:
        warn(f"! {line}")
    if starts:
        return _start(home, prepared)
    document = prepared._asdict() | {"agent": target.id, "handoff": row, "warnings": problems}
    emit_value(document, _typed(prepared))
    return 0
