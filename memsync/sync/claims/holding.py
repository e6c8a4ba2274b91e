"""Holding the projects that any of the user's devices has claimed. Only a person ends a hold."""

import shlex

from memsync.home import Home
from memsync.places.projects import Checkout, matches_project
from memsync.places.projects.newcomers import UNREAD, owner_of
from memsync.reports import APPROVE, REJECT, URGENT, Answers, Pending, Report
from memsync.store.notices import RELEASE
from memsync.trust import claims, membership, purge
from memsync.trust.encryption import seal_of
from memsync.trust.remote import Remote

_ENDED = {APPROVE: "published in the default space", REJECT: "kept local on this device"}


def take_claims(home: Home, remote: Remote) -> bool:
    """Before any project is looked at. True if more is held than before."""
    if home.spaces.own or not remote.url:
        return False
    held = home.spaces.held
    for each in claims.read(remote):
        is_mine = each.name == remote.device.name  # its own `keep_local` is in its config
        held = held | {pattern: space for pattern, space in each.patterns.items() if space or not is_mine}
    if claims.is_unread(remote) and (remote.graph.vouched_for or not remote.device.invite):
        remote.store.state.set(UNREAD, True)
    elif remote.store.state.get(UNREAD):
        remote.store.state.unset(UNREAD)
    return home.spaces.hold(held, dry_run=remote.store.state.dry_run)


def settle_claims(
    home: Home, remote: Remote, checkouts: list[Checkout], answers: Answers
) -> tuple[Report, dict[str, str]]:
    """Send this device's claims, say what is held, and ask about what is claimed no longer.

    Also returns each pattern's answer, for `end_holds`.
    """
    spaces, report, dry_run = home.spaces, Report(), remote.store.state.dry_run
    ended: dict[str, str] = {}
    if spaces.own or not remote.url:
        return report, ended
    mine = _claimed_here(home, checkouts)
    shared = home.config.get("projects.keep_local", ()) if home.config.get("projects.tell_devices") else ()
    claims.send(remote, dict.fromkeys(shared, "") | mine)
    if (mine or shared) and (old := claims.too_old(remote)):
        text = f"Too old to obey this device's claims, and may publish those projects: {', '.join(old)}"
        report.note(f"{text}. Upgrade memsync there, with `memsync update`", standing=True, level=URGENT)
    if not (mine or spaces.held):
        return report, ended
    others = {pattern: each for each in claims.of_others(remote) for pattern in each.patterns}
    spaces.hold(spaces.held | {p: each.patterns[p] for p, each in others.items()} | mine, dry_run=dry_run)
    for pattern, space in spaces.held.items():
        projects = _matching(home, remote, pattern, checkouts)
        if pattern in mine or not projects:
            continue
        if pattern in others:
            _tell_held(report, projects, others[pattern].name, space, pattern)
        else:
            was = (
                f"is no longer claimed for the space {space}"
                if space
                else "is no longer kept local elsewhere"
            )
            summary = f"`{pattern}` {was}; the memory of {', '.join(projects)} is held"
            if choice := report.ask(Pending("claim", None, summary, _ENDED, (pattern, projects)), answers):
                ended[pattern] = choice
                if choice == APPROVE and not dry_run:
                    _release(remote, projects)
    return report, ended


def _claimed_here(home: Home, checkouts: list[Checkout]) -> dict[str, str]:
    """A path means nothing where the clone lies elsewhere, so a project that it claims is named too."""
    found = {pattern: space for space, patterns in home.spaces.projects.items() for pattern in patterns}
    claimed = [each for each in checkouts if each.space in home.spaces.projects and owner_of(each.id)]
    missed = (each for each in claimed if not any(matches_project(home, p, each.id) for p in found))
    return found | {each.id: each.space for each in missed}


def _matching(home: Home, remote: Remote, pattern: str, checkouts: list[Checkout]) -> list[str]:
    """The projects that it alone holds, by any name that they have or had."""
    own = home.config.get("projects.keep_local", ())
    known, found = remote.store.state.get("checkouts", {}), set()
    for each in (each for each in checkouts if each.kept and not each.space):
        names = [each.id, each.root, *known[each.root]["remotes"], *known[each.root].get("was", ())]
        if matches_project(home, pattern, *names) and not any(matches_project(home, p, *names) for p in own):
            found.add(each.id)
    return sorted(found)


def _tell_held(report: Report, projects: list[str], device: str, space: str, pattern: str) -> None:
    text = f"The memory of {', '.join(projects)} stays on this device, since {device}"
    if space:
        command = f"memsync setup URL --space {shlex.quote(space)} --projects {shlex.quote(pattern)}"
        report.news(f"{text} has it in the space {space}. To join that", command, standing=True)
    else:
        report.news(f"{text} keeps it local", standing=True)


def _release(remote: Remote, projects: list[str]) -> None:
    if salts := purge.salts_of_projects(remote.store, projects):
        membership.issue(remote, RELEASE, content=seal_of(remote).value(salts))


def end_holds(home: Home, ended: dict[str, str]) -> None:
    """Only once the pass is committed, since these files are not rolled back with it."""
    if kept := [pattern for pattern, choice in ended.items() if choice == REJECT]:
        home.config.save({("projects", "keep_local"): [*home.config.get("projects.keep_local", ()), *kept]})
    home.spaces.hold({each: at for each, at in home.spaces.held.items() if each not in ended}, dry_run=False)
