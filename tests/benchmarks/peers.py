"""memsync beside a plain git script and chezmoi, in one run: python -m tests.benchmarks.peers

It needs git, sshd and chezmoi on the PATH, and prints Markdown tables: medians, but for the two first steps.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import commands, homes
from tests.benchmarks.tools import Chezmoi, GitScript, Memsync
from tests.git.servers import LOOPBACK, Relay, Sshd

ROUND_TRIP_SECONDS = 0.05
STEPS = ("first sync", "new machine", "nothing to do", "publish", "receive")


def install(folder):
    """A wheel of this checkout, in a new environment with the current pip."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    for what in (["--upgrade", "pip"], [f"{Path(__file__).parents[2]}[serve]"]):
        subprocess.run([folder / "bin/pip", "install", "-q", *what], check=True, stderr=subprocess.DEVNULL)
    return folder / "bin/memsync"


def race(tools, rounds):
    """Each tool's costs by step. The tools take turns, so that a busy moment hits all alike."""
    costs = {name: {step: [] for step in STEPS} for name in tools}
    for name, tool in tools.items():
        for step, action in (("first sync", tool.first), ("new machine", tool.join)):
            os.sync()
            costs[name][step].append(action())
        assert tool.files("b") == tool.files("a"), f"{name} did not bring everything"
        for device in "abab":
            tool.sync(device)
    os.sync()
    time.sleep(1.1)  # git distrusts its index for a second after a write
    for _ in range(rounds):
        for name, tool in tools.items():
            costs[name]["nothing to do"].append(tool.sync("a"))
            tool.edit()
            costs[name]["publish"].append(tool.publish())
            costs[name]["receive"].append(tool.receive())
            tool.check()
    return costs


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def ms(costs):
    return median(cost.ms for cost in costs)


def local(root, program, sizes, seed, rounds):
    rows, facts = [], []
    for size in sizes:
        kinds = {
            "memsync": (Memsync, program),
            "git": (GitScript, ""),
            "chezmoi": (Chezmoi, shutil.which("chezmoi")),
        }
        tools = {
            name: kind(root / size / name, path, homes.SCALES[size], seed)
            for name, (kind, path) in kinds.items()
        }
        costs = race(tools, rounds if size != "huge" else 3)
        for step in STEPS:
            ours, git, chezmoi = (ms(costs[name][step]) for name in tools)
            rows.append(
                [
                    size,
                    step,
                    *(f"{each:.0f}" for each in (ours, git, chezmoi)),
                    f"{ours / git:.2f}",
                    f"{ours / chezmoi:.2f}",
                ]
            )
        peaks = [max(cost.megabytes for cost in costs["memsync"][step]) for step in STEPS]
        facts.append([size, pushed_bytes(tools["memsync"]), *(f"{peak:.0f}" for peak in peaks)])
    table(["Home", "Local remote", "memsync, ms", "git, ms", "chezmoi, ms", "to git", "to chezmoi"], rows)
    table(["Home", "Bytes pushed for an edit", *(f"MB, {step}" for step in STEPS)], facts)


def pushed_bytes(tool):
    """The size of a pack of the objects that one edit adds, with no deltas: what a push sends."""
    sizes = []
    for _ in range(3):
        tool.edit()
        tool.publish()
        command = ["git", "-C", tool.remote, "pack-objects", "-q", "--revs", "--stdout", "--window=0"]
        sizes.append(
            len(subprocess.run(command, input=b"main\n^main~1\n", capture_output=True, check=True).stdout)
        )
    return median(sizes)


@contextlib.contextmanager
def slow_ssh(root):
    """The variables that lead to an sshd one round trip away, and the folder for ssh's sockets."""
    with contextlib.ExitStack() as stack:
        (root / "sshd").mkdir(parents=True)
        server = stack.enter_context(contextlib.closing(Sshd(root / "sshd")))
        relay = stack.enter_context(Relay(server.port, ROUND_TRIP_SECONDS / 2))
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        stack.callback(close_masters, sockets)
        (root / "config").write_text(server.client_config(relay.port))
        yield {"GIT_SSH_COMMAND": f"ssh -F {root}/config", "XDG_RUNTIME_DIR": str(sockets)}, sockets


def over_ssh(root, program, seed, rounds):
    with slow_ssh(root) as (ssh, sockets):
        sharing = f"-o ControlMaster=auto -o ControlPersist=60 -S {sockets}/git"
        reuse = {"GIT_SSH_COMMAND": f"ssh -F {root}/config {sharing}"}
        kinds = {
            "memsync": (Memsync, ssh),
            "git": (GitScript, ssh),
            "memsync, no reuse": (Memsync, ssh | {"MEMSYNC_SSH_REUSE": "0"}),
            "git, reuse": (GitScript, reuse),
        }
        tools = {
            name: kind(root / str(number), program, 1, seed, "box:", dict(environment))
            for number, (name, (kind, environment)) in enumerate(kinds.items())
        }
        costs = race(tools, rounds)
    rows = []
    for step in STEPS[2:]:
        times = [ms(costs[name][step]) for name in tools]
        rows.append([step, *(f"{each:.0f}" for each in times), f"{times[0] / times[1]:.2f}"])
    table(["ssh, 50 ms round trips", *(f"{name}, ms" for name in tools), "memsync to git"], rows)


def against(root, programs, sizes, seed, rounds):
    """Two builds of memsync in turns. Each ratio is the median of the rounds' own ratios."""
    rows = []
    with slow_ssh(root) as (ssh, _):
        for size, prefix in itertools.product(sizes, ("", "box:")):
            remote = "ssh" if prefix else "local"
            tools = {
                name: Memsync(root / size / remote / name, path, homes.SCALES[size], seed, prefix, dict(ssh))
                for name, path in programs.items()
            }
            costs = race(tools, rounds)
            for step in STEPS:
                pairs = list(zip(*(costs[name][step] for name in tools), strict=True))
                times = [f"{ms(costs[name][step]):.0f}" for name in tools]
                wall = median(ours.ms / other.ms for ours, other in pairs)
                cpu = median(ours.cpu_ms / other.cpu_ms for ours, other in pairs)
                rows.append([size, remote, step, *times, f"{wall:.2f}", f"{cpu:.2f}"])
    table(["Home", "Remote", "Step", *(f"{name}, ms" for name in programs), "ratio", "ratio of CPU"], rows)


def close_masters(folder):
    for socket in filter(Path.is_socket, folder.rglob("*")):
        subprocess.run(["ssh", "-F", os.devnull, "-S", socket, "-O", "exit", LOOPBACK], capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="typical,large,huge")
    parser.add_argument("--parts", default="local,ssh,commands")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="default: a new one")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument(
        "--memsync", type=Path, help="an installed program, instead of installing this checkout"
    )
    parser.add_argument("--against", type=Path, help="another installed memsync, instead of the peers")
    given = parser.parse_args()
    print(f"Seed {given.seed}, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        program = given.memsync or install(root / "venv")
        parts, sizes = given.parts.split(","), given.sizes.split(",")
        if given.against:
            against(root, {"this": program, "other": given.against}, sizes, given.seed, given.rounds)
            return
        if "local" in parts:
            local(root, program, sizes, given.seed, given.rounds)
        if "ssh" in parts:
            over_ssh(root / "ssh", program, given.seed, given.rounds)
        if "commands" in parts:
            table(*commands.measure_all(root / "commands", program, given.seed))


if __name__ == "__main__":
    main()
