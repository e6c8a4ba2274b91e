"""A script that runs commands of whichever memsync is on PYTHONPATH, each in a fork, so it loads only once.

It reads one command a line as JSON, and answers with the exit code.
"""

import importlib
import json
import os
import pkgutil
import signal
import sys

import memsync
from memsync.__main__ import main


def run(argv, environment, folder, streams):
    signal.alarm(120)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = os.fdopen(0, closefd=False, encoding="utf-8"), argv
    main()


if __name__ == "__main__":
    for module in pkgutil.walk_packages(memsync.__path__, "memsync."):
        if not module.name.endswith(".serve"):  # the MCP SDK is slow to load
            importlib.import_module(module.name)
    loaded = [module.__file__ for name, module in sys.modules.items() if name.split(".")[0] == "memsync"]
    print(json.dumps(os.path.commonpath(loaded)), flush=True)
    for line in sys.stdin:
        if not (child := os.fork()):
            run(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
