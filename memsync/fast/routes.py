"""A hook on a device with several spaces: the session is one space's, and the others only sync."""

import os

from memsync.events import TURNS
from memsync.fast.log import Logged
from memsync.fast.queue import Request
from memsync.fast.snapshot import Snapshot, load, moved, save
from memsync.fast.turn import is_due
from memsync.system.environment import Environment, Paths
from memsync.system.stamps import stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Finder = Callable[[Environment, Paths, str], "tuple[Found, Stamps]"]

# The space that claims a folder if any does, the spaces that have a remote, `Spaces.accounts`, and the
# variable that names each agent's folder.
Found = tuple[str | None, list[str], list[tuple[str, str, str]], dict[str, str]]
Stamps = dict[str, str]  # of the files that decide that
Account = tuple[str, str]  # a variable, and the agent's folder that it names
FIRST = ("", "")


def route(environment: Environment, paths: Paths, request: Request, find: "Finder") -> str:
    """Returns the session's space. `paths` are the default one's."""
    claimant, served, accounts, variables = _remembered(environment, paths, request.folder, find)
    named = environment.named_spaces(accounts)  # a shell may name folders of several spaces
    account = named.get(variables.get(request.agent, "")) or environment.account(accounts)
    own = account if claimant is None else claimant
    request.with_default = bool(own) and not account and "" in served
    if accounts and request.session and request.event not in TURNS:
        seconds = [(name, at) for name, at, space in accounts if space and environment.names_folder(name, at)]
        if seconds or not moved({name: "" for name, _, _ in accounts}, environment, accounts):
            with Logged(paths, "noting the session's account"):
                note_sessions(paths, [(each, request.session) for each in seconds or [FIRST]])
    # A worker may serve later requests too, which are not this account's.
    usual = environment.with_variables({variable: "" for variable, _, space in accounts if space})
    for name in (each for each in served if each != own):
        other = Request("", request.event, request.agent) if request.event in TURNS else Request()
        if not other.event or is_due(Snapshot.load(usual.in_space(name)), other):
            other.submit(paths.of(name), usual)
    return own


def _remembered(environment: Environment, paths: Paths, folder: str, find: "Finder") -> Found:
    path, names = os.path.join(paths.cache, "routes"), paths.spaces()
    saved = load(path)
    known: dict[str, tuple[Found, Stamps]] = (
        saved[1] if isinstance(saved, tuple) and saved[0] == names else {}
    )
    if folder not in known or not all(at and at == stamp_of(file) for file, at in known[folder][1].items()):
        known = {name: each for name, each in known.items() if os.path.isdir(name)}
        known[folder] = find(environment, paths, folder)
        try:
            os.makedirs(paths.cache, mode=0o700, exist_ok=True)
            save(path, (names, known))
        except OSError:
            pass  # another hook saves at this moment, or the disk is full
    return known[folder][0]


def note_sessions(paths: Paths, sessions: list[tuple[Account, str]]) -> None:
    """Only ever appended to, so it takes no lock. A line that a crash cuts short names no real session."""
    path = paths.of("").accounts
    lines = (f"\n{variable}\t{at}\t{name}" for (variable, at), name in sessions if name.isprintable())
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path, "ab", buffering=0) as file:
        file.write(os.fsencode("".join(lines)))


def noted_sessions(paths: Paths) -> dict[str, set[Account]]:
    found: dict[str, set[Account]] = {}
    if os.path.exists(path := paths.of("").accounts):
        with open(path, "rb") as file:
            for line in map(os.fsdecode, file.read().splitlines()):
                if line.count("\t") == 2:
                    variable, folder, name = line.split("\t")
                    found.setdefault(name, set()).add((variable, folder))
    return found
