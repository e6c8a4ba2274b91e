"""Asking for a sync without waiting for it: a request is a file, and a detached worker serves it.

Hooks run this module, so it imports only what Python has loaded anyway.
"""

import os
import sys
import time

from memsync.events import WORK
from memsync.fast.snapshot import load, save
from memsync.system.environment import Environment, Paths

# Set in the worker. An agent that it starts to write a summary must not set off the hooks again.
IN_WORKER = "MEMSYNC_WORKER"
SYNC, HANDOFF, CAPTURE = "sync", "handoff", "capture"  # what a request is for
_children: list[int] = []


class Request:
    def __init__(self, folder: str = "", event: str = "", agent: str = "") -> None:
        self.folder = folder
        self.event = event  # of the hook that asks
        self.agent = agent
        self.session = ""
        self.transcript = ""
        self.pid = 0  # the agent's process
        self.pull = True  # False: the last sync is recent enough
        self.with_default = False  # the session is in a claimed project, and gets the global memory too
        self.path = ""  # the request's file, which is there until it has been served

    def leave(self, paths: Paths, job: str) -> str:
        """Put the request in a job's queue. Returns its file."""
        os.makedirs(paths.state, mode=0o700, exist_ok=True)
        os.makedirs(paths.requests, exist_ok=True)
        path = os.path.join(paths.requests, f"{time.time_ns()}-{os.getpid()}.{job}")
        save(path, vars(self))
        return path

    def submit(self, paths: Paths, environment: Environment) -> None:
        """Have a sync run soon in another process. Requests that overlap share one, and none is dropped."""
        self.path = self.leave(paths, SYNC)
        command = [sys.executable, "-P", "-m", "memsync", "hook", WORK]
        _detach(command, environment.in_space(paths.space).variables | {IN_WORKER: "1"})

    def close(self) -> None:
        if self.path:
            os.remove(self.path)
            self.path = ""


def start_embedder(paths: Paths, environment: Environment) -> None:
    """Have what is new in the index embedded by another process, if this device has a model."""
    if os.path.isdir(paths.model) and environment.get("MEMSYNC_BACKGROUND") != "0":
        command = [sys.executable, "-P", "-m", "memsync", "semantic", "embed", "--detached"]
        _detach(command, environment.in_space(paths.space).variables)


def waiting(paths: Paths, job: str = SYNC) -> list[Request]:
    """The requests that have not been served, oldest first."""
    requests = []
    for name in sorted(os.listdir(paths.requests)) if os.path.isdir(paths.requests) else ():
        if name.endswith(f".{job}"):
            request = Request()  # the defaults ask for a sync, in case a power cut emptied the file
            path = os.path.join(paths.requests, name)
            members = load(path)
            vars(request).update(members if isinstance(members, dict) else {}, path=path)
            requests.append(request)
    return requests


def _detach(command: list[str], variables: dict[str, str]) -> None:
    """Start a process that has no terminal and none of our streams, so no agent waits for it."""
    if sys.platform == "linux":
        streams = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
        _children[:] = filter(_is_running, _children)
        try:
            _children.append(
                os.posix_spawn(command[0], command, variables, file_actions=streams, setsid=True)
            )
        except NotImplementedError:  # a Python built against an old C library
            pass
        else:
            return
    import subprocess  # slow to load, so Linux does without it

    nothing, flags = subprocess.DEVNULL, 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        command,
        env=variables,
        stdin=nothing,
        stdout=nothing,
        stderr=nothing,
        start_new_session=True,
        creationflags=flags,
    )


def _is_running(child: int) -> bool:
    """Reaps a worker that has ended, for callers that live long."""
    if sys.platform == "win32":
        return False
    try:
        return os.waitpid(child, os.WNOHANG)[0] == 0
    except ChildProcessError:
        return False
