"""Time syncs between two real workers: `python -m tests.benchmarks.claude_mem [ROWS ...]`."""

import os
import random
import resource
import statistics
import sys
import tempfile
import time

from tests.claude_mem.stand_in import insert, when
from tests.conformance.harness import Sandbox
from tests.conformance.test_claude_mem import Real
from tests.world import World

TEXT = "the cache retry queue worker now returns before a config handler was moved into test schema"


def fill(plugin, number):
    """Observations of about 1 kB, twenty to a session, in five projects."""

    def text(words):
        return " ".join(random.choices(TEXT.split(), k=words))

    with plugin.db() as db:
        for each in range(number):
            if each % 20 == 0:
                project = f"project{each // 20 % 5}"
                session = plugin.session(db, os.urandom(8).hex(), project)[1]
            row = {"title": text(7), "subtitle": text(15), "narrative": text(100), "type": "change"}
            row |= {"facts": f'["{text(15)}","{text(15)}","{text(15)}"]', "files_read": '["src/app.py"]'}
            insert(db, "observations", row | {"memory_session_id": session, "project": project} | when())


def timed(plugin, *arguments):
    """Seconds on the clock, and of memsync's own processor time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    assert plugin.sandbox.start(plugin.device, "memsync", "--quiet", *arguments).wait() == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def measure(world, sandbox, number):
    a, b = (Real(sandbox, device, 37801 + each) for each, device in enumerate(world.devices("ab")))
    for each in (a, b):
        each.start()
        each.memsync("setup", world.remote, "--providers", "claude-code", "--no-hooks", "--yes")
    fill(a, number)
    times = {"first export": [timed(a)], "first import": [timed(b, "claude-mem", "import")]}
    for _ in range(5):
        fill(a, 10)
        for name, each in (("export ten", a), ("import ten", b)):
            times.setdefault(name, []).append(timed(each))
        timed(a)
        times.setdefault("nothing new", []).append(timed(a))
    assert b.sql("SELECT count(*) FROM observations") == [(number + 50,)]
    for name, runs in times.items():
        clock, processor = map(statistics.median, zip(*runs, strict=True))
        print(f"{number:>6} rows  {name:<13} {clock:7.2f} s  {processor:7.2f} s processor", flush=True)


def main():
    for number in map(int, sys.argv[1:] or ["500", "50000"]):
        sandbox = Sandbox()
        with tempfile.TemporaryDirectory() as root:
            try:
                measure(World(root), sandbox, number)
            finally:
                sandbox.close()


if __name__ == "__main__":
    main()
