"""Taking a handoff: fetch it, find its checkout here, and write a new session that an agent can resume."""

import os
import sys
from contextlib import closing
from tempfile import TemporaryDirectory
from typing import NamedTuple

from memsync.agents.table import Agent
from memsync.agents.transcripts import USER, Destination, NewSession, Step
from memsync.errors import MemsyncError, UnreadableError, UsageError, cause
from memsync.fast.news import set_waiting, waiting
from memsync.git import checkout as git
from memsync.git import programs
from memsync.git.side import SideRefs
from memsync.handoff import content, digest, ledger
from memsync.handoff.content import About, Handoff
from memsync.handoff.conversation import NOTE_TAG, mapped
from memsync.handoff.names import Name
from memsync.handoff.work_tree import Folders, standing
from memsync.home import Home
from memsync.memory.capture.excerpts import cut
from memsync.memory.here import Here
from memsync.places.projects import Checkout
from memsync.places.projects.ownership import is_own_place
from memsync.store.store import Store
from memsync.system.environment import is_within
from memsync.system.search_path import find_program
from memsync.system.writes import replace_file
from memsync.trust.remote import Remote
from memsync.wording import local_time

_IMPORT_SECONDS = 120
_MASKED = "Secrets in it were replaced by placeholders like {{secret:NAME}}; never write one to a file."


class Prepared(NamedTuple):
    agent: Agent
    session: str
    folder: str
    command: list[str]
    variables: dict[str, str]  # where the agent needs others than this shell's; "" is unset
    digest: bool
    differences: list[str]


def _meant(remote: Remote, word: str, checkout: Checkout | None) -> set[str]:
    """The refs whose names show that they are asked for. A session's id does not show there."""
    names = [name for name in map(Name.parse, remote.side_refs) if name and name.waits(remote)]
    if word or not checkout:
        return {str(name) for name in names if word and name.id.startswith(word)}
    choices = remote.store.choices
    projects = {checkout.id, *(each for each in choices.aliases() if choices.project(each) == checkout.id)}
    return {str(name) for name in names if any(name.is_for(remote, each) for each in projects)}


def fetch(
    home: Home, store: Store, word: str, checkout: Checkout | None, *, interactive: bool
) -> tuple[list[Handoff], list[str]]:
    """Those that wait, newest first, and a line about each that cannot be taken.

    Where some have the id `word`, or else are of `checkout`, the others are not downloaded.
    """
    remote, found, problems = Remote(home.config, store), list[Handoff](), []
    meant = _meant(remote, word, checkout)
    others = set(remote.side_refs) - meant if meant else set()

    def is_wanted(text: str) -> bool:
        return text not in others and bool((name := Name.parse(text)) and name.waits(remote))

    with closing(SideRefs(remote.url, remote.cache, home.environment, interactive)) as refs:
        fetched = refs.read(is_wanted)
    for name in sorted(filter(None, map(Name.parse, {*fetched, *remote.side_refs})), reverse=True):
        origin = f"The handoff {name.id} from {store.device_name(name.device)} ({local_time(name.at)})"
        try:
            if str(name) in fetched:
                found.append(content.opened(remote, name, fetched[str(name)]))
            elif name.device not in remote.graph.members and not name.is_over(remote):
                raise UnreadableError("that device is not trusted")
        except UnreadableError as error:
            problems.append(f"{origin} is not taken: {error}")
    return found, problems


def is_of(store: Store, handoff: Handoff, checkout: Checkout) -> bool:
    return store.choices.project(handoff.about.project) == checkout.id


def checkout_of(home: Home, store: Store, handoff: Handoff) -> Checkout:
    """The one that the command runs in, or else another clone that this device knows."""
    known = filter(os.path.isdir, store.state.get("checkouts", {}))
    for folder in (home.environment.folder, *known):
        if (checkout := Here(home, store, folder).checkout) and is_of(store, handoff, checkout):
            return checkout
    advice = "clone it and run this there, or add --here in the checkout to use"
    raise MemsyncError(f"this device knows no clone of {handoff.about.project}; {advice}")


def agent_for(home: Home, about: About, named: str) -> Agent:
    able = {name: agent for name, agent in home.agents.known.items() if agent.new_session}
    if named and named not in able:
        raise UsageError(f"--agent takes {', '.join(able)}, not `{named}`")
    if not (agent := able.get(named or about.agent)):
        raise MemsyncError(f"a session of {about.agent} goes on as a digest; add --agent {'|'.join(able)}")
    return agent


def _folder(tree: git.Tree, inner: str) -> str:
    """The same subfolder, if this checkout has it and it leads nowhere else."""
    folder = os.path.realpath(os.path.join(tree.root, inner.replace("\0", "")))
    is_inside = os.path.isdir(folder) and is_within(folder, tree.root)
    return folder if is_inside and git.find_tree(folder).git_dir == tree.git_dir else tree.root


