"""`memsync hook checkpoint`: silent, and never a reason for an agent or a commit to stop."""

import contextlib
import os

from memsync.errors import UnwritableError
from memsync.fast.log import Logged
from memsync.fast.payload import read_request
from memsync.fast.snapshot import known_paths
from memsync.system.environment import Environment
from memsync.workspace.folder import Workspace

EVENT = "checkpoint"
_WAIT = 2.0  # seconds; after that the work is left to the next hook


def fire(agent: str) -> int:
    with contextlib.suppress(Exception):
        paths = known_paths(Environment.current())
        with Logged(paths, f"{EVENT} {agent}"):
            folder = read_request(EVENT, agent).folder
            if folder and (workspace := Workspace(paths, folder)).exists:
                _take(workspace)
        if agent == "antigravity":  # it reads every hook's output as JSON
            os.write(1, b"{}\n")
    return 0


def _take(workspace: Workspace) -> None:
    from memsync.workspace.checkpoint import checkpoint

    for step in checkpoint(workspace, _WAIT).steps:
        if step.error:
            raise UnwritableError(f"{os.path.join(workspace.root, step.path)}: {step.error}")
