"""The entry point. The commands that run all day are sent on before typer is imported."""

import os
import sys

import memsync


def main() -> None:
    memsync.started_as, *arguments = sys.argv
    if arguments[:1] == ["hook"] and "--help" not in arguments and "-h" not in arguments:
        from memsync.fast import hook

        os._exit(hook.run(arguments[1:]))  # tidying up the interpreter would be a fifth of a hook's time
    from memsync.cli.entry import run

    code = run(arguments)
    if arguments[:1] not in (["watch"], ["serve"]):  # these two have threads to wind down
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                break
        os._exit(code)
    sys.exit(code)


if __name__ == "__main__":
    main()
