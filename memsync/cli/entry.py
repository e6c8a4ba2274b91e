"""From the arguments to an exit code, with one line for whatever goes wrong."""

import os
import sys

from memsync.cli.terminal import FLAGS, complain, flags, say, show_pending
from memsync.errors import ERROR, USAGE, MemsyncError, explained
from memsync.fast.idle import IdleCheck
from memsync.system.environment import Environment

_PLAIN_SYNCS: tuple[list[str], ...] = ([], ["sync"], ["pull"], ["push"])
_INTERRUPTED = 130


def run(arguments: list[str]) -> int:
    words = [word for word in arguments if word not in FLAGS]
    try:
        environment = Environment.current()
        if words in _PLAIN_SYNCS and "_MEMSYNC_COMPLETE" not in environment.variables:
            # These take no text and no value, so a flag is a flag wherever it stands.
            for word in FLAGS.keys() & arguments:
                setattr(flags, FLAGS[word], True)
            return _plain_sync("".join(words), environment)
        from memsync.cli.app import run_command

        return run_command(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains at exit
        return 0
    except Exception as error:
        code = error.exit_code if isinstance(error, MemsyncError) else ERROR
        if flags.debug and code != USAGE:
            raise
        complain(explained(error), code)
        return code


def _plain_sync(command: str, environment: Environment) -> int:
    """`memsync`, `sync`, `pull` and `push` with no options run all day, and mostly have nothing to do."""
    with IdleCheck(environment) as idle:
        if flags.json or not idle.last or not idle.passes(environment.folder):
            from memsync.cli.home import load_home
            from memsync.cli.running import run_sync, show

            write, publish = command != "push", command != "pull"
            return show(run_sync(load_home(), idle, write=write, publish=publish))
    show_pending(idle.last.pending, everything=False)
    say("Synced." if idle.last.pending else "Up to date.")
    return 0