def _differences(home: Home, about: About, tree: git.Tree, device: str) -> list[str]:
    here, found = standing(home, tree), []
    if about.branch != here.branch:
        found.append(
            f"The branch is {here.branch or 'none'} here, and was {about.branch or 'none'} on {device}."
        )
    if about.commit != here.commit:
        commits = here.commit[:12] or "none", about.commit[:12] or "none"
        found.append(f"The commit is {commits[0]} here, and was {commits[1]} on {device}.")
    if about.uncommitted:
        found.append(f"There were uncommitted changes on {device}, and a handoff does not bring them.")
    return found


def _steps(handoff: Handoff, source: str, notes: list[str]) -> list[Step]:
    """`source` is the title of the agent that it comes from, if that is another."""
    about, steps = handoff.about, list(handoff.steps)
    if source:
        steps = [digest.of_all(about, steps, source)]
    elif about.is_cut or not steps or steps[0].role != USER:
        steps.insert(0, digest.of_earlier(about))
    if notes:
        last = max(index for index, step in enumerate(steps) if step.role == USER)
        note = " ".join(["This conversation has since been moved.", *notes])
        steps[last] = Step(USER, f"{steps[last].text}\n\n<{NOTE_TAG}>{note}</{NOTE_TAG}>")
    return steps


def prepare(home: Home, store: Store, handoff: Handoff, checkout: Checkout, agent: Agent) -> Prepared:
    about, tree = handoff.about, checkout.trees[0]
    source = home.agents.known.get(about.agent)
    saved = {name: value for name, value in home.agents.as_set_up().items() if name in agent.variables}
    variables = {name: value for name, value in saved.items() if value != home.environment.get(name)}
    roots = agent.roots(home.paths.home, home.environment.variables | variables, sys.platform)
    if checkout.foreign or not is_own_place(home, roots["root"], checkout.space):
        what = checkout.id if checkout.foreign else home.paths.show(roots["root"])
        raise MemsyncError(f"{what} belongs to another space here; see `memsync spaces`")
    if checkout.kept:
        raise MemsyncError(f"{checkout.id} is kept on this device, so no session of it is taken")
    folder = _folder(tree, about.folder)
    differences = _differences(home, about, tree, store.device_name(handoff.name.device))
    if handoff.name.device == store.device.id and about.uncommitted:
        differences.pop()  # they are right here
    native = Folders(home, source, tree).native
    title = "" if agent is source else source.title if source else "another agent"
    steps = _steps(handoff, title, differences + [_MASKED] * bool(about.masked))
    steps = [step._replace(text=native(step.text), given=mapped(step.given, native)) for step in steps]
    goal = cut(" ".join(native(about.goal).split()), 80)
    assert agent.new_session
    made = agent.new_session(Destination(roots, home.environment, folder, goal, store.now), steps)
    prepared = Prepared(
        agent, made.id, folder, [agent.programs[0], *made.command], variables, bool(title), differences
    )
    _write(home, prepared, made)
    with ledger.changing(home.paths) as known:
        known.taken.append(str(handoff.name))
        set_waiting(home.paths, [each for each in waiting(home.paths) if each[0] != str(handoff.name)])
    return prepared


def program(home: Home, agent: Agent) -> str:
    if not (path := find_program(agent.programs[0], home.environment.get("PATH", os.defpath))):
        raise MemsyncError(
            f"`{agent.programs[0]}` is not on the PATH; install it, or name another with --agent"
        )
    return path


def environment_of(home: Home, prepared: Prepared) -> dict[str, str]:
    variables = home.environment.variables | prepared.variables | {"PWD": prepared.folder}
    return {name: value for name, value in variables.items() if value or name not in prepared.variables}


def _write(home: Home, prepared: Prepared, made: NewSession) -> None:
    for path, data in made.files.items():
        replace_file(path, None, data, private=True)  # from None, it replaces no file
    if made.imported:
        from subprocess import DEVNULL, PIPE, STDOUT, Popen

        arguments, data = made.imported
        with TemporaryDirectory() as scratch:
            replace_file(path := os.path.join(scratch, "session.json"), None, data, private=True)
            command = [program(home, prepared.agent), *arguments, path]
            variables, shown = environment_of(home, prepared), f"`{prepared.command[0]} {arguments[0]}`"
            try:
                process = Popen(
                    command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, cwd=prepared.folder, env=variables
                )
                done = programs.finish(process, _IMPORT_SECONDS)
            except OSError as error:
                raise MemsyncError(f"{shown} failed: {cause(error) or 'it did not end in time'}") from None
        if done.returncode:
            raise MemsyncError(
                f"{shown} failed: {' '.join(done.stdout.decode(errors='replace').split())[-300:]}"
            )
