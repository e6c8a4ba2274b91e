"""From the arguments to an exit code, with one line for whatever goes wrong."""

import os
import sys

from memsync.cli.terminal import FLAGS, complain, flags, say, show_pending
from memsync.errors import ERROR, MemsyncError, explained
from memsync.fast.idle import IdleCheck
from memsync.system.environment import Environment

_PLAIN_SYNCS: tuple[list[str], ...] = ([], ["sync"], ["pull"], ["push"])
_INTERRUPTED = 130


def run(arguments: list[str]) -> int:
    words = [word for word in arguments if word not in FLAGS]
    try:
        if words in _PLAIN_SYNCS and "_MEMSYNC_COMPLETE" not in os.environ:
            # These take no text and no value, so a flag is a flag wherever it stands.
            for word in FLAGS.keys() & arguments:
                setattr(flags, FLAGS[word], True)
            return _plain_sync("".join(words))
        from memsync.cli.app import run_command

        return run_command(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains at exit
        return 0
    except Exception as error:
        if flags.debug:
            raise
        code = error.exit_code if isinstance(error, MemsyncError) else ERROR
        complain(explained(error), code)
        return code


def _plain_sync(command: str) -> int:
    """`memsync`, `sync`, `pull` and `push` with no options run all day, and mostly have nothing to do."""
    with IdleCheck(Environment.current()) as idle:
        if flags.json or not idle.last or not idle.passes(idle.environment.folder):
            from memsync.cli.running import options, run_sync, show

            asked = options(write=command != "push", publish=command != "pull")
            return show(run_sync(asked, last=idle.last, check=idle.tip))
    show_pending(idle.last.pending, everything=False)
    say("Synced." if idle.last.pending else "Up to date.")
    return 0
