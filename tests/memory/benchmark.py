"""Times the memory commands, as whole processes, at 100,000 entries: `python -m tests.memory.benchmark`."""

import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import accumulate

from memsync.memory import entries, files
from memsync.memory.shelves import Shelf
from tests.memory.helpers import TOPICS
from tests.world import PROGRAM, World

ENTRIES = 100_000
ROUNDS = 11
HOOK = (
    "import os; from memsync.local.snapshot import known_paths; from memsync.memory.briefing import for_hook;"
    "assert for_hook(known_paths(), os.getcwd(), 'codex')"
)


def fill(device):
    """One topic of 25-word entries. Word frequencies follow Zipf's law, so `the` is in most."""
    generator = random.Random(1)
    words = ["the", "and", *("".join(generator.choices("aeioulnrstdm", k=7)) for _ in range(20_000))]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    start = int(time.time() * 1000) - ENTRIES * 60_000

    def entry(number):
        text = " ".join(generator.choices(words, cum_weights=weights, k=25))
        labels = {"type": generator.choice(entries.TYPES), "device": "a"}
        project = generator.choice(["git.example.invalid/team/api", "git.example.invalid/team/web"])
        return entries.Entry(entries.new_id(), start + number * 60_000, text, labels, "codex", project)

    shelf = Shelf(str(device.path(TOPICS)), "entry", "global")
    files.append(shelf, "notes", (entries.render(entry(number)) for number in range(ENTRIES)))
    return words[5000]


def timed(device, command):
    """Wall and CPU milliseconds."""
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        command, env=device.environment, cwd=device.path("code/api"), check=True, capture_output=True
    )
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return 1000 * (time.perf_counter() - began), 1000 * cpu


def main(root):
    (device,) = World(root, installed=True).devices("a")
    home = {name: device.environment[name] for name in ("HOME", "PATH")}
    device.environment = home | {"MEMSYNC_BACKGROUND": "0"}
    device.project()
    device.setup("--no-hooks", "--no-skill")
    rare = fill(device)
    for name, arguments in {"first sync": [], "first search": ["search", "the"]}.items():
        print("{:<32}{:>7.0f} ms wall {:>7.0f} ms CPU".format(name, *timed(device, [PROGRAM, *arguments])))
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "start-up (--version)": [PROGRAM, "--version"],
        "save": [PROGRAM, "save", "--type", "fact", "--topic", "notes", "one more"],
        "search just after a save": [PROGRAM, "search", "the"],
        "search, rare word": [PROGRAM, "search", rare],
        "search, common word": [PROGRAM, "search", "the"],
        "search, common words, filtered": [PROGRAM, "search", "the and", "--type", "fact"],
        "context": [PROGRAM, "context"],
        "sync of one save": [PROGRAM],
        "the hook's briefing": [sys.executable, "-c", HOOK],
    }
    rounds = [[timed(device, command) for command in commands.values()] for _ in range(ROUNDS)]
    for name, times in zip(commands, zip(*rounds, strict=True), strict=True):
        wall, cpu = map(statistics.median, zip(*times, strict=True))
        print(f"{name:<32}{wall:>7.0f} ms wall {cpu:>7.0f} ms CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
