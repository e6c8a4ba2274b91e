"""A hook on a device with several spaces: the session is one space's, and the others only sync."""

import os

from memsync.fast.queue import Request
from memsync.fast.snapshot import load, save
from memsync.system.environment import Environment, Paths
from memsync.system.stamps import stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Finder = Callable[[Environment, Paths, str], "tuple[Found, Stamps]"]

# The space that claims a folder if any does, the spaces that have a remote, and `Spaces.accounts`.
Found = tuple[str | None, list[str], list[tuple[str, str, str]]]
Stamps = dict[str, str]  # of the files that decide that


def route(environment: Environment, paths: Paths, request: Request, find: "Finder") -> str:
    """Returns the session's space. `paths` are the default one's."""
    claimant, served, accounts = _remembered(environment, paths, request.folder, find)
    account = environment.account(accounts)
    own = account if claimant is None else claimant
    request.with_default = bool(own) and not account and "" in served
    # A worker may serve later requests too, which are not this account's.
    usual = environment.with_variables({variable: "" for variable, _, space in accounts if space})
    for name in served:
        if name != own:
            Request().submit(paths.of(name), usual)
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
