"""Running git and ssh so that they can neither prompt nor outlast their timeout."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from memsync.system.environment import Environment

if TYPE_CHECKING:  # subprocess takes 3 ms to load, and most syncs with a folder run no program
    from subprocess import CompletedProcess, Popen

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # Also switches off core.askPass and SSH_ASKPASS, for git.
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# When memsync runs in a git hook, these would point every call at that hook's repository.
_SET_BY_GIT = ("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "CONFIG", "PROTOCOL")


def start(
    command: list[str], environment: Environment, interactive: bool = False, errors: bool = True
) -> "Popen[bytes]":
    """The program inherits no file of ours, so nothing that it leaves running holds our output or locks."""
    from subprocess import DEVNULL, PIPE, Popen

    variables = environment.variables | ({} if interactive else _NO_PROMPTS)
    for name in _SET_BY_GIT:
        variables.pop(f"GIT_{name}", None)
    return Popen(
        command,
        bufsize=0,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE if errors else DEVNULL,
        env=variables,
        start_new_session=not interactive,  # A new session has no terminal to prompt on.
    )


def kill(process: "Popen[bytes]") -> None:
    """End a program, and its children on Windows or if it has a session of its own."""
    if process.returncode is None:
        _kill_children(process.pid)
    process.kill()
    process.wait()


def _kill_children(parent: int) -> None:
    if sys.platform == "win32":  # There, closing a pipe waits for a child that has kept its other end.
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(parent).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    else:
        import signal

        with suppress(OSError):
            os.killpg(parent, signal.SIGKILL)


def finish(process: "Popen[bytes]", timeout: float, given: str = "") -> "CompletedProcess[bytes]":
    """Wait for a started program. Raises TimeoutError."""
    from subprocess import CompletedProcess, TimeoutExpired

    with process:
        try:
            printed = process.communicate(os.fsencode(given), timeout)
        except TimeoutExpired:
            raise TimeoutError from None
        finally:
            if process.returncode is None:
                kill(process)
    return CompletedProcess(process.args, process.returncode, *printed)


def output(
    command: list[str], environment: Environment, timeout: float, given: str = "", interactive: bool = False
) -> str:
    """What a program prints; "" if it fails or is not installed. Raises TimeoutError."""
    try:
        # A credential helper may leave a daemon running, which would keep a pipe for errors open.
        process = start(command, environment, interactive, errors=False)
    except OSError:
        return ""
    done = finish(process, timeout, given)
    return "" if done.returncode else os.fsdecode(done.stdout)
