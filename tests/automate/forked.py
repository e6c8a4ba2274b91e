"""The world's fork of the entry point, with a worker that is a fork too, so that it imports nothing."""

import os

from memsync.fast import hook, payload
from memsync.fast import queue as background
from tests.world import _entry_point

PATIENT = 600.0  # seconds, in place of the limits that a busy machine would run into


def entry_point(*arguments):
    background._detach = _fork
    hook.BUDGET = hook.RECENT = hook._GRACE = payload._PATIENCE = PATIENT
    _entry_point(*arguments)


def _fork(command):
    if not os.fork():
        os.setsid()
        for number in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
        os._exit(hook.run(command[command.index("hook") + 1 :]))
