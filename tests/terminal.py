"""The installed program on a terminal of its own."""

import contextlib
import os
import select
import signal
import subprocess

import pytest

from tests.world import PROGRAM

CTRL_C = "\x03"


def _allow_interrupts():
    """A shell has its background jobs ignore them, and the tests may be such a job."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _take_terminal():
    """Only a program's controlling terminal turns Ctrl-C into a signal."""
    import fcntl
    import termios

    _allow_interrupts()
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def converse(device, arguments, answers, env=None, cwd="", columns=0):
    """Give each answer, or call for it, once its prompt shows. Returns the exit code and all output."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    pytest.importorskip("termios").tcsetwinsize(theirs, (0, columns))
    environment = device.environment | {"TERM": "xterm", "NO_COLOR": "1"} | (env or {})
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shown, answered, answers = b"", 0, list(answers)
    presses_ctrl_c = any(answer == CTRL_C for _, answer in answers)
    streams["preexec_fn"] = _take_terminal if presses_ctrl_c else _allow_interrupts
    with subprocess.Popen(
        [PROGRAM, *map(str, arguments)], env=environment, cwd=device.path(cwd), **streams
    ) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux says that the program has closed its end
            while select.select([ours], [], [], 60)[0] and (more := os.read(ours, 4096)):
                shown += more
                if answers and answers[0][0].encode() in shown[answered:]:
                    answered = len(shown)
                    answer = answers.pop(0)[1]
                    os.write(ours, (answer() if callable(answer) else answer).encode() + b"\n")
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
    os.close(ours)
    assert not answers, shown.decode()
    return process.returncode, shown.decode()
