"""Times search by meaning at 100,000 entries: python -m tests.benchmarks.semantic NOTES MODEL

docs/internals/measurements.md has the method.
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import psutil
from mcp import Client, StdioServerParameters

from memsync.memory.semantic import embedding, model
from memsync.system.environment import Paths
from tests.benchmarks.memory import ENTRIES, whole
from tests.benchmarks.recall import Data, Text, filled, real_notes
from tests.world import PROGRAM

REAL, QUERIES, ROUNDS = 2000, 30, 3


def embed(device, texts):
    """Only some of the vectors are real, and these are repeated."""
    with patch.dict(os.environ, device.environment, clear=True):
        paths = Paths.find()
    loaded, began = model.installed(paths), time.process_time()
    real = cycle([loaded.vector(each.text) for each in texts[:REAL]])
    print(f"embedding an entry: {1000 * (time.process_time() - began) / REAL:.1f} ms")
    with patch.object(model.Model, "vector", lambda self, text: next(real)):
        embedding.catch_up(paths, 0, lambda done, total: None)
    print(f"the vectors: {os.path.getsize(paths.vectors) / 1e6:.0f} MB")
    return Path(paths.model)


async def served(device, kinds):
    """The server's CPU milliseconds for a query of each kind, once it has answered one."""
    async with Client(
        StdioServerParameters(command=PROGRAM, args=["serve"], env=device.environment)
    ) as client:
        (server,) = (each for each in psutil.Process().children() if "serve" in each.cmdline())
        await client.call_tool("search", {"query": "warming up"})
        times = []
        for queries in kinds.values():
            before = sum(server.cpu_times()[:2])
            for query in queries:
                assert not (await client.call_tool("search", query)).is_error
            times.append(1000 * (sum(server.cpu_times()[:2]) - before) / len(queries))
        return times


def main(root, notes, folder):
    (data,) = real_notes(Path(notes))
    words, generator = " ".join(each.text for each in data.texts).split(), random.Random(1)
    texts = [
        Text("notes", f"e{number}", " ".join(words[at : at + 25]), 1_700_000_000 + 60 * number)
        for number, at in enumerate(generator.sample(range(len(words) - 25), ENTRIES))
    ]
    device = filled(root, Data("", False, texts, []))
    device.environment = {name: device.environment[name] for name in ("HOME", "PATH", "MEMSYNC_BACKGROUND")}
    device.project()
    device.run("search", "this builds the index")
    device.run("semantic", "install", "--from", Path(folder).resolve())
    on = embed(device, texts)
    questions = [{"query": each.text} for each in data.questions[:QUERIES]]
    kinds = {
        "serve, a question": questions,
        "serve, with a filter that nothing passes": [each | {"type": "user"} for each in questions],
        "serve, a rare word": [{"query": "telescope"}] * QUERIES,
    }

    def measured():
        return [*asyncio.run(served(device, kinds)), whole(device, PROGRAM, "search", questions[0]["query"])]

    rounds = []
    for _ in range(ROUNDS):
        with_meaning, off = measured(), on.rename(on.with_name("off"))
        rounds.append(zip(measured(), with_meaning, strict=True))
        off.rename(on)
    for name, pairs in zip([*kinds, "the command, a question"], zip(*rounds, strict=True), strict=True):
        by_words, both = map(statistics.median, zip(*pairs, strict=True))
        print(
            f"{name:<45}{by_words:>6.0f} ms by words{both:>6.0f} ms with meaning{both / by_words:>5.1f} times"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, *sys.argv[1:])
