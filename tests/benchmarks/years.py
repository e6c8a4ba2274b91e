"""Years of use: `python -m tests.benchmarks.years [--syncs N] [--folder F]`.

Five devices sync in this process, through a local bare repository that git never tidies. Every fourth
sync publishes an edit to one instruction file. Then whole processes are timed, by their CPU time, in turn
on those devices and on five new ones, so that whatever else the machine does falls on both alike.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import memsync
from memsync.git.bare import create_bare
from tests.benchmarks import homes
from tests.simulation.device import RULES, STATE, Device

AGENTS = ["claude-code", "codex"]
NOTES = 30


class Years:
    def __init__(self, root):
        self.root, self.remote = root, root / "remote.git"
        self.rng = rng = random.Random(1)
        create_bare(str(self.remote))
        self.devices = first, *others = [Device(root, f"d{number}", AGENTS, 0) for number in range(5)]
        homes.write(first.copies(RULES)[0], homes.markdown(rng, 6000))
        self.lines = len(first.copies(RULES)[0].read_text().splitlines())
        for number in range(NOTES):
            homes.write(first.copies(f"note/n{number}.md")[0], homes.markdown(rng, 2000))
        for device in self.devices:
            self.run(device, *self.joining(device))
        for device in others:
            self.run(first, "devices", "trust", device.name, "--yes")
        self.converge()

    def joining(self, device):
        named = ["--name", device.name, "--providers", ",".join(AGENTS)]
        return ["setup", self.remote, *named, "--no-hooks", "--no-skill", "--yes"]

    def run(self, device, *arguments):
        """In this process. Gives the CPU time."""
        start = time.process_time()
        code, output = device.run(*arguments)
        assert code == 0, output
        device.transcript.clear()
        return time.process_time() - start

    def process(self, device, *arguments):
        """The CPU time of the whole program."""
        environment = {"HOME": str(device.home), "PATH": os.environ["PATH"], "MEMSYNC_BACKGROUND": "0"}
        environment["PYTHONPATH"] = str(Path(memsync.__file__).parent.parent)
        command = [sys.executable, "-m", "memsync", "--quiet", *map(str, arguments)]
        child = subprocess.Popen(command, env=environment, cwd=device.project, stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0
        return usage.ru_utime + usage.ru_stime

    def edit(self, device, item):
        """Reword, add or remove a line. The instruction file keeps about its length."""
        rng, path = self.rng, device.copies(item)[0]
        lines = path.read_text().splitlines(keepends=True)
        at = rng.choice([n for n, line in enumerate(lines) if line.strip() and not line.startswith("#")])
        new = f"- {homes.sentence(rng)}\n"
        if rng.random() < 0.5:
            lines[at] = new
        elif len(lines) > self.lines:
            del lines[at]
        else:
            lines.insert(rng.choice([at, len(lines)]), new)
        path.write_text("".join(lines))

    def age(self, syncs):
        """The CPU time of each sync. A third of the edits are made to a copy that has fallen behind."""
        rng, times = self.rng, []
        device = self.devices[0]
        for number in range(syncs):
            if number % 4 != 3 or rng.random() < 1 / 3:
                device = rng.choice(self.devices)
            if number % 4 == 3:
                self.edit(device, RULES)
            elif number % 20 == 0:
                self.edit(device, f"note/n{rng.randrange(NOTES)}.md")
            times.append(self.run(device, "sync"))
            if number % 1000 == 999:
                print(f"{number + 1} syncs: {spread(times[-1000:])}", flush=True)
        self.converge()
        return times

    def converge(self):
        for device in 2 * self.devices:
            self.run(device, "sync")
        assert len({path.read_text() for device in self.devices for path in device.copies(RULES)}) == 1

    def one_round(self):
        a, b = self.devices[:2]
        for item, name in ((RULES, "the busy file"), ("note/n0.md", "a note")):
            self.edit(a, item)
            yield f"publish an edit to {name}", self.process(a, "sync")
            yield f"receive an edit to {name}", self.process(b, "sync")
            assert b.copies(item)[0].read_text() == a.copies(item)[0].read_text()
        for _ in range(2):  # a file that has just been written is looked at once more
            time.sleep(0.05)
            self.run(b, "sync")
        yield "nothing to do", self.process(b, "sync")

    def join(self):
        device = Device(self.root, "new", AGENTS, 0)
        seconds = self.process(device, *self.joining(device))
        assert device.copies(RULES)[0].read_text() == self.devices[0].copies(RULES)[0].read_text()
        return seconds

    def sizes(self):
        home = self.devices[0].home
        places = {
            "repository": self.remote.rglob("*"),
            "cache": (home / ".cache/memsync").rglob("*"),
            "database": (home / STATE).glob("state.db*"),
            "backups": (home / STATE / "backups").rglob("*"),
            "logs and other state": (p for p in (home / STATE).glob("*") if "state.db" not in p.name),
        }
        sizes = {name: [p.stat().st_size for p in paths if p.is_file()] for name, paths in places.items()}
        return {name: f"{sum(each) / 1e6:.2f} MB in {len(each)} files" for name, each in sizes.items()}

    def git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.remote, *arguments], text=True).strip()


def spread(times):
    ordered = [1000 * each for each in sorted(times)]
    high = ordered[len(ordered) * 99 // 100]
    return f"mean {statistics.mean(ordered):.1f} ms, 99% under {high:.0f} ms, slowest {ordered[-1]:.0f} ms"


def compare(new, old, rounds):
    times = {}
    for _ in range(rounds):
        for years in (new, old):
            for name, seconds in years.one_round():
                times.setdefault(name, {}).setdefault(years, []).append(1000 * seconds)
    print(f"\nCPU time of the whole process, median of {rounds}: first day, now, ratio")
    for name, both in times.items():
        before, after = statistics.median(both[new]), statistics.median(both[old])
        print(f"  {name:<34}{before:6.0f} ms{after:6.0f} ms{after / before:6.2f}")
    print(f"  {'join (once)':<34}{1000 * new.join():6.0f} ms{1000 * old.join():6.0f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--syncs", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--folder", help="work in this new folder, and leave it behind")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(options.folder or scratch).resolve()
        new, old = Years(root / "new"), Years(root / "old")
        first = new.sizes()
        print(f"all syncs, without start-up: {spread(old.age(options.syncs))}")
        aged = old.sizes()
        tip = sum(int(line.split()[3]) for line in old.git("ls-tree", "-rl", "main").splitlines())
        print(f"{old.git('rev-list', '--count', 'main')} commits; the last holds {tip / 1e6:.2f} MB")
        compare(new, old, options.rounds)
        print(f"  {'gc (once)':<43}{1000 * old.process(old.devices[0], 'gc'):6.0f} ms")
        old.git("fsck", "--strict")
        print("\nSizes: first day, now, after gc")
        for name, size in old.sizes().items():
            print(f"  {name:<22}{first[name]:>22}{aged[name]:>26}{size:>26}")


if __name__ == "__main__":
    main()
