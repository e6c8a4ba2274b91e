"""Measure the secret finder: python -m tests.benchmarks.gate [--seeds N] [--show] [FOLDER ...]

Prints recall and false alarms on generated cases. For each folder, prints how many of its Markdown files and
scripts would be masked, and how fast they are searched.
"""

import argparse
import time
from pathlib import Path

from memsync.redact.find import Finder
from memsync.redact.mask import mask_text
from tests.redact import cases, harmless_rows, secret_rows

SUFFIXES = {"Markdown": {".md", ".mdc"}, "scripts": {".py", ".sh", ".js", ".ts", ".ps1"}}


def wrong_cases(rows, seeds, *, secret):
    """The cases that masking gets wrong, and how many were tried."""
    finder = Finder()
    tried = [case for seed in seeds for case in cases.cases(rows, seed)]
    results = ((case, mask_text(case.text, finder, {}, "")[0]) for case in tried)
    wrong = [
        case for case, masked in results if (cases.leaks(case, masked) if secret else masked != case.text)
    ]
    return wrong, len(tried)


def measure_cases(seeds, show):
    for part, secrets, harmless in (
        ("tuned", secret_rows.TUNED, harmless_rows.TUNED),
        ("held out", secret_rows.HELD_OUT, harmless_rows.HELD_OUT),
    ):
        missed, planted = wrong_cases(secrets, seeds, secret=True)
        alarms, tried = wrong_cases(harmless, seeds, secret=False)
        print(
            f"{part}: found {1 - len(missed) / planted:.1%} of {planted} secrets, "
            f"masked {len(alarms) / tried:.1%} of {tried} look-alikes"
        )
        for case in missed + alarms if show else ():
            print("   ", repr(case.text))


def measure_files(folder, show):
    finder = Finder()
    for kind, suffixes in SUFFIXES.items():
        paths = [path for path in sorted(folder.rglob("*")) if path.suffix in suffixes and path.is_file()]
        texts = {path.read_text("utf-8", "replace"): path for path in paths}
        if not texts:
            continue
        started = time.process_time()
        masked = [(text, findings) for text in texts if (findings := finder.find(text))]
        speed = sum(len(text.encode()) for text in texts) / 1e6 / (time.process_time() - started)
        print(f"{folder.name}, {kind}: {len(masked)} of {len(texts)} distinct files masked, {speed:.0f} MB/s")
        for text, findings in masked if show else ():
            for start, end, rule in findings[:2]:
                print(f"    {texts[text].name} {rule}: {text[max(0, start - 40) : end][:100]!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--show", action="store_true", help="list what went wrong")
    arguments = parser.parse_args()
    if arguments.seeds:
        measure_cases(range(arguments.seeds), arguments.show)
    for folder in arguments.folders:
        measure_files(folder, arguments.show)
