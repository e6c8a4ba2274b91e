"""An editor that runs another agent's hooks beside its own fires each of ours twice. The first one counts."""

import os

from memsync.events import TURNS
from memsync.fast.queue import Request
from memsync.fast.snapshot import forget_old
from memsync.system.environment import Paths

_KEPT_SECONDS = 86400


def is_echo(paths: Paths, request: Request, hook: str) -> bool:
    """Whether another hook serves this event of the session. A hook is named by the agent that it is for."""
    # A turn's hook always counts: the hook that was first may have been removed since.
    if not request.session or request.event in TURNS:
        return False
    folder = os.path.join(paths.state, "served")
    for each in (paths.state, folder):
        os.makedirs(each, mode=0o700, exist_ok=True)
    forget_old(folder, _KEPT_SECONDS)
    path = os.path.join(folder, f"{request.event}-{''.join(filter(str.isalnum, request.session))[-50:]}")
    try:
        with open(path, "xb") as file:  # of two that run at once, one makes it
            file.write(hook.encode(errors="replace"))
    except FileExistsError:
        with open(path, "rb") as file:
            return file.read() != hook.encode(errors="replace")
    return False
