"""`memsync hook checkpoint`: silent, and never a reason for an agent or a commit to stop."""

import contextlib
import os

from memsync.errors import UnwritableError
from memsync.events import CHECKPOINT
from memsync.fast.hook import Hook
from memsync.system.environment import Environment
from memsync.workspace.checkpoint import checkpoint
from memsync.workspace.folder import Workspace

_WAIT = 2.0  # seconds; after that the work is left to the next hook


def fire(agent: str, environment: Environment) -> None:
    with contextlib.suppress(Exception):
        hook = Hook(CHECKPOINT, agent, environment)
        with hook.logged():
            folder = hook.request.folder
            if folder and (workspace := Workspace(hook.paths, environment, folder)).exists:
                for step in checkpoint(workspace, _WAIT).steps:
                    if step.error:
                        raise UnwritableError(f"{os.path.join(workspace.root, step.path)}: {step.error}")
        hook.say(hook.reply().get("other", ""))
