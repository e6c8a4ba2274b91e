"""The world's fork of the entry point, with a worker that is a fork too, so that it imports nothing."""

import os

from memsync.__main__ import run_hook
from memsync.fast import hook, start
from memsync.fast import queue as background
from tests.world import _entry_point

PATIENT = 600.0  # seconds, in place of the limits that a busy machine would run into


def entry_point(*arguments):
    background._detach = _fork
    start.BUDGET = start.RECENT = start._GRACE = hook._PATIENCE = PATIENT
    _entry_point(*arguments)


def _fork(command, variables):
    if not os.fork():
        os.setsid()
        os.environ.update(variables)
        for number in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
        os._exit(run_hook(command[command.index("hook") + 1 :]))
