"""Measure the secret finder: python -m tests.benchmarks.gate [--seeds N] [--show] [FOLDER ...]

Prints recall and false alarms on generated cases. For each folder, prints how many of its Markdown files and
scripts would be masked, and how fast they are searched.
"""

import argparse
import statistics
import time
from collections import Counter
from pathlib import Path

from memsync.redact.find import Finder
from memsync.redact.mask import mask_text
from tests.redact import cases

SUFFIXES = {"Markdown": {".md", ".mdc"}, "scripts": {".py", ".sh", ".js", ".ts", ".ps1"}}


def wrong_cases(name, seeds, *, secret):
    """The secrets, or the look-alikes, that masking gets wrong, and how many were tried."""
    finder = Finder()
    tried = [case for seed in seeds for case in cases.cases(name, seed) if bool(case.value) == secret]
    results = ((case, mask_text(case.text, finder, {}, "")[0]) for case in tried)
    wrong = [
        case for case, masked in results if (cases.leaks(case, masked) if secret else masked != case.text)
    ]
    return wrong, len(tried)


def measure_cases(name, seeds, show):
    missed, planted = wrong_cases(name, seeds, secret=True)
    alarms, tried = wrong_cases(name, seeds, secret=False)
    print(
        f"{name}: found {1 - len(missed) / planted:.1%} of {planted} secrets, "
        f"masked {len(alarms) / tried:.1%} of {tried} look-alikes"
    )
    for wrong in (missed, alarms) if show else ():
        examples = {case.template: case.text for case in wrong}
        for template, count in Counter(case.template for case in wrong).most_common():
            print(f"{count:6} {examples[template]!r}")


def measure_files(folder, show):
    finder = Finder()
    for kind, suffixes in SUFFIXES.items():
        paths = [path for path in sorted(folder.rglob("*")) if path.suffix in suffixes and path.is_file()]
        texts = {path.read_text("utf-8", "replace"): path for path in paths}
        if not texts:
            continue
        size, speeds = sum(len(text.encode()) for text in texts) / 1e6, []
        for _ in range(4):
            started = time.process_time()
            masked = [(text, findings) for text in texts if (findings := finder.find(text))]
            speeds.append(size / (time.process_time() - started))
        print(
            f"{folder.name}, {kind}: {len(masked)} of {len(texts)} distinct files masked, {size:.1f} MB, "
            f"{speeds[0]:.0f} MB/s at first, {statistics.median(speeds[1:]):.0f} MB/s once compiled"
        )
        for text, findings in masked if show else ():
            for start, end, rule in findings[:2]:
                print(f"    {texts[text].name} {rule}: {text[max(0, start - 40) : end][:100]!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--show", action="store_true", help="list what went wrong, except in held-out cases")
    arguments = parser.parse_args()
    if arguments.seeds:
        measure_cases("tuned.txt", range(arguments.seeds), arguments.show)
        measure_cases("held_out.txt", range(arguments.seeds), show=False)
    for folder in arguments.folders:
        measure_files(folder, arguments.show)
