"""What every hook of an agent does first, and all that an end hook does. None prompts or fails."""

import os
import sys

from memsync.fast.log import Logged
from memsync.fast.payload import read_request
from memsync.fast.queue import IN_WORKER
from memsync.fast.snapshot import Snapshot, replies
from memsync.system.environment import Environment
from memsync.system.paths import Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Hook:
    def __init__(self, event: str, agent: str, environment: Environment) -> None:
        self.environment = environment
        self.snapshot = Snapshot.load(environment)
        self.paths = self.snapshot.paths if self.snapshot else Paths.find()
        self.request = read_request(event, agent, environment)

    def should_sync(self) -> bool:
        return not self.environment.get(IN_WORKER) and os.path.exists(self.paths.config)

    def logged(self) -> Logged:
        return Logged(self.paths, f"{self.request.event} {self.request.agent}")

    def reply(self) -> "dict[str, Any]":
        """The members of the agent's `Reply`; none for an agent that memsync does not know."""
        return ((self.snapshot and self.snapshot.replies) or replies()).get(self.request.agent, {})

    def say(self, text: str) -> None:
        if text:
            sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
            sys.stdout.flush()


def end(event: str, agent: str, environment: Environment) -> None:
    hook = Hook(event, agent, environment)
    if hook.should_sync():
        with hook.logged():
            hook.request.submit(hook.paths, environment)
            hook.say(hook.reply().get("other", ""))
