"""Starting git and ssh so that they can neither prompt nor outstay their time."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

SILENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # Also switches off core.askPass and SSH_ASKPASS, for git.
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# Inside a git hook, these lead to that one checkout.
_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_CONFIG", "GIT_PROTOCOL")


def start(command: list[str], interactive: bool, errors: int = subprocess.PIPE) -> "subprocess.Popen[bytes]":
    """The program inherits no file of ours, so nothing that it leaves running holds our output or locks."""
    environment = {name: value for name, value in os.environ.items() if name not in _CHECKOUT}
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        env=environment if interactive else environment | SILENT,
        start_new_session=not interactive,  # No terminal to prompt on.
    )


def kill(process: "subprocess.Popen[bytes]") -> None:
    """End a program, and its children if it has a session of its own."""
    if sys.platform != "win32" and process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def output(command: list[str], timeout: float, given: str = "", interactive: bool = False) -> str | None:
    """What a program prints; None if it fails or is not installed. Raises TimeoutError."""
    try:
        process = start(command, interactive, errors=subprocess.DEVNULL)
    except OSError:
        return None
    with process:
        try:
            printed, _ = process.communicate(os.fsencode(given), timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        finally:
            if process.returncode is None:
                kill(process)
    return None if process.returncode else os.fsdecode(printed)
