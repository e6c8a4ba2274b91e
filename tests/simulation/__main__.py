"""python -m tests.simulation FIRST [COUNT]: play histories from a seed. One alone prints its transcript."""

import gc
import os
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.simulation.spaces import TwoSpaces
from tests.simulation.story import TWO_SPACES, Story


def play(seed, verbose=False):
    """What went wrong, if anything."""
    with tempfile.TemporaryDirectory() as root:
        story = (TwoSpaces if seed >= TWO_SPACES else Story)(seed, Path(root).resolve())
        try:
            story.play()
        except Exception as error:
            return traceback.format_exc() if verbose else f"{error!r:.200}"
        finally:
            if verbose:
                print("\n".join(line.rstrip() for line in story.transcript))
    return ""


def main(first, count=1):
    seeds = range(first, first + count)
    failures = 0
    jobs = int(os.environ.get("JOBS", os.cpu_count()))
    with ProcessPoolExecutor(jobs, initializer=gc.set_threshold, initargs=(50_000,)) as pool:
        for seed, problem in zip(seeds, pool.map(play, seeds, [count == 1] * count), strict=True):
            failures += bool(problem)
            if problem or (seed - first) % 25 == 24:
                print(f"seed {seed}: {problem or 'ok'}", flush=True)
    seconds = sum(os.times()[:4]) / count
    print(f"{count - failures} passed, {failures} failed, {seconds:.1f} s of CPU each")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
